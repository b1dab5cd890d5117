-- Lua 5.1 and LuaJIT's `bit`: what a Garry's Mod client has.
std = "lua51"
read_globals = { "bit", "CITYRP_IMPORT" }
max_line_length = 120

files["clients/lua/cityrp.lua"] = { globals = { "CITYRP_IMPORT" }, read_globals = { "include" } }
files["clients/lua/cityrp/gmod.lua"] = { read_globals = { "net", "hook", "ents", "game", "RealTime" } }
files["clients/lua/tests/lua/gmod_test.lua"] = { read_globals = { "CLIENT_ROOT" } }
