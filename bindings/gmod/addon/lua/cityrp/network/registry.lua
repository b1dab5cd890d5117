-- Registering and sealing. What is registered or amended after the seal, as by an auto refresh, is a live reload.

local formats = CITYRP_IMPORT("cityrp.network.formats")
local log = CITYRP_IMPORT("cityrp.network.log")
local netvars = CITYRP_IMPORT("cityrp.network.netvar")
local network = CITYRP_IMPORT("cityrp.network.api")
local width = CITYRP_IMPORT("cityrp.width")

local registry = {
  ---What the realm does with the vars that have been amended.
  ---@type fun(amended: table<NetVar, true>)
  on_commit = nil,
}

---@param name string
---@return NetVar netvar the one of that name, if there is one already
function network.Register(name)
  if type(name) ~= "string" then error("cityrp.network.Register takes a name, and got a " .. type(name), 2) end
  local netvar = network.registry[name] or netvars.new(name)
  network.registry[name], netvars.amended[netvar] = netvar, true
  return netvar
end

---@param name string
---@return NetVar?
function network.FindVar(name)
  local netvar = network.registry[name]
  if not netvar then log.error(tostring(name) .. ": no var of that name is registered") end
  return netvar
end

---@param netvar NetVar
---@return string? problem why a client may not own it
function registry.claim_problem(netvar)
  if netvar.scope ~= network.SCOPE_PLAYER and netvar.scope ~= network.SCOPE_LOCALPLAYER then
    return "needs :SetPlayer() or :SetLocalPlayer()"
  end
  if not netvar.debounceInterval then return "needs :Debounce()" end
  if formats.CODECS[netvar.codec].is_unbounded and not netvar.enumList then
    return "needs a codec of a bounded size, such as :String(maxLen)"
  end
end

---@param netvar NetVar
---@return boolean
function registry.is_predictable(netvar)
  return netvar.predictable and not netvar.clientOwned and netvar.scope == network.SCOPE_LOCALPLAYER
end

---@param netvar NetVar
function network.ValidateClientOwned(netvar)
  local problem = netvar.clientOwned and registry.claim_problem(netvar)
  if not problem then return end
  log.error(("%s: :ClientOwned() %s"):format(netvar.name, problem))
  netvar.clientOwned = false
end

---@param ids table<string, integer> by name, for all vars
function registry.assign_ids(ids)
  network.byId, network.sortedIds = {}, {}
  for name, netvar in pairs(network.registry) do
    netvar.id = ids[name]
    if netvar.id then
      network.byId[netvar.id] = netvar
      table.insert(network.sortedIds, netvar.id)
    end
  end
  table.sort(network.sortedIds)
  network.idBits = width.index(#network.sortedIds)
end

---Puts the amendments into effect. Before the seal a chain may be incomplete, so nothing is vetted yet.
function registry.commit()
  local amended = netvars.amended
  if next(amended) == nil then return end
  netvars.amended = {}
  for netvar in pairs(network.sealed and amended or {}) do
    network.ValidateClientOwned(netvar)
    network.GenerateAccessor(netvar)
  end
  log.attempt("the vars cannot be declared", registry.on_commit, amended)
end

---@param netvar NetVar one that is about to be used
function registry.bring_up_to_date(netvar)
  if netvars.amended[netvar] then registry.commit() end
end

function network.Seal()
  if network.sealed then return end
  network.sealed = true
  for _, netvar in pairs(network.registry) do
    netvars.amended[netvar] = true
  end
  registry.commit()
end

hook.Add("Initialize", "cityrp.network", function() network.Seal() end)

return registry
