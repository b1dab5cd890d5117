-- Lua 5.1 and LuaJIT's `bit`: what a Garry's Mod client has.
std = "lua51"
read_globals = { "bit", "CITYRP_IMPORT" }
max_line_length = 120

files["clients/lua/cityrp.lua"] = { read_globals = { "include" } }
files["clients/lua/cityrp/import.lua"] = { globals = { "CITYRP_IMPORT" }, read_globals = { "include" } }
files["clients/lua/cityrp/gmod.lua"] = { read_globals = { "net", "hook", "ents", "game", "RealTime" } }
files["clients/lua/tests/lua/gmod_test.lua"] = { read_globals = { "CLIENT_ROOT" } }

-- What the addon and its gamemode use of Garry's Mod.
local gmod = {
  "SERVER", "MAX_EDICT_BITS", "NULL", "AddCSLuaFile", "Angle", "Color", "Entity", "ErrorNoHalt", "FindMetaTable",
  "IsColor", "IsValid", "LocalPlayer", "Matrix", "RealTime", "RecipientFilter", "RunConsoleCommand", "SysTime", "Vector",
  "concommand", "ents", "file", "game", "hook", "include", "isentity", "player", "util",
}
files["bindings/gmod/addon"] = { read_globals = gmod, globals = { "cityrp", "net", "CITYRP_LIBRARIES", "CITYRP_MODULE" } }
files["bindings/gmod/tests"] = { std = "luajit" }
files["bindings/gmod/tests/town"] = { read_globals = gmod, globals = { "cityrp", "net", "GM" } }
