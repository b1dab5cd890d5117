-- Builds codecs from the descriptors of one manifest.

local import = CITYRP_IMPORT or require
local containers = import("cityrp.containers")
local encoding = import("cityrp.encoding")
local fault = import("cityrp.fault")
local float = import("cityrp.float")
local game_types = import("cityrp.game_types")
local int64 = import("cityrp.int64")
local scalars = import("cityrp.scalars")
local tagged = import("cityrp.tagged")

local MAX_DEPTH = 16
local MAX_ENTRIES = 4096
local MAX_PARTS = 262144
local MAX_CODECS_AND_MEMBERS = 262144

local KEY_KINDS = {
  bool = true, integer = true, uinteger = true, int64 = true, uint64 = true,
  string = true, data = true, enum = true, entity = true, player = true,
}

---@class cityrp.Descriptors
---@field package reader cityrp.Reader
---@field private plain table<integer, cityrp.Codec> the codecs with no arguments, by id
---@field private spent integer
---@field private broken boolean
local Descriptors = {}
Descriptors.__index = Descriptors

---@param reader cityrp.Reader
---@param layout cityrp.Layout
---@return cityrp.Descriptors
function Descriptors.new(reader, layout)
  local auto, any_table = tagged.codecs(layout)
  local plain = {
    [0] = scalars.nothing, [1] = scalars.bool, [4] = scalars.int64, [5] = scalars.uint64,
    [6] = scalars.float, [7] = scalars.double, [8] = scalars.string,
    [11] = game_types.vector, [12] = game_types.normal, [13] = game_types.angle, [14] = game_types.color,
    [15] = scalars.entity(layout), [16] = scalars.player(layout), [17] = any_table, [18] = auto,
  }
  return setmetatable({ reader = reader, plain = plain, spent = 0, broken = false }, Descriptors)
end

---A broken rule is a fault only once the whole descriptor is read.
---@param holds any
function Descriptors:rule(holds)
  if not holds then self.broken = true end
end

---Counts one codec or enum member against the manifest's limit.
function Descriptors:spend()
  self.spent = self.spent + 1
  fault.unless(self.spent <= MAX_CODECS_AND_MEMBERS, "too_long")
end

---@param bits integer
---@param max? integer
---@return integer
function Descriptors:positive(bits, max)
  local number = self.reader:unsigned(bits)
  self:rule(number >= 1 and number <= (max or number))
  return number
end

---@param depth integer that of the container
---@return cityrp.Codec
function Descriptors:inner(depth)
  local codec = self:codec(depth + 1)
  self:rule(codec.kind ~= "nil")
  return codec
end

---@return any
function Descriptors:member()
  self:spend()
  local reader = self.reader
  local kind = reader:unsigned(2)
  if kind == 0 then return reader:flag() end
  if kind == 1 then return int64.narrow(int64.read(reader, true)) end
  if kind == 3 then return reader:text() end
  local number = float.read(reader, float.DOUBLE)
  local finite = math.abs(number) < math.huge
  self:rule(finite and not (float.is_whole(number) and number >= -2 ^ 63 and number < 2 ^ 63))
  return finite and number
end

---@return any[]
function Descriptors:members()
  local members, seen = {}, {}
  for position = 1, self:positive(16, MAX_ENTRIES) do
    local member = self:member()
    self:rule(not seen[member])
    members[position], seen[member] = member, true
  end
  return members
end

---@param read_codec fun(): cityrp.Codec
---@return cityrp.Named[]
function Descriptors:named(read_codec)
  local entries, seen = {}, {}
  for position = 1, self:positive(16, MAX_ENTRIES) do
    local name = self.reader:text()
    self:rule(not seen[name])
    entries[position], seen[name] = { name = name, codec = read_codec() }, true
  end
  return entries
end

---The codecs with arguments, by id.
---@type table<integer, fun(self: cityrp.Descriptors, depth: integer): cityrp.Codec>
local BUILDERS = {
  [2] = function(self) return scalars.integer(self:positive(6, 32)) end,
  [3] = function(self) return scalars.uinteger(self:positive(6, 32)) end,
  [9] = function(self) return scalars.bounded_string(self:positive(16), self.reader:flag()) end,
  [10] = function(self) return scalars.data(self:positive(16)) end,
  [19] = function(self) return scalars.enum(self:members()) end,
  [20] = function(self) return scalars.custom(self:positive(20, encoding.MAX_VALUE_BITS)) end,
  [21] = function(self)
    local min = float.read(self.reader, float.DOUBLE)
    local max = float.read(self.reader, float.DOUBLE)
    self:rule(min < max and max - min < math.huge)
    return scalars.quantized(min, max, self:positive(6, 32))
  end,
  [22] = function(self, depth)
    local inner = self:inner(depth)
    self:rule(inner.kind ~= "optional" and inner.kind ~= "auto")
    return containers.optional(inner)
  end,
  [23] = function(self, depth) return containers.array(self:positive(16), self:inner(depth)) end,
  [24] = function(self, depth) return containers.list(self:positive(16), self:inner(depth)) end,
  [25] = function(self, depth)
    local max = self:positive(16)
    local key = self:inner(depth)
    self:rule(KEY_KINDS[key.kind])
    return containers.map(max, key, self:inner(depth))
  end,
  [26] = function(self, depth) return containers.struct(self:named(function() return self:inner(depth) end)) end,
  [27] = function(self, depth) return containers.variant(self:named(function() return self:codec(depth + 1) end)) end,
}

---@param depth integer
---@return cityrp.Codec
function Descriptors:codec(depth)
  fault.unless(depth <= MAX_DEPTH, "too_deep")
  self:spend()
  local id = self.reader:unsigned(6)
  if self.plain[id] then return self.plain[id] end
  fault.unless(BUILDERS[id], "unknown_codec")
  return BUILDERS[id](self, depth)
end

---Reads the codec of one var.
---@return cityrp.Codec codec
---@return string descriptor its bits, which tell whether a reload changes it
function Descriptors:read()
  local reader = self.reader
  local start = reader.position
  local codec = self:codec(1)
  fault.unless(not self.broken and (codec.parts or 1) <= MAX_PARTS, "bad_codec")
  return codec, reader:run_since(start).data
end

return Descriptors
