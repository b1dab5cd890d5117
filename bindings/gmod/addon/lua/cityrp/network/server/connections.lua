-- The clients' messages, and the flush that answers them.

local channel = CITYRP_IMPORT("cityrp.network.channel")
local convert = CITYRP_IMPORT("cityrp.network.convert")
local declarations = CITYRP_IMPORT("cityrp.network.server.declarations")
local entities = CITYRP_IMPORT("cityrp.network.server.entities")
local log = CITYRP_IMPORT("cityrp.network.log")
local module = CITYRP_IMPORT("cityrp.network.server.module")
local network = CITYRP_IMPORT("cityrp.network.api")
local recipients = CITYRP_IMPORT("cityrp.network.server.recipients")
local sets = CITYRP_IMPORT("cityrp.network.server.sets")

local connections = {}

---@type table<Player, fun(ply: Player)[]>
network.waitQueue = {}
---@type table<Player, true>
local ready = {}

---@param ply Player
---@param fn fun(ply: Player) runs once the player has been sent every var, so what it sends arrives after them
function network.WaitForPlayer(ply, fn)
  if ready[ply] then return log.guard("WaitForPlayer", fn, ply) end
  if not log.attempt("WaitForPlayer", entities.place_of, ply) then return end
  network.waitQueue[ply] = network.waitQueue[ply] or {}
  table.insert(network.waitQueue[ply], fn)
end

---@param ply Player
function connections.forget(ply)
  network.waitQueue[ply], ready[ply] = nil, nil
end

---@param question cityrp.Atoms
---@return any[]
local function decide(question)
  local kind, place, name = question:take(3)
  local netvar, indexes = network.registry[name], {}
  local subject = convert.from_plain(netvar, question:value())
  if kind == "claim" then return { subject == nil or not netvar.validate or netvar.validate(subject) and true } end
  for ply in pairs(recipients.named(netvar, entities.at(place), subject)) do
    indexes[#indexes + 1] = ply:EntIndex()
  end
  return indexes
end

---With no answer, nobody gets a secret and a claim is refused.
---@param question any[]
---@return any[]?
local function answer(question)
  return log.attempt(question[3], decide, module.read(question))
end

local RECORDS = {}

function RECORDS.message(reply)
  local index, message = reply:take(2)
  if not IsValid(entities.at(index)) then return end
  channel.write(message)
  net.Send(entities.at(index))
end

function RECORDS.changed(reply)
  local place, name = reply:take(2)
  if place and not entities.at(place) then return end
  log.attempt(name, sets.refresh, declarations.find(name), entities.at(place))
end

---A client without vars would play on with stale ones.
function RECORDS.closed(reply)
  local index, reason = reply:take(2)
  if not IsValid(entities.at(index)) then return end
  log.error(("the connection of %s is closed: %s"):format(tostring(entities.at(index)), reason))
  entities.at(index):Kick("The connection for networked vars is closed")
end

function RECORDS.ready(reply)
  local ply = entities.at(reply:take())
  if not ply then return end
  local waiting = network.waitQueue[ply] or {}
  network.waitQueue[ply], ready[ply] = nil, true
  for _, fn in ipairs(waiting) do
    log.guard("WaitForPlayer", fn, ply)
  end
end

function connections.flush()
  module.call({ "flush", SysTime() }, answer):dispatch(RECORDS)
end

---@param name string
---@param call string
---@param read fun(bits: integer): any
local function listen(name, call, read)
  util.AddNetworkString(name)
  net.Receive(name, function(bits, ply)
    local content = read(bits)
    log.attempt("a client's message", function()
      local index = entities.index_of(ply)
      if index then module.call({ call, index, content }) end
    end)
  end)
end

listen(channel.DATA, "receive", channel.read)
listen(channel.ACKNOWLEDGEMENT, "acknowledge", function() return net.ReadUInt(32) end)

return connections
