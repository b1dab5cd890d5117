-- The codecs of numbers, strings, indexes, enums and custom bits.

local import = CITYRP_IMPORT or require
local fault = import("cityrp.fault")
local float = import("cityrp.float")
local int64 = import("cityrp.int64")
local utf8 = import("cityrp.utf8")
local value = import("cityrp.value")
local width = import("cityrp.width")

local scalars = {}

---@class cityrp.Codec
---@field kind string its name in the specification
---@field read fun(reader: cityrp.Reader): any
---@field write fun(writer: cityrp.Writer, subject: any)
---@field parts? number 1 if absent
---@field inner? cityrp.Codec of an optional's value, an item, or a pair's value
---@field key? cityrp.Codec of a pair's key
---@field entries? cityrp.Named[] the fields or cases
---@field max? integer the most elements of a list or map
---@field length? integer of an array

---@class cityrp.Layout
---@field entity_bits integer
---@field max_players integer

---@param subject any
---@param least number
---@param greatest number
---@return integer
function scalars.require_whole(subject, least, greatest)
  if not (float.is_whole(subject) and subject >= least and subject <= greatest) then
    fault.raise(("expected a whole number from %.0f to %.0f"):format(least, greatest))
  end
  return subject
end

---@param subject any
---@param expected type
---@return any subject
function scalars.require_type(subject, expected)
  if type(subject) ~= expected or subject == value.none then fault.raise("expected a " .. expected) end
  return subject
end

local require_whole, require_type = scalars.require_whole, scalars.require_type

---Reads a length or a count, which takes the width of its bound.
---@param reader cityrp.Reader
---@param max integer
---@return integer
function scalars.read_count(reader, max)
  local count = reader:unsigned(width.unsigned(max))
  fault.unless(count <= max, "too_long")
  return count
end

---@param writer cityrp.Writer
---@param count integer
---@param max integer
function scalars.write_count(writer, count, max)
  if count > max then fault.raise(("the length is above %d"):format(max)) end
  writer:unsigned(count, width.unsigned(max))
end

---@type cityrp.Codec
scalars.nothing = {
  kind = "nil",
  read = function() return nil end,
  write = function(_, subject) fault.unless(subject == nil or subject == value.none, "expected nil") end,
}

---@type cityrp.Codec
scalars.bool = {
  kind = "bool",
  read = function(reader) return reader:flag() end,
  write = function(writer, subject) writer:flag(require_type(subject, "boolean")) end,
}

---@param bits integer
---@return cityrp.Codec
function scalars.integer(bits)
  local half = 2 ^ (bits - 1)
  return {
    kind = "integer",
    read = function(reader) return reader:signed(bits) end,
    write = function(writer, subject) writer:signed(require_whole(subject, -half, half - 1), bits) end,
  }
end

---@param bits integer
---@return cityrp.Codec
function scalars.uinteger(bits)
  return {
    kind = "uinteger",
    read = function(reader) return reader:unsigned(bits) end,
    write = function(writer, subject) writer:unsigned(require_whole(subject, 0, 2 ^ bits - 1), bits) end,
  }
end

---@param kind string
---@param signed boolean
---@return cityrp.Codec
local function wide(kind, signed)
  return {
    kind = kind,
    read = function(reader) return int64.digits(int64.read(reader, signed)) end,
    write = function(writer, subject) int64.write(writer, subject, signed) end,
  }
end

scalars.int64 = wide("int64", true)
scalars.uint64 = wide("uint64", false)

---@type cityrp.Codec
scalars.float = {
  kind = "float",
  read = function(reader) return float.read(reader, float.SINGLE) end,
  write = function(writer, subject) float.write(writer, float.require_single(subject), float.SINGLE) end,
}

---@type cityrp.Codec
scalars.double = {
  kind = "double",
  read = function(reader) return float.read(reader, float.DOUBLE) end,
  write = function(writer, subject) float.write(writer, require_type(subject, "number"), float.DOUBLE) end,
}

---@param min number
---@param max number
---@param bits integer
---@return cityrp.Codec
function scalars.quantized(min, max, bits)
  local last = 2 ^ bits - 1
  return {
    kind = "quantized",
    read = function(reader)
      local step = reader:unsigned(bits)
      return step == last and max or min + step / last * (max - min)
    end,
    write = function(writer, subject)
      local scaled = (require_type(subject, "number") - min) / (max - min) * last + 0.5
      fault.unless(scaled >= 0 and scaled <= last + 1, "the number is outside the quantized range")
      writer:unsigned(math.min(math.floor(scaled), last), bits)
    end,
  }
end

---@type cityrp.Codec
scalars.string = {
  kind = "string",
  read = function(reader)
    local characters = {}
    local byte = reader:unsigned(8)
    while byte ~= 0 do
      characters[#characters + 1] = string.char(byte)
      byte = reader:unsigned(8)
    end
    return table.concat(characters)
  end,
  write = function(writer, subject)
    fault.unless(not require_type(subject, "string"):find("\0", 1, true), "the string has a zero byte")
    writer:bytes(subject)
    writer:unsigned(0, 8)
  end,
}

---@param max integer
---@param truncate boolean
---@return cityrp.Codec
function scalars.bounded_string(max, truncate)
  return {
    kind = "string",
    read = function(reader) return reader:bytes(scalars.read_count(reader, max)) end,
    write = function(writer, subject)
      require_type(subject, "string")
      local kept = truncate and utf8.truncate(subject, max) or subject
      scalars.write_count(writer, #kept, max)
      writer:bytes(kept)
    end,
  }
end

---@param length integer
---@return cityrp.Codec
function scalars.data(length)
  return {
    kind = "data",
    read = function(reader) return reader:bytes(length) end,
    write = function(writer, subject)
      fault.unless(#require_type(subject, "string") <= length, "the data is too long")
      writer:bytes(subject .. ("\0"):rep(length - #subject))
    end,
  }
end

---@param kind "entity"|"player"
---@param least integer
---@param greatest integer
---@return cityrp.Codec
local function index(kind, least, greatest)
  local bits = width.unsigned(greatest)
  return {
    kind = kind,
    read = function(reader)
      local number = reader:unsigned(bits)
      fault.unless(number >= least and number <= greatest, "out_of_range")
      return number
    end,
    write = function(writer, subject)
      if value.kind(subject) == kind then subject = subject.index end
      writer:unsigned(require_whole(subject, least, greatest), bits)
    end,
  }
end

---@param layout cityrp.Layout
---@return cityrp.Codec
function scalars.entity(layout)
  return index("entity", 0, 2 ^ layout.entity_bits - 1)
end

---@param layout cityrp.Layout
---@return cityrp.Codec
function scalars.player(layout)
  return index("player", 1, layout.max_players)
end

---@param members any[]
---@param least number
---@param greatest number
---@return boolean
local function all_within(members, least, greatest)
  for _, member in ipairs(members) do
    if not float.is_whole(member) or member < least or member > greatest then return false end
  end
  return true
end

---@param members any[] none of which is NaN
---@return cityrp.Codec
function scalars.enum(members)
  local bits = width.index(#members)
  local count = 2 ^ bits
  local direct = all_within(members, 0, count - 1) or all_within(members, -count / 2, count / 2 - 1)
  local member_of, code_of = {}, {}
  for position, member in ipairs(members) do
    local code = direct and member % count or position - 1
    member_of[code], code_of[member] = member, code
  end
  return {
    kind = "enum",
    read = function(reader)
      local member = member_of[reader:unsigned(bits)]
      fault.unless(member ~= nil, "out_of_range")
      return member
    end,
    write = function(writer, subject)
      fault.unless(code_of[subject], "expected a member of the enum")
      writer:unsigned(code_of[subject], bits)
    end,
  }
end

---@param max_bits integer
---@return cityrp.Codec
function scalars.custom(max_bits)
  return {
    kind = "custom",
    read = function(reader) return reader:run(scalars.read_count(reader, max_bits)) end,
    write = function(writer, subject)
      local data = require_type(require_type(subject, "table").data, "string")
      scalars.write_count(writer, require_whole(subject.bits, 0, #data * 8), max_bits)
      writer:run(subject)
    end,
  }
end

return scalars
