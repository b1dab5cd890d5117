-- Mistakes are printed, and play goes on.

local fault = CITYRP_IMPORT("cityrp.fault")

local QUIET_SECONDS = 5

local log = {}
local printed, printed_since = {}, -math.huge

---A mistake that is made on every tick is printed only now and then.
---@param text string
function log.error(text)
  if SysTime() - printed_since >= QUIET_SECONDS then printed, printed_since = {}, SysTime() end
  local headline = text:match("[^\n]*")
  if printed[headline] then return end
  printed[headline] = true
  ErrorNoHalt("[cityrp.network] " .. text .. "\n")
end

---Runs code of our own that may refuse.
---@param subject any what it is about
---@param action function
---@return any result nil if it has failed
function log.attempt(subject, action, ...)
  local ok, result = fault.catch(action, ...)
  if ok then return result end
  log.error(tostring(subject) .. ": " .. result)
end

---Runs the gamemode's code.
---@param subject string
---@param action function
---@return any result nil if it has raised an error
function log.guard(subject, action, ...)
  local ok, result = xpcall(action, debug.traceback, ...)
  if ok then return result end
  log.error(subject .. ": " .. tostring(result))
end

---@param name string
function log.run_hook(name, ...)
  log.guard("the hook " .. tostring(name), hook.Run, name, ...)
end

return log
