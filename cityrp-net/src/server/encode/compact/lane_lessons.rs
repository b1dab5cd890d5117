//! What the codes for datagrams are learned from.
//!
//! Not from those that were sent: when a client gets them, and so what it acknowledges, can depend on what it is shown.
//! They are the entries of a stranger who loses none, and whose round trip differs from one lesson to the next.

use alloc::vec::Vec;
use core::time::Duration;

use cityrp_wire::frame::Place;
use cityrp_wire::frame::compact::{Carrier, Learner, Mode, Shapes};

use super::entries::EntrySteps;
use super::sampler::Sampler;
use crate::places::Word;
use crate::server::encode::pen::Entries;
use crate::server::peer::Footing;
use crate::server::state::State;

const ROUND_TRIP_MILLIS: [u64; 5] = [0, 30, 60, 100, 160];

#[derive(Debug, Default)]
pub(super) struct LaneLessons {
    /// By place, the flush since which its values have been public.
    public_since: Vec<u64>,
    steps: EntrySteps,
}

impl LaneLessons {
    /// Nothing that these places held before this flush may be learned from.
    pub(super) fn start_afresh(&mut self, word: Word, flush: u64) {
        self.public_since.resize(self.public_since.len().max(64 * (word.at as usize + 1)), 0);
        word.places().for_each(|place| self.public_since[place.0 as usize] = flush);
    }

    /// Counts some of the entries of the public places that have `moved`.
    pub(super) fn give(
        &mut self,
        (state, shapes, learner): (&State, &Shapes, &mut Learner),
        moved: impl Iterator<Item = Word>,
        (lesson, mut sampler): (u64, Sampler),
    ) {
        let round_trip = Duration::from_millis(ROUND_TRIP_MILLIS[(lesson % ROUND_TRIP_MILLIS.len() as u64) as usize]);
        let (world, acknowledged, mut entries) =
            (state.world(), state.history().flush_before(round_trip), Entries::new());
        for place in moved.flat_map(Word::places) {
            let Some(gap) = sampler.take(place) else { continue };
            let public_since = self.public_since[place.0 as usize];
            let base = acknowledged.max(public_since);
            let value = |slot| Some((slot, world.store().value(place, slot)?));
            entries.clear();
            let mut slots = state.history().carried_since(world, (place, false), base);
            if slots.try_for_each(|slot| value(slot).map(|entry| entries.push(entry))).is_none() || entries.is_empty() {
                learner.count_head(Carrier::Datagrams, Some((gap, Mode::Plain)));
                continue;
            }
            let footing = warm_footing(state, place, (public_since, base)).unwrap_or([base, 0, 0]);
            let (changes, is_warm) = self.steps.follow((state, shapes), (place, footing), &entries);
            learner.count_head(Carrier::Datagrams, Some((gap, Mode::of_coded(is_warm))));
            learner.count_group((shapes, Carrier::Datagrams), changes, is_warm);
        }
        if sampler.takes_end() {
            learner.count_head(Carrier::Datagrams, None);
        }
    }
}

/// The last three flushes up to `base` in which a stranger was sent the place.
fn warm_footing(state: &State, place: Place, (public_since, base): (u64, u64)) -> Option<Footing> {
    let up_to = |flush| state.history().last_public_move(state.world(), place, flush).filter(|&it| it > public_since);
    let first = up_to(base)?;
    let second = up_to(first - 1)?;
    Some([first, second, up_to(second - 1)?])
}
