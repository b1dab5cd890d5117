//! Turning plans into messages. What several clients are owed is encoded once, and a shared message is a cache hit.

mod batches;
mod compact;
mod entries;
mod manifests;
mod patches;
mod pen;
mod picks;
mod wholes;

use alloc::vec::Vec;

use cityrp_wire::frame::compact::{Codebook, Shapes};
use cityrp_wire::frame::{self, Creation, GroupMode, MOST_STAMP_BYTES, Message, ResyncWriter, Stamp};
use cityrp_wire::{BitStr, limits};

use self::batches::Batches;
use self::compact::Packer;
pub(super) use self::entries::{Coder, DatagramEntries, Made, Wanted};
pub(super) use self::manifests::Manifests;
use self::patches::PatchMessages;
pub(super) use self::pen::Entities;
use self::pen::{Entries, Groups, Pen};
use self::wholes::Wholes;
use super::interest::{Interest, Viewer};
use super::peer::{Form, Packing};
use super::plan::{DueEvent, Edit, Holdings, Moves, Patched, Public, Sorted, public_size};
use super::state::{ChangeSet, Patches, State};
use crate::World;
use crate::places::Word;
use crate::world::{Remap, Row};

/// What lasts from one flush to the next: buffers, and counters.
#[derive(Debug)]
pub(super) struct Encoder {
    split_bytes: usize,
    pen: Pen,
    batches: Batches,
    patches: PatchMessages,
    /// One for each form with `compact` that has had a client under this manifest.
    packers: Vec<(Form, Packer)>,
    resync: ResyncWriter,
    wholes: Wholes,
    /// By position in the queue, without and with its value blanked.
    events: Vec<[Option<Message>; 2]>,
    /// The last message that was stamped, with that stamp and the result.
    stamped: Option<(Message, Stamp, Message)>,
    /// By slot, over all clients.
    value_bits_sent: Vec<u64>,
}

impl Encoder {
    pub(super) fn new(split_bytes: usize, vars: usize) -> Self {
        let (batches, patches, packers, resync, wholes, events, stamped) = Default::default();
        let (pen, value_bits_sent) = (Pen::new(split_bytes), alloc::vec![0; vars]);
        Self { split_bytes, pen, batches, patches, packers, resync, wholes, events, stamped, value_bits_sent }
    }

    pub(super) fn value_bytes_sent(&self, slot: u16) -> u64 {
        self.value_bits_sent[usize::from(slot)].div_ceil(8)
    }

    pub(super) fn remap(&mut self, remap: &Remap, vars: usize) {
        self.packers.iter_mut().for_each(|(_, packer)| packer.doubt_audiences());
        self.wholes = Wholes::default();
        let old_counts = core::mem::replace(&mut self.value_bits_sent, alloc::vec![0; vars]);
        for ((_, new), bits) in remap.pairs().zip(old_counts) {
            new.into_iter().for_each(|var| self.value_bits_sent[usize::from(var.slot())] = bits);
        }
    }

    /// A new manifest makes clients drop their tracks and codebooks.
    pub(super) fn drop_packers(&mut self) {
        self.packers.clear();
    }

    pub(super) fn start<'a>(&'a mut self, world: &'a World, sorted: &'a Sorted) -> Encoding<'a> {
        Encoding { encoder: self, world, sorted, entries: Entries::new(), packer: None }
    }
}

/// An encoder at work on one tick's changes.
pub(super) struct Encoding<'a> {
    encoder: &'a mut Encoder,
    world: &'a World,
    sorted: &'a Sorted,
    entries: Entries<'a>,
    /// The position of this round's, once it has started.
    packer: Option<usize>,
}

#[inline(always)]
fn count(value_bits_sent: &mut [u64], edit: &Edit, recipients: u64) {
    value_bits_sent[usize::from(edit.slot)] += u64::from(edit.bits) * recipients;
}

impl Encoding<'_> {
    /// A Batch of removals and creations alone.
    pub(super) fn entities(&mut self, entities: &Entities, is_continued: bool, emit: impl FnMut(Message)) {
        let Encoder { pen, batches, .. } = &mut *self.encoder;
        batches.shared((pen, self.world, &mut self.entries), (entities, &[]), is_continued, emit);
    }

    /// A Batch of removals, creations and public edits.
    #[inline(always)]
    pub(super) fn public(
        &mut self,
        (entities, public, viewer): (&Entities, &Public, &Viewer),
        is_continued: bool,
        emit: impl FnMut(Message),
    ) {
        let Encoder { pen, batches, .. } = &mut *self.encoder;
        let tools = (pen, self.world, &mut self.entries);
        match public.is_everything() {
            true => batches.shared(tools, (entities, self.sorted.public()), is_continued, emit),
            false if public.is_empty() => batches.shared(tools, (entities, &[]), is_continued, emit),
            false => batches.spliced(tools, (entities, self.sorted, public, viewer), is_continued, emit),
        }
    }

    /// The last Batch of a client's flush.
    pub(super) fn personal(&mut self, edits: &[Edit], emit: impl FnMut(Message)) {
        let Encoder { pen, batches, value_bits_sent, .. } = &mut *self.encoder;
        edits.iter().for_each(|edit| count(value_bits_sent, edit, 1));
        batches.personal((pen, self.world, &mut self.entries), edits, emit);
    }

    /// A client's public patches, and then its own.
    #[inline(never)]
    pub(super) fn patches(
        &mut self,
        (found, plan): (&Patches, &Patched),
        is_continued: bool,
        mut emit: impl FnMut(Message),
    ) {
        let Encoder { split_bytes, pen, patches, value_bits_sent, .. } = &mut *self.encoder;
        let everything = self.sorted.patched().map(Sorted::public).unwrap_or_default();
        let shared = plan.shared().map_or((everything, true), |edits| (edits, false));
        for (edits, is_continued) in
            [(shared, is_continued || !plan.own().is_empty()), ((plan.own(), false), is_continued)]
        {
            if !edits.0.is_empty() {
                let tools = (self.world, found, *split_bytes, pen.out());
                let count = |edit: &Edit, recipients| count(value_bits_sent, edit, recipients);
                patches.get(tools, edits, is_continued, count).iter().cloned().for_each(&mut emit);
            }
        }
    }

    pub(super) fn revocations(&mut self, revoked: &[(u16, Word)], is_continued: bool, emit: impl FnMut(Message)) {
        let Encoder { pen, batches, .. } = &mut *self.encoder;
        batches.revocations((pen, self.world, &mut self.entries), revoked, is_continued, emit);
    }

    pub(super) fn event(&mut self, event: &DueEvent<'_>) -> Message {
        let Encoder { pen, events, value_bits_sent, .. } = &mut *self.encoder;
        let (at, emission) = (event.position as usize, event.emission);
        let value = emission.value.as_ref().filter(|_| !event.is_blanked).map(|value| value.bits.as_bit_str());
        value_bits_sent[usize::from(emission.slot)] += value.map_or(0, BitStr::len) as u64;
        events.resize(events.len().max(at + 1), [None, None]);
        let encode = || frame::update(self.world.schema().format(), emission.subject, emission.slot, value, pen.out());
        events[at][usize::from(event.is_blanked)].get_or_insert_with(encode).clone()
    }

    /// Adds a group to the Resync that is being gathered.
    #[inline(always)]
    pub(super) fn group(
        &mut self,
        subject: (Creation, GroupMode),
        entries: &[(u16, Option<BitStr<'_>>)],
        mut emit: impl FnMut(Message),
    ) {
        let Encoder { split_bytes, resync, value_bits_sent, .. } = &mut *self.encoder;
        entries
            .iter()
            .for_each(|&(slot, value)| value_bits_sent[usize::from(slot)] += value.map_or(0, BitStr::len) as u64);
        resync.group(self.world.schema().format(), *split_bytes, subject, entries, &mut emit);
    }

    /// As [`group`](Self::group), for all that a row holds, if everyone gets just that. Returns whether it did.
    #[inline(always)]
    pub(super) fn public_row(
        &mut self,
        interest: &Interest,
        (subject, mode): (Creation, GroupMode),
        row: &Row,
        mut emit: impl FnMut(Message),
    ) -> bool {
        let Encoder { split_bytes, pen, resync, wholes, value_bits_sent, .. } = &mut *self.encoder;
        let format = self.world.schema().format();
        if let Some(whole) = wholes.get(subject.place, row) {
            whole.values.iter().for_each(|&(slot, bits)| value_bits_sent[usize::from(slot)] += u64::from(bits));
            resync.copied_group(format, *split_bytes, (subject, mode), &whole.body, &mut emit);
            return true;
        }
        let Some(size) = public_size(interest, self.world, row) else { return false };
        let entries = row.values().map(|(slot, value)| {
            value_bits_sent[usize::from(slot)] += value.len() as u64;
            (slot, Some(value))
        });
        resync.sized_group(format, *split_bytes, (subject, mode), size, entries, &mut emit);
        wholes.record(self.world, (subject.place, row), size, pen.out());
        true
    }

    /// The bytes of the Resync that is being gathered.
    #[inline(always)]
    pub(super) fn gathered_bytes(&self) -> usize {
        self.encoder.resync.pending_bytes()
    }

    pub(super) fn finish_resync(&mut self, ends_bootstrap: bool, mut emit: impl FnMut(Message)) {
        self.encoder.resync.finish(ends_bootstrap, &mut emit);
    }

    /// A message that says nothing, for a stamp that has no room in the last.
    pub(super) fn spare_message(&mut self, last: &Message) -> Option<Message> {
        if last.bytes().len() + MOST_STAMP_BYTES > limits::MESSAGE_BYTES { self.empty_message() } else { None }
    }

    pub(super) fn empty_message(&mut self) -> Option<Message> {
        let (mut empty, nothing) = (None, (&Entities::default(), &Groups::default()));
        self.encoder.pen.write(self.world, nothing, false, |message| empty = Some(message));
        empty
    }

    pub(super) fn stamped(&mut self, message: Message, stamp: Stamp) -> Message {
        let Encoder { pen, stamped, .. } = &mut *self.encoder;
        match stamped {
            Some((last, last_stamp, result))
                if last.bytes().as_ptr() == message.bytes().as_ptr() && *last_stamp == stamp =>
            {
                result.clone()
            }
            _ => {
                let result = stamp.append_to(&message, pen.out());
                *stamped = Some((message, stamp, result.clone()));
                result
            }
        }
    }

    /// Counts values that went by datagram.
    pub(super) fn count_bits(&mut self, slot: u16, bits: u64) {
        self.encoder.value_bits_sent[usize::from(slot)] += bits;
    }

    pub(super) fn finish(self) {
        let Encoder { pen, batches, patches, events, stamped, value_bits_sent, .. } = self.encoder;
        batches.end_flush(self.sorted, |edit, recipients| count(value_bits_sent, edit, recipients));
        patches.end_flush(|edit, recipients| count(value_bits_sent, edit, recipients));
        pen.end_flush();
        events.clear();
        *stamped = None;
    }
}

/// Under `compact`.
impl<'a> Encoding<'a> {
    /// Follows a tick's changes. A round between flushes must not, and sends Batches.
    #[inline(never)]
    pub(super) fn start_packing(&mut self, tick: (&State, &Interest), moves: &Moves, learns: bool) {
        let (packers, form) = (&mut self.encoder.packers, self.sorted.form());
        let at = packers.iter().position(|(known, _)| *known == form).unwrap_or(packers.len());
        packers.extend((at == packers.len()).then(|| (form, Packer::new(self.world.schema().format()))));
        packers[at].1.start_flush((self.sorted, moves), tick, learns);
        self.packer = Some(at);
    }

    #[inline(always)]
    pub(super) fn is_packing(&self) -> bool {
        self.packer.is_some()
    }

    /// The scalars of each var, and the latest codebook.
    #[inline(always)]
    pub(super) fn codes(&self) -> Option<(&Shapes, &Codebook)> {
        Some(self.encoder.packers[self.packer?].1.codes())
    }

    /// For a client that is due datagrams.
    pub(super) fn offer_book(&mut self, packing: &mut Packing, emit: impl FnMut(Message)) {
        let Encoder { pen, packers, .. } = &mut *self.encoder;
        if let Some(at) = self.packer {
            packers[at].1.offer_book(pen, packing, emit);
        }
    }

    /// Every client that is sent changes needs this, even if it is spared them all.
    #[inline(always)]
    pub(super) fn plan_packed(
        &mut self,
        (public, viewer): (&Public, &Viewer),
        has: Holdings<'_>,
        packing: &mut Packing,
    ) {
        if let Some(at) = self.packer {
            self.encoder.packers[at].1.plan((self.sorted, public, viewer), has, packing);
        }
    }

    /// As [`public`](Self::public), for the client that was planned last.
    #[inline(always)]
    pub(super) fn packed(
        &mut self,
        (entities, public, viewer): (&Entities, &Public, &Viewer),
        packing: &mut Packing,
        emit: impl FnMut(Message),
    ) {
        let (Encoder { pen, batches, packers, .. }, Some(at)) = (&mut *self.encoder, self.packer) else { return };
        let tools = (pen, self.world, &mut self.entries, batches.picks());
        packers[at].1.public(tools, (entities, self.sorted, public, viewer), packing, emit);
    }

    /// What [`personal`](Self::personal) would emit, as differences, and the bytes that saves. `None` if it saves none.
    pub(super) fn aside(
        &mut self,
        changes: ChangeSet<'a>,
        edits: &[Edit],
        has_last: impl Fn(Edit) -> bool,
    ) -> Option<(&[Message], u64)> {
        let Encoder { pen, packers, value_bits_sent, .. } = &mut *self.encoder;
        let written = packers[self.packer?].1.personal((pen, changes, &mut self.entries), edits, has_last)?;
        edits.iter().for_each(|edit| count(value_bits_sent, edit, 1));
        Some(written)
    }
}
