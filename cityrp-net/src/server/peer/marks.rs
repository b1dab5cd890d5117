//! What is due to a client. A mark holds no value and no decision: both are read when its turn comes.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use crate::places::{PlaceSet, Word};

/// Places that are served in turn. The sweep never jumps back, so a busy place cannot starve the rest.
#[derive(Debug, Default)]
pub(in crate::server) struct Sweep {
    places: PlaceSet,
    cursor: Place,
}

impl Sweep {
    #[inline(always)]
    pub(in crate::server) fn places(&self) -> &PlaceSet {
        &self.places
    }

    #[inline(always)]
    pub(in crate::server) fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    #[inline(always)]
    pub(super) fn add(&mut self, word: Word) {
        self.places.add(word);
    }

    #[inline(always)]
    pub(super) fn subtract(&mut self, word: Word) {
        self.places.subtract(word);
    }

    /// The place whose turn it is.
    #[inline(always)]
    pub(super) fn advance(&mut self) -> Option<Place> {
        let place = self.places.next_around(self.cursor)?;
        self.cursor = Place(place.0 + 1);
        Some(place)
    }
}

/// Some vars on some places: a set of places for each slot.
#[derive(Debug, Default)]
pub(in crate::server) struct Cells(Vec<(u16, PlaceSet)>);

impl Cells {
    #[inline(always)]
    pub(in crate::server) fn is_empty(&self) -> bool {
        self.0.iter().all(|(_, places)| places.is_empty())
    }

    pub(in crate::server) fn len(&self) -> usize {
        self.0.iter().map(|(_, places)| places.len()).sum()
    }

    /// By slot.
    pub(in crate::server) fn iter(&self) -> impl Iterator<Item = (u16, &PlaceSet)> {
        self.0.iter().map(|(slot, places)| (*slot, places))
    }

    #[inline]
    pub(in crate::server) fn of(&self, slot: u16) -> Option<&PlaceSet> {
        self.0.binary_search_by_key(&slot, |(slot, _)| *slot).ok().map(|at| &self.0[at].1)
    }

    #[inline]
    pub(in crate::server) fn contains(&self, place: Place, slot: u16) -> bool {
        self.of(slot).is_some_and(|places| places.contains(place))
    }

    pub(in crate::server) fn slots_on(&self, place: Place) -> impl Iterator<Item = u16> {
        self.iter().filter(move |(_, places)| places.contains(place)).map(|(slot, _)| slot)
    }

    #[inline]
    pub(super) fn add(&mut self, slot: u16, word: Word) {
        match self.0.binary_search_by_key(&slot, |(slot, _)| *slot) {
            Ok(at) => self.0[at].1.add(word),
            Err(_) if word.bits == 0 => {}
            Err(at) => self.0.insert(at, (slot, word.places().collect())),
        }
    }

    #[inline]
    pub(super) fn subtract(&mut self, slot: u16, word: Word) {
        if let Ok(at) = self.0.binary_search_by_key(&slot, |(slot, _)| *slot) {
            self.0[at].1.subtract(word);
        }
    }

    #[inline(always)]
    pub(super) fn subtract_everywhere(&mut self, word: Word) {
        self.0.iter_mut().for_each(|(_, places)| places.subtract(word));
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }
}

/// Single vars that are due, served a place at a time.
#[derive(Debug, Default)]
pub(in crate::server) struct Marks {
    cells: Cells,
    sweep: Sweep,
}

impl Marks {
    #[inline(always)]
    pub(in crate::server) fn is_empty(&self) -> bool {
        self.sweep.is_empty()
    }

    pub(in crate::server) fn cells(&self) -> &Cells {
        &self.cells
    }

    pub(super) fn add(&mut self, slot: u16, word: Word) {
        self.cells.add(slot, word);
        self.sweep.add(word);
    }

    #[inline(always)]
    pub(super) fn subtract(&mut self, word: Word) {
        if self.sweep.places().bits(word.at) & word.bits != 0 {
            self.cells.subtract_everywhere(word);
            self.sweep.subtract(word);
        }
    }

    pub(super) fn advance(&mut self) -> Option<Place> {
        self.sweep.advance()
    }
}
