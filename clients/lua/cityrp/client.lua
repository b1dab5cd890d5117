-- One connection: the handshake, and everything that a game calls.

local import = CITYRP_IMPORT or require
local Answers = import("cityrp.answers")
local Calls = import("cityrp.calls")
local fault = import("cityrp.fault")
local float = import("cityrp.float")
local Hooks = import("cityrp.hooks")
local inbound = import("cityrp.inbound")
local Manifest = import("cityrp.manifest")
local outbound = import("cityrp.outbound")
local patches = import("cityrp.patches")
local Pending = import("cityrp.pending")
local Store = import("cityrp.store")
local value = import("cityrp.value")
local World = import("cityrp.world")
local Writes = import("cityrp.writes")

local GOODBYE_OTHER, GOODBYE_MALFORMED, LAST_GOODBYE_CODE = 0, 1, 6
local GOODBYE_OF_FAULT = { unsupported_version = 2, too_large = 6 }
local MEBIBYTE = 1024 * 1024

---@class cityrp.Options
---@field calls? boolean whether to offer that feature
---@field patches? boolean the same
---@field call_timeout? number in seconds; 10 by default
---@field prediction_timeout? number in seconds; 2 by default
---@field pending_ttl? number in seconds; 10 by default
---@field pending_bytes? number the bound on the pending buffer; 8 MiB by default
---@field state_bytes? number the bound on all values, past which the connection closes; 256 MiB by default

---@class cityrp.Client
---@field package hooks cityrp.Hooks
---@field package store cityrp.Store
---@field package pending cityrp.Pending
---@field package world cityrp.World
---@field package writes cityrp.Writes
---@field package calls cityrp.Calls
---@field package answers cityrp.Answers
---@field package prediction_timeout number
---@field package parts string[] of a manifest that is arriving
---@field package part_bytes integer
---@field package state_bytes number
---@field package features integer the masks of those that it offers
---@field package connected boolean
---@field package closed boolean
local Client = {}
Client.__index = Client

---@param options? cityrp.Options
---@return cityrp.Client
local function new(options)
  options = options or {}
  local hooks = Hooks.new()
  local store = Store.new(hooks)
  local pending = Pending.new(store, options.pending_ttl or 10, options.pending_bytes or 8 * MEBIBYTE)
  local calls = Calls.new(hooks, options.call_timeout or 10)
  return setmetatable({
    hooks = hooks, store = store, pending = pending, calls = calls,
    world = World.new(store, pending, hooks),
    writes = Writes.new(store, hooks, calls),
    answers = Answers.new(store, calls, hooks), prediction_timeout = options.prediction_timeout or 2,
    parts = {}, part_bytes = 0, state_bytes = options.state_bytes or 256 * MEBIBYTE,
    features = (options.calls and Manifest.CALLS or 0) + (options.patches and Manifest.PATCHES or 0),
    connected = false, closed = false,
  }, Client)
end

---Ends a call from the game by telling it what happened.
---@param self cityrp.Client
---@param problem? string
---@return boolean ok
---@return string? problem
local function conclude(self, problem)
  self.store:report()
  self.hooks:run()
  return problem == nil, problem
end

---@param self cityrp.Client
---@param code integer
---@param text string
local function shut(self, code, text)
  self.closed, self.parts = true, {}
  self.pending:drop_all()
  self.answers:lose_all()
  self.hooks:post("closed", text, code)
end

---@param self cityrp.Client
---@param code integer
---@param text string
local function say_goodbye(self, code, text)
  self.hooks:post("send", outbound.goodbye(code, text))
  shut(self, code, text)
end

---@param self cityrp.Client
---@param manifest cityrp.Manifest
local function take_manifest(self, manifest)
  local cause = manifest:follows(self.store.manifest)
  self.hooks:post("send", outbound.sync(manifest.number, nil, self.features))
  if cause ~= "reload" then self.answers:lose_all() end
  self.calls:take_manifest(cause == "reload")
  local covers = self.writes:lift_covers()
  if cause == "reload" then
    self.world:reload(manifest)
    self.hooks:post("reloaded")
    self.writes:restore_covers(covers)
  else
    self.world:start(manifest)
    self.writes.bootstrapped = false
    self.hooks:post("ready", cause)
    self.writes:release()
  end
end

---@param self cityrp.Client
---@param message cityrp.Message
local function take_manifest_part(self, message)
  self.part_bytes = self.part_bytes + #message.part
  fault.unless(self.part_bytes <= Manifest.MAX_BYTES, "too_long")
  if message.part ~= "" then table.insert(self.parts, message.part) end
  if not message.last then return end
  local whole = table.concat(self.parts)
  self.parts, self.part_bytes = {}, 0
  take_manifest(self, Manifest.read(whole, self.state_bytes, self.features))
end

---@param self cityrp.Client
---@param data string
local function take_message(self, data)
  local message = inbound.read(data, self.store.manifest, self.state_bytes)
  if not message then return end
  if message.kind == "Manifest" then return take_manifest_part(self, message) end
  if message.kind == "Settled" then return self.answers:settle(message) end
  if message.kind == "Answer" then return self.answers:take(message) end
  if message.kind == "Goodbye" then
    return shut(self, message.code <= LAST_GOODBYE_CODE and message.code or GOODBYE_OTHER, message.text)
  end
  if message.kind == "Patch" then message.steps = patches.resolve(message.steps, self.world, self.state_bytes) end
  for _, step in ipairs(message.steps) do
    self.calls:follow(step)
    self.world:apply(step)
  end
  fault.unless(self.store.bytes <= self.state_bytes, "too_large")
  if message.bootstrap_end and not self.writes.bootstrapped then
    self.writes.bootstrapped = true
    self.store:report()
    self.hooks:post("bootstrapped")
  end
end

---@param self cityrp.Client
---@param action fun(writes: cityrp.Writes, ...): integer?
---@return boolean ok
---@return integer|string? result the number of a call, or the problem
local function write(self, action, ...)
  if self.closed then return false, "closed" end
  local ok, result = fault.catch(action, self.writes, ...)
  conclude(self)
  return ok, result
end

---Starts the handshake. Call it once, when the channel is up.
---@param send fun(message: string) delivers one message to the server
---@param credentials? string what to present in order to be admitted, up to 4,096 bytes. They are not kept
---@return boolean ok
---@return string? problem
function Client:connect(send, credentials)
  if self.closed or self.connected then return false, self.closed and "closed" or "already connected" end
  if credentials ~= nil and type(credentials) ~= "string" then return false, "expected the credentials as a string" end
  local most = outbound.MAX_CREDENTIALS_BYTES
  if credentials and #credentials > most then
    return false, ("the credentials have %d bytes, and the most is %d"):format(#credentials, most)
  end
  if not self.hooks:add("send", send) then return false, "expected a function" end
  self.connected = true
  self.hooks:post("send", outbound.sync(0, credentials, self.features))
  return conclude(self)
end

---Takes one message from the server. A fault changes no state, and closes the connection.
---@param data string
---@return boolean ok
---@return string? problem the fault's name, or `too_large` if the state has passed its bound
function Client:receive(data)
  if self.closed or not self.connected then return false, self.closed and "closed" or "not connected" end
  if type(data) ~= "string" then return false, "expected a string" end
  local ok, problem, refused = fault.catch(take_message, self, data)
  if ok then return conclude(self) end
  local code = GOODBYE_OF_FAULT[problem] or GOODBYE_MALFORMED
  say_goodbye(self, refused and code or GOODBYE_OTHER, problem)
  return conclude(self, problem)
end

---Sends claims and requests, and ends what has timed out. Call it every frame or tick.
---@param now number in seconds, from a clock that never goes back
---@return boolean ok
---@return string? problem
function Client:flush(now)
  if type(now) ~= "number" or now ~= now then return false, "expected a time" end
  if self.closed then return false, "closed" end
  if not self.store.manifest then return true end
  self.answers:expire(now, self.prediction_timeout)
  self.writes:send_claims()
  self.pending:expire(now)
  for _, message in ipairs(outbound.resync_requests(self.store.manifest, self.world:take_wanted())) do
    self.hooks:post("send", message)
  end
  return conclude(self)
end

---Sends the claims that are waiting, and then a Goodbye.
---@param text? string for the server's log
function Client:close(text)
  if self.closed then return end
  self.writes:send_claims()
  say_goodbye(self, GOODBYE_OTHER, type(text) == "string" and text or "")
  conclude(self)
end

---@param name cityrp.HookName
---@param listener function which must not change the tables that it is given
---@return boolean ok false if there is no such hook
function Client:on(name, listener)
  return name ~= "send" and self.hooks:add(name, listener)
end

---@param index? integer nil for the globals
---@param name string
---@return any value what the var reads as; a table is the caller's to change
function Client:get(index, name)
  local place = self.store:place(index)
  if not place then return nil end
  return value.copy(self.store:read(place, name))
end

---@param index? integer nil for the globals
---@return table<string, any>? vars those that are set, with no defaults, and references as they arrived
function Client:vars(index)
  local store, vars = self.store, {}
  local place = store:place(index)
  if not place then return nil end
  for _, names in ipairs({ place.values, store.covers[place] }) do
    for name in pairs(names) do
      vars[name] = value.copy(store:stored(place, name))
    end
  end
  return vars
end

---@return integer[] indexes ascending
function Client:entities()
  local indexes = {}
  for index in pairs(self.store.entities) do
    indexes[#indexes + 1] = index
  end
  table.sort(indexes)
  return indexes
end

---@param index integer
---@return { class: string?, user_id: integer?, is_ended: true? }? entity nil if there is none
function Client:entity(index)
  local entity = self.store.entities[index]
  return entity and { class = entity.class, user_id = entity.user_id, is_ended = entity.is_ended }
end

---@param index integer
---@return boolean owns whether it is the own player, or under `calls` an entity that the server has given to that
function Client:owns(index)
  return self.writes:owns(index)
end

---@class cityrp.Declared
---@field id integer
---@field name string
---@field scope string
---@field codec string its name in the specification
---@field no_sync boolean
---@field predictable boolean
---@field client_owned boolean

---@return cityrp.Declared[] vars those of the manifest, by id
function Client:declared()
  local vars = {}
  for position, var in ipairs(self.store.manifest and self.store.manifest.vars or {}) do
    vars[position] = {
      id = var.id, name = var.name, scope = var.scope, codec = var.codec.kind,
      no_sync = var.no_sync, predictable = var.predictable, client_owned = var.client_owned,
    }
  end
  return vars
end

---@class cityrp.Session
---@field own_index integer
---@field max_players integer
---@field external boolean
---@field clock string
---@field bootstrapped boolean

---@return cityrp.Session? session nil until `ready`
function Client:session()
  local manifest = self.store.manifest
  return manifest and {
    own_index = manifest.own_index,
    max_players = manifest.max_players,
    external = manifest.external,
    clock = manifest.clock,
    bootstrapped = self.writes.bootstrapped,
  }
end

---Claims or predicts a var of the own player.
---@param name string
---@param subject any nil to clear it
---@return boolean ok
---@return string? problem
function Client:set(name, subject)
  return write(self, Writes.set, name, subject)
end

---@param name string
---@param subject any
---@return boolean ok
---@return string? problem
function Client:command(name, subject)
  return write(self, Writes.command, name, subject)
end

---As `set`, on an entity that this client owns.
---@param index integer
---@param name string
---@param subject any
---@return boolean ok
---@return string? problem
function Client:set_on(index, name, subject)
  return write(self, Writes.set_on, index, name, subject)
end

---Sends a command that is aimed at an entity. It needs `calls`, and does not wait for the manifest.
---@param index integer
---@param name string
---@param subject any
---@return boolean ok
---@return integer|string call its number, or the problem
function Client:call(index, name, subject)
  return write(self, Writes.aim, index, name, subject)
end

---As `call`, for a request. It ends in exactly one `answered`.
---@param index integer
---@param name string
---@param subject any
---@return boolean ok
---@return integer|string call
function Client:request(index, name, subject)
  return write(self, Writes.aim, index, name, subject, true)
end

---Guesses what a call will do to a predictable var. The guess stands until the call is over.
---@param call integer
---@param index integer
---@param name string
---@param subject any
---@return boolean ok
---@return string? problem
function Client:predict(call, index, name, subject)
  return write(self, Writes.predict, call, index, name, subject)
end

---Under the external lifecycle: the engine has a new entity that is not a player.
---@param index integer
---@return boolean ok
---@return string? problem
function Client:add_entity(index)
  return conclude(self, self.world:engine_add(index, nil))
end

---Under the external lifecycle: the engine has a new player.
---@param index integer
---@param user_id integer
---@return boolean ok
---@return string? problem
function Client:add_player(index, user_id)
  if not float.is_whole(user_id) then return false, "expected a UserID" end
  return conclude(self, self.world:engine_add(index, user_id))
end

---Under the external lifecycle: the engine has dropped an entity or a player.
---@param index integer
---@return boolean ok
---@return string? problem
function Client:remove_entity(index)
  return conclude(self, self.world:engine_remove(index))
end

---Under the external lifecycle: the engine has dropped an entity that may live on. Adding it again resumes it.
---@param index integer
---@return boolean ok
---@return string? problem
function Client:suspend_entity(index)
  return conclude(self, self.world:engine_suspend(index))
end

---Asks for an entity's whole state at the next flush, as when it has come back into range.
---@param index integer
---@return boolean ok
---@return string? problem
function Client:request_resync(index)
  return conclude(self, self.world:want(index))
end

---For a binding, which has no caller to return a problem to.
---@param client cityrp.Client
---@param text string
local function report_error(client, text)
  client.hooks:post("error", text)
  conclude(client)
end

return { new = new, report_error = report_error }
