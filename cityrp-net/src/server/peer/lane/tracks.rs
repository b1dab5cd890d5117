//! For each entity, how much of its unreliable state a client is known to hold, and what is on its way.
//!
//! An entity with no track is up to date as of the last flush, so a resting world costs nothing.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use super::flights::Flights;
use crate::place_map::PlaceMap;
use crate::places::{PlaceSet, Word};

#[derive(Debug, Default)]
pub(in crate::server) struct Track {
    base: u64,
    last_sequence: u64,
    /// Bit `n` says that it was in the datagram `n` before that one, and that the base is older.
    sends: u128,
    urgency: f32,
    /// It has a change that the client was spared, and no entry since.
    is_spared: bool,
    last_was_moving: bool,
    may_seem_moving: bool,
}

impl Track {
    /// The client has all its unreliable vars as of this flush.
    #[inline(always)]
    pub(in crate::server) fn base(&self) -> u64 {
        self.base
    }

    /// Whether the client may have heard that it moves, and not that it has stopped.
    #[inline(always)]
    pub(in crate::server) fn may_seem_moving(&self) -> bool {
        self.may_seem_moving
    }
}

#[derive(Debug, Default)]
pub(in crate::server) struct Tracks {
    tracks: PlaceMap<Track>,
    /// Those that are due an entry. Each has a track.
    owed: PlaceSet,
    /// Those of them that this flush has changed.
    fresh: PlaceSet,
    /// Those with an entry on its way.
    flying: PlaceSet,
    /// These have no track. They wait for a reliable message with their whole state.
    held: PlaceSet,
}

impl Tracks {
    #[inline(always)]
    pub(in crate::server) fn get(&self, place: Place) -> Option<&Track> {
        self.tracks.get(place)
    }

    #[inline(always)]
    pub(super) fn owed(&self) -> &PlaceSet {
        &self.owed
    }

    #[inline(always)]
    pub(super) fn flying(&self) -> &PlaceSet {
        &self.flying
    }

    /// Those on which the client may lack something.
    pub(super) fn tracked(&self) -> impl Iterator<Item = Word> {
        self.tracks.words()
    }

    #[inline(always)]
    pub(super) fn tracked_among(&self, word: Word) -> Word {
        word.and(self.tracks.bits(word.at))
    }

    #[inline(always)]
    pub(in crate::server) fn is_fresh(&self, place: Place) -> bool {
        self.fresh.contains(place)
    }

    pub(super) fn has_fresh(&self) -> bool {
        !self.fresh.is_empty()
    }

    #[inline]
    fn start(&mut self, word: Word, flush: u64) -> Word {
        // As with a mover. Each set that need not be read saves a cache miss.
        if word.bits & !self.owed.bits(word.at) == 0 {
            return word;
        }
        let word = word.and(!self.held.bits(word.at));
        for place in word.and(!self.tracks.bits(word.at)).places() {
            self.tracks.get_or_insert_with(place, || Track { base: flush.saturating_sub(1), ..Track::default() });
        }
        word
    }

    /// These have changed in `flush`.
    #[inline]
    pub(super) fn owe(&mut self, word: Word, flush: u64) {
        let word = self.start(word, flush);
        self.owed.add(word);
        self.fresh.add(word);
    }

    /// One with no track has all of `flush` by now, even if a reliable message of this flush has changed it.
    pub(super) fn owe_unchanged(&mut self, word: Word, flush: u64) {
        let word = self.start(word, flush + 1);
        self.owed.add(word);
    }

    /// These have changed in `flush`, but the client is not to be told for now.
    pub(super) fn spare(&mut self, word: Word, flush: u64) {
        for place in self.start(word, flush).places() {
            self.tracks.get_mut(place).into_iter().for_each(|track| track.is_spared = true);
        }
    }

    /// Has them send whatever they were spared.
    pub(super) fn owe_spared(&mut self, word: Word) {
        let is_spared = |&place: &Place| self.tracks.get(place).is_some_and(|track| track.is_spared);
        self.owed.extend(self.tracked_among(word).places().filter(is_spared).map(Word::of));
    }

    pub(super) fn hold(&mut self, word: Word) {
        self.forget(word);
        self.held.add(word);
    }

    /// They are gone, or a reliable message has all that they hold.
    #[inline]
    pub(super) fn forget(&mut self, word: Word) {
        self.tracked_among(word).places().for_each(|place| _ = self.tracks.remove(place));
        [&mut self.owed, &mut self.flying, &mut self.held].into_iter().for_each(|set| set.subtract(word));
    }

    /// Adds to how urgent an entry is, and returns the sum.
    pub(in crate::server) fn press(&mut self, place: Place, weight: f32) -> f32 {
        self.tracks.get_mut(place).map_or(0.0, |track| {
            track.urgency += weight;
            track.urgency
        })
    }

    /// An owed entity has turned out to have nothing to tell.
    pub(in crate::server) fn excuse(&mut self, place: Place) {
        self.forget(Word::of(place));
    }

    /// One that moves stays owed, so that the client hears when it stops.
    #[inline(always)]
    pub(super) fn record_sent(&mut self, place: Place, sequence: u64, is_moving: bool) {
        let Some(track) = self.tracks.get_mut(place) else { return };
        let shift = u32::try_from(sequence - track.last_sequence).ok();
        let earlier = shift.and_then(|shift| track.sends.checked_shl(shift)).unwrap_or(0);
        (track.sends, track.last_sequence, track.urgency, track.is_spared) = (earlier | 1, sequence, 0.0, false);
        (track.last_was_moving, track.may_seem_moving) = (is_moving, track.may_seem_moving || is_moving);
        self.owed.set(place, is_moving);
        self.flying.insert(place);
    }

    /// Moves bases on to what has arrived, and owes again what was lost and not overtaken.
    pub(super) fn settle(&mut self, flights: &Flights) {
        self.tracks.preload();
        let words: Vec<Word> = self.flying.words().collect();
        for place in words.into_iter().flat_map(Word::places) {
            let Some(track) = self.tracks.get_mut(place) else { continue };
            let arrived = track.sends & flights.arrived_up_to(track.last_sequence);
            let back = arrived.trailing_zeros();
            if arrived != 0
                && let Some(flush) = flights.flush_of(track.last_sequence - u64::from(back))
            {
                (track.base, track.sends) = (flush, track.sends & ((1 << back) - 1));
            }
            if track.sends == 0 {
                track.may_seem_moving = track.last_was_moving;
                self.flying.remove(place);
                if !track.is_spared && !self.owed.contains(place) {
                    self.tracks.remove(place);
                }
            } else if !flights.is_flying(track.last_sequence) {
                self.flying.remove(place);
                self.owed.insert(place);
            }
        }
    }

    pub(super) fn end_flush(&mut self) {
        self.fresh.clear();
    }
}
