//! How a request ends.

use alloc::string::String;

use cityrp_wire::{BitWriter, Bits};

use crate::marker::IsRequest;
use crate::world::Payload;
use crate::{Entity, Value, Var, VarKey};

/// A command or a request that a client has sent. No two of one client are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Call(pub(super) u64);

impl Call {
    /// The call as a number, for a binding to another language.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The call that [`to_bits`](Self::to_bits) was given. Any other number may be that of another call, or of none.
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

/// Why a request has ended without a reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// The server has refused it, for this reason. It displays with control characters escaped.
    #[error("the server refused: {0:?}")]
    Refused(String),
    /// No answer came within [`call_timeout`](crate::ClientConfig::call_timeout). The server may have acted on it.
    #[error("the server did not answer in time")]
    TimedOut,
    /// The connection or the world ended first. The server may have acted on it.
    #[error("the connection or the world ended before the answer came")]
    Lost,
    /// The server has replied, with a value that is not of this client's type.
    #[error("the reply is not of the expected type")]
    Unreadable,
}

/// The end of a request.
#[derive(Clone, Debug)]
pub struct Answer {
    call: Call,
    request: Var,
    entity: Option<Entity>,
    /// With the var that describes it.
    reply: Result<(Var, Option<Payload>), CallError>,
}

impl Answer {
    pub(super) fn new(
        call: Call,
        request: Var,
        entity: Option<Entity>,
        reply: Result<(Var, Option<Payload>), CallError>,
    ) -> Self {
        Self { call, request, entity, reply }
    }

    /// What [`request`](crate::Client::request) returned.
    pub fn call(&self) -> Call {
        self.call
    }

    /// The request's var.
    pub fn var(&self) -> &Var {
        &self.request
    }

    /// What the request was aimed at. It may have gone since.
    pub fn entity(&self) -> Option<Entity> {
        self.entity
    }

    /// The reply or why there is none, if this is the end of a request of `key`.
    pub fn get<K: VarKey<Role: IsRequest>>(&self, key: K) -> Option<Result<<K::Role as IsRequest>::Reply, CallError>> {
        (key.name_hash() == self.request.name_hash()).then(|| {
            let (var, payload) = self.reply.as_ref().map_err(Clone::clone)?;
            let (bits, referent) =
                payload.as_ref().map_or_else(|| (nil(var), None), |it| (it.bits.clone(), it.referent));
            let reply = K::Role::key().read(var, bits.as_bit_str(), |_| referent);
            reply.ok().flatten().or_else(K::Role::nil).ok_or(CallError::Unreadable)
        })
    }

    /// The entity that the reply meant, if it is a reference. It may have gone since.
    pub fn referent(&self) -> Option<Entity> {
        let (var, payload) = self.reply.as_ref().ok()?;
        payload.as_ref()?.entity(var)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        match &self.reply {
            Ok((_, payload)) => Payload::heap_bytes(payload.as_ref()),
            Err(CallError::Refused(reason)) => reason.len(),
            Err(_) => 0,
        }
    }
}

/// Nil as a codec writes it, since a message says so with a flag instead.
fn nil(var: &Var) -> Bits {
    let mut writer = BitWriter::growing();
    var.codec().encode(&Value::Nil, &mut writer).ok();
    writer.as_bit_str().into()
}
