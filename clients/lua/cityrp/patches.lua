-- Turns the steps of a Patch message into sets. Nothing here changes any state.

local import = CITYRP_IMPORT or require
local encoding = import("cityrp.encoding")
local fault = import("cityrp.fault")
local patch = import("cityrp.patch")
local Reader = import("cityrp.reader")

local MAX_BASE_BYTES = 262144

local patches = {}

---Gives each entry its new value, and drops those that are passed over.
---@param steps cityrp.Step[]
---@param world cityrp.World
---@param room number the most memory that the new values may take
---@return cityrp.Step[] sets
function patches.resolve(steps, world, room)
  local sets, base_bytes = {}, 0
  for _, step in ipairs(steps) do
    local entries = {}
    for _, entry in ipairs(step.entries) do
      local var, old = entry.var, world:base(step, entry.var.name)
      fault.unless(old or world:may_lack(step.index), "no_base")
      if old then
        base_bytes = base_bytes + #old.data
        fault.unless(base_bytes <= MAX_BASE_BYTES, "too_long")
        local new = patch.apply(var.codec, old, entry.patch)
        local reader = Reader.new(new.data, new.bits, room)
        entries[#entries + 1] = { var = var, value = encoding.read_value(var.codec, reader), encoded = new }
        room = reader.room
      end
    end
    if #entries > 0 then
      sets[#sets + 1] = { op = "set", index = step.index, user_id = step.user_id, entries = entries }
    end
  end
  return sets
end

return patches
