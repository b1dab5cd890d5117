-- Who refers to each index, so that a removal need not search every entity.

local import = CITYRP_IMPORT or require
local counted = import("cityrp.counted")

---@class cityrp.References
---@field private by_target table<integer, cityrp.Counted> places, each with a counted set of var names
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
  local places = self.by_target[target] or { values = {} }
  local names = places.values[place] or { values = {} }
  self.by_target[target] = places
  counted.put(places, place, names)
  counted.put(names, name, true)
end

---@param target integer
---@param place cityrp.Place
---@param name string
function References:remove(target, place, name)
  local places = self.by_target[target]
  local names = places.values[place]
  counted.put(names, name, nil)
  if names.count == 0 then counted.put(places, place, nil) end
  if places.count == 0 then self.by_target[target] = nil end
end

---@param target integer
---@param visit fun(place: cityrp.Place, name: string) which may remove that reference
function References:each(target, visit)
  if not self.by_target[target] then return end
  for place, names in pairs(self.by_target[target].values) do
    for name in pairs(names.values) do
      visit(place, name)
    end
  end
end

return References
