//! The Batches of one flush. A fragment is encoded for the first client that is owed it, and so is a whole message.

use alloc::vec::Vec;

use cityrp_wire::BitStr;
use cityrp_wire::frame::{Fragment, Message};

use super::pen::{Entities, Groups, Pen};
use crate::World;
use crate::places::Word;
use crate::server::interest::Viewer;
use crate::server::plan::{Edit, Owed, Pick, Public, Sorted};

/// Clients that differ in more ways than this get theirs from fragments.
const MOST_SHARED: usize = 8;
const NOT_ENCODED: u32 = u32::MAX;

/// Messages, and what they were made from.
#[derive(Debug, Default)]
struct Memo<K> {
    key: K,
    is_continued: bool,
    messages: Vec<Message>,
}

/// What one [`Pick`] was encoded to: ranges of `Batches::picked`.
#[derive(Debug)]
struct Picked {
    pick: Pick,
    clears: (u32, u32),
    sets: (u32, u32),
    /// Its one fragment, if that is all that it has and is of sets, as is usual.
    only: Option<Fragment>,
    recipients: u64,
}

/// Scratch space that borrows from the world.
pub(in crate::server) type Entries<'w> = Vec<(u16, BitStr<'w>)>;

#[derive(Debug, Default)]
pub(super) struct Batches {
    /// For the clients that get all public edits, or with `false` none.
    shared: Vec<Memo<(Entities, bool)>>,
    everything: Groups,
    /// How many clients got that.
    recipients_of_everything: u64,
    /// By where a place's edits start and by the senses lacking, a position in `picks`.
    pick_numbers: Vec<[u32; 4]>,
    picks: Vec<Picked>,
    picked: Groups,
    /// The public edits that were encoded for one client alone.
    own: Vec<Edit>,
    /// The last client's, since members of a group often come in a row.
    personal: Memo<Vec<Edit>>,
    revocations: Memo<Vec<(u16, Word)>>,
    groups: Groups,
    edits: Vec<Edit>,
}

impl Batches {
    /// Removals and creations, with all the public edits or with none.
    #[inline(always)]
    pub(super) fn shared<'w>(
        &mut self,
        (pen, world, entries): (&mut Pen, &'w World, &mut Entries<'w>),
        (entities, edits): (&Entities, &[Edit]),
        is_continued: bool,
        emit: impl FnMut(Message),
    ) {
        let has_edits = !edits.is_empty();
        let is_same = |memo: &&Memo<(Entities, bool)>| {
            (memo.is_continued, memo.key.1) == (is_continued, has_edits)
                && ((entities.is_empty() && memo.key.0.is_empty()) || memo.key.0 == *entities)
        };
        match self.shared.iter().find(is_same) {
            Some(memo) => memo.messages.iter().cloned().for_each(emit),
            None => {
                self.write_shared((pen, world, entries), (entities, edits), is_continued).iter().cloned().for_each(emit)
            }
        }
        self.recipients_of_everything += u64::from(has_edits);
    }

    #[inline(never)]
    fn write_shared<'w>(
        &mut self,
        (pen, world, entries): (&mut Pen, &'w World, &mut Entries<'w>),
        (entities, edits): (&Entities, &[Edit]),
        is_continued: bool,
    ) -> &[Message] {
        if self.recipients_of_everything == 0 {
            pen.encode(world, edits, entries, &mut self.everything);
        }
        let (none, mut messages) = (Groups::default(), Vec::new());
        let groups = if edits.is_empty() { &none } else { &self.everything };
        pen.write(world, (entities, groups), is_continued, |message| messages.push(message));
        self.shared.truncate(MOST_SHARED - 1);
        self.shared.push(Memo { key: (entities.clone(), !edits.is_empty()), is_continued, messages });
        self.shared.last().map_or(&[], |memo| &memo.messages)
    }

    /// Removals and creations, with some of the public edits.
    pub(super) fn spliced<'w>(
        &mut self,
        (pen, world, entries): (&mut Pen, &'w World, &mut Entries<'w>),
        (entities, sorted, public, viewer): (&Entities, &Sorted, &Public, &Viewer),
        is_continued: bool,
        emit: impl FnMut(Message),
    ) {
        self.pick_numbers.resize(sorted.public().len(), [NOT_ENCODED; 4]);
        self.groups.clear();
        public.for_each_group(sorted, viewer, |owed| {
            let pick = match owed {
                Owed::Shared(pick) => pick,
                Owed::Own(edits) => {
                    self.own.extend(edits);
                    return pen.encode(world, edits, entries, &mut self.groups);
                }
            };
            let mut number = self.pick_numbers[pick.start as usize][usize::from(pick.lacking % 4)];
            if number == NOT_ENCODED {
                number = self.encode_pick((pen, world, entries), sorted, pick);
            }
            let Picked { clears, sets, only, recipients, .. } = &mut self.picks[number as usize];
            *recipients += 1;
            if let Some(fragment) = only {
                return self.groups.sets.push(*fragment);
            }
            (clears.0..clears.1).for_each(|at| self.groups.clears.push(self.picked.clears[at as usize]));
            (sets.0..sets.1).for_each(|at| self.groups.sets.push(self.picked.sets[at as usize]));
        });
        pen.write(world, (entities, &self.groups), is_continued, emit);
    }

    #[inline(never)]
    fn encode_pick<'w>(
        &mut self,
        (pen, world, entries): (&mut Pen, &'w World, &mut Entries<'w>),
        sorted: &Sorted,
        pick: Pick,
    ) -> u32 {
        let ends = |groups: &Groups| (groups.clears.len() as u32, groups.sets.len() as u32);
        let before = ends(&self.picked);
        self.edits.clear();
        self.edits.extend(pick.edits(sorted));
        pen.encode(world, &self.edits, entries, &mut self.picked);
        let (after, number) = (ends(&self.picked), self.picks.len() as u32);
        let only = self.picked.sets.last().copied().filter(|_| after == (before.0, before.1 + 1));
        self.picks.push(Picked { pick, clears: (before.0, after.0), sets: (before.1, after.1), only, recipients: 0 });
        self.pick_numbers[pick.start as usize][usize::from(pick.lacking % 4)] = number;
        number
    }

    /// The edits that were decided for one client. They end its changes.
    pub(super) fn personal<'w>(
        &mut self,
        (pen, world, entries): (&mut Pen, &'w World, &mut Entries<'w>),
        edits: &[Edit],
        emit: impl FnMut(Message),
    ) {
        let memo = &mut self.personal;
        if memo.key != edits {
            memo.key.clear();
            memo.key.extend(edits);
            memo.messages.clear();
            self.groups.clear();
            pen.encode(world, edits, entries, &mut self.groups);
            pen.write(world, (&Entities::default(), &self.groups), false, |message| memo.messages.push(message));
        }
        memo.messages.iter().cloned().for_each(emit);
    }

    pub(super) fn revocations<'w>(
        &mut self,
        (pen, world, entries): (&mut Pen, &'w World, &mut Entries<'w>),
        revoked: &[(u16, Word)],
        is_continued: bool,
        emit: impl FnMut(Message),
    ) {
        let memo = &mut self.revocations;
        if (&memo.key[..], memo.is_continued) != (revoked, is_continued) {
            *memo = Memo { key: revoked.into(), is_continued, messages: Vec::new() };
            let clears =
                |&(slot, word): &(u16, Word)| word.places().map(move |place| Edit { place, slot, bits: 0, senses: 0 });
            self.edits.clear();
            self.edits.extend(revoked.iter().flat_map(clears));
            self.edits.sort_by_key(|edit| edit.place);
            self.groups.clear();
            pen.encode(world, &self.edits, entries, &mut self.groups);
            pen.write(world, (&Entities::default(), &self.groups), is_continued, |message| memo.messages.push(message));
        }
        memo.messages.iter().cloned().for_each(emit);
    }

    /// Forgets this flush, and tells how many clients got each public edit.
    pub(super) fn end_flush(&mut self, sorted: &Sorted, mut count: impl FnMut(&Edit, u64)) {
        if self.recipients_of_everything != 0 {
            sorted.public().iter().for_each(|edit| count(edit, self.recipients_of_everything));
        }
        for Picked { pick, recipients, .. } in self.picks.drain(..) {
            pick.edits(sorted).for_each(|edit| count(&edit, recipients));
        }
        self.own.drain(..).for_each(|edit| count(&edit, 1));
        self.recipients_of_everything = 0;
        self.shared.clear();
        self.everything.clear();
        self.pick_numbers.clear();
        self.picked.clear();
        self.personal.key.clear();
        self.personal.messages.clear();
        self.revocations = Memo::default();
    }
}
