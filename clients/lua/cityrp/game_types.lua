-- The codecs of vectors, normals, angles and colors.

local import = CITYRP_IMPORT or require
local fault = import("cityrp.fault")
local float = import("cityrp.float")
local scalars = import("cityrp.scalars")
local value = import("cityrp.value")
local width = import("cityrp.width")

local MAX_WHOLE_BITS = 25
local NORMAL_BITS = 11
local NORMAL_STEPS = 2047

local game_types = {}

---@param reader cityrp.Reader
---@return number
local function read_component(reader)
  if reader:flag() then return float.read(reader, float.SINGLE) end
  local bits = reader:unsigned(5) + 1
  fault.unless(bits <= MAX_WHOLE_BITS, "out_of_range")
  return reader:signed(bits)
end

---@param writer cityrp.Writer
---@param subject any
local function write_component(writer, subject)
  local single = float.require_single(subject)
  local whole = float.is_whole(single) and single >= -2 ^ 24 and single < 2 ^ 24 and not float.is_negative_zero(single)
  writer:flag(not whole)
  if not whole then return float.write(writer, single, float.SINGLE) end
  local bits = width.signed(single)
  writer:unsigned(bits - 1, 5)
  writer:signed(single, bits)
end

---@param reader cityrp.Reader
---@return number
local function read_normal_component(reader)
  if reader:flag() then return float.read(reader, float.SINGLE) end
  local negative = reader:flag()
  local steps = reader:unsigned(NORMAL_BITS)
  local magnitude = float.to_single(steps / NORMAL_STEPS)
  return negative and steps > 0 and -magnitude or magnitude
end

---@param writer cityrp.Writer
---@param subject any
local function write_normal_component(writer, subject)
  local single = float.require_single(subject)
  local within_one = math.abs(single) <= 1
  writer:flag(not within_one)
  if not within_one then return float.write(writer, single, float.SINGLE) end
  local steps = math.floor(math.abs(single) * NORMAL_STEPS + 0.5)
  writer:flag(single < 0 and steps > 0)
  writer:unsigned(steps, NORMAL_BITS)
end

---@param kind string
---@param make fun(): table
---@param fields string[]
---@param read fun(reader: cityrp.Reader): number
---@param write fun(writer: cityrp.Writer, subject: any)
---@return cityrp.Codec
local function components(kind, make, fields, read, write)
  return {
    kind = kind,
    read = function(reader)
      local result = make()
      for _, field in ipairs(fields) do
        result[field] = read(reader)
      end
      return result
    end,
    write = function(writer, given)
      local subject = value.adopt(given)
      if type(subject) ~= "userdata" and type(subject) ~= "table" then
        fault.raise("expected the fields " .. table.concat(fields, ", "))
      end
      for _, field in ipairs(fields) do
        write(writer, subject[field])
      end
    end,
  }
end

local AXES = { "x", "y", "z" }
local channel = scalars.uinteger(8)

game_types.component = { kind = "component", read = read_component, write = write_component }
game_types.vector = components("vector", value.vector, AXES, read_component, write_component)
game_types.normal = components("normal", value.vector, AXES, read_normal_component, write_normal_component)
game_types.angle = components("angle", value.angle, { "p", "y", "r" }, read_component, write_component)
game_types.color = components("color", value.color, { "r", "g", "b", "a" }, channel.read, channel.write)

return game_types
