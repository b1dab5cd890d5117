-- What manifests, the steps of messages and the engine do to the store, under either lifecycle.

local import = CITYRP_IMPORT or require
local float = import("cityrp.float")
local Manifest = import("cityrp.manifest")

---@class cityrp.World
---@field private store cityrp.Store
---@field private pending cityrp.Pending
---@field private hooks cityrp.Hooks
---@field private has_started_over? boolean
---@field private wanted table<integer, true> the entities to ask for at the next flush
local World = {}
World.__index = World

---@param store cityrp.Store
---@param pending cityrp.Pending
---@param hooks cityrp.Hooks
---@return cityrp.World
function World.new(store, pending, hooks)
  return setmetatable({ store = store, pending = pending, hooks = hooks, wanted = {} }, World)
end

---@param manifest cityrp.Manifest one with a new session
function World:start(manifest)
  local store = self.store
  self.pending:drop_all()
  self.wanted = {}
  if not store.manifest then self.has_started_over = manifest.number ~= 1 end
  store:each_place(function(place) store:clear(place) end)
  store:forget_occupants()
  for index, entity in pairs(store.entities) do
    local has_gone = entity.is_suspended and store.manifest
    if not manifest.external or index >= 2 ^ manifest.entity_bits or has_gone then store:drop(index) end
  end
  store:watch_defaults(manifest)
  store.manifest = manifest
  store:set_occupant(manifest.own_index, manifest.own_user_id)
  local own = store:own()
  if not (own and manifest:same_user(own.user_id, manifest.own_user_id)) then
    store:add(manifest.own_index, manifest.own_user_id)
  end
end

---@param manifest cityrp.Manifest one with the same session
function World:reload(manifest)
  local store, classes = self.store, {}
  self.pending:drop_all()
  self.wanted = {}
  for _, class in ipairs(manifest.classes) do
    classes[class] = class
  end
  store:watch_defaults(manifest)
  store:each_place(function(place)
    place.class = classes[place.class]
    for name in pairs(place.values) do
      local var = manifest.by_name[name]
      local stays = var and not var.no_sync and manifest:admits(var, place.index)
        and var.descriptor == store.manifest.by_name[name].descriptor
      if not stays then store:confirm(place, name, nil) end
    end
  end)
  store.manifest = manifest
end

---@private
---@param index integer
---@param out_of_view? true
function World:remove(index, out_of_view)
  local store = self.store
  store:clear_references(index)
  if not store.manifest.external then return store:drop(index, out_of_view) end
  store:set_occupant(index, nil)
  self.pending:drop(index)
  local entity = store.entities[index]
  if not entity then return end
  if entity.is_suspended then return store:drop(index) end
  store:clear(entity)
  entity.is_ended = true
end

---@private
---@param index? integer
---@param event cityrp.Entry
function World:emit(index, event)
  self.hooks:post("event", index, event.var.name, event.value)
end

---@private
---@param step cityrp.Step
---@return cityrp.Place? place the one that a group is for, if that is here
function World:subject(step)
  local place = self.store:place(step.index)
  if place and step.user_id and not self.store.manifest:same_user(step.user_id, place.user_id) then return nil end
  return place
end

---@param step cityrp.Step
---@param name string
---@return cityrp.Bits? base what a patch in that group is for
function World:base(step, name)
  local place = self:subject(step) or self.pending:entry_for(step)
  return place and self.store.bits(place, name)
end

---@param index? integer
---@return boolean may whether a base can be missing there through no fault of the server
function World:may_lack(index)
  local manifest = self.store.manifest
  return self.has_started_over or (manifest.external and index ~= nil and index ~= manifest.own_index)
end

---@private
---@param step cityrp.Step
function World:group(step)
  local store, place = self.store, self:subject(step)
  if not place then
    if store.manifest.external then self.pending:add(step) end
  elseif step.op == "emit" then
    self:emit(step.index, step.entries[1])
  else
    place.is_ended = nil
    store:apply(place, step)
  end
end

---@param step cityrp.Step
function World:apply(step)
  local store = self.store
  local external, is_own = store.manifest.external, step.index == store.manifest.own_index
  if is_own and not step.entries then return end
  if external and step.user_id then store:set_occupant(step.index, step.user_id) end
  if step.op == "remove" then
    self:remove(step.index, step.out_of_view)
  elseif step.op == "create" then
    local entity = external and store.entities[step.index] or nil
    if entity and (not step.user_id or store.manifest:same_user(step.user_id, entity.user_id)) then
      entity.is_ended = nil
    end
    if not external then store:add(step.index, step.user_id, step.class) end
  else
    self:group(step)
  end
end

---@private
---@param index any
---@return string? problem why the engine cannot speak of that index
function World:check_engine_index(index)
  local manifest = self.store.manifest
  if manifest and not manifest.external then return "the server manages the entities" end
  local bits = manifest and manifest.entity_bits or Manifest.MAX_ENTITY_BITS
  if not float.is_whole(index) or index < 0 or index >= 2 ^ bits then return "no entity can have that index" end
  return nil
end

---@param index integer
---@param user_id? integer only for a player
---@return string? problem
function World:engine_add(index, user_id)
  local store, manifest = self.store, self.store.manifest
  local problem = self:check_engine_index(index)
  if problem then return problem end
  if manifest and manifest:is_player(index) ~= (user_id ~= nil) then
    return user_id and "no player can have that index" or "that index is for a player"
  end
  local suspended = store.entities[index]
  if suspended and suspended.is_suspended then
    suspended.is_suspended, self.wanted[index] = nil, true
    if suspended.user_id == user_id then return nil end
    if suspended ~= store:own() then store:drop(index) end
  end
  if manifest and index == manifest.own_index and manifest:same_user(user_id, store:own().user_id) then return nil end
  if store.entities[index] then return "that index is taken" end
  local events = self.pending:deliver(store:add(index, user_id))
  self.wanted[index] = true
  store:report()
  for _, event in ipairs(events) do
    self:emit(index, event)
  end
  return nil
end

---@private
---@param index any
---@return string? problem why the engine cannot drop that entity
function World:check_engine_drop(index)
  local problem = self:check_engine_index(index)
  if problem then return problem end
  if not self.store.entities[index] then return "there is no such entity" end
  if self.store.entities[index] == self.store:own() then return "the own player stays" end
  return nil
end

---@param index integer
---@return string? problem
function World:engine_remove(index)
  local problem = self:check_engine_drop(index)
  if not problem then self.store:drop(index) end
  return problem
end

---The engine will not tell if a suspended entity ends, so the server's removal then counts, before or after this.
---@param index integer
---@return string? problem
function World:engine_suspend(index)
  local problem = self:check_engine_drop(index)
  if problem then return problem end
  local entity = self.store.entities[index]
  if entity.is_ended then self.store:drop(index) else entity.is_suspended = true end
  return nil
end

---@param index any
---@return string? problem
function World:want(index)
  if index == nil or not self.store.entities[index] then return "there is no such entity" end
  self.wanted[index] = true
  return nil
end

---@return integer[] indexes the entities that have been added or asked for since the last call, ascending
function World:take_wanted()
  local indexes = {}
  for index in pairs(self.wanted) do
    indexes[#indexes + 1] = index
  end
  self.wanted = {}
  table.sort(indexes)
  return indexes
end

return World
