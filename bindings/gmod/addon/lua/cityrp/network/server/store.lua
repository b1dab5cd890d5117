-- `cityrp.store`: the records in which vars with `:Persist()` are saved.

local convert = CITYRP_IMPORT("cityrp.network.convert")
local entities = CITYRP_IMPORT("cityrp.network.server.entities")
local fault = CITYRP_IMPORT("cityrp.fault")
local log = CITYRP_IMPORT("cityrp.network.log")
local module = CITYRP_IMPORT("cityrp.network.server.module")
local network = CITYRP_IMPORT("cityrp.network.api")
local registry = CITYRP_IMPORT("cityrp.network.registry")
local sets = CITYRP_IMPORT("cityrp.network.server.sets")

local DEFAULT_NAME = "cityrp"

---@class cityrp.Record
---@field namespace string
---@field key string
---@field session? integer the `cityrp.session.id` under which it was last bound; nil if it is new
---@field values? table<string, any> of a leftover

---What the gamemode calls. Each function gives a result, or else nil and the reason, which is also printed.
local api = {}
local store = { api = api }
local is_open, is_chosen = false, false

---@param name string
---@param action function
local function define(name, action)
  api[name] = function(...)
    local ok, result = fault.catch(function(...)
      registry.commit()
      if name ~= "Open" and not is_chosen then api.Open(DEFAULT_NAME) end
      return action(...)
    end, ...)
    if ok then return result == nil or result end
    log.error(("cityrp.store.%s: %s"):format(name, result))
    return nil, result
  end
end

---@param ent? Entity
local function refresh(ent)
  for _, netvar in pairs(network.registry) do
    if netvar.persistent then log.attempt(netvar.name, sets.refresh, netvar, ent) end
  end
end

---@param reply cityrp.Atoms
---@return cityrp.Record
local function read_record(reply)
  return { namespace = reply:take(), key = reply:take() }
end

local RECORDS = {}

function RECORDS.problem(reply)
  log.error(reply:take())
end

function RECORDS.loaded(reply)
  local place, record = reply:take(), read_record(reply)
  record.session = reply:take() or nil
  if place and not entities.at(place) then return end
  local ent = entities.at(place)
  refresh(ent)
  log.run_hook("CityRP.Store.Loaded", ent, record)
end

function RECORDS.failed(reply)
  local place, record, reason = reply:take(), read_record(reply), reply:take()
  if place and not entities.at(place) then return end
  local ent = entities.at(place)
  log.error(("the record %s/%s is not loaded: %s"):format(record.namespace, record.key, reason))
  refresh(ent)
  log.run_hook("CityRP.Store.LoadFailed", ent, record, reason)
end

function RECORDS.leftover(reply)
  local record = read_record(reply)
  record.session, record.values = reply:take(), {}
  for _ = 1, reply:take() do
    local name, plain = reply:take(), reply:value()
    local netvar = network.registry[name]
    record.values[name] = netvar and log.attempt(name, convert.from_plain, netvar, plain)
  end
  log.run_hook("CityRP.Store.Leftover", record)
end

function store.update()
  if is_open then module.call({ "store", "update" }):dispatch(RECORDS) end
end

---Waits until all is saved, and all that is loading has loaded.
function store.sync()
  if not is_open then return end
  local ok, problem = fault.catch(module.call, { "store", "sync" })
  store.update()
  fault.unless(ok, problem)
end

---A player's saved vars are refused until it is bound or unbound, so this comes at once.
---@param ply Player
function store.bind_player(ply)
  if not is_open then return end
  if ply:IsBot() then api.Unbind(ply) else api.Bind(ply, "account", ply:SteamID64()) end
end

---A gamemode that has saved vars and has chosen no store gets the default one.
---@param amended table<NetVar, true>
function store.open_if_needed(amended)
  for netvar in pairs(amended) do
    if netvar.persistent and network.sealed and not is_chosen then api.Open(DEFAULT_NAME) end
  end
end

define("Open", function(name, server_name)
  is_chosen = true
  module.call({ "open", name, server_name or false })
  is_open = true
  for _, ply in ipairs(entities.players()) do
    store.bind_player(ply)
  end
end)

define("Bind", function(ent, namespace, key)
  module.call({ "store", "bind", entities.place_of(ent), namespace, key })
  refresh(ent)
end)

define("Create", function(ent, namespace, prefix)
  return module.call({ "store", "create", entities.place_of(ent), namespace, prefix or "" }):take()
end)

define("Unbind", function(ent)
  module.call({ "store", "unbind", entities.place_of(ent) })
  refresh(ent)
end)

define("IsLoaded", function(ent) return module.call({ "store", "loaded", entities.place_of(ent) }):take() end)
define("Delete", function(namespace, key) module.call({ "store", "delete", namespace, key }) end)
define("Sync", store.sync)

define("FindLeftovers", function(namespace, prefix)
  module.call({ "store", "find_leftovers", namespace, prefix or "" })
end)

define("Refund", function(record, ent, name, subject)
  local netvar = network.registry[name]
  fault.unless(netvar and netvar.persistent, "a refund is paid into a var with :Persist()")
  local request = { "store", "refund", record.namespace, record.key, entities.place_of(ent), name }
  local is_paid = module.call(sets.append_value(request, netvar, sets.to_plain(netvar, ent, subject))):take()
  sets.refresh(netvar, ent)
  return is_paid
end)

define("Rename", function(history)
  local request = { "store", "rename" }
  for _, pair in ipairs(history) do
    module.append(request, ("%s is %s"):format(pair[1], pair[2]), pair[1], pair[2])
  end
  module.call(request):dispatch(RECORDS)
end)

return store
