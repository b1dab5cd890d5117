//! The patches of one tick: each from what a cell held at the last flush, and found once for all clients.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;
use cityrp_wire::patch::{Sequence, diff, write_differences};
use cityrp_wire::{BitStr, BitWriter};

use super::journal::{Changed, Journal};
use super::outlines::Outlines;
use crate::World;
use crate::world::Writer;

/// What a patch must save to pay for a message and a group of its own.
const LEAST_SAVED_BITS: usize = 64;

#[derive(Debug)]
struct Entry {
    cell: (Place, u16),
    old_bytes: usize,
    /// In `Patches::bytes`.
    at: usize,
    bits: usize,
}

#[derive(Debug)]
pub(in crate::server) struct Patches {
    /// By place and then slot.
    entries: Vec<Entry>,
    bytes: Vec<u8>,
    scratch: Writer,
}

impl Default for Patches {
    fn default() -> Self {
        Self { entries: Vec::new(), bytes: Vec::new(), scratch: BitWriter::growing() }
    }
}

impl Patches {
    /// Finds those that are worth sending, and says so on their cells.
    pub(super) fn find(&mut self, (world, journal, outlines): (&World, &Journal, &Outlines), cells: &mut [Changed]) {
        for (cell @ (place, slot), old) in journal.old_values(world, LEAST_SAVED_BITS) {
            let (var, new) = (world.var(slot), world.store().value(place, slot).unwrap_or_default());
            let Some(most_bits) = new.len().checked_sub(LEAST_SAVED_BITS).filter(|_| var.id().is_some()) else {
                continue;
            };
            let Ok(position) = cells.binary_search_by_key(&cell, |cell| (cell.place, cell.slot)) else { continue };
            let (values, out) = ((old.reader(var.layout()), new.reader(var.layout())), &mut self.scratch);
            out.clear();
            cells[position].has_patch = match Sequence::of(var.codec()).zip(outlines.differences(world, place, slot)) {
                Some((sequence, differences)) => write_differences(sequence, (values, &differences), most_bits, out),
                None => diff(var.codec(), values, most_bits, out),
            };
            if cells[position].has_patch {
                let old_bytes = old.as_bytes().len();
                self.entries.push(Entry { cell, old_bytes, at: self.bytes.len(), bits: out.bit_len() });
                self.bytes.extend_from_slice(out.as_bytes());
            }
        }
        self.entries.sort_unstable_by_key(|entry| entry.cell);
    }

    #[inline(always)]
    pub(in crate::server) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// A cell's patch, and the size of the value that it is for.
    pub(in crate::server) fn get(&self, place: Place, slot: u16) -> Option<(BitStr<'_>, usize)> {
        let position = self.entries.binary_search_by_key(&(place, slot), |entry| entry.cell).ok()?;
        let Entry { old_bytes, at, bits, .. } = self.entries[position];
        Some((BitStr::new(&self.bytes[at..][..bits.div_ceil(8)], bits)?, old_bytes))
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.bytes.clear();
    }
}
