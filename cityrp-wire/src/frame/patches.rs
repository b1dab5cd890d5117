//! Patch: edits to values that the client holds.

use alloc::vec::Vec;

use super::batch::{GAP_BITS, GAP_ORDER, HEAD_BITS, read_group_list, room_bits};
use super::fields::of_var;
use super::{Creation, Fields, Format, FrameError, Item, Kind, Message, Out, ToClient};
use crate::patch::{self, is_patchable};
use crate::{BitStr, limits};

/// The patch of one var on one place.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct VarPatch<'a> {
    pub subject: Creation,
    pub id: u16,
    /// The size of the value that it is for.
    pub old_bytes: usize,
    pub patch: BitStr<'a>,
}

/// Emits the messages for patches that ascend by place and then id. `is_continued` says that more changes follow.
pub fn write_patches(
    (format, split_bytes): (&Format, usize),
    mut patches: &[VarPatch<'_>],
    is_continued: bool,
    out: &mut Out,
    mut emit: impl FnMut(Message),
) {
    while !patches.is_empty() {
        let (mut bits, mut old_bytes) = (0, 0);
        let fits = |next: &&VarPatch<'_>| {
            (bits, old_bytes) = (bits + HEAD_BITS + GAP_BITS + next.patch.len(), old_bytes + next.old_bytes);
            bits <= room_bits(split_bytes) && old_bytes <= limits::PATCHED_BYTES
        };
        let now;
        (now, patches) = patches.split_at(patches.iter().take_while(fits).count().max(1));

        out.begin(Kind::Patch);
        out.flag(patches.is_empty() && !is_continued);
        let mut next_place = 0;
        for group in now.chunk_by(|a, b| a.subject.place == b.subject.place) {
            let Creation { place, user_id, .. } = group[0].subject;
            out.golomb(place.0 + 1 - core::mem::replace(&mut next_place, place.0 + 1), GAP_ORDER);
            if format.external && place.is_player(format.layout) {
                out.user_id(format, user_id);
            }
            out.golomb(group.len() as u32 - 1, 0);
            let mut next_id = 0;
            for &VarPatch { id, patch, .. } in group {
                out.golomb(u32::from(id) - core::mem::replace(&mut next_id, u32::from(id) + 1), GAP_ORDER);
                out.bits(patch);
            }
        }
        out.golomb(0, GAP_ORDER);
        emit(out.to_message());
    }
}

pub(super) fn read<'a>(
    format: &Format,
    fields: &mut Fields<'a, '_>,
    items: &mut Vec<Item>,
) -> Result<ToClient<'a>, FrameError> {
    let last = fields.flag("last")?;
    read_group_list(format, fields, items, "patches on", |fields, (id, id_start), place| {
        let var = format.var(id, id_start, place, |var| !var.no_sync && is_patchable(&var.codec))?;
        let start = fields.reader.position() as u32;
        patch::read(&var.codec, fields, &mut |_, _| Ok(())).map_err(of_var(id))?;
        let span = super::Span { start, end: fields.reader.position() as u32 };
        Ok(Item::Entry { id: id as u16, value: Some(span) })
    })?;
    Ok(ToClient::Patch { last })
}
