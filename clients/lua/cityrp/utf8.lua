-- The two things that the format needs to know about UTF-8.

local utf8 = {}

---@param lead integer a byte from 0x80
---@return integer? followers how many bytes continue the character, if `lead` can start one
---@return integer? low the range of the first of them, which rules out long forms and surrogates
---@return integer? high
local function continuation(lead)
  if lead < 0xc2 or lead > 0xf4 then return nil end
  if lead < 0xe0 then return 1, 0x80, 0xbf end
  if lead < 0xf0 then return 2, lead == 0xe0 and 0xa0 or 0x80, lead == 0xed and 0x9f or 0xbf end
  return 3, lead == 0xf0 and 0x90 or 0x80, lead == 0xf4 and 0x8f or 0xbf
end

---@param text string
---@return boolean
function utf8.is_valid(text)
  local at = 1
  while at <= #text do
    local lead = text:byte(at)
    if lead >= 0x80 then
      local followers, low, high = continuation(lead)
      if not followers then return false end
      for _ = 1, followers do
        at = at + 1
        local byte = text:byte(at)
        if not byte or byte < low or byte > high then return false end
        low, high = 0x80, 0xbf
      end
    end
    at = at + 1
  end
  return true
end

---Cuts to at most `max` bytes, between characters if it can.
---@param text string
---@param max integer
---@return string
function utf8.truncate(text, max)
  if #text <= max then return text end
  for kept = max, math.max(max - 3, 0), -1 do
    local following = text:byte(kept + 1)
    if following < 0x80 or following > 0xbf then return text:sub(1, kept) end
  end
  return text:sub(1, max)
end

return utf8
