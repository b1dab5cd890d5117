-- IEEE 754 singles and doubles, taken apart with arithmetic since there is no string.pack.

local import = CITYRP_IMPORT or require
local fault = import("cityrp.fault")

local abs, floor, frexp, ldexp, huge = math.abs, math.floor, math.frexp, math.ldexp, math.huge

local float = {}

---@class cityrp.FloatFormat
---@field low_bits integer the fraction goes in two fields, as a double's is wider than 32 bits
---@field fraction_bits integer
---@field exponent_bits integer
---@field least_power integer the smallest number above zero is 2 to this power

---@type cityrp.FloatFormat
float.SINGLE = { low_bits = 0, fraction_bits = 23, exponent_bits = 8, least_power = -149 }
---@type cityrp.FloatFormat
float.DOUBLE = { low_bits = 32, fraction_bits = 52, exponent_bits = 11, least_power = -1074 }

---@param number number
---@return boolean
function float.is_negative_zero(number)
  return number == 0 and 1 / number < 0
end

---@param number any
---@return boolean
function float.is_whole(number)
  return type(number) == "number" and floor(number) == number and abs(number) < huge
end

---Rounds to the nearest single, ties to even.
---@param number number
---@return number? single nil if a finite number would become infinite
function float.to_single(number)
  local magnitude = abs(number)
  if number ~= number or magnitude == 0 or magnitude == huge then return number end
  local _, exponent = frexp(magnitude)
  local power = math.max(exponent - 24, float.SINGLE.least_power)
  local scaled = ldexp(magnitude, -power)
  local units = floor(scaled)
  if scaled - units > 0.5 or (scaled - units == 0.5 and units % 2 == 1) then units = units + 1 end
  local single = ldexp(units, power)
  if single >= 2 ^ 128 then return nil end
  return number < 0 and -single or single
end

---@param number any
---@return number single
function float.require_single(number)
  local single = type(number) == "number" and float.to_single(number)
  fault.unless(single, "expected a number in the range of a float")
  return single
end

---@param reader cityrp.Reader
---@param format cityrp.FloatFormat
---@return number
function float.read(reader, format)
  local low = reader:unsigned(format.low_bits)
  local fraction = low + reader:unsigned(format.fraction_bits - format.low_bits) * 2 ^ format.low_bits
  local exponent = reader:unsigned(format.exponent_bits)
  local magnitude
  if exponent == 2 ^ format.exponent_bits - 1 then
    magnitude = fraction == 0 and huge or 0 / 0
  elseif exponent == 0 then
    magnitude = ldexp(fraction, format.least_power)
  else
    magnitude = ldexp(fraction + 2 ^ format.fraction_bits, format.least_power + exponent - 1)
  end
  return reader:flag() and -magnitude or magnitude
end

---@param magnitude number
---@param format cityrp.FloatFormat
---@return integer fraction
---@return integer exponent
local function split(magnitude, format)
  local implied, top = 2 ^ format.fraction_bits, 2 ^ format.exponent_bits - 1
  if magnitude ~= magnitude then return implied / 2, top end
  if magnitude == huge then return 0, top end
  if magnitude == 0 then return 0, 0 end
  local mantissa, power = frexp(magnitude)
  local exponent = power - format.fraction_bits - format.least_power
  if exponent < 1 then return ldexp(mantissa, power - format.least_power), 0 end
  return mantissa * 2 * implied - implied, exponent
end

---@param writer cityrp.Writer
---@param number number which `format` must hold exactly
---@param format cityrp.FloatFormat
function float.write(writer, number, format)
  local fraction, exponent = split(abs(number), format)
  writer:unsigned(fraction % 2 ^ format.low_bits, format.low_bits)
  writer:unsigned(floor(fraction / 2 ^ format.low_bits), format.fraction_bits - format.low_bits)
  writer:unsigned(exponent, format.exponent_bits)
  writer:flag(number < 0 or float.is_negative_zero(number))
end

return float
