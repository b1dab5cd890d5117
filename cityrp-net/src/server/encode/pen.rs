//! Turning edits into fragments, and fragments into Batches.

use alloc::vec::Vec;

use cityrp_wire::BitStr;
use cityrp_wire::frame::compact::{Coding, Group, Packed};
use cityrp_wire::frame::{Batch, Creation, Fragment, Fragments, Message, Out, Removal};

use crate::World;
use crate::places::{Word, has_place, places_of};
use crate::server::plan::Edit;

/// The entities that a Batch removes and creates.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::server) struct Entities {
    pub(in crate::server) removals: Vec<Word>,
    /// For a client with `calls`, those of the removals that have only gone out of its view.
    pub(in crate::server) out_of_view: Option<Vec<Word>>,
    pub(in crate::server) creations: Vec<Word>,
}

impl Entities {
    #[inline(always)]
    pub(in crate::server) fn is_empty(&self) -> bool {
        self.removals.is_empty() && self.creations.is_empty()
    }
}

/// Scratch space that borrows from the world.
pub(super) type Entries<'w> = Vec<(u16, BitStr<'w>)>;

/// The groups of one Batch.
#[derive(Debug, Default)]
pub(super) struct Groups {
    pub(super) clears: Vec<Fragment>,
    pub(super) sets: Vec<Fragment>,
}

impl Groups {
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.clears.clear();
        self.sets.clear();
    }
}

#[derive(Debug)]
pub(super) struct Pen {
    split_bytes: usize,
    /// Those of this flush.
    fragments: Fragments,
    out: Out,
    removals: Vec<Removal>,
    creations: Vec<Creation>,
}

impl Pen {
    pub(super) fn new(split_bytes: usize) -> Self {
        let (fragments, out, removals, creations) = Default::default();
        Self { split_bytes, fragments, out, removals, creations }
    }

    pub(super) fn out(&mut self) -> &mut Out {
        &mut self.out
    }

    pub(super) fn fragments(&mut self) -> &mut Fragments {
        &mut self.fragments
    }

    pub(super) fn split_bytes(&self) -> usize {
        self.split_bytes
    }

    pub(super) fn end_flush(&mut self) {
        self.fragments.clear();
    }

    /// Adds fragments for edits that ascend by place and then slot. `entries` is scratch space.
    pub(super) fn encode<'w>(
        &mut self,
        world: &'w World,
        edits: &[Edit],
        entries: &mut Vec<(u16, BitStr<'w>)>,
        groups: &mut Groups,
    ) {
        let format = world.schema().format();
        for run in edits.chunk_by(|a, b| a.place == b.place) {
            let Some(row) = world.store().row(run[0].place) else { continue };
            let subject = row.creation(run[0].place);
            if let [edit] = run
                && let Some(value) = row.get(edit.slot).filter(|_| !edit.is_clear())
            {
                let only = &[(edit.slot, value)];
                self.fragments.encode(format, self.split_bytes, subject, only, |fragment| groups.sets.push(fragment));
                continue;
            }
            entries.clear();
            entries.extend(
                run.iter().filter(|edit| !edit.is_clear()).filter_map(|edit| Some((edit.slot, row.get(edit.slot)?))),
            );
            self.fragments.encode(format, self.split_bytes, subject, entries, |fragment| groups.sets.push(fragment));
            if entries.len() < run.len() {
                entries.clear();
                entries.extend(run.iter().filter(|edit| edit.is_clear()).map(|edit| (edit.slot, BitStr::default())));
                self.fragments
                    .encode(format, self.split_bytes, subject, entries, |fragment| groups.clears.push(fragment));
            }
        }
    }

    pub(super) fn write(
        &mut self,
        world: &World,
        (entities, groups): (&Entities, &Groups),
        is_continued: bool,
        emit: impl FnMut(Message),
    ) {
        self.list_entities(world, entities);
        let Self { removals, creations, .. } = self;
        let batch = Batch { removals, creations, clears: &groups.clears, sets: &groups.sets, is_continued };
        batch.write(world.schema().format(), &self.fragments, self.split_bytes, &mut self.out, emit);
    }

    /// Returns how many bits fewer that takes than a Batch would.
    pub(super) fn write_packed(
        &mut self,
        world: &World,
        (entities, clears, groups): (&Entities, &[Fragment], &[Group]),
        coding: Coding<'_>,
        emit: impl FnMut(Message),
    ) -> i64 {
        self.list_entities(world, entities);
        let Self { removals, creations, .. } = self;
        let packed = Packed { rare: Batch { removals, creations, clears, ..Batch::default() }, groups };
        packed.write((world.schema().format(), coding), &self.fragments, self.split_bytes, &mut self.out, emit)
    }

    #[inline(always)]
    fn list_entities(&mut self, world: &World, entities: &Entities) {
        let Self { removals, creations, .. } = self;
        removals.clear();
        creations.clear();
        if !entities.is_empty() {
            let removal = |place| Removal {
                place,
                is_out_of_view: entities.out_of_view.as_ref().map(|words| has_place(words, place)),
            };
            removals.extend(places_of(&entities.removals).map(removal));
            creations.extend(
                places_of(&entities.creations).filter_map(|place| Some(world.store().row(place)?.creation(place))),
            );
        }
    }
}
