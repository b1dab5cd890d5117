-- The methods `Get<Name>` and `Set<Name>`.

local log = CITYRP_IMPORT("cityrp.network.log")
local network = CITYRP_IMPORT("cityrp.network.api")
local registry = CITYRP_IMPORT("cityrp.network.registry")

local CLASSES = {
  [network.SCOPE_PLAYER] = "Player", [network.SCOPE_LOCALPLAYER] = "Player",
  [network.SCOPE_VEHICLE] = "Vehicle", [network.SCOPE_WEAPON] = "Weapon",
}

---@type table<NetVar, { class: table, key: string, method: function, replaced: any }[]>
local installed = {}

---@param netvar NetVar
---@param verb string
---@param method function
local function install(netvar, verb, method)
  local class, key = FindMetaTable(CLASSES[netvar.scope] or "Entity"), verb .. netvar.accessorName
  table.insert(installed[netvar], { class = class, key = key, method = method, replaced = rawget(class, key) })
  class[key] = method
end

---A chain can name its accessor before its scope, so what it has installed elsewhere is taken back.
---@param netvar NetVar
function network.GenerateEarlyAccessor(netvar)
  for _, old in ipairs(installed[netvar] or {}) do
    if old.class[old.key] == old.method then old.class[old.key] = old.replaced end
  end
  installed[netvar] = {}
  if not netvar.accessorName then return end
  local name = netvar.name
  install(netvar, "Get", function(ent, default) return ent:GetNetVar(name, default) end)
  if SERVER then install(netvar, "Set", function(ent, value) ent:SetNetVar(name, value) end) end
end

---@param netvar NetVar
function network.GenerateAccessor(netvar)
  network.GenerateEarlyAccessor(netvar)
  if SERVER or not netvar.accessorName or not (netvar.clientOwned or registry.is_predictable(netvar)) then return end
  install(netvar, "Set", function(ply, value)
    if ply ~= LocalPlayer() then return log.error(netvar.name .. ": a client can set it only on its own player") end
    network.ApplyValue(netvar, ply, value, true)
  end)
end

function network.GenerateAccessors()
  for _, netvar in pairs(network.registry) do
    network.GenerateAccessor(netvar)
  end
end
