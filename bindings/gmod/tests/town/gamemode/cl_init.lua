include("shared.lua")

local network = cityrp.network

hook.Add("InitPostEntity", "town", function() network.AnnounceReady() end)

net.Receive("town.memo", function()
  local memo, _, index, user_id = GM.ReadMemo(), network.ReadIndexHeader()
  local me = LocalPlayer()
  assert(index == me:EntIndex() and not network.IsLaterUserID(user_id, network.WireUserID(me)))
  assert(#network.sortedIds <= 2 ^ network.idBits)
  GM.welcome = { promised = memo.value, held = me:GetNetVar(memo.name) }
  GM.StartMemo("sights", { zoom = 2, drop = 300, maker = { me, 0.25 } })
  net.SendToServer()
end)

function GM.Fire()
  LocalPlayer():SetAmmo(LocalPlayer():GetAmmo() - 1)
end

function GM.Type(status)
  network.ClientSet("typing", true)
  LocalPlayer():SetStatus(status)
  network.FlushClientSets()
end

-- The server spares a player its own wave.
function GM.Wave()
  network.ApplyValue(network.FindVar("waving"), LocalPlayer(), true)
end

function GM.Inspect(ent)
  network.RequestResync(ent)
  network.FlushResyncRequests()
end
