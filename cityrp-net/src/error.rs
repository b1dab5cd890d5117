//! What can go wrong: with a var, with an entity, and with a peer.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::{String, ToString};
use core::fmt;

use cityrp_manifest::__private::Unreadable;
use cityrp_wire::frame::FrameError;
use cityrp_wire::{DecodeError, EncodeError};

use crate::{Schema, Var};

/// Why a var could not be read, set or emitted. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VarError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    var: String,
    kind: VarErrorKind,
    cause: String,
}

/// The kinds of [`VarError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VarErrorKind {
    /// No var has this name.
    UnknownVar,
    /// The entity or player that the var is on is gone.
    StaleHandle,
    /// The var's scope does not allow this target.
    WrongScope,
    /// The var is not for this use: an event cannot be set, for one, nor a server's var by a client.
    WrongRole,
    /// The var's codec does not hold the value.
    DoesNotFit(EncodeError),
    /// The var's validator refused the value.
    Invalid,
    /// The value is an entity or player that does not exist.
    DeadReference,
    /// The value is not one of the key's type.
    Unreadable,
    /// The server and this client declared the var in ways that do not fit.
    Clash,
    /// Too much is waiting, for the manifest or for answers.
    TooManyHeld,
    /// The var is saved, and the record that holds it has not loaded.
    NotLoaded,
    /// The var is saved, and the value holds an entity or player, which would mean nothing after a restart.
    Unsavable,
    /// The var is only for entities of other classes.
    WrongClass,
    /// The call needs the feature `calls`, and a connection whose manifest has arrived.
    NoCalls,
    /// The request or command is over: it was answered already, or its client or its world has gone.
    Ended,
    /// An input needs the feature `ticks`, and a connection whose manifest has arrived.
    NoTicks,
    /// The list is not so long, or the map has no such key.
    NoSuchElement,
}

impl VarError {
    #[cold]
    pub(crate) fn new(var: &str, kind: VarErrorKind, cause: impl Into<String>) -> Self {
        Self(Box::new(Details { var: var.into(), kind, cause: cause.into() }))
    }

    #[cold]
    pub(crate) fn unknown(name: &str) -> Self {
        Self::new(name, VarErrorKind::UnknownVar, "there is no such var")
    }

    #[cold]
    pub(crate) fn wrong_role(var: &Var, cause: &str) -> Self {
        Self::new(var.name(), VarErrorKind::WrongRole, cause)
    }

    #[cold]
    pub(crate) fn does_not_fit(var: &Var, error: EncodeError) -> Self {
        Self::new(var.name(), VarErrorKind::DoesNotFit(error), format!("{error} for {}", var.codec()))
    }

    #[cold]
    pub(crate) fn unreadable(var: &Var, Unreadable(wanted): Unreadable) -> Self {
        let cause = format!("its value, sent as {}, cannot be read as {wanted}", var.codec());
        Self::new(var.name(), VarErrorKind::Unreadable, cause)
    }

    /// The var's name.
    pub fn var(&self) -> &str {
        &self.0.var
    }

    /// What went wrong.
    pub fn kind(&self) -> VarErrorKind {
        self.0.kind
    }

    pub(crate) fn cause(&self) -> &str {
        &self.0.cause
    }
}

impl fmt::Display for VarError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            VarErrorKind::Clash => f.write_str(self.cause()),
            _ => write!(f, "var {:?}: {}", self.var(), self.cause()),
        }
    }
}

impl core::error::Error for VarError {}

/// Why an entity or a player could not be added, removed or used. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LifecycleError {
    /// The entity or player is gone, or the handle is from the other side.
    #[error("the entity or player is gone")]
    StaleHandle,
    /// Every index is taken.
    #[error("every index is taken")]
    Full,
    /// Something is at this index already.
    #[error("index {0} is taken")]
    Taken(u32),
    /// The index is not one of the layout's players.
    #[error("index {0} is not a player's slot")]
    NotAPlayerIndex(u32),
    /// The index is a player's, or beyond the layout.
    #[error("index {0} is a player's slot, or does not fit entity_bits")]
    NotAnEntityIndex(u32),
    /// The schema does not have this class.
    #[error("class {0:?} is not declared")]
    UnknownClass(String),
    /// The schema does not declare this group, and has no var for it.
    #[error("no var is sent to the group {0:?}, and it is not declared")]
    UnknownGroup(String),
    /// A client can add and remove entities only under the external lifecycle, and never its own player.
    #[error("the server manages this entity")]
    Managed,
    /// A new world needs a new session.
    #[error("the new world has the same session as the old")]
    SameSession,
    /// A position on the grid is not a number or is absurdly far out, or a radius is negative or not a number.
    #[error("a coordinate must be a number within ±10^12, and a radius 0 or more")]
    BadPosition,
}

/// Why an entity could not be spawned from a struct. None was added.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SpawnError {
    /// There was no room for it, or its class is not declared.
    #[error(transparent)]
    Lifecycle(#[from] LifecycleError),
    /// One of its fields was refused.
    #[error(transparent)]
    Var(#[from] VarError),
}

/// Why a message was not taken. It has changed no var, unless the cause is `StateTooLarge`, and the connection is over.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PeerError {
    /// The message breaks the format. For a manifest, the offset counts from the start of the manifest's own bytes.
    #[error("bad message: {error}{}", var.as_ref().map(|var| format!(", in var {var:?}")).unwrap_or_default())]
    #[non_exhaustive]
    Malformed {
        /// The fault, and its offset.
        error: DecodeError,
        /// The var that was being read.
        var: Option<String>,
    },
    /// The client has used up its inbound budget.
    #[error("too many messages")]
    Flood,
    /// The server has sent more state than this client allows.
    #[error("the state exceeds the client's limit")]
    StateTooLarge,
    /// The connection had already ended, or the player has left.
    #[error("the connection is closed")]
    Closed,
}

/// Why a datagram was dropped. It has changed nothing, and the connection goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DatagramError {
    /// It breaks the format.
    #[error("bad datagram: {0}")]
    Malformed(DecodeError),
    /// It is of another connection or manifest, or this connection does not use datagrams.
    #[error("the datagram is not of this connection's lane")]
    Foreign,
    /// One of a later flush has been applied.
    #[error("the datagram has been overtaken")]
    Stale,
    /// It has been applied already.
    #[error("the datagram is a duplicate")]
    Duplicate,
    /// It acknowledges what was never sent, or builds on what was never acknowledged.
    #[error("the datagram speaks of something that was never sent")]
    NeverSent,
}

impl PeerError {
    pub(crate) fn malformed(FrameError { error, var }: FrameError, schema: &Schema) -> Self {
        Self::Malformed {
            error,
            var: var.and_then(|id| schema.vars().get(usize::from(id))).map(|var| var.name().to_string()),
        }
    }
}
