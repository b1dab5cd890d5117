-- The net messages that both realms use. A client acknowledges what it has read, so that the server can pace itself.

local channel = {
  DATA = "cityrp.network",
  ACKNOWLEDGEMENT = "cityrp.network.ack",
  ---What each message counts besides its bytes, as in the module's `pacing.rs`.
  HEADER_BYTES = 8,
  ACKNOWLEDGED_BYTES = 8192,
}

---@param bits integer what a receiver is given. The game would let a read run on into the next message
---@return string
function channel.read(bits)
  return bits >= 8 and net.ReadData(math.floor(bits / 8)) or ""
end

---Starts a net message, for the caller to send.
---@param message string
function channel.write(message)
  net.Start(channel.DATA)
  net.WriteData(message, #message)
end

return channel
