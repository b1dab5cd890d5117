-- Refusals unwind as Lua errors that `catch` can tell from any other.

local fault = {}

local Refusal = {}

---@param reason string a fault's name when reading, or a sentence when writing
function fault.raise(reason)
  error(setmetatable({ reason = reason }, Refusal), 0)
end

---@param condition any
---@param reason string
function fault.unless(condition, reason)
  if not condition then fault.raise(reason) end
end

---@param action function
---@return boolean ok
---@return any result what `action` returned, or why it failed
---@return boolean? refused whether the failure came from `raise`
function fault.catch(action, ...)
  local ok, result = pcall(action, ...)
  if ok then return true, result end
  if getmetatable(result) == Refusal then return false, result.reason, true end
  return false, tostring(result), false
end

return fault
