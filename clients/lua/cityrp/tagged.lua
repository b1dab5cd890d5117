-- The codecs `auto` and `table`, whose values carry their own types.

local import = CITYRP_IMPORT or require
local encoding = import("cityrp.encoding")
local fault = import("cityrp.fault")
local float = import("cityrp.float")
local game_types = import("cityrp.game_types")
local int64 = import("cityrp.int64")
local scalars = import("cityrp.scalars")
local value = import("cityrp.value")

local TAG_BITS = 5
local MAX_DEPTH = 32

local FLOAT, DOUBLE, UINT64, INT64, VECTOR, NORMAL = 10, 11, 12, 13, 15, 16
local TAG_OF_KIND = {
  ["nil"] = 0, none = 0, boolean = 1, string = 14, angle = 17, color = 18, entity = 19, player = 20, table = 21,
}
---Tags 2 to 9 are these widths, each unsigned and then signed.
local INTEGER_WIDTHS = { 4, 8, 16, 32 }
---The kinds that can be keys, in the order that they are written.
local KEY_RANK = { boolean = 1, number = 2, integer = 2, string = 3, entity = 4, player = 5 }

local tagged = {}

---@param number number
---@return integer
local function number_tag(number)
  if float.is_whole(number) and not float.is_negative_zero(number) then
    for position, bits in ipairs(INTEGER_WIDTHS) do
      if number >= 0 and number < 2 ^ bits then return position * 2 end
      if number < 0 and number >= -2 ^ (bits - 1) then return position * 2 + 1 end
    end
  end
  return (number ~= number or float.to_single(number) == number) and FLOAT or DOUBLE
end

---@param vector table
---@return integer
local function vector_tag(vector)
  local plain, normal = encoding.encode(game_types.vector, vector), encoding.encode(game_types.normal, vector)
  local shorter_and_exact = normal.bits < plain.bits
    and value.equal(encoding.decode(game_types.normal, normal), encoding.decode(game_types.vector, plain))
  return shorter_and_exact and NORMAL or VECTOR
end

---@param subject any
---@return integer
local function tag_of(subject)
  local kind = value.kind(subject)
  if kind == "number" then return number_tag(subject) end
  if kind == "vector" then return vector_tag(subject) end
  if kind == "integer" then return subject.digits:sub(1, 1) == "-" and INT64 or UINT64 end
  return TAG_OF_KIND[kind] or fault.raise("a " .. kind .. " cannot be sent")
end

tagged.tag_of = tag_of

---@param key any
---@return { key: any, rank: integer, order: number|string, excess: number }
local function sortable(key)
  local kind, order, excess = value.kind(key), key, 0
  if kind == "boolean" then
    order = key and 1 or 0
  elseif kind == "integer" then
    order, excess = int64.approximate(int64.widen(key))
  elseif kind == "entity" or kind == "player" then
    order = scalars.require_type(key.index, "number")
  end
  local rank = KEY_RANK[kind] or fault.raise("a " .. kind .. " cannot be a key")
  return { key = key, rank = rank, order = order, excess = excess }
end

---@param subject table
---@return { key: any }[]
local function sorted_keys(subject)
  local keys = {}
  for key, item in pairs(subject) do
    if item ~= value.none then keys[#keys + 1] = sortable(key) end
  end
  table.sort(keys, function(left, right)
    if left.rank ~= right.rank then return left.rank < right.rank end
    if left.order ~= right.order then return left.order < right.order end
    return left.excess < right.excess
  end)
  return keys
end

---@param codec cityrp.Codec
---@param convert fun(plain: any): any
---@return cityrp.Codec codec one whose values say what they are
local function converted(codec, convert)
  return { kind = codec.kind, read = function(reader) return convert(codec.read(reader)) end, write = codec.write }
end

---@param layout cityrp.Layout
---@return table<integer, cityrp.Codec> codecs by tag, all but `table`
local function leaf_codecs(layout)
  local codecs = {
    [TAG_OF_KIND.none] = scalars.nothing,
    [TAG_OF_KIND.boolean] = scalars.bool,
    [FLOAT] = scalars.float,
    [DOUBLE] = scalars.double,
    [UINT64] = converted(scalars.uint64, int64.from_digits),
    [INT64] = converted(scalars.int64, int64.from_digits),
    [TAG_OF_KIND.string] = scalars.string,
    [VECTOR] = game_types.vector,
    [NORMAL] = game_types.normal,
    [TAG_OF_KIND.angle] = game_types.angle,
    [TAG_OF_KIND.color] = game_types.color,
    [TAG_OF_KIND.entity] = converted(scalars.entity(layout), value.entity),
    [TAG_OF_KIND.player] = converted(scalars.player(layout), value.player),
  }
  for position, bits in ipairs(INTEGER_WIDTHS) do
    codecs[position * 2], codecs[position * 2 + 1] = scalars.uinteger(bits), scalars.integer(bits)
  end
  return codecs
end

local read_table, write_table

---@param leaves table<integer, cityrp.Codec>
---@param reader cityrp.Reader
---@param depth integer how many tables are around the value
---@return any
local function read_auto(leaves, reader, depth)
  local tag = reader:unsigned(TAG_BITS)
  if tag == TAG_OF_KIND.table then return read_table(leaves, reader, depth + 1) end
  fault.unless(leaves[tag], "unknown_codec")
  return leaves[tag].read(reader)
end

---@param leaves table<integer, cityrp.Codec>
---@param reader cityrp.Reader
---@param depth integer
---@return table
function read_table(leaves, reader, depth)
  fault.unless(depth <= MAX_DEPTH, "too_deep")
  local result, repeated = {}, false
  local key = read_auto(leaves, reader, depth)
  while key ~= nil do
    fault.unless(KEY_RANK[value.kind(key)] and key == key, "bad_key")
    local item = read_auto(leaves, reader, depth)
    if item ~= nil then
      repeated = repeated or result[key] ~= nil
      result[key] = item
    end
    key = read_auto(leaves, reader, depth)
  end
  fault.unless(not repeated, "bad_key")
  return result
end

---@param leaves table<integer, cityrp.Codec>
---@param writer cityrp.Writer
---@param given any
---@param depth integer how many tables are around the value
local function write_auto(leaves, writer, given, depth)
  local subject = value.adopt(given)
  local tag = tag_of(subject)
  writer:unsigned(tag, TAG_BITS)
  if tag == TAG_OF_KIND.table then return write_table(leaves, writer, subject, depth + 1) end
  leaves[tag].write(writer, subject)
end

---@param leaves table<integer, cityrp.Codec>
---@param writer cityrp.Writer
---@param subject any
---@param depth integer
function write_table(leaves, writer, subject, depth)
  fault.unless(value.kind(subject) == "table", "expected a table")
  fault.unless(depth <= MAX_DEPTH, "the tables nest too deeply")
  for _, entry in ipairs(sorted_keys(subject)) do
    write_auto(leaves, writer, entry.key == 0 and 0 or entry.key, depth)
    write_auto(leaves, writer, subject[entry.key], depth)
  end
  writer:unsigned(TAG_OF_KIND.none, TAG_BITS)
end

---@param layout cityrp.Layout
---@return cityrp.Codec auto
---@return cityrp.Codec table
function tagged.codecs(layout)
  local leaves = leaf_codecs(layout)
  local auto = {
    kind = "auto",
    read = function(reader) return read_auto(leaves, reader, 0) end,
    write = function(writer, subject) write_auto(leaves, writer, subject, 0) end,
  }
  auto.key, auto.inner = auto, auto
  return auto, {
    kind = "table",
    key = auto,
    inner = auto,
    read = function(reader) return read_table(leaves, reader, 1) end,
    write = function(writer, subject) write_table(leaves, writer, subject, 1) end,
  }
end

return tagged
