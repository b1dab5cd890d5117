//! Which cells have changed since the last flush, and what they held then.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;
use cityrp_wire::{BitReader, BitStr, Bits};

use crate::world::{Cell, Remap};
use crate::{Var, World};

#[derive(Clone, Copy, Debug)]
struct Touched {
    place: Place,
    generation: u32,
    slot: u16,
    before: Before,
}

#[derive(Clone, Copy, Debug)]
enum Before {
    Unset,
    /// In `Journal::old_bytes`, so that keeping a long value needs no allocation of its own.
    Bits {
        at: u32,
        len: u32,
    },
    /// Send it whatever it holds now.
    Unknown,
}

/// A cell that differs from what it was at the last flush.
#[derive(Clone, Copy, Debug)]
pub(in crate::server) struct Changed {
    pub(in crate::server) place: Place,
    pub(in crate::server) slot: u16,
    /// Of its value, or 0 for a clear: every value takes at least one.
    pub(in crate::server) bits: u32,
    /// Whoever holds what it was can be sent a patch.
    pub(in crate::server) has_patch: bool,
    /// Its position in the journal.
    touched: u32,
}

impl Changed {
    #[inline(always)]
    pub(in crate::server) fn is_clear(&self) -> bool {
        self.bits == 0
    }
}

/// What a cell held at the last flush.
#[derive(Clone, Copy, Debug)]
pub(in crate::server) enum Earlier<'a> {
    Unset,
    Value(BitReader<'a>),
    Unknown,
}

/// A loop costs less than a call for the usual few bytes, and far more for a collection.
#[inline(always)]
fn are_equal(a: &[u8], b: &[u8]) -> bool {
    if a.len() <= 16 { a.iter().eq(b) } else { a == b }
}

#[derive(Debug, Default)]
pub(super) struct Journal {
    touched: Vec<Touched>,
    old_bytes: Vec<u8>,
}

impl Journal {
    pub(super) fn is_empty(&self) -> bool {
        self.touched.is_empty()
    }

    /// Stores a value, and returns whether it differs from the last.
    #[inline(always)]
    pub(super) fn put(&mut self, world: &mut World, place: Place, slot: u16, value: Option<BitStr<'_>>) -> bool {
        let generation = world.store().row(place).map_or(0, |row| row.generation());
        world.put(place, slot, value, |cell| _ = self.note(cell, (place, generation, slot)))
    }

    /// Lets `edit` change a stored collection where it lies. It is told whether that is the first change since the flush.
    pub(super) fn edit(
        &mut self,
        world: &mut World,
        place: Place,
        slot: u16,
        edit: impl FnOnce(&Var, &mut Bits, bool),
    ) {
        let generation = world.store().row(place).map_or(0, |row| row.generation());
        world.edit(place, slot, |var, cell| {
            let is_first = self.note(cell, (place, generation, slot));
            if let Some(value) = cell.value_mut() {
                edit(var, value, is_first);
            }
        });
    }

    /// Keeps what a cell holds before it changes, unless it has changed already. Returns whether it did.
    #[inline(always)]
    fn note(&mut self, cell: &mut Cell, (place, generation, slot): (Place, u32, u16)) -> bool {
        if cell.set_pinned(true) {
            return false;
        }
        let before = match (cell.value(), u32::try_from(self.old_bytes.len())) {
            (None, _) => Before::Unset,
            (Some(_), Err(_)) => Before::Unknown,
            (Some(bits), Ok(at)) => {
                self.old_bytes.extend_from_slice(bits.as_bytes());
                Before::Bits { at, len: bits.len() as u32 }
            }
        };
        self.touched.push(Touched { place, generation, slot, before });
        true
    }

    /// What the cells that were set held at the last flush, where that was longer than `bits`. They come in no order.
    pub(super) fn old_values(&self, world: &World, bits: usize) -> impl Iterator<Item = ((Place, u16), BitStr<'_>)> {
        self.touched.iter().filter_map(move |&Touched { place, generation, slot, before }| match before {
            Before::Bits { at, len } if len as usize > bits => {
                world.store().row(place).filter(|row| row.generation() == generation)?;
                let old = &self.old_bytes[at as usize..][..len.div_ceil(8) as usize];
                Some(((place, slot), BitStr::new(old, len as usize)?))
            }
            _ => None,
        })
    }

    /// Lists the cells that differ from what they were, by place and then slot.
    pub(super) fn list(&self, world: &World, changed: &mut Vec<Changed>) {
        changed.clear();
        for (touched, &Touched { place, generation, slot, before }) in (0..).zip(&self.touched) {
            let Some(row) = world.store().row(place).filter(|row| row.generation() == generation) else { continue };
            let now = row.get(slot);
            let is_same = match (before, now) {
                (Before::Unset, None) => true,
                // The same index can be another entity by now, so a reference counts as changed even if it is as before.
                (Before::Bits { at, len }, Some(now)) => {
                    now.len() == len as usize
                        && are_equal(now.as_bytes(), &self.old_bytes[at as usize..][..len.div_ceil(8) as usize])
                        && !world.var(slot).is_reference()
                }
                _ => false,
            };
            if !is_same {
                changed.push(Changed {
                    place,
                    slot,
                    bits: now.map_or(0, BitStr::len) as u32,
                    has_patch: false,
                    touched,
                });
            }
        }
        changed.sort_unstable_by_key(|change| u64::from(change.place.0) << 16 | u64::from(change.slot));
    }

    #[inline(always)]
    pub(super) fn earlier(&self, cell: &Changed) -> Earlier<'_> {
        match self.touched[cell.touched as usize].before {
            Before::Unset => Earlier::Unset,
            Before::Bits { at, len } => BitReader::new(&self.old_bytes[at as usize..])
                .split(len as usize)
                .map_or(Earlier::Unknown, Earlier::Value),
            Before::Unknown => Earlier::Unknown,
        }
    }

    /// Starts afresh from what the world holds now.
    pub(super) fn reset(&mut self, world: &mut World) {
        let mut untidy = Vec::new();
        for Touched { place, generation, slot, .. } in self.touched.drain(..) {
            if world.unpin(place, generation, slot).is_some_and(|value| value.is_none()) {
                untidy.push(place);
            }
        }
        untidy.sort_unstable();
        untidy.dedup();
        untidy.into_iter().for_each(|place| world.tidy(place));
        self.old_bytes.clear();
    }

    pub(super) fn remap(&mut self, remap: &Remap, world: &World) {
        self.touched.retain_mut(|touched| {
            let Some(var) = remap.new_var(touched.slot) else { return false };
            if var.codec() != remap.old_var(touched.slot).codec() {
                touched.before = Before::Unknown;
            }
            touched.slot = var.slot();
            // A value that did not carry over took its cell along, and a new cell would be journaled a second time.
            world.store().row(touched.place).is_some_and(|row| row.has_cell(touched.slot))
        });
    }
}
