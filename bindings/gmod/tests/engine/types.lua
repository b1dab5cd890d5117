-- The game's types for one realm. Vectors, angles, entities and recipient filters are userdata, and colors are tables.

local ffi = require("ffi")

local types = {}

-- The class of each userdata, and what it holds.
local classes, contents = setmetatable({}, { __mode = "k" }), setmetatable({}, { __mode = "k" })
types.contents = contents

function types.type(subject)
  return classes[subject] or type(subject)
end

local function class(name, fields)
  local prototype = newproxy(true)
  local metatable = getmetatable(prototype)
  for key, field in pairs(fields) do
    metatable[key] = field
  end
  return metatable, function(content)
    local object = newproxy(prototype)
    classes[object], contents[object] = name, content
    return object
  end
end

-- Three singles.
local function triple(name, axes)
  local function text(self) return ("%s(%.9g, %.9g, %.9g)"):format(name, self.x, self.y, self.z) end
  local _, new = class(name, {
    __index = function(self, key) return axes[key] and contents[self][axes[key]] end,
    __newindex = function(self, key, number) contents[self][axes[key]] = number end,
    __eq = function(left, right) return text(left) == text(right) end,
    __tostring = text,
  })
  return function(x, y, z) return new(ffi.new("float[3]", x or 0, y or 0, z or 0)) end
end

local COLOR = {
  __eq = function(one, other)
    return one.r == other.r and one.g == other.g and one.b == other.b and one.a == other.a
  end,
}

-- An entity's content is its record while it is valid, and then nothing.
local function add_entities(env)
  local Entity, makers, metatables = {}, {}, {}
  local function record(ent) return contents[ent].record or error("Tried to use a NULL entity!", 3) end
  local function equal(left, right) return contents[left].record == contents[right].record end
  for _, name in ipairs({ "Entity", "Player", "Vehicle", "Weapon" }) do
    metatables[name], makers[name] = class(name, {
      __index = function(self, key)
        local method = metatables[name][key] or metatables.Entity[key]
        if method then return method end
        return contents[self].record and contents[self].fields[key]
      end,
      __newindex = function(self, key, field) contents[self].fields[key] = field end,
      __eq = equal,
      __tostring = function(self) return contents[self].record and name .. " " .. self:EntIndex() or "NULL" end,
    })
  end
  -- The world is not valid, though it is no NULL.
  function Entity:IsValid() return contents[self].record ~= nil and record(self).class ~= "worldspawn" end
  function Entity:EntIndex() return contents[self].record and record(self).index or 0 end
  function Entity:IsPlayer() return contents[self].record ~= nil and record(self).class == "player" end
  function Entity:GetPos() return env.Vector(record(self).x, 0, 0) end
  for key, method in pairs(Entity) do
    metatables.Entity[key] = method
  end
  local Player = metatables.Player
  function Player:UserID() return record(self).user_id or -1 end
  function Player:SteamID64() return record(self).steam_id end
  function Player:IsBot() return record(self).is_bot == true end
  function Player.IsListenServerHost() return false end
  function Player:Kick(reason) record(self).kick = reason end

  env.NULL = makers.Entity({ fields = {} })
  function env.FindMetaTable(name) return metatables[name] end
  function env.isentity(subject) return makers[classes[subject]] ~= nil end
  local CLASS_OF = { player = "Player", prop_vehicle_jeep = "Vehicle", weapon_pistol = "Weapon" }
  return function(of) return makers[CLASS_OF[of.class] or "Entity"]({ record = of, fields = {} }) end
end

-- Returns a function that makes an entity of a record.
function types.install(env)
  env.type = types.type
  env.Vector = triple("Vector", { x = 0, y = 1, z = 2 })
  env.Angle = triple("Angle", { p = 0, y = 1, r = 2, x = 0, z = 2 })
  function env.Color(r, g, b, a)
    local function cap(number) return math.min(number, 255) end
    return setmetatable({ r = cap(r), g = cap(g), b = cap(b), a = cap(a or 255) }, COLOR)
  end
  function env.IsColor(subject) return getmetatable(subject) == COLOR end
  function env.Matrix(rows) return { ToTable = function() return rows end } end
  function env.IsValid(subject) return subject and subject.IsValid and subject:IsValid() or false end
  return add_entities(env)
end

-- The map is a line. `within` lists the players who are so near to a point on it.
function types.recipient_filter(within)
  local methods = {}
  local function add(self, players)
    for _, ply in ipairs(players) do
      contents[self][ply] = true
    end
  end
  function methods:AddPlayer(ply) add(self, { ply }) end
  function methods:AddPVS(position) add(self, within(position.x, types.SIGHT)) end
  function methods:AddPAS(position) add(self, within(position.x, types.HEARING)) end
  function methods:GetPlayers()
    local players = {}
    for ply in pairs(contents[self]) do
      players[#players + 1] = ply
    end
    return players
  end
  local _, new = class("CRecipientFilter", { __index = methods })
  return function() return new({}) end
end

types.SIGHT, types.HEARING = 1000, 2000

return types
