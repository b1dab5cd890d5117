-- Who refers to each index, so that a removal need not search every entity.

---@class cityrp.References
---@field private by_target table<integer, table<cityrp.Place, table<string, true>>>
local References = {}
References.__index = References

---@return cityrp.References
function References.new()
  return setmetatable({ by_target = {} }, References)
end

---@param target integer
---@param place cityrp.Place
---@param name string
function References:add(target, place, name)
  local places = self.by_target[target] or {}
  self.by_target[target] = places
  places[place] = places[place] or {}
  places[place][name] = true
end

---@param target integer
---@param place cityrp.Place
---@param name string
function References:remove(target, place, name)
  local places = self.by_target[target]
  places[place][name] = nil
  if next(places[place]) == nil then places[place] = nil end
  if next(places) == nil then self.by_target[target] = nil end
end

---@param target integer
---@param visit fun(place: cityrp.Place, name: string) which may remove that reference
function References:each(target, visit)
  if not self.by_target[target] then return end
  for place, names in pairs(self.by_target[target]) do
    for name in pairs(names) do
      visit(place, name)
    end
  end
end

return References
