//! The tracks of all entities, kept in step with the world.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use super::track::Track;
use crate::World;

/// The tracks of one entity, or of the globals, by slot. A smooth var that has none has been unset all along.
#[derive(Debug, Default)]
pub(super) struct Body {
    generation: u32,
    pub(super) tracks: Vec<(u16, Track)>,
}

impl Body {
    pub(super) fn position(&self, slot: u16) -> Result<usize, usize> {
        self.tracks.binary_search_by_key(&slot, |(slot, _)| *slot)
    }

    fn bytes(&self) -> usize {
        let values: usize = self.tracks.iter().map(|(_, track)| track.heap_bytes()).sum();
        2 * size_of::<(Place, Self, usize)>() + self.tracks.capacity() * size_of::<(u16, Track)>() + values
    }
}

/// Each body with the bytes that it was last found to take.
#[derive(Debug, Default)]
pub(super) struct Bodies {
    by_place: BTreeMap<Place, (Body, usize)>,
    bytes: usize,
}

impl Bodies {
    pub(super) fn track(&self, world: &World, place: Place, slot: u16) -> Option<&Track> {
        let (body, _) = self.by_place.get(&place)?;
        let is_current = world.store().row(place).is_some_and(|row| row.generation() == body.generation);
        Some(&body.tracks[body.position(slot).ok().filter(|_| is_current)?].1)
    }

    /// Lets `change` at the body of what is at `place`, and tells it whether that body is new.
    ///
    /// If that takes all of them past `most_bytes` the body is dropped, and its vars are sampled at their latest value.
    pub(super) fn edit(
        &mut self,
        world: &World,
        place: Place,
        most_bytes: usize,
        change: impl FnOnce(&mut Body, bool),
    ) {
        let Some(generation) = world.store().row(place).map(|row| row.generation()) else { return self.forget(place) };
        let (body, bytes) = self.by_place.entry(place).or_default();
        let is_new = *bytes == 0 || body.generation != generation;
        if is_new {
            *body = Body { generation, tracks: Vec::new() };
        }
        change(body, is_new);
        self.bytes -= core::mem::replace(bytes, body.bytes());
        self.bytes += *bytes;
        if self.bytes > most_bytes {
            self.forget(place);
        }
    }

    pub(super) fn forget(&mut self, place: Place) {
        self.bytes -= self.by_place.remove(&place).map_or(0, |(_, bytes)| bytes);
    }
}
