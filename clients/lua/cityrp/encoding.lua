-- Whole values to and from runs of bits, within the limit on a value's size.

local import = CITYRP_IMPORT or require
local fault = import("cityrp.fault")
local Reader = import("cityrp.reader")
local value = import("cityrp.value")
local Writer = import("cityrp.writer")

local encoding = {}

encoding.MAX_VALUE_BITS = 520000

---@param codec cityrp.Codec
---@param subject any
---@return cityrp.Bits
function encoding.encode(codec, subject)
  local writer = Writer.new(encoding.MAX_VALUE_BITS)
  codec.write(writer, subject)
  return writer:finish()
end

---@param codec cityrp.Codec
---@param run cityrp.Bits
---@return any
function encoding.decode(codec, run)
  return codec.read(Reader.new(run.data, run.bits))
end

---@param codec cityrp.Codec
---@param reader cityrp.Reader
---@return any
function encoding.read_value(codec, reader)
  local start = reader.position
  local result = codec.read(reader)
  fault.unless(reader.position - start <= encoding.MAX_VALUE_BITS, "too_long")
  -- One bit can become many nested tables, so a message's size does not bound its memory well enough.
  reader.room = reader.room - value.weight(result)
  fault.unless(reader.room >= 0, "too_large")
  return result
end

return encoding
