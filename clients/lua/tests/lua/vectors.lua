-- Runs the files of spec/vectors. Each function takes one, parsed, and gives the number of cases that passed.

local Descriptors = require("cityrp.descriptors")
local encoding = require("cityrp.encoding")
local fault = require("cityrp.fault")
local inbound = require("cityrp.inbound")
local Manifest = require("cityrp.manifest")
local outbound = require("cityrp.outbound")
local patch = require("cityrp.patch")
local Reader = require("cityrp.reader")
local Writer = require("cityrp.writer")
local from_json = require("from_json")
local support = require("support")

local expect, from_hex, null = support.expect, support.from_hex, support.null

local vectors = {}

local function run_cases(cases, check)
  for position, case in ipairs(cases) do
    local ok, problem = fault.catch(check, case)
    if not ok then error(("case %d, %s: %s"):format(position, case.name or case.codec, problem), 0) end
  end
  return #cases
end

function vectors.values(file)
  return run_cases(file.values, function(case)
    local descriptor = Reader.new(from_hex(case.codec_hex))
    local codec = Descriptors.new(descriptor, file.layout):read()
    descriptor:finish()
    local run = case.bits and support.from_bits(case.bits)
    assert(case.write ~= nil or case.read ~= nil or case.fault, "the case checks nothing")
    if case.write ~= nil then
      local ok, written, refused = fault.catch(encoding.encode, codec, from_json.value(codec, case.write))
      if case.unwritable then assert(not ok and refused, "not refused") else expect(written, run, "written") end
    end
    if case.read ~= nil then
      local reader = Reader.new(run.data, run.bits)
      expect(codec.read(reader), from_json.value(codec, case.read), "read")
      expect(reader.position, run.bits, "bits used")
    end
    if case.fault then expect({ fault.catch(encoding.decode, codec, run) }, { false, case.fault, true }, "fault") end
  end)
end

local function describe_step(step)
  if step.op == "remove" then return { op = step.out_of_view and "hide" or "despawn", entity = step.index } end
  if step.op == "create" and step.user_id then return { op = "join", slot = step.index, userid = step.user_id } end
  if step.op == "create" then return { op = "spawn", entity = step.index, class = step.class } end
  local vars = {}
  for _, entry in ipairs(step.entries) do
    vars[entry.var.name] = { entry.value }
  end
  return { op = step.op, entity = step.index, vars = vars }
end

local function expected_op(manifest, op)
  if not op.vars then return op end
  local vars = {}
  for name, json in pairs(op.vars) do
    vars[name] = { from_json.value(manifest.by_name[name].codec, json) }
  end
  return { op = op.op, entity = op.entity, vars = vars }
end

local function check_read(manifest, case)
  local message = inbound.read(from_hex(case.hex), manifest)
  local expected = { kind = case.kind }
  for key, item in pairs(case.means) do
    if item ~= null then expected[key] = item end
  end
  if message.steps then
    message.ops, expected.ops = {}, {}
    for position, step in ipairs(message.steps) do
      message.ops[position] = describe_step(step)
    end
    for position, op in ipairs(case.means.ops) do
      expected.ops[position] = expected_op(manifest, op)
    end
  end
  message.steps, message.var = nil, message.var and message.var.name
  expect(message, expected, "meaning")
end

local function entry_of(manifest, means)
  local var = manifest.by_name[means.var]
  return var, means.value ~= null and encoding.encode(var.codec, from_json.value(var.codec, means.value)) or nil
end

local WRITERS = {
  Sync = function(_, means) return outbound.sync(means.manifest) end,
  ResyncRequest = function(manifest, means) return table.concat(outbound.resync_requests(manifest, means.indexes)) end,
  Goodbye = function(_, means) return outbound.goodbye(means.code, means.text) end,
  ClientSet = function(manifest, means)
    return outbound.client_set(manifest, means.sequence, entry_of(manifest, means))
  end,
  Call = function(manifest, means)
    local target = means.entity ~= null and means.entity or nil
    return outbound.call(manifest, means.call, means.removals, target, entry_of(manifest, means))
  end,
}

local function read_manifest(hex)
  return Manifest.read(inbound.read(from_hex(hex)).part, nil, Manifest.CALLS)
end

local function check_message(file, case)
  local manifest = read_manifest(file.manifests[case.manifest])
  if case.to == "client" then return check_read(manifest, case) end
  expect(support.to_hex(WRITERS[case.kind](manifest, case.means)), case.hex, "written")
end

function vectors.messages(file)
  return run_cases(file.messages, function(case) check_message(file, case) end)
end

local function whole_state(client)
  local state = { globals = client:vars(nil), session = client:session() }
  for _, index in ipairs(client:entities()) do
    state[index] = client:vars(index)
  end
  return state
end

function vectors.refusals(file, options)
  return run_cases(file.refusals, function(case)
    local client, sent = support.connect(options)
    if case.manifest ~= null then assert(client:receive(from_hex(file.manifests[case.manifest]))) end
    local before = whole_state(client)
    support.drain(sent)
    expect({ client:receive(from_hex(case.hex)) }, { false, case.fault }, "fault")
    expect(whole_state(client), before, "state")
    expect(#sent, 1, "messages sent")
    expect(inbound.read(from_hex(sent[1])).code, case.fault == "unsupported_version" and 2 or 1, "goodbye")
    expect({ client:receive(from_hex("5700")) }, { false, "closed" }, "the next message")
  end)
end

local last_call

local function call_on(client, step)
  local name, index = step.set or step.command or step.request or step.predict, step.entity
  local subject = from_json.var(client, name, step.value)
  index = index or client:session().own_index
  if step.set then return client:set_on(index, name, subject) end
  if step.predict then return client:predict(last_call, index, name, subject) end
  local ok, result = client[step.request and "request" or "call"](client, index, name, subject)
  last_call = result
  return ok, not ok and result or nil
end

local function call(client, step)
  if step.entity or step.request or step.predict then return call_on(client, step) end
  if step.receive then return client:receive(from_hex(step.receive)) end
  if step.flush then return client:flush(step.flush) end
  if step.set then return client:set(step.set, from_json.var(client, step.set, step.value)) end
  if step.command then return client:command(step.command, from_json.var(client, step.command, step.value)) end
  if step.spawn then return client:add_entity(step.spawn) end
  if step.join then return client:add_player(step.join, step.userid) end
  return client:remove_entity(step.despawn)
end

function vectors.connections(file)
  return run_cases(file.connections, function(case)
    local options = { prediction_timeout = file.prediction_timeout, pending_ttl = file.pending_ttl }
    options.calls = case.offers == Manifest.CALLS
    local client, sent = support.connect(options)
    local reports = support.record_reports(client)
    for position, step in ipairs(case.steps) do
      local what = "step " .. position
      expect({ call(client, step) }, { true }, what)
      expect(support.drain(sent), step.sent, what .. ", sent")
      expect(support.drain(reports), from_json.reports(client, step.reported), what .. ", reported")
      from_json.expect_state(client, step.state, what)
    end
  end)
end

local function only(cases, is_kept)
  local kept = {}
  for _, case in ipairs(cases) do
    if is_kept(case) then kept[#kept + 1] = case end
  end
  assert(kept[1], "no case is left")
  return kept
end

-- The cases of `calls` without `ticks`. No Lua client counts past 2^53, so it writes no such number.
function vectors.features(file)
  run_cases(only(file.messages, function(case)
    return case.manifest == "calls" and (case.to == "client" or case.means.call < 2 ^ 53)
  end), function(case) check_message(file, case) end)
  local function lacks_ticks(case) return inbound.read(from_hex(case.hex)).part:byte(2) % 2 == 0 end
  run_cases(only(file.extensions, lacks_ticks), function(case)
    local requests = {}
    for _, var in ipairs(read_manifest(case.hex).vars) do
      requests[#requests + 1] = var.is_request and var.name or nil
    end
    expect(requests, case.requests)
  end)
  file.refusals = only(file.refusals, function(case)
    return case.to == "client" and (case.manifest == "calls" or case.manifest == null)
  end)
  vectors.refusals(file, { calls = true })
  file.connections = only(file.connections, function(case) return case.offers == Manifest.CALLS end)
  vectors.connections(file)
  return run_cases(file.numbers, function(case)
    local run, number, writer = support.from_bits(case.bits), tonumber(case.number), Writer.new()
    expect(select(2, fault.catch(Reader.number, Reader.new(run.data, run.bits))), case.fault or number)
    if case.fault or number > 2 ^ 63 then return end
    writer:number(number)
    expect(writer:finish(), run)
  end)
end

local function follow_patches(file, case)
  local client = support.connect({ patches = true })
  assert(client:receive(from_hex(file.manifests[case.manifest])))
  for position, step in ipairs(case.steps) do
    local what, before = "step " .. position, whole_state(client)
    expect({ call(client, step) }, { not step.fault, step.fault }, what)
    if step.fault then expect(whole_state(client), before, what) end
    if step.state then from_json.expect_state(client, step.state, what) end
  end
end

function vectors.patches(file)
  assert(run_cases(file.connections, function(case) follow_patches(file, case) end) > 0)
  return run_cases(file.patches, function(case)
    local codec = Descriptors.new(Reader.new(from_hex(case.codec_hex)), { entity_bits = 13, max_players = 128 }):read()
    local edit = support.from_bits(case.patch)
    local _, outcome = fault.catch(function()
      expect(patch.read(codec, Reader.new(edit.data, edit.bits)), edit, "bits used")
      local new = patch.apply(codec, support.from_bits(case.old), edit)
      encoding.decode(codec, new)
      return new
    end)
    expect(outcome, case.fault or support.from_bits(case.new), "outcome")
  end)
end

return vectors
