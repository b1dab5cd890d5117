-- Calls into the game. They wait in a queue until the client is consistent, so a hook may call the client back.

local import = CITYRP_IMPORT or require
local fault = import("cityrp.fault")

---@alias cityrp.HookName
---| "ready" # (cause: "first"|"new_world"|"restart")
---| "reloaded" # ()
---| "bootstrapped" # ()
---| "added" # (index)
---| "removed" # (index, out_of_view)
---| "change" # (index, name, new, old, predicted)
---| "event" # (index, name, value)
---| "refused" # (name, reason)
---| "answered" # (call, name, reply, failure, reason)
---| "ownership" # (index, is_owned)
---| "dropped" # (count)
---| "closed" # (text, code)
---| "error" # (text)

local NAMES = {
  "send", "ready", "reloaded", "bootstrapped", "added", "removed", "change", "event", "refused", "closed", "error",
  "answered", "ownership", "dropped",
}

---@class cityrp.Hooks
---@field private listeners table<string, function[]>
---@field private queue table[]
---@field private running boolean
local Hooks = {}
Hooks.__index = Hooks

---@return cityrp.Hooks
function Hooks.new()
  local listeners = {}
  for _, name in ipairs(NAMES) do
    listeners[name] = {}
  end
  return setmetatable({ listeners = listeners, queue = {}, running = false }, Hooks)
end

---@param name cityrp.HookName|"send"
---@param listener function
---@return boolean added
function Hooks:add(name, listener)
  if not self.listeners[name] or type(listener) ~= "function" then return false end
  table.insert(self.listeners[name], listener)
  return true
end

---@param name cityrp.HookName|"send"
---@return boolean
function Hooks:is_heard(name)
  return self.listeners[name][1] ~= nil
end

---@param name cityrp.HookName|"send"
---@param ... any
function Hooks:post(name, ...)
  if self:is_heard(name) or name == "error" then
    self.queue[#self.queue + 1] = { name = name, count = select("#", ...), ... }
  end
end

---@private
---@param call table
function Hooks:deliver(call)
  local listeners = self.listeners[call.name]
  if not listeners[1] then print("cityrp: " .. call[1]) end
  for position = 1, #listeners do
    local ok, problem = fault.catch(listeners[position], unpack(call, 1, call.count))
    if not ok and call.name ~= "error" then self:post("error", call.name .. " hook: " .. problem) end
  end
end

---Makes the calls that are waiting, and any that those cause.
function Hooks:run()
  if self.running then return end
  self.running = true
  while self.queue[1] do
    local calls = self.queue
    self.queue = {}
    for _, call in ipairs(calls) do
      self:deliver(call)
    end
  end
  self.running = false
end

return Hooks
