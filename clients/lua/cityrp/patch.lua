-- Reads the patch of one value, and makes the new bits from the old.

local import = CITYRP_IMPORT or require
local fault = import("cityrp.fault")
local Reader = import("cityrp.reader")
local width = import("cityrp.width")
local Writer = import("cityrp.writer")

local END, CHANGE, REMOVE = 0, 1, 2
local TAG_BITS, TABLE_TAG, MAX_TABLES = 5, 21, 32
local PATCHABLE = { list = true, array = true, map = true, table = true, auto = true, struct = true, variant = true }

local patch = {}

---@param codec cityrp.Codec
---@return boolean
function patch.is_patchable(codec)
  return PATCHABLE[codec.kind == "optional" and codec.inner.kind or codec.kind] or false
end

---The old value, and the pieces of the new one so far. Where a patch is only read, there is none.
---@class cityrp.Base
---@field old cityrp.Reader
---@field copied integer what `old` has passed since this position is kept
---@field pieces { data: string, from: integer, to: integer }[]
local Base = {}
Base.__index = Base

---@param reader cityrp.Reader
---@param from integer
function Base:add(reader, from)
  self.pieces[#self.pieces + 1] = { data = reader.data, from = from, to = reader.position }
end

---Keeps all that has been passed, and drops what `pass` passes.
---@param pass? fun()
function Base:cut(pass)
  self:add(self.old, self.copied)
  if pass then pass() end
  self.copied = self.old.position
end

---@param number integer
---@param bits integer
function Base:expect(number, bits)
  fault.unless(self.old:unsigned(bits) == number, "no_base")
end

---@param fields cityrp.Named[]
---@param first integer
---@param last integer
function Base:pass_fields(fields, first, last)
  for position = first, last do
    fields[position].codec.read(self.old)
  end
end

---How far the old value of a list, array, map or table has been read.
---@class cityrp.Cursor
---@field codec cityrp.Codec
---@field left? integer a table does not say
---@field count integer of the new value
---@field head? table the piece that is to hold that

---@param codec cityrp.Codec
---@return cityrp.Cursor
function Base:open(codec)
  local cursor = { codec = codec, left = codec.length }
  if codec.kind == "auto" then self:expect(TABLE_TAG, TAG_BITS) end
  if codec.max then
    self:cut(function() cursor.left = self.old:unsigned(width.unsigned(codec.max)) end)
    cursor.head = { from = 0, to = width.unsigned(codec.max) }
    table.insert(self.pieces, cursor.head)
  end
  cursor.count = cursor.left or 0
  return cursor
end

---@param cursor cityrp.Cursor
---@return boolean
function Base:has_next(cursor)
  if cursor.left then return cursor.left > 0 end
  local tag = self.old:unsigned(TAG_BITS)
  self.old.position = self.old.position - TAG_BITS
  return tag ~= 0
end

---Passes the key of the next element.
---@param cursor cityrp.Cursor
function Base:enter(cursor)
  fault.unless(self:has_next(cursor), "bad_index")
  cursor.left = cursor.left and cursor.left - 1
  if cursor.codec.key then cursor.codec.key.read(self.old) end
end

---@param cursor cityrp.Cursor
---@param count integer
function Base:pass(cursor, count)
  for _ = 1, count do
    self:enter(cursor)
    cursor.codec.inner.read(self.old)
  end
end

---@param cursor cityrp.Cursor
function Base:close(cursor)
  local codec = cursor.codec
  fault.unless(not codec.length or cursor.count == codec.length, "out_of_range")
  if cursor.head then
    fault.unless(cursor.count <= codec.max, "too_long")
    cursor.head.data = string.char(cursor.count % 256, math.floor(cursor.count / 256))
  end
  while self:has_next(cursor) do
    self:pass(cursor, 1)
  end
  if not cursor.left then self.old:unsigned(TAG_BITS) end
end

local read_patch

---@param codec cityrp.Codec
---@param reader cityrp.Reader
---@param base? cityrp.Base
---@param tables integer how many are open
local function read_change(codec, reader, base, tables)
  if patch.is_patchable(codec) and reader:flag() then return read_patch(codec, reader, base, tables) end
  local start = reader.position
  codec.read(reader)
  if not base then return end
  base:cut(function() codec.read(base.old) end)
  base:add(reader, start)
end

---@param codec cityrp.Codec
---@param reader cityrp.Reader
---@param base? cityrp.Base
---@param count integer
local function read_insertions(codec, reader, base, count)
  local start = reader.position
  for _ = 1, count do
    fault.unless(not codec.key or codec.key.read(reader) ~= nil, "bad_key")
    codec.inner.read(reader)
  end
  if not base then return end
  base:cut()
  base:add(reader, start)
end

---@param codec cityrp.Codec
---@param reader cityrp.Reader
---@param base? cityrp.Base
---@param tables integer
local function read_ops(codec, reader, base, tables)
  if codec.kind == "table" or codec.kind == "auto" then tables = tables + 1 end
  fault.unless(tables <= MAX_TABLES, "too_deep")
  local cursor, growth = base and base:open(codec), 0
  local op = reader:unsigned(2)
  while op ~= END do
    local kept = reader:golomb(2)
    local count = reader:golomb(0) + 1
    if base then base:pass(cursor, kept) end
    if op == CHANGE then
      for _ = 1, count do
        if base then base:enter(cursor) end
        read_change(codec.inner, reader, base, tables)
      end
    elseif op == REMOVE then
      if base then base:cut(function() base:pass(cursor, count) end) end
      growth = growth - count
    else
      read_insertions(codec, reader, base, count)
      growth = growth + count
    end
    op = reader:unsigned(2)
  end
  if not base then return end
  cursor.count = cursor.count + growth
  base:close(cursor)
end

---@param fields cityrp.Named[]
---@param reader cityrp.Reader
---@param base? cityrp.Base
---@param tables integer
local function read_fields(fields, reader, base, tables)
  local last, gap = 0, reader:golomb(0)
  while gap > 0 do
    fault.unless(fields[last + gap], "out_of_range")
    if base then base:pass_fields(fields, last + 1, last + gap - 1) end
    read_change(fields[last + gap].codec, reader, base, tables)
    last, gap = last + gap, reader:golomb(0)
  end
  if base then base:pass_fields(fields, last + 1, #fields) end
end

---@param codec cityrp.Codec
---@param reader cityrp.Reader
---@param base? cityrp.Base
---@param tables integer
function read_patch(codec, reader, base, tables)
  if codec.kind == "struct" then return read_fields(codec.entries, reader, base, tables) end
  if codec.kind == "optional" then
    if base then base:expect(1, 1) end
    return read_patch(codec.inner, reader, base, tables)
  end
  if codec.kind ~= "variant" then return read_ops(codec, reader, base, tables) end
  local bits = width.index(#codec.entries)
  local position = reader:unsigned(bits)
  local case = codec.entries[position + 1]
  fault.unless(case and patch.is_patchable(case.codec), "out_of_range")
  if base then base:expect(position, bits) end
  return read_patch(case.codec, reader, base, tables)
end

---Checks a patch with no look at its value, and gives its bits.
---@param codec cityrp.Codec
---@param reader cityrp.Reader
---@return cityrp.Bits
function patch.read(codec, reader)
  local start = reader.position
  read_patch(codec, reader, nil, 0)
  return reader:run_since(start)
end

---@param codec cityrp.Codec
---@param old cityrp.Bits
---@param edit cityrp.Bits what `read` gave
---@return cityrp.Bits new which has yet to be checked as a value
function patch.apply(codec, old, edit)
  local base = setmetatable({ old = Reader.new(old.data, old.bits), copied = 0, pieces = {} }, Base)
  read_patch(codec, Reader.new(edit.data, edit.bits), base, 0)
  base:cut()
  local writer = Writer.new()
  for _, piece in ipairs(base.pieces) do
    local reader = Reader.new(piece.data, piece.to)
    reader.position = piece.to
    writer:run(reader:run_since(piece.from))
  end
  return writer:finish()
end

return patch
