-- Writes the messages that a client sends.

local import = CITYRP_IMPORT or require
local Manifest = import("cityrp.manifest")
local utf8 = import("cityrp.utf8")
local Writer = import("cityrp.writer")

local SYNC, RESYNC_REQUEST, CLIENT_SET, GOODBYE, CALL = 1, 5, 6, 9, 10
local MAX_MESSAGE_BITS = 65533 * 8
local CREDENTIALS_TAG, RECORD_HEAD_BYTES = 1, 3

local outbound = { MAX_CREDENTIALS_BYTES = 4096 }

---@param kind integer
---@return cityrp.Writer
local function start(kind)
  local writer = Writer.new(MAX_MESSAGE_BITS)
  writer:unsigned(kind, 4)
  return writer
end

---@param manifest_number integer
---@param credentials? string only with manifest number 0
---@param features? integer the masks of those to offer
---@return string
function outbound.sync(manifest_number, credentials, features)
  local writer = start(SYNC)
  writer:unsigned(Manifest.VERSION, 8)
  writer:unsigned(features or 0, 16)
  writer:unsigned(manifest_number, 16)
  if credentials and credentials ~= "" then
    writer:unsigned(RECORD_HEAD_BYTES + #credentials, 16)
    writer:unsigned(CREDENTIALS_TAG, 8)
    writer:unsigned(#credentials, 16)
    writer:bytes(credentials)
  else
    writer:unsigned(0, 16)
  end
  return writer:finish().data
end

---@param manifest cityrp.Manifest
---@param indexes integer[]
---@return string[] messages as few as will hold them
function outbound.resync_requests(manifest, indexes)
  local capacity = math.min(math.floor((MAX_MESSAGE_BITS - 4 - 16) / manifest.entity_bits), 65535)
  local messages = {}
  for first = 1, #indexes, capacity do
    local last = math.min(first + capacity - 1, #indexes)
    local writer = start(RESYNC_REQUEST)
    writer:unsigned(last - first + 1, 16)
    for position = first, last do
      writer:unsigned(indexes[position], manifest.entity_bits)
    end
    messages[#messages + 1] = writer:finish().data
  end
  return messages
end

---@param writer cityrp.Writer
---@param manifest cityrp.Manifest
---@param var cityrp.Var
---@param encoded? cityrp.Bits
---@return string message
local function finish_with_entry(writer, manifest, var, encoded)
  writer:unsigned(var.id, manifest.id_bits)
  writer:flag(encoded == nil)
  if encoded then writer:run(encoded) end
  return writer:finish().data
end

---@param manifest cityrp.Manifest
---@param sequence integer
---@param var cityrp.Var
---@param encoded? cityrp.Bits nil for a clear
---@return string
function outbound.client_set(manifest, sequence, var, encoded)
  local writer = start(CLIENT_SET)
  writer:unsigned(sequence, 16)
  return finish_with_entry(writer, manifest, var, encoded)
end

---@param manifest cityrp.Manifest
---@param number integer
---@param removals integer
---@param target? integer nil for the own player
---@param var cityrp.Var
---@param encoded? cityrp.Bits
---@return string
function outbound.call(manifest, number, removals, target, var, encoded)
  local writer = start(CALL)
  writer:number(number)
  writer:number(removals)
  writer:flag(target ~= nil)
  if target then writer:unsigned(target, manifest.entity_bits) end
  return finish_with_entry(writer, manifest, var, encoded)
end

---@param code integer
---@param text string cut to fit, and left out if it is not UTF-8
---@return string
function outbound.goodbye(code, text)
  local kept = utf8.truncate(text, 255)
  if not utf8.is_valid(kept) then kept = "" end
  local writer = start(GOODBYE)
  writer:unsigned(code, 8)
  writer:unsigned(#kept, 8)
  writer:bytes(kept)
  return writer:finish().data
end

return outbound
