-- Mirrors the engine's entities and players in the module.

local convert = CITYRP_IMPORT("cityrp.network.convert")
local fault = CITYRP_IMPORT("cityrp.fault")
local mirror = CITYRP_IMPORT("cityrp.network.mirror")
local module = CITYRP_IMPORT("cityrp.network.server.module")
local network = CITYRP_IMPORT("cityrp.network.api")

local SWEPT_PER_TICK = 64

local entities = {
  ---@type fun(ply: Player)
  on_joined = nil,
  ---@type fun(ent: Entity, index: integer)
  on_removed = nil,
}

---@type table<integer, Entity>
local known = {}
---They are still valid while the hooks of their removal run, and must not be mirrored again.
---@type table<Entity, true>
local ended = setmetatable({}, { __mode = "k" })
local swept = 0

---@param index integer
local function remove_at(index)
  local ent = known[index]
  module.call({ "remove", index })
  known[index], ended[ent] = nil, true
  mirror.retire(ent)
  entities.on_removed(ent, index)
end

---Mirrors it if need be: another addon's hook can keep ours from running, or run first.
---@param ent any
---@return integer? index nil unless clients can have it
function entities.index_of(ent)
  local index = not ended[ent] and convert.index_of(ent) or nil
  if not index or known[index] == ent then return index end
  local user_id = ent:IsPlayer() and ent:UserID()
  if user_id and user_id < 0 then return nil end
  if known[index] then remove_at(index) end
  module.call(user_id and { "join", index, user_id } or { "spawn", index })
  known[index] = ent
  mirror.adopt(ent)
  if user_id then entities.on_joined(ent) end
  return index
end

---@param ent? Entity nil for the globals
---@return integer|false place as the module takes it
function entities.place_of(ent)
  if ent == nil then return false end
  return entities.index_of(ent) or fault.raise("the entity is not valid, or is not networked")
end

---@param index integer|false
---@return Entity?
function entities.at(index)
  return known[index]
end

---@param ent any
---@return boolean
function entities.has_ended(ent)
  return ended[ent] == true
end

---@return Player[]
function entities.players()
  local players = {}
  for index = 1, game.MaxPlayers() do
    players[#players + 1] = IsValid(known[index]) and known[index] or nil
  end
  return players
end

---@param ent Entity
function entities.remove(ent)
  local index = convert.index_of(ent)
  if index and known[index] == ent then remove_at(index) end
  ended[ent] = true
end

---Finds removals whose hook never came: of players at once, and of the others in turn.
function entities.sweep()
  local function check(index)
    if known[index] and not convert.index_of(known[index]) then remove_at(index) end
  end
  for index = 1, game.MaxPlayers() do
    check(index)
  end
  for _ = 1, SWEPT_PER_TICK do
    swept = (swept + 1) % 2 ^ network.ENTITY_INDEX_BITS
    check(swept)
  end
end

return entities
