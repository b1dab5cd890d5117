-- What a client writes: claims, predictions, commands and requests.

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
---@field private calls cityrp.Calls
---@field private sequence integer the last one used
---@field private held { action: function, name: string, value: any }[]
local Writes = {}
Writes.__index = Writes

---@param store cityrp.Store
---@param hooks cityrp.Hooks
---@param calls cityrp.Calls
---@return cityrp.Writes
function Writes.new(store, hooks, calls)
  local self = { bootstrapped = false, store = store, hooks = hooks, calls = calls, sequence = 0, held = {} }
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
---@param index any
---@param name string
---@return cityrp.Place
---@return cityrp.Var
function Writes:locate(index, name)
  local manifest = self.store.manifest
  fault.unless(manifest, "the manifest has not arrived")
  local place, var = self.store.entities[index], manifest.by_name[name]
  fault.unless(var, "the server has no such var")
  fault.unless(place, "there is no such entity")
  if not manifest:admits(var, index) then
    fault.raise(manifest:is_player(index) and "the var is not on players" or "the var is not on that entity")
  end
  return place, var
end

---@private
---@param place cityrp.Place
---@param var cityrp.Var
---@param encoded? cityrp.Bits
---@return integer number
function Writes:send(place, var, encoded)
  local manifest = self.store.manifest
  if manifest.has_calls then return self.calls:send(manifest, place.index, var, encoded) end
  self.sequence = self.sequence % MAX_SEQUENCE + 1
  self.hooks:post("send", outbound.client_set(manifest, self.sequence, var, encoded))
  return self.sequence
end

---@param index any
---@return boolean
function Writes:owns(index)
  local place = self.store.entities[index]
  return place ~= nil and (place == self.store:own() or self.calls.owned[index] == true)
end

---@private
---@param index integer
---@param name string
---@param subject any
---@param call? integer
---@return cityrp.Cover
function Writes:new_cover(index, name, subject, call)
  local place, var = self:locate(index, name)
  fault.unless(not var.no_sync, "the var is not state")
  fault.unless(var.client_owned or var.predictable, "the var is neither client owned nor predictable")
  local new, encoded = self:as_sent(var, subject)
  local cover = { place = place, var = var, value = new, encoded = encoded, is_claim = var.client_owned, call = call }
  cover.is_guess = not (cover.is_claim or call)
  if var.is_reference and new then cover.referent = self.store:resolve(new) or false end
  return cover
end

---@param index integer
---@param name string
---@param subject any
---@param call? integer to tie a prediction to
function Writes:set_on(index, name, subject, call)
  local store, cover = self.store, self:new_cover(index, name, subject, call)
  fault.unless(self:owns(index), "this client does not own that entity")
  fault.unless(not (call and cover.is_claim), "a client owned var cannot be tied to a call")
  local value_is_known = self.bootstrapped or store:cover_of(cover.place, name)
  if not call and value_is_known and value.equal(cover.value, store:stored(cover.place, name)) then return end
  store:cover(cover)
end

---@param name string
---@param subject any
function Writes:set(name, subject)
  if not self.store.manifest then return self:hold(Writes.set, name, subject) end
  self:set_on(self.store.manifest.own_index, name, subject)
end

---@param call integer
---@param index integer
---@param name string
---@param subject any
function Writes:predict(call, index, name, subject)
  fault.unless(self.calls:find(call), "the call is over")
  self:set_on(index, name, subject, call)
end

---@private
---@param index integer
---@param name string
---@param subject any
---@param is_request? true
---@return integer number
function Writes:order(index, name, subject, is_request)
  local store, place, var = self.store, self:locate(index, name)
  local is_meant = var.no_sync and var.client_owned and var.is_request == is_request
  fault.unless(is_meant, is_request and "the var is not a request" or "the var is not a command")
  local is_personal = var.scope == "player" or var.scope == "local_player"
  fault.unless(not is_personal or place == store:own(), "a player's command is always on its sender")
  local sent, encoded = self:as_sent(var, subject)
  local is_in_step = store:resolve(index) and (not (var.is_reference and sent) or store:resolve(sent))
  fault.unless(is_in_step, "the server has another player in that slot")
  return self:send(place, var, encoded)
end

---@param name string
---@param subject any
function Writes:command(name, subject)
  if not self.store.manifest then return self:hold(Writes.command, name, subject) end
  self:order(self.store.manifest.own_index, name, subject)
end

---@param index integer
---@param name string
---@param subject any
---@param is_request? true
---@return integer number
function Writes:aim(index, name, subject, is_request)
  local manifest = self.store.manifest
  fault.unless(not manifest or manifest.has_calls, "it needs the feature `calls`, which both ends must allow")
  return self:order(index, name, subject, is_request)
end

---Takes off every cover, ahead of a new manifest.
---@return cityrp.Cover[] lifted
function Writes:lift_covers()
  local lifted = self.store:all_covers()
  for _, cover in ipairs(lifted) do
    self.store:uncover(cover)
  end
  return lifted
end

---@private
---@param old cityrp.Cover
function Writes:restore_cover(old)
  local cover = self:new_cover(old.place.index, old.var.name, self.store:shown_by(old), old.call)
  fault.unless(cover.is_claim == old.is_claim, "the var's role has changed")
  fault.unless(cover.referent == nil or old.var.is_reference, "a plain value cannot become a reference")
  cover.deadline = old.deadline
  self.store:cover(cover)
end

---Puts back the covers that a reloaded manifest still allows. Claims among them will go again.
---@param lifted cityrp.Cover[]
function Writes:restore_covers(lifted)
  for _, old in ipairs(lifted) do
    local ok, problem = fault.catch(self.restore_cover, self, old)
    if not ok and old.is_claim then self.hooks:post("refused", old.var.name, problem) end
  end
end

function Writes:send_claims()
  for _, cover in ipairs(self.store:all_covers()) do
    if cover.is_claim and not cover.sequence then
      cover.sequence = self:send(cover.place, cover.var, self.store:shown_by(cover) ~= nil and cover.encoded or nil)
    end
  end
end

return Writes
