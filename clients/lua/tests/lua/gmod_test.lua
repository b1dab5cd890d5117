-- Loads the client with `include`, in a mock of the few parts of Garry's Mod that the binding calls.
-- The mock follows wiki.facepunch.com/gmod.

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

-- Vectors and angles are userdata that can be changed, and `type` gives their class. Colors are tables.
local function mock_values(globals)
  local classes, color = setmetatable({}, { __mode = "k" }), {}
  local function userdata(class, fields)
    local object = newproxy(true)
    classes[object], getmetatable(object).__index, getmetatable(object).__newindex = class, fields, fields
    return object
  end
  function globals.type(subject) return classes[subject] or type(subject) end
  function globals.Vector(x, y, z) return userdata("Vector", { x = x, y = y, z = z }) end
  function globals.Angle(p, y, r) return userdata("Angle", { p = p, y = y, r = r, x = p, z = r }) end
  function globals.Color(r, g, b, a) return setmetatable({ r = r, g = g, b = b, a = a or 255 }, color) end
  function globals.IsColor(subject) return getmetatable(subject) == color end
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

local function start_game(entities, max_players, credentials)
  local game, hooks, world = { sent = {}, errors = {}, now = 0 }, {}, entity(0)
  local globals = {
    require = false,
    net = mock_net(game),
    hook = { Add = function(name, _, listener) hooks[name] = listener end },
    ents = { GetAll = function() return { world, unpack(entities) } end },
    game = { GetWorld = function() return world end, MaxPlayers = function() return max_players or 4 end },
    RealTime = function() return game.now end,
  }
  function globals.include(path)
    return setfenv(assert(loadfile(CLIENT_ROOT .. "/" .. path)), globals)()
  end
  -- A hook that returns a value keeps the game's other hooks from running.
  function game.run_hook(name, ...) expect(hooks[name](...), nil, "the result of " .. name) end
  mock_values(globals)
  setmetatable(globals, { __index = _G })

  local cityrp = globals.include("cityrp.lua")
  expect(rawget(globals, "CITYRP_IMPORT"), nil, "a global that is left behind")
  game.globals, game.cityrp, game.client = globals, cityrp, cityrp.new()
  game.client:on("error", function(text) table.insert(game.errors, text) end)
  cityrp.attach_to_gmod(game.client, CHANNEL, credentials)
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

function tests.credentials_are_presented_or_their_fault_is_reported()
  expect(start_game({}, nil, "key").sent, { "11000000006000103000b0569607" })
  local game = start_game({}, nil, ("x"):rep(4097))
  expect({ game.sent, game.errors }, { {}, { "the credentials have 4097 bytes, and the most is 4096" } })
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

local CREATE_0_2_AND_90 = "5407201f148044bc02ae14004f4b3d1609"
local ASK_FOR_90 = "1500a005"

-- Entity 90 is owned by player 2.
local function game_with_a_door(manifests)
  local door, owner = entity(90), entity(2, 41)
  local game = start_game({ entity(1, 40), owner, door })
  game.deliver(manifests.external)
  game.deliver(CREATE_0_2_AND_90)
  expect(game.client:get(90, "owner"), 2)
  game.run_hook("Think")
  support.drain(game.sent)
  return game, door, owner
end

function tests.an_entity_that_comes_into_view_is_asked_for_once(manifests)
  local game, door = game_with_a_door(manifests)
  game.run_hook("NotifyShouldTransmit", door, false)
  game.run_hook("NotifyShouldTransmit", entity(-1), true)
  game.run_hook("Think")
  expect(game.sent, {})
  game.run_hook("NotifyShouldTransmit", door, true)
  game.run_hook("NotifyShouldTransmit", door, true)
  game.run_hook("Think")
  expect({ game.sent, game.errors }, { { ASK_FOR_90 }, {} })
end

function tests.a_full_update_removes_nothing(manifests)
  for _, hook in ipairs({ "NetworkEntityCreated", "NotifyShouldTransmit" }) do
    for _, is_same_object in ipairs({ true, false }) do
      local game, door, owner = game_with_a_door(manifests)
      local vars, calls = game.client:vars(90), 0
      for _, name in ipairs({ "added", "removed", "change" }) do
        game.client:on(name, function() calls = calls + 1 end)
      end
      game.run_hook("EntityRemoved", owner, true)
      game.run_hook("EntityRemoved", door, true)
      expect(game.client:get(90, "owner"), 2)

      door = is_same_object and door or entity(90)
      game.run_hook(hook, door, true)
      game.run_hook("Think")
      expect({ game.client:vars(90), calls, game.sent, game.errors }, { vars, 0, { ASK_FOR_90 }, {} })
      game.run_hook("EntityRemoved", door, false)
      expect(game.client:entities(), { 0, 1, 2 })
    end
  end
end

function tests.a_slot_can_change_hands_during_a_full_update(manifests)
  local game, _, owner = game_with_a_door(manifests)
  game.run_hook("EntityRemoved", owner, true)
  game.run_hook("NetworkEntityCreated", entity(2, 42))
  expect({ game.client:entity(2), game.client:get(90, "owner") }, { { user_id = 42 } })
end

function tests.an_entity_that_ends_during_a_full_update_goes_with_the_servers_removal(manifests)
  local removal = { op = "remove", index = 90 }
  for _, is_removal_first in ipairs({ true, false }) do
    local game, door = game_with_a_door(manifests)
    if is_removal_first then game.client.world:apply(removal) end
    game.run_hook("EntityRemoved", door, true)
    if not is_removal_first then game.client.world:apply(removal) end
    expect(game.client:entities(), { 0, 1, 2 })
    game.run_hook("NetworkEntityCreated", entity(90))
    expect({ game.client:vars(90), game.errors }, { {}, {} })
  end
end

function tests.a_layout_that_is_not_the_games_is_reported(manifests)
  local game = start_game({ entity(1, 40), entity(9000) }, 32)
  game.deliver(manifests.external)
  game.run_hook("NetworkEntityCreated", entity(5, 41))
  expect(game.errors, {
    "the server's max_players is 4, and must equal game.MaxPlayers(), which is 32",
    "entity 9000 gets no vars: no entity can have that index",
    "entity 5 gets no vars: no player can have that index",
  })

  game = start_game({ entity(1, 40) }, 32)
  game.deliver(manifests.managed)
  game.run_hook("NetworkEntityCreated", entity(33))
  expect(game.errors, {}, "when the server manages the entities")
end

function tests.the_games_vectors_angles_and_colors_can_be_written(manifests)
  local game = start_game({})
  local globals, client = game.globals, game.client
  local position = globals.Vector(1, 2, 3)
  client:set("vector", position)
  position.x = 9
  local refusals = {}
  client:on("refused", function(_, reason) table.insert(refusals, reason) end)
  game.deliver(manifests.game_values)
  expect(refusals, {})
  expect({ client:set("normal", globals.Vector(0, 0, 1)) }, { true })
  expect({ client:set("angle", globals.Angle(4, 5, 6)) }, { true })
  expect({ client:set("color", globals.Color(7, 8, 9)) }, { true })
  expect({ client:set("auto", { position, globals.Angle(4, 5, 6), globals.Color(7, 8, 9) }) }, { true })
  expect(client:set("vector", globals.Angle(4, 5, 6)), false)

  local angle, color = { p = 4, y = 5, r = 6 }, { r = 7, g = 8, b = 9, a = 255 }
  local vars = client:vars(1)
  expect(vars, {
    vector = { x = 1, y = 2, z = 3 }, normal = { x = 0, y = 0, z = 1 }, angle = angle, color = color,
    auto = { { x = 9, y = 2, z = 3 }, angle, color },
  })
  for number, kind in ipairs({ "vector", "angle", "color" }) do
    expect(game.cityrp.kind(vars.auto[number]), kind)
  end
end

return tests
