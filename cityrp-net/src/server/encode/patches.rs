//! The Patch messages of one flush. Clients that are owed the same patches share them.

use alloc::vec::Vec;

use cityrp_wire::frame::{Message, Out, VarPatch, write_patches};

use crate::World;
use crate::server::plan::Edit;
use crate::server::state::Patches;

/// The last of these makes way for each new one, so a run of clients that are alike still shares.
const MOST_KEPT: usize = 8;

#[derive(Debug)]
struct Written {
    /// Each with the size of its patch.
    edits: Vec<Edit>,
    is_everything: bool,
    is_continued: bool,
    messages: Vec<Message>,
    recipients: u64,
}

#[derive(Debug, Default)]
pub(super) struct PatchMessages {
    written: Vec<Written>,
}

impl PatchMessages {
    /// `is_everything` says that `edits` are all the public ones. `count` is told of messages that are forgotten.
    pub(super) fn get(
        &mut self,
        (world, patches, split_bytes, out): (&World, &Patches, usize, &mut Out),
        (edits, is_everything): (&[Edit], bool),
        is_continued: bool,
        count: impl FnMut(&Edit, u64),
    ) -> &[Message] {
        let cell = |edit: &Edit| (edit.place, edit.slot);
        let is_same = |known: &Written| {
            (known.is_everything, known.is_continued) == (is_everything, is_continued)
                && (is_everything || known.edits.iter().map(cell).eq(edits.iter().map(cell)))
        };
        let at = self.written.iter().position(is_same).unwrap_or_else(|| {
            self.forget_from(self.written.len().min(MOST_KEPT - 1), count);
            let var_patch = |&Edit { place, slot, .. }: &Edit| {
                let ((patch, old_bytes), row) = patches.get(place, slot).zip(world.store().row(place))?;
                Some(VarPatch { subject: row.creation(place), id: slot, old_bytes, patch })
            };
            let (list, mut messages): (Vec<_>, _) = (edits.iter().filter_map(var_patch).collect(), Vec::new());
            write_patches((world.schema().format(), split_bytes), &list, is_continued, out, |it| messages.push(it));
            let edits =
                edits.iter().zip(&list).map(|(&edit, it)| Edit { bits: it.patch.len() as u32, ..edit }).collect();
            self.written.push(Written { edits, is_everything, is_continued, messages, recipients: 0 });
            self.written.len() - 1
        });
        self.written[at].recipients += 1;
        &self.written[at].messages
    }

    /// Forgets this flush, and tells how many clients got each patch.
    #[inline]
    pub(super) fn end_flush(&mut self, count: impl FnMut(&Edit, u64)) {
        self.forget_from(0, count);
    }

    fn forget_from(&mut self, first: usize, mut count: impl FnMut(&Edit, u64)) {
        for Written { edits, recipients, .. } in self.written.drain(first..) {
            edits.iter().for_each(|edit| count(edit, recipients));
        }
    }
}
