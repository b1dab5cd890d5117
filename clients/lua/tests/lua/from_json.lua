-- Turns the vectors' JSON form of values and state into the client's.

local cityrp = require("cityrp")
local support = require("support")

local from_json = {}

local FLOATS = { nan = 0 / 0, inf = math.huge, ["-inf"] = -math.huge }
local MAKERS = { vector = cityrp.vector, normal = cityrp.vector, angle = cityrp.angle, color = cityrp.color }
local NUMERIC_KEYS = { integer = true, uinteger = true, entity = true, player = true }
local AUTO = { kind = "auto" }

local function or_none(item)
  if item == nil then return cityrp.none end
  return item
end

local function each_pair(json, visit)
  if json["$table"] then
    for _, pair in ipairs(json["$table"]) do
      visit(pair[1], pair[2])
    end
  else
    for key, item in pairs(json) do
      visit(key, item)
    end
  end
end

local function entry_codec(codec, name)
  for _, entry in ipairs(codec.entries) do
    if entry.name == name then return entry.codec end
  end
  return AUTO
end

local function components(kind, json)
  local numbers = {}
  for position, number in ipairs(json) do
    numbers[position] = from_json.value(AUTO, number)
  end
  return MAKERS[kind](unpack(numbers))
end

local function untyped(json)
  if type(json) ~= "table" then return json end
  if json["$float"] then return FLOATS[json["$float"]] end
  if json["$bytes"] then return support.from_hex(json["$bytes"]) end
  if json["$bits"] then return support.from_bits(json["$bits"]) end
  if json["$int"] then return assert(cityrp.integer(json["$int"])) end
  if json["$entity"] then return cityrp.entity(json["$entity"]) end
  if json["$player"] then return cityrp.player(json["$player"]) end
  for kind in pairs(MAKERS) do
    if json["$" .. kind] then return components(kind, json["$" .. kind]) end
  end
  local result = {}
  each_pair(json, function(key, item) result[untyped(key)] = from_json.value(AUTO, item) end)
  return result
end

function from_json.value(codec, json)
  local kind, result = codec.kind, {}
  if json == support.null then return nil end
  if kind == "optional" then return from_json.value(codec.inner, json) end
  if MAKERS[kind] then return components(kind, json) end
  if kind == "array" or kind == "list" then
    assert(getmetatable(json) == support.array, "expected an array")
    for position, item in ipairs(json) do
      result[position] = or_none(from_json.value(codec.inner, item))
    end
  elseif kind == "map" then
    each_pair(json, function(key, item)
      key = NUMERIC_KEYS[codec.key.kind] and tonumber(key) or from_json.value(codec.key, key)
      result[key] = or_none(from_json.value(codec.inner, item))
    end)
  elseif kind == "struct" then
    each_pair(json, function(name, item) result[name] = from_json.value(entry_codec(codec, name), item) end)
  elseif kind == "variant" then
    each_pair(json, function(name, item)
      result.case, result.value = name, from_json.value(entry_codec(codec, name), item)
    end)
  else
    return untyped(json)
  end
  return result
end

-- The value of a var by name. Before a manifest, or for a var that it lacks, the JSON alone gives the type.
function from_json.var(client, name, json)
  local manifest = client.store.manifest
  local var = manifest and manifest.by_name[name]
  return from_json.value(var and var.codec or AUTO, json)
end

function from_json.vars(client, json)
  local vars = {}
  for name, item in pairs(json) do
    vars[name] = from_json.var(client, name, item)
  end
  return vars
end

function from_json.reports(client, json)
  for _, report in ipairs(json) do
    if report.event then report.value = from_json.var(client, report.event, report.value) end
    if report.reply ~= nil then report.reply = from_json.var(client, report.answered .. ".reply", report.reply) end
  end
  return json
end

-- `passed_over` lists the vars to leave out of the comparison.
function from_json.expect_state(client, json, what, passed_over)
  local function expect_vars(index, vars)
    local actual, expected = client:vars(index), from_json.vars(client, vars)
    for _, name in ipairs(actual and passed_over or {}) do
      actual[name], expected[name] = nil, nil
    end
    support.expect(actual, expected, what .. ", on " .. (index or "the globals"))
  end
  expect_vars(nil, json.globals)
  local indexes = {}
  for digits, vars in pairs(json.entities) do
    indexes[#indexes + 1] = tonumber(digits)
    expect_vars(tonumber(digits), vars)
  end
  table.sort(indexes)
  support.expect(client:entities(), indexes, what .. ", entities")
end

return from_json
