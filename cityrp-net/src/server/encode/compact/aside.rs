//! The edits that are decided for one client, as differences in the starting codes. Nothing is learned from them.

use alloc::vec::Vec;

use cityrp_wire::frame::compact::{Changes, Codebook, Coding, Group, Shapes, Steps};

use super::Written;
use super::groups::{CodedGroups, code_changes};
use crate::server::encode::pen::{Entities, Entries, Pen};
use crate::server::plan::Edit;
use crate::server::state::{ChangeSet, Earlier};

#[derive(Debug, Default)]
pub(super) struct Aside {
    /// Each with whether the client has its base. The last client's are kept, as members of a group come in a row.
    edits: Vec<(Edit, bool)>,
    last_edits: Vec<(Edit, bool)>,
    written: Written,
    groups: CodedGroups,
    track: Vec<Steps>,
}

impl Aside {
    pub(super) fn start_flush(&mut self) {
        self.last_edits.clear();
    }

    /// `None` if it would save nothing.
    pub(super) fn write<'w>(
        &mut self,
        (pen, changes, entries): (&mut Pen, ChangeSet<'w>, &mut Entries<'w>),
        shapes: &Shapes,
        edits: &[Edit],
        has_base: impl Fn(Edit) -> bool,
    ) -> Option<&Written> {
        self.edits.clear();
        self.edits.extend(edits.iter().map(|&edit| (edit, has_base(edit))));
        self.edits.iter().find(|&&(_, has_base)| has_base)?;
        if self.edits != self.last_edits {
            self.gather((pen, changes, entries), shapes, edits);
            self.groups.write((pen, changes.world), &Entities::default(), Coding::Aside, &mut self.written);
            core::mem::swap(&mut self.edits, &mut self.last_edits);
        }
        Some(&self.written).filter(|written| written.saved_bytes != 0)
    }

    fn gather<'w>(
        &mut self,
        (pen, changes, entries): (&mut Pen, ChangeSet<'w>, &mut Entries<'w>),
        shapes: &Shapes,
        edits: &[Edit],
    ) {
        self.groups.start_client();
        let mut based = self.edits.iter();
        for run in edits.chunk_by(|a, b| a.place == b.place) {
            self.track.clear();
            for &(Edit { place, slot, .. }, _) in based.by_ref().take(run.len()).filter(|&&(_, has_base)| has_base) {
                if let Some(Earlier::Value(old)) = changes.cell(place, slot).map(|cell| changes.earlier(cell))
                    && let Some(new) = changes.world.store().value(place, slot)
                {
                    shapes.follow(slot, (old, new.reader(old.layout())), &mut &[][..], &mut self.track);
                }
            }
            let cold = (Changes { entries: &[], track: &self.track, repeats: false }, false);
            self.groups.add_own((pen, changes.world, entries), run, |writer, tools, plain| match self.track[..] {
                [] => Group::plain(plain),
                _ => code_changes(writer, tools, (run.iter().copied(), plain), (shapes, Codebook::empty()), cold),
            });
        }
    }
}
