-- Vars with `:Persist()`.

local support = require("support")

local drain, expect, expect_errors = support.drain, support.expect, support.expect_errors

local ANN = "76561197960265801"

local tests = {}

local function declare(env)
  env.cityrp.network.Register("money"):SetLocalPlayer():UInt():Persist():Accessor("Money")
  env.cityrp.network.Register("stock"):Table():Persist()
end

local function join(engine)
  local client = engine:connect(ANN)
  assert(engine.sv.cityrp.store.Sync())
  engine:tick(10)
  return client
end

function tests.a_record_is_not_overwritten_before_it_has_loaded()
  local engine = support.start(declare)
  local ann = join(engine)
  ann.ply:SetMoney(70)
  ann.ply:SetNetVar("stock", { at = engine.sv.Vector(1, 2, 3) })
  engine:disconnect(ann)
  local loads = support.record(engine.sv, "CityRP.Store.Loaded")
  ann = engine:connect(ANN)
  ann.ply:SetMoney(0)
  expect({ engine.sv.cityrp.store.IsLoaded(ann.ply) }, { false })
  expect_errors("money: ")
  -- The load is on another thread, and the ticks alone must bring it.
  local deadline = os.time() + 20
  while not loads[1] and os.time() < deadline do
    engine:tick()
  end
  engine:tick(10)
  local record = { namespace = "account", key = ANN, session = engine.sv.cityrp.session.id }
  expect(loads, { { ent = ann.ply, new = record } })
  expect({ ann.env.LocalPlayer():GetMoney(), ann.ply:GetNetVar("stock") }, { 70, { at = engine.sv.Vector(1, 2, 3) } })
end

function tests.the_last_player_is_saved_though_the_server_then_sleeps()
  local name = "live"
  local engine = support.start(function(env)
    declare(env)
    if env.SERVER then assert(env.cityrp.store.Open(name)) end
  end)
  local ann = join(engine)
  ann.ply:SetMoney(41)
  engine:disconnect(ann)
  -- These are the files that a crash would leave.
  assert(os.execute("cd garrysmod/data && cp live.db crashed.db && cp live.db-wal crashed.db-wal") == 0)
  name = "crashed"
  engine:change_map()
  expect(join(engine).ply:GetMoney(), 41)
end

function tests.what_the_gamemode_sets_as_it_shuts_down_is_saved()
  local engine = support.start(declare)
  local ann = join(engine)
  local bot = engine:add_bot()
  bot:SetMoney(1)
  function engine.sv.GM.ShutDown() ann.ply:SetMoney(9) end
  engine:change_map()
  engine.sv.cityrp.store.Sync()
  expect({ ann.ply:GetMoney(), engine:add_bot():GetMoney() }, { 9 })
end

function tests.what_an_earlier_map_left_behind_is_refunded_once()
  local engine = support.start(declare)
  local ann, printer, first = join(engine), engine:spawn("prop_physics"), engine.sv.cityrp.session.id
  local key = engine.sv.cityrp.store.Create(printer, "bought", ANN .. "/")
  printer:SetNetVar("stock", { price = 300 })
  engine:change_map()
  local store, found = engine.sv.cityrp.store, support.record(engine.sv, "CityRP.Store.Leftover")
  store.FindLeftovers("bought", ANN .. "/")
  store.Sync()
  local leftover = drain(found)[1].ent
  expect(leftover, { namespace = "bought", key = key, session = first, values = { stock = { price = 300 } } })
  expect(store.Refund(leftover, ann.ply, "money", -1), nil)
  expect_errors("cityrp.store.Refund: ")
  expect(store.Refund(leftover, ann.ply, "money", 300), true)
  expect(store.Refund(leftover, ann.ply, "money", 600), false)
  store.FindLeftovers("bought")
  store.Sync()
  expect({ found, ann.ply:GetMoney() }, { {}, 300 })
end

function tests.the_globals_and_characters_have_records_that_outlive_a_rename()
  local name = "fund"
  local engine = support.start(function(env)
    declare(env)
    env.cityrp.network.Register(name):SetGlobal():UInt():Persist()
    if env.CLIENT then return end
    assert(env.cityrp.store.Open("town") and env.cityrp.store.Rename(name == "fund" and {} or { { "fund", name } }))
    assert(env.cityrp.store.Bind(nil, "map", "downtown") and env.cityrp.store.Sync())
  end)
  local ann, store = join(engine), engine.sv.cityrp.store
  engine.sv.cityrp.network.SetGlobal("fund", 12)
  local function switch(character, money)
    assert(store.Bind(ann.ply, "character", character) and store.Sync())
    local loaded = ann.ply:GetMoney()
    ann.ply:SetMoney(money)
    return loaded
  end
  expect({ switch("1", 5), switch("2", 6), switch("1", 7), switch("2", 8), switch("1", 9) }, { nil, nil, 5, 6, 7 })
  assert(store.Delete("character", "2"))
  expect(switch("2", 1), nil)
  name = "treasury"
  engine:change_map()
  expect(engine.sv.cityrp.network.GetGlobal("treasury"), 12)
  assert(io.open("garrysmod/data/town.db") and not io.open("garrysmod/data/cityrp.db"))
end

function tests.a_store_stays_in_the_data_folder_and_a_failure_is_reported()
  local engine = support.start(function(env)
    declare(env)
    expect({ env.cityrp.store.Open("../cfg/server") }, { nil, "a store's name has only letters, digits, _ and -" })
  end)
  expect(engine.sv.cityrp.store.Bind(nil, "map", "a"), nil)
  expect_errors("cityrp.store.Open: ", "no store is open")
end

return tests
