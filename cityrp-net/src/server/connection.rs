//! One player's connection, and the table of them.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use cityrp_wire::Bytes;

use super::claims::Claims;
use super::inbound::Budget;
use super::view::View;
use crate::{LifecycleError, Player};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// No Sync has come. A bot stays here, and costs nothing.
    Silent,
    /// It is due a new manifest, which waits while it is backed up so that reloads cannot pile up.
    Outdated,
    Open,
    Closed,
}

#[derive(Debug, Default)]
pub(super) struct Outbox {
    messages: VecDeque<Bytes>,
    pub(super) queued_bytes: usize,
    pub(super) total_bytes: u64,
    pub(super) total_messages: u64,
}

impl Outbox {
    #[inline]
    pub(super) fn push(&mut self, message: Bytes) {
        self.queued_bytes += message.len();
        self.total_bytes += message.len() as u64;
        self.total_messages += 1;
        self.messages.push_back(message);
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Bytes> {
        self.messages.pop_front().inspect(|message| self.queued_bytes -= message.len())
    }
}

#[derive(Debug)]
pub(super) struct Connection {
    pub(super) player: Player,
    pub(super) phase: Phase,
    /// Of the latest manifest, sent or due.
    pub(super) manifest_number: u16,
    /// The client has echoed that number, so its messages mean what they say.
    pub(super) is_confirmed: bool,
    /// The next manifest starts a world.
    pub(super) needs_bootstrap: bool,
    pub(super) is_bootstrapping: bool,
    pub(super) transport_is_full: bool,
    /// Decided once for each flush: it gets marks instead of messages.
    pub(super) is_behind: bool,
    /// What events have cost since it fell behind.
    pub(super) event_bytes_behind: usize,
    pub(super) events_dropped: u64,
    pub(super) commands_refused: u64,
    pub(super) bytes_received: u64,
    pub(super) budget: Budget,
    pub(super) claims: Claims,
    pub(super) outbox: Outbox,
    pub(super) view: View,
}

impl Connection {
    pub(super) fn new(player: Player) -> Self {
        Self {
            player,
            phase: Phase::Silent,
            manifest_number: 1,
            is_confirmed: false,
            needs_bootstrap: true,
            is_bootstrapping: false,
            transport_is_full: false,
            is_behind: false,
            event_bytes_behind: 0,
            events_dropped: 0,
            commands_refused: 0,
            bytes_received: 0,
            budget: Budget::default(),
            claims: Claims::default(),
            outbox: Outbox::default(),
            view: View::default(),
        }
    }

    /// Whether the client has announced itself, and the connection has not ended.
    #[inline]
    pub(super) fn is_ready(&self) -> bool {
        matches!(self.phase, Phase::Open | Phase::Outdated)
    }

    /// Whether the client has a copy of this world for the server to keep up.
    #[inline]
    pub(super) fn has_world(&self) -> bool {
        self.is_ready() && !self.needs_bootstrap
    }

    /// Whether this flush may send it state.
    #[inline]
    pub(super) fn is_current(&self) -> bool {
        self.phase == Phase::Open && !self.is_behind
    }

    pub(super) fn is_backed_up(&self, backlog_bytes: usize) -> bool {
        self.transport_is_full || self.outbox.queued_bytes > backlog_bytes
    }

    /// From here until the echo, the client's messages are under old ids and are discarded. It sends its claims again.
    pub(super) fn outdate(&mut self) {
        if self.phase == Phase::Open {
            (self.phase, self.is_confirmed) = (Phase::Outdated, false);
            self.manifest_number = self.manifest_number.checked_add(1).unwrap_or(1);
        }
        self.claims = Claims::default();
    }

    /// Returns whether it was still open.
    pub(super) fn close(&mut self) -> bool {
        (self.claims, self.view) = Default::default();
        core::mem::replace(&mut self.phase, Phase::Closed) != Phase::Closed
    }
}

/// By player index.
#[derive(Debug, Default)]
pub(super) struct Connections(pub(super) Vec<Option<Connection>>);

impl Connections {
    pub(super) fn insert(&mut self, player: Player) {
        let at = player.index() as usize;
        self.0.resize_with(self.0.len().max(at + 1), || None);
        self.0[at] = Some(Connection::new(player));
    }

    pub(super) fn get(&self, player: Player) -> Result<&Connection, LifecycleError> {
        let link = self.0.get(player.index() as usize).and_then(Option::as_ref);
        link.filter(|link| link.player == player).ok_or(LifecycleError::StaleHandle)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, player: Player) -> Result<&mut Connection, LifecycleError> {
        match self.0.get_mut(player.index() as usize) {
            Some(Some(link)) if link.player == player => Ok(link),
            _ => Err(LifecycleError::StaleHandle),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Connection> {
        self.0.iter().flatten()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Connection> {
        self.0.iter_mut().flatten()
    }
}
