-- A mock of a dedicated server and its clients, after wiki.facepunch.com/gmod: Lua Loading Order, Lua Hooks Order,
-- Auto Refresh, Net Library Usage, and the page of each hook and function.

local host = require("host")
local Realm = require("engine.realm")
local types = require("engine.types")

local TICK = 1 / 66
local OVERFLOW_BYTES = 256 * 1024
-- The type, the length and the name of a message.
local HEADER_BYTES = 7

local Engine = {}
Engine.__index = Engine

local function record_of(ent) return types.contents[ent].record end

local function queue(message, ply)
  local client = assert(record_of(ply), "net.Send was given a NULL player").client
  if not client then return end
  table.insert(client.incoming, message)
  client.queued = client.queued + HEADER_BYTES + #message.bytes
  client.most_queued = math.max(client.most_queued, client.queued)
  if client.queued > OVERFLOW_BYTES then client.record.kick = "reliable channel overflowed" end
end

-- A gamemode is the name of a folder, or else a function that gets each realm.
function Engine.start(gamemode, max_players)
  local self = setmetatable({
    gamemode = gamemode, max_players = max_players or 16, time = 1000, last_user_id = 1,
    clients = {}, edited = {}, errors = {},
  }, Engine)
  self:load_map()
  return self
end

function Engine:load_gamemode(realm)
  if type(self.gamemode) == "function" then return self.gamemode(realm.env, realm) end
  realm.env.include(self.gamemode .. (realm.env.SERVER and "/gamemode/init.lua" or "/gamemode/cl_init.lua"))
end

function Engine:boot(realm)
  realm.env.include("autorun/cityrp_network.lua")
  self:load_gamemode(realm)
  realm:hook("Initialize")
end

function Engine:load_map()
  self.pooled, self.client_files, self.commands = {}, {}, {}
  local server = Realm.new(self, true, queue)
  local env = server.env
  self.server, self.sv = server, env
  env.util = { AddNetworkString = function(name) self.pooled[name] = true end }
  env.concommand = { Add = function(name, action) self.commands[name] = action end }
  function env.RunConsoleCommand(name) self.commands[name](env.NULL) end
  env.RecipientFilter = types.recipient_filter(function(x, reach)
    return server:list(function(ent) return ent:IsPlayer() and math.abs(record_of(ent).x - x) <= reach end)
  end)
  function env.ents.Create(class) return self:spawn(class) end
  self:boot(server)
  server:create({ index = 0, class = "worldspawn", x = 0 })
  server:hook("InitPostEntity")
end

function Engine:free_index(first)
  while self.server.entities[first] do
    first = first + 1
  end
  return first
end

function Engine:spawn(class, x, index)
  return self.server:create({ index = index or self:free_index(self.max_players + 1), class = class, x = x or 0 })
end

-- Such an entity has the index 0.
function Engine:spawn_server_only()
  return self.server:create({ index = 0, class = "logic_auto", x = 0, is_networked = false })
end

function Engine.move(_, ent, x)
  record_of(ent).x = x
end

function Engine:remove(ent)
  self.server:destroy(ent)
end

function Engine:add_player(record)
  local user_id = record.user_id or self.last_user_id + 1
  record.index, record.class, record.x, record.user_id = record.index or self:free_index(1), "player", 0, nil
  local ply = self.server:create(record)
  record.user_id, self.last_user_id = user_id, math.max(user_id, self.last_user_id)
  self.server:hook("PlayerInitialSpawn", ply)
  return ply
end

function Engine:add_bot()
  return self:add_player({ is_bot = true, steam_id = "90071996842377216" })
end

-- A player spawns on the server while its client is still loading.
function Engine:enter(client, record)
  client.record, record.client = record, client
  client.incoming, client.outgoing, client.dormant, client.queued, client.allowance = {}, {}, {}, 0, 0
  client.realm = Realm.new(self, false, function(message)
    if client.is_active then table.insert(client.outgoing, message) end
  end)
  local env = client.realm.env
  client.env, client.is_active, client.loading_ticks = env, false, 3
  function env.LocalPlayer() return client.is_active and env.Entity(record.index) or env.NULL end
  client.ply = self:add_player(record)
  self:boot(client.realm)
end

-- `rate` is in bytes a second. Set `is_frozen` to hold back a client's snapshots, and `is_stalled` for all.
function Engine:connect(steam_id, rate)
  local client = { rate = rate or 80000, most_queued = 0, bytes_received = 0 }
  table.insert(self.clients, client)
  self:enter(client, { steam_id = steam_id or "76561197960265" .. 700 + self.last_user_id })
  return client
end

function Engine:disconnect(client)
  self.server:hook("PlayerDisconnected", client.ply)
  self.server:destroy(client.ply)
  for position, other in ipairs(self.clients) do
    if other == client then table.remove(self.clients, position) end
  end
end

-- A client creates an entity when that first comes into view, and keeps it, dormant, when it leaves.
function Engine:send_snapshot(client)
  local realm = client.realm
  for index, ent in pairs(realm.entities) do
    local current = self.server.entities[index]
    if not current or record_of(current) ~= record_of(ent) then realm:destroy(ent) end
  end
  for index, original in pairs(self.server.entities) do
    local record, ent = record_of(original), realm.entities[index]
    local is_sent = index <= self.max_players or math.abs(record.x - client.record.x) <= types.SIGHT
    if is_sent and not ent then
      ent, client.dormant[index] = realm:create(record), true
      if client.is_active then realm:hook("NetworkEntityCreated", ent) end
    end
    if ent and client.dormant[index] == is_sent then
      client.dormant[index] = not is_sent
      realm:hook("NotifyShouldTransmit", ent, is_sent)
    end
  end
end

-- Every entity is removed. Those in view come back with the next snapshot, as new objects.
function Engine:force_full_update(client)
  for index, ent in pairs(client.realm.entities) do
    if index ~= 0 then client.realm:destroy(ent, true) end
  end
  self:send_snapshot(client)
end

function Engine:tick_client(client)
  client.realm:hook("Tick")
  client.loading_ticks = client.loading_ticks - 1
  if client.loading_ticks > 0 then return end
  if not client.is_frozen then self:send_snapshot(client) end
  if not client.is_active then
    client.is_active = true
    client.realm:hook("InitPostEntity")
  end
  client.allowance = client.incoming[1] and client.allowance + client.rate * TICK or 0
  while client.incoming[1] and client.allowance >= HEADER_BYTES + #client.incoming[1].bytes do
    local message = table.remove(client.incoming, 1)
    local bytes = HEADER_BYTES + #message.bytes
    client.allowance, client.queued = client.allowance - bytes, client.queued - bytes
    client.bytes_received = client.bytes_received + bytes
    client.realm.deliver(message)
  end
  client.realm:hook("Think")
end

-- An empty server hibernates.
function Engine:tick(count)
  for _ = 1, count or 1 do
    self.time = self.time + TICK
    for _, client in ipairs({ unpack(self.clients) }) do
      while client.outgoing[1] do
        self.server.deliver(table.remove(client.outgoing, 1), client.ply)
      end
      if client.record.kick then self:disconnect(client) end
    end
    if self.clients[1] then
      self.server:hook("Think")
      self.server:hook("Tick")
    end
    for _, client in ipairs(self.clients) do
      if not client.is_stalled then self:tick_client(client) end
    end
  end
end

function Engine:wait(seconds)
  self:tick(math.ceil(seconds / TICK))
end

-- The gamemode's files run again, and neither Initialize nor InitPostEntity does.
function Engine:refresh(realm)
  self:load_gamemode(realm)
  realm:hook("OnReloaded")
end

function Engine:shut_down()
  self.server:hook("ShutDown")
  host.close_module()
end

-- Both realms start afresh. Clients keep their slots and their UserIDs.
function Engine:change_map()
  self:shut_down()
  self:load_map()
  for _, client in ipairs(self.clients) do
    local old = client.record
    self:enter(client, { index = old.index, user_id = old.user_id, steam_id = old.steam_id })
  end
end

return Engine
