-- Starts the library once for each map. Running this file again only puts the library back into `cityrp`.

if not CITYRP_LIBRARIES then
  for _, folder in ipairs(SERVER and { "cityrp/", "cityrp/network/" } or {}) do
    for _, name in ipairs((file.Find(folder .. "*.lua", "LUA"))) do
      AddCSLuaFile(folder .. name)
    end
  end
  local import = include("cityrp/import.lua")
  import("cityrp.network.accessors")
  import("cityrp.network.net_helpers")
  CITYRP_LIBRARIES = import(SERVER and "cityrp.network.server.init" or "cityrp.network.client")
end

cityrp = cityrp or {}
for name, library in pairs(CITYRP_LIBRARIES) do
  cityrp[name] = library
end
