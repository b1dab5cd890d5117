-- Writes fields to a string of bytes, least significant bit first.

local import = CITYRP_IMPORT or require
local fault = import("cityrp.fault")

local char, floor = string.char, math.floor

---@class cityrp.Writer
---@field length integer in bits
---@field private limit number
---@field private characters string[]
---@field private unwritten integer the bits that do not fill a byte yet
local Writer = {}
Writer.__index = Writer

---@param limit? integer the most bits to take; it also stops a walk through a huge value
---@return cityrp.Writer
function Writer.new(limit)
  return setmetatable({ length = 0, limit = limit or math.huge, characters = {}, unwritten = 0 }, Writer)
end

---@param number integer which must fit
---@param bits integer 0 to 32
function Writer:unsigned(number, bits)
  local held = self.length % 8
  self.length = self.length + bits
  fault.unless(self.length <= self.limit, "the value is too large")
  local characters, unwritten = self.characters, self.unwritten + number * 2 ^ held
  for _ = 8, held + bits, 8 do
    characters[#characters + 1] = char(unwritten % 256)
    unwritten = floor(unwritten / 256)
  end
  self.unwritten = unwritten
end

---@param number integer which must fit
---@param bits integer 1 to 32
function Writer:signed(number, bits)
  self:unsigned(number < 0 and number + 2 ^ bits or number, bits)
end

---@param set boolean
function Writer:flag(set)
  self:unsigned(set and 1 or 0, 1)
end

---@param number integer of any size, below 2^64
function Writer:number(number)
  local _, bits = math.frexp(number)
  for _ = 1, bits do
    self:flag(false)
  end
  self:flag(true)
  if number == 0 then return end
  local rest = number - 2 ^ (bits - 1)
  self:unsigned(rest % 2 ^ 32, math.min(bits - 1, 32))
  self:unsigned(floor(rest / 2 ^ 32), math.max(bits - 33, 0))
end

---@param data string
function Writer:bytes(data)
  for at = 1, #data do
    self:unsigned(data:byte(at), 8)
  end
end

---@param run cityrp.Bits
function Writer:run(run)
  local whole, rest = floor(run.bits / 8), run.bits % 8
  self:bytes(run.data:sub(1, whole))
  if rest > 0 then self:unsigned(run.data:byte(whole + 1) % 2 ^ rest, rest) end
end

---@return cityrp.Bits
function Writer:finish()
  local last = self.length % 8 > 0 and char(self.unwritten) or ""
  return { bits = self.length, data = table.concat(self.characters) .. last }
end

return Writer
