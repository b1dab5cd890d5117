-- The Lua half of twins.rs: a client, and checks of it against what the Rust client has.

local from_json = require("from_json")
local support = require("support")

local expect, null = support.expect, support.null

local Twin = {}
Twin.__index = Twin

local GLOBALS = "globals"

-- `display` is fed by the hooks alone. A place starts from the defaults, and the getters are never asked.
function Twin:follow_changes()
  local client = self.client
  local function defaults(key)
    local manifest, vars = client.store.manifest, {}
    for _, var in ipairs(manifest and manifest.vars or {}) do
      if not var.no_sync and manifest:admits(var, key ~= GLOBALS and key or nil) then vars[var.name] = var.default end
    end
    return vars
  end
  client:on("added", function(index)
    assert(not self.display[index], "added twice")
    self.display[index] = defaults(index)
  end)
  client:on("removed", function(index) self.display[index] = nil end)
  client:on("ready", function(cause)
    for key in pairs(cause == "first" and self.display or {}) do
      self.display[key] = defaults(key)
    end
  end)
  client:on("change", function(index, name, new, old)
    assert(not pcall(expect, new, old), "a change to the same value")
    local vars = self.display[index or GLOBALS]
    expect(old, vars[name], "the old value of " .. name)
    vars[name] = new
  end)
end

function Twin:expect_display()
  local client, manifest = self.client, self.client.store.manifest
  local function reads(index)
    local vars = {}
    for _, var in ipairs(manifest and manifest.vars or {}) do
      vars[var.name] = client:get(index, var.name)
    end
    return vars
  end
  local getters = { [GLOBALS] = reads(nil) }
  for _, index in ipairs(client:entities()) do
    getters[index] = reads(index)
  end
  expect(self.display, getters, "a display that is fed by the hooks")
end

function Twin.new(calls, patches)
  local client, sent = support.connect({ calls = calls, patches = patches })
  local reports = support.record_reports(client)
  local self = setmetatable({ client = client, sent = sent, reports = reports, display = { [GLOBALS] = {} } }, Twin)
  client:on("closed", function(_, code) reports[#reports].closed = code end)
  self:follow_changes()
  return self
end

function Twin:call(method, ...)
  return self.client[method](self.client, ...)
end

function Twin:write(method, name, json)
  return self:call(method, name, from_json.var(self.client, name, json))
end

function Twin:write_on(method, index, name, json)
  local subject = from_json.var(self.client, name, json)
  if method == "predict" then return self:call(method, self.last_call, index, name, subject) end
  local ok, result = self:call(method, index, name, subject)
  if ok and result then self.last_call = result end
  return ok
end

function Twin:expect_reports(json)
  expect(support.drain(self.reports), from_json.reports(self.client, json), "reports")
  return support.drain(self.sent)
end

function Twin:expect_state(json, passed_over)
  from_json.expect_state(self.client, json, "state", passed_over)
end

function Twin:expect_reads(places)
  local client, manifest = self.client, self.client.store.manifest
  for _, place in ipairs(manifest and places or {}) do
    local index = place.index ~= null and place.index or nil
    if index then
      local entity = client:entity(index)
      expect(client:owns(index), place.owned, "ownership")
      expect(entity.class or null, place.class, "class")
      expect(entity.user_id and entity.user_id % 2 ^ manifest.user_id_bits or null, place.user_id, "UserID")
    end
    for name, json in pairs(place.reads) do
      expect(client:get(index, name), from_json.var(client, name, json), name .. " on " .. (index or GLOBALS))
    end
  end
  self:expect_display()
end

return Twin
