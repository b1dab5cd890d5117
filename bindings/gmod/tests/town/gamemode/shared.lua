-- A small gamemode that is written for cityrp.network, and uses all of it.

cityrp = {}
include("autorun/cityrp_network.lua")

local network = cityrp.network
local Register = network.Register

local function police()
  local officers = {}
  for _, ply in ipairs(player.GetAll()) do
    if ply:GetJob() == "police" then officers[#officers + 1] = ply end
  end
  return officers
end

Register("city.hour"):SetGlobal():UInteger(5):SetDefault(8):AutoHook()
Register("city.mayor"):SetGlobal():Player():Broadcast()
Register("city.laws"):SetGlobal():Table()
Register("city.notice"):SetGlobal():String():SetNoSync():SetHook("Notice")
Register("city.treasury"):SetGlobal():Long()
Register("city.tax"):SetGlobal():Double()
Register("city.cold"):SetGlobal():Integer(7)

Register("job"):Accessor("Job"):SetPlayer():Enum({ "citizen", "police" }):SetDefault("citizen"):SetHook("JobChanged")
Register("warrant"):SetPlayer():String(64):Filter(police):SetDefault("none")
Register("status"):SetPlayer():String(32):ClientOwned():Debounce(0.2, 1):Accessor("Status"):SetHook("StatusChanged")
Register("typing"):SetPlayer():Bool():ClientOwned():Debounce(0.1)
Register("waving"):SetPlayer():Bit():SendOmit(function(ply) return ply end)
Register("money"):SetLocalPlayer():UInt():Persist():Accessor("Money")
Register("ammo"):SetLocalPlayer():UByte():Predictable():Accessor("Ammo"):SetHook("AmmoChanged")

Register("owner"):SetEntity():Entity():Accessor("Holder")
Register("sign"):Auto():SendPVS()
Register("volume"):UNibble():SendPAS()
Register("paint"):Color()
Register("hinge"):Vector()
Register("facing"):Normal()
Register("swing"):Angle()
Register("price"):Int()
Register("floor"):Nibble()
Register("tilt"):Byte()
Register("depth"):Short()
Register("number"):UShort()
Register("key"):Data(4)
Register("reserved"):Nil()
Register("fuel"):SetVehicle():Float():Accessor("Fuel")
Register("sights"):SetWeapon():Accessor("Sights")
  :Write(function(sights, bits)
    net.WriteUInt(sights.zoom, bits)
    network.WriteSignedComponent(sights.drop)
    network.WriteAutoValue(sights.maker)
  end, 3)
  :Read(function(bits)
    return { zoom = net.ReadUInt(bits), drop = network.ReadSignedComponent(), maker = network.ReadAutoValue() }
  end, 3)

function GM.Initialize()
  network.ValidateClientOwned(network.FindVar("status"))
  network.Seal()
  network.GenerateAccessors()
end

-- A nickname for one getter, as a plugin would add it.
function GM.InitPostEntity()
  local netvar = Register("price"):Accessor("Price")
  network.GenerateEarlyAccessor(netvar)
  network.GenerateAccessor(netvar)
end

include("catalogue.lua")
