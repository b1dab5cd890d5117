//! The Packed messages of one form with `compact`.
//!
//! A client's tracks follow from what it is sent, not from how. So each group, and each message, goes in whichever
//! coding is shorter.

mod aside;
mod entries;
mod groups;
mod lane_lessons;
mod motion;
mod sampler;
mod tutor;
mod updates;

use alloc::vec::Vec;

use cityrp_wire::frame::compact::{Codebook, Coding, Shapes};
use cityrp_wire::frame::{Format, MOST_STAMP_BYTES, Message, Place};

use self::aside::Aside;
pub(super) use self::entries::EntrySteps;
use self::groups::{CodedGroups, Coder, Modes};
use self::motion::Motion;
use self::tutor::Tutor;
use self::updates::Updates;
use super::pen::{Entities, Entries, Pen};
use super::picks::Picks;
use crate::World;
use crate::places::Word;
use crate::server::interest::{Interest, Viewer};
use crate::server::peer::Packing;
use crate::server::plan::{Edit, Holdings, Moves, Public, Sorted};
use crate::server::state::{ChangeSet, State};

/// Clients that differ in more ways than this get theirs from fragments.
const MOST_SHARED: usize = 8;

#[derive(Debug, Default)]
struct Written {
    messages: Vec<Message>,
    saved_bytes: u64,
    /// The places whose sets take several groups, each of which replaces the track.
    divided: Vec<Place>,
}

/// What the clients that get every public edit can differ in.
#[derive(Debug, PartialEq)]
struct Variant {
    entities: Entities,
    modes: Vec<Modes>,
    has_book: bool,
}

#[derive(Debug)]
pub(super) struct Packer {
    shapes: Shapes,
    motion: Motion,
    tutor: Tutor,
    book: Codebook,
    updates: Updates,
    /// For the client at hand, by word.
    modes: Vec<Modes>,
    groups: CodedGroups,
    shared: Vec<(Variant, Written)>,
    spliced: Written,
    aside: Aside,
}

impl Packer {
    pub(super) fn new(format: &Format) -> Self {
        let (motion, tutor, book, updates, modes, groups, shared, spliced, aside) = Default::default();
        Self { shapes: Shapes::new(format), motion, tutor, book, updates, modes, groups, shared, spliced, aside }
    }

    /// Follows a flush's changes. It learns from them only if asked, as whether it does must be no secret either.
    pub(super) fn start_flush(
        &mut self,
        (sorted, moves): (&Sorted, &Moves),
        (state, interest): (&State, &Interest),
        learns: bool,
    ) {
        self.motion.advance(&self.shapes, (sorted, state.changes()), state.tick().number());
        if learns {
            self.tutor.teach((&self.shapes, &self.motion, &mut self.book), (sorted, moves), (state, interest));
        }
        self.groups.start_flush();
        self.shared.clear();
        self.aside.start_flush();
    }

    pub(super) fn codes(&self) -> (&Shapes, &Codebook) {
        (&self.shapes, &self.book)
    }

    /// Emits the codes that a client lacks for its datagrams, if it can pay for them and for a stamp of their own.
    pub(super) fn offer_book(&mut self, pen: &Pen, packing: &mut Packing, emit: impl FnMut(Message)) {
        if packing.book_version() != self.book.version() {
            self.updates.offer((&self.book, &self.shapes, pen.split_bytes()), (packing, MOST_STAMP_BYTES as u64), emit);
        }
    }

    /// Some vars may have had another audience until now.
    pub(super) fn doubt_audiences(&mut self) {
        self.tutor.lose_track();
    }

    /// Decides the modes of a client's groups, and notes what they do to its tracks.
    #[inline]
    pub(super) fn plan(
        &mut self,
        (sorted, public, viewer): (&Sorted, &Public, &Viewer),
        holdings: Holdings<'_>,
        packing: &mut Packing,
    ) {
        self.modes.clear();
        public.for_each_word(sorted, |Word { at, .. }| {
            let (moved, exact) = (self.motion.word(at), Word { at, bits: holdings.exact(at) });
            let warm = moved.warm_for(packing.warmth_mut(), exact, viewer.out_of_range(at));
            let coded = moved.tracked & exact.bits;
            if coded != 0 {
                self.modes.push(Modes { at, coded, warm });
            }
        });
    }

    /// Emits a client's removals, creations and public edits as [planned](Self::plan), after any codes that it can pay for.
    #[inline]
    pub(super) fn public<'w>(
        &mut self,
        (pen, world, entries, picks): (&mut Pen, &'w World, &mut Entries<'w>, &mut Picks),
        (entities, sorted, public, viewer): (&Entities, &Sorted, &Public, &Viewer),
        packing: &mut Packing,
        mut emit: impl FnMut(Message),
    ) {
        if packing.book_version() != self.book.version() && !self.modes.is_empty() {
            self.updates.offer((&self.book, &self.shapes, pen.split_bytes()), (packing, 0), &mut emit);
        }
        let has_book = packing.book_version() == self.book.version() && !self.modes.is_empty();
        let is_same = |(variant, _): &(Variant, Written)| {
            variant.has_book == has_book && variant.modes == self.modes && variant.entities == *entities
        };
        let mut found = public.is_everything().then(|| self.shared.iter().position(is_same)).flatten();
        if found.is_none() {
            let book = if has_book { &self.book } else { Codebook::empty() };
            let coder = Coder { shapes: &self.shapes, motion: &self.motion, book, modes: &self.modes };
            self.groups.gather((pen, world, entries, picks), (sorted, public, viewer), coder);
            let coding = if self.modes.is_empty() { Coding::Plain } else { Coding::Coded(book) };
            self.groups.write((pen, world), entities, coding, &mut self.spliced);
        }
        if found.is_none() && public.is_everything() {
            self.shared.truncate(MOST_SHARED - 1);
            found = Some(self.shared.len());
            let variant = Variant { entities: entities.clone(), modes: self.modes.clone(), has_book };
            self.shared.push((variant, core::mem::take(&mut self.spliced)));
        }
        let written = found.map_or(&self.spliced, |at| {
            picks.count_everything();
            &self.shared[at].1
        });
        packing.record_saving(written.saved_bytes);
        written.divided.iter().for_each(|&place| packing.warmth_mut().forget(Word::of(place)));
        written.messages.iter().cloned().for_each(emit);
    }

    /// The messages for the edits that were decided for one client, and the bytes that they save, if a Batch is no shorter.
    pub(super) fn personal<'w>(
        &mut self,
        (pen, changes, entries): (&mut Pen, ChangeSet<'w>, &mut Entries<'w>),
        edits: &[Edit],
        has_last: impl Fn(Edit) -> bool,
    ) -> Option<(&[Message], u64)> {
        let has_base = |edit: Edit| !edit.is_clear() && self.shapes.has_scalars(edit.slot) && has_last(edit);
        let written = self.aside.write((pen, changes, entries), &self.shapes, edits, has_base)?;
        Some((&written.messages, written.saved_bytes))
    }
}
