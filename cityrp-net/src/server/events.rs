//! What a server tells its host.

use crate::{Change, Goodbye, Notice, Player};

/// What a [`Server`](crate::Server) reports to its host.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ServerEvent {
    /// The player's client has announced itself, and events reach it from now on. This comes again if it starts over.
    Ready(Player),
    /// The player's client has been sent every entity. This comes again for each new world.
    Bootstrapped(Player),
    /// A var declared `on_change` has changed.
    Changed(Change),
    /// A client has sent a command. It is a claim, never a fact.
    Command(Notice),
    /// The connection is over. Send what is queued for it, close it, and have the player
    /// [`leave`](crate::Server::leave).
    Closed(Player, Goodbye),
}

impl ServerEvent {
    pub(super) fn heap_bytes(&self) -> usize {
        match self {
            Self::Changed(change) => change.heap_bytes(),
            Self::Command(notice) => notice.heap_bytes(),
            Self::Closed(_, goodbye) => goodbye.text().len(),
            Self::Ready(_) | Self::Bootstrapped(_) => 0,
        }
    }
}
