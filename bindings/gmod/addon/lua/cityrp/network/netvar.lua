-- The chain of calls that describes a var.

local float = CITYRP_IMPORT("cityrp.float")
local formats = CITYRP_IMPORT("cityrp.network.formats")
local log = CITYRP_IMPORT("cityrp.network.log")
local network = CITYRP_IMPORT("cityrp.network.api")
local utf8 = CITYRP_IMPORT("cityrp.utf8")
local width = CITYRP_IMPORT("cityrp.width")

local MAX_BITS, MAX_BYTES, MAX_MEMBER_BYTES = 32, 65535, 255

---@class NetVar
---@field name string
---@field id? integer
---@field scope NetScope
---@field codec NetCodecId
---@field codecArg any
---@field customWrite? fun(value: any, arg: any)
---@field customRead? fun(arg: any): any
---@field enumList? any[]
---@field enumByPosition? boolean its members are not of kinds that a manifest can list, so their positions travel
---@field validate? fun(value: any): boolean
---@field recipientMode NetRecipientMode
---@field recipientFn? fun(ent: Entity?, value: any): CRecipientFilter|Player|Player[]|nil
---@field default any
---@field hasDefault boolean
---@field hookName? string
---@field accessorName? string
---@field debounceInterval? number
---@field debounceCeiling? number
---@field noSync boolean
---@field predictable boolean
---@field clientOwned boolean
---@field persistent boolean
local NETVAR = {}
NETVAR.__index = NETVAR
network.NETVAR = NETVAR

local netvars = {
  ---Those that have been amended since the registry last took them.
  ---@type table<NetVar, true>
  amended = {},
}

---@param name string
---@return NetVar
function netvars.new(name)
  return setmetatable({
    name = name, scope = network.SCOPE_ENTITY, codec = network.CODEC_AUTO, recipientMode = network.RECIPIENT_BROADCAST,
    hasDefault = false, noSync = false, predictable = false, clientOwned = false, persistent = false,
  }, NETVAR)
end

---@param netvar NetVar
---@param field string
---@param content any
---@return NetVar
local function amend(netvar, field, content)
  netvar[field], netvars.amended[netvar] = content, true
  if field == "scope" or field == "accessorName" then network.GenerateEarlyAccessor(netvar) end
  return netvar
end

---@param netvar NetVar
---@param text string
---@return NetVar netvar as it was
local function refuse(netvar, text)
  log.error(netvar.name .. ": " .. text)
  return netvar
end

---@param netvar NetVar
---@param codec NetCodecId
---@param argument any
---@return NetVar
local function set_codec(netvar, codec, argument)
  if netvar.enumList then netvar.enumList, netvar.enumByPosition, netvar.validate = nil, nil, nil end
  netvar.codecArg = argument
  return amend(netvar, "codec", codec)
end

---@param method string
---@param codec NetCodecId
---@param most integer
---@return fun(self: NetVar, size: integer): NetVar
local function sized(method, codec, most)
  return function(self, size)
    if float.is_whole(size) and size >= 1 and size <= most then return set_codec(self, codec, size) end
    return refuse(self, (":%s() takes a whole number from 1 to %d"):format(method, most))
  end
end

for codec, format in pairs(formats.CODECS) do
  if not format.has_argument and codec ~= network.CODEC_CUSTOM then
    NETVAR[format.name] = function(self) return set_codec(self, codec) end
  end
end
NETVAR.Long = NETVAR.Double
NETVAR.Integer = sized("Integer", network.CODEC_INTEGER, MAX_BITS)
NETVAR.UInteger = sized("UInteger", network.CODEC_UINTEGER, MAX_BITS)
NETVAR.Data = sized("Data", network.CODEC_DATA, MAX_BYTES)

local bounded_string = sized("String", network.CODEC_BSTRING, MAX_BYTES)

---@param maxLen? integer in bytes
---@return NetVar
function NETVAR:String(maxLen)
  return maxLen == nil and set_codec(self, network.CODEC_STRING) or bounded_string(self, maxLen)
end

---@param writeFn fun(value: any, arg: any) which calls `net.Write…`
---@param opt any
---@return NetVar
function NETVAR:Write(writeFn, opt)
  if type(writeFn) ~= "function" then return refuse(self, ":Write() takes a function") end
  if opt == nil and self.codec == network.CODEC_CUSTOM then opt = self.codecArg end
  return amend(set_codec(self, network.CODEC_CUSTOM, opt), "customWrite", writeFn)
end

---@param readFn fun(arg: any): any which calls `net.Read…`
---@param opt any
---@return NetVar
function NETVAR:Read(readFn, opt)
  if type(readFn) ~= "function" then return refuse(self, ":Read() takes a function") end
  if opt == nil and self.codec == network.CODEC_CUSTOM then opt = self.codecArg end
  return amend(set_codec(self, network.CODEC_CUSTOM, opt), "customRead", readFn)
end

---@param member any
---@return boolean
local function fits_a_manifest(member)
  if type(member) == "string" then return #member <= MAX_MEMBER_BYTES and utf8.is_valid(member) end
  return type(member) == "boolean" or (type(member) == "number" and math.abs(member) < 2 ^ 63)
end

---@param list any[]
---@param member any
---@return integer?
function netvars.position_in(list, member)
  for position = 1, #list do
    if list[position] == member then return position end
  end
end

---Gives an enum the codec that `WriteVarEntry` uses. As a var it travels as the format's own `enum`.
---@param netvar NetVar
---@param list any[]
local function describe_enum(netvar, list)
  local least, greatest = 0, 0
  for _, member in ipairs(list) do
    if not (float.is_whole(member) and math.abs(member) < 2 ^ 31) then
      local bits = width.unsigned(#list)
      netvar:Write(function(subject) net.WriteUInt(netvars.position_in(list, subject), bits) end)
      return netvar:Read(function() return list[net.ReadUInt(bits)] end)
    end
    least, greatest = math.min(least, member), math.max(greatest, member)
  end
  if least == 0 then return netvar:UInteger(width.unsigned(greatest)) end
  netvar:Integer(math.max(width.signed(least), width.signed(greatest)))
end

---@param list any[] the values that it can have
---@return NetVar
function NETVAR:Enum(list)
  if type(list) ~= "table" or list[1] == nil then return refuse(self, ":Enum() takes a list of at least one value") end
  describe_enum(self, list)
  self.enumByPosition = false
  for _, member in ipairs(list) do
    self.enumByPosition = self.enumByPosition or not fits_a_manifest(member)
  end
  self.validate = function(subject) return netvars.position_in(list, subject) ~= nil end
  return amend(self, "enumList", list)
end

for _, name in ipairs({ "Global", "Entity", "Player", "LocalPlayer", "Vehicle", "Weapon" }) do
  NETVAR["Set" .. name] = function(self) return amend(self, "scope", network["SCOPE_" .. name:upper()]) end
end

---A function that is missing fails when it is called, so a filter with a mistake in it keeps its secret.
for method, mode in pairs({
  Broadcast = network.RECIPIENT_BROADCAST, SendPVS = network.RECIPIENT_PVS, SendPAS = network.RECIPIENT_PAS,
  SendOmit = network.RECIPIENT_OMIT, Filter = network.RECIPIENT_FILTER,
}) do
  NETVAR[method] = function(self, fn) return amend(amend(self, "recipientFn", fn), "recipientMode", mode) end
end

for method, field in pairs({
  SetNoSync = "noSync", Predictable = "predictable", ClientOwned = "clientOwned", Persist = "persistent",
}) do
  NETVAR[method] = function(self) return amend(self, field, true) end
end

---@param default any
---@return NetVar
function NETVAR:SetDefault(default)
  self.default, self.hasDefault = default, true
  return self
end

---@param hookName string
---@return NetVar
function NETVAR:SetHook(hookName)
  self.hookName = hookName
  return self
end

---@return NetVar
function NETVAR:AutoHook()
  return self:SetHook("CityRP.Network." .. self.name .. ".Changed")
end

---@param name string what follows `Get` and `Set`
---@return NetVar
function NETVAR:Accessor(name)
  if type(name) ~= "string" then return refuse(self, ":Accessor() takes a name") end
  return amend(self, "accessorName", name)
end

---@param seconds number
---@param ceiling? number up to which the window doubles while it is busy
---@return NetVar
function NETVAR:Debounce(seconds, ceiling)
  ceiling = ceiling or seconds
  if not (type(seconds) == "number" and type(ceiling) == "number" and seconds > 0 and ceiling >= seconds) then
    return refuse(self, ":Debounce() takes seconds above 0, and a ceiling that is not below them")
  end
  return amend(amend(self, "debounceInterval", seconds), "debounceCeiling", ceiling)
end

return netvars
