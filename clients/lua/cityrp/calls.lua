-- What a client keeps for the feature `calls`: its numbering, the calls that are open, and what it owns.

local import = CITYRP_IMPORT or require
local fault = import("cityrp.fault")
local outbound = import("cityrp.outbound")

---As many as a server keeps.
local MAX_REQUESTS = 1024

---@class cityrp.OpenCall
---@field number integer
---@field var cityrp.Var
---@field deadline? number once a flush has seen it

---@class cityrp.Calls
---@field owned table<integer, true> by index
---@field private hooks cityrp.Hooks
---@field private timeout number
---@field private number integer the last one used. It never starts again, so a late answer cannot meet a newer call
---@field private removals integer since the last manifest
---@field private open table<integer, cityrp.OpenCall> commands and requests
---@field private requests integer how many of those are requests
local Calls = {}
Calls.__index = Calls

---@param hooks cityrp.Hooks
---@param timeout number how long a call stays open, in seconds
---@return cityrp.Calls
function Calls.new(hooks, timeout)
  local self = { owned = {}, hooks = hooks, timeout = timeout, number = 0, removals = 0, open = {}, requests = 0 }
  return setmetatable(self, Calls)
end

---Sends a claim, a command or a request. The last two stay open.
---@param manifest cityrp.Manifest
---@param index integer
---@param var cityrp.Var
---@param encoded? cityrp.Bits
---@return integer number
function Calls:send(manifest, index, var, encoded)
  fault.unless(not var.is_request or self.requests < MAX_REQUESTS, "too many requests are waiting for their answers")
  local number, target = self.number + 1, index ~= manifest.own_index and index or nil
  self.hooks:post("send", outbound.call(manifest, number, self.removals, target, var, encoded))
  self.number = number
  if var.no_sync then self.open[number] = { number = number, var = var } end
  if var.is_request then self.requests = self.requests + 1 end
  return number
end

---@param number any
---@return cityrp.OpenCall?
function Calls:find(number)
  return self.open[number]
end

---@param call cityrp.OpenCall
function Calls:close(call)
  self.open[call.number] = nil
  if call.var.is_request then self.requests = self.requests - 1 end
end

---@param is_chosen fun(call: cityrp.OpenCall): boolean
---@return cityrp.OpenCall[] calls in the order that they were made
function Calls:select(is_chosen)
  local chosen = {}
  for _, call in pairs(self.open) do
    if is_chosen(call) then chosen[#chosen + 1] = call end
  end
  table.sort(chosen, function(left, right) return left.number < right.number end)
  return chosen
end

---Starts the timeouts of new calls.
---@param now number
---@return cityrp.OpenCall[] calls those that have run out
function Calls:overdue(now)
  return self:select(function(call)
    call.deadline = call.deadline or now + self.timeout
    return now >= call.deadline
  end)
end

---@param step cityrp.Step
function Calls:follow(step)
  if step.op == "remove" then self.removals = self.removals + 1 end
  if step.op == "remove" or step.op == "create" then self.owned[step.index] = nil end
end

---@param is_reload boolean
function Calls:take_manifest(is_reload)
  self.removals = 0
  if not is_reload then self.owned = {} end
end

return Calls
