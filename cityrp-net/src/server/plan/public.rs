//! A client's share of the changes that are no secret.

use alloc::vec::Vec;

use super::sorted::{Edit, Sorted};
use crate::places::Word;
use crate::server::interest::{Senses, Viewer};
use crate::server::peer::View;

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

/// Of 64 places, those of which a client gets any edit, and those of which it is spared any.
#[derive(Clone, Copy, Debug)]
struct Share {
    at: u32,
    owed: u64,
    missed: u64,
}

#[derive(Debug, Default)]
pub(in crate::server) struct Public {
    is_everything: bool,
    is_empty: bool,
    /// There need be none if it gets everything.
    shares: Vec<Share>,
}

impl Public {
    #[inline(always)]
    pub(in crate::server) fn plan(&mut self, sorted: &Sorted, view: &View, viewer: &Viewer) {
        self.shares.clear();
        self.is_everything = view.knows_all() && (!sorted.is_ranged() || viewer.has_all_in_range());
        self.is_empty = sorted.public().is_empty();
        if !self.is_everything {
            self.plan_by_word(sorted, view, viewer);
        }
    }

    #[inline(never)]
    fn plan_by_word(&mut self, sorted: &Sorted, view: &View, viewer: &Viewer) {
        let (mut any_lacking, mut any_owed) = (0, 0);
        self.shares.extend(sorted.summaries().iter().map(|summary| {
            let (known, (unseen, unheard)) = (view.known().bits(summary.at), viewer.out_of_range(summary.at));
            let owed = known & (summary.for_all | summary.by_sight & !unseen | summary.by_hearing & !unheard);
            let missed = known & (summary.by_sight & unseen | summary.by_hearing & unheard);
            any_lacking |= summary.edited().bits & !known | missed;
            any_owed |= owed;
            Share { at: summary.at, owed, missed }
        }));
        (self.is_everything, self.is_empty) = (any_lacking == 0, any_owed == 0);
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

    /// By place, unless it gets everything.
    #[inline(always)]
    pub(in crate::server) fn for_each_pick(&self, sorted: &Sorted, viewer: &Viewer, mut visit: impl FnMut(Pick)) {
        for &Share { at, owed, missed } in &self.shares {
            for place in (Word { at, bits: owed }).places() {
                let lacking = if missed & Word::of(place).bits == 0 { 0 } else { viewer.lacking(place) };
                visit(Pick { start: sorted.start_of(place), lacking });
            }
        }
    }
}
