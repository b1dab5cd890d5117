-- What the Rust client has no twin for: hooks, bounds, and bad arguments.

local cityrp = require("cityrp")
local encoding = require("cityrp.encoding")
local fault = require("cityrp.fault")
local outbound = require("cityrp.outbound")
local Reader = require("cityrp.reader")
local support = require("support")
local tagged = require("cityrp.tagged")

local expect, from_hex = support.expect, support.from_hex

local HOUR_IS_9 = from_hex("d73605")
local CHAT_ON_PLAYER_2 = from_hex("b3520080404b03")
local TABLE_ON_ENTITY_0 = from_hex("d736adab2e0ca08a102144080001")
local CREATE_0_2_AND_90 = from_hex("5407201f148044bc02ae14004f4b3d1609")

local tests = {}

local function ready_client(manifest, options)
  local client, sent = support.connect(options)
  assert(client:receive(from_hex(manifest)))
  support.drain(sent)
  return client, sent
end

local function record(client, hook)
  local calls = {}
  assert(client:on(hook, function(...) calls[#calls + 1] = { ... } end))
  return calls
end

function tests.a_change_is_reported_once_with_the_default_as_its_old_value(manifests)
  local client = ready_client(manifests.managed)
  local changes = record(client, "change")
  client:receive(HOUR_IS_9)
  client:receive(HOUR_IS_9)
  expect(changes, { { nil, "hour", 9, 8 } })
end

function tests.a_hook_that_fails_stops_nothing(manifests)
  local client = ready_client(manifests.managed)
  client:on("change", function() error("broken", 0) end)
  client:on("error", function() error("broken too", 0) end)
  local changes, errors = record(client, "change"), record(client, "error")
  expect({ client:receive(HOUR_IS_9) }, { true })
  expect(#changes, 1)
  expect(errors, { { "change hook: broken" } })
end

function tests.a_hook_sees_the_whole_message_and_may_call_back(manifests)
  local client, sent = ready_client(manifests.managed)
  local owners = {}
  client:on("added", function(index)
    owners[index] = client:get(90, "owner")
    if index == 0 then client:command("say", "yo") end
  end)
  client:receive(CREATE_0_2_AND_90)
  expect(owners, { [0] = 2, [2] = 2, [90] = 2 })
  expect(sent, { "16006044de1b" })
end

function tests.changing_what_get_gave_changes_no_state(manifests)
  local client = ready_client(manifests.managed)
  client:receive(CREATE_0_2_AND_90)
  client:receive(TABLE_ON_ENTITY_0)
  client:get(0, "tag").a[1] = "changed"
  client:vars(0).tag.a[2] = "changed"
  expect(client:get(0, "tag"), { a = { 1, 2 } })
end

function tests.the_pending_buffer_is_bounded(manifests)
  local function events_kept(count)
    local client = ready_client(manifests.external, { pending_bytes = 4096 })
    local events = record(client, "event")
    for _ = 1, count do
      assert(client:receive(CHAT_ON_PLAYER_2))
    end
    assert(client:add_player(2, 41))
    return #events
  end
  expect(events_kept(10), 10)
  assert(events_kept(5000) < 4096 / 64)
end

function tests.too_much_state_closes_the_connection(manifests)
  local client = ready_client(manifests.managed, { state_bytes = 80 })
  local closed = record(client, "closed")
  assert(client:receive(CREATE_0_2_AND_90))
  expect({ client:receive(HOUR_IS_9) }, { false, "too_large" }, "small values that add up")
  expect(closed, { { "too_large", 6 } })

  client = ready_client(manifests.managed, { state_bytes = 100 })
  expect({ client:receive(TABLE_ON_ENTITY_0) }, { false, "too_large" }, "one message")
  expect(client:vars(nil), {})
end

function tests.writes_before_the_manifest_are_bounded_and_checked_later(manifests)
  local client, sent = support.connect()
  local refused = record(client, "refused")
  for number = 1, 2000 do
    assert(client:set("typing", number))
  end
  for _ = 1, 1023 do
    assert(client:command("say", "x"))
  end
  expect(client:command("say", "x"), false)
  assert(client:receive(from_hex(manifests.managed)))
  expect(#sent, 2 + 1023)
  expect(refused, { { "typing", "expected a whole number from 0 to 3" } })
end

local function oddities()
  local cycle, explosive = {}, {}
  cycle[1] = cycle
  for _ = 1, 30 do
    explosive = { explosive, explosive, explosive }
  end
  return { cycle, explosive, print, 0 / 0, -1.5, 1 / 0, "\255\0", true, { [{}] = 1 }, cityrp.vector("x") }
end

function tests.no_argument_raises_an_error(manifests)
  local methods = { "set", "command", "get", "vars", "entity", "add_entity", "add_player", "remove_entity", "flush" }
  methods[#methods + 1], methods[#methods + 2] = "suspend_entity", "request_resync"
  for _, client in ipairs({ support.connect(), (ready_client(manifests.external)) }) do
    client:on("refused", function() end)
    for _, odd in ipairs(oddities()) do
      for _, method in ipairs(methods) do
        client[method](client, odd, odd)
        client[method](client)
      end
      if client:session() then expect(client:set("typing", odd), false) end
    end
    expect({ client:receive(nil) }, { false, "expected a string" })
    assert(client:receive(from_hex(manifests.external)))
    expect(client:entities(), { 1 })
    expect(client:vars(1), {})
  end
end

function tests.auto_refuses_what_it_cannot_hold()
  local auto = tagged.codecs({ entity_bits = 13, max_players = 128 })
  local held = {}
  for position, odd in ipairs(oddities()) do
    local ok, _, refused = fault.catch(encoding.encode, auto, odd)
    assert(ok or refused, "an error that is not a refusal")
    held[position] = ok
  end
  expect(held, { false, false, false, true, true, true, false, true, false, false })
end

function tests.requests_that_do_not_fit_one_message_are_split()
  local indexes, read = {}, {}
  for index = 1, 70000 do
    indexes[index] = index
  end
  local messages = outbound.resync_requests({ entity_bits = 18 }, indexes)
  for _, message in ipairs(messages) do
    assert(#message <= 65533)
    local reader = Reader.new(message)
    expect(reader:unsigned(4), 5)
    for _ = 1, reader:unsigned(16) do
      read[#read + 1] = reader:unsigned(18)
    end
    reader:finish()
  end
  expect(#messages, 3)
  expect(read, indexes)
end

function tests.sequence_numbers_wrap_past_zero(manifests)
  local client, sent = ready_client(manifests.managed)
  for _ = 1, 65536 do
    client:command("say", "yo")
  end
  expect({ sent[65535], sent[65536] }, { "f6ff6f44de1b", "16006044de1b" })
end

function tests.closing_says_goodbye_once(manifests)
  local client, sent = ready_client(manifests.managed)
  client:close("bye")
  client:close("again")
  expect(sent, { "093020965706" })
  expect({ client:set("typing", 1) }, { false, "closed" })
  expect(client:get(nil, "hour"), 8)
end

function tests.a_claim_goes_before_the_goodbye_and_nothing_after_it(manifests)
  local client, sent = ready_client(manifests.managed)
  client:set("typing", 2)
  client:close("bye")
  expect({ client:command("say", "yo") }, { false, "closed" })
  expect({ client:connect(function() end) }, { false, "closed" })
  client:flush(1)
  expect(sent, { "16008004", "093020965706" })
end

function tests.a_held_command_ends_with_its_connection(manifests)
  local client, sent = support.connect()
  client:command("say", "yo")
  client:close("bye")
  client:receive(from_hex(manifests.managed))
  expect(sent, { "1100000000000000", "093020965706" })
end

function tests.a_change_says_whether_it_is_predicted(manifests)
  local client = ready_client(manifests.managed)
  local before, changes = client:get(1, "money"), record(client, "change")
  client:set("money", 5)
  client:flush(0)
  client:flush(2)
  client:set("typing", 2)
  expect({ changes[1], changes[2] }, { { 1, "money", 5, before, true }, { 1, "money", before, 5 } })
  expect(changes[3][5], true)
end

function tests.credentials_go_in_the_first_message_alone(manifests)
  local client, sent = cityrp.new(), {}
  local function send(message) sent[#sent + 1] = message end
  expect({ client:connect(send, ("x"):rep(4097)) }, { false, "the credentials have 4097 bytes, and the most is 4096" })
  expect({ client:connect(send, 7) }, { false, "expected the credentials as a string" })
  assert(client:connect(send, "key"))
  assert(client:receive(from_hex(manifests.managed)))
  expect({ #sent, sent[1], #sent[2] }, { 2, from_hex("11000000006000103000b0569607"), 8 })

  assert(cityrp.new():connect(send, ("\0"):rep(4096)))
  assert(cityrp.new():connect(send, ""))
  expect({ #sent[3], sent[4] }, { 8 + 3 + 4096, from_hex("1100000000000000") })
end

return tests
