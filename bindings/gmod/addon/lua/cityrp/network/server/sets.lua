-- Setting vars. The module rounds, checks, debounces and keeps a value, and the mirror takes what the module then has.

local convert = CITYRP_IMPORT("cityrp.network.convert")
local declarations = CITYRP_IMPORT("cityrp.network.server.declarations")
local entities = CITYRP_IMPORT("cityrp.network.server.entities")
local fault = CITYRP_IMPORT("cityrp.fault")
local log = CITYRP_IMPORT("cityrp.network.log")
local mirror = CITYRP_IMPORT("cityrp.network.mirror")
local module = CITYRP_IMPORT("cityrp.network.server.module")
local network = CITYRP_IMPORT("cityrp.network.api")
local recipients = CITYRP_IMPORT("cityrp.network.server.recipients")
local registry = CITYRP_IMPORT("cityrp.network.registry")
local sight = CITYRP_IMPORT("cityrp.network.server.sight")
local value = CITYRP_IMPORT("cityrp.value")

local sets = {}

---@param list any[]
---@param netvar NetVar
---@param plain any
---@return any[] list
function sets.append_value(list, netvar, plain)
  local is_bits = plain ~= nil and convert.is_custom(netvar)
  return is_bits and module.append(list, "bits", plain.bits, plain.data) or module.append_value(list, plain)
end

---@param call string
---@param netvar NetVar
---@param ent? Entity
---@return any[]
local function request(call, netvar, ent)
  return { call, entities.place_of(ent), declarations.stored_name(netvar) }
end

---@param netvar NetVar
---@param ent? Entity
---@param plain any
---@param subject any
local function emit(netvar, ent, plain, subject)
  local indexes = recipients.of_event(netvar, ent, subject)
  local list = sets.append_value({ "emit", entities.place_of(ent), netvar.name }, netvar, plain)
  module.call(module.append(list, unpack(indexes)))
end

---@param netvar NetVar
---@param ent? Entity
---@param plain any what the module has
---@return boolean changed
local function publish(netvar, ent, plain)
  if not mirror.differs(netvar, ent, plain) then return false end
  local new, old = mirror.store(netvar, ent, plain)
  if declarations.is_event(netvar) then
    log.attempt(netvar.name, emit, netvar, ent, plain, new)
  else
    sight.note_change(declarations.mode(netvar), ent)
  end
  mirror.announce(netvar, ent, new, old)
  return true
end

---@param netvar NetVar
---@param ent? Entity
---@return any plain nil also where a reload has taken the var out of its scope
local function fetch(netvar, ent)
  local ok, reply = fault.catch(module.call, request("get", netvar, ent))
  if ok then return reply:value() end
end

---Takes a value that the module has changed by itself: by a claim, a debounce, a load or a reload.
---@param netvar NetVar
---@param ent? Entity
function sets.refresh(netvar, ent)
  if ent == nil or entities.index_of(ent) then publish(netvar, ent, fetch(netvar, ent)) end
end

---@param netvar NetVar
---@param ent? Entity
---@param subject any
---@return any plain
function sets.to_plain(netvar, ent, subject)
  registry.bring_up_to_date(netvar)
  return convert.to_plain(netvar, subject, function(target)
    local index = entities.index_of(target)
    -- A value that waits in a debounce is not in the mirror yet.
    if index then mirror.mention(index, netvar, ent) end
    return index
  end)
end

---@param netvar NetVar
---@param ent? Entity
---@param subject any
---@return boolean changed
local function set(netvar, ent, subject)
  local list = request("set", netvar, ent)
  local reply = module.call(sets.append_value(list, netvar, sets.to_plain(netvar, ent, subject)))
  if reply:take() then log.error(("%s: the text is cut to %d bytes"):format(netvar.name, netvar.codecArg)) end
  return publish(netvar, ent, reply:value())
end

---@param netvar NetVar
---@param ent? Entity
---@param subject any nil to clear it
---@return boolean changed false also if it is refused, or waits in a debounce
function network.ApplyAndSend(netvar, ent, subject)
  if netvar.scope == network.SCOPE_GLOBAL then ent = nil end
  if entities.has_ended(ent) then return false end
  return log.attempt(netvar.name, set, netvar, ent, subject) or false
end

network.ApplyValue = network.ApplyAndSend
network.Dispatch = network.ApplyAndSend
network.DebounceSet = network.ApplyAndSend

---@param ent? Entity
---@param name string
---@param subject any nil to clear it
local function set_by_name(ent, name, subject)
  local netvar = network.FindVar(name)
  if netvar then network.ApplyAndSend(netvar, ent, subject) end
end

FindMetaTable("Entity").SetNetVar = set_by_name

---@param name string
---@param subject any nil to clear it
function network.SetGlobal(name, subject)
  set_by_name(nil, name, subject)
end

---@param netvar NetVar
---@param ent? Entity
---@param index integer
local function forget_in(netvar, ent, index)
  local latest = module.call(request("latest", netvar, ent)):value()
  local kept = convert.without(latest, index)
  if not value.equal(kept, latest) then module.call(sets.append_value(request("set", netvar, ent), netvar, kept)) end
  if declarations.is_event(netvar) then mirror.store(netvar, ent, fetch(netvar, ent)) else sets.refresh(netvar, ent) end
end

---Takes an entity that has gone out of every value, or its index would come to mean the next one there.
---@param index integer
function sets.forget_entity(index)
  for _, cell in ipairs(mirror.take_mentions(index)) do
    local is_there = cell.ent == nil or entities.at(cell.ent:EntIndex()) == cell.ent
    if is_there then log.attempt(cell.netvar.name, forget_in, cell.netvar, cell.ent, index) end
  end
end

---@return { owner: Entity?, netvar: NetVar, interval: number, pending: boolean, dispatches: integer }[]
function network.GetDebounceReport()
  local report, reply = {}, module.call({ "debounces" })
  for place in reply.next, reply do
    local name, interval, pending, dispatches = reply:take(4)
    report[#report + 1] = {
      owner = entities.at(place), netvar = declarations.find(name),
      interval = interval, pending = pending, dispatches = dispatches,
    }
  end
  return report
end

return sets
