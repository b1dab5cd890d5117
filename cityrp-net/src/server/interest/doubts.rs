//! The answers that may have changed since the last flush. However many ask, each var costs a client one pass of words.

use alloc::collections::BTreeMap;

use cityrp_wire::frame::Place;

use crate::Player;
use crate::places::PlaceSet;
use crate::world::Remap;

/// By viewer and slot. `None` is every viewer, and as a value every place.
#[derive(Debug, Default)]
pub(super) struct Doubts(BTreeMap<(Option<Player>, u16), Option<PlaceSet>>);

impl Doubts {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add(&mut self, viewer: Option<Player>, place: Option<Place>, slot: u16) {
        match (self.0.entry((viewer, slot)).or_insert_with(|| Some(PlaceSet::default())), place) {
            (Some(places), Some(place)) => places.insert(place),
            (places, _) => *places = None,
        }
    }

    pub(super) fn of(&self, viewer: Player) -> impl Iterator<Item = (u16, Option<&PlaceSet>)> {
        let doubts = [None, Some(viewer)].into_iter().flat_map(|viewer| self.0.range((viewer, 0)..=(viewer, u16::MAX)));
        doubts.map(|(&(_, slot), places)| (slot, places.as_ref()))
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn remap(&mut self, remap: &Remap) {
        let moved = |((viewer, slot), places)| Some(((viewer, remap.new_var(slot)?.id()?), places));
        self.0 = core::mem::take(&mut self.0).into_iter().filter_map(moved).collect();
    }
}
