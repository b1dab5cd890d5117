//! The whole state of entities that have no secret, kept encoded, so that a join or a coming into view is a copy.

use alloc::vec::Vec;

use cityrp_wire::frame::{Out, Place, ResyncBody};

use crate::World;
use crate::world::Row;

/// A larger group is mostly long values, which are copies anyway. So this bounds the memory for each place.
const MOST_BITS: usize = 4096;

/// One entity's.
#[derive(Debug, Default)]
pub(super) struct Whole {
    /// Of the row, when it was last sent.
    version: (u32, u32),
    is_encoded: bool,
    pub(super) body: ResyncBody,
    /// Slots, each with the bits of its value.
    pub(super) values: Vec<(u16, u16)>,
}

/// By place.
#[derive(Debug, Default)]
pub(super) struct Wholes(Vec<Whole>);

impl Wholes {
    #[inline(always)]
    pub(super) fn get(&self, place: Place, row: &Row) -> Option<&Whole> {
        self.0.get(place.0 as usize).filter(|whole| whole.is_encoded && whole.version == row.version())
    }

    /// Notes that a row of this size has been sent. It is kept from the second time that it is sent unchanged, so an
    /// entity that keeps changing costs nothing here.
    #[inline(always)]
    pub(super) fn record(&mut self, world: &World, (place, row): (Place, &Row), size: (usize, usize), out: &mut Out) {
        if self.0.len() <= place.0 as usize {
            self.0.resize_with(world.store().highest_place().0 as usize + 1, Whole::default);
        }
        let whole = &mut self.0[place.0 as usize];
        whole.is_encoded =
            core::mem::replace(&mut whole.version, row.version()) == row.version() && size.1 <= MOST_BITS;
        if whole.is_encoded {
            whole.encode(world, row, size, out);
        }
    }
}

impl Whole {
    #[inline(never)]
    fn encode(&mut self, world: &World, row: &Row, size: (usize, usize), out: &mut Out) {
        self.body.encode(world.schema().format(), size, row.values().map(|(slot, value)| (slot, Some(value))), out);
        self.values.clear();
        self.values.reserve_exact(size.0);
        self.values.extend(row.values().map(|(slot, value)| (slot, value.len() as u16)));
    }
}
