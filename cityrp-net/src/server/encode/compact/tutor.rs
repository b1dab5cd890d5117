//! Choosing what the codebook is learned from.
//!
//! Every client gets the book, so it must owe nothing to a secret. The tutor is like a client that is shown nothing: it
//! knows the public vars of the entities that are not hidden, and no reference, since that may name one that is.

use alloc::vec::Vec;

use cityrp_wire::frame::compact::{Changes, Codebook, Learner, Mode, Shapes};

use super::motion::Motion;
use crate::places::Word;
use crate::server::encode::pen::Entries;
use crate::server::interest::Interest;
use crate::server::peer::Warmth;
use crate::server::plan::Sorted;
use crate::server::state::ChangeSet;

/// A larger flush is sampled.
const MOST_SAMPLES: u32 = 128;
/// The book is revised after so many lessons, and then whenever they have doubled or grown by the longest term.
const FIRST_TERM: u64 = 4;
const LONGEST_TERM: u64 = 2048;

#[derive(Debug, Default)]
pub(super) struct Tutor {
    learner: Learner,
    warmth: Warmth,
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
        (sorted, changes, interest): (&Sorted, ChangeSet<'_>, &Interest),
        flush: u64,
    ) {
        if core::mem::replace(&mut self.next_flush, flush + 1) != flush {
            self.lose_track();
        }
        self.follow_existence(changes, interest);
        let samples: u32 = motion.words().map(|(at, it)| (it.tracked & self.exact[at as usize]).count_ones()).sum();
        if samples == 0 {
            return;
        }
        self.lessons += 1;
        self.sample((shapes, motion), (sorted, changes), samples.div_ceil(MOST_SAMPLES).into());
        if self.lessons - self.revised >= self.revised.clamp(FIRST_TERM, LONGEST_TERM) {
            self.revised = self.lessons;
            self.learner.revise(shapes, book);
        }
    }

    fn follow_existence(&mut self, changes: ChangeSet<'_>, interest: &Interest) {
        let words = changes.world.store().highest_place().0 as usize / 64 + 1;
        self.was_public.resize(words, 0);
        self.exact.resize(words, 0);
        for (at, (was_public, exact)) in (0..).zip(self.was_public.iter_mut().zip(&mut self.exact)) {
            *exact = *was_public & interest.public(at) & !changes.vacated.bits(at);
            if *exact != *was_public {
                self.warmth.forget(Word { at, bits: !*exact });
            }
            *was_public = interest.public(at);
        }
    }

    /// Counts one in `stride` of the groups, with the end of their list as one more.
    fn sample(
        &mut self,
        (shapes, motion): (&Shapes, &Motion),
        (sorted, changes): (&Sorted, ChangeSet<'_>),
        stride: u64,
    ) {
        let (world, mut entries) = (changes.world, Entries::new());
        let (mut next, mut wait) = (0, self.lessons % stride);
        for (at, moved) in motion.words() {
            let exact = Word { at, bits: self.exact[at as usize] };
            let warm = moved.warm_for(&mut self.warmth, exact, (0, 0));
            for place in (Word { at, bits: moved.edited & self.was_public[at as usize] }).places() {
                let (gap, bit) = (place.0 + 1 - core::mem::replace(&mut next, place.0 + 1), Word::of(place).bits);
                if wait != 0 {
                    wait -= 1;
                    continue;
                }
                wait = stride - 1;
                if moved.tracked & exact.bits & bit == 0 {
                    self.learner.count_head(Some((gap, Mode::Plain)));
                    continue;
                }
                let (is_warm, (track, repeats)) = (warm & bit != 0, motion.track(place));
                let slots = sorted.public_on(place).iter().map(|edit| edit.slot);
                let plain = slots.filter(|&slot| !world.var(slot).is_reference());
                entries.clear();
                entries.extend(plain.filter_map(|slot| Some((slot, world.store().value(place, slot)?))));
                self.learner.count_head(Some((gap, if is_warm { Mode::Warm } else { Mode::Cold })));
                self.learner.count_group(shapes, Changes { entries: &entries, track, repeats }, is_warm);
            }
        }
        if wait == 0 {
            self.learner.count_head(None);
        }
    }
}
