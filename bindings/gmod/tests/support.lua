-- What the tests share.

local Engine = require("engine.init")
local types = require("engine.types")

local support = {}
local engine

local function show(subject)
  if type(subject) == "string" then return ("%q"):format(subject) end
  if type(subject) == "number" then return ("%.17g"):format(subject) end
  if type(subject) ~= "table" then return tostring(subject) end
  local fields = {}
  for key, item in pairs(subject) do
    fields[#fields + 1] = show(key) .. "=" .. show(item)
  end
  table.sort(fields)
  return (getmetatable(subject) and "Color{" or "{") .. table.concat(fields, ", ") .. "}"
end

-- Values of different realms are equal if they print alike, which takes in their types.
function support.expect(actual, expected, what)
  if show(actual) == show(expected) then return end
  error(("%s:\n     got %s\nexpected %s"):format(what or "value", show(actual), show(expected)), 2)
end

function support.start(gamemode, max_players)
  engine = Engine.start(gamemode, max_players)
  return engine
end

-- A game whose realms each run `declare(Register, env)`, with two clients that have joined.
function support.game(declare)
  support.start(function(env) declare(env.cityrp.network.Register, env) end)
  local first, second = engine:connect(), engine:connect()
  engine:tick(10)
  return engine, first, second
end

-- The client's object for an entity of the server.
function support.on(client, ent)
  local copy = client.env.Entity(ent:EntIndex())
  assert(types.contents[copy].record == types.contents[ent].record, "the client does not have that entity")
  return copy
end

-- A list that gains the arguments of each run of a hook.
function support.record(env, name)
  local runs = {}
  env.hook.Add(name, "the test", function(ent, new, old, predicted)
    runs[#runs + 1] = { ent = ent, new = new, old = old, predicted = predicted }
  end)
  return runs
end

function support.drain(list)
  local taken = {}
  for position = 1, #list do
    taken[position], list[position] = list[position], nil
  end
  return taken
end

-- Each of these is in one of the errors that have been printed, and there are no others.
function support.expect_errors(...)
  local errors = support.drain(engine.errors)
  local all = table.concat(errors)
  for _, words in ipairs({ ... }) do
    if not all:find(words, 1, true) then error(("no error says %q:\n%s"):format(words, all), 2) end
  end
  if #errors ~= select("#", ...) then error("there are other errors:\n" .. all, 2) end
end

function support.finish()
  support.expect_errors()
  engine:shut_down()
end

return support
