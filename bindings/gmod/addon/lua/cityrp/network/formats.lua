-- What the scopes and codecs of the API are in the wire format.

local network = CITYRP_IMPORT("cityrp.network.api")

local formats = {}

---@type table<NetScope, string>
formats.SCOPES = { [0] = "global", "entity", "player", "local_player", "vehicle", "weapon" }

---@class cityrp.Format
---@field name string in the API
---@field kind string
---@field size? integer
---@field has_argument? true the size is the var's `codecArg`
---@field is_unbounded? true

---@type table<NetCodecId, cityrp.Format>
formats.CODECS = {
  [network.CODEC_NIL] = { name = "Nil", kind = "nil" },
  [network.CODEC_BOOL] = { name = "Bool", kind = "bool" },
  [network.CODEC_BIT] = { name = "Bit", kind = "uinteger", size = 1 },
  [network.CODEC_UNIBBLE] = { name = "UNibble", kind = "uinteger", size = 4 },
  [network.CODEC_NIBBLE] = { name = "Nibble", kind = "integer", size = 4 },
  [network.CODEC_UBYTE] = { name = "UByte", kind = "uinteger", size = 8 },
  [network.CODEC_BYTE] = { name = "Byte", kind = "integer", size = 8 },
  [network.CODEC_USHORT] = { name = "UShort", kind = "uinteger", size = 16 },
  [network.CODEC_SHORT] = { name = "Short", kind = "integer", size = 16 },
  [network.CODEC_UINT] = { name = "UInt", kind = "uinteger", size = 32 },
  [network.CODEC_INT] = { name = "Int", kind = "integer", size = 32 },
  [network.CODEC_UINTEGER] = { name = "UInteger", kind = "uinteger", has_argument = true },
  [network.CODEC_INTEGER] = { name = "Integer", kind = "integer", has_argument = true },
  [network.CODEC_FLOAT] = { name = "Float", kind = "float" },
  [network.CODEC_DOUBLE] = { name = "Double", kind = "double" },
  [network.CODEC_STRING] = { name = "String", kind = "string", is_unbounded = true },
  [network.CODEC_BSTRING] = { name = "BoundedString", kind = "bounded_string", has_argument = true },
  [network.CODEC_DATA] = { name = "Data", kind = "data", has_argument = true },
  [network.CODEC_VECTOR] = { name = "Vector", kind = "vector" },
  [network.CODEC_NORMAL] = { name = "Normal", kind = "normal" },
  [network.CODEC_ANGLE] = { name = "Angle", kind = "angle" },
  [network.CODEC_COLOR] = { name = "Color", kind = "color" },
  [network.CODEC_ENTITY] = { name = "Entity", kind = "entity" },
  [network.CODEC_PLAYER] = { name = "Player", kind = "player" },
  [network.CODEC_TABLE] = { name = "Table", kind = "table", is_unbounded = true },
  [network.CODEC_AUTO] = { name = "Auto", kind = "auto", is_unbounded = true },
  -- The largest value, less the bits of its length.
  [network.CODEC_CUSTOM] = { name = "Custom", kind = "custom", size = 519981, is_unbounded = true },
}

return formats
