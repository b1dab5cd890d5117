//! How much a client may send.
//!
//! Only a flush knows the time. So what exceeds the budget is held until the next, which can tell a flood from the
//! backlog of a server that has stalled.

use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;

use crate::PeerError;
use crate::server::config::ServerConfig;

const BURST_SECONDS: f64 = 2.0;
/// The longest stall that is made up for. It bounds what is held.
const STALL_SECONDS: f64 = 30.0;

/// After so long, a backlog may still wait in the transport, unread.
#[inline(always)]
fn outlasts_a_burst(elapsed: Duration) -> bool {
    elapsed.as_secs() >= BURST_SECONDS as u64
}

/// So many seconds' worth of messages, and of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Cost([f64; 2]);

impl Cost {
    fn plus(self, message: &[u8], config: &ServerConfig) -> Self {
        let [messages, bytes] = self.0;
        Self([
            messages + 1.0 / f64::from(config.inbound_messages_per_second),
            bytes + message.len() as f64 / f64::from(config.inbound_bytes_per_second),
        ])
    }

    fn is_within(self, seconds: f64) -> bool {
        // Adding up fractions must not cost a client its last message.
        self.0.iter().all(|&cost| cost <= seconds + 1e-9)
    }
}

/// Messages, each after its length.
#[derive(Default)]
pub(in crate::server) struct Held(Vec<u8>);

/// They can hold credentials.
impl fmt::Debug for Held {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Held({} bytes)", self.0.len())
    }
}

impl Held {
    pub(in crate::server) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.0[..];
        core::iter::from_fn(move || {
            let (length, after) = rest.split_first_chunk()?;
            let message;
            (message, rest) = after.split_at(u32::from_le_bytes(*length) as usize);
            Some(message)
        })
    }
}

/// Two token buckets, kept as what has been spent so that a new one is full.
#[derive(Debug, Default)]
pub(in crate::server) struct Budget {
    spent: Cost,
    /// How far below zero that may go. A transport can take many ticks to read the backlog of one stall.
    credit: f64,
    has_heard: bool,
    held: Held,
}

impl Budget {
    #[inline(always)]
    pub(in crate::server) fn is_idle(&self, elapsed: Duration) -> bool {
        !self.has_heard && self.spent == Cost::default() && !outlasts_a_burst(elapsed)
    }

    pub(in crate::server) fn is_holding(&self) -> bool {
        !self.held.0.is_empty()
    }

    /// Pays for a message. Returns whether it can be taken now; if not, it is held.
    pub(in crate::server) fn spend(&mut self, message: &[u8], config: &ServerConfig) -> Result<bool, PeerError> {
        (self.spent, self.has_heard) = (self.spent.plus(message, config), true);
        if !self.spent.is_within(BURST_SECONDS + STALL_SECONDS) {
            return Err(PeerError::Flood);
        }
        let can_be_taken = self.spent.is_within(BURST_SECONDS) && !self.is_holding();
        if !can_be_taken {
            self.hold(message);
        }
        Ok(can_be_taken)
    }

    /// Keeps a message that was paid for, and so all that follow it, for the next flush.
    pub(in crate::server) fn hold(&mut self, message: &[u8]) {
        self.held.0.extend((message.len() as u32).to_le_bytes());
        self.held.0.extend(message);
    }

    /// Credits the time since the last flush, so that what was held can be taken unless it was a flood.
    pub(in crate::server) fn refill(&mut self, elapsed: Duration) -> Result<(), PeerError> {
        let seconds = elapsed.as_secs_f64();
        let may_have_backlog = core::mem::take(&mut self.has_heard) || outlasts_a_burst(elapsed);
        let stall = if may_have_backlog { seconds.min(STALL_SECONDS) } else { 0.0 };
        self.credit = (self.credit - seconds).max(stall);
        self.spent = Cost(self.spent.0.map(|cost| (cost - seconds).max(-self.credit)));
        if self.spent.is_within(BURST_SECONDS) { Ok(()) } else { Err(PeerError::Flood) }
    }

    pub(in crate::server) fn take_held(&mut self) -> Held {
        core::mem::take(&mut self.held)
    }
}
