//! Flow control, which renet lacks.
//!
//! A sender's channel forgets a message once it is acknowledged. The receiver's holds it until every earlier one has
//! come too, and disconnects when it is full. So what counts is everything since the oldest unacknowledged message.

use std::collections::VecDeque;
use std::fmt;

use cityrp_net::{Bytes, Goodbye, GoodbyeReason};

use super::channel::reserved_bytes;

/// One direction of a channel. The receiver is taken to have as much memory as the sender.
#[derive(Default)]
pub(super) struct Window {
    capacity: usize,
    waiting: VecDeque<Bytes>,
    waiting_bytes: usize,
    /// From the oldest that is unacknowledged. renet holds the only other handle to each, until it is acknowledged.
    sent: VecDeque<Bytes>,
    reserved_bytes: usize,
    unacknowledged_bytes: usize,
    has_dropped_one: bool,
}

/// The messages can hold credentials.
impl fmt::Debug for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Window")
            .field("capacity", &self.capacity)
            .field("undelivered_bytes", &self.undelivered_bytes())
            .finish_non_exhaustive()
    }
}

impl Window {
    /// Takes note of what has been acknowledged. `free_bytes` is the free memory of the sender's channel.
    pub(super) fn update(&mut self, free_bytes: usize) {
        while let Some(oldest) = self.sent.front().filter(|oldest| oldest.is_unique()) {
            self.reserved_bytes -= reserved_bytes(oldest.len());
            self.sent.pop_front();
        }
        self.unacknowledged_bytes = self.sent.iter().filter(|sent| !sent.is_unique()).map(Bytes::len).sum();
        self.capacity = free_bytes + self.unacknowledged_bytes;
    }

    /// Queues a message. After one that can never fit, only a Goodbye is taken, so that the peer sees no gap.
    pub(super) fn push(&mut self, message: Bytes) -> Result<(), Goodbye> {
        let (needed, capacity) = (reserved_bytes(message.len()), self.capacity);
        if needed > capacity {
            self.has_dropped_one = true;
            let text = format!("a message needs {needed} bytes of renet's channel, which has {capacity}");
            return Err(Goodbye::new(GoodbyeReason::Other, text));
        }
        if !self.has_dropped_one || Goodbye::from_message(&message).is_some() {
            self.waiting_bytes += message.len();
            self.waiting.push_back(message);
        }
        Ok(())
    }

    /// The next message to give to renet, if the receiver is sure to have room for it.
    pub(super) fn pop(&mut self) -> Option<Bytes> {
        let (length, needed) = self.waiting.front().map(|next| (next.len(), reserved_bytes(next.len())))?;
        if self.reserved_bytes + needed > self.capacity {
            return None;
        }
        // A copy, since other clients' queues can hold the same message.
        let message = Bytes::copy_from_slice(&self.waiting.pop_front()?);
        self.sent.push_back(message.clone());
        self.waiting_bytes -= length;
        self.unacknowledged_bytes += length;
        self.reserved_bytes += needed;
        Some(message)
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    pub(super) fn is_full(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// What has been pushed and not acknowledged.
    pub(super) fn undelivered_bytes(&self) -> usize {
        self.waiting_bytes + self.unacknowledged_bytes
    }
}
