-- What the Lua tests share. Parsed JSON has `support.null` for null and `support.array` as the metatable of arrays.

local cityrp = require("cityrp")

local support = { null = setmetatable({}, { __tostring = function() return "null" end }), array = {} }

function support.from_hex(hex)
  return (hex:gsub("..", function(pair) return string.char(tonumber(pair, 16)) end))
end

function support.to_hex(data)
  return (data:gsub(".", function(character) return ("%02x"):format(character:byte()) end))
end

function support.from_bits(bits)
  local data = bits:gsub("..?.?.?.?.?.?.?", function(byte) return string.char(tonumber(byte:reverse(), 2)) end)
  return { bits = #bits, data = data }
end

function support.show(subject)
  if type(subject) == "number" then return ("%.17g"):format(subject) end
  if type(subject) == "string" then
    return '"' .. subject:gsub("[^ -~]", function(byte) return "\\" .. byte:byte() end) .. '"'
  end
  if type(subject) ~= "table" then return tostring(subject) end
  local fields = {}
  for key, item in pairs(subject) do
    fields[#fields + 1] = support.show(key) .. "=" .. support.show(item)
  end
  table.sort(fields)
  local kind = cityrp.kind(subject)
  return (kind == "table" and "" or kind) .. "{" .. table.concat(fields, ",") .. "}"
end

-- Apart from the client's own comparison, so that a mistake in that cannot hide itself.
local function same(left, right)
  if cityrp.kind(left) ~= cityrp.kind(right) then return false end
  if left ~= left then return right ~= right end
  if type(left) == "number" then return left == right and 1 / left == 1 / right end
  if type(left) ~= "table" then return left == right end
  for key, item in pairs(left) do
    if not same(item, right[key]) then return false end
  end
  for key in pairs(right) do
    if left[key] == nil then return false end
  end
  return true
end

function support.expect(actual, expected, what)
  if same(actual, expected) then return end
  error(("%s:\n     got %s\nexpected %s"):format(what or "value", support.show(actual), support.show(expected)), 2)
end

-- A connected client, and a list that gains each message that it sends, in hex.
function support.connect(options)
  local client, sent = cityrp.new(options), {}
  assert(client:connect(function(message) sent[#sent + 1] = support.to_hex(message) end))
  return client, sent
end

-- A list that gains what the client reports, in the vectors' form.
function support.record_reports(client)
  local reports = {}
  local function record(hook, describe)
    client:on(hook, function(...) reports[#reports + 1] = describe(...) end)
  end
  record("ready", function(cause) return { ready = cause } end)
  record("bootstrapped", function() return { bootstrapped = true } end)
  record("event", function(index, name, value) return { event = name, entity = index, value = value } end)
  record("refused", function(name) return { refused = name } end)
  record("answered", function(_, name, reply, failure, reason)
    return { answered = name, reply = reply, refusal = reason, failure = not reason and failure or nil }
  end)
  record("ownership", function(index, owned) return { ownership = index, owned = owned } end)
  record("dropped", function(count) return { dropped = count } end)
  record("removed", function(index, out_of_view) return out_of_view and { despawned = index, out_of_view = true } end)
  record("closed", function(text) return { closed = text } end)
  record("error", function(text) return { error = text } end)
  return reports
end

function support.drain(list)
  local taken = {}
  for position = 1, #list do
    taken[position], list[position] = list[position], nil
  end
  return taken
end

return support
