-- The names that cityrp.network documents, by how a gamemode writes them and by realm.

local function words(text)
  local list = {}
  for word in text:gmatch("%S+") do
    list[#list + 1] = word
  end
  return list
end

return {
  -- `cityrp.network.Name`
  library = {
    shared = words([[
      ApplyValue DecodeEntry FindVar GenerateAccessor GenerateAccessors GenerateEarlyAccessor GetGlobal GetSignedBits
      GetUnsignedBits GetValueCodec IsEntityScope IsFloatValue IsNormalVector ReadAutoValue ReadSignedComponent Register
      Seal ValidateClientOwned WireUserID WriteAutoValue WriteSignedComponent WriteVarEntry
      byId codecs globals registry sealed sortedIds NETVAR ENTITY_LIKE_SCOPES
      CODEC_ANGLE CODEC_AUTO CODEC_BIT CODEC_BOOL CODEC_BSTRING CODEC_BYTE CODEC_COLOR CODEC_CUSTOM CODEC_DATA
      CODEC_DOUBLE CODEC_ENTITY CODEC_FLOAT CODEC_INT CODEC_INTEGER CODEC_MAX CODEC_NIBBLE CODEC_NIL CODEC_NORMAL
      CODEC_PLAYER CODEC_SHORT CODEC_STRING CODEC_TABLE CODEC_UBYTE CODEC_UINT CODEC_UINTEGER CODEC_UNIBBLE CODEC_USHORT
      CODEC_VECTOR
      RECIPIENT_BROADCAST RECIPIENT_FILTER RECIPIENT_OMIT RECIPIENT_PAS RECIPIENT_PVS
      SCOPE_ENTITY SCOPE_GLOBAL SCOPE_LOCALPLAYER SCOPE_PLAYER SCOPE_VEHICLE SCOPE_WEAPON
      CODEC_ARG_BITS CODEC_BITS ENTITY_INDEX_BITS MANIFEST_COUNT_BITS MANIFEST_IDBITS_FIELD RESYNC_COUNT_BITS
      RESYNC_GROUP_OVERHEAD_BITS SCOPE_BITS USERID_BITS
    ]]),
    server = words([[
      ApplyAndSend CollectSendableVars DebounceSet Dispatch DrainPendingDebounces DrainResyncQueues
      EnqueueAllEntitiesForResync GetDebounceReport GetRevokedValue Invalidate IsRecipientsEmpty PassesRecipientCheck
      QueueEntity QueueEntityVars RecipientsContain SendGlobalsAndLocal SetGlobal WaitForPlayer WarnSuspectRegistrations
      WriteIndexHeader waitQueue
    ]]),
    client = words([[
      AnnounceReady ClientSet FlushClientSets FlushResyncRequests IsLaterUserID ReadIndexHeader RequestResync idBits
    ]]),
  },
  -- `netvar:Name(`
  chain = words([[
    Accessor Angle Auto AutoHook Bit Bool Broadcast Byte ClientOwned Color Data Debounce Double Entity Enum Filter Float
    Int Integer Long Nibble Nil Normal Player Predictable Read SendOmit SendPAS SendPVS SetDefault SetEntity SetGlobal
    SetHook SetLocalPlayer SetNoSync SetPlayer SetVehicle SetWeapon Short String Table UByte UInt UInteger UNibble
    UShort Vector Write
  ]]),
  -- `netvar.name`
  fields = words([[
    accessorName clientOwned codec codecArg customRead customWrite debounceCeiling debounceInterval default enumList
    hasDefault hookName id name noSync predictable recipientFn recipientMode scope validate
  ]]),
  others = { server = { ":SetNetVar(", ":GetNetVar(", '"cityrp_network_dump"' }, client = { ":GetNetVar(" } },
  -- Steps of its own sending and receiving, which the module and the Lua client take in other ways.
  internal = words([[
    ApplyIndexed ApplyUnindexed BufferPending ClearDebounce ClearPending CountInbound DequeueEntity DrainOnePlayer
    DrainPending GetQueue MarkReady MergeQueueEntry SendGroups SendManifest SendUpdate resyncQueues
  ]]),
}
