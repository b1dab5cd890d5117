//! The entities whose unreliable vars a reliable message has written, until the client has acknowledged that.
//!
//! No datagram speaks of them meanwhile. So a reliable value never arrives after a newer one, and a datagram never
//! waits for the reliable lane.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use crate::places::{PlaceSet, Word};

/// For a client that acknowledges nothing, later fences join the last.
const MOST_FENCES: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Fences {
    /// Each with how many messages lift it.
    fences: VecDeque<(u64, Vec<Word>)>,
    /// Those of this flush.
    rising: PlaceSet,
    all: PlaceSet,
}

impl Fences {
    #[inline(always)]
    pub(super) fn bits(&self, at: u32) -> u64 {
        self.all.bits(at)
    }

    pub(super) fn is_rising(&self, place: Place) -> bool {
        self.rising.contains(place)
    }

    #[inline]
    pub(super) fn raise(&mut self, word: Word) {
        self.rising.add(word);
        self.all.add(word);
    }

    /// All the messages of this flush are queued, and there are `messages` so far.
    pub(super) fn close(&mut self, messages: u64) {
        if self.rising.is_empty() {
            return;
        }
        if self.fences.len() == MOST_FENCES {
            self.rising.extend(self.fences.pop_back().into_iter().flat_map(|(_, words)| words));
        }
        self.fences.push_back((messages, self.rising.words().collect()));
        self.rising.clear();
    }

    pub(super) fn lift(&mut self, acknowledged: u64) {
        let lifted = self.fences.partition_point(|&(messages, _)| messages <= acknowledged);
        if lifted != 0 {
            self.fences.drain(..lifted).flat_map(|(_, words)| words).for_each(|word| self.all.subtract(word));
            self.all.extend(self.fences.iter().flat_map(|(_, words)| words).copied().chain(self.rising.words()));
        }
    }
}
