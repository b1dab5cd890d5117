-- Binds a client to Garry's Mod's net library and entity hooks.
--
-- This file has not been run inside the game. It is tested only against a mock of the functions that it calls.

local gmod = {}

---@param client cityrp.Client
---@param channel string
local function connect(client, channel)
  net.Receive(channel, function(bits)
    -- The game lets a read run on into the next message, so take just this one's bytes.
    local bytes = math.floor(bits / 8)
    client:receive(bytes > 0 and net.ReadData(bytes) or "")
  end)
  client:connect(function(message)
    net.Start(channel)
    net.WriteData(message, #message)
    net.SendToServer()
  end)
end

---Tells the client of the engine's entities. It passes over this under the managed lifecycle.
---@param client cityrp.Client
---@param hook_id string
local function follow_entities(client, hook_id)
  local known = {}
  local function add(entity)
    local index = entity:EntIndex()
    -- Entities that only the client has are all at -1.
    if index < 0 or known[index] == entity then return end
    if known[index] then client:remove_entity(index) end
    known[index] = entity
    if entity:IsPlayer() then client:add_player(index, entity:UserID()) else client:add_entity(index) end
  end
  add(game.GetWorld())
  for _, entity in ipairs(ents.GetAll()) do
    add(entity)
  end
  hook.Add("NetworkEntityCreated", hook_id, add)
  hook.Add("EntityRemoved", hook_id, function(entity)
    local index = entity:EntIndex()
    if known[index] ~= entity then return end
    known[index] = nil
    client:remove_entity(index)
  end)
end

---Call this from InitPostEntity or later: the game may lose messages before that.
---@param client cityrp.Client one that has not connected
---@param channel string a name that the server has passed to util.AddNetworkString
function gmod.attach(client, channel)
  local hook_id = "cityrp." .. channel
  follow_entities(client, hook_id)
  connect(client, channel)
  hook.Add("Think", hook_id, function() client:flush(RealTime()) end)
end

return gmod
