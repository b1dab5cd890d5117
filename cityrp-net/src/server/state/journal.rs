//! Which cells have changed since the last flush, and what they held then.

use alloc::vec::Vec;

use cityrp_wire::BitStr;
use cityrp_wire::frame::Place;

use crate::World;
use crate::world::{Remap, referent};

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
    /// What it referred to then, if it is a reference. Nothing refers to the globals, so they stand for none.
    old_referent: Place,
}

impl Changed {
    #[inline(always)]
    pub(in crate::server) fn is_clear(&self) -> bool {
        self.bits == 0
    }

    pub(in crate::server) fn old_referent(&self) -> Option<Place> {
        Some(self.old_referent).filter(|&place| place != Place::GLOBALS)
    }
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
        world.put(place, slot, value, |cell| {
            if cell.set_pinned(true) {
                return;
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
        })
    }

    /// Lists the cells that differ from what they were, by place and then slot.
    pub(super) fn list(&self, world: &World, changed: &mut Vec<Changed>) {
        changed.clear();
        for &Touched { place, generation, slot, before } in &self.touched {
            let Some(row) = world.store().row(place).filter(|row| row.generation() == generation) else { continue };
            let (now, var) = (row.get(slot), world.var(slot));
            let old = |at: u32, len: u32| &self.old_bytes[at as usize..][..len.div_ceil(8) as usize];
            let old_referent = match (before, now) {
                (Before::Unset, None) => continue,
                // The same index can be another entity by now, so a reference counts as changed even if it is as before.
                (Before::Bits { at, len }, _) if var.is_reference() => {
                    BitStr::new(old(at, len), len as usize).and_then(|bits| referent(var, bits))
                }
                (Before::Bits { at, len }, Some(now))
                    if now.len() == len as usize && now.as_bytes().iter().eq(old(at, len)) =>
                {
                    continue;
                }
                _ => None,
            };
            changed.push(Changed {
                place,
                slot,
                bits: now.map_or(0, BitStr::len) as u32,
                old_referent: old_referent.unwrap_or_default(),
            });
        }
        changed.sort_unstable_by_key(|change| u64::from(change.place.0) << 16 | u64::from(change.slot));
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
