//! What the game has said of one player's view.

use super::rings::Zone;
use super::rules::{HEARING, SIGHT, Senses};
use crate::places::{PlaceSet, Word};
use alloc::vec::Vec;

use cityrp_wire::frame::Place;

#[derive(Debug, Default)]
pub(in crate::server) struct Viewer {
    unseen: PlaceSet,
    unheard: PlaceSet,
    /// What has come back into sight or hearing since the last flush.
    returned: PlaceSet,
    /// The reasons for which a hidden entity exists for it. It owns its own player too.
    shown: PlaceSet,
    near: PlaceSet,
    owned: PlaceSet,
    groups: Vec<usize>,
    /// Where those may have changed since the last flush, in no order.
    shifted: Vec<Word>,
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
    #[inline]
    pub(super) fn set_in_range(&mut self, place: Place, sense: Senses, is_in_range: bool) -> bool {
        let lacking = if sense == SIGHT { &mut self.unseen } else { &mut self.unheard };
        let has_returned = lacking.set(place, !is_in_range) && is_in_range;
        if has_returned {
            self.returned.insert(place);
        }
        has_returned
    }

    /// Of the places in one word, those that it is shown, near or the owner of.
    #[inline(always)]
    pub(super) fn granted(&self, at: u32) -> u64 {
        self.granted_wherever(at) | self.near.bits(at)
    }

    /// The same, but for those that it is only near.
    #[inline(always)]
    pub(super) fn granted_wherever(&self, at: u32) -> u64 {
        self.shown.bits(at) | self.owned.bits(at)
    }

    #[inline(always)]
    pub(in crate::server) fn owned(&self) -> &PlaceSet {
        &self.owned
    }

    pub(super) fn near(&self) -> &PlaceSet {
        &self.near
    }

    #[inline(always)]
    pub(super) fn groups(&self) -> &[usize] {
        &self.groups
    }

    #[inline(always)]
    pub(super) fn shifted(&self) -> &[Word] {
        &self.shifted
    }

    pub(super) fn set_shown(&mut self, place: Place, is_shown: bool) {
        self.shifted.extend(self.shown.set(place, is_shown).then_some(Word::of(place)));
    }

    /// Follows an entity into another zone.
    #[cold]
    pub(super) fn cross(&mut self, place: Place, zone: Zone) {
        let is_near = zone.is_near(self.near.contains(place));
        self.shifted.extend(self.near.set(place, is_near).then_some(Word::of(place)));
    }

    pub(super) fn set_owned(&mut self, place: Place, is_owned: bool) {
        self.shifted.extend(self.owned.set(place, is_owned).then_some(Word::of(place)));
    }

    /// A new player's place has shifted for everyone, so that needs no note here.
    pub(super) fn own_player(&mut self, place: Place) {
        self.owned.insert(place);
    }

    /// `shown` is what the group is shown.
    pub(super) fn set_group(&mut self, group: usize, is_member: bool, shown: &PlaceSet) {
        self.groups.retain(|&other| other != group);
        self.groups.extend(is_member.then_some(group));
        self.shifted.extend(shown.words());
    }

    /// Forgets entities that have gone.
    #[inline]
    pub(super) fn forget(&mut self, word: Word) {
        self.unseen.subtract(word);
        self.unheard.subtract(word);
        self.shown.subtract(word);
        self.near.subtract(word);
        self.owned.subtract(word);
    }

    pub(super) fn end_tick(&mut self) {
        self.returned.clear();
        self.shifted.clear();
    }
}
