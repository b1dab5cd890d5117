-- Runs the test of the given name. With none, it lists them.

local open_module, close_module, name = ...
package.loaded.host = { open_module = open_module, close_module = close_module }

local tests = {}
for _, suite in ipairs({ "town", "values", "faults", "world", "pacing", "saving" }) do
  for test_name, test in pairs(require(suite .. "_test")) do
    tests[suite .. "." .. test_name] = test
  end
end

if not name then
  local names = {}
  for test_name in pairs(tests) do
    names[#names + 1] = test_name
  end
  table.sort(names)
  return print(table.concat(names, "\n"))
end

assert(xpcall(function()
  assert(tests[name], "there is no such test")()
  require("support").finish()
  print(("ok %s, in %.1f s"):format(name, os.clock()))
end, debug.traceback))
