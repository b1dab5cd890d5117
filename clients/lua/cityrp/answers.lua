-- How claims, commands and requests end, and what the game is told of it.

---@alias cityrp.Failure "refused"|"timed_out"|"lost"

---@class cityrp.Answers
---@field private store cityrp.Store
---@field private calls cityrp.Calls
---@field private hooks cityrp.Hooks
local Answers = {}
Answers.__index = Answers

---@param store cityrp.Store
---@param calls cityrp.Calls
---@param hooks cityrp.Hooks
---@return cityrp.Answers
function Answers.new(store, calls, hooks)
  return setmetatable({ store = store, calls = calls, hooks = hooks }, Answers)
end

---Ends calls with the predictions that are tied to them, and reports the requests.
---@private
---@param ended cityrp.OpenCall[]
---@param reply any
---@param failure? cityrp.Failure
---@param reason? string
function Answers:finish(ended, reply, failure, reason)
  if not ended[1] then return end
  for _, call in ipairs(ended) do
    self.calls:close(call)
  end
  for _, cover in ipairs(self.store:all_covers()) do
    if cover.call and not self.calls:find(cover.call) then self.store:uncover(cover) end
  end
  self.store:report()
  for _, call in ipairs(ended) do
    if call.var.is_request then self.hooks:post("answered", call.number, call.var.name, reply, failure, reason) end
  end
end

---@private
---@param cover cityrp.Cover
---@param refusal? string
function Answers:decide(cover, refusal)
  self.store:uncover(cover)
  self.store:report()
  if refusal then self.hooks:post("refused", cover.var.name, refusal) end
end

---@private
---@param number integer
---@param refusal? string
function Answers:end_claim(number, refusal)
  for _, cover in ipairs(self.store:all_covers()) do
    if cover.sequence == number then self:decide(cover, refusal) end
  end
end

---@param message cityrp.Message a Settled
function Answers:settle(message)
  local cover = self.store:cover_of(self.store:own(), message.var.name)
  if cover and message.sequence == (cover.is_guess and 0 or cover.sequence) then self:decide(cover, message.refusal) end
end

---An answer to a call that is not open comes too late, and changes nothing.
---@param answer cityrp.Message an Answer
function Answers:take(answer)
  local store, calls, call = self.store, self.calls, self.calls:find(answer.call)
  if answer.type == "handled" then
    self:finish(calls:select(function(open) return not open.var.is_request and open.number <= answer.call end))
  elseif answer.type == "accepted" or (answer.type == "refused" and not call) then
    self:end_claim(answer.call, answer.reason)
  elseif answer.type == "refused" then
    self:finish({ call }, nil, "refused", answer.reason)
    if not call.var.is_request then self.hooks:post("refused", call.var.name, answer.reason) end
  elseif answer.type == "replied" then
    if call and call.var.is_request then self:finish({ call }, answer.value) end
  elseif answer.type == "settled" then
    local cover = store:cover_of(store.entities[answer.entity or store.manifest.own_index], answer.var.name)
    if cover and cover.is_guess then self:decide(cover) end
  elseif answer.type == "dropped" then
    self.hooks:post("dropped", answer.events)
  elseif answer.owned ~= (calls.owned[answer.entity] or false) then
    calls.owned[answer.entity] = answer.owned or nil
    self.hooks:post("ownership", answer.entity, answer.owned)
  end
end

---Ends the predictions and the calls that are due.
---@param now number
---@param prediction_timeout number
function Answers:expire(now, prediction_timeout)
  for _, cover in ipairs(self.store:all_covers()) do
    if cover.is_guess then
      cover.deadline = cover.deadline or now + prediction_timeout
      if now >= cover.deadline then self.store:uncover(cover) end
    end
  end
  self:finish(self.calls:overdue(now), nil, "timed_out")
end

---The world or the connection is over.
function Answers:lose_all()
  self:finish(self.calls:select(function() return true end), nil, "lost")
end

return Answers
