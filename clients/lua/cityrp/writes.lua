-- What a client writes to its own player: claims, predictions and commands.

local import = CITYRP_IMPORT or require
local encoding = import("cityrp.encoding")
local fault = import("cityrp.fault")
local outbound = import("cityrp.outbound")
local value = import("cityrp.value")

local MAX_HELD = 1024
local MAX_HELD_TABLES = 262144
local MAX_HELD_DEPTH = 64
local MAX_SEQUENCE = 65535

---@class cityrp.Writes
---@field bootstrapped boolean
---@field private store cityrp.Store
---@field private hooks cityrp.Hooks
---@field private timeout number
---@field private sequence integer the last one used
---@field private held { action: function, name: string, value: any }[]
local Writes = {}
Writes.__index = Writes

---@param store cityrp.Store
---@param hooks cityrp.Hooks
---@param timeout number how long a prediction lasts, in seconds
---@return cityrp.Writes
function Writes.new(store, hooks, timeout)
  local self = { bootstrapped = false, store = store, hooks = hooks, timeout = timeout, sequence = 0, held = {} }
  return setmetatable(self, Writes)
end

---Copies a value that no codec has checked yet, so it may be cyclic.
---@param original any
---@return any
local function copy_unchecked(original)
  local tables = 0
  local function copy(given, depth)
    local subject = value.adopt(given)
    if not value.is_mutable(subject) then return subject end
    tables = tables + 1
    fault.unless(depth <= MAX_HELD_DEPTH and tables <= MAX_HELD_TABLES, "the value is too large")
    local result = {}
    for key, item in pairs(subject) do
      result[key] = copy(item, depth + 1)
    end
    return setmetatable(result, getmetatable(subject))
  end
  return copy(original, 1)
end

---@private
---@param var cityrp.Var
---@param subject any
---@return any value as the server will read it
---@return cityrp.Bits? encoded
function Writes:as_sent(var, subject)
  if subject == nil or subject == value.none then return nil, nil end
  local encoded = encoding.encode(var.codec, subject)
  local sent = encoding.decode(var.codec, encoded)
  fault.unless(not var.is_reference or self.store.entities[sent], "there is no such entity")
  return sent, encoded
end

---@private
---@param action function
---@param name string
---@param subject any
function Writes:hold(action, name, subject)
  local write = { action = action, name = name, value = copy_unchecked(subject) }
  for position, earlier in ipairs(self.held) do
    if action == Writes.set and earlier.action == action and earlier.name == name then
      table.remove(self.held, position)
      break
    end
  end
  fault.unless(#self.held < MAX_HELD, "too many writes are waiting for the manifest")
  table.insert(self.held, write)
end

---Makes the writes that were waiting for the first manifest.
function Writes:release()
  local held = self.held
  self.held = {}
  for _, write in ipairs(held) do
    local ok, problem = fault.catch(write.action, self, write.name, write.value)
    if not ok then self.hooks:post("refused", write.name, problem) end
  end
end

---@private
---@param name string
---@return cityrp.Var
function Writes:own_var(name)
  local manifest = self.store.manifest
  local var = manifest.by_name[name]
  fault.unless(var, "the server has no such var")
  fault.unless(manifest:admits(var, manifest.own_index), "the var is not on players")
  return var
end

---@private
---@param var cityrp.Var
---@param encoded? cityrp.Bits
---@return integer sequence
function Writes:send(var, encoded)
  self.sequence = self.sequence % MAX_SEQUENCE + 1
  self.hooks:post("send", outbound.client_set(self.store.manifest, self.sequence, var, encoded))
  return self.sequence
end

---@private
---@param name string
---@param subject any
---@return cityrp.Cover
function Writes:new_cover(name, subject)
  local var = self:own_var(name)
  fault.unless(not var.no_sync, "the var is not state")
  fault.unless(var.client_owned or var.predictable, "the var is neither client owned nor predictable")
  local new, encoded = self:as_sent(var, subject)
  local cover = { value = new, encoded = encoded, is_claim = var.client_owned }
  if var.is_reference and new then cover.referent = self.store:resolve(new) or false end
  return cover
end

---@param name string
---@param subject any
function Writes:set(name, subject)
  local store = self.store
  if not store.manifest then return self:hold(Writes.set, name, subject) end
  local cover = self:new_cover(name, subject)
  local value_is_known = self.bootstrapped or store.covers[name]
  if value_is_known and value.equal(cover.value, store:stored(store:own(), name)) then return end
  store:cover(name, cover)
end

---@param name string
---@param subject any
function Writes:command(name, subject)
  if not self.store.manifest then return self:hold(Writes.command, name, subject) end
  local var = self:own_var(name)
  fault.unless(var.no_sync and var.client_owned, "the var is not a command")
  local sent, encoded = self:as_sent(var, subject)
  local is_in_step = not (var.is_reference and sent) or self.store:resolve(sent)
  fault.unless(is_in_step, "the server has another player in that slot")
  self:send(var, encoded)
end

---@param message cityrp.Message a Settled
function Writes:settle(message)
  local name = message.var.name
  local cover = self.store.covers[name]
  if not cover or message.sequence ~= (not cover.is_claim and 0 or cover.sequence) then return end
  self.store:cover(name, nil)
  self.store:report()
  if message.refusal then self.hooks:post("refused", name, message.refusal) end
end

---Takes off every cover, ahead of a new manifest.
---@return { var: cityrp.Var, cover: cityrp.Cover }[] lifted by id
function Writes:lift_covers()
  local store, lifted = self.store, {}
  for name, cover in pairs(store.covers) do
    lifted[#lifted + 1] = { var = store.manifest.by_name[name], cover = cover }
    store:cover(name, nil)
  end
  table.sort(lifted, function(left, right) return left.var.id < right.var.id end)
  return lifted
end

---@private
---@param old_var cityrp.Var
---@param old cityrp.Cover
function Writes:restore_cover(old_var, old)
  local cover = self:new_cover(old_var.name, self.store:shown_by(old))
  fault.unless(cover.is_claim == old.is_claim, "the var's role has changed")
  fault.unless(cover.referent == nil or old_var.is_reference, "a plain value cannot become a reference")
  cover.deadline = old.deadline
  self.store:cover(old_var.name, cover)
end

---Puts back the covers that a reloaded manifest still allows. Claims among them will go again.
---@param lifted { var: cityrp.Var, cover: cityrp.Cover }[]
function Writes:restore_covers(lifted)
  for _, old in ipairs(lifted) do
    local ok, problem = fault.catch(self.restore_cover, self, old.var, old.cover)
    if not ok and old.cover.is_claim then self.hooks:post("refused", old.var.name, problem) end
  end
end

---Ends the predictions that are due.
---@param now number
function Writes:expire(now)
  for name, cover in pairs(self.store.covers) do
    if not cover.is_claim then
      cover.deadline = cover.deadline or now + self.timeout
      if now >= cover.deadline then self.store:cover(name, nil) end
    end
  end
end

function Writes:send_claims()
  local store, unsent = self.store, {}
  for name, cover in pairs(store.covers) do
    if cover.is_claim and not cover.sequence then unsent[#unsent + 1] = store.manifest.by_name[name] end
  end
  table.sort(unsent, function(left, right) return left.id < right.id end)
  for _, var in ipairs(unsent) do
    local cover = store.covers[var.name]
    cover.sequence = self:send(var, store:shown_by(cover) ~= nil and cover.encoded or nil)
  end
end

return Writes
