-- Gives a function that loads the modules with Garry's Mod's `include`, which takes no arguments and caches nothing.

local loaded = {}

---@param name string
---@return any module
local function import(name)
  if loaded[name] == nil then
    local outer = CITYRP_IMPORT
    CITYRP_IMPORT = import
    loaded[name] = include((name:gsub("%.", "/")) .. ".lua") or false
    CITYRP_IMPORT = outer
  end
  return loaded[name]
end

return import
