-- A table that knows its size, and gives memory back. Lua's own keeps the room of all that it has ever held, and `next`
-- walks that room, so asking it after each removal whether the table is empty would take quadratic time.

local LEAST_ROOM = 8

---@class cityrp.Counted
---@field values table which `put` may replace, so a loop over it goes on with the keys that it had
---@field count? integer
---@field peak? integer

local counted = {}

---@param holder cityrp.Counted
---@param key any
---@param item any nil to remove it
function counted.put(holder, key, item)
  local values = holder.values
  local count = (holder.count or 0) + (item ~= nil and 1 or 0) - (values[key] ~= nil and 1 or 0)
  values[key], holder.count, holder.peak = item, count, math.max(holder.peak or 0, count)
  if holder.peak <= LEAST_ROOM or count * 2 > holder.peak then return end
  holder.values, holder.peak = {}, count
  for kept, kept_item in pairs(values) do
    holder.values[kept] = kept_item
  end
end

return counted
