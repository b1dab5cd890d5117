-- Entities and players that come, go, and pass out of sight.

local support = require("support")

local drain, expect, on = support.drain, support.expect, support.on

local tests = {}

local function declare(Register, env)
  Register("label"):String():SetHook("Label")
  Register("target"):Entity()
  Register("any")
  Register("seen"):UByte():SendPVS()
  Register("heard"):UByte():SendPAS()
  env.labels = support.record(env, "Label")
end

function tests.values_and_snapshots_arrive_in_either_order()
  local engine, ann = support.game(declare)
  ann.is_frozen = true
  local box = engine:spawn("prop_physics")
  box:SetNetVar("label", "early")
  ann.ply:SetNetVar("target", box)
  ann.ply:SetNetVar("any", { box })
  engine:tick(5)
  local at_creation
  ann.env.hook.oldest_first = true
  ann.env.hook.Add("OnEntityCreated", "test", function(ent) at_creation = ent:GetNetVar("label") end)
  ann.is_frozen = false
  engine:tick(1)
  local me = ann.env.LocalPlayer()
  expect({ at_creation, me:GetNetVar("target"), me:GetNetVar("any") }, { "early", box, { box } })
end

function tests.an_index_never_passes_to_the_next_entity()
  local engine, ann, bob = support.game(declare)
  local box = engine:spawn("prop_physics")
  local index = box:EntIndex()
  box:SetNetVar("label", "old")
  ann.ply:SetNetVar("target", box)
  ann.ply:SetNetVar("any", { box, [box] = 1, ann.ply })
  bob.ply:SetNetVar("any", box)
  engine:tick(4)
  ann.is_frozen = true
  engine:remove(box)
  engine:tick(2)
  local heir = engine:spawn("prop_physics", 0, index)
  ann.is_frozen = false
  local late = engine:connect()
  engine:tick(10)
  local expected = { any = { engine.sv.game.GetWorld(), ann.ply } }
  for _, env in ipairs({ engine.sv, ann.env, bob.env, late.env }) do
    local first, second = env.Entity(1), env.Entity(2)
    expect({ any = first:GetNetVar("any"), first:GetNetVar("target"), second:GetNetVar("any") }, expected)
    expect(env.Entity(heir:EntIndex()):GetNetVar("label"), nil)
  end
end

function tests.an_heir_that_the_engine_brings_before_the_messages_ends_up_with_its_own_values()
  local engine, ann = support.game(declare)
  local box = engine:spawn("prop_physics")
  box:SetNetVar("label", "old")
  engine.sv.cityrp.network.Flush()
  local index = box:EntIndex()
  engine:remove(box)
  engine.sv.cityrp.network.Flush()
  local heir = engine:spawn("prop_physics", 0, index)
  heir:SetNetVar("any", 5)
  engine:tick(5)
  expect({ on(ann, heir):GetNetVar("label"), on(ann, heir):GetNetVar("any") }, { nil, 5 })
end

function tests.an_entity_keeps_its_vars_through_the_hooks_of_its_removal()
  for _, oldest_first in ipairs({ false, true }) do
    local read = {}
    local engine, ann = support.game(declare)
    for _, env in ipairs({ engine.sv, ann.env }) do
      env.hook.oldest_first = oldest_first
      env.hook.Add("EntityRemoved", "test", function(ent)
        read[#read + 1] = ent:GetNetVar("label")
        if env.SERVER then ent:SetNetVar("any", 1) end
      end)
    end
    local box = engine:spawn("prop_physics")
    box:SetNetVar("label", "last")
    engine:tick(4)
    local copy = on(ann, box)
    ann.is_frozen = true
    engine:remove(box)
    engine:tick(4)
    ann.is_frozen = false
    engine:tick(2)
    expect({ read, #ann.env.labels, box:GetNetVar("label"), copy:GetNetVar("label") }, { { "last", "last" }, 1 })
    if not oldest_first then engine:shut_down() end
  end
end

function tests.another_addons_hook_can_keep_ours_from_running()
  local engine, ann, bob = support.game(function(Register, env)
    declare(Register, env)
    for _, name in ipairs(env.SERVER and { "OnEntityCreated", "EntityRemoved", "PlayerInitialSpawn" } or {}) do
      env.hook.Add(name, "greedy", function() return true end)
    end
  end)
  local box = engine:spawn("prop_physics")
  box:SetNetVar("label", "found")
  bob.ply:SetNetVar("label", "bob")
  ann.ply:SetNetVar("target", box)
  engine:tick(4)
  expect(on(ann, box):GetNetVar("label"), "found")
  engine:remove(box)
  engine:disconnect(bob)
  local heir = engine:connect()
  engine:tick(130)
  expect({ ann.env.LocalPlayer():GetNetVar("target"), on(ann, heir.ply):GetNetVar("label") }, {})
end

function tests.a_slot_passes_on_with_nothing_of_its_last_player()
  local engine, ann, bob = support.game(function(Register) Register("pin"):SetLocalPlayer() Register("job") end)
  bob.ply:SetNetVar("pin", 1234)
  bob.ply:SetNetVar("job", "thief")
  engine.sv.cityrp.network.Flush()
  engine:disconnect(bob)
  local heir, bot = engine:connect(), engine:add_bot()
  bot:SetNetVar("job", "dummy")
  engine:tick(10)
  expect({ heir.ply:EntIndex(), heir.env.LocalPlayer():GetNetVar("pin"), on(ann, heir.ply):GetNetVar("job") }, { 2 })
  expect(on(heir, bot):GetNetVar("job"), "dummy")
end

function tests.a_full_update_loses_nothing()
  local engine, ann = support.game(declare)
  local near, far = engine:spawn("prop_physics"), engine:spawn("prop_physics")
  near:SetNetVar("label", "near")
  far:SetNetVar("label", "far")
  ann.ply:SetNetVar("target", near)
  ann.ply:SetNetVar("any", { far })
  engine:tick(4)
  engine:move(far, 5000)
  engine:tick(2)
  drain(ann.env.labels)
  engine:force_full_update(ann)
  local me = ann.env.LocalPlayer()
  expect({ on(ann, near):GetNetVar("label"), me:GetNetVar("target") }, { "near", near })
  engine:wait(11)
  engine:move(far, 0)
  engine:tick(1)
  expect({ on(ann, far):GetNetVar("label"), me:GetNetVar("any"), ann.env.labels }, { "far", { far }, {} })
end

function tests.sight_and_hearing_come_from_the_engine()
  local engine, ann, bob = support.game(declare)
  local radio = engine:spawn("prop_physics")
  local function known(client) return { on(client, radio):GetNetVar("seen"), on(client, radio):GetNetVar("heard") } end
  for number, case in ipairs({ { 0, { 1, 1 } }, { 1500, { 1, 2 } }, { 2500, { 1, 2 } } }) do
    engine:move(bob.ply, case[1])
    radio:SetNetVar("seen", number)
    radio:SetNetVar("heard", number)
    engine:tick(4)
    expect({ known(ann), known(bob) }, { { number, number }, case[2] })
  end
  -- The engine tells the client nothing here, so it is the server that notices.
  engine:move(bob.ply, 1500)
  engine:tick(4)
  expect(known(bob)[2], 3)
  engine:move(bob.ply, 0)
  engine:tick(4)
  expect(known(bob), { 3, 3 })

  engine.sv.RecipientFilter = function() error("nobody is owed anything, so there is no need to look") end
  local before = bob.bytes_received
  engine:wait(1)
  expect(bob.bytes_received, before)
end

function tests.a_refresh_that_makes_a_var_secret_takes_it_back()
  local may_see
  local engine, ann, bob = support.game(function(Register, env)
    local netvar, index = Register("label"):String(), may_see
    if index then netvar:Filter(function() return env.Entity(index) end) end
  end)
  ann.ply:SetNetVar("label", "x")
  engine:tick(2)
  for index, expected in ipairs({ { "x" }, { nil, "x" } }) do
    may_see = index
    engine:refresh(engine.server)
    engine:tick(5)
    expect({ on(ann, ann.ply):GetNetVar("label"), on(bob, ann.ply):GetNetVar("label") }, expected)
  end
end

function tests.a_refresh_that_changes_a_custom_codec_keeps_the_values()
  local bits, sides = 4, { 1, 2 }
  local engine, ann = support.game(function(Register, env)
    Register("size"):Write(env.net.WriteInt, bits):Read(env.net.ReadInt, bits)
    Register("side"):Enum({ env.Vector(sides[1]), env.Vector(sides[2]) })
  end)
  ann.ply:SetNetVar("size", -3)
  ann.ply:SetNetVar("side", engine.sv.Vector(2))
  engine:tick(2)
  bits, sides = 9, { 2, 1 }
  engine:refresh(engine.server)
  engine:tick(3)
  engine:refresh(ann.realm)
  engine:tick(1)
  for _, ply in ipairs({ ann.ply, ann.env.LocalPlayer() }) do
    expect({ ply:GetNetVar("size"), ply:GetNetVar("side").x }, { -3, 2 })
  end
end

function tests.the_layout_is_that_of_the_game()
  for _, max_players in ipairs({ 1, 128 }) do
    local engine = support.start(function(env) env.cityrp.network.Register("target"):Entity() end, max_players)
    local ann, first, last = engine:connect(), engine:spawn("prop_physics"), engine:spawn("prop_physics", 0, 8191)
    first:SetNetVar("target", last)
    engine:tick(10)
    expect({ first:EntIndex(), on(ann, first):GetNetVar("target") }, { max_players + 1, last })
    if max_players == 1 then engine:shut_down() end
  end
end

return tests
