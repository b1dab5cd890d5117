//! Claims and predictions. While one covers a var, the world shows it, and the server's value is kept here.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::time::Duration;

use cityrp_wire::frame::Place;
use cityrp_wire::{BitStr, Bits};

use crate::World;
use crate::world::{Payload, referent};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Standing {
    Unsent,
    /// With its sequence number, or under `calls` the number of its call.
    Claimed {
        number: u64,
    },
    /// A prediction that stands until this call is over.
    Tied {
        call: u64,
    },
    /// The timeout starts at the next flush.
    Predicted {
        until: Option<Duration>,
    },
}

impl Standing {
    pub(super) fn is_claim(self) -> bool {
        matches!(self, Self::Unsent | Self::Claimed { .. })
    }
}

#[derive(Debug)]
pub(super) struct Cover {
    pub(super) value: Option<Payload>,
    pub(super) confirmed: Option<Bits>,
    pub(super) standing: Standing,
}

#[derive(Debug, Default)]
pub(super) struct Covers(BTreeMap<(Place, u16), Cover>);

impl Covers {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn contains(&self, place: Place, slot: u16) -> bool {
        self.0.contains_key(&(place, slot))
    }

    pub(super) fn standing(&self, place: Place, slot: u16) -> Option<Standing> {
        self.0.get(&(place, slot)).map(|cover| cover.standing)
    }

    /// The server's value, if the var is covered.
    pub(super) fn confirmed(&self, place: Place, slot: u16) -> Option<Option<BitStr<'_>>> {
        self.0.get(&(place, slot)).map(|cover| cover.confirmed.as_ref().map(Bits::as_bit_str))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Place, u16, &Cover)> {
        self.0.iter().map(|(&(place, slot), cover)| (place, slot, cover))
    }

    pub(super) fn slots_on(&self, place: Place) -> impl Iterator<Item = u16> {
        self.0.range((place, 0)..=(place, u16::MAX)).map(|(&(_, slot), _)| slot)
    }

    /// Covers a var, or replaces its cover. `shown` is what it reads as until now.
    pub(super) fn lay(
        &mut self,
        (place, slot): (Place, u16),
        shown: Option<BitStr<'_>>,
        value: Option<Payload>,
        standing: Standing,
    ) {
        let confirmed = self.0.remove(&(place, slot)).map_or_else(|| shown.map(Bits::from), |cover| cover.confirmed);
        self.0.insert((place, slot), Cover { value, confirmed, standing });
    }

    pub(super) fn lift(&mut self, place: Place, slot: u16) -> Option<Cover> {
        self.0.remove(&(place, slot))
    }

    pub(super) fn lift_all(&mut self) -> Vec<((Place, u16), Cover)> {
        core::mem::take(&mut self.0).into_iter().collect()
    }

    /// Returns the slots of the claims among them.
    pub(super) fn drop_on(&mut self, place: Place) -> Vec<u16> {
        let mut slots: Vec<u16> = self.slots_on(place).collect();
        slots.retain(|&slot| self.lift(place, slot).is_some_and(|cover| cover.standing.is_claim()));
        slots
    }

    pub(super) fn cells_where(&self, test: impl Fn(Standing) -> bool) -> Vec<(Place, u16)> {
        self.iter().filter(|(_, _, cover)| test(cover.standing)).map(|(place, slot, _)| (place, slot)).collect()
    }

    /// Takes a value from the server, and returns whether it is to show.
    ///
    /// One that differs from the last ends a prediction. A claim stands until it is settled.
    #[inline(never)]
    pub(super) fn confirm(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>) -> bool {
        let Some(cover) = self.0.get_mut(&(place, slot)) else { return true };
        let differs = cover.confirmed.as_ref().map(Bits::as_bit_str) != value;
        cover.confirmed = value.map(Bits::from);
        differs && matches!(cover.standing, Standing::Predicted { .. }) && self.lift(place, slot).is_some()
    }

    /// The covered vars whose value on the server is `place`.
    pub(super) fn hiding_references_to(&self, place: Place, world: &World) -> impl Iterator<Item = (Place, u16)> {
        let refers = move |slot, bits: &Bits| referent(world.var(slot), bits.as_bit_str()) == Some(place);
        let covers = self.iter().filter(move |(_, slot, cover)| cover.confirmed.iter().any(|bits| refers(*slot, bits)));
        covers.map(|(holder, slot, _)| (holder, slot))
    }

    /// Gives each claim that waits to `send`, which returns its number.
    pub(super) fn send_claims(&mut self, mut send: impl FnMut(Place, u16, Option<&Payload>) -> u64) {
        for (&(place, slot), cover) in self.0.iter_mut().filter(|(_, cover)| cover.standing == Standing::Unsent) {
            cover.standing = Standing::Claimed { number: send(place, slot, cover.value.as_ref()) };
        }
    }

    /// Starts the timeouts of new predictions, and lists those that have run out.
    pub(super) fn expired(&mut self, now: Duration, timeout: Duration) -> Vec<(Place, u16)> {
        let has_expired = |cover: &mut Cover| match &mut cover.standing {
            Standing::Predicted { until } => now >= *until.get_or_insert(now.saturating_add(timeout)),
            _ => false,
        };
        self.0.iter_mut().filter_map(|(&cell, cover)| has_expired(cover).then_some(cell)).collect()
    }

    /// When a flush next has something to do here. Claims count only if they `can_send`.
    pub(super) fn next_due(&self, now: Duration, can_send: bool) -> Option<Duration> {
        let due = |cover: &Cover| match cover.standing {
            Standing::Predicted { until } => Some(until.unwrap_or(now)),
            Standing::Unsent if can_send => Some(now),
            _ => None,
        };
        self.0.values().filter_map(due).min()
    }
}
