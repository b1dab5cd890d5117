//! Reading a smooth var as a client showed it at some time in the last second.

use core::time::Duration;

use cityrp_wire::frame::Place;

use super::{History, Kept, MEMORY, Past};
use crate::handle::Locator;
use crate::places::PlaceSet;
use crate::sample::{Sample, departure};
use crate::{Var, VarError, VarKey, World};

impl Past {
    /// What a cell held before the first change that it has a trail of.
    fn first_value(&self, slot: u16) -> &Kept {
        self.carried.iter().find(|(carried, _)| *carried == slot).map_or(&Kept::Unset, |(_, kept)| kept)
    }
}

impl History {
    /// Whatever has no history reads as it is now.
    pub(in crate::server) fn rewind<K: VarKey>(
        &self,
        (world, spawned): (&World, &PlaceSet),
        (locator, key): (Locator, K),
        time: Option<Duration>,
    ) -> Result<Option<K::Value>, VarError> {
        let latest = || world.read(locator, key);
        let (Some(time), Ok((place, var))) = (time, world.locate(locator, key)) else { return latest() };
        match var.smooth().filter(|_| !spawned.contains(place)).and_then(|_| self.sample(place, var, time)) {
            Some(sample) => sample.read((world, key, var), latest),
            None => latest(),
        }
    }

    fn sample(&self, place: Place, var: &Var, time: Duration) -> Option<Sample<'_>> {
        let (oldest, newest) = (self.ticks.front()?.time(), self.ticks.back()?.time());
        // It is the client's word.
        let time = time.clamp(oldest.max(newest.saturating_sub(MEMORY)), newest);
        let flush = self.ticks[self.ticks.partition_point(|tick| tick.time() <= time) - 1].number();

        let Some(past) = self.pasts.get(place) else { return Some(Sample::Held(None)) };
        let Ok(at) = past.trails.binary_search_by_key(&var.slot(), |trail| trail.slot) else {
            return past.first_value(var.slot()).value().map(Sample::Held);
        };
        let trail = &past.trails[at];
        let next = trail.values.partition_point(|&(changed, _)| changed <= flush);
        let (changed, from) = match next.checked_sub(1).map(|at| &trail.values[at]) {
            Some((changed, kept)) => (self.seconds_at(*changed), kept),
            // A client shows a new entity at once, where it starts.
            None if trail.starts_at_spawn => return trail.values[0].1.value().map(Sample::Held),
            None => (f64::NEG_INFINITY, past.first_value(var.slot())),
        };
        let Some((next_flush, to)) = trail.values.get(next) else { return from.value().map(Sample::Held) };
        let arrival = self.seconds_at(*next_flush);
        let departure = match past.teleports.iter().any(|jump| jump.number() == *next_flush) {
            true => arrival,
            false => departure(changed, self.seconds_at(next_flush - 1), arrival),
        };
        Some(Sample::between(var, (departure, from.value()?), (arrival, to.value()?), time.as_secs_f64()))
    }

    /// A flush that has been forgotten is as good as infinitely long ago.
    fn seconds_at(&self, flush: u64) -> f64 {
        let at = self.ticks.binary_search_by_key(&flush, |tick| tick.number());
        at.map_or(f64::NEG_INFINITY, |at| self.ticks[at].time().as_secs_f64())
    }
}
