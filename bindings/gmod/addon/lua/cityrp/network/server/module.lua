-- Calls the binary module. Lists of booleans, numbers and strings cross to it and back, as its `atoms.rs` describes.

local fault = CITYRP_IMPORT("cityrp.fault")
local value = CITYRP_IMPORT("cityrp.value")

require("cityrp")
local entry = assert(CITYRP_MODULE, "the cityrp module has not started: the server's console says why")
CITYRP_MODULE = nil

local module = {}

---@param list any[]
---@return any[] list
function module.append(list, ...)
  for position = 1, select("#", ...) do
    list[#list + 1] = select(position, ...)
  end
  return list
end

local append = module.append

---@param list any[]
---@param plain any
---@return any[] list
function module.append_value(list, plain)
  local kind = value.kind(plain)
  if kind == "number" or kind == "boolean" then return append(list, plain) end
  if kind == "nil" or kind == "string" then return append(list, kind, plain) end
  if kind == "vector" then return append(list, kind, plain.x, plain.y, plain.z) end
  if kind == "angle" then return append(list, kind, plain.p, plain.y, plain.r) end
  if kind == "color" then return append(list, kind, plain.r, plain.g, plain.b, plain.a) end
  if kind == "entity" or kind == "player" then return append(list, kind, plain.index) end
  local count_at = #append(list, "table", 0)
  for key, item in pairs(plain) do
    list[count_at] = list[count_at] + 1
    module.append_value(module.append_value(list, key), item)
  end
  return list
end

---@class cityrp.Atoms
---@field private list any[]
---@field private taken integer
local Atoms = {}
Atoms.__index = Atoms

---@param count? integer 1 by default
---@return any ... nothing at the end
function Atoms:take(count)
  local first = self.taken + 1
  self.taken = self.taken + (count or 1)
  return unpack(self.list, first, self.taken)
end

---@return any plain
function Atoms:value()
  local tag = self:take()
  if type(tag) ~= "string" then return tag end
  if tag == "string" then return self:take() end
  if tag == "vector" or tag == "angle" then return value[tag](self:take(3)) end
  if tag == "color" then return value.color(self:take(4)) end
  if tag == "entity" or tag == "player" then return value[tag](self:take()) end
  if tag == "bits" then return { bits = self:take(), data = self:take() } end
  if tag == "nil" then return nil end
  local plain = {}
  for _ = 1, self:take() do
    local key = self:value()
    plain[key] = self:value()
  end
  return plain
end

---Reads records, each of which starts with the name of its handler.
---@param handlers table<string, fun(atoms: cityrp.Atoms)>
function Atoms:dispatch(handlers)
  for name in Atoms.next, self do
    handlers[name](self)
  end
end

---For a `for` loop.
---@return any
function Atoms:next()
  return self:take()
end

---@param list any[]
---@return cityrp.Atoms
function module.read(list)
  return setmetatable({ list = list, taken = 0 }, Atoms)
end

---Raises a refusal if the module does.
---@param request any[]
---@param answer? fun(question: any[]): any[]? for the questions of a flush
---@return cityrp.Atoms
function module.call(request, answer)
  local reply = entry(request, answer) or { false, "there is no memory for the module's reply" }
  local atoms = module.read(reply)
  fault.unless(atoms:take(), reply[2])
  return atoms
end

return module
