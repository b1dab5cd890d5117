-- 64-bit integers, held as a sign and two halves because a Lua number has only 53 bits.

local import = CITYRP_IMPORT or require
local fault = import("cityrp.fault")
local float = import("cityrp.float")
local value = import("cityrp.value")

local floor = math.floor

local HALF = 2 ^ 32
local SIGN = 2 ^ 31
local MILLION = 1000000

local int64 = {}

---@class cityrp.Wide
---@field negative boolean never set for zero
---@field high integer the upper half of the magnitude
---@field low integer

---@param high integer
---@param low integer
---@return integer high
---@return integer low
local function twos_complement(high, low)
  if low == 0 then return HALF - high, 0 end
  return HALF - 1 - high, HALF - low
end

---@param text string
---@return cityrp.Wide?
local function parse(text)
  local sign, digits = text:match("^(%-?)(%d+)$")
  if not digits then return nil end
  local high, low = 0, 0
  for at = 1, #digits do
    low = low * 10 + digits:byte(at) - 48
    high, low = high * 10 + floor(low / HALF), low % HALF
    if high >= HALF then return nil end
  end
  return { negative = sign == "-" and high + low > 0, high = high, low = low }
end

---@param subject any digits, a whole number or a big integer
---@return cityrp.Wide? wide nil if it is none of those, or its magnitude needs more than 64 bits
function int64.widen(subject)
  if value.kind(subject) == "integer" then return parse(subject.digits) end
  if type(subject) == "string" then return parse(subject) end
  if not float.is_whole(subject) or math.abs(subject) >= HALF * HALF then return nil end
  local magnitude = math.abs(subject)
  return { negative = subject < 0, high = floor(magnitude / HALF), low = magnitude % HALF }
end

---@param wide cityrp.Wide
---@param signed boolean
---@return boolean
local function fits(wide, signed)
  if not signed then return not wide.negative end
  return wide.high < SIGN or (wide.negative and wide.high == SIGN and wide.low == 0)
end

---@param wide cityrp.Wide
---@return string
function int64.digits(wide)
  local high, low, tail = wide.high, wide.low, ""
  while high > 0 or low >= MILLION do
    local carried = high % MILLION * HALF + low
    high, low = floor(high / MILLION), floor(carried / MILLION)
    tail = ("%06d"):format(carried - low * MILLION) .. tail
  end
  return (wide.negative and "-%d%s" or "%d%s"):format(low, tail)
end

---@param wide cityrp.Wide
---@return number nearest the nearest double
---@return integer excess how far the integer is above it
function int64.approximate(wide)
  local nearest = wide.high * HALF + wide.low
  local excess = wide.low - (nearest - wide.high * HALF)
  if wide.negative then return -nearest, -excess end
  return nearest, excess
end

---Gives each number one form, so that equal numbers are equal under `==`.
---@param wide cityrp.Wide
---@return number|table number a big integer only if a double would lose digits
function int64.narrow(wide)
  local nearest, excess = int64.approximate(wide)
  return excess == 0 and nearest or value.big_integer(int64.digits(wide))
end

---@param digits string
---@return number|table|nil number nil unless an int64 or a uint64 holds it
function int64.from_digits(digits)
  local wide = int64.widen(digits)
  return wide and fits(wide, wide.negative) and int64.narrow(wide) or nil
end

---@param reader cityrp.Reader
---@param signed boolean
---@return cityrp.Wide
function int64.read(reader, signed)
  local low = reader:unsigned(32)
  local high = reader:unsigned(32)
  local negative = signed and high >= SIGN
  if negative then high, low = twos_complement(high, low) end
  return { negative = negative, high = high, low = low }
end

---@param writer cityrp.Writer
---@param subject any
---@param signed boolean
function int64.write(writer, subject, signed)
  local wide = int64.widen(subject)
  fault.unless(wide and fits(wide, signed), signed and "expected an int64" or "expected a uint64")
  local high, low = wide.high, wide.low
  if wide.negative then high, low = twos_complement(high, low) end
  writer:unsigned(low, 32)
  writer:unsigned(high, 32)
end

return int64
