-- Binds a client to Garry's Mod's net library and entity hooks.
--
-- This file has not been run inside the game. It is tested only against a mock of the functions that it calls.

local import = CITYRP_IMPORT or require
local report_error = import("cityrp.client").report_error

local gmod = {}

---@param client cityrp.Client
---@param channel string
---@param credentials? string
local function connect(client, channel, credentials)
  net.Receive(channel, function(bits)
    -- The game lets a read run on into the next message, so take just this one's bytes.
    local bytes = math.floor(bits / 8)
    client:receive(bytes > 0 and net.ReadData(bytes) or "")
  end)
  local _, problem = client:connect(function(message)
    net.Start(channel)
    net.WriteData(message, #message)
    net.SendToServer()
  end, credentials)
  if problem then report_error(client, problem) end
end

---@param client cityrp.Client
---@param index integer
---@param user_id? integer
local function announce(client, index, user_id)
  local session = client:session()
  if session and not session.external then return end
  local ok, problem
  if user_id then ok, problem = client:add_player(index, user_id) else ok, problem = client:add_entity(index) end
  if not ok then report_error(client, ("entity %d gets no vars: %s"):format(index, problem)) end
end

---Tells the client of the engine's entities. It passes over this under the managed lifecycle.
---@param client cityrp.Client
---@param hook_id string
---@param meet? fun(entity: any) called just before the client is told of an entity, also of one that is back
function gmod.follow_entities(client, hook_id, meet)
  ---@type table<integer, { entity: any, user_id: integer?, is_suspended: boolean? }>
  local known = {}
  local function add(entity)
    local index = entity:EntIndex()
    -- Entities that only the client has are all at -1.
    if index < 0 then return end
    local last, user_id = known[index], entity:IsPlayer() and entity:UserID() or nil
    if last and not last.is_suspended then
      if last.entity == entity and last.user_id == user_id then return end
      client:remove_entity(index)
    end
    known[index] = { entity = entity, user_id = user_id }
    if meet then meet(entity) end
    announce(client, index, user_id)
  end
  add(game.GetWorld())
  for _, entity in ipairs(ents.GetAll()) do
    add(entity)
  end
  -- This comes first, so that a scripted entity has its vars in Initialize. A player may have no UserID yet.
  hook.Add("OnEntityCreated", hook_id, function(entity)
    if entity:EntIndex() > game.MaxPlayers() then add(entity) end
  end)
  hook.Add("NetworkEntityCreated", hook_id, add)
  hook.Add("NotifyShouldTransmit", hook_id, function(entity, is_transmitted)
    if not is_transmitted then return end
    add(entity)
    client:request_resync(entity:EntIndex())
  end)
  hook.Add("EntityRemoved", hook_id, function(entity, is_full_update)
    local index = entity:EntIndex()
    local last = known[index]
    if not last or last.entity ~= entity then return end
    if is_full_update then
      last.is_suspended = true
      client:suspend_entity(index)
    else
      known[index] = nil
      client:remove_entity(index)
    end
  end)
  -- A manifest drops the entities that its layout has no index for.
  client:on("ready", function()
    for index, last in pairs(known) do
      if not last.is_suspended and not client:entity(index) then announce(client, index, last.user_id) end
    end
  end)
end

---The game keeps the indexes from 1 to its number of slots for players, and the layout must agree.
---@param client cityrp.Client
local function check_layout(client)
  local session = client:session()
  if not session.external or session.max_players == game.MaxPlayers() then return end
  local text = "the server's max_players is %d, and must equal game.MaxPlayers(), which is %d"
  report_error(client, text:format(session.max_players, game.MaxPlayers()))
end

---Call this from InitPostEntity or later: the game may lose messages before that.
---@param client cityrp.Client one that has not connected
---@param channel string a name that the server has passed to util.AddNetworkString
---@param credentials? string as for `connect`
function gmod.attach(client, channel, credentials)
  local hook_id = "cityrp." .. channel
  client:on("ready", function() check_layout(client) end)
  gmod.follow_entities(client, hook_id)
  connect(client, channel, credentials)
  hook.Add("Think", hook_id, function() client:flush(RealTime()) end)
end

return gmod
