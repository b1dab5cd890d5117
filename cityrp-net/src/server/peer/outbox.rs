//! The messages that wait for the transport.

use alloc::collections::VecDeque;

use cityrp_wire::Bytes;

/// About what a message takes in memory besides its bytes.
const MESSAGE_OVERHEAD_BYTES: usize = 64;
/// So many are part of any connection, and their overhead counts against no limit.
const FREE_MESSAGES: usize = 64;

/// About how much memory some messages take. Tiny ones would otherwise take many times their limit.
#[inline(always)]
pub(super) fn weight(messages: usize, bytes: usize) -> usize {
    bytes + messages.saturating_sub(FREE_MESSAGES) * MESSAGE_OVERHEAD_BYTES
}

#[derive(Debug, Default)]
pub(in crate::server) struct Outbox {
    messages: VecDeque<Bytes>,
    queued_bytes: usize,
    total_bytes: u64,
    total_messages: u64,
}

impl Outbox {
    #[inline(always)]
    pub(in crate::server) fn queued_bytes(&self) -> usize {
        self.queued_bytes
    }

    #[inline(always)]
    pub(in crate::server) fn queued_messages(&self) -> usize {
        self.messages.len()
    }

    #[inline(always)]
    pub(in crate::server) fn total_bytes(&self) -> u64 {
        self.total_bytes
    }

    #[inline(always)]
    pub(in crate::server) fn total_messages(&self) -> u64 {
        self.total_messages
    }

    pub(super) fn polled_messages(&self) -> u64 {
        self.total_messages - self.messages.len() as u64
    }

    #[inline(always)]
    pub(super) fn push(&mut self, message: Bytes) {
        self.queued_bytes += message.len();
        self.total_bytes += message.len() as u64;
        self.total_messages += 1;
        self.messages.push_back(message);
    }

    /// Puts a longer form of the newest message in its place.
    pub(super) fn extend_last(&mut self, message: Bytes) {
        if let Some(last) = self.messages.back_mut() {
            self.queued_bytes += message.len() - last.len();
            self.total_bytes += (message.len() - last.len()) as u64;
            *last = message;
        }
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<Bytes> {
        let message = self.messages.pop_front()?;
        self.queued_bytes -= message.len();
        if self.messages.is_empty() && self.messages.capacity() > 4 * FREE_MESSAGES {
            self.messages.shrink_to(FREE_MESSAGES);
        }
        Some(message)
    }
}
