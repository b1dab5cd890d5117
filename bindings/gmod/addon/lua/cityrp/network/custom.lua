-- Runs the functions of `:Write` and `:Read`. They call the net library, which meanwhile works on a value's bits.
--
-- The game writes `net.WriteEntity`, `WriteColor`, `WriteTable` and the like in Lua, on top of those that are here.

local encoding = CITYRP_IMPORT("cityrp.encoding")
local fault = CITYRP_IMPORT("cityrp.fault")
local game_types = CITYRP_IMPORT("cityrp.game_types")
local Reader = CITYRP_IMPORT("cityrp.reader")
local scalars = CITYRP_IMPORT("cityrp.scalars")
local Writer = CITYRP_IMPORT("cityrp.writer")

local custom = {}

---@type cityrp.Writer?
local writer
---@type cityrp.Reader?
local reader
local writes, reads = {}, {}

---@param number any
---@return any whole as the game takes a number for an integer
function custom.truncate(number)
  return type(number) == "number" and math.modf(number) or number
end

---@param name string
---@param codec cityrp.Codec
---@param make? fun(plain: any): any
local function define(name, codec, make)
  writes["Write" .. name] = function(subject) codec.write(writer, subject) end
  reads["Read" .. name] = function()
    local plain = codec.read(reader)
    return make and make(plain) or plain
  end
end

define("Float", scalars.float)
define("Double", scalars.double)
define("String", scalars.string)
define("UInt64", scalars.uint64)
define("Vector", game_types.vector, function(it) return Vector(it.x, it.y, it.z) end)
define("Normal", game_types.normal, function(it) return Vector(it.x, it.y, it.z) end)
define("Angle", game_types.angle, function(it) return Angle(it.p, it.y, it.r) end)

for name, codec in pairs({ UInt = scalars.uinteger, Int = scalars.integer }) do
  writes["Write" .. name] = function(number, bits)
    codec(scalars.require_whole(bits, 1, 32)).write(writer, custom.truncate(number))
  end
  reads["Read" .. name] = function(bits) return codec(scalars.require_whole(bits, 1, 32)).read(reader) end
end

function writes.WriteBit(set) writer:flag(set and set ~= 0) end
writes.WriteBool = writes.WriteBit
function reads.ReadBit() return reader:unsigned(1) end

function writes.WriteData(data, length) scalars.data(length or #data).write(writer, data:sub(1, length)) end
function reads.ReadData(length) return reader:bytes(length) end

function writes.WriteMatrix(matrix)
  for _, row in ipairs(matrix:ToTable()) do
    for _, number in ipairs(row) do
      writes.WriteFloat(number)
    end
  end
end

function reads.ReadMatrix()
  local function row() return { reads.ReadFloat(), reads.ReadFloat(), reads.ReadFloat(), reads.ReadFloat() } end
  return Matrix({ row(), row(), row(), row() })
end

---@param stand_ins table<string, function>
---@param action function which may itself be one of the net library's, as in `:Write(net.WriteUInt, 8)`
---@return boolean ok
---@return any result
local function run_with(stand_ins, action, ...)
  local replaced = {}
  for name, stand_in in pairs(stand_ins) do
    if action == net[name] then action = stand_in end
    replaced[name], net[name] = net[name], stand_in
  end
  local ok, result = fault.catch(action, ...)
  for name in pairs(stand_ins) do
    net[name] = replaced[name]
  end
  return ok, result
end

---@param netvar NetVar
---@param subject any
---@return cityrp.Bits
function custom.write(netvar, subject)
  fault.unless(netvar.customWrite, "it has :Read() and no :Write()")
  local outer, own = writer, Writer.new(encoding.MAX_VALUE_BITS)
  writer = own
  local ok, problem = run_with(writes, netvar.customWrite, subject, netvar.codecArg)
  writer = outer
  if not ok then fault.raise("its :Write() has failed: " .. problem) end
  return own:finish()
end

---@param netvar NetVar
---@param run cityrp.Bits
---@return any
function custom.read(netvar, run)
  fault.unless(netvar.customRead, "it has :Write() and no :Read()")
  local outer = reader
  reader = Reader.new(run.data, run.bits)
  local ok, result = run_with(reads, netvar.customRead, netvar.codecArg)
  reader = outer
  if not ok then fault.raise("its :Read() has failed: " .. result) end
  return result
end

return custom
