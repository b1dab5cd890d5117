//! The Batches of one flush. A fragment is encoded for the first client that is owed it, and so is a whole message.

use alloc::vec::Vec;

use cityrp_wire::frame::Message;

use super::pen::{Entities, Entries, Groups, Pen};
use super::picks::Picks;
use crate::World;
use crate::places::Word;
use crate::server::interest::Viewer;
use crate::server::plan::{Edit, Owed, Public, Sorted};

/// Clients that differ in more ways than this get theirs from fragments.
const MOST_SHARED: usize = 8;

/// Messages, and what they were made from.
#[derive(Debug, Default)]
struct Memo<K> {
    key: K,
    is_continued: bool,
    messages: Vec<Message>,
}

#[derive(Debug, Default)]
pub(super) struct Batches {
    /// For the clients that get all public edits, or with `false` none.
    shared: Vec<Memo<(Entities, bool)>>,
    everything: Groups,
    picks: Picks,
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
        if has_edits {
            self.picks.count_everything();
        }
    }

    #[inline(never)]
    fn write_shared<'w>(
        &mut self,
        (pen, world, entries): (&mut Pen, &'w World, &mut Entries<'w>),
        (entities, edits): (&Entities, &[Edit]),
        is_continued: bool,
    ) -> &[Message] {
        if self.everything.clears.is_empty() && self.everything.sets.is_empty() {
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
        self.picks.open(sorted);
        self.groups.clear();
        public.for_each_group(sorted, viewer, |owed| {
            let number = match owed {
                Owed::Shared(pick) => self.picks.number((pen, world, entries), (sorted, pick), 1),
                Owed::Own(edits) => {
                    self.picks.count_own(edits);
                    return pen.encode(world, edits, entries, &mut self.groups);
                }
            };
            if let Some(fragment) = self.picks.only(number) {
                return self.groups.sets.push(fragment);
            }
            let (clears, sets) = self.picks.fragments(number);
            self.groups.clears.extend(clears);
            self.groups.sets.extend(sets);
        });
        pen.write(world, (entities, &self.groups), is_continued, emit);
    }

    pub(super) fn picks(&mut self) -> &mut Picks {
        &mut self.picks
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
    pub(super) fn end_flush(&mut self, sorted: &Sorted, count: impl FnMut(&Edit, u64)) {
        self.picks.end_flush(sorted, count);
        self.shared.clear();
        self.everything.clear();
        self.personal.key.clear();
        self.personal.messages.clear();
        self.revocations = Memo::default();
    }
}
