-- Reads and checks the messages that a server sends. Nothing here changes any state.

local import = CITYRP_IMPORT or require
local encoding = import("cityrp.encoding")
local fault = import("cityrp.fault")
local patch = import("cityrp.patch")
local Reader = import("cityrp.reader")
local width = import("cityrp.width")

local MAX_MESSAGE_BYTES = 65533
local KINDS = {
  [2] = "Manifest", [3] = "Update", [4] = "Resync", [7] = "Batch", [8] = "Settled", [9] = "Goodbye",
  [11] = "Answer", [13] = "Patch",
}
-- With those of features that this client lacks: an earlier client on the connection may have had them.
local NEEDS_MANIFEST = {
  [3] = true, [4] = true, [7] = true, [8] = true, [11] = true, [12] = true, [13] = true, [14] = true,
}
local ANSWERS = { [0] = "handled", "accepted", "refused", "replied", "settled", "ownership", "dropped" }
local PARTIAL, CREATION = 0, 2

local inbound = {}

---@class cityrp.Entry
---@field var cityrp.Var
---@field value any nil for a clear
---@field encoded? cityrp.Bits of the value, if its var keeps them
---@field patch? cityrp.Bits in a Patch, in place of both

---@class cityrp.Step
---@field op "remove"|"create"|"set"|"replace"|"emit"
---@field index? integer nil for the globals
---@field user_id? integer
---@field class? string
---@field out_of_view? true of a removal
---@field entries? cityrp.Entry[]

---@class cityrp.Message
---@field kind string
---@field steps? cityrp.Step[]
---@field last? boolean
---@field bootstrap_end? boolean
---@field part? string
---@field var? cityrp.Var
---@field sequence? integer
---@field refusal? string
---@field code? integer
---@field text? string
---@field type? string of an Answer
---@field call? integer
---@field reason? string
---@field value? any
---@field entity? integer
---@field owned? boolean
---@field events? integer

---@param manifest cityrp.Manifest
---@param id integer
---@param index? integer
---@param no_sync boolean whether the message is for events
---@param is_patch? boolean
---@return cityrp.Var
local function find_var(manifest, id, index, no_sync, is_patch)
  local var = manifest.vars[id + 1]
  fault.unless(var, "unknown_var")
  fault.unless(var.no_sync == no_sync and (not is_patch or var.keeps_bits), "wrong_role")
  fault.unless(manifest:admits(var, index), "wrong_scope")
  return var
end

---@param reader cityrp.Reader
---@param manifest cityrp.Manifest
---@return integer? index
---@return integer? user_id
local function read_index_header(reader, manifest)
  if not reader:flag() then return nil end
  local is_player = reader:flag()
  local index = reader:unsigned(is_player and width.unsigned(manifest.max_players) or manifest.entity_bits)
  fault.unless(manifest:is_player(index) == is_player, "out_of_range")
  return index, is_player and reader:unsigned(manifest.user_id_bits) or nil
end

---@param reader cityrp.Reader
---@param manifest cityrp.Manifest
---@return string?
local function read_class(reader, manifest)
  local count = #manifest.classes
  local number = reader:unsigned(count > 0 and width.unsigned(count) or 0)
  fault.unless(number <= count, "out_of_range")
  return manifest.classes[number]
end

---@param reader cityrp.Reader
---@param entry cityrp.Entry
local function read_value(reader, entry)
  local start = reader.position
  entry.value = encoding.read_value(entry.var.codec, reader)
  if entry.var.keeps_bits and entry.value ~= nil then entry.encoded = reader:run_since(start) end
end

---@param reader cityrp.Reader
---@param entry cityrp.Entry
local function read_patch(reader, entry)
  entry.patch = patch.read(entry.var.codec, reader)
end

---Reads `count` var entries into a step.
---@param reader cityrp.Reader
---@param manifest cityrp.Manifest
---@param step cityrp.Step
---@param count integer
---@return cityrp.Step step
local function read_entries(reader, manifest, step, count)
  local last_id = -1
  step.entries = {}
  for position = 1, count do
    local var = find_var(manifest, reader:unsigned(manifest.id_bits), step.index, step.op == "emit")
    fault.unless(var.id > last_id, "out_of_order")
    local entry = { var = var }
    if not reader:flag() then read_value(reader, entry) end
    step.entries[position], last_id = entry, var.id
  end
  return step
end

---@param reader cityrp.Reader
---@param manifest cityrp.Manifest
---@param steps cityrp.Step[] gains one step for each place
---@param read_body fun(reader: cityrp.Reader, manifest: cityrp.Manifest, index?: integer): cityrp.Step
local function read_places(reader, manifest, steps, read_body)
  local following = 0
  local gap = reader:golomb(2)
  while gap > 0 do
    local place = following + gap - 1
    fault.unless(place <= 2 ^ manifest.entity_bits, "out_of_range")
    steps[#steps + 1] = read_body(reader, manifest, place > 0 and place - 1 or nil)
    following, gap = place + 1, reader:golomb(2)
  end
end

---@param reader cityrp.Reader
---@param manifest cityrp.Manifest
---@param index? integer
---@return cityrp.Step
local function read_removal(reader, manifest, index)
  fault.unless(index, "out_of_range")
  return { op = "remove", index = index, out_of_view = manifest.has_calls and reader:flag() or nil }
end

---@param reader cityrp.Reader
---@param manifest cityrp.Manifest
---@param index? integer
---@return cityrp.Step
local function read_creation(reader, manifest, index)
  fault.unless(index, "out_of_range")
  if manifest:is_player(index) then
    return { op = "create", index = index, user_id = reader:unsigned(manifest.user_id_bits) }
  end
  return { op = "create", index = index, class = read_class(reader, manifest) }
end

---@param read_body? fun(reader: cityrp.Reader, entry: cityrp.Entry)
---@return fun(reader: cityrp.Reader, manifest: cityrp.Manifest, index?: integer): cityrp.Step
local function group_reader(read_body)
  return function(reader, manifest, index)
    local step = { op = "set", index = index, entries = {} }
    if manifest.external and manifest:is_player(index) then step.user_id = reader:unsigned(manifest.user_id_bits) end
    local following = 0
    for position = 1, reader:golomb(0) + 1 do
      local var = find_var(manifest, following + reader:golomb(2), index, false, read_body == read_patch)
      local entry = { var = var }
      if read_body then read_body(reader, entry) end
      step.entries[position], following = entry, var.id + 1
    end
    return step
  end
end

local read_clears, read_sets, read_patches = group_reader(), group_reader(read_value), group_reader(read_patch)

---@type table<string, fun(reader: cityrp.Reader, manifest: cityrp.Manifest): table>
local BODIES = {}

function BODIES.Manifest(reader)
  local last = reader:flag()
  fault.unless(reader:unsigned(3) == 0, "unsupported_version")
  return { last = last, part = reader:blob() }
end

function BODIES.Batch(reader, manifest)
  local last, steps = reader:flag(), {}
  if reader:flag() then
    read_places(reader, manifest, steps, read_removal)
    read_places(reader, manifest, steps, read_creation)
    read_places(reader, manifest, steps, read_clears)
  end
  read_places(reader, manifest, steps, read_sets)
  return { last = last, steps = steps }
end

function BODIES.Patch(reader, manifest)
  fault.unless(manifest.has_patches, "unknown_kind")
  local last, steps = reader:flag(), {}
  read_places(reader, manifest, steps, read_patches)
  return { last = last, steps = steps }
end

function BODIES.Resync(reader, manifest)
  local steps = {}
  while reader:flag() do
    local index, user_id = read_index_header(reader, manifest)
    local mode = reader:unsigned(2)
    fault.unless(mode < CREATION or (mode == CREATION and index), "out_of_range")
    if mode == CREATION then
      local class = not user_id and read_class(reader, manifest) or nil
      steps[#steps + 1] = { op = "create", index = index, user_id = user_id, class = class }
    end
    local step = { op = mode == PARTIAL and "set" or "replace", index = index, user_id = user_id }
    steps[#steps + 1] = read_entries(reader, manifest, step, reader:golomb(0))
  end
  return { steps = steps, bootstrap_end = reader:flag() }
end

function BODIES.Update(reader, manifest)
  local index, user_id = read_index_header(reader, manifest)
  return { steps = { read_entries(reader, manifest, { op = "emit", index = index, user_id = user_id }, 1) } }
end

function BODIES.Settled(reader, manifest)
  local var = find_var(manifest, reader:unsigned(manifest.id_bits), manifest.own_index, false)
  local sequence = reader:unsigned(16)
  return { var = var, sequence = sequence, refusal = reader:flag() and reader:text() or nil }
end

function BODIES.Answer(reader, manifest)
  fault.unless(manifest.has_calls, "unknown_kind")
  local answer = { type = ANSWERS[reader:unsigned(3)] }
  fault.unless(answer.type, "out_of_range")
  if answer.type == "settled" then
    answer.entity = reader:flag() and reader:unsigned(manifest.entity_bits) or nil
    answer.var = find_var(manifest, reader:unsigned(manifest.id_bits), answer.entity or manifest.own_index, false)
  elseif answer.type == "ownership" then
    answer.entity = reader:unsigned(manifest.entity_bits)
    fault.unless(not manifest:is_player(answer.entity), "out_of_range")
    answer.owned = reader:flag()
  else
    answer[answer.type == "dropped" and "events" or "call"] = reader:number()
  end
  if answer.type == "refused" then answer.reason = reader:text() end
  if answer.type == "replied" then
    local id = reader:unsigned(manifest.id_bits)
    fault.unless(not (manifest.vars[id + 1] or {}).client_owned, "wrong_role")
    answer.var = find_var(manifest, id, manifest.own_index, true)
    if not reader:flag() then answer.value = encoding.read_value(answer.var.codec, reader) end
  end
  return answer
end

function BODIES.Goodbye(reader)
  local code = reader:unsigned(8)
  return { code = code, text = reader:text() }
end

---@param data string
---@param manifest? cityrp.Manifest
---@param room? number the most memory that its values may take
---@return cityrp.Message? message nil for one that needs a manifest when there is none
function inbound.read(data, manifest, room)
  local reader = Reader.new(data, nil, room)
  local number = reader:unsigned(4)
  local kind = KINDS[number]
  if not manifest and NEEDS_MANIFEST[number] then return nil end
  fault.unless(#data <= MAX_MESSAGE_BYTES, "too_long")
  fault.unless(kind, "unknown_kind")
  local message = BODIES[kind](reader, manifest)
  reader:finish()
  message.kind = kind
  return message
end

return inbound
