-- The Lua half of twins.rs: a client, and checks of it against what the Rust client has.

local from_json = require("from_json")
local support = require("support")

local expect, null = support.expect, support.null

local Twin = {}
Twin.__index = Twin

local GLOBALS = "globals"

-- `heard` is each var's value as the change hook last gave it. It must stay what the var reads as.
function Twin:follow_changes()
  local function forget(index) self.heard[index] = nil end
  local function forget_all() self.heard = {} end
  self.client:on("removed", forget)
  self.client:on("ready", forget_all)
  self.client:on("reloaded", forget_all)
  self.client:on("change", function(index, name, new, old)
    assert(not pcall(expect, new, old), "a change to the same value")
    local vars = self.heard[index or GLOBALS] or {}
    if vars[name] then expect(old, vars[name][1], "the old value of " .. name) end
    self.heard[index or GLOBALS], vars[name] = vars, { new }
  end)
end

function Twin.new()
  local client, sent = support.connect()
  local reports = support.record_reports(client)
  local self = setmetatable({ client = client, sent = sent, reports = reports, heard = {} }, Twin)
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
      expect(entity.class or null, place.class, "class")
      expect(entity.user_id and entity.user_id % 2 ^ manifest.user_id_bits or null, place.user_id, "UserID")
    end
    local heard = self.heard[index or GLOBALS] or {}
    self.heard[index or GLOBALS] = heard
    for name, json in pairs(place.reads) do
      local read, what = client:get(index, name), name .. " on " .. (index or GLOBALS)
      expect(read, from_json.var(client, name, json), what)
      heard[name] = heard[name] or { read }
      expect(heard[name][1], read, "by its changes, " .. what)
    end
  end
end

return Twin
