-- Who gets a value: the gamemode's filters, and the engine's sight and hearing.

local declarations = CITYRP_IMPORT("cityrp.network.server.declarations")
local entities = CITYRP_IMPORT("cityrp.network.server.entities")
local log = CITYRP_IMPORT("cityrp.network.log")
local mirror = CITYRP_IMPORT("cityrp.network.mirror")
local network = CITYRP_IMPORT("cityrp.network.api")

---@alias cityrp.Recipients CRecipientFilter|Player|Player[]|nil

local recipients = {}

---@param given cityrp.Recipients
---@return table<Player, true>
local function set_of(given)
  if type(given) == "CRecipientFilter" then given = given:GetPlayers() end
  if not given or isentity(given) then given = { given or nil } end
  if type(given) ~= "table" then error("expected players, and got a " .. type(given), 0) end
  local players = {}
  for _, ply in pairs(given) do
    if isentity(ply) and IsValid(ply) and ply:IsPlayer() then players[ply] = true end
  end
  return players
end

---@param netvar NetVar
---@param ent? Entity
---@param subject any
---@return table<Player, true> players those that its function names; nobody if that fails
function recipients.named(netvar, ent, subject)
  local function run() return set_of(netvar.recipientFn(ent, subject)) end
  return log.guard("the filter of " .. netvar.name, run) or {}
end

---@param mode NetRecipientMode
---@param ent Entity
---@return table<Player, true>
function recipients.in_range(mode, ent)
  local filter = RecipientFilter()
  if mode == network.RECIPIENT_PVS then filter:AddPVS(ent:GetPos()) else filter:AddPAS(ent:GetPos()) end
  return set_of(filter)
end

---@param netvar NetVar
---@param ent? Entity
---@param subject any
---@return integer[] indexes of those who get an event, which is decided as it happens
function recipients.of_event(netvar, ent, subject)
  local mode, chosen, indexes = declarations.mode(netvar), {}, {}
  if mode == network.RECIPIENT_FILTER or mode == network.RECIPIENT_OMIT then
    chosen = recipients.named(netvar, ent, subject)
  elseif mode ~= network.RECIPIENT_BROADCAST then
    chosen = recipients.in_range(mode, ent)
  end
  local are_chosen_spared = mode == network.RECIPIENT_BROADCAST or mode == network.RECIPIENT_OMIT
  for _, ply in ipairs(entities.players()) do
    if (chosen[ply] == true) ~= are_chosen_spared then indexes[#indexes + 1] = ply:EntIndex() end
  end
  return indexes
end

---@param given cityrp.Recipients
---@return boolean
function network.IsRecipientsEmpty(given)
  return next(set_of(given)) == nil
end

---@param given cityrp.Recipients
---@param ply Player
---@return boolean
function network.RecipientsContain(given, ply)
  return set_of(given)[ply] == true
end

---@param netvar NetVar
---@param ent? Entity
---@param subject any
---@param ply Player
---@return boolean passes false only if a `:Filter()` keeps it from the player
function network.PassesRecipientCheck(netvar, ent, subject, ply)
  return declarations.mode(netvar) ~= network.RECIPIENT_FILTER or recipients.named(netvar, ent, subject)[ply] == true
end

---@param netvar NetVar
---@return any value what it reads as for those who have lost it
function network.GetRevokedValue(netvar)
  return netvar.default
end

---@param ent Entity
---@param ply Player
---@param names? table<string, boolean>
---@param revoke? boolean unless it is false, a secret is listed with its default
---@return { netvar: NetVar, value: any }[] vars what the player would get of the entity in a resync
function network.CollectSendableVars(ent, ply, names, revoke)
  local vars = {}
  for name, subject in pairs((mirror.place(ent) or { values = {} }).values) do
    local netvar = network.registry[name]
    if network.IsEntityScope(netvar.scope) and not declarations.is_event(netvar) and (not names or names[name]) then
      if network.PassesRecipientCheck(netvar, ent, subject, ply) then
        vars[#vars + 1] = { netvar = netvar, value = subject }
      elseif revoke ~= false then
        vars[#vars + 1] = { netvar = netvar, value = network.GetRevokedValue(netvar) }
      end
    end
  end
  table.sort(vars, function(left, right) return left.netvar.name < right.netvar.name end)
  return vars
end

return recipients
