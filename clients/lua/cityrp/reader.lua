-- Reads fields from a string of bytes, least significant bit first.

local import = CITYRP_IMPORT or require
local fault = import("cityrp.fault")
local utf8 = import("cityrp.utf8")

local band, bor, lshift, rshift = bit.band, bit.bor, bit.lshift, bit.rshift
local byte, char, floor = string.byte, string.char, math.floor

local MAX_GOLOMB_ZEROS = 20
local MAX_NUMBER_BITS = 64

---A run of bits. Those that fill out the last byte of `data` are zero.
---@class cityrp.Bits
---@field bits integer
---@field data string

---@class cityrp.Reader
---@field data string
---@field position integer in bits
---@field length integer in bits
---@field room number how much more memory the values that are read may take
local Reader = {}
Reader.__index = Reader

---@param data string
---@param length? integer in bits; all of `data` by default
---@param room? number
---@return cityrp.Reader
function Reader.new(data, length, room)
  return setmetatable({ data = data, position = 0, length = length or #data * 8, room = room or math.huge }, Reader)
end

---@param bits integer 0 to 32
---@return integer
function Reader:unsigned(bits)
  -- `bit` gives signed results, so a wide field goes in two halves.
  if bits > 24 then
    local low = self:unsigned(16)
    return low + self:unsigned(bits - 16) * 65536
  end
  local position = self.position
  if position + bits > self.length then fault.raise("ended_early") end
  self.position = position + bits
  local first = rshift(position, 3) + 1
  local a, b, c, d = byte(self.data, first, first + 3)
  local word = bor(a or 0, lshift(b or 0, 8), lshift(c or 0, 16), lshift(d or 0, 24))
  return band(rshift(word, band(position, 7)), lshift(1, bits) - 1)
end

---@param bits integer 1 to 32
---@return integer
function Reader:signed(bits)
  local number = self:unsigned(bits)
  return number >= 2 ^ (bits - 1) and number - 2 ^ bits or number
end

---@return boolean
function Reader:flag()
  return self:unsigned(1) == 1
end

---@param order integer
---@return integer
function Reader:golomb(order)
  local zeros = 0
  while not self:flag() do
    zeros = zeros + 1
    fault.unless(zeros <= MAX_GOLOMB_ZEROS, "out_of_range")
  end
  return lshift(1, zeros + order) + self:unsigned(zeros + order) - lshift(1, order)
end

---@return number number of any size. Past 2^53 it is rounded
function Reader:number()
  local zeros = 0
  while not self:flag() do
    zeros = zeros + 1
    fault.unless(zeros <= MAX_NUMBER_BITS, "out_of_range")
  end
  if zeros == 0 then return 0 end
  local low = self:unsigned(math.min(zeros - 1, 32))
  return 2 ^ (zeros - 1) + self:unsigned(math.max(zeros - 33, 0)) * 2 ^ 32 + low
end

---@param count integer
---@return string
function Reader:bytes(count)
  local position = self.position
  fault.unless(position + count * 8 <= self.length, "ended_early")
  if position % 8 == 0 then
    self.position = position + count * 8
    return self.data:sub(position / 8 + 1, position / 8 + count)
  end
  local characters = {}
  for at = 1, count do
    characters[at] = char(self:unsigned(8))
  end
  return table.concat(characters)
end

---@param count integer
---@return cityrp.Bits
function Reader:run(count)
  local data = self:bytes(floor(count / 8))
  if count % 8 > 0 then data = data .. char(self:unsigned(count % 8)) end
  return { bits = count, data = data }
end

---@param start integer
---@return cityrp.Bits run all that has been read since that position
function Reader:run_since(start)
  local count = self.position - start
  self.position = start
  return self:run(count)
end

---@return string
function Reader:text()
  local text = self:bytes(self:unsigned(8))
  fault.unless(utf8.is_valid(text), "not_utf8")
  return text
end

---@return string
function Reader:blob()
  return self:bytes(self:unsigned(16))
end

---Checks that only padding is left.
function Reader:finish()
  local left = self.length - self.position
  fault.unless(left < 8 and self:unsigned(left) == 0, "trailing_data")
end

return Reader
