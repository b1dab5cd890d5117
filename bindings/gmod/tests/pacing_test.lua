-- The engine drops a client for whom it has 256 KB queued.

local support = require("support")

local expect, on = support.expect, support.on

local MOST_QUEUED = 128 * 1000

local tests = {}

local function declare(Register)
  Register("label"):String()
  Register("place"):Vector()
  Register("owner"):Entity()
end

function tests.the_mock_drops_a_client_that_is_sent_too_much()
  local engine, ann = support.game(declare)
  local net = engine.sv.net
  engine.sv.util.AddNetworkString("bulk")
  for _ = 1, 5 do
    net.Start("bulk")
    net.WriteData(("x"):rep(65533))
    assert(not pcall(net.WriteBit, true))
    net.Send(ann.ply)
  end
  expect(ann.record.kick, "reliable channel overflowed")
end

function tests.a_join_into_6000_entities_never_nears_the_overflow()
  local engine, entities = support.start(function(env) declare(env.cityrp.network.Register) end), {}
  local function label(number) return ("%d %s"):format(number, ("x"):rep(80)) end
  for number = 1, 6000 do
    local ent = engine:spawn("prop_physics", 0, 100 + number)
    ent:SetNetVar("label", label(number))
    ent:SetNetVar("place", engine.sv.Vector(number, 0.5, -number))
    ent:SetNetVar("owner", entities[number - 1])
    entities[number] = ent
  end
  local clients, welcomed = { engine:connect(nil, 80000), engine:connect(nil, 1000000) }, 0
  engine.sv.util.AddNetworkString("welcome")
  for _, client in ipairs(clients) do
    engine.sv.cityrp.network.WaitForPlayer(client.ply, function(ply)
      engine.sv.net.Start("welcome")
      engine.sv.net.Send(ply)
    end)
    client.env.net.Receive("welcome", function()
      for number, ent in ipairs(entities) do
        local copy = on(client, ent)
        expect({ copy:GetNetVar("label"), copy:GetNetVar("place").z }, { label(number), -number })
        expect(copy:GetNetVar("owner"), entities[number - 1])
      end
      welcomed, client.seconds = welcomed + 1, engine.time - 1000
    end)
  end
  engine:tick(5)
  -- Nothing comes or goes from here on, and a snapshot of so many is slow.
  clients[1].is_frozen, clients[2].is_frozen = true, true
  engine:wait(30)
  expect(welcomed, 2)
  for _, client in ipairs(clients) do
    print(("  at %d B/s: %d bytes, at most %d queued, complete after %.1f s")
      :format(client.rate, client.bytes_received, client.most_queued, client.seconds))
    assert(not client.record.kick and client.most_queued < MOST_QUEUED and client.bytes_received > 512 * 1024)
  end
end

function tests.a_client_that_stalls_under_the_largest_values_catches_up()
  local engine, ann, bob = support.game(declare)
  local function label(round) return string.char(64 + round):rep(64990) end
  ann.is_stalled, bob.rate = true, 1e7
  for round = 1, 20 do
    ann.ply:SetNetVar("label", label(round))
    bob.ply:SetNetVar("label", label(round):sub(1, round * 3000))
    engine:tick(3)
  end
  expect(on(bob, ann.ply):GetNetVar("label") == label(20), true, "the other client keeps up")
  ann.is_stalled = false
  engine:wait(6)
  assert(ann.env.LocalPlayer():GetNetVar("label") == label(20))
  expect(#on(ann, bob.ply):GetNetVar("label"), 60000)
  assert(ann.most_queued < MOST_QUEUED and ann.bytes_received < bob.bytes_received / 4)
end

return tests
