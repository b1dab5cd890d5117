-- Mistakes of the gamemode, of a client, and of whatever calls the module.

local support = require("support")

local expect, expect_errors, on = support.expect, support.expect_errors, support.on

local DOSSIER = {}

local tests = {}

function tests.a_filter_that_fails_keeps_its_secret()
  local answer
  local engine, ann, bob = support.game(function(Register)
    Register("code"):Filter(function(ent) return answer(ent) end):SetDefault(0):SetHook("Code")
    Register("open"):Bool()
  end)
  local network, safe, heard = engine.sv.cityrp.network, engine:spawn("prop_physics"), support.record(ann.env, "Code")
  for words, failure in pairs({
    ["out of paper"] = function() error("out of paper") end,
    ["the filter of code: table"] = function() error(DOSSIER) end,
    ["expected players, and got a boolean"] = function() return true end,
    ["stack overflow"] = function() local function deeper() return 1 + deeper() end return deeper() end,
  }) do
    answer = function()
      local filter = engine.sv.RecipientFilter()
      filter:AddPlayer(ann.ply)
      return filter
    end
    safe:SetNetVar("code", 1)
    engine:tick(4)
    expect({ on(ann, safe):GetNetVar("code"), on(bob, safe):GetNetVar("code") }, { 1, 0 })
    answer = failure
    safe:SetNetVar("code", 2)
    safe:SetNetVar("open", not safe:GetNetVar("open"))
    engine:tick(2)
    network.Invalidate(nil, { safe }, { "code" })
    ann.env.cityrp.network.RequestResync(on(ann, safe))
    engine:tick(4)
    expect({ on(ann, safe):GetNetVar("code"), on(bob, safe):GetNetVar("code") }, { 0, 0 })
    expect({ support.drain(heard)[2].new, on(bob, safe):GetNetVar("open") }, { 0, safe:GetNetVar("open") })
    expect_errors(words)
  end
end

function tests.a_filter_runs_once_for_all_players_and_may_read_but_not_set()
  local runs = 0
  local engine, ann, bob = support.game(function(Register, env)
    Register("rank"):UByte()
    Register("plan"):Vector():Filter(function(ent, plan)
      runs = runs + 1
      ent:SetNetVar("rank", 9)
      env.cityrp.network.Flush()
      return ent:GetNetVar("rank") == plan.x and ent or nil
    end)
  end)
  ann.ply:SetNetVar("rank", 3)
  ann.ply:SetNetVar("plan", engine.sv.Vector(3, 0, 0))
  engine:tick(3)
  expect({ runs, on(ann, ann.ply):GetNetVar("plan").x, on(bob, ann.ply):GetNetVar("plan") }, { 1, 3 })
  expect_errors("rank: a filter or a validator may only read vars", "flushing: a filter")
end

function tests.an_error_in_a_hook_harms_nothing()
  local engine, ann = support.game(function(Register, env)
    Register("a"):UByte():SetHook("Broken")
    Register("b"):UByte():SetHook("Chained")
    Register("c"):UByte()
    env.hook.Add("Broken", "test", function() error("a broken hook", 0) end)
    env.hook.Add("Chained", "test", function(ent, new) if env.SERVER then ent:SetNetVar("c", new + 1) end end)
  end)
  ann.ply:SetNetVar("a", 1)
  ann.ply:SetNetVar("b", 2)
  local late, has_run = engine:connect(), false
  engine.sv.cityrp.network.WaitForPlayer(late.ply, function() error("a broken welcome") end)
  engine.sv.cityrp.network.WaitForPlayer(late.ply, function() has_run = true end)
  engine:tick(10)
  for _, client in ipairs({ ann, late }) do
    local ply = on(client, ann.ply)
    expect({ ply:GetNetVar("a"), ply:GetNetVar("b"), ply:GetNetVar("c"), has_run }, { 1, 2, 3, true })
  end
  local on_client = "client: [cityrp.network] the hook Broken: a broken hook"
  expect_errors("server: [cityrp.network] the hook Broken", on_client, on_client, on_client, "a broken welcome")
end

function tests.a_bad_set_names_its_cause_and_changes_nothing()
  local engine, ann = support.game(function(Register)
    Register("small"):UByte()
    Register("any")
    Register("name"):String(4)
    Register("own"):SetPlayer()
  end)
  local sv, box, cycle, wide = engine.sv, engine:spawn("prop_physics"), {}, {}
  cycle.self = cycle
  for _ = 1, 30 do
    wide = { wide, wide }
  end
  box:SetNetVar("small", 1)
  box:SetNetVar("any", 1)
  for _, case in ipairs({
    { "small", 256, "small: " }, { "small", "one", "small: " }, { "small", 0 / 0, "small: " },
    { "any", print, "a function cannot be sent" }, { "any", cycle, "hold themselves" }, { "any", wide, "too large" },
    { "any", { [sv.Vector()] = 1 }, "a key must be" }, { "any", ("x"):rep(70000), "any: " }, { "any", "a\0b", "any: " },
    { "own", 1, "own: " }, { "nope", 1, "nope: no var of that name" }, { nil, 1, "nil: no var" },
  }) do
    box:SetNetVar(case[1], case[2])
    expect_errors(case[3])
    engine.time = engine.time + 5
  end
  sv.NULL:SetNetVar("small", 2)
  engine:spawn_server_only():SetNetVar("any", 2)
  sv.cityrp.network.SetGlobal("small", 2)
  box:SetNetVar("name", "Henrietta")
  expect_errors("small: the entity is not valid", "any: the entity is not valid", "small: ", "cut to 4 bytes")
  engine:tick(4)
  for _, ent in ipairs({ box, on(ann, box) }) do
    expect({ ent:GetNetVar("small"), ent:GetNetVar("any"), ent:GetNetVar("name") }, { 1, 1, "Henr" })
  end
  expect({ sv.game.GetWorld():GetNetVar("any"), sv.NULL:GetNetVar("any", 5) }, { nil, 5 })
end

function tests.a_bad_registration_costs_only_its_own_var()
  local engine = support.start(function(env)
    local Register = env.cityrp.network.Register
    Register("good"):SetPlayer():UByte()
    Register("unbounded"):SetPlayer():ClientOwned():Debounce(1):Accessor("Unbounded")
    if env.CLIENT then return end
    Register("wide"):Integer(64)
    Register("friend"):Entity():Persist()
    Register("guess"):Predictable()
  end)
  expect_errors("from 1 to 32", "unbounded: :ClientOwned() needs a codec", 'var "friend"', "guess: :Predictable()")
  local ann = engine:connect()
  expect_errors("client: [cityrp.network] unbounded")
  ann.ply:SetNetVar("good", 1)
  engine:tick(10)
  expect({ ann.env.LocalPlayer():GetNetVar("good"), ann.env.LocalPlayer().SetUnbounded }, { 1 })
  ann.env.cityrp.network.ClientSet("good", 2)
  expect_errors("good: it is not :ClientOwned()")
end

function tests.a_claim_must_pass_the_servers_validator()
  local engine, ann = support.game(function(Register, env)
    local age = Register("age"):SetPlayer():UByte():ClientOwned():Debounce(0.01)
    if env.SERVER then age.validate = function(years) return years >= 18 or years == 0 and error("no age") end end
  end)
  for _, case in ipairs({ { 30 }, { 12, "age: the value is not valid" }, { 0, "no age", "not valid" } }) do
    engine.time = engine.time + 5
    ann.env.cityrp.network.ClientSet("age", case[1])
    engine:tick(5)
    expect({ ann.ply:GetNetVar("age"), ann.env.LocalPlayer():GetNetVar("age") }, { 30, 30 })
    expect_errors(unpack(case, 2))
  end
end

function tests.a_client_that_sends_nonsense_is_kicked_and_the_others_play_on()
  local engine, ann, bob = support.game(function(Register) Register("n"):SetGlobal() end)
  ann.env.net.Start("cityrp.network")
  ann.env.net.WriteData("\255\255")
  ann.env.net.SendToServer()
  engine.sv.cityrp.network.SetGlobal("n", 1)
  engine:tick(3)
  expect(ann.record.kick, "The connection for networked vars is closed")
  expect(bob.env.cityrp.network.GetGlobal("n"), 1)
  expect_errors("the connection of Player 1 is closed", "client: [cityrp.network] the connection is closed")
end

function tests.the_module_refuses_any_bad_call_without_a_lua_error()
  local engine, ann = support.game(function(Register) Register("any") end)
  local call, deep = engine.module, { "set", 1, "any" }
  for _ = 1, 100000 do
    for _, atom in ipairs({ "table", 1, 1 }) do
      deep[#deep + 1] = atom
    end
  end
  expect({ call()[1], call(7)[1], call({ {} })[1] }, { false, false, false })
  expect(call(deep), { false, "the tables nest too deeply" })
  local CALLS = { "start", "declare", "set", "get", "latest", "emit", "invalidate", "see", "flush", "acknowledge" }
  local ATOMS = { false, true, 0, 1, 1, -1, 2 ^ 32, 0 / 0, 1e308, "any", "any", "table", "bits", "entity", "\255" }
  math.randomseed(1)
  for _ = 1, 20000 do
    local request = { CALLS[math.random(#CALLS)] }
    for position = 2, math.random(8) do
      request[position] = ATOMS[math.random(#ATOMS)]
    end
    local reply = call(request, 5)
    assert(reply[1] or not reply[2]:find("panic"), reply[2])
  end
  expect(call({ "set", ann.ply:EntIndex(), "any", 4 }), { true, false, 4 })
end

function tests.a_panic_stays_inside_the_module_and_the_next_map_starts_afresh()
  local engine, ann = support.game(function(Register) Register("n"):SetGlobal() end)
  expect(engine.module({ "panic" }), { false, "the module has panicked: a test has asked for it" })
  engine:tick(20)
  expect_errors("the module has stopped until the next map")
  engine:change_map()
  engine.sv.cityrp.network.SetGlobal("n", 1)
  engine:tick(10)
  expect(ann.env.cityrp.network.GetGlobal("n"), 1)
end

-- A finalizer runs inside whichever call allocates, and its error is a long jump from there.
function tests.an_error_while_a_reply_is_made_stops_at_the_boundary()
  local engine, ann = support.game(function(Register) Register("n") end)
  local call, request = engine.module, { "get", 1, "n" }
  ann.ply:SetNetVar("n", 7)
  collectgarbage()
  collectgarbage("stop")
  getmetatable(newproxy(true)).__gc = function() error("a finalizer") end
  -- The next allocation runs a whole cycle.
  collectgarbage("setstepmul", 0)
  collectgarbage("restart")
  local reply = call(request)
  collectgarbage("setstepmul", 200)
  expect({ reply, call(request) }, { nil, { true, 7 } })
end

return tests
