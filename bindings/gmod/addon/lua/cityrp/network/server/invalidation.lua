-- Deciding again who gets a var.

local declarations = CITYRP_IMPORT("cityrp.network.server.declarations")
local entities = CITYRP_IMPORT("cityrp.network.server.entities")
local fault = CITYRP_IMPORT("cityrp.fault")
local log = CITYRP_IMPORT("cityrp.network.log")
local module = CITYRP_IMPORT("cityrp.network.server.module")
local network = CITYRP_IMPORT("cityrp.network.api")
local registry = CITYRP_IMPORT("cityrp.network.registry")

---@param given any one entity, a list of them, or nil for all
---@return (integer|false)[] indexes without those that have gone
local function indexes_of(given)
  if given == nil then return { false } end
  fault.unless(isentity(given) or type(given) == "table", "expected an entity, a list of them, or nil")
  local indexes = {}
  for _, ent in pairs(isentity(given) and { given } or given) do
    indexes[#indexes + 1] = entities.index_of(ent)
  end
  return indexes
end

---@param netvar NetVar
---@param ply Player|Player[]|nil
---@param ent Entity|Entity[]|nil
local function invalidate(netvar, ply, ent)
  if declarations.is_event(netvar) then return end
  registry.bring_up_to_date(netvar)
  local places = indexes_of(network.IsEntityScope(netvar.scope) and ent or nil)
  for _, viewer in ipairs(indexes_of(ply)) do
    for _, place in ipairs(places) do
      local is_on_player = not place or entities.at(place):IsPlayer()
      if is_on_player or netvar.scope ~= network.SCOPE_PLAYER then
        module.call({ "invalidate", viewer, place, netvar.name })
      end
    end
  end
end

---Those who no longer pass a var's filter lose it at the next flush, and those who now do get it.
---@param ply Player|Player[]|nil nil for all
---@param ent Entity|Entity[]|nil nil for all
---@param key string|string[]
function network.Invalidate(ply, ent, key)
  if key == nil then return log.error("Invalidate needs the name of a var") end
  for _, name in ipairs(type(key) == "table" and key or { key }) do
    local netvar = network.FindVar(name)
    if netvar then log.attempt(name, invalidate, netvar, ply, ent) end
  end
end

---@param ply Player
---@param ent? Entity
---@param names? table<string, boolean>
---@param is_on_entities boolean
local function invalidate_each(ply, ent, names, is_on_entities)
  for name, netvar in pairs(network.registry) do
    if network.IsEntityScope(netvar.scope) == is_on_entities and (not names or names[name]) then
      network.Invalidate(ply, ent, name)
    end
  end
end

---@param ply Player
---@param ent Entity
---@param names table<string, boolean>
function network.QueueEntityVars(ply, ent, names)
  invalidate_each(ply, ent, names, true)
end

---@param ply Player
---@param ent Entity
function network.QueueEntity(ply, ent)
  invalidate_each(ply, ent, nil, true)
end

---@param ply Player
function network.EnqueueAllEntitiesForResync(ply)
  invalidate_each(ply, nil, nil, true)
end

---@param ply Player
---@param names? table<string, boolean>
function network.SendGlobalsAndLocal(ply, names)
  invalidate_each(ply, nil, names, false)
end
