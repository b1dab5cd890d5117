-- The codecs for use in a net message of the gamemode's own, or inside `:Write` and `:Read`.

local convert = CITYRP_IMPORT("cityrp.network.convert")
local encoding = CITYRP_IMPORT("cityrp.encoding")
local fault = CITYRP_IMPORT("cityrp.fault")
local formats = CITYRP_IMPORT("cityrp.network.formats")
local game_types = CITYRP_IMPORT("cityrp.game_types")
local log = CITYRP_IMPORT("cityrp.network.log")
local network = CITYRP_IMPORT("cityrp.network.api")
local Reader = CITYRP_IMPORT("cityrp.reader")
local scalars = CITYRP_IMPORT("cityrp.scalars")
local tagged = CITYRP_IMPORT("cityrp.tagged")
local value = CITYRP_IMPORT("cityrp.value")
local width = CITYRP_IMPORT("cityrp.width")

local MAX_BITS = 32
---The tags of `auto` have two that the API lacks, for 64-bit integers.
local WIDE_TAGS = 2
local AUTO = { codec = network.CODEC_AUTO }

local layout = { entity_bits = network.ENTITY_INDEX_BITS, max_players = game.MaxPlayers() }
local auto, any_table = tagged.codecs(layout)

---A codec, or a function that makes one of a size.
local BY_KIND = {
  ["nil"] = scalars.nothing, bool = scalars.bool, integer = scalars.integer, uinteger = scalars.uinteger,
  float = scalars.float, double = scalars.double, string = scalars.string, data = scalars.data,
  bounded_string = function(max) return scalars.bounded_string(max, true) end,
  vector = game_types.vector, normal = game_types.normal, angle = game_types.angle, color = game_types.color,
  entity = scalars.entity(layout), player = scalars.player(layout), table = any_table, auto = auto,
}

---Reads the incoming net message.
local incoming = setmetatable({
  unsigned = function(_, bits) return bits > 0 and net.ReadUInt(bits) or 0 end,
  bytes = function(_, count) return count > 0 and net.ReadData(count) or "" end,
}, Reader)

---@param codec cityrp.Codec
---@param plain any
local function write(codec, plain)
  local run = encoding.encode(codec, plain)
  local reader = Reader.new(run.data, run.bits)
  while reader.position < run.bits do
    local bits = math.min(run.bits - reader.position, MAX_BITS)
    net.WriteUInt(reader:unsigned(bits), bits)
  end
end

---A write that fails has left a message that nobody can read, so it is a Lua error.
---@param action function
---@return any
local function or_raise(action, ...)
  local ok, result = fault.catch(action, ...)
  if not ok then error("cityrp.network: " .. result, 3) end
  return result
end

---@type table<NetCodecId, { name: string, write: function, read: function, batchable: boolean }>
network.codecs = {}

for id, format in pairs(formats.CODECS) do
  local netvar, kind = { codec = id }, format.kind
  local function codec(argument)
    fault.unless(BY_KIND[kind], "a custom codec is its var's customWrite and customRead")
    return type(BY_KIND[kind]) == "function" and BY_KIND[kind](format.size or argument) or BY_KIND[kind]
  end
  local function write_value(subject, argument)
    local plain = convert.to_plain(netvar, subject)
    write(codec(argument), plain == nil and kind == "entity" and 0 or plain)
  end
  local function read_value(argument)
    local plain = codec(argument).read(incoming)
    return convert.from_plain(netvar, (kind == "entity" or kind == "player") and value.entity(plain) or plain)
  end
  network.codecs[id] = {
    name = format.name,
    batchable = kind ~= "custom",
    write = function(subject, argument) or_raise(write_value, subject, argument) end,
    read = function(argument) return (or_raise(read_value, argument)) end,
  }
end

network.WriteAutoValue = network.codecs[network.CODEC_AUTO].write
network.ReadAutoValue = network.codecs[network.CODEC_AUTO].read

---@param component number
function network.WriteSignedComponent(component)
  or_raise(write, game_types.component, component)
end

---@return number
function network.ReadSignedComponent()
  return (or_raise(game_types.component.read, incoming))
end

---@param netvar NetVar
---@param subject any
function network.WriteVarEntry(netvar, subject)
  net.WriteUInt(netvar.id, network.idBits)
  net.WriteBool(subject == nil)
  if subject == nil then return end
  local write_value = netvar.codec == network.CODEC_CUSTOM and netvar.customWrite or network.codecs[netvar.codec].write
  write_value(subject, netvar.codecArg)
end

---@return NetVar? netvar
---@return any value
---@return boolean ok false if the rest of the message cannot be read
function network.DecodeEntry()
  local netvar = network.byId[net.ReadUInt(network.idBits)]
  if not netvar or net.ReadBool() then return netvar, nil, netvar ~= nil end
  local read = netvar.codec == network.CODEC_CUSTOM and netvar.customRead or network.codecs[netvar.codec].read
  local ok, result = fault.catch(read, netvar.codecArg)
  if ok then return netvar, result, true end
  log.error(netvar.name .. ": " .. result)
  return nil, nil, false
end

---@param ply Player
---@return integer
function network.WireUserID(ply)
  return ply:UserID() % 2 ^ network.USERID_BITS
end

---@param later integer
---@param earlier integer
---@return boolean
function network.IsLaterUserID(later, earlier)
  local distance = (later - earlier) % 2 ^ network.USERID_BITS
  return distance > 0 and distance < 2 ^ (network.USERID_BITS - 1)
end

local PLAYER_BITS = width.unsigned(layout.max_players)

---@param hasIndex boolean
---@param ent? Entity
function network.WriteIndexHeader(hasIndex, ent)
  net.WriteBool(hasIndex)
  if not hasIndex then return end
  net.WriteBool(ent:IsPlayer())
  net.WriteUInt(ent:EntIndex(), ent:IsPlayer() and PLAYER_BITS or layout.entity_bits)
  if ent:IsPlayer() then net.WriteUInt(network.WireUserID(ent), network.USERID_BITS) end
end

---@return boolean hasIndex
---@return integer? index
---@return integer? userid
function network.ReadIndexHeader()
  if not net.ReadBool() then return false end
  if not net.ReadBool() then return true, net.ReadUInt(layout.entity_bits) end
  return true, net.ReadUInt(PLAYER_BITS), net.ReadUInt(network.USERID_BITS)
end

---@param subject any
---@return NetCodecId codec the one that `:Auto()` sends it in
function network.GetValueCodec(subject)
  local tag = or_raise(tagged.tag_of, or_raise(convert.to_plain, AUTO, subject))
  return tag > network.CODEC_DOUBLE and tag - WIDE_TAGS or tag
end

---@param number number
---@return integer
function network.GetUnsignedBits(number)
  return width.unsigned(math.min(number, 2 ^ MAX_BITS - 1))
end

---@param number number
---@return integer bits those of its magnitude, and one for the sign
function network.GetSignedBits(number)
  return math.min(network.GetUnsignedBits(math.abs(number)) + 1, MAX_BITS)
end

---@param number number
---@return boolean
function network.IsFloatValue(number)
  return math.floor(number) ~= number
end

---@param vector Vector
---@return boolean
function network.IsNormalVector(vector)
  return math.abs(vector.x) <= 1 and math.abs(vector.y) <= 1 and math.abs(vector.z) <= 1
end
