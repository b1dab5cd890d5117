-- The gamemode in `town`, with two clients.

local names = require("names")
local support = require("support")

local drain, expect, on, record = support.drain, support.expect, support.on, support.record

local tests = {}

local function expect_the_map(engine, client)
  local sv, env, door = engine.sv, client.env, on(client, engine.sv.GM.door)
  for name, value in pairs({
    sign = "For sale", volume = 9, paint = sv.Color(200, 30, 30), hinge = sv.Vector(10, -20.5, 30), key = "k\0y\0",
    facing = sv.Vector(0, 0, 1), swing = sv.Angle(0, 90, 0), floor = -2, tilt = -100, depth = -3000, number = 60000,
  }) do
    expect({ door:GetNetVar(name), sv.GM.door:GetNetVar(name) }, { value, value }, name)
  end
  expect({ door:GetPrice(), on(client, sv.GM.car):GetFuel(), door.GetFuel }, { 150, 0.5 })
  expect(on(client, sv.GM.pistol):GetSights(), { zoom = 4, drop = -1.5, maker = "Hale" })
  local laws = { "No running", fines = { running = 25 } }
  for name, value in pairs({ laws = laws, treasury = 2 ^ 53, tax = 0.1, cold = -40 }) do
    expect(env.cityrp.network.GetGlobal("city." .. name), value, name)
  end
  expect(env.GM.welcome, { promised = 6, held = 6 }, "what WaitForPlayer sent")
  expect(client.ply.memo, { name = "sights", value = { zoom = 2, drop = 300, maker = { client.ply, 0.25 } } })
  expect(client.ply.badge, client.record.user_id)
  expect(env.GM.Catalogue(), sv.GM.Catalogue())
end

local function join(engine, steam_id)
  local client = engine:connect(steam_id)
  engine:tick(12)
  engine.sv.cityrp.store.Sync()
  engine:tick(2)
  expect_the_map(engine, client)
  return client
end

local function claim_and_predict(engine, ann, bob)
  local statuses, seen = record(engine.sv, "StatusChanged"), record(ann.env, "StatusChanged")
  ann.env.GM.Type("away")
  expect(seen, { { ent = ann.env.LocalPlayer(), new = "away", predicted = true } })
  engine:tick(3)
  expect({ statuses, #seen }, { { { ent = ann.ply, new = "away" } }, 1 })
  expect({ on(bob, ann.ply):GetStatus(), on(bob, ann.ply):GetNetVar("typing") }, { "away", true })

  local windows = {}
  for _, window in ipairs(engine.sv.GM.Silence(ann.ply)) do
    windows[window.netvar.name] = { window.owner, window.pending, window.dispatches, window.interval }
  end
  expect({ windows.status, ann.ply:GetStatus() }, { { ann.ply, true, 1, 0.2 }, "away" })
  engine:wait(0.3)
  expect({ ann.ply:GetStatus(), ann.env.LocalPlayer():GetStatus() }, { "silenced", "silenced" })

  local shots, me = record(ann.env, "AmmoChanged"), ann.env.LocalPlayer()
  ann.env.GM.Fire()
  ann.ply:SetAmmo(4)
  engine:tick(2)
  expect(shots, { { ent = me, new = 5, old = 6, predicted = true }, { ent = me, new = 4, old = 5 } })
  expect(on(bob, ann.ply):GetAmmo(), nil, "another player's own var")

  ann.ply:SetNetVar("waving", true)
  engine:tick(2)
  expect({ on(bob, ann.ply):GetNetVar("waving"), me:GetNetVar("waving") }, { 1 })
  ann.env.GM.Wave()
  expect(me:GetNetVar("waving"), 1)
end

local function keep_a_secret(engine, ann, bob)
  local function known() return { on(ann, ann.ply):GetNetVar("warrant"), on(bob, ann.ply):GetNetVar("warrant") } end
  ann.ply:SetNetVar("warrant", "fraud")
  engine:tick(3)
  expect(known(), { "none", "none" })
  expect(engine.sv.GM.Audit(bob.ply, ann.ply), { warrant = "none", is_policed = false, hidden_as = "none" })
  bob.ply:SetJob("police")
  engine.sv.GM:Repair(ann.ply)
  ann.env.GM.Inspect(ann.env.LocalPlayer())
  engine:tick(3)
  expect(known(), { "none", "fraud" })
  expect(engine.sv.GM.Audit(bob.ply, ann.ply), { warrant = "fraud", is_policed = true, hidden_as = "none" })
  assert(table.concat(engine.server.output):find("warrant"), "the dump lists the vars")
  bob.ply:SetJob(nil)
  engine:tick(3)
  expect(known(), { "none", "none" })
end

local function refresh(engine, ann, bob)
  local path = "town/gamemode/shared.lua"
  local source = io.open("garrysmod/gamemodes/" .. path):read("*a")
  engine.edited[path] = source:gsub('"police" }', '"baker", "police" }'):gsub(":UInt%(%)", ":Double()")
    .. 'Register("alarm"):SetPlayer():Bool():ClientOwned():Debounce(1):Accessor("Alarm")'
  ann.ply:SetJob("police")
  local session = engine.sv.cityrp.session.Get()
  engine:refresh(engine.server)
  engine:refresh(ann.realm)
  bob.ply:SetJob("baker")
  engine:tick(3)
  engine:refresh(bob.realm)
  engine.sv.cityrp.store.Sync()
  engine:tick(3)
  bob.env.LocalPlayer():SetAlarm(true)
  engine:tick(4)
  expect({ on(ann, bob.ply):GetJob(), on(bob, ann.ply):GetJob() }, { "baker", "police" })
  expect(on(ann, bob.ply):GetAlarm(), true)
  expect({ ann.env.LocalPlayer():GetMoney(), engine.sv.cityrp.session.Get() }, { 350, session })
  expect_the_map(engine, ann)
  expect_the_map(engine, bob)
end

local function play()
  local engine = support.start("town")
  local ann = join(engine, "76561197960265801")
  local sv, hours, notices = engine.sv, record(ann.env, "CityRP.Network.city.hour.Changed"), record(ann.env, "Notice")
  expect({ sv.GM.Clock(), ann.env.GM.Clock() }, { "8:00", "8:00" })
  sv.cityrp.network.SetGlobal("city.hour", 21)
  sv.GM:BuyDoor(ann.ply)
  engine:tick(2)
  expect({ drain(hours), drain(notices), ann.env.GM.Clock() }, { { { new = 21 } }, { { new = "Sold" } }, "21:00" })

  local bob = join(engine, "76561197960265802")
  assert(rawequal(on(bob, sv.GM.door):GetHolder(), on(bob, ann.ply)))
  expect(bob.env.cityrp.network.GetGlobal("city.mayor"), ann.ply)
  expect(bob.env.cityrp.network.GetGlobal("city.notice"), nil)
  expect({ ann.env.LocalPlayer():GetMoney(), bob.env.LocalPlayer():GetMoney() }, { 350, 500 })
  for _, env in ipairs({ sv, bob.env }) do
    expect(env.GM.Catalogue().status, "status player all text BoundedString(32) 0.2-1s owned Status StatusChanged")
    expect(env.GM.Widths().entity, 13)
    local Appraise = env.GM.Appraise
    expect({ Appraise(4), Appraise(-4), Appraise(0.5), Appraise(0.1), Appraise("a"), Appraise(env.Vector(0, -1, 0)) },
      { 3, 4, "Float", "Double", "String", "direction" })
  end
  claim_and_predict(engine, ann, bob)
  keep_a_secret(engine, ann, bob)
  refresh(engine, ann, bob)

  local last = sv.cityrp.session
  engine:change_map()
  engine:tick(12)
  engine.sv.cityrp.store.Sync()
  engine:tick(2)
  local session = engine.sv.cityrp.session
  assert(session.Get() > last.id and session.GetProcessId() == last.processId)
  expect_the_map(engine, ann)
  expect_the_map(engine, bob)
  expect({ ann.env.GM.Clock(), on(bob, ann.ply):GetJob() }, { "8:00", "citizen" })
  expect(on(bob, engine.sv.GM.door):GetHolder(), nil)
  expect({ ann.env.LocalPlayer():GetMoney(), bob.env.LocalPlayer():GetMoney() }, { 350, 500 }, "saved money")
  return engine, ann
end

-- For each realm, the lines of the gamemode that it runs during `action`, without their comments.
local function lines_run(action)
  local reached = {}
  jit.off()
  debug.sethook(function(_, line)
    local source = debug.getinfo(2, "S").source
    if source:find(":town/", 1, true) then reached[source .. ":" .. line] = true end
  end, "l")
  local results = { action() }
  debug.sethook()
  local text = { server = "", client = "" }
  for place in pairs(reached) do
    local realm, path, wanted = place:match("@(.-):(.-):(%d+)")
    local number = 0
    for line in io.lines("garrysmod/gamemodes/" .. path) do
      number = number + 1
      if number == tonumber(wanted) then text[realm] = text[realm] .. line:gsub("%-%-.*", "") .. "\n" end
    end
  end
  return text, unpack(results)
end

function tests.runs_through_a_late_join_a_refresh_and_a_map_change_and_uses_every_name()
  local text, engine, client = lines_run(play)
  local missing = {}
  local function check(realm, written, exists)
    local is_used = text[realm]:find(written:gsub("%p", "%%%0") .. (written:find("%w$") and "[^%w_]" or ""))
    if not (is_used and exists) then missing[#missing + 1] = realm .. " " .. written end
  end
  for realm, env in pairs({ server = engine.sv, client = client.env }) do
    local network = env.cityrp.network
    for _, list in ipairs({ names.library.shared, names.library[realm] }) do
      for _, name in ipairs(list) do
        check(realm, "network." .. name, network[name] ~= nil)
      end
    end
    for _, name in ipairs(names.chain) do
      check(realm, ":" .. name .. "(", network.NETVAR[name])
    end
    for _, name in ipairs(names.fields) do
      local exists = false
      for _, netvar in pairs(network.registry) do
        exists = exists or netvar[name] ~= nil
      end
      check(realm, "netvar." .. name, exists)
    end
    for _, written in ipairs(names.others[realm]) do
      check(realm, written, true)
    end
    for _, name in ipairs(names.internal) do
      assert(network[name] == nil, name .. " exists, so it belongs in another list")
    end
  end
  -- The controls: a name of the other realm, and the start of a name.
  check("client", "network.SetGlobal", true)
  check("server", "network.Generate", true)
  expect(missing, { "client network.SetGlobal", "server network.Generate" }, "names that are not used")
end

return tests
