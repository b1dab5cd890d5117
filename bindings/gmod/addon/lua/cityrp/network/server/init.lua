-- The server's realm: starts the module, and drives its parts from the engine's hooks.

local connections = CITYRP_IMPORT("cityrp.network.server.connections")
local convert = CITYRP_IMPORT("cityrp.network.convert")
local declarations = CITYRP_IMPORT("cityrp.network.server.declarations")
local entities = CITYRP_IMPORT("cityrp.network.server.entities")
local fault = CITYRP_IMPORT("cityrp.fault")
local log = CITYRP_IMPORT("cityrp.network.log")
local mirror = CITYRP_IMPORT("cityrp.network.mirror")
local module = CITYRP_IMPORT("cityrp.network.server.module")
local network = CITYRP_IMPORT("cityrp.network.api")
local registry = CITYRP_IMPORT("cityrp.network.registry")
local sets = CITYRP_IMPORT("cityrp.network.server.sets")
local sight = CITYRP_IMPORT("cityrp.network.server.sight")
local store = CITYRP_IMPORT("cityrp.network.server.store")
CITYRP_IMPORT("cityrp.network.server.invalidation")

local ok, started = fault.catch(module.call, { "start", game.MaxPlayers(), network.ENTITY_INDEX_BITS, RealTime() })
if not ok then error("the cityrp module cannot start: " .. started) end

local session = { id = started:take(), processId = started:take() }
---@return integer
function session.Get() return session.id end
---@return integer
function session.GetProcessId() return session.processId end

function registry.on_commit(amended)
  local changed, written = declarations.declare(amended), {}
  -- A refresh may have brought other functions, or another list for an enum that travels by position.
  for netvar in pairs(amended) do
    written[netvar] = convert.needs_the_gamemode(netvar) or nil
    if declarations.mode(netvar) == network.RECIPIENT_FILTER then network.Invalidate(nil, nil, netvar.name) end
  end
  for _, cell in ipairs(mirror.cells_of(written)) do
    network.ApplyAndSend(cell.netvar, cell.ent, mirror.place(cell.ent).values[cell.netvar.name])
  end
  for _, cell in ipairs(mirror.cells_of(changed)) do
    log.attempt(cell.netvar.name, sets.refresh, cell.netvar, cell.ent)
  end
  store.open_if_needed(amended)
end

entities.on_joined = store.bind_player

---@return boolean
local function has_people()
  for _, ply in ipairs(entities.players()) do
    if not ply:IsBot() then return true end
  end
  return false
end

function entities.on_removed(ent, index)
  connections.forget(ent)
  sets.forget_entity(index)
  -- An empty server runs no more ticks, so nothing else would save its last player.
  if index >= 1 and index <= game.MaxPlayers() and not has_people() then log.attempt("saving", store.sync) end
end

local function flush()
  registry.commit()
  entities.sweep()
  store.update()
  sight.update()
  connections.flush()
end

---Sends what has been set, as each tick does. Call it before a net message of your own that must come after that.
function network.Flush()
  log.attempt("flushing", flush)
end

network.DrainResyncQueues, network.DrainPendingDebounces = network.Flush, network.Flush

---A hook that returned a value would keep the game's others from running.
---@param name string
---@param action function
local function on(name, action)
  hook.Add(name, "cityrp.network", function(...) log.attempt(name, action, ...) end)
end

on("OnEntityCreated", function(ent)
  -- A player has no UserID yet.
  if not (IsValid(ent) and ent:IsPlayer()) then entities.index_of(ent) end
end)
on("InitPostEntity", function() entities.index_of(game.GetWorld()) end)
on("PlayerInitialSpawn", entities.index_of)
on("EntityRemoved", entities.remove)
on("ShutDown", store.sync)
on("Think", function()
  mirror.sweep()
  network.Flush()
end)

-- It names every secret var, and is too long to send to a client.
concommand.Add("cityrp_network_dump", function(ply)
  if IsValid(ply) and not ply:IsListenServerHost() then return end
  for line in module.call({ "dump" }):take():gmatch("[^\n]+") do
    print(line)
  end
end)

return { network = network, session = session, store = store.api }
