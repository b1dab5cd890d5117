-- Reads a whole manifest, and answers questions about it.

local import = CITYRP_IMPORT or require
local Descriptors = import("cityrp.descriptors")
local encoding = import("cityrp.encoding")
local fault = import("cityrp.fault")
local patch = import("cityrp.patch")
local Reader = import("cityrp.reader")
local scalars = import("cityrp.scalars")
local value = import("cityrp.value")
local width = import("cityrp.width")

local MAX_NAMES = 16384
local REQUESTS_TAG = 1
local SCOPES = { [0] = "global", "entity", "player", "local_player", "vehicle", "weapon" }

---@class cityrp.Var
---@field id integer
---@field name string
---@field scope string
---@field no_sync boolean
---@field predictable boolean
---@field client_owned boolean
---@field is_request? boolean
---@field codec cityrp.Codec
---@field descriptor string
---@field is_reference boolean
---@field default any
---@field keeps_bits boolean a patch may come, which needs its value as it was on the wire

---@class cityrp.Manifest: cityrp.Layout
---@field number integer
---@field has_calls boolean
---@field has_patches boolean
---@field external boolean
---@field id_bits integer
---@field user_id_bits integer
---@field process_id string
---@field world_id string
---@field clock string
---@field own_index integer
---@field own_user_id integer
---@field classes string[]
---@field vars cityrp.Var[] each at its id plus 1
---@field by_name table<string, cityrp.Var>
local Manifest = {}
Manifest.__index = Manifest

Manifest.VERSION = 1
Manifest.CALLS, Manifest.PATCHES = 2, 4
Manifest.MAX_BYTES = 4194304
Manifest.MAX_ENTITY_BITS = 18

---@param number integer
---@param max integer
---@return integer number
local function require_positive(number, max)
  fault.unless(number >= 1 and number <= max, "out_of_range")
  return number
end

---@param reader cityrp.Reader
---@return integer
local function read_name_count(reader)
  local count = reader:unsigned(16)
  fault.unless(count <= MAX_NAMES, "too_long")
  return count
end

---@param reader cityrp.Reader
---@param offered integer the masks of the features
---@return table header the fields before the extension
local function read_header(reader, offered)
  fault.unless(reader:unsigned(8) == Manifest.VERSION, "unsupported_version")
  local features = reader:unsigned(16)
  fault.unless(bit.band(features, offered) == features, "unsupported_version")
  local header = {}
  header.has_calls = bit.band(features, Manifest.CALLS) ~= 0
  header.has_patches = bit.band(features, Manifest.PATCHES) ~= 0
  header.number = require_positive(reader:unsigned(16), 65535)
  header.external = reader:flag()
  header.id_bits = require_positive(reader:unsigned(5), 16)
  header.entity_bits = reader:unsigned(5)
  header.max_players = reader:unsigned(16)
  header.user_id_bits = reader:unsigned(6)
  require_positive(header.entity_bits, Manifest.MAX_ENTITY_BITS)
  require_positive(header.max_players, 2 ^ header.entity_bits - 1)
  require_positive(header.user_id_bits, 32)
  header.process_id = scalars.uint64.read(reader)
  header.world_id = scalars.uint64.read(reader)
  header.clock = scalars.uint64.read(reader)
  header.own_index = require_positive(reader:unsigned(width.unsigned(header.max_players)), header.max_players)
  header.own_user_id = reader:unsigned(header.user_id_bits)
  return header
end

---@param extension string
---@return integer[] ids
local function read_requests(extension)
  local records, ids = Reader.new(extension), {}
  while records.position < records.length do
    local tag, record = records:unsigned(8), Reader.new(records:blob())
    while tag == REQUESTS_TAG and record.position < record.length do
      ids[#ids + 1] = record:unsigned(16)
    end
  end
  return ids
end

---@param manifest cityrp.Manifest
---@param id integer
local function mark_request(manifest, id)
  local var = manifest.vars[id + 1]
  fault.unless(var and var.no_sync and var.client_owned, "bad_manifest")
  local reply = manifest.by_name[var.name .. ".reply"]
  fault.unless(reply and reply.no_sync and not reply.client_owned, "bad_manifest")
  var.is_request = true
end

---@param reader cityrp.Reader
---@param descriptors cityrp.Descriptors
---@param id integer
---@return cityrp.Var
local function read_var(reader, descriptors, id)
  local var = { id = id, name = reader:text() }
  var.scope = SCOPES[reader:unsigned(3)]
  fault.unless(var.scope, "out_of_range")
  var.no_sync = reader:flag()
  var.predictable = reader:flag()
  var.client_owned = reader:flag()
  local has_default = reader:flag()
  fault.unless(reader:unsigned(4) == 0, "unsupported_version")
  var.codec, var.descriptor = descriptors:read()
  var.is_reference = var.codec.kind == "entity" or var.codec.kind == "player"
  if has_default then var.default = encoding.read_value(var.codec, reader) end
  return var
end

---@param data string the parts, joined
---@param room? number the most memory that its defaults may take
---@param offered? integer the masks of the features that the client has offered
---@return cityrp.Manifest
function Manifest.read(data, room, offered)
  offered = offered or 0
  local reader = Reader.new(data, nil, room)
  local self = setmetatable(read_header(reader, offered), Manifest)
  local extension = reader:blob()
  local requests = self.has_calls and read_requests(extension) or {}
  self.classes, self.vars, self.by_name = {}, {}, {}
  for position = 1, read_name_count(reader) do
    self.classes[position] = reader:text()
  end
  local count = read_name_count(reader)
  fault.unless(width.index(count) <= self.id_bits, "bad_manifest")
  local descriptors = Descriptors.new(reader, self)
  for id = 0, count - 1 do
    local var = read_var(reader, descriptors, id)
    var.keeps_bits = bit.band(offered, Manifest.PATCHES) ~= 0 and patch.is_patchable(var.codec)
    self.vars[id + 1] = var
  end
  reader:finish()
  for _, var in ipairs(self.vars) do
    fault.unless(not self.by_name[var.name], "bad_manifest")
    self.by_name[var.name] = var
  end
  for _, id in ipairs(requests) do
    mark_request(self, id)
  end
  return self
end

---@param index? integer nil for the globals
---@return boolean
function Manifest:is_player(index)
  return index ~= nil and index >= 1 and index <= self.max_players
end

---@param var cityrp.Var
---@param index? integer nil for the globals
---@return boolean
function Manifest:admits(var, index)
  if var.scope == "global" then return index == nil end
  if var.scope == "player" or var.scope == "local_player" then return self:is_player(index) end
  return index ~= nil
end

---@param left? integer
---@param right? integer
---@return boolean
function Manifest:same_user(left, right)
  return left ~= nil and right ~= nil and (left - right) % 2 ^ self.user_id_bits == 0
end

---@param other cityrp.Manifest
---@return string[] names of the vars that may read differently under `other` while they are not set
function Manifest:changed_defaults(other)
  local names = {}
  for _, var in ipairs(self.vars) do
    local new = other.by_name[var.name] or {}
    local same_places = var.scope == new.scope and var.no_sync == new.no_sync and self.max_players == other.max_players
    if not value.equal(var.default, new.default) or (var.default ~= nil and not same_places) then
      names[#names + 1] = var.name
    end
  end
  for _, var in ipairs(other.vars) do
    if var.default ~= nil and not self.by_name[var.name] then names[#names + 1] = var.name end
  end
  return names
end

---Says what this manifest is to a client that holds `previous`, and refuses a reload that contradicts it.
---@param previous? cityrp.Manifest
---@return "first"|"restart"|"new_world"|"reload"
function Manifest:follows(previous)
  if not previous then return "first" end
  if self.process_id ~= previous.process_id then return "restart" end
  if self.world_id ~= previous.world_id then return "new_world" end
  for _, field in ipairs({ "external", "entity_bits", "max_players", "user_id_bits", "own_index" }) do
    fault.unless(self[field] == previous[field], "bad_manifest")
  end
  return "reload"
end

return Manifest
