-- Describes the vars, for an admin's menu.

local network = cityrp.network

local SCOPES = {
  [network.SCOPE_GLOBAL] = "global", [network.SCOPE_ENTITY] = "entity", [network.SCOPE_PLAYER] = "player",
  [network.SCOPE_LOCALPLAYER] = "private", [network.SCOPE_VEHICLE] = "vehicle", [network.SCOPE_WEAPON] = "weapon",
}
local MODES = {
  [network.RECIPIENT_BROADCAST] = "all", [network.RECIPIENT_PVS] = "sight", [network.RECIPIENT_PAS] = "hearing",
  [network.RECIPIENT_OMIT] = "most", [network.RECIPIENT_FILTER] = "some",
}

local function codec_kinds()
  local kinds = {}
  for kind, codecs in pairs({
    flag = { network.CODEC_NIL, network.CODEC_BOOL, network.CODEC_BIT },
    signed = {
      network.CODEC_NIBBLE, network.CODEC_BYTE, network.CODEC_SHORT, network.CODEC_INT, network.CODEC_INTEGER,
    },
    unsigned = {
      network.CODEC_UNIBBLE, network.CODEC_UBYTE, network.CODEC_USHORT, network.CODEC_UINT, network.CODEC_UINTEGER,
    },
    real = { network.CODEC_FLOAT, network.CODEC_DOUBLE },
    text = { network.CODEC_STRING, network.CODEC_BSTRING, network.CODEC_DATA },
    shape = { network.CODEC_VECTOR, network.CODEC_NORMAL, network.CODEC_ANGLE, network.CODEC_COLOR },
    thing = { network.CODEC_ENTITY, network.CODEC_PLAYER },
    any = { network.CODEC_TABLE, network.CODEC_AUTO, network.CODEC_CUSTOM },
  }) do
    for _, codec in ipairs(codecs) do
      kinds[codec] = kind
    end
  end
  for codec = 0, network.CODEC_MAX do
    assert(kinds[codec] and codec < 2 ^ network.CODEC_BITS)
  end
  return kinds
end

function network.NETVAR.Describe(netvar)
  local words = { netvar.name, SCOPES[netvar.scope], MODES[netvar.recipientMode], codec_kinds()[netvar.codec] }
  local function add(word) words[#words + 1] = word or nil end
  add(network.codecs[netvar.codec].name .. "(" .. (netvar.codecArg or "") .. ")")
  add(netvar.enumList and netvar.validate(netvar.enumList[1]) and table.concat(netvar.enumList, "|"))
  add(netvar.customWrite and netvar.customRead and "functions")
  add(netvar.recipientFn and "chosen")
  add(netvar.hasDefault and "default=" .. netvar.default)
  add(netvar.debounceInterval and netvar.debounceInterval .. "-" .. netvar.debounceCeiling .. "s")
  add(netvar.clientOwned and "owned" or netvar.predictable and "predicted" or netvar.noSync and "event")
  add(netvar.accessorName)
  add(netvar.hookName)
  return table.concat(words, " ")
end

function GM.Catalogue()
  assert(network.sealed)
  local lines = {}
  for _, id in ipairs(network.sortedIds) do
    local netvar = network.byId[id]
    assert(netvar.id == id and network.registry[netvar.name] == netvar)
    assert(network.IsEntityScope(netvar.scope) == (network.ENTITY_LIKE_SCOPES[netvar.scope] == true))
    lines[netvar.name] = netvar:Describe()
  end
  return lines
end

function GM.Widths()
  return {
    entity = network.ENTITY_INDEX_BITS, user = network.USERID_BITS, scope = network.SCOPE_BITS,
    argument = network.CODEC_ARG_BITS, vars = network.MANIFEST_COUNT_BITS, id = network.MANIFEST_IDBITS_FIELD,
    request = network.RESYNC_COUNT_BITS, group = network.RESYNC_GROUP_OVERHEAD_BITS,
  }
end

-- What a value would cost.
function GM.Appraise(value)
  if type(value) == "Vector" then return network.IsNormalVector(value) and "direction" or "position" end
  if type(value) ~= "number" or network.IsFloatValue(value) then
    return network.codecs[network.GetValueCodec(value)].name
  end
  return value < 0 and network.GetSignedBits(value) or network.GetUnsignedBits(value)
end

-- Each realm can tell the other of a var in a message of its own.
function GM.StartMemo(name, value)
  net.Start("town.memo")
  network.WriteVarEntry(network.FindVar(name), value)
end

function GM.ReadMemo()
  local netvar, value, ok = network.DecodeEntry()
  return ok and { name = netvar.name, value = value }
end

function GM.Clock()
  assert(network.globals["city.hour"] == network.GetGlobal("city.hour", nil) or network.globals["city.hour"] == nil)
  return network.GetGlobal("city.hour") .. ":00"
end
