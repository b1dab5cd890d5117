-- A client for the cityrp netvar wire format. Load it with require("cityrp") or include("cityrp.lua").

---Loads the modules with Garry's Mod's `include`, which takes no arguments and caches nothing.
---@return fun(name: string): table import
local function include_once()
  local loaded = {}
  local function import(name)
    if not loaded[name] then
      local outer = CITYRP_IMPORT
      CITYRP_IMPORT = import
      loaded[name] = include((name:gsub("%.", "/")) .. ".lua")
      CITYRP_IMPORT = outer
    end
    return loaded[name]
  end
  return import
end

local import = include and include_once() or require
local value = import("cityrp.value")

return {
  new = import("cityrp.client").new,
  attach_to_gmod = import("cityrp.gmod").attach,
  none = value.none,
  kind = value.kind,
  vector = value.vector,
  angle = value.angle,
  color = value.color,
  entity = value.entity,
  player = value.player,
  integer = import("cityrp.int64").from_digits,
}
