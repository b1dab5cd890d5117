-- The globals of the server or of one client: no more than the game gives an addon.

local host = require("host")
local make_net = require("engine.net")
local types = require("engine.types")

local ROOTS = { "garrysmod/addons/cityrp/lua/", "garrysmod/gamemodes/" }
local STANDARD = [[
  assert error getmetatable ipairs next pairs pcall rawequal rawget rawset select setmetatable tonumber tostring unpack
  xpcall bit math string
]]

local Realm = {}
Realm.__index = Realm

local function read_file(path)
  for _, root in ipairs(ROOTS) do
    local file = io.open(root .. path)
    if file then return file:read("*a"), file:close() end
  end
end

local function add_files(self, engine)
  local env, folder = self.env, ""
  local function locate(path)
    local found = read_file(folder .. path) and folder .. path or path
    return found, engine.edited[found] or assert(read_file(found), "Couldn't include file " .. path)
  end
  function env.include(given)
    local outer, path, source = folder, locate(given)
    assert(env.SERVER or engine.client_files[path] or path:find("^autorun/"), path .. " was not sent to clients")
    folder = path:match(".*/")
    local result = self:run(source, path)
    folder = outer
    return result
  end
  function env.AddCSLuaFile(path) engine.client_files[locate(path)] = true end
  env.file = {}
  function env.file.Find(pattern)
    local listing, names = io.popen("ls " .. ROOTS[1] .. pattern), {}
    for line in listing:lines() do
      names[#names + 1] = line:match("[^/]*$")
    end
    listing:close()
    return names, {}
  end
  -- It returns nothing. A module sets its globals in the state's own table.
  function env.require(name)
    assert(env.SERVER, "a client cannot be sent a module")
    host.open_module("./garrysmod/lua/bin/gmsv_" .. name .. "_linux64.dll")
    env.CITYRP_MODULE, engine.module = rawget(_G, "CITYRP_MODULE"), rawget(_G, "CITYRP_MODULE")
  end
end

-- A listener that returns a value ends the call, and the gamemode's own function comes last.
local function add_hooks(env)
  local events = {}
  env.hook = {}
  function env.hook.Add(event, id, listener)
    local list = events[event] or {}
    events[event] = list
    list[id] = list[id] or { position = #list + 1 }
    list[id].listener, list[list[id].position] = listener, list[id]
  end
  -- The game's order is arbitrary. Here the latest comes first, or with `oldest_first` last.
  function env.hook.Run(event, ...)
    local list = events[event] or {}
    for turn = 1, #list do
      local result = list[env.hook.oldest_first and turn or #list + 1 - turn].listener(...)
      if result ~= nil then return result end
    end
    if env.GM[event] then return env.GM[event](env.GM, ...) end
  end
end

function Realm.new(engine, is_server, send)
  local env = { SERVER = is_server, CLIENT = not is_server, GM = {}, MAX_EDICT_BITS = 13 }
  local self = setmetatable({ env = env, name = is_server and "server" or "client", entities = {}, output = {} }, Realm)
  for name in STANDARD:gmatch("%S+") do
    env[name] = _G[name]
  end
  env.table = { concat = table.concat, insert = table.insert, remove = table.remove, sort = table.sort }
  env.debug = { traceback = debug.traceback }
  self.make_entity = types.install(env)
  env.net, self.deliver = make_net(env, engine.pooled, send)
  add_files(self, engine)
  add_hooks(env)

  function env.SysTime() return engine.time end
  env.RealTime = env.SysTime
  function env.print(text) table.insert(self.output, text) end
  function env.ErrorNoHalt(text) table.insert(engine.errors, self.name .. ": " .. text) end
  function env.Entity(index) return self.entities[index] or env.NULL end
  env.game = { MaxPlayers = function() return engine.max_players end, GetWorld = function() return env.Entity(0) end }
  env.ents = { GetAll = function() return self:list(function() return true end) end }
  env.player = { GetAll = function() return self:list(function(ent) return ent:IsPlayer() end) end }
  return self
end

function Realm:list(is_chosen)
  local chosen = {}
  for _, ent in pairs(self.entities) do
    if is_chosen(ent) then chosen[#chosen + 1] = ent end
  end
  table.sort(chosen, function(left, right) return left:EntIndex() < right:EntIndex() end)
  return chosen
end

function Realm:run(source, name)
  return setfenv(assert(loadstring(source, "@" .. self.name .. ":" .. (name or "test"))), self.env)()
end

function Realm:hook(...)
  self.env.hook.Run(...)
end

function Realm:create(record)
  local ent = self.make_entity(record)
  if record.is_networked ~= false then self.entities[record.index] = ent end
  self:hook("OnEntityCreated", ent)
  return ent
end

function Realm:destroy(ent, is_full_update)
  self:hook("EntityRemoved", ent, is_full_update or false)
  if self.entities[ent:EntIndex()] == ent then self.entities[ent:EntIndex()] = nil end
  types.contents[ent].record = nil
end

return Realm
