//! The removals that a client may not have read yet. Until it has, it means the last occupant by their indexes.

use alloc::collections::VecDeque;
use alloc::sync::Arc;
use core::time::Duration;

use cityrp_wire::frame::Place;

use crate::places::{PlaceSet, Word, has_place};

/// Past this many the oldest are merged, which only makes the answers more cautious.
const MOST_ENTRIES: usize = 512;

#[derive(Debug)]
struct Entry {
    places: Arc<[Word]>,
    /// How many removals the connection has had, these included.
    end: u64,
    /// How many messages had been queued by the end of its flush.
    position: Option<u64>,
    /// When it was seen to have left the outbox.
    sent: Option<Duration>,
}

#[derive(Debug, Default)]
pub(in crate::server) struct Removals {
    entries: VecDeque<Entry>,
    /// How many came before the oldest entry.
    forgotten: u64,
}

impl Removals {
    #[inline(always)]
    pub(in crate::server) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn count(&self) -> u64 {
        self.entries.back().map_or(self.forgotten, |entry| entry.end)
    }

    /// Whether `place` may be among those after the first `read`. A client that does not say how many it has read is
    /// taken to have read those that are forgotten.
    pub(super) fn may_be_unread(&self, place: Place, read: Option<u64>) -> bool {
        let read = read.unwrap_or(self.forgotten);
        let mut unread = self.entries.iter().rev().take_while(|entry| entry.end > read);
        read < self.forgotten || unread.any(|entry| has_place(&entry.places, place))
    }

    pub(in crate::server) fn record(&mut self, places: Arc<[Word]>) {
        if self.entries.len() == MOST_ENTRIES
            && let Some((oldest, next)) = self.entries.pop_front().zip(self.entries.front_mut())
        {
            let mut both = PlaceSet::default();
            both.extend(oldest.places.iter().chain(&*next.places).copied());
            next.places = both.words().collect();
        }
        let end = self.count() + places.iter().map(|word| u64::from(word.bits.count_ones())).sum::<u64>();
        self.entries.push_back(Entry { places, end, position: None, sent: None });
    }

    /// Dates those that are among the `polled` messages, of `queued` so far.
    ///
    /// A host polls right after it flushes, so the newest left at `promptly`. Those that had to wait have left by `now`.
    pub(super) fn mark_sent(&mut self, (polled, queued): (u64, u64), promptly: Duration, now: Duration) {
        for entry in self.entries.iter_mut().rev().take_while(|entry| entry.sent.is_none()) {
            let time = if entry.position.is_none() { promptly } else { now };
            entry.sent = (*entry.position.get_or_insert(queued) <= polled).then_some(time);
        }
    }

    /// Forgets those that were sent at least `grace` ago.
    pub(super) fn expire(&mut self, now: Duration, grace: Duration) {
        while self.entries.front().and_then(|entry| entry.sent).is_some_and(|sent| now.saturating_sub(sent) >= grace) {
            self.forgotten = self.entries.pop_front().map_or(self.forgotten, |entry| entry.end);
        }
    }
}
