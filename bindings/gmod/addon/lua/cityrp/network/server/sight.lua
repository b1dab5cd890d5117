-- Tells the module who can see and hear an entity: when one of its vars changes, and then until nobody is owed that.

local entities = CITYRP_IMPORT("cityrp.network.server.entities")
local module = CITYRP_IMPORT("cityrp.network.server.module")
local network = CITYRP_IMPORT("cityrp.network.api")
local recipients = CITYRP_IMPORT("cityrp.network.server.recipients")

local REVISITS_PER_TICK = 32

---@class cityrp.Sense
---@field call string
---@field changed table<Entity, true>
---@field owed table<Entity, table<Player, true>> who has missed a change of each entity in `queue`
---@field queue table<integer, Entity>
---@field first integer
---@field last integer

---@param call string
---@return cityrp.Sense
local function new_sense(call)
  return { call = call, changed = {}, owed = {}, queue = {}, first = 1, last = 0 }
end

local SENSES = { [network.RECIPIENT_PVS] = new_sense("see"), [network.RECIPIENT_PAS] = new_sense("hear") }

local sight = {}

---@param mode NetRecipientMode
---@param ent? Entity
function sight.note_change(mode, ent)
  if SENSES[mode] then SENSES[mode].changed[ent] = true end
end

---@param mode NetRecipientMode
---@param ent Entity
---@return table<Player, true>? in_range nil if the entity has gone
local function look(mode, ent)
  local index = entities.index_of(ent)
  if not index then return nil end
  local in_range, request = recipients.in_range(mode, ent), { SENSES[mode].call, index }
  for ply in pairs(in_range) do
    request[#request + 1] = ply:EntIndex()
  end
  module.call(request)
  return in_range
end

---@param sense cityrp.Sense
---@param ent Entity
local function enqueue(sense, ent)
  sense.last = sense.last + 1
  sense.queue[sense.last] = ent
end

---@param mode NetRecipientMode
---@param sense cityrp.Sense
local function look_at_changed(mode, sense)
  local changed, players = sense.changed, entities.players()
  sense.changed = {}
  for ent in pairs(changed) do
    local in_range, owed = look(mode, ent), {}
    for _, ply in ipairs(in_range and players or {}) do
      owed[ply] = not in_range[ply] or nil
    end
    if not sense.owed[ent] then enqueue(sense, ent) end
    sense.owed[ent] = owed
  end
end

---@param mode NetRecipientMode
---@param sense cityrp.Sense
local function revisit(mode, sense)
  for position = sense.first, math.min(sense.last, sense.first + REVISITS_PER_TICK - 1) do
    local ent = sense.queue[position]
    local owed = sense.owed[ent]
    sense.queue[position], sense.owed[ent], sense.first = nil, nil, position + 1
    local in_range = next(owed) and look(mode, ent)
    for ply in pairs(owed) do
      if not in_range or in_range[ply] or not IsValid(ply) then owed[ply] = nil end
    end
    if next(owed) then
      sense.owed[ent] = owed
      enqueue(sense, ent)
    end
  end
end

function sight.update()
  for mode, sense in pairs(SENSES) do
    revisit(mode, sense)
    if next(sense.changed) then look_at_changed(mode, sense) end
  end
end

return sight
