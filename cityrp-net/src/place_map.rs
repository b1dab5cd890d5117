//! A value for each of some places, found in constant time.
//!
//! The values lie side by side however scattered their places are, so a client's few touch little memory.

use cityrp_wire::frame::Place;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::places::{PlaceSet, Word};

/// Reading through more would cost more than it saves if just a few are then used.
const MOST_PRELOADED: usize = 256;

#[derive(Debug)]
pub(crate) struct PlaceMap<T> {
    places: PlaceSet,
    values: IndexMap<u32, T, FxBuildHasher>,
}

impl<T> Default for PlaceMap<T> {
    fn default() -> Self {
        Self { places: PlaceSet::default(), values: IndexMap::default() }
    }
}

impl<T> PlaceMap<T> {
    /// Of the places in one word, those that have a value.
    #[inline(always)]
    pub(crate) fn bits(&self, at: u32) -> u64 {
        self.places.bits(at)
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = Word> {
        self.places.words()
    }

    /// Brings a small map into the processor's cache, in one run and not a miss at a time.
    #[inline]
    pub(crate) fn preload(&self) {
        if self.values.len() <= MOST_PRELOADED {
            self.values.keys().for_each(|&place| _ = core::hint::black_box(place));
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self, place: Place) -> Option<&T> {
        self.values.get(&place.0)
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self, place: Place) -> Option<&mut T> {
        self.values.get_mut(&place.0)
    }

    #[inline]
    pub(crate) fn get_or_insert_with(&mut self, place: Place, make: impl FnOnce() -> T) -> &mut T {
        self.values.entry(place.0).or_insert_with(|| {
            self.places.insert(place);
            make()
        })
    }

    pub(crate) fn remove(&mut self, place: Place) -> Option<T> {
        let value = self.values.swap_remove(&place.0)?;
        self.places.remove(place);
        if self.values.capacity() > 4 * self.values.len() {
            self.values.shrink_to(2 * self.values.len());
        }
        Some(value)
    }
}
