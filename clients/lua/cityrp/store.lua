-- The entities and their values, what each var reads as, and the reports of changes to that.

local import = CITYRP_IMPORT or require
local counted = import("cityrp.counted")
local References = import("cityrp.references")
local value = import("cityrp.value")

---Bounds the memory of the reports that one manifest can cause.
local MAX_DEFAULT_REPORTS = 262144

---The globals, an entity, or an entry of the pending buffer.
---@class cityrp.Place: cityrp.Counted
---@field index? integer nil for the globals
---@field user_id? integer
---@field class? string
---@field values table<string, any> confirmed, by var name
---@field encoded? cityrp.Counted the bits of those whose var keeps them
---@field is_suspended? boolean the engine has dropped it for now, though it may live on
---@field is_ended? boolean the server has removed it, and the engine has yet to

---@class cityrp.Cover
---@field place cityrp.Place
---@field var cityrp.Var
---@field value any
---@field encoded? cityrp.Bits
---@field referent? cityrp.Place|false for a reference, the entity that it meant, if that could be read
---@field is_claim boolean or else a prediction
---@field is_guess boolean a prediction that is tied to no call
---@field call? integer the one that a prediction is tied to
---@field sequence? integer of a claim that has been sent; under `calls` the number of its call
---@field deadline? number of a guess, once a flush has seen it

---@class cityrp.Store
---@field manifest? cityrp.Manifest
---@field globals cityrp.Place
---@field entities table<integer, cityrp.Place>
---@field covers table<cityrp.Place, table<string, cityrp.Cover>> by var name
---@field bytes integer roughly the memory that the confirmed values take
---@field private occupants table<integer, integer> the UserID that the messages give each slot
---@field private references cityrp.References
---@field private hooks cityrp.Hooks
---@field private watched { place: cityrp.Place, name: string, old: any }[]
---@field private watching table<cityrp.Place|integer, table<string, true>|true>
local Store = {}
Store.__index = Store

---@param hooks cityrp.Hooks
---@return cityrp.Store
function Store.new(hooks)
  return setmetatable({
    globals = { values = {} }, entities = {}, covers = {}, occupants = {}, bytes = 0,
    references = References.new(), hooks = hooks, watched = {}, watching = {},
  }, Store)
end

---@param index? integer nil for the globals
---@return cityrp.Place?
function Store:place(index)
  if index == nil then return self.globals end
  return self.entities[index]
end

---@return cityrp.Place?
function Store:own()
  return self.manifest and self.entities[self.manifest.own_index]
end

---@param place? cityrp.Place
---@param name string
---@return cityrp.Cover?
function Store:cover_of(place, name)
  local covers = self.covers[place]
  return covers and covers[name]
end

---@return cityrp.Cover[] covers by index, and then by id
function Store:all_covers()
  local list = {}
  for _, covers in pairs(self.covers) do
    for _, cover in pairs(covers) do
      list[#list + 1] = cover
    end
  end
  table.sort(list, function(left, right)
    if left.place ~= right.place then return left.place.index < right.place.index end
    return left.var.id < right.var.id
  end)
  return list
end

---@param place cityrp.Place
---@param name string
---@return any value the cover or else the confirmed value, with no default
function Store:stored(place, name)
  local cover = self:cover_of(place, name)
  if cover then return self:shown_by(cover) end
  return place.values[name]
end

---@param index integer
---@return cityrp.Place? entity the one that a reference to that index means
function Store:resolve(index)
  local manifest, entity = self.manifest, self.entities[index]
  if not entity or not (manifest.external and manifest:is_player(index)) then return entity end
  return manifest:same_user(entity.user_id, self.occupants[index]) and entity or nil
end

---@param cover cityrp.Cover
---@return any value nil for a reference whose entity has gone, even if another has its index
function Store:shown_by(cover)
  if cover.referent ~= nil and cover.referent ~= self:resolve(cover.value) then return nil end
  return cover.value
end

---@param place cityrp.Place
---@param name string
---@return any value what the var reads as
function Store:read(place, name)
  local var = self.manifest and self.manifest.by_name[name]
  if not var or var.no_sync or not self.manifest:admits(var, place.index) then return nil end
  local result = self:stored(place, name)
  if result == nil then result = var.default end
  if var.is_reference and result and not self:resolve(result) then return nil end
  return result
end

---Notes what a var reads as, before something that may change that.
---@param place cityrp.Place
---@param name string
function Store:watch(place, name)
  if self:place(place.index) ~= place then return end
  local names = self.watching[place] or {}
  if names[name] then return end
  self.watching[place], names[name] = names, true
  self.watched[#self.watched + 1] = { place = place, name = name, old = self:read(place, name) }
end

---Watches the references to an index, before its entity comes or goes.
---@private
---@param index integer
function Store:watch_references(index)
  if self.watching[index] then return end
  self.watching[index] = true
  self.references:each(index, function(place, name) self:watch(place, name) end)
  for place, covers in pairs(self.covers) do
    for name, cover in pairs(covers) do
      if cover.value == index then self:watch(place, name) end
    end
  end
end

---Watches the vars whose default is about to change, come or go, with the next manifest.
---@param next_manifest cityrp.Manifest
function Store:watch_defaults(next_manifest)
  if not self.manifest or not self.hooks:is_heard("change") then return end
  local names, places = self.manifest:changed_defaults(next_manifest), {}
  self:each_place(function(place) places[#places + 1] = place end)
  if #names * #places > MAX_DEFAULT_REPORTS then return end
  for _, place in ipairs(places) do
    for _, name in ipairs(names) do
      self:watch(place, name)
    end
  end
end

---Posts a change for each watched var that now reads differently, unless its entity has gone.
function Store:report()
  if next(self.watching) == nil then return end
  local watched = self.watched
  self.watched, self.watching = {}, {}
  for _, before in ipairs(watched) do
    local place = before.place
    if self:place(place.index) == place then
      local name = before.name
      local new, predicted = self:read(place, name), self:cover_of(place, name) and true
      if not value.equal(new, before.old) then
        self.hooks:post("change", place.index, name, new, before.old, predicted)
      end
    end
  end
end

---@param place cityrp.Place
---@param name string
---@return cityrp.Bits? encoded the confirmed value, if its var keeps its bits
function Store.bits(place, name)
  return place.encoded and place.encoded.values[name]
end

---Sets or unsets a confirmed value.
---@param place cityrp.Place
---@param name string
---@param new any
---@param encoded? cityrp.Bits which can differ although the value does not
function Store:confirm(place, name, new, encoded)
  local old_bits = Store.bits(place, name)
  if old_bits or encoded then
    place.encoded = place.encoded or { values = {} }
    counted.put(place.encoded, name, encoded)
    self.bytes = self.bytes + value.weight(encoded) - value.weight(old_bits)
  end
  local old = place.values[name]
  if value.equal(old, new) then return end
  self:watch(place, name)
  if self.manifest.by_name[name].is_reference then
    if old then self.references:remove(old, place, name) end
    if new then self.references:add(new, place, name) end
  end
  counted.put(place, name, new)
  self.bytes = self.bytes + value.weight(new) - value.weight(old)
  local cover = self:cover_of(place, name)
  if cover and cover.is_guess then self:uncover(cover) end
end

---@param cover cityrp.Cover in place of any that its var has
function Store:cover(cover)
  self:watch(cover.place, cover.var.name)
  self.covers[cover.place] = self.covers[cover.place] or {}
  self.covers[cover.place][cover.var.name] = cover
end

---@param cover cityrp.Cover
function Store:uncover(cover)
  local covers = self.covers[cover.place]
  self:watch(cover.place, cover.var.name)
  covers[cover.var.name] = nil
  if next(covers) == nil then self.covers[cover.place] = nil end
end

---@param place cityrp.Place
---@param kept? table<string, true>
function Store:clear(place, kept)
  for name in pairs(place.values) do
    if not (kept and kept[name]) then self:confirm(place, name, nil) end
  end
end

---@param place cityrp.Place
---@param step cityrp.Step a `set` or a `replace`
function Store:apply(place, step)
  if step.op == "replace" then
    local listed = {}
    for _, entry in ipairs(step.entries) do
      listed[entry.var.name] = true
    end
    self:clear(place, listed)
  end
  for _, entry in ipairs(step.entries) do
    self:confirm(place, entry.var.name, entry.value, entry.encoded)
  end
end

---@param index integer
function Store:clear_references(index)
  self.references:each(index, function(place, name) self:confirm(place, name, nil) end)
end

---@param index integer
---@param user_id? integer
function Store:set_occupant(index, user_id)
  if self.occupants[index] == user_id then return end
  self:watch_references(index)
  self.occupants[index] = user_id
end

function Store:forget_occupants()
  for index in pairs(self.occupants) do
    self:set_occupant(index, nil)
  end
end

---@param index integer
---@param out_of_view? true
function Store:drop(index, out_of_view)
  local entity = self.entities[index]
  if not entity then return end
  self:watch_references(index)
  self.entities[index] = nil
  self:clear(entity)
  for _, cover in ipairs(self.covers[entity] and self:all_covers() or {}) do
    local is_lost = cover.place == entity and cover.is_claim
    if is_lost then self.hooks:post("refused", cover.var.name, "its entity has gone") end
  end
  self.covers[entity] = nil
  self.hooks:post("removed", index, out_of_view)
end

---Adds an entity in place of any that is there.
---@param index integer
---@param user_id? integer
---@param class? string
---@return cityrp.Place
function Store:add(index, user_id, class)
  self:drop(index)
  self:watch_references(index)
  local entity = { index = index, user_id = user_id, class = class, values = {} }
  self.entities[index] = entity
  self.hooks:post("added", index)
  return entity
end

---@param visit fun(place: cityrp.Place)
function Store:each_place(visit)
  visit(self.globals)
  for _, entity in pairs(self.entities) do
    visit(entity)
  end
end

return Store
