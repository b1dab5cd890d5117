//! Counters, and a dump for debugging.

use alloc::string::String;
use core::fmt::Write;

use super::connection::Phase;
use crate::{LifecycleError, Player, Server, VarError, VarKey};

/// The state and the counters of one connection.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConnectionInfo {
    /// The client has announced itself, and the connection has not ended.
    pub is_ready: bool,
    /// The client has said that it holds the latest manifest.
    pub is_confirmed: bool,
    /// The client has been sent every entity of this world.
    pub is_bootstrapped: bool,
    /// The transport or the queue is full, so the client gets no state for now.
    pub is_backed_up: bool,
    /// The connection has ended.
    pub is_closed: bool,
    /// Bytes that wait to be polled.
    pub queued_bytes: usize,
    /// Entities whose whole state is due.
    pub queued_entities: usize,
    /// Single vars that are due, after an invalidation.
    pub queued_vars: usize,
    /// Bytes of all the messages made for it.
    pub bytes_sent: u64,
    /// The number of those messages.
    pub messages_sent: u64,
    /// Bytes of all the messages from it.
    pub bytes_received: u64,
    /// Events that it missed by being backed up.
    pub events_dropped: u64,
    /// Its commands that failed their var's checks.
    pub commands_refused: u64,
}

impl Server {
    /// The state and the counters of a player's connection.
    pub fn connection(&self, player: Player) -> Result<ConnectionInfo, LifecycleError> {
        self.connections.get(player).map(|link| ConnectionInfo {
            is_ready: link.is_ready(),
            is_confirmed: link.is_confirmed,
            is_bootstrapped: !link.needs_bootstrap && !link.is_bootstrapping,
            is_backed_up: link.is_backed_up(self.config.backlog_bytes),
            is_closed: link.phase == Phase::Closed,
            queued_bytes: link.outbox.queued_bytes,
            queued_entities: link.view.stale_count,
            queued_vars: link.view.marks.len(),
            bytes_sent: link.outbox.total_bytes,
            messages_sent: link.outbox.total_messages,
            bytes_received: link.bytes_received,
            events_dropped: link.events_dropped,
            commands_refused: link.commands_refused,
        })
    }

    /// The bytes that a var's values have taken, over all clients, without ids and headers.
    pub fn bytes_sent(&self, key: impl VarKey) -> Result<u64, VarError> {
        Ok(self.value_bits_sent[usize::from(self.find(key)?.slot())].div_ceil(8))
    }

    /// How many [`ServerEvent`](crate::ServerEvent)s were dropped because nobody polled them.
    pub fn unpolled_events_dropped(&self) -> u64 {
        self.ledger.events.dropped
    }

    /// The vars, each connection's queues and the debounce windows, as text for people.
    pub fn dump(&self) -> String {
        let mut text = String::new();
        self.write_dump(&mut text).ok();
        text
    }

    fn write_dump(&self, out: &mut String) -> core::fmt::Result {
        let mut set_on = alloc::vec![0; self.schema().vars().len()];
        self.store.rows().flat_map(|(_, row)| row.values()).for_each(|(slot, _)| set_on[usize::from(slot)] += 1);
        writeln!(out, "vars")?;
        for ((var, set_on), bits) in self.schema().vars().iter().zip(set_on).zip(&self.value_bits_sent) {
            let (name, scope, codec, audience) = (var.name(), var.scope().name(), var.codec(), var.audience());
            writeln!(
                out,
                "  {name}: {scope}, {codec}, {audience:?}, set on {set_on}, {} bytes sent",
                bits.div_ceil(8)
            )?;
        }
        writeln!(out, "players")?;
        for link in self.connections.iter() {
            let (view, outbox) = (&link.view, &link.outbox);
            write!(out, "  {}: {:?}, {} bytes sent, ", link.player.index(), link.phase, outbox.total_bytes)?;
            writeln!(
                out,
                "queued: {} bytes, {} entities, {} vars",
                outbox.queued_bytes,
                view.stale_count,
                view.marks.len()
            )?;
        }
        writeln!(out, "debounce")?;
        for window in self.debounce_windows() {
            let state = [("quiet", true), ("open", window.is_open), ("pending", window.has_pending)];
            let state = state.iter().rfind(|(_, holds)| *holds).map_or("", |(name, _)| name);
            write!(out, "  {}", window.var.name())?;
            window.entity.iter().try_for_each(|entity| write!(out, " on {}", entity.index()))?;
            writeln!(out, ": {state}, every {:?}, {} dispatched", window.interval, window.dispatches)?;
        }
        Ok(())
    }
}
