//! What the game has said of one player's view.

use super::rules::{HEARING, SIGHT, Senses};
use crate::places::{PlaceSet, Word};
use cityrp_wire::frame::Place;

#[derive(Debug, Default)]
pub(in crate::server) struct Viewer {
    unseen: PlaceSet,
    unheard: PlaceSet,
    /// What has come back into sight or hearing since the last flush.
    returned: PlaceSet,
}

impl Viewer {
    #[inline(always)]
    pub(in crate::server) fn has_all_in_range(&self) -> bool {
        self.unseen.is_empty() && self.unheard.is_empty()
    }

    /// Of the places in one word, those out of sight and those out of hearing.
    #[inline(always)]
    pub(in crate::server) fn out_of_range(&self, at: u32) -> (u64, u64) {
        (self.unseen.bits(at), self.unheard.bits(at))
    }

    #[inline]
    pub(in crate::server) fn lacking(&self, place: Place) -> Senses {
        Senses::from(self.unseen.contains(place)) * SIGHT + Senses::from(self.unheard.contains(place)) * HEARING
    }

    #[inline(always)]
    pub(in crate::server) fn returned(&self) -> &PlaceSet {
        &self.returned
    }

    /// Returns whether the next flush has to look at it.
    pub(super) fn set_in_range(&mut self, place: Place, sense: Senses, is_in_range: bool) -> bool {
        let lacking = if sense == SIGHT { &mut self.unseen } else { &mut self.unheard };
        let has_returned = lacking.set(place, !is_in_range) && is_in_range;
        if has_returned {
            self.returned.insert(place);
        }
        has_returned
    }

    /// Forgets entities that have gone.
    #[inline]
    pub(super) fn forget(&mut self, word: Word) {
        self.unseen.subtract(word);
        self.unheard.subtract(word);
    }

    pub(super) fn end_tick(&mut self) {
        self.returned.clear();
    }
}
