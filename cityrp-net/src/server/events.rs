//! What a server tells its host.

use crate::event::Origin;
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
    /// A client has sent a request. Answer it with [`reply`](crate::Server::reply) or [`refuse`](crate::Server::refuse),
    /// now or in a later tick.
    Request(Notice),
}

impl ServerEvent {
    /// `None` unless it is a command or a request.
    pub(super) fn origin(&self) -> Option<Origin> {
        if let Self::Command(notice) | Self::Request(notice) = self { notice.origin() } else { None }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        match self {
            Self::Changed(change) => change.heap_bytes(),
            Self::Command(notice) | Self::Request(notice) => notice.heap_bytes(),
            Self::Closed(_, goodbye) => goodbye.text().len(),
            Self::Ready(_) | Self::Bootstrapped(_) => 0,
        }
    }
}
