//! What the server knows of one client's copy of the world.
//!
//! Joining, resyncing, coming into view, invalidation and catching up all end here, as a mark. A mark holds no value
//! and no decision: both are read when it is drained.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::ops::RangeInclusive;

use cityrp_wire::frame::Place;

use crate::world::Remap;

/// The client has been told of the entity that is here now.
pub(super) const KNOWN: u8 = 1;
pub(super) const UNSEEN: u8 = 2;
pub(super) const UNHEARD: u8 = 4;
/// A change was held back to save bandwidth, so the client is due a resync when the entity comes into range.
pub(super) const MISSED: u8 = 8;

#[derive(Debug, Default)]
pub(super) struct View {
    flags: Vec<u8>,
    /// How many places are unseen or unheard.
    pub(super) out_of_range: usize,
    /// Places whose whole state is due, 64 to a word. A `BitVec` would slow a join down.
    stale: Vec<u64>,
    pub(super) stale_count: usize,
    /// Where the sweep over `stale` stands. It never jumps back, so a busy place cannot starve the rest.
    cursor: usize,
    /// Single vars that are due.
    pub(super) marks: BTreeSet<(Place, u16)>,
    /// The secret values that the client has. Only these are ever revoked.
    pub(super) holds: BTreeSet<(Place, u16)>,
    /// Removals that are due, each with the generation that the client has there, if any.
    pub(super) gone: BTreeMap<Place, Option<u32>>,
}

pub(super) fn vars_of(place: Place) -> RangeInclusive<(Place, u16)> {
    (place, 0)..=(place, u16::MAX)
}

#[inline(always)]
fn remove_all_of(set: &mut BTreeSet<(Place, u16)>, place: Place) {
    while !set.is_empty()
        && let Some(&entry) = set.range(vars_of(place)).next()
    {
        set.remove(&entry);
    }
}

impl View {
    #[inline(always)]
    pub(super) fn flags(&self, place: Place) -> u8 {
        self.flags.get(place.0 as usize).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub(super) fn knows(&self, place: Place) -> bool {
        self.flags(place) & KNOWN != 0
    }

    /// For a place that is known, and so has its byte.
    #[inline(always)]
    pub(super) fn miss(&mut self, place: Place) {
        self.flags[place.0 as usize] |= MISSED;
    }

    /// The flags by place, for noting many misses at once. Places past the end have none.
    pub(super) fn flags_mut(&mut self) -> &mut [u8] {
        &mut self.flags
    }

    #[inline(always)]
    pub(super) fn set_flags(&mut self, place: Place, mask: u8, on: bool) {
        let (at, old) = (place.0 as usize, self.flags(place));
        let new = if on { old | mask } else { old & !mask };
        if new != old {
            if self.flags.len() <= at {
                self.flags.resize((at + 1).next_multiple_of(64), 0);
            }
            self.flags[at] = new;
            let is_out = |flags: u8| usize::from(flags & (UNSEEN | UNHEARD) != 0);
            self.out_of_range = self.out_of_range + is_out(new) - is_out(old);
        }
    }

    #[inline]
    pub(super) fn is_stale(&self, place: Place) -> bool {
        self.stale.get(place.0 as usize / 64).is_some_and(|word| word >> (place.0 % 64) & 1 == 1)
    }

    #[inline]
    pub(super) fn mark_stale(&mut self, place: Place) {
        let at = place.0 as usize / 64;
        if self.stale.len() <= at {
            self.stale.resize(at + 1, 0);
        }
        self.stale_count += usize::from(!self.is_stale(place));
        self.stale[at] |= 1 << (place.0 % 64);
    }

    /// Notes that the client is getting the whole state of `place`, or has no more use for it.
    #[inline(always)]
    pub(super) fn clear_marks(&mut self, place: Place) {
        if self.is_stale(place) {
            self.stale[place.0 as usize / 64] &= !(1 << (place.0 % 64));
            self.stale_count -= 1;
        }
        remove_all_of(&mut self.marks, place);
        remove_all_of(&mut self.holds, place);
    }

    /// The next stale place. `None` ends a sweep, and the next call starts another.
    #[inline(always)]
    pub(super) fn next_stale(&mut self) -> Option<Place> {
        // A drain that only a secret's mark has caused must not move the cursor, or the later order would betray it.
        if self.stale_count == 0 {
            return None;
        }
        let first = self.cursor / 64;
        let found = self.stale.iter().enumerate().skip(first).find_map(|(at, &word)| {
            let ahead = if at == first { word & u64::MAX << (self.cursor % 64) } else { word };
            (ahead != 0).then(|| 64 * at + ahead.trailing_zeros() as usize)
        });
        self.cursor = found.map_or(0, |at| at + 1);
        found.map(|at| Place(at as u32))
    }

    /// Forgets an entity that has gone. A client that never knew it is told too, since it may hold a reference.
    pub(super) fn remove(&mut self, place: Place, generation: u32, has_manifest: bool) {
        if has_manifest {
            let held = self.knows(place).then_some(generation);
            self.gone.entry(place).or_insert(held);
        }
        self.set_flags(place, u8::MAX, false);
        self.clear_marks(place);
    }

    pub(super) fn remap(&mut self, remap: &Remap) {
        let moved = |set: &BTreeSet<(Place, u16)>, must_be_secret: bool| {
            let vars = set.iter().filter_map(|&(place, slot)| Some((place, remap.new_var(slot)?)));
            vars.filter(|(_, var)| !must_be_secret || var.audience().is_secret())
                .filter_map(|(place, var)| Some((place, var.id()?)))
                .collect()
        };
        (self.marks, self.holds) = (moved(&self.marks, false), moved(&self.holds, true));
    }
}
