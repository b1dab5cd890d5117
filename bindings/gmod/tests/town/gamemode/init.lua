AddCSLuaFile("cl_init.lua")
AddCSLuaFile("shared.lua")
AddCSLuaFile("catalogue.lua")
include("shared.lua")

local network = cityrp.network

util.AddNetworkString("town.memo")
network.SetGlobal("city.laws", { "No running", fines = { running = 25 } })

hook.Add("InitPostEntity", "town", function()
  network.WarnSuspectRegistrations()
  local door = ents.Create("prop_door_rotating")
  for name, value in pairs({
    sign = "For sale", volume = 9, paint = Color(200, 30, 30), hinge = Vector(10, -20.5, 30), facing = Vector(0, 0, 1),
    swing = Angle(0, 90, 0), price = 150, floor = -2, tilt = -100, depth = -3000, number = 60000, key = "k\0y",
  }) do
    door:SetNetVar(name, value)
  end
  GM.door, GM.car, GM.pistol = door, ents.Create("prop_vehicle_jeep"), ents.Create("weapon_pistol")
  GM.car:SetFuel(0.5)
  GM.pistol:SetSights({ zoom = 4, drop = -1.5, maker = "Hale" })
  network.Dispatch(network.FindVar("city.treasury"), nil, 2 ^ 53)
  network.ApplyAndSend(network.FindVar("city.tax"), nil, 0.1)
  network.ApplyValue(network.FindVar("city.cold"), nil, -40)
end)

function GM:PlayerInitialSpawn(ply)
  ply:SetAmmo(6)
  network.WaitForPlayer(ply, function()
    self.StartMemo("ammo", ply:GetNetVar("ammo"))
    network.WriteIndexHeader(true, ply)
    net.Send(ply)
    ply.badge = network.WireUserID(ply)
  end)
  assert(network.waitQueue[ply])
end

hook.Add("CityRP.Store.Loaded", "town", function(ply, record)
  if not record.session then ply:SetMoney(500) end
end)

net.Receive("town.memo", function(_, ply) ply.memo = GM.ReadMemo() end)

function GM.JobChanged(_, ply)
  network.Invalidate(ply, nil, "warrant")
end

function GM:BuyDoor(ply)
  ply:SetMoney(ply:GetMoney() - self.door:GetPrice())
  self.door:SetHolder(ply)
  network.SetGlobal("city.mayor", ply)
  network.SetGlobal("city.notice", "Sold")
end

function GM.Silence(ply)
  network.DebounceSet(network.FindVar("status"), ply, "silenced")
  network.DrainPendingDebounces()
  return network.GetDebounceReport()
end

-- What an admin sees of one player's knowledge of another.
function GM.Audit(viewer, ply)
  local warrant, known = network.FindVar("warrant"), {}
  for _, entry in ipairs(network.CollectSendableVars(ply, viewer, { warrant = true, job = true })) do
    known[entry.netvar.name] = entry.value
  end
  local officers = warrant.recipientFn(ply)
  assert(network.RecipientsContain(officers, viewer) == network.PassesRecipientCheck(warrant, ply, nil, viewer))
  known.is_policed, known.hidden_as = not network.IsRecipientsEmpty(officers), network.GetRevokedValue(warrant)
  return known
end

function GM:Repair(ply)
  network.QueueEntity(ply, self.door)
  network.QueueEntityVars(ply, self.car, { fuel = true })
  network.EnqueueAllEntitiesForResync(ply)
  network.SendGlobalsAndLocal(ply)
  network.DrainResyncQueues()
  RunConsoleCommand("cityrp_network_dump")
end
