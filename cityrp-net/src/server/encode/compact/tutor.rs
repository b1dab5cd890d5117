//! Choosing what the codebook is learned from.
//!
//! Every client gets the book, so it must owe nothing to a secret. The tutor is like a client that is shown nothing: it
//! knows the public vars of the entities that are not hidden, and no reference, since that may name one that is.

use alloc::vec::Vec;

use cityrp_wire::frame::compact::{Carrier, Changes, Codebook, Learner, Mode, Shapes};

use super::lane_lessons::LaneLessons;
use super::motion::Motion;
use super::sampler::Sampler;
use crate::World;
use crate::places::Word;
use crate::server::encode::pen::Entries;
use crate::server::interest::Interest;
use crate::server::peer::Warmth;
use crate::server::plan::{Moves, Sorted};
use crate::server::state::State;

/// The book is revised after so many lessons, and then whenever they have doubled or grown by the longest term.
const FIRST_TERM: u64 = 4;
const LONGEST_TERM: u64 = 2048;

#[derive(Debug, Default)]
pub(super) struct Tutor {
    learner: Learner,
    warmth: Warmth,
    lane: LaneLessons,
    /// The flush that it expects next, and by word the places that were public at the one before.
    next_flush: u64,
    was_public: Vec<u64>,
    /// By word, the places whose last values it knows.
    exact: Vec<u64>,
    /// The flushes that had anything to learn from, and how many it had been at the last revision.
    lessons: u64,
    revised: u64,
}

impl Tutor {
    /// Takes it that the values of the last flush may have been secret.
    pub(super) fn lose_track(&mut self) {
        self.was_public.clear();
        self.warmth.clear();
    }

    pub(super) fn teach(
        &mut self,
        (shapes, motion, book): (&Shapes, &Motion, &mut Codebook),
        (sorted, moves): (&Sorted, &Moves),
        (state, interest): (&State, &Interest),
    ) {
        let flush = state.tick().number();
        if core::mem::replace(&mut self.next_flush, flush + 1) != flush {
            self.lose_track();
        }
        self.follow_existence(state, interest);
        let exact = |word: Word| word.and(self.exact[word.at as usize]);
        let count = |word: Word| exact(word).bits.count_ones();
        let groups = motion.words().map(|(at, moved)| count(Word { at, bits: moved.tracked })).sum();
        let entries = moves.public().map(count).sum();
        if groups + entries == 0 {
            return;
        }
        self.lessons += 1;
        if let Some(sampler) = Sampler::new(entries, self.lessons) {
            self.lane.give((state, shapes, &mut self.learner), moves.public().map(exact), (self.lessons, sampler));
        }
        if let Some(sampler) = Sampler::new(groups, self.lessons) {
            self.sample((shapes, motion), (sorted, state.world()), sampler);
        }
        if self.lessons - self.revised >= self.revised.clamp(FIRST_TERM, LONGEST_TERM) {
            self.revised = self.lessons;
            self.learner.revise(shapes, book);
        }
    }

    fn follow_existence(&mut self, state: &State, interest: &Interest) {
        let changes = state.changes();
        let words = changes.world.store().highest_place().0 as usize / 64 + 1;
        self.was_public.resize(words, 0);
        self.exact.resize(words, 0);
        for (at, (was_public, exact)) in (0..).zip(self.was_public.iter_mut().zip(&mut self.exact)) {
            *exact = *was_public & interest.public(at) & !changes.vacated.bits(at);
            if *exact != *was_public {
                self.warmth.forget(Word { at, bits: !*exact });
            }
            let fresh = Word { at, bits: interest.public(at) & !*exact | changes.spawned.bits(at) };
            if fresh.bits != 0 && state.history().is_needed() {
                self.lane.start_afresh(fresh, state.tick().number());
            }
            *was_public = interest.public(at);
        }
    }

    fn sample(
        &mut self,
        (shapes, motion): (&Shapes, &Motion),
        (sorted, world): (&Sorted, &World),
        mut sampler: Sampler,
    ) {
        let mut entries = Entries::new();
        for (at, moved) in motion.words() {
            let exact = Word { at, bits: self.exact[at as usize] };
            let warm = moved.warm_for(&mut self.warmth, exact, (0, 0));
            for place in (Word { at, bits: moved.edited & self.was_public[at as usize] }).places() {
                let (Some(gap), bit) = (sampler.take(place), Word::of(place).bits) else { continue };
                if moved.tracked & exact.bits & bit == 0 {
                    self.learner.count_head(Carrier::Messages, Some((gap, Mode::Plain)));
                    continue;
                }
                let (is_warm, (track, repeats)) = (warm & bit != 0, motion.track(place));
                let slots = sorted.public_on(place).iter().map(|edit| edit.slot);
                let plain = slots.filter(|&slot| !world.var(slot).is_reference());
                entries.clear();
                entries.extend(plain.filter_map(|slot| Some((slot, world.store().value(place, slot)?))));
                self.learner.count_head(Carrier::Messages, Some((gap, Mode::of_coded(is_warm))));
                self.learner.count_group(
                    (shapes, Carrier::Messages),
                    Changes { entries: &entries, track, repeats },
                    is_warm,
                );
            }
        }
        if sampler.takes_end() {
            self.learner.count_head(Carrier::Messages, None);
        }
    }
}
