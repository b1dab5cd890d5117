-- The values that Lua has no type for, and how values are compared, weighed and copied.

local value = {}

local SLOT_BYTES = 24
value.TABLE_BYTES = 64

---@alias cityrp.Kind "none"|"vector"|"angle"|"color"|"entity"|"player"|"integer"

---@type table<table, cityrp.Kind>
local kinds = {}

---@param kind cityrp.Kind
---@param describe? fun(self: table): string
---@return table metatable
local function declare(kind, describe)
  local metatable = { __tostring = describe }
  kinds[metatable] = kind
  return metatable
end

---One of each of these exists at a time, so `==` compares them and they work as table keys.
local UNIQUE = { none = true, entity = true, player = true, integer = true }

---@param kind cityrp.Kind
---@param field string
---@return fun(content: any): table?
local function unique_by(kind, field)
  local metatable = declare(kind, function(self) return kind .. " " .. tostring(self[field]) end)
  local living = setmetatable({}, { __mode = "v" })
  return function(content)
    if content == nil or content ~= content then return nil end
    local found = living[content] or setmetatable({ [field] = content }, metatable)
    living[content] = found
    return found
  end
end

local Vector, Angle, Color = declare("vector"), declare("angle"), declare("color")

---Stands for nil in an array, a list or a map, where a real nil would be a hole.
value.none = setmetatable({}, declare("none", function() return "none" end))

---@type fun(index: integer): { index: integer }
value.entity = unique_by("entity", "index")
---@type fun(index: integer): { index: integer }
value.player = unique_by("player", "index")
---A whole number that a double cannot hold.
---@type fun(digits: string): { digits: string }
value.big_integer = unique_by("integer", "digits")

---@param x number
---@param y number
---@param z number
---@return { x: number, y: number, z: number }
function value.vector(x, y, z)
  return setmetatable({ x = x, y = y, z = z }, Vector)
end

---@param p number pitch
---@param y number yaw
---@param r number roll
---@return { p: number, y: number, r: number }
function value.angle(p, y, r)
  return setmetatable({ p = p, y = y, r = r }, Angle)
end

---@param r integer
---@param g integer
---@param b integer
---@param a? integer 255 by default
---@return { r: integer, g: integer, b: integer, a: integer }
function value.color(r, g, b, a)
  return setmetatable({ r = r, g = g, b = b, a = a or 255 }, Color)
end

---@param subject any
---@return any adopted a copy of a Vector, an Angle or a Color of Garry's Mod, or else the same value
function value.adopt(subject)
  -- The game's `type` gives the name of a userdata's class. Its colors are tables.
  local name = type(subject)
  if name == "Vector" then return value.vector(subject.x, subject.y, subject.z) end
  if name == "Angle" then return value.angle(subject.p, subject.y, subject.r) end
  -- luacheck: read globals IsColor
  if IsColor and IsColor(subject) then return value.color(subject.r, subject.g, subject.b, subject.a) end
  return subject
end

---@param subject any
---@return cityrp.Kind|type kind what `type` gives, for anything that this module did not make
function value.kind(subject)
  return kinds[getmetatable(subject)] or type(subject)
end

---@param subject any
---@return boolean mutable whether a copy of it would be another table
function value.is_mutable(subject)
  return type(subject) == "table" and not UNIQUE[value.kind(subject)]
end

---Whether two values that came from a reader are the same. NaN equals NaN, and the two zeros differ.
---@param left any
---@param right any
---@return boolean
function value.equal(left, right)
  if left == right then return left ~= 0 or 1 / left == 1 / right end
  if left ~= left then return right ~= right end
  if not value.is_mutable(left) or value.kind(left) ~= value.kind(right) then return false end
  for key, item in pairs(left) do
    if not value.equal(item, right[key]) then return false end
  end
  for key in pairs(right) do
    if left[key] == nil then return false end
  end
  return true
end

---@param subject any a value that came from a reader
---@return integer bytes roughly the memory that it takes
function value.weight(subject)
  if subject == nil then return 0 end
  if type(subject) == "string" then return SLOT_BYTES + #subject end
  if type(subject) ~= "table" then return SLOT_BYTES end
  local bytes = SLOT_BYTES + value.TABLE_BYTES
  for key, item in pairs(subject) do
    bytes = bytes + value.weight(item) + (type(key) == "number" and 0 or value.weight(key))
  end
  return bytes
end

---@generic T
---@param original T a value that came from a reader
---@return T
function value.copy(original)
  if not value.is_mutable(original) then return original end
  local copy = {}
  for key, item in pairs(original) do
    copy[key] = value.copy(item)
  end
  return setmetatable(copy, getmetatable(original))
end

return value
