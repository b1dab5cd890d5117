//! A client's share of the changes that are no secret.

use alloc::vec::Vec;

use super::sorted::{Edit, Sorted, Summary};
use crate::places::Word;
use crate::server::interest::{Senses, Viewer};
use crate::server::peer::View;
use crate::server::state::ChangeSet;

/// The public edits on one place, but for those that need a sense which the client lacks. Each names a fragment.
#[derive(Clone, Copy, Debug)]
pub(in crate::server) struct Pick {
    /// Where they start in [`Sorted::public`].
    pub(in crate::server) start: u32,
    pub(in crate::server) lacking: Senses,
}

impl Pick {
    pub(in crate::server) fn edits(self, sorted: &Sorted) -> impl Iterator<Item = Edit> {
        sorted.run_from(self.start).iter().copied().filter(move |edit| edit.senses & self.lacking == 0)
    }
}

/// A client's public edits on one place.
pub(in crate::server) enum Owed<'a> {
    Shared(Pick),
    Own(&'a [Edit]),
}

/// Of 64 places, those of which a client gets any edit, and those of which it is spared any.
#[derive(Clone, Copy, Debug)]
struct Share {
    at: u32,
    owed: u64,
    missed: u64,
    /// Those of the owed whose edits are its own.
    veiled: u64,
}

/// Summaries ascend, so one stands no further from either end than its word does. A busy tick leaves few to search.
#[inline(always)]
fn summary_at(summaries: &[Summary], at: u32) -> Option<&Summary> {
    let from_first = at.checked_sub(summaries.first()?.at)? as usize;
    let from_last = summaries.last()?.at.checked_sub(at)? as usize;
    let candidates = &summaries[summaries.len().saturating_sub(from_last + 1)..summaries.len().min(from_first + 1)];
    candidates.binary_search_by_key(&at, |summary| summary.at).ok().map(|found| &candidates[found])
}

#[derive(Debug, Default)]
pub(in crate::server) struct Public {
    is_everything: bool,
    is_empty: bool,
    /// There need be none if it gets everything, nor any where it has no edited entity.
    shares: Vec<Share>,
    /// Its edits on veiled places.
    own: Vec<Edit>,
}

impl Public {
    #[inline(always)]
    pub(in crate::server) fn plan(
        &mut self,
        (sorted, changes): (&Sorted, ChangeSet<'_>),
        view: &View,
        viewer: &Viewer,
    ) {
        self.shares.clear();
        self.is_everything =
            view.knows_all() && !sorted.touches_hidden() && (!sorted.is_ranged() || viewer.has_all_in_range());
        self.is_empty = sorted.public().is_empty();
        if !self.is_everything {
            self.plan_by_word(sorted, view, viewer);
            if sorted.touches_hidden() {
                self.plan_veiled(sorted, changes, view, viewer);
            }
        }
    }

    #[inline(never)]
    fn plan_veiled(&mut self, sorted: &Sorted, changes: ChangeSet<'_>, view: &View, viewer: &Viewer) {
        self.own.clear();
        for share in self.shares.iter_mut().filter(|share| share.veiled != 0) {
            let veiled = core::mem::take(&mut share.veiled);
            (share.owed, share.missed, self.is_everything) = (share.owed & !veiled, share.missed & !veiled, false);
            for place in (Word { at: share.at, bits: veiled }).places() {
                let (bit, lacking) = (Word::of(place).bits, viewer.lacking(place));
                for edit in
                    sorted.run_from(sorted.start_of(place)).iter().filter_map(|edit| edit.as_seen(changes, view))
                {
                    if edit.senses & lacking == 0 {
                        (share.owed, share.veiled) = (share.owed | bit, share.veiled | bit);
                        self.own.push(edit);
                    } else {
                        share.missed |= bit;
                    }
                }
            }
        }
        self.is_empty = self.shares.iter().all(|share| share.owed == 0);
    }

    #[inline(never)]
    fn plan_by_word(&mut self, sorted: &Sorted, view: &View, viewer: &Viewer) {
        let (mut any_lacking, mut any_owed) = (0, 0);
        let share = |(summary, known): (&Summary, u64)| {
            let (unseen, unheard) = viewer.out_of_range(summary.at);
            let owed = known & (summary.for_all | summary.by_sight & !unseen | summary.by_hearing & !unheard);
            let missed = known & (summary.by_sight & unseen | summary.by_hearing & unheard);
            any_lacking |= summary.edited().bits & !known | missed;
            any_owed |= owed;
            Share { at: summary.at, owed, missed, veiled: summary.veiled & known }
        };
        let summaries = sorted.summaries();
        let with_known = summaries.iter().map(|summary| (summary, view.known().bits(summary.at)));
        let is_known = |&(summary, known): &(&Summary, u64)| summary.edited().bits & known != 0;
        // Among hidden entities a client has few of the words. Elsewhere, looking for those costs more than it saves.
        match view.known().list().filter(|list| list.len() < summaries.len()) {
            Some(list) => {
                let listed = list.iter().filter_map(|word| Some((summary_at(summaries, word.at)?, word.bits)));
                self.shares.extend(listed.filter(is_known).map(share));
            }
            None if sorted.touches_hidden() => self.shares.extend(with_known.filter(is_known).map(share)),
            None => self.shares.extend(with_known.map(share)),
        }
        self.is_everything = any_lacking == 0 && self.shares.len() == summaries.len();
        self.is_empty = any_owed == 0;
    }

    /// Whether it is owed every public edit. Most clients are, and they share one message.
    #[inline(always)]
    pub(in crate::server) fn is_everything(&self) -> bool {
        self.is_everything
    }

    #[inline(always)]
    pub(in crate::server) fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// The places of which it is spared any edit.
    #[inline(always)]
    pub(in crate::server) fn missed(&self) -> impl Iterator<Item = Word> {
        self.shares.iter().map(|share| Word { at: share.at, bits: share.missed })
    }

    /// The places of which it gets any edit.
    pub(in crate::server) fn for_each_word(&self, sorted: &Sorted, visit: impl FnMut(Word)) {
        match self.is_everything {
            true => sorted.summaries().iter().map(|summary| summary.edited()).for_each(visit),
            false => self.shares.iter().map(|share| Word { at: share.at, bits: share.owed }).for_each(visit),
        }
    }

    /// By place.
    #[inline(always)]
    pub(in crate::server) fn for_each_pick(&self, sorted: &Sorted, viewer: &Viewer, mut visit: impl FnMut(Owed<'_>)) {
        if !self.is_everything {
            return self.for_each_group(sorted, viewer, visit);
        }
        for place in sorted.summaries().iter().flat_map(|summary| summary.edited().places()) {
            visit(Owed::Shared(Pick { start: sorted.start_of(place), lacking: 0 }));
        }
    }

    /// By place, unless it gets everything.
    #[inline(always)]
    pub(in crate::server) fn for_each_group(&self, sorted: &Sorted, viewer: &Viewer, mut visit: impl FnMut(Owed<'_>)) {
        let mut own = self.own.chunk_by(|a, b| a.place == b.place);
        for &Share { at, owed, missed, veiled } in &self.shares {
            for place in (Word { at, bits: owed }).places() {
                let (bit, start) = (Word::of(place).bits, sorted.start_of(place));
                visit(match (missed | veiled) & bit {
                    0 => Owed::Shared(Pick { start, lacking: 0 }),
                    _ if veiled & bit == 0 => Owed::Shared(Pick { start, lacking: viewer.lacking(place) }),
                    _ => Owed::Own(own.next().unwrap_or_default()),
                });
            }
        }
    }
}
