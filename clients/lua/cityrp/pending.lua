-- The pending buffer: what the server has said about entities that the engine has not added yet.

local import = CITYRP_IMPORT or require
local value = import("cityrp.value")

local ENTRY_BYTES = 4 * value.TABLE_BYTES

---@class cityrp.Waiting: cityrp.Place
---@field events cityrp.Entry[]
---@field cost number
---@field deadline? number

---@class cityrp.Pending
---@field private store cityrp.Store
---@field private entries table<integer, cityrp.Waiting>
---@field private cost number
---@field private max_cost number
---@field private ttl number
local Pending = {}
Pending.__index = Pending

---@param store cityrp.Store
---@param ttl number in seconds
---@param max_bytes number
---@return cityrp.Pending
function Pending.new(store, ttl, max_bytes)
  return setmetatable({ store = store, entries = {}, cost = 0, max_cost = max_bytes, ttl = ttl }, Pending)
end

---@param index integer
function Pending:drop(index)
  local waiting = self.entries[index]
  if not waiting then return end
  self.store:clear(waiting)
  self.entries[index], self.cost = nil, self.cost - waiting.cost
end

function Pending:drop_all()
  for index in pairs(self.entries) do
    self:drop(index)
  end
end

---Buffers a group. If that passes the bound, its entity's entry goes instead: a request will make up for it.
---@param step cityrp.Step
function Pending:add(step)
  local index = step.index
  if not self:entry_for(step) then self:drop(index) end
  local waiting = self.entries[index] or { index = index, user_id = step.user_id, values = {}, events = {}, cost = 0 }
  local cost = self.entries[index] and 0 or ENTRY_BYTES
  if step.op == "emit" then
    table.insert(waiting.events, step.entries[1])
    cost = cost + 2 * value.TABLE_BYTES + value.weight(step.entries[1].value)
  else
    local before = self.store.bytes
    self.store:apply(waiting, step)
    cost = cost + self.store.bytes - before
  end
  self.entries[index], waiting.cost, self.cost = waiting, waiting.cost + cost, self.cost + cost
  if self.cost > self.max_cost then self:drop(index) end
end

---@param step cityrp.Step
---@return cityrp.Waiting? waiting the entry that a group is for
function Pending:entry_for(step)
  local waiting = self.entries[step.index]
  return waiting and waiting.user_id == step.user_id and waiting or nil
end

---Moves the values that were waiting for a new entity onto it.
---@param entity cityrp.Place
---@return cityrp.Entry[] events
function Pending:deliver(entity)
  local waiting = self.entries[entity.index]
  if not waiting or (waiting.user_id and not self.store.manifest:same_user(waiting.user_id, entity.user_id)) then
    return {}
  end
  for name, held in pairs(waiting.values) do
    self.store:confirm(entity, name, held, self.store.bits(waiting, name))
  end
  self:drop(entity.index)
  return waiting.events
end

---@param now number
function Pending:expire(now)
  for index, waiting in pairs(self.entries) do
    waiting.deadline = waiting.deadline or now + self.ttl
    if now >= waiting.deadline then self:drop(index) end
  end
end

return Pending
