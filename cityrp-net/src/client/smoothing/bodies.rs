//! The bodies of all entities, within a limit of memory.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use super::body::{Body, Delivery};
use super::track::{News, Track};
use crate::World;
use crate::place_map::PlaceMap;

#[derive(Debug, Default)]
struct Occupant {
    /// An engine can replace an entity with no message that says so.
    generation: u32,
    body: Body,
    bytes: usize,
}

#[derive(Debug, Default)]
pub(super) struct Bodies {
    by_place: PlaceMap<Occupant>,
    bytes: usize,
    most_bytes: usize,
}

impl Bodies {
    pub(super) fn new(most_bytes: usize) -> Self {
        Self { most_bytes, ..Self::default() }
    }

    pub(super) fn track(&self, world: &World, place: Place, slot: u16) -> Option<&Track> {
        let generation = world.store().row(place)?.generation();
        self.by_place.get(place).filter(|it| it.generation == generation)?.body.track(slot)
    }

    /// Brings some into the processor's cache. In loops as short as these, the waits for memory overlap.
    pub(super) fn preload(&self, places: impl Iterator<Item = Place>) {
        let occupants: Vec<_> = places.filter_map(|place| self.by_place.get(place)).collect();
        occupants.iter().for_each(|occupant| occupant.body.preload());
    }

    /// As [`Body::update`]. A body that outgrows the limit is dropped, and its vars are sampled at their latest value.
    pub(super) fn update(&mut self, world: &World, place: Place, news: News, delivery: Delivery) -> bool {
        let Some(row) = world.store().row(place) else { return false };
        let occupant = self.by_place.get_or_insert_with(place, Occupant::default);
        if occupant.generation != row.generation() {
            (occupant.generation, occupant.body) = (row.generation(), Body::default());
        }
        let has_moved = occupant.body.update((world, row), news, delivery);
        // The map is at least a quarter full.
        let bytes = 4 * size_of::<Occupant>() + occupant.body.heap_bytes();
        self.bytes = self.bytes + bytes - core::mem::replace(&mut occupant.bytes, bytes);
        if self.bytes > self.most_bytes {
            self.forget(place);
        }
        has_moved
    }

    pub(super) fn forget(&mut self, place: Place) {
        self.bytes -= self.by_place.remove(place).map_or(0, |occupant| occupant.bytes);
    }
}
