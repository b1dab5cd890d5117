//! Why a connection ended.

use alloc::string::{String, ToString};
use core::fmt;

use cityrp_wire::frame::{self, Format, Kind, ToServer};
use cityrp_wire::{Bytes, Fault};

use crate::PeerError;

/// The cause of a [`Goodbye`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GoodbyeReason {
    /// The game's own decision, or a cause that this version does not know.
    Other,
    /// A message broke the format.
    Malformed,
    /// The two ends have no format version in common.
    Version,
    /// The client sent too much.
    Flood,
    /// The sender is shutting down.
    Shutdown,
    /// The peer did not answer in time.
    Timeout,
    /// The state exceeds the client's limit.
    TooLarge,
}

impl GoodbyeReason {
    /// In the order of their codes on the wire.
    const ALL: [Self; 7] =
        [Self::Other, Self::Malformed, Self::Version, Self::Flood, Self::Shutdown, Self::Timeout, Self::TooLarge];
}

/// The last message of a connection. It displays with control characters escaped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Goodbye {
    reason: GoodbyeReason,
    text: String,
}

impl Goodbye {
    /// `text` is for people; the peer gets its first 255 bytes.
    pub fn new(reason: GoodbyeReason, text: impl Into<String>) -> Self {
        Self { reason, text: text.into() }
    }

    /// The cause.
    pub fn reason(&self) -> GoodbyeReason {
        self.reason
    }

    /// The cause, for people, as the sender wrote it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The message, for turning a connection away before it has a player.
    pub fn to_message(&self) -> Bytes {
        frame::Goodbye { code: self.reason as u8, text: self.text.clone() }.write()
    }

    /// The Goodbye that a message holds, if it is one. A transport learns from it that nothing more will follow.
    pub fn from_message(message: &[u8]) -> Option<Self> {
        if Kind::of(message) != Some(Kind::Goodbye) {
            return None;
        }
        // It is the same in both directions, and needs no manifest.
        match ToServer::read(&Format::default(), message, None) {
            Ok(ToServer::Goodbye(goodbye)) => Some(Self::received(goodbye)),
            _ => None,
        }
    }

    pub(crate) fn received(frame::Goodbye { code, text }: frame::Goodbye) -> Self {
        Self { reason: GoodbyeReason::ALL.get(usize::from(code)).copied().unwrap_or(GoodbyeReason::Other), text }
    }

    pub(crate) fn because_of(error: &PeerError) -> Self {
        let reason = match error {
            PeerError::Malformed { error, .. } if error.fault() == Fault::UnsupportedVersion => GoodbyeReason::Version,
            PeerError::Malformed { .. } => GoodbyeReason::Malformed,
            PeerError::Flood => GoodbyeReason::Flood,
            PeerError::StateTooLarge => GoodbyeReason::TooLarge,
            PeerError::Closed => GoodbyeReason::Other,
        };
        Self::new(reason, error.to_string())
    }
}

impl fmt::Display for Goodbye {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {:?}", self.reason, self.text)
    }
}
