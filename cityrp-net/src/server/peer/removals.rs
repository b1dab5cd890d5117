//! The removals that a client may not have read yet. Until it has, it means the last occupant by their indexes.

use alloc::collections::VecDeque;
use alloc::sync::Arc;
use core::time::Duration;

use cityrp_wire::frame::Place;

use crate::places::{PlaceSet, Word};

/// Past this many the oldest are merged, which only makes the answers more cautious.
const MOST_ENTRIES: usize = 512;

#[derive(Debug)]
struct Entry {
    places: Arc<[Word]>,
    /// When it was seen to have left the outbox.
    sent: Option<Duration>,
}

#[derive(Debug, Default)]
pub(in crate::server) struct Removals(VecDeque<Entry>);

impl Removals {
    #[inline(always)]
    pub(in crate::server) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(in crate::server) fn contains(&self, place: Place) -> bool {
        let Word { at, bits } = Word::of(place);
        let has =
            |words: &[Word]| words.binary_search_by_key(&at, |word| word.at).is_ok_and(|i| words[i].bits & bits != 0);
        self.0.iter().any(|entry| has(&entry.places))
    }

    pub(in crate::server) fn record(&mut self, places: Arc<[Word]>) {
        if self.0.len() == MOST_ENTRIES
            && let Some((oldest, next)) = self.0.pop_front().zip(self.0.front_mut())
        {
            let mut both = PlaceSet::default();
            both.extend(oldest.places.iter().chain(&*next.places).copied());
            next.places = both.words().collect();
        }
        self.0.push_back(Entry { places, sent: None });
    }

    /// Notes that all of them had left the outbox by `time`.
    pub(super) fn mark_sent(&mut self, time: Duration) {
        self.0.iter_mut().rev().take_while(|entry| entry.sent.is_none()).for_each(|entry| entry.sent = Some(time));
    }

    /// Forgets those that were sent at least `grace` ago.
    pub(super) fn expire(&mut self, now: Duration, grace: Duration) {
        while self.0.front().and_then(|entry| entry.sent).is_some_and(|sent| now.saturating_sub(sent) >= grace) {
            self.0.pop_front();
        }
    }
}
