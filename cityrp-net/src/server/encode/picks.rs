//! The plain fragments of one flush's public edits. Each is encoded for the first client that is owed it.

use alloc::vec::Vec;

use cityrp_wire::frame::Fragment;

use super::pen::{Entries, Groups, Pen};
use crate::World;
use crate::server::plan::{Edit, Pick, Sorted};

const NOT_ENCODED: u32 = u32::MAX;

/// What one [`Pick`] was encoded to: ranges of `Picks::fragments`.
#[derive(Debug)]
struct Picked {
    pick: Pick,
    clears: (u32, u32),
    sets: (u32, u32),
    /// Its one fragment, if that is all that it has and is of sets, as is usual.
    only: Option<Fragment>,
    recipients: u64,
}

#[derive(Debug, Default)]
pub(super) struct Picks {
    /// By where a place's edits start and by the senses lacking, a position in `picked`.
    numbers: Vec<[u32; 4]>,
    picked: Vec<Picked>,
    fragments: Groups,
    /// The edits that were encoded for one client alone.
    own: Vec<Edit>,
    /// How many clients got all the edits in one shared message.
    recipients_of_everything: u64,
    edits: Vec<Edit>,
}

impl Picks {
    /// Makes ready for [`number`](Self::number).
    #[inline(always)]
    pub(super) fn open(&mut self, sorted: &Sorted) {
        self.numbers.resize(sorted.public().len(), [NOT_ENCODED; 4]);
    }

    /// Encodes a pick unless that has been done, and adds to its recipients. Its number counts from 0 in each flush.
    #[inline(always)]
    pub(super) fn number<'w>(
        &mut self,
        tools: (&mut Pen, &'w World, &mut Entries<'w>),
        (sorted, pick): (&Sorted, Pick),
        recipients: u64,
    ) -> usize {
        let number = match self.numbers[pick.start as usize][usize::from(pick.lacking % 4)] {
            NOT_ENCODED => self.encode(tools, sorted, pick),
            number => number,
        };
        self.picked[number as usize].recipients += recipients;
        number as usize
    }

    #[inline(never)]
    fn encode<'w>(
        &mut self,
        (pen, world, entries): (&mut Pen, &'w World, &mut Entries<'w>),
        sorted: &Sorted,
        pick: Pick,
    ) -> u32 {
        let ends = |groups: &Groups| (groups.clears.len() as u32, groups.sets.len() as u32);
        let before = ends(&self.fragments);
        self.edits.clear();
        self.edits.extend(pick.edits(sorted));
        pen.encode(world, &self.edits, entries, &mut self.fragments);
        let (after, number) = (ends(&self.fragments), self.picked.len() as u32);
        let only = self.fragments.sets.last().copied().filter(|_| after == (before.0, before.1 + 1));
        self.picked.push(Picked { pick, clears: (before.0, after.0), sets: (before.1, after.1), only, recipients: 0 });
        self.numbers[pick.start as usize][usize::from(pick.lacking % 4)] = number;
        number
    }

    /// A pick's one fragment, if that is all that it has and is of sets.
    #[inline(always)]
    pub(super) fn only(&self, number: usize) -> Option<Fragment> {
        self.picked[number].only
    }

    /// A pick's clears and sets.
    pub(super) fn fragments(&self, number: usize) -> (&[Fragment], &[Fragment]) {
        let (Picked { clears, sets, .. }, all) = (&self.picked[number], &self.fragments);
        (&all.clears[clears.0 as usize..clears.1 as usize], &all.sets[sets.0 as usize..sets.1 as usize])
    }

    pub(super) fn count_own(&mut self, edits: &[Edit]) {
        self.own.extend(edits);
    }

    #[inline(always)]
    pub(super) fn count_everything(&mut self) {
        self.recipients_of_everything += 1;
    }

    /// Forgets this flush, and tells how many clients got each edit.
    pub(super) fn end_flush(&mut self, sorted: &Sorted, mut count: impl FnMut(&Edit, u64)) {
        if self.recipients_of_everything != 0 {
            sorted.public().iter().for_each(|edit| count(edit, self.recipients_of_everything));
        }
        for Picked { pick, recipients, .. } in self.picked.drain(..).filter(|picked| picked.recipients != 0) {
            pick.edits(sorted).for_each(|edit| count(&edit, recipients));
        }
        self.own.drain(..).for_each(|edit| count(&edit, 1));
        self.recipients_of_everything = 0;
        self.numbers.clear();
        self.fragments.clear();
    }
}
