-- The client's realm: the plain Lua client does the work, and the mirror follows its reports.

local channel = CITYRP_IMPORT("cityrp.network.channel")
local convert = CITYRP_IMPORT("cityrp.network.convert")
local fault = CITYRP_IMPORT("cityrp.fault")
local formats = CITYRP_IMPORT("cityrp.network.formats")
local gmod = CITYRP_IMPORT("cityrp.gmod")
local log = CITYRP_IMPORT("cityrp.network.log")
local mirror = CITYRP_IMPORT("cityrp.network.mirror")
local netvars = CITYRP_IMPORT("cityrp.network.netvar")
local network = CITYRP_IMPORT("cityrp.network.api")
local registry = CITYRP_IMPORT("cityrp.network.registry")
local value = CITYRP_IMPORT("cityrp.value")

local HOOK_ID = "cityrp.network"

local client = CITYRP_IMPORT("cityrp.client").new({ calls = true, patches = true })
local is_announced, unacknowledged = false, 0
---@type table<string, cityrp.Declared>
local declared = {}
---@type table<integer, Entity>
local entities = {}
---The entities that the server has removed, and the engine has not. They keep their last values for their `OnRemove`.
---@type table<integer, true>
local ended = {}

---@param netvar NetVar
---@param ent? Entity
---@param plain any
---@param predicted? true
local function show(netvar, ent, plain, predicted)
  local new, old = mirror.store(netvar, ent, plain)
  -- A client cannot tell a revocation from a clear, and is told the default for both.
  if new == nil and netvar.recipientMode == network.RECIPIENT_FILTER then new = netvar.default end
  mirror.announce(netvar, ent, new, old, predicted)
end

---@param index? integer
---@param name string
---@param plain any
---@param predicted? true
local function take(index, name, plain, predicted)
  local netvar, var, ent = network.registry[name], declared[name] or {}, entities[index]
  if index and not ent then return end
  if var.codec == "entity" or var.codec == "player" then plain = value.entity(plain) end
  if var.no_sync or mirror.differs(netvar, ent, plain) then show(netvar, ent, plain, predicted) end
end

client:on("event", take)
client:on("change", function(index, name, new, _, predicted)
  if new == nil and index and (client:entity(index) or {}).is_ended then
    ended[index] = true
  else
    take(index, name, new, predicted)
  end
end)

---The values that were kept are wrong if the engine gave the index to another entity before the messages did.
local function review_ended()
  for index in pairs(ended) do
    local entity = client:entity(index)
    if not (entity and entity.is_ended) then
      ended[index] = nil
      for name, var in pairs(entity and declared or {}) do
        if not var.no_sync then take(index, name, client:get(index, name)) end
      end
    end
  end
end

---Makes the game's value again from the same plain one.
---@param cell { netvar: NetVar, ent: Entity? }
local function convert_again(cell)
  local plain = mirror.place(cell.ent).plain[cell.netvar.name]
  if plain == nil then return end
  local new, old = mirror.store(cell.netvar, cell.ent, plain)
  if new ~= old then mirror.announce(cell.netvar, cell.ent, new, old) end
end

---A value that names an entity may be older than the engine's object for it.
---@param ent Entity
local function meet(ent)
  local index = ent:EntIndex()
  local former = entities[index]
  entities[index] = ent
  mirror.adopt(ent, client:entity(index) and former or nil)
  if former and not rawequal(former, ent) then mirror.retire(former) end
  for _, cell in ipairs(mirror.take_mentions(index)) do
    convert_again(cell)
  end
end

client:on("added", function(index)
  ended[index] = nil
  if entities[index] then mirror.adopt(entities[index]) end
end)

client:on("removed", function(index)
  if entities[index] then mirror.retire(entities[index]) end
end)

---A var that only the server has registered can be read all the same.
local function take_manifest()
  local ids = {}
  declared = {}
  for _, var in ipairs(client:declared()) do
    declared[var.name], ids[var.name] = var, var.id
    if not network.registry[var.name] then
      local netvar = netvars.new(var.name)
      netvar.scope = netvars.position_in(formats.SCOPES, var.scope) or network.SCOPE_GLOBAL
      netvar.noSync, netvar.clientOwned, netvar.predictable = var.no_sync, var.client_owned, var.predictable
      network.registry[var.name] = netvar
    end
  end
  registry.assign_ids(ids)
end

client:on("ready", take_manifest)
client:on("reloaded", take_manifest)
client:on("error", log.error)
client:on("refused", function(name, reason) log.error(name .. ": " .. reason) end)
client:on("closed", function(text) log.error("the connection is closed: " .. text) end)
client:on("dropped", function(count) log.error(count .. " values of :SetNoSync() vars were dropped by a backlog") end)

---A refresh can bring a file after the values that only its functions can read.
function registry.on_commit(amended)
  local chosen = {}
  for netvar in pairs(amended) do
    chosen[netvar] = convert.needs_the_gamemode(netvar) or nil
  end
  for _, cell in ipairs(mirror.cells_of(chosen)) do
    mirror.store(cell.netvar, cell.ent, mirror.place(cell.ent).plain[cell.netvar.name])
  end
end

---@param netvar NetVar
---@param ent? Entity
---@param subject any
---@param predicted? boolean
---@return boolean changed
local function apply(netvar, ent, subject, predicted)
  if netvar.scope == network.SCOPE_GLOBAL then ent = nil end
  local plain, place = convert.to_plain(netvar, subject), mirror.place(ent)
  local before = place and place.plain[netvar.name]
  if predicted then
    fault.unless(client:set(netvar.name, plain))
  elseif mirror.differs(netvar, ent, plain) then
    show(netvar, ent, plain)
  end
  return mirror.differs(netvar, ent, before)
end

---With `predicted` it is a claim or a prediction. Without, it only changes what this client reads.
---@param netvar NetVar
---@param ent? Entity
---@param subject any
---@param predicted? boolean
---@return boolean changed
function network.ApplyValue(netvar, ent, subject, predicted)
  return log.attempt(netvar.name, apply, netvar, ent, subject, predicted) or false
end

---@param name string
---@param subject any nil to clear it
function network.ClientSet(name, subject)
  local netvar = network.FindVar(name)
  if not netvar then return end
  if not netvar.clientOwned then return log.error(name .. ": it is not :ClientOwned()") end
  network.ApplyValue(netvar, LocalPlayer(), subject, true)
end

---@param ent Entity
function network.RequestResync(ent)
  local index = convert.index_of(ent)
  if index then client:request_resync(index) end
end

---Sends the claims and the requests that are waiting, as each tick does.
function network.Flush()
  client:flush(SysTime())
end

network.FlushClientSets, network.FlushResyncRequests = network.Flush, network.Flush

---`InitPostEntity` calls it. The game may lose messages before that.
function network.AnnounceReady()
  if is_announced then return end
  is_announced = true
  gmod.follow_entities(client, HOOK_ID, meet)
  client:connect(function(message)
    channel.write(message)
    net.SendToServer()
  end)
end

net.Receive(channel.DATA, function(bits)
  local message = channel.read(bits)
  unacknowledged = unacknowledged + channel.HEADER_BYTES + #message
  if unacknowledged >= channel.ACKNOWLEDGED_BYTES then
    net.Start(channel.ACKNOWLEDGEMENT)
    net.WriteUInt(unacknowledged, 32)
    net.SendToServer()
    unacknowledged = 0
  end
  client:receive(message)
end)

hook.Add("InitPostEntity", HOOK_ID, function() network.AnnounceReady() end)

-- Not in each frame: a client with a fast screen would pass the server's budget for messages.
hook.Add("Tick", HOOK_ID, function()
  registry.commit()
  review_ended()
  mirror.sweep()
  network.Flush()
end)

return { network = network }
