//! Keeps what the engine has queued for a client well below the 256 KB at which it drops that client.
//!
//! Lua cannot see the queue, so a client acknowledges the bytes that it has read: see `network/channel.lua`.

use cityrp_net::{Bytes, Player, Server};

/// The largest message fits beside the 8 KiB that a client may leave unacknowledged.
const WINDOW_BYTES: usize = 96 * 1024;
/// The engine's header of a message, rounded up. The client counts it too.
const HEADER_BYTES: usize = 8;

#[derive(Default)]
pub struct Window {
    unacknowledged: usize,
    /// It was polled, and did not fit.
    waiting: Option<Bytes>,
    messages_sent: u64,
    /// The count of messages with which the bootstrap is complete.
    bootstrap_end: Option<u64>,
}

impl Window {
    /// A client that claims too much only overflows its own queue.
    pub fn acknowledge(&mut self, bytes: usize) {
        self.unacknowledged = self.unacknowledged.saturating_sub(bytes);
    }

    /// What is left unpolled backs the client up, so the server stops making more.
    pub fn next_message(&mut self, server: &mut Server, player: Player) -> Option<Bytes> {
        let message = self.waiting.take().or_else(|| server.poll_message(player))?;
        let unacknowledged = self.unacknowledged + HEADER_BYTES + message.len();
        if unacknowledged > WINDOW_BYTES {
            self.waiting = Some(message);
            return None;
        }
        self.unacknowledged = unacknowledged;
        self.messages_sent += 1;
        Some(message)
    }

    pub fn end_bootstrap_after(&mut self, messages: u64) {
        self.bootstrap_end = Some(messages);
    }

    /// True once, when the engine has been given the whole bootstrap.
    pub fn take_bootstrap_end(&mut self) -> bool {
        self.bootstrap_end.take_if(|end| *end <= self.messages_sent).is_some()
    }
}
