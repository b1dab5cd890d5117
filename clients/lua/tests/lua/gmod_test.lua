-- Loads the client with `include`, in a mock of the few parts of Garry's Mod that the binding calls.

local support = require("support")

local expect, from_hex = support.expect, support.from_hex

local CHANNEL = "netvars"

local tests = {}

local function entity(index, user_id)
  return {
    EntIndex = function() return index end,
    IsPlayer = function() return user_id ~= nil end,
    UserID = function() return user_id end,
  }
end

local function mock_net(game)
  local receivers, incoming, outgoing = {}, nil, nil
  function game.deliver(hex)
    -- As in the game, reading too far gives the bytes of what follows.
    incoming = from_hex(hex) .. "the next message"
    receivers[CHANNEL](#hex * 4)
  end
  return {
    Receive = function(channel, receiver) receivers[channel] = receiver end,
    ReadData = function(count) return incoming:sub(1, count) end,
    Start = function(channel)
      assert(channel == CHANNEL and not outgoing)
      outgoing = ""
    end,
    WriteData = function(data, count) outgoing = outgoing .. data:sub(1, count) end,
    SendToServer = function()
      table.insert(game.sent, support.to_hex(outgoing))
      outgoing = nil
    end,
  }
end

local function start_game(entities)
  local game, hooks, world = { sent = {}, now = 0 }, {}, entity(0)
  local globals = {
    require = false,
    net = mock_net(game),
    hook = { Add = function(name, _, listener) hooks[name] = listener end },
    ents = { GetAll = function() return { world, unpack(entities) } end },
    game = { GetWorld = function() return world end },
    RealTime = function() return game.now end,
  }
  function globals.include(path)
    return setfenv(assert(loadfile(CLIENT_ROOT .. "/" .. path)), globals)()
  end
  function game.run_hook(name, ...) hooks[name](...) end
  setmetatable(globals, { __index = _G })

  local cityrp = globals.include("cityrp.lua")
  expect(rawget(globals, "CITYRP_IMPORT"), nil, "a global that is left behind")
  game.client = cityrp.new()
  cityrp.attach_to_gmod(game.client, CHANNEL)
  return game
end

function tests.the_handshake_state_and_claims_go_through_net(manifests)
  local game = start_game({ entity(1, 40), entity(77) })
  expect(support.drain(game.sent), { "1100000000000000" })
  game.deliver(manifests.managed)
  expect(support.drain(game.sent), { "1100001000000000" })
  game.deliver("d73605")
  expect(game.client:get(nil, "hour"), 9)

  game.run_hook("NetworkEntityCreated", entity(90))
  expect(game.client:entities(), { 1 }, "entities that the server manages")
  game.client:set("typing", 2)
  game.run_hook("Think")
  expect(game.sent, { "16008004" })
end

function tests.think_ends_a_prediction(manifests)
  local game = start_game({})
  game.deliver(manifests.managed)
  game.client:set("money", 5)
  game.run_hook("Think")
  expect(game.client:vars(1), { money = 5 })
  game.now = 2
  game.run_hook("Think")
  expect(game.client:vars(1), {})
end

function tests.the_engine_adds_and_drops_entities(manifests)
  local game = start_game({ entity(1, 40), entity(-1) })
  game.deliver(manifests.external)
  game.deliver("74fdff2b14")
  support.drain(game.sent)

  local old, new = entity(90), entity(90)
  game.run_hook("NetworkEntityCreated", old)
  game.run_hook("NetworkEntityCreated", entity(2, 65535))
  game.run_hook("Think")
  expect(game.sent, { "250020a005" })
  expect(game.client:vars(2), { typing = 1 })

  game.run_hook("NetworkEntityCreated", new)
  game.run_hook("EntityRemoved", old)
  expect(game.client:entities(), { 0, 1, 2, 90 }, "after the late removal of an index's last entity")
  game.run_hook("EntityRemoved", new)
  expect(game.client:entities(), { 0, 1, 2 })
end

function tests.a_short_message_does_not_borrow_from_the_next(manifests)
  for _, hex in ipairs({ "d736", "" }) do
    local game, closed = start_game({}), nil
    game.client:on("closed", function(text) closed = text end)
    game.deliver(manifests.managed)
    game.deliver(hex)
    expect(closed, "ended_early")
  end
end

return tests
