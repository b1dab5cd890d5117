//! The last second of the vars that are smooth or go by datagram, as flushes have committed them.

mod rewind;

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::time::Duration;

use cityrp_wire::frame::Place;
use cityrp_wire::{BitStr, Bits};

use super::journal::Changed;
use crate::place_map::PlaceMap;
use crate::places::PlaceSet;
use crate::{Audience, Schema, Scope, Tick, Var, World};

const MEMORY: Duration = Duration::from_secs(1);
/// Of one cell, however often the game flushes.
const MOST_VALUES: usize = 256;
/// A longer value is not worth a copy for each flush.
const MOST_KEPT_BITS: usize = 8 * 256;
/// So many resting entities give back their old values in each flush.
const SWEPT_PLACES: u32 = 16;

#[derive(Debug)]
enum Kept {
    Unset,
    Value(Bits),
    TooLong,
}

impl Kept {
    fn of(value: Option<BitStr<'_>>) -> Self {
        match value {
            None => Self::Unset,
            Some(bits) if bits.len() > MOST_KEPT_BITS => Self::TooLong,
            Some(bits) => Self::Value(bits.into()),
        }
    }

    /// `None` if it was too long to keep.
    fn value(&self) -> Option<Option<BitStr<'_>>> {
        match self {
            Self::Unset => Some(None),
            Self::Value(bits) => Some(Some(bits.as_bit_str())),
            Self::TooLong => None,
        }
    }
}

/// What one cell has held, from the flush that changed it. The last is the present.
#[derive(Debug)]
struct Trail {
    slot: u16,
    starts_at_spawn: bool,
    values: VecDeque<(u64, Kept)>,
}

impl Trail {
    /// Keeps the value that stood at the flush `oldest`, and the later ones.
    fn forget_before(&mut self, oldest: u64) {
        while self.values.len() > MOST_VALUES || self.values.get(1).is_some_and(|&(flush, _)| flush <= oldest) {
            self.values.pop_front();
        }
    }
}

/// The latest run of flushes that each changed a smooth var.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::server) struct Run {
    /// The flush before its first, unless the entity has moved ever since it spawned.
    pub(in crate::server) rested: Option<Tick>,
    pub(in crate::server) last_flush: u64,
}

#[derive(Debug, Default)]
struct Past {
    /// By slot.
    trails: Vec<Trail>,
    /// As strangers see it and as the owner does, since an owner's var must not show in the others' bytes.
    runs: [Run; 2],
    /// The last, and any others in the second before it.
    teleports: Vec<Tick>,
    /// The smooth values that it had at a reload, where the trails start.
    carried: Vec<(u16, Kept)>,
}

#[derive(Debug, Default)]
pub(in crate::server) struct History {
    is_needed: bool,
    pasts: PlaceMap<Past>,
    /// The flushes of the last second, and one before.
    ticks: VecDeque<Tick>,
    /// Since the last flush.
    teleported: PlaceSet,
    next_swept: u32,
}

/// Whether a var that datagrams carry is only for its entity's owner.
pub(in crate::server) fn is_for_owner(var: &Var) -> bool {
    *var.audience() == Audience::Owner || var.scope() == Scope::LocalPlayer
}

fn is_kept(var: &Var) -> bool {
    var.rides_datagrams() || var.smooth().is_some()
}

impl History {
    pub(super) fn new(schema: &Schema) -> Self {
        Self { is_needed: schema.vars().iter().any(is_kept), ..Self::default() }
    }

    /// Starts afresh under other slots. Teleports that wait for a flush stay.
    pub(super) fn reload(&mut self, world: &World) {
        *self = Self { teleported: core::mem::take(&mut self.teleported), ..Self::new(world.schema()) };
        for (place, row) in world.store().rows().take_while(|_| self.is_needed) {
            for (slot, bits) in row.values().filter(|&(slot, _)| world.var(slot).smooth().is_some()) {
                self.pasts.get_or_insert_with(place, Past::default).carried.push((slot, Kept::of(Some(bits))));
            }
        }
    }

    #[inline(always)]
    pub(in crate::server) fn is_needed(&self) -> bool {
        self.is_needed
    }

    pub(super) fn teleport(&mut self, place: Place) {
        if self.is_needed {
            self.teleported.insert(place);
        }
    }

    pub(super) fn vacate(&mut self, place: Place) {
        self.pasts.remove(place);
        self.teleported.remove(place);
    }

    #[inline(always)]
    pub(super) fn commit(&mut self, tick: Tick, world: &World, (cells, spawned): (&[Changed], &PlaceSet)) {
        if self.is_needed {
            self.record(tick, world, cells, spawned);
        }
    }

    #[inline(never)]
    fn record(&mut self, tick: Tick, world: &World, cells: &[Changed], spawned: &PlaceSet) {
        let last_tick = self.ticks.back().copied();
        self.ticks.push_back(tick);
        while self.ticks.len() > MOST_VALUES || self.ticks.get(1).is_some_and(|it| tick.time() - it.time() >= MEMORY) {
            self.ticks.pop_front();
        }
        let oldest = self.ticks[0].number();
        for &Changed { place, slot, .. } in cells.iter().filter(|cell| is_kept(world.var(cell.slot))) {
            let (past, var) = (self.pasts.get_or_insert_with(place, Past::default), world.var(slot));
            let at = past.trails.binary_search_by_key(&slot, |trail| trail.slot).unwrap_or_else(|at| {
                past.trails.insert(
                    at,
                    Trail { slot, starts_at_spawn: spawned.contains(place), values: VecDeque::with_capacity(1) },
                );
                at
            });
            past.trails[at].values.push_back((tick.number(), Kept::of(world.store().value(place, slot))));
            past.trails[at].forget_before(oldest);
            if var.smooth().is_some() && var.rides_datagrams() {
                let before = last_tick.filter(|_| !spawned.contains(place));
                past.runs[usize::from(is_for_owner(var))..].iter_mut().for_each(|run| run.extend(before, tick));
            }
        }
        for place in self.teleported.iter() {
            let teleports = &mut self.pasts.get_or_insert_with(place, Past::default).teleports;
            teleports.retain(|jump| jump.number() >= oldest);
            teleports.push(tick);
        }
        self.sweep(oldest, world.store().highest_place());
    }

    fn sweep(&mut self, oldest: u64, highest: Place) {
        for place in (self.next_swept..self.next_swept + SWEPT_PLACES).map(Place) {
            for trail in self.pasts.get_mut(place).into_iter().flat_map(|past| &mut past.trails) {
                trail.forget_before(oldest);
                if trail.values.len() == 1 {
                    trail.values.shrink_to_fit();
                }
            }
        }
        self.next_swept = Some(self.next_swept + SWEPT_PLACES).filter(|&next| next <= highest.0).unwrap_or(0);
    }

    #[inline(always)]
    pub(super) fn end_tick(&mut self) {
        self.teleported.clear();
    }

    /// The entities that have jumped since the last flush.
    #[inline(always)]
    pub(in crate::server) fn teleported(&self) -> &PlaceSet {
        &self.teleported
    }

    /// The flush in which an entity last jumped.
    pub(in crate::server) fn last_teleport(&self, place: Place) -> Option<Tick> {
        self.pasts.get(place)?.teleports.last().copied()
    }

    pub(in crate::server) fn run(&self, place: Place, is_owner: bool) -> Run {
        self.pasts.get(place).map_or_else(Run::default, |past| past.runs[usize::from(is_owner)])
    }

    /// The slots on a place that a later flush than `flush` has changed, in order. This knows of any flush, however old.
    #[inline]
    pub(in crate::server) fn changed_since(&self, place: Place, flush: u64) -> impl Iterator<Item = u16> {
        let trails = self.pasts.get(place).into_iter().flat_map(|past| &past.trails);
        trails.filter(move |trail| trail.values.back().is_some_and(|last| last.0 > flush)).map(|trail| trail.slot)
    }

    /// The flushes of the last second, and one before.
    #[allow(dead_code)]
    pub(in crate::server) fn ticks(&self) -> &VecDeque<Tick> {
        &self.ticks
    }

    /// What a cell held after a flush, set or not. `None` if that is before its first change, too long ago, or too long.
    #[allow(dead_code)]
    pub(in crate::server) fn value_at(&self, place: Place, slot: u16, flush: u64) -> Option<Option<BitStr<'_>>> {
        let trails = &self.pasts.get(place)?.trails;
        let values = &trails[trails.binary_search_by_key(&slot, |trail| trail.slot).ok()?].values;
        // The sweep's pace depends on how many entities there are, which may be a secret.
        let is_recent = self.ticks.front().is_some_and(|oldest| flush >= oldest.number());
        let at = values.partition_point(|&(changed, _)| changed <= flush).checked_sub(1).filter(|_| is_recent)?;
        values[at].1.value()
    }
}

impl Run {
    fn extend(&mut self, last_tick: Option<Tick>, tick: Tick) {
        if self.last_flush + 1 < tick.number() {
            self.rested = last_tick;
        }
        self.last_flush = tick.number();
    }
}
