//! The last second of the vars that are smooth or go by datagram, as flushes have committed them.

mod rewind;

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::time::Duration;

use cityrp_wire::frame::Place;
use cityrp_wire::{BitStr, BitWriter, Bits};

use super::journal::{Changed, Earlier, Journal};
use crate::place_map::PlaceMap;
use crate::places::PlaceSet;
use crate::{Audience, Schema, Scope, Tick, Var, World};

const MEMORY: Duration = Duration::from_secs(1);
/// However often the game flushes.
const MOST_FLUSHES: usize = 256;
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

    fn of_earlier(earlier: Earlier<'_>) -> Self {
        match earlier {
            Earlier::Unset => Self::Unset,
            Earlier::Value(value) if value.remaining() <= MOST_KEPT_BITS => {
                let mut copy = BitWriter::growing();
                copy.write_rest_of(value).map_or(Self::TooLong, |()| Self::Value(copy.as_bit_str().into()))
            }
            _ => Self::TooLong,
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
    /// What it held before its first change.
    first: Kept,
    /// That of the last value, which is seldom in the processor's cache.
    last_flush: u64,
    values: VecDeque<(u64, Kept)>,
}

impl Trail {
    /// The last change up to a flush, which is seldom far back.
    #[inline(always)]
    fn standing_at(&self, flush: u64) -> Option<&(u64, Kept)> {
        // A mover has a value for each flush.
        let guess = (self.values.len() - 1).checked_sub(self.last_flush.saturating_sub(flush) as usize);
        let exact = guess.map(|at| &self.values[at]).filter(|&&(changed, _)| changed == flush);
        exact.or_else(|| self.values.iter().rev().find(|&&(changed, _)| changed <= flush))
    }

    /// Old values are dropped only when there is no room, so that most flushes do not read them.
    #[inline(always)]
    fn add(&mut self, (flush, oldest): (u64, u64), value: Kept) {
        if self.values.len() == self.values.capacity() {
            self.forget_before(oldest);
        }
        self.values.push_back((flush, value));
        self.last_flush = flush;
    }

    /// Keeps the value that stood at the flush `oldest`, and the later ones.
    fn forget_before(&mut self, oldest: u64) {
        while self.values.get(1).is_some_and(|&(flush, _)| flush <= oldest) {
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
    /// The one before the first that it recorded.
    first_flush: u64,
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
    pub(super) fn commit(&mut self, tick: Tick, world: &World, changes: (&[Changed], &PlaceSet, &Journal)) {
        if self.is_needed {
            self.record(tick, world, changes);
        }
    }

    #[inline(never)]
    fn record(&mut self, tick: Tick, world: &World, (cells, spawned, journal): (&[Changed], &PlaceSet, &Journal)) {
        let last_tick = self.ticks.back().copied();
        if last_tick.is_none() {
            self.first_flush = tick.number().saturating_sub(1);
        }
        self.ticks.push_back(tick);
        while self.ticks.len() > MOST_FLUSHES || self.ticks.get(1).is_some_and(|it| tick.time() - it.time() >= MEMORY) {
            self.ticks.pop_front();
        }
        let oldest = self.ticks[0].number();
        for cell @ &Changed { place, slot, .. } in cells.iter().filter(|cell| is_kept(world.var(cell.slot))) {
            let (past, var) = (self.pasts.get_or_insert_with(place, Past::default), world.var(slot));
            let at = past.trails.binary_search_by_key(&slot, |trail| trail.slot).unwrap_or_else(|at| {
                let (starts_at_spawn, first) = (spawned.contains(place), Kept::of_earlier(journal.earlier(cell)));
                let values = VecDeque::with_capacity(1);
                past.trails.reserve_exact(1);
                past.trails.insert(at, Trail { slot, starts_at_spawn, first, last_flush: 0, values });
                at
            });
            past.trails[at].add((tick.number(), oldest), Kept::of(world.store().value(place, slot)));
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

    /// What a place's entry has for a client that holds it as of `flush`, by slot. This knows of any flush, however old.
    #[inline]
    pub(in crate::server) fn carried_since(
        &self,
        world: &World,
        (place, is_owner): (Place, bool),
        flush: u64,
    ) -> impl Iterator<Item = u16> {
        let has_changed = move |trail: &&Trail| trail.last_flush > flush;
        self.carried_trails(world, place, is_owner).filter(has_changed).map(|trail| trail.slot)
    }

    #[inline(always)]
    fn carried_trails(&self, world: &World, place: Place, is_owner: bool) -> impl Iterator<Item = &Trail> {
        let trails = self.pasts.get(place).into_iter().flat_map(|past| &past.trails);
        trails.filter(move |trail| {
            let var = world.var(trail.slot);
            var.rides_datagrams() && (is_owner || !is_for_owner(var))
        })
    }
}

/// For differences in datagrams. No answer depends on what the sweep has reached: its pace follows from how many entities
/// there are, which may be a secret.
impl History {
    fn oldest(&self) -> u64 {
        self.ticks.front().map_or(0, |tick| tick.number())
    }

    #[inline]
    pub(in crate::server) fn remembers(&self, flush: u64) -> bool {
        flush >= self.oldest()
    }

    /// The latest flush before this one that is at least so old, or else the oldest that is remembered.
    pub(in crate::server) fn flush_before(&self, age: Duration) -> u64 {
        let Some(now) = self.ticks.back() else { return 0 };
        let is_old_enough = |tick: &&Tick| now.time() - tick.time() >= age;
        self.ticks
            .iter()
            .rev()
            .skip(1)
            .find(is_old_enough)
            .map_or(self.oldest().min(now.number() - 1), |tick| tick.number())
    }

    /// The last flush up to this one, of those that are remembered, in which a place changed for others than its owner.
    pub(in crate::server) fn last_public_move(&self, world: &World, place: Place, flush: u64) -> Option<u64> {
        let last_change = |trail: &Trail| trail.standing_at(flush).map(|&(changed, _)| changed);
        self.carried_trails(world, place, false).filter_map(last_change).max().filter(|&last| self.remembers(last))
    }

    /// Gives what a cell that has changed held after a flush, set or not, or `None` if that is forgotten or was too long.
    #[inline(always)]
    pub(in crate::server) fn trail<'h>(
        &'h self,
        place: Place,
        slot: u16,
    ) -> Option<impl Fn(u64) -> Option<Option<BitStr<'h>>>> {
        let (trails, oldest) = (&self.pasts.get(place)?.trails, self.oldest());
        let trail = &trails[trails.binary_search_by_key(&slot, |trail| trail.slot).ok()?];
        Some(move |flush: u64| match trail.standing_at(flush.max(oldest)) {
            Some((changed, kept)) if *changed <= flush => kept.value(),
            None if flush >= self.first_flush => trail.first.value(),
            _ => None,
        })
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
