-- The table `cityrp.network`, with its constants. The other files add its functions.

---@class cityrp.network
local network = {
  ---@type table<string, NetVar>
  registry = {},
  ---@type table<integer, NetVar>
  byId = {},
  ---@type integer[]
  sortedIds = {},
  ---@type table<string, any>
  globals = {},
  sealed = false,
  idBits = 1,

  ENTITY_INDEX_BITS = MAX_EDICT_BITS or 13,
  USERID_BITS = 16,
  CODEC_BITS = 5,
  CODEC_ARG_BITS = 16,
  SCOPE_BITS = 3,
  MANIFEST_COUNT_BITS = 16,
  MANIFEST_IDBITS_FIELD = 5,
  RESYNC_COUNT_BITS = 16,
  RESYNC_GROUP_OVERHEAD_BITS = 0,
}

---@param prefix string
---@param names string
---@return integer last
local function enumerate(prefix, names)
  local number = -1
  for name in names:gmatch("%S+") do
    number = number + 1
    network[prefix .. name] = number
  end
  return number
end

---@alias NetScope integer
enumerate("SCOPE_", "GLOBAL ENTITY PLAYER LOCALPLAYER VEHICLE WEAPON")
---@alias NetRecipientMode integer
enumerate("RECIPIENT_", "BROADCAST PVS PAS OMIT FILTER")
---Those up to `TABLE` are in the order of the tags of `auto`.
---@alias NetCodecId integer
network.CODEC_MAX = enumerate("CODEC_", [[
  NIL BOOL UNIBBLE NIBBLE UBYTE BYTE USHORT SHORT UINT INT FLOAT DOUBLE STRING VECTOR NORMAL ANGLE COLOR ENTITY PLAYER
  TABLE AUTO BIT INTEGER UINTEGER DATA BSTRING CUSTOM
]])

---@type table<NetScope, true>
network.ENTITY_LIKE_SCOPES = {
  [network.SCOPE_ENTITY] = true, [network.SCOPE_PLAYER] = true,
  [network.SCOPE_VEHICLE] = true, [network.SCOPE_WEAPON] = true,
}

---@param scope NetScope
---@return boolean
function network.IsEntityScope(scope)
  return network.ENTITY_LIKE_SCOPES[scope] == true
end

return network
