-- What goes into a var, and what comes out on each realm.

local support = require("support")

local drain, expect, expect_errors, on = support.drain, support.expect, support.expect_errors, support.on

local tests = {}

function tests.the_games_own_values_arrive_as_such_at_any_depth()
  local engine, ann = support.game(function(Register) Register("any") end)
  local sv, box = engine.sv, engine:spawn("prop_physics")
  local leaves = {
    false, 0, -1, 2 ^ 32, -2 ^ 53, 0.1, 1 / 0, "", "\255", sv.Vector(0.1, -2e6, 3), sv.Vector(0.3, 0.2, 0),
    sv.Angle(1, 400, -3), sv.Color(1, 2, 3, 4), box, ann.ply, sv.game.GetWorld(), {},
  }
  local nested = { deep = { leaves }, [box] = true, [ann.ply] = 1, [2.5] = 0, [true] = 1 }
  for _, value in ipairs({ nested, unpack(leaves) }) do
    sv.game.GetWorld():SetNetVar("any", value)
    engine:tick(2)
    expect({ sv.game.GetWorld():GetNetVar("any", 7), ann.env.game.GetWorld():GetNetVar("any", 7) }, { value, value })
  end
end

function tests.a_number_is_taken_as_the_net_library_takes_it()
  local engine, ann = support.game(function(Register)
    Register("health"):Short()
    Register("tint"):Color()
    Register("speed"):Float()
  end)
  ann.ply:SetNetVar("health", -99.9)
  ann.ply:SetNetVar("tint", { r = 12.7, g = -4, b = 300 })
  ann.ply:SetNetVar("speed", 0.1)
  engine:tick(2)
  for _, ply in ipairs({ ann.ply, ann.env.LocalPlayer() }) do
    expect({ ply:GetNetVar("health"), ply:GetNetVar("tint") }, { -99, engine.sv.Color(12, 0, 255) })
    expect(ply:GetNetVar("speed"), 0.10000000149011612)
  end
end

function tests.a_hook_runs_at_once_and_only_for_a_change()
  local engine, ann = support.game(function(Register) Register("bag"):Table():SetHook("Bag") end)
  local here, there = support.record(engine.sv, "Bag"), support.record(ann.env, "Bag")
  ann.ply:SetNetVar("bag", { 1 })
  ann.ply:SetNetVar("bag", { 1 })
  expect(drain(here), { { ent = ann.ply, new = { 1 } } })
  engine:tick(2)
  local bag = ann.ply:GetNetVar("bag")
  bag[2] = 5
  ann.ply:SetNetVar("bag", bag)
  engine:tick(2)
  ann.ply:SetNetVar("bag", nil)
  engine:tick(2)
  expect(#here, 2)
  expect(there, {
    { ent = ann.ply, new = { 1 } }, { ent = ann.ply, new = { 1, 5 }, old = { 1 } }, { ent = ann.ply, old = { 1, 5 } },
  })
end

function tests.one_change_in_a_large_table_travels_as_a_patch()
  local engine, ann = support.game(function(Register) Register("bag"):SetLocalPlayer() end)
  local bag = {}
  for position = 1, 200 do
    bag[position] = { item = "item " .. position, count = 1 }
  end
  ann.ply:SetNetVar("bag", bag)
  engine:tick(10)
  local before = ann.bytes_received
  bag[150].count = 2
  ann.ply:SetNetVar("bag", bag)
  engine:wait(1)
  expect(ann.env.LocalPlayer():GetNetVar("bag"), bag)
  assert(before > 4000 and ann.bytes_received - before < 24, ann.bytes_received - before)
end

function tests.an_enum_takes_any_values_and_no_others()
  local engine, ann = support.game(function(Register, env)
    Register("side"):SetPlayer():Enum({ env.Vector(1, 0, 0), env.Color(1, 2, 3), "both" }):ClientOwned():Debounce(0.01)
    Register("rank"):Enum({ -3, 100, 100 })
    Register("mood"):Enum({ false, 0.5 })
  end)
  ann.env.cityrp.network.ClientSet("side", ann.env.Color(1, 2, 3))
  ann.ply:SetNetVar("rank", 100)
  ann.ply:SetNetVar("rank", 99)
  ann.ply:SetNetVar("mood", false)
  engine:tick(4)
  local me = ann.env.LocalPlayer()
  expect(ann.ply:GetNetVar("side"), engine.sv.Color(1, 2, 3))
  expect({ me:GetNetVar("rank"), me:GetNetVar("mood") }, { 100, false })
  expect_errors("rank: the value is not one that it can have")
end

function tests.a_custom_codec_uses_the_net_library_even_inside_a_message()
  local engine, ann = support.game(function(Register, env)
    local net = env.net
    Register("small"):Write(net.WriteUInt, 6):Read(net.ReadUInt, 6)
    Register("mixed"):Write(function(it)
      net.WriteEntity(it[1]) net.WriteBool(it[2]) net.WriteString(it[3]) net.WriteVector(it[4]) net.WriteInt(it[5], 9)
      net.WriteData(it[6]) net.WriteUInt64(it[7]) net.WriteDouble(it[8]) net.WriteAngle(it[9])
      net.WriteMatrix(env.Matrix(it[10]))
    end):Read(function()
      return {
        net.ReadEntity(), net.ReadBool(), net.ReadString(), net.ReadVector(), net.ReadInt(9), net.ReadData(2),
        net.ReadUInt64(), net.ReadDouble(), net.ReadAngle(), net.ReadMatrix():ToTable(),
      }
    end)
  end)
  local sv, row, heard = engine.sv, { 1, 2, 3, 4.5 }, nil
  local mixed = {
    ann.ply, true, "hi", sv.Vector(1, 2, 3), -200, "\0z", "76561197960265729", 0.1, sv.Angle(1, 2, 3),
    { row, row, row, row },
  }
  ann.env.net.Receive("own", function(bits) heard = { bits, ann.env.net.ReadUInt(8), ann.env.net.ReadUInt(8) } end)
  sv.util.AddNetworkString("own")
  sv.net.Start("own")
  sv.net.WriteUInt(1, 8)
  ann.ply:SetNetVar("small", 40)
  ann.ply:SetNetVar("mixed", mixed)
  ann.ply:SetNetVar("small", 64)
  sv.net.WriteUInt(2, 8)
  sv.net.Send(ann.ply)
  engine:tick(2)
  expect({ on(ann, ann.ply):GetNetVar("small"), on(ann, ann.ply):GetNetVar("mixed") }, { 40, mixed })
  expect(heard, { 16, 1, 2 })
  expect_errors("small: its :Write() has failed: expected a whole number from 0 to 63")
end

function tests.a_var_without_sync_is_stored_debounced_and_never_sent_late()
  local engine, ann, bob = support.game(function(Register, env)
    Register("shout"):String():SetNoSync():Debounce(0.1):SetHook("Shout")
    Register("whisper"):String():SetNoSync():Filter(function(ent) return ent.listener end):SetHook("Shout")
    env.shouts = support.record(env, "Shout")
  end)
  local box = engine:spawn("prop_physics")
  engine:tick(2)
  for _, text in ipairs({ "a", "b", "c" }) do
    ann.ply:SetNetVar("shout", text)
  end
  engine:wait(0.3)
  ann.ply:SetNetVar("shout", "c")
  engine:wait(0.3)
  expect(drain(bob.env.shouts), { { ent = ann.ply, new = "a" }, { ent = ann.ply, new = "c", old = "a" } })
  expect(drain(ann.env.shouts), engine.sv.shouts)

  box.listener, bob.is_frozen = bob.ply, true
  box:SetNetVar("whisper", "last words")
  engine:remove(box)
  local late = engine:connect()
  engine:tick(10)
  expect({ #ann.env.shouts, bob.env.shouts[1].new, late.env.shouts }, { 0, "last words", {} })
end

function tests.a_var_of_the_server_alone_can_be_read_and_a_wrong_guess_ends()
  local engine, ann = support.game(function(Register, env)
    if env.SERVER then Register("boss"):SetGlobal():Entity() end
    Register("ammo"):SetLocalPlayer():UByte():Predictable():Accessor("Ammo")
  end)
  engine.sv.cityrp.network.SetGlobal("boss", ann.ply)
  ann.ply:SetAmmo(3)
  engine:tick(2)
  expect(ann.env.cityrp.network.GetGlobal("boss"), ann.ply)
  ann.env.LocalPlayer():SetAmmo(0)
  engine:wait(1)
  expect({ ann.env.LocalPlayer():GetAmmo(), ann.ply:GetAmmo() }, { 0, 3 })
  engine:wait(1.1)
  expect(ann.env.LocalPlayer():GetAmmo(), 3)
end

function tests.an_accessor_that_moves_gives_back_the_method_it_replaced()
  local engine, ann = support.game(function(Register) Register("place"):Accessor("Pos"):SetWeapon() end)
  expect(ann.ply:GetPos(), engine.sv.Vector())
  expect(engine:spawn("weapon_pistol"):GetPos("unset"), "unset")
end

return tests
