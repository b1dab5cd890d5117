-- Tells the module of the registered vars.

local formats = CITYRP_IMPORT("cityrp.network.formats")
local log = CITYRP_IMPORT("cityrp.network.log")
local module = CITYRP_IMPORT("cityrp.network.server.module")
local network = CITYRP_IMPORT("cityrp.network.api")
local registry = CITYRP_IMPORT("cityrp.network.registry")
local value = CITYRP_IMPORT("cityrp.value")

local AUDIENCES = { [0] = "broadcast", "pvs", "pas", "omit", "filter" }
local STORED_SUFFIX = " (last value)"

local declarations = {}

---What the module was last told of each var.
---@type table<NetVar, any[]>
local told = {}

---@param netvar NetVar
---@return NetRecipientMode mode the one that is in effect
function declarations.mode(netvar)
  local mode = netvar.recipientMode
  local is_ranged = mode == network.RECIPIENT_PVS or mode == network.RECIPIENT_PAS
  local is_moot = netvar.scope == network.SCOPE_LOCALPLAYER or (is_ranged and netvar.scope == network.SCOPE_GLOBAL)
  return is_moot and network.RECIPIENT_BROADCAST or mode
end

---@param netvar NetVar
---@return boolean
function declarations.is_event(netvar)
  return netvar.noSync and not (netvar.clientOwned or netvar.predictable or netvar.persistent)
end

---An event is stored, rounded and debounced in a second var, which only the server has.
---@param netvar NetVar
---@return string
function declarations.stored_name(netvar)
  return declarations.is_event(netvar) and netvar.name .. STORED_SUFFIX or netvar.name
end

---@param stored_name string
---@return NetVar
function declarations.find(stored_name)
  return network.registry[stored_name] or network.registry[stored_name:sub(1, -#STORED_SUFFIX - 1)]
end

---@param list any[]
---@param netvar NetVar
local function append_codec(list, netvar)
  local format = formats.CODECS[netvar.codec]
  if not netvar.enumList then
    return module.append(list, format.kind, format.has_argument and netvar.codecArg or format.size or 0)
  end
  local count_at, seen = #module.append(list, "enum", 0), {}
  for position, member in ipairs(netvar.enumList) do
    if netvar.enumByPosition or not seen[member] then
      seen[member], list[count_at] = true, list[count_at] + 1
      module.append_value(list, netvar.enumByPosition and position or member)
    end
  end
end

---@param netvar NetVar
---@return any[] atoms as the module's `declarations.rs` reads them
local function describe(netvar)
  local is_event, scope, debounce = declarations.is_event(netvar), formats.SCOPES[netvar.scope], netvar.debounceInterval
  local list = { declarations.stored_name(netvar), scope, is_event and "none" or AUDIENCES[declarations.mode(netvar)] }
  append_codec(list, netvar)
  module.append(list, debounce or false, netvar.debounceCeiling)
  local is_claimed = netvar.clientOwned and not registry.claim_problem(netvar)
  module.append(list, false, is_claimed, registry.is_predictable(netvar), netvar.persistent, debounce ~= nil)
  if is_event then
    append_codec(module.append(list, netvar.name, scope, "broadcast"), netvar)
    module.append(list, false, true, false, false, false, false)
  end
  return list
end

---@param netvar NetVar
local function warn_if_suspect(netvar)
  local function warn(is_suspect, text)
    if is_suspect then log.error(netvar.name .. ": " .. text) end
  end
  warn(declarations.mode(netvar) ~= netvar.recipientMode, "its choice of recipients has no effect in its scope")
  warn(netvar.noSync and not declarations.is_event(netvar),
    ":SetNoSync() has no effect on a var that is saved, or that a client sets")
  warn(netvar.predictable and not registry.is_predictable(netvar),
    ":Predictable() needs :SetLocalPlayer(), and has no effect beside :ClientOwned()")
  warn(netvar.codec == network.CODEC_CUSTOM and not (netvar.customRead and netvar.customWrite),
    "it needs both :Write() and :Read()")
end

function network.WarnSuspectRegistrations()
  for _, netvar in pairs(network.registry) do
    warn_if_suspect(netvar)
  end
end

---@param amended table<NetVar, true>
---@return table<NetVar, any[]> changed those that the module now has in another form
function declarations.declare(amended)
  local request, changed, ids = { "declare" }, {}, {}
  for netvar in pairs(amended) do
    if network.sealed then warn_if_suspect(netvar) end
    local atoms = describe(netvar)
    changed[netvar] = not value.equal(atoms, told[netvar]) and atoms or nil
    for _, atom in ipairs(changed[netvar] or {}) do
      request[#request + 1] = atom
    end
  end
  if next(changed) == nil then return changed end
  module.call(request):dispatch({
    problem = function(reply) log.error(reply:take()) end,
    id = function(reply)
      local name, id = reply:take(2)
      ids[name] = id
    end,
  })
  for netvar, atoms in pairs(changed) do
    told[netvar] = atoms
  end
  registry.assign_ids(ids)
  return changed
end

return declarations
