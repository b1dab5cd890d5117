//! How many bytes of datagrams one flush may send: an even share of the rate, and never more than the budget in a second.

use alloc::collections::VecDeque;
use core::time::Duration;

const SECOND: Duration = Duration::from_secs(1);
/// No more time than this is saved up for one flush.
const MOST_SAVED: Duration = Duration::from_millis(250);
/// Flushes this close share a record, which bounds the records.
const GRAIN_MILLIS: u128 = 10;

#[derive(Debug)]
pub(super) struct Allowance {
    credit: f64,
    now: Duration,
    /// What was spent in the last second, and when.
    spendings: VecDeque<(Duration, usize)>,
    spent: usize,
    budget: usize,
}

/// In bytes a second, and the bytes of one datagram.
#[derive(Clone, Copy, Debug)]
pub(super) struct Terms {
    pub(super) rate: f64,
    pub(super) budget: usize,
    pub(super) datagram_bytes: usize,
}

impl Allowance {
    pub(super) fn new(now: Duration, datagram_bytes: usize) -> Self {
        Self { credit: datagram_bytes as f64, now, spendings: VecDeque::new(), spent: 0, budget: 0 }
    }

    /// Moves on to a flush, and returns its bytes.
    ///
    /// Reliable messages come out of the same budget, but only up to half, or a join would stop all movement.
    pub(super) fn open(&mut self, now: Duration, terms: Terms, reliable_bytes: usize) -> usize {
        let gain = terms.rate * now.saturating_sub(self.now).min(MOST_SAVED).as_secs_f64();
        (self.credit, self.now) = (self.credit.min(terms.datagram_bytes as f64) + gain, now);
        // What an earlier budget allowed is not held against a new one.
        if core::mem::replace(&mut self.budget, terms.budget) != terms.budget {
            (self.spendings, self.spent) = Default::default();
        }
        let expired = self.spendings.partition_point(|&(time, _)| now.saturating_sub(time) > SECOND);
        self.spent -= self.spendings.drain(..expired).map(|(_, bytes)| bytes).sum::<usize>();
        self.spend(reliable_bytes.min((gain / 2.0) as usize));
        // Reliable bytes must leave room for a whole datagram, even of a budget that is smaller than one.
        let in_a_second =
            (terms.budget.saturating_add(terms.datagram_bytes / 2)).max(terms.budget / 2 + terms.datagram_bytes);
        // What could not be spent is not saved, or a burst would follow and then the next stall.
        self.credit = self.credit.min(in_a_second.saturating_sub(self.spent) as f64);
        self.credit as usize
    }

    pub(super) fn spend(&mut self, bytes: usize) {
        (self.credit, self.spent) = (self.credit - bytes as f64, self.spent + bytes);
        match self.spendings.back_mut() {
            Some(last) if last.0.as_millis() / GRAIN_MILLIS == self.now.as_millis() / GRAIN_MILLIS => {
                *last = (self.now, last.1 + bytes);
            }
            _ if bytes == 0 => {}
            _ => self.spendings.push_back((self.now, bytes)),
        }
    }
}
