-- Between the game's values and *plain* ones, which are those of the Lua client: there an entity is an index.

local custom = CITYRP_IMPORT("cityrp.network.custom")
local fault = CITYRP_IMPORT("cityrp.fault")
local formats = CITYRP_IMPORT("cityrp.network.formats")
local netvars = CITYRP_IMPORT("cityrp.network.netvar")
local network = CITYRP_IMPORT("cityrp.network.api")
local value = CITYRP_IMPORT("cityrp.value")

local MAX_DEPTH = 32
---More than fit in a value. It ends the walk through a table that holds the same few tables many times over.
local MAX_PAIRS = 65000

local convert = {}

---@param ent any
---@return integer? index nil unless both realms can have the entity
function convert.index_of(ent)
  if not isentity(ent) or ent == NULL then return nil end
  if ent == game.GetWorld() then return 0 end
  return ent:IsValid() and ent:EntIndex() > 0 and ent:EntIndex() or nil
end

---@param index integer
---@return Entity
function convert.entity_at(index)
  return index == 0 and game.GetWorld() or Entity(index)
end

---@param netvar NetVar
---@return boolean is_custom whether its plain values are the bits that its `:Write` makes
function convert.is_custom(netvar)
  return netvar.codec == network.CODEC_CUSTOM and not netvar.enumList
end

---@param netvar NetVar
---@return boolean needs whether its plain values mean nothing without the gamemode's functions or list
function convert.needs_the_gamemode(netvar)
  return convert.is_custom(netvar) or netvar.enumByPosition == true
end

---@param number any
---@return integer
local function channel(number)
  fault.unless(type(number) == "number" and number == number, "expected a color")
  return math.floor(math.min(math.max(number, 0), 255))
end

---@param color table
---@return table
local function plain_color(color)
  return value.color(channel(color.r), channel(color.g), channel(color.b), channel(color.a or 255))
end

---@param subject any
---@param walk { index_of: (fun(ent: Entity): integer?), pairs: integer }
---@param depth integer
---@return any plain nil for an entity that has gone
local function flatten(subject, walk, depth)
  local kind = type(subject)
  if kind == "nil" or kind == "boolean" or kind == "number" or kind == "string" then return subject end
  if IsColor(subject) then return plain_color(subject) end
  if kind == "Vector" or kind == "Angle" then return value.adopt(subject) end
  if isentity(subject) then
    local index = walk.index_of(subject)
    return index and (subject:IsPlayer() and value.player(index) or value.entity(index))
  end
  if kind ~= "table" then fault.raise("a " .. kind .. " cannot be sent") end
  fault.unless(depth < MAX_DEPTH, "the tables nest too deeply, or hold themselves")
  local plain = {}
  for key, item in pairs(subject) do
    walk.pairs = walk.pairs + 1
    fault.unless(walk.pairs <= MAX_PAIRS, "the value is too large")
    local plain_key, plain_item = flatten(key, walk, depth + 1), flatten(item, walk, depth + 1)
    fault.unless(not value.is_mutable(plain_key), "a key must be a boolean, a number, a string or an entity")
    -- As with `net.WriteEntity`, the world stands for NULL. So a list gets no hole.
    if plain_key ~= nil then plain[plain_key] = plain_item == nil and value.entity(0) or plain_item end
  end
  return plain
end

---@param netvar NetVar
---@param subject any
---@param index_of? fun(ent: Entity): integer?
---@return any plain
function convert.to_plain(netvar, subject, index_of)
  if subject == nil then return nil end
  fault.unless(not netvar.validate or netvar.validate(subject), "the value is not one that it can have")
  if netvar.enumList then return netvar.enumByPosition and netvars.position_in(netvar.enumList, subject) or subject end
  local kind = formats.CODECS[netvar.codec].kind
  if kind == "custom" then return custom.write(netvar, subject) end
  if netvar.codec == network.CODEC_BIT and type(subject) == "boolean" then return subject and 1 or 0 end
  if kind == "integer" or kind == "uinteger" then subject = custom.truncate(subject) end
  if kind == "color" and type(subject) == "table" then return plain_color(subject) end
  local plain = flatten(subject, { index_of = index_of or convert.index_of, pairs = 0 }, 0)
  return kind == "entity" and value.kind(plain) == "player" and value.entity(plain.index) or plain
end

---@param plain any
---@param mention? fun(index: integer)
---@return any
local function revive(plain, mention)
  local kind = value.kind(plain)
  if kind == "vector" then return Vector(plain.x, plain.y, plain.z) end
  if kind == "angle" then return Angle(plain.p, plain.y, plain.r) end
  if kind == "color" then return Color(plain.r, plain.g, plain.b, plain.a) end
  if kind == "integer" then return tonumber(plain.digits) end
  if kind == "entity" or kind == "player" then
    if mention then mention(plain.index) end
    return convert.entity_at(plain.index)
  end
  if kind ~= "table" then return plain end
  local result = {}
  for key, item in pairs(plain) do
    result[revive(key, mention)] = revive(item, mention)
  end
  return result
end

---@param netvar NetVar
---@param plain any
---@param mention? fun(index: integer) is told of each entity in the value
---@return any
function convert.from_plain(netvar, plain, mention)
  if plain == nil then return nil end
  if netvar.enumByPosition then return netvar.enumList[plain] end
  if convert.is_custom(netvar) then return custom.read(netvar, plain) end
  return revive(plain, mention)
end

---@param plain any
---@param index integer
---@return any plain as it would be with NULL for that entity
function convert.without(plain, index)
  local kind = value.kind(plain)
  if (kind == "entity" or kind == "player") and plain.index == index then return nil end
  if kind ~= "table" then return plain end
  local result = {}
  for key, item in pairs(plain) do
    local kept = convert.without(item, index)
    if convert.without(key, index) ~= nil then result[key] = kept == nil and value.entity(0) or kept end
  end
  return result
end

return convert
