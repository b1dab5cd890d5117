-- A client for the cityrp netvar wire format. Load it with require("cityrp") or include("cityrp.lua").

local import = include and include("cityrp/import.lua") or require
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
