-- The codecs that hold other codecs.

local import = CITYRP_IMPORT or require
local encoding = import("cityrp.encoding")
local fault = import("cityrp.fault")
local scalars = import("cityrp.scalars")
local value = import("cityrp.value")
local width = import("cityrp.width")

local none, require_type = value.none, scalars.require_type

local containers = {}

---A field of a struct, or a case of a variant.
---@class cityrp.Named
---@field name string
---@field codec cityrp.Codec

---@param codec cityrp.Codec
---@return number
local function parts(codec)
  return codec.parts or 1
end

---@param codec cityrp.Codec
---@param reader cityrp.Reader
---@return any item never nil
local function read_item(codec, reader)
  local item = codec.read(reader)
  if item == nil then return none end
  return item
end

---@param codec cityrp.Codec
---@param reader cityrp.Reader
---@param count integer
---@return any[]
local function read_items(codec, reader, count)
  local items = {}
  for position = 1, count do
    items[position] = read_item(codec, reader)
  end
  return items
end

---@param subject any
---@return integer
local function count_items(subject)
  local count = 0
  for _ in pairs(require_type(subject, "table")) do
    count = count + 1
  end
  return count
end

---@param codec cityrp.Codec
---@param writer cityrp.Writer
---@param items any[]
---@param count integer
local function write_items(codec, writer, items, count)
  for position = 1, count do
    fault.unless(items[position] ~= nil, "expected a sequence with no holes")
    codec.write(writer, items[position])
  end
end

---@param inner cityrp.Codec
---@return cityrp.Codec
function containers.optional(inner)
  return {
    kind = "optional",
    inner = inner,
    parts = 1 + parts(inner),
    read = function(reader)
      if reader:flag() then return inner.read(reader) end
      return nil
    end,
    write = function(writer, subject)
      local present = subject ~= nil and subject ~= none
      writer:flag(present)
      if present then inner.write(writer, subject) end
    end,
  }
end

---@param length integer
---@param inner cityrp.Codec
---@return cityrp.Codec
function containers.array(length, inner)
  return {
    kind = "array",
    length = length,
    inner = inner,
    parts = 1 + length * parts(inner),
    read = function(reader) return read_items(inner, reader, length) end,
    write = function(writer, subject)
      if count_items(subject) ~= length then fault.raise(("expected %d items"):format(length)) end
      write_items(inner, writer, subject, length)
    end,
  }
end

---@param max integer
---@param inner cityrp.Codec
---@return cityrp.Codec
function containers.list(max, inner)
  return {
    kind = "list",
    max = max,
    inner = inner,
    parts = 1 + max * parts(inner),
    read = function(reader) return read_items(inner, reader, scalars.read_count(reader, max)) end,
    write = function(writer, subject)
      local count = count_items(subject)
      scalars.write_count(writer, count, max)
      write_items(inner, writer, subject, count)
    end,
  }
end

---@param max integer
---@param key_codec cityrp.Codec
---@param inner cityrp.Codec
---@return cityrp.Codec
function containers.map(max, key_codec, inner)
  return {
    kind = "map",
    max = max,
    key = key_codec,
    inner = inner,
    parts = 1 + max * (parts(key_codec) + parts(inner)),
    read = function(reader)
      local map, repeated = {}, false
      for _ = 1, scalars.read_count(reader, max) do
        local key = key_codec.read(reader)
        repeated = repeated or map[key] ~= nil
        map[key] = read_item(inner, reader)
      end
      fault.unless(not repeated, "bad_key")
      return map
    end,
    write = function(writer, subject)
      scalars.write_count(writer, count_items(subject), max)
      local ranks, entries = {}, {}
      for key, item in pairs(subject) do
        local run = encoding.encode(key_codec, key)
        -- As strings, ranks sort by length and then from the most significant byte.
        local rank = ("%06d"):format(run.bits) .. run.data:reverse()
        fault.unless(not entries[rank], "two keys of the map are the same once written")
        ranks[#ranks + 1], entries[rank] = rank, { key = run, item = item }
      end
      table.sort(ranks)
      for _, rank in ipairs(ranks) do
        writer:run(entries[rank].key)
        inner.write(writer, entries[rank].item)
      end
    end,
  }
end

---@param fields cityrp.Named[]
---@return cityrp.Codec
function containers.struct(fields)
  local total, known = 1, {}
  for _, field in ipairs(fields) do
    total, known[field.name] = total + parts(field.codec), true
  end
  return {
    kind = "struct",
    entries = fields,
    parts = total,
    read = function(reader)
      local struct = {}
      for _, field in ipairs(fields) do
        struct[field.name] = field.codec.read(reader)
      end
      return struct
    end,
    write = function(writer, subject)
      for name in pairs(require_type(subject, "table")) do
        if not known[name] then fault.raise("the struct has no field " .. tostring(name)) end
      end
      for _, field in ipairs(fields) do
        field.codec.write(writer, subject[field.name])
      end
    end,
  }
end

---@param cases cityrp.Named[]
---@return cityrp.Codec
function containers.variant(cases)
  local bits, largest, position_of = width.index(#cases), 0, {}
  for position, case in ipairs(cases) do
    largest, position_of[case.name] = math.max(largest, parts(case.codec)), position
  end
  return {
    kind = "variant",
    entries = cases,
    parts = 1 + largest,
    read = function(reader)
      local case = cases[reader:unsigned(bits) + 1]
      fault.unless(case, "out_of_range")
      return { case = case.name, value = case.codec.read(reader) }
    end,
    write = function(writer, subject)
      local position = position_of[require_type(subject, "table").case]
      fault.unless(position, "expected a case of the variant")
      writer:unsigned(position - 1, bits)
      cases[position].codec.write(writer, subject.value)
    end,
  }
end

return containers
