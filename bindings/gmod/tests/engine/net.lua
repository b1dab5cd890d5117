-- The net library of one realm. A message is a name, and bits from the least significant on.

local ffi = require("ffi")

local MAX_BITS = 65533 * 8

local function as_bytes(type_name, number)
  return ffi.string(ffi.new(type_name .. "[1]", number), ffi.sizeof(type_name))
end

-- `send` gets each finished message and its recipient. The second result hands the realm an incoming one.
return function(env, pooled, send)
  local net, receivers, outgoing, incoming, position = {}, {}, nil, nil, 0

  function net.Start(name)
    assert(pooled[name], "Calling net.Start with unpooled message name!")
    assert(not outgoing, "a net message is already started")
    outgoing = { name = name, bits = 0, bytes = {} }
  end

  function net.WriteUInt(number, bits)
    assert(outgoing, "no net message is started")
    assert(bits >= 1 and bits <= 32 and outgoing.bits + bits <= MAX_BITS, "the net message is too large")
    local at, shift = math.floor(outgoing.bits / 8) + 1, outgoing.bits % 8
    local rest = number % 2 ^ bits * 2 ^ shift + (outgoing.bytes[at] or 0)
    outgoing.bits = outgoing.bits + bits
    for byte = at, math.ceil(outgoing.bits / 8) do
      outgoing.bytes[byte], rest = rest % 256, math.floor(rest / 256)
    end
  end

  -- A read past the end gives the bits of whatever follows in the packet.
  function net.ReadUInt(bits)
    assert(incoming, "no net message is being read")
    local first, number = math.floor(position / 8) + 1, 0
    for at = math.ceil((position + bits) / 8), first, -1 do
      number = number * 256 + (incoming.bytes[at] or 0x5a)
    end
    number, position = math.floor(number / 2 ^ (position % 8)) % 2 ^ bits, position + bits
    return number
  end

  -- These are the engine's own, so they do not go through the table `net`.
  local write, read = net.WriteUInt, net.ReadUInt
  local function write_data(data, length)
    for at = 1, length or #data do
      write(data:byte(at), 8)
    end
  end
  local function read_data(length)
    local characters = {}
    for at = 1, length do
      characters[at] = string.char(read(8))
    end
    return table.concat(characters)
  end
  net.WriteData, net.ReadData = write_data, read_data
  net.WriteInt = function(number, bits) write(number, bits) end
  function net.ReadInt(bits) return (read(bits) + 2 ^ (bits - 1)) % 2 ^ bits - 2 ^ (bits - 1) end
  function net.WriteBit(set) write(set and 1 or 0, 1) end
  function net.ReadBit() return read(1) end
  function net.WriteFloat(number) write_data(as_bytes("float", number)) end
  function net.ReadFloat() return ffi.cast("const float *", read_data(4))[0] end
  function net.WriteString(text) write_data(text .. "\0") end
  function net.ReadString()
    local character = read_data(1)
    return character == "\0" and "" or character .. net.ReadString()
  end

  -- The game writes these in Lua.
  net.WriteBool = net.WriteBit
  function net.ReadBool() return net.ReadBit() == 1 end
  function net.WriteEntity(ent) net.WriteUInt(env.IsValid(ent) and ent:EntIndex() or 0, 13) end
  function net.ReadEntity() return env.Entity(net.ReadUInt(13)) end

  function net.Receive(name, receiver) receivers[name:lower()] = receiver end
  net[env.SERVER and "Send" or "SendToServer"] = function(ply)
    local message = assert(outgoing, "no net message is started")
    outgoing = nil
    send(message, ply)
  end

  return net, function(message, ply)
    incoming, position = message, 0
    if receivers[message.name:lower()] then receivers[message.name:lower()](message.bits, ply) end
    incoming = nil
  end
end
