-- How many bits a number needs. These loop, because a logarithm is wrong at some powers of two.

local width = {}

---@param number integer
---@return integer
function width.unsigned(number)
  local bits, limit = 1, 2
  while number >= limit do
    bits, limit = bits + 1, limit * 2
  end
  return bits
end

---@param count integer how many things the index chooses among
---@return integer
function width.index(count)
  return width.unsigned(count - 1)
end

---@param number integer
---@return integer
function width.signed(number)
  if number == 0 or number == -1 then return 1 end
  return width.unsigned(number < 0 and -number - 1 or number) + 1
end

return width
