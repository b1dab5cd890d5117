//! Letting a var change only once in a while.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::time::Duration;

use cityrp_wire::Bits;
use cityrp_wire::frame::Place;

use crate::world::{Payload, Remap};
use crate::{Entity, Var, VarError, World};

/// A value whose wait is over. `None` is a clear.
pub(super) type Released = (Place, u16, Option<Payload>);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Quiet,
    /// A set knows no time, so its window starts at the next flush.
    Opening,
    OpenUntil(Duration),
}

#[derive(Debug, Default)]
struct Window {
    phase: Phase,
    interval: Duration,
    /// The inner `None` is a clear.
    pending: Option<Option<Payload>>,
    dispatches: u64,
}

#[derive(Debug, Default)]
pub(super) struct Debouncer {
    windows: BTreeMap<(Place, u16), Window>,
    opening: Vec<(Place, u16)>,
    deadlines: BTreeSet<(Duration, Place, u16)>,
}

/// The debounce state of one var on one entity.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DebounceWindow {
    /// `None` for a global.
    pub entity: Option<Entity>,
    /// The var.
    pub var: Var,
    /// The length of the current window, or of the next.
    pub interval: Duration,
    /// Whether a set would have to wait.
    pub is_open: bool,
    /// Whether a value is waiting.
    pub has_pending: bool,
    /// How many sets have been let through.
    pub dispatches: u64,
}

impl Debouncer {
    pub(super) fn pending(&self, place: Place, slot: u16) -> Option<Option<&Payload>> {
        self.windows.get(&(place, slot))?.pending.as_ref().map(Option::as_ref)
    }

    /// When the first waiting value is due, given that the next flush is at `now`.
    pub(super) fn next_due(&self, now: Duration) -> Option<Duration> {
        if !self.opening.is_empty() {
            return Some(now);
        }
        self.deadlines.iter().find(|&&(_, place, slot)| self.pending(place, slot).is_some()).map(|&(due, ..)| due)
    }

    /// Drops the value that waits, and leaves the window as it is.
    pub(super) fn cancel(&mut self, place: Place, slot: u16) {
        self.windows.entry((place, slot)).and_modify(|window| window.pending = None);
    }

    pub(super) fn forget(&mut self, place: Place) {
        while let Some((&(_, slot), window)) = self.windows.range((place, 0)..=(place, u16::MAX)).next() {
            if let Phase::OpenUntil(due) = window.phase {
                self.deadlines.remove(&(due, place, slot));
            }
            self.windows.remove(&(place, slot));
        }
    }

    fn open(&mut self, (place, slot): (Place, u16), now: Duration) {
        if let Some(window) = self.windows.get_mut(&(place, slot)).filter(|window| window.phase == Phase::Opening) {
            let due = now.saturating_add(window.interval);
            window.phase = Phase::OpenUntil(due);
            self.deadlines.insert((due, place, slot));
        }
    }

    /// Whether a set would have to wait.
    pub(super) fn is_open(&self, place: Place, slot: u16) -> bool {
        self.windows.get(&(place, slot)).is_some_and(|window| window.phase != Phase::Quiet)
    }

    /// Has a value wait in a window that is open, in place of any other.
    pub(super) fn defer(&mut self, place: Place, slot: u16, value: Option<Payload>) {
        if let Some(window) = self.windows.get_mut(&(place, slot)) {
            window.pending = Some(value);
        }
    }

    /// Notes that a set was let through.
    pub(super) fn dispatch(&mut self, place: Place, slot: u16, interval: Duration) {
        let window = self.windows.entry((place, slot)).or_default();
        (window.phase, window.interval, window.dispatches) = (Phase::Opening, interval, window.dispatches + 1);
        self.opening.push((place, slot));
    }

    /// Closes the windows that are due, and starts those that were opened since the last flush.
    pub(super) fn advance(&mut self, now: Duration, world: &World) -> Vec<Released> {
        let mut released = Vec::new();
        while let Some(&(due, place, slot)) = self.deadlines.first()
            && due <= now
        {
            self.deadlines.pop_first();
            let Some(window) = self.windows.get_mut(&(place, slot)) else { continue };
            let (floor, ceiling) = world.var(slot).debounce().unwrap_or_default();
            let Some(pending) = window.pending.take() else {
                (window.phase, window.interval) = (Phase::Quiet, floor);
                continue;
            };
            let longer = window.interval.saturating_mul(2).clamp(floor, ceiling);
            self.dispatch(place, slot, longer);
            released.push((place, slot, pending));
        }
        while let Some(key) = self.opening.pop() {
            self.open(key, now);
        }
        released
    }

    /// A var that has lost its debounce gives up its waiting value at once.
    pub(super) fn remap(
        &mut self,
        remap: &Remap,
        mut on_drop: impl FnMut(Place, &Var, &Bits, &VarError),
    ) -> Vec<Released> {
        let mut released = Vec::new();
        for ((place, old_slot), mut window) in core::mem::take(self).windows {
            if let Some(pending) = window.pending.take() {
                match remap.payload(place, old_slot, pending.as_ref()) {
                    Ok((_, converted)) => window.pending = Some(converted),
                    Err(error) => {
                        pending.iter().for_each(|lost| on_drop(place, remap.old_var(old_slot), &lost.bits, &error))
                    }
                }
            }
            let Some(var) = remap.new_var(old_slot) else { continue };
            let Some((floor, ceiling)) = var.debounce() else {
                released.extend(window.pending.map(|pending| (place, var.slot(), pending)));
                continue;
            };
            window.interval = window.interval.clamp(floor, ceiling);
            match window.phase {
                Phase::Quiet => {}
                Phase::Opening => self.opening.push((place, var.slot())),
                Phase::OpenUntil(due) => self.deadlines.extend([(due, place, var.slot())]),
            }
            self.windows.insert((place, var.slot()), window);
        }
        released
    }

    pub(super) fn windows(&self, world: &World) -> impl Iterator<Item = DebounceWindow> {
        self.windows.iter().map(|(&(place, slot), window)| DebounceWindow {
            entity: world.store().entity(place),
            var: world.var(slot).clone(),
            interval: window.interval,
            is_open: window.phase != Phase::Quiet,
            has_pending: window.pending.is_some(),
            dispatches: window.dispatches,
        })
    }
}
