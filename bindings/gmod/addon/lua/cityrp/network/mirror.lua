-- What each var reads as, in the game's own values. A read is a few lookups in Lua on both realms.

local convert = CITYRP_IMPORT("cityrp.network.convert")
local log = CITYRP_IMPORT("cityrp.network.log")
local network = CITYRP_IMPORT("cityrp.network.api")
local value = CITYRP_IMPORT("cityrp.value")

local GLOBALS_INDEX = -1

---@class cityrp.Mirrored
---@field values table<string, any> by name. The gamemode can change a table in here, so they are never compared
---@field plain table<string, any>

local mirror = {}

---@type cityrp.Mirrored
local globals = { values = network.globals, plain = {} }
---@type table<Entity, cityrp.Mirrored>
local places = {}
---@type table<Entity, true>
local retired = {}
---For an entity's index, the indexes and the vars whose values may hold it.
---@type table<integer, table<integer, table<NetVar, true>>>
local mentions = {}

---@param ent? Entity nil for the globals
---@return cityrp.Mirrored?
function mirror.place(ent)
  if ent == nil then return globals end
  return places[ent]
end

---@param ent Entity
---@param former? Entity the object that stood for it before a full update
function mirror.adopt(ent, former)
  places[ent] = places[former] or { values = {}, plain = {} }
end

---Its vars stay readable for the other hooks of its removal. `sweep` drops them once it is no longer valid.
---@param ent Entity
function mirror.retire(ent)
  retired[ent] = true
end

function mirror.sweep()
  for ent in pairs(retired) do
    if not IsValid(ent) then places[ent], retired[ent] = nil, nil end
  end
end

---@param chosen table<NetVar, any>
---@return { netvar: NetVar, ent: Entity? }[] cells where those vars are set
function mirror.cells_of(chosen)
  local cells = {}
  if next(chosen) == nil then return cells end
  local function search(place, ent)
    for name in pairs(place.plain) do
      local netvar = network.registry[name]
      if chosen[netvar] then cells[#cells + 1] = { netvar = netvar, ent = ent } end
    end
  end
  search(globals, nil)
  for ent, place in pairs(places) do
    if convert.index_of(ent) then search(place, ent) end
  end
  return cells
end

---@param target integer
---@param netvar NetVar
---@param ent? Entity
function mirror.mention(target, netvar, ent)
  local holders, index = mentions[target] or {}, ent and ent:EntIndex() or GLOBALS_INDEX
  mentions[target], holders[index] = holders, holders[index] or {}
  holders[index][netvar] = true
end

---@param target integer
---@return { netvar: NetVar, ent: Entity? }[] cells which may hold that entity. They are forgotten until they next do
function mirror.take_mentions(target)
  local cells = {}
  for index, held in pairs(mentions[target] or {}) do
    local ent = index ~= GLOBALS_INDEX and convert.entity_at(index) or nil
    for netvar in pairs(mirror.place(ent) and held or {}) do
      cells[#cells + 1] = { netvar = netvar, ent = ent }
    end
  end
  mentions[target] = nil
  return cells
end

---@param netvar NetVar
---@param ent? Entity
---@param plain any
---@return boolean
function mirror.differs(netvar, ent, plain)
  local place = mirror.place(ent)
  return place ~= nil and not value.equal(place.plain[netvar.name], plain)
end

---@param netvar NetVar
---@param ent? Entity
---@param plain any
---@return any new nil also if a custom codec cannot read it
---@return any old
function mirror.store(netvar, ent, plain)
  local place, name = mirror.place(ent), netvar.name
  local mention = type(plain) == "table" and function(index) mirror.mention(index, netvar, ent) end or nil
  local new, old = log.attempt(name, convert.from_plain, netvar, plain, mention), place.values[name]
  place.values[name], place.plain[name] = new, plain
  return new, old
end

---@param netvar NetVar
---@param ent? Entity
---@param new any
---@param old any
---@param predicted? true
function mirror.announce(netvar, ent, new, old, predicted)
  if netvar.hookName then log.run_hook(netvar.hookName, ent, new, old, predicted) end
end

---@param ent? Entity
---@param name string
---@param default any
---@return any
local function read(ent, name, default)
  local netvar = network.registry[name] or network.FindVar(name)
  if not netvar then return default end
  local place = netvar.scope == network.SCOPE_GLOBAL and globals or places[ent]
  local stored = place and place.values[name]
  if stored ~= nil then return stored end
  if default ~= nil then return default end
  return netvar.default
end

FindMetaTable("Entity").GetNetVar = read

---@param name string
---@param default any comes before the var's own
---@return any
function network.GetGlobal(name, default)
  return read(nil, name, default)
end

return mirror
