//! Resync and Update: the messages made of index headers and var entries.

use alloc::vec::Vec;

use super::out::index_field;
use super::{Creation, Fields, Format, FrameError, Item, Kind, Message, Out, Place, Span, ToClient};
use crate::{BitStr, Bits, DecodeError, Fault, limits};

/// An upper bound on what a group takes besides its entries, with the end of the message.
const HEAD_BITS: usize = 128;
/// The buffer starts with room for a few dozen entities.
const FIRST_BYTES: usize = 1024;

/// What a Resync group means for the vars that it leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupMode {
    /// They stay as they are.
    Partial,
    /// They are cleared.
    Complete,
    /// The entity is new, so there are none.
    Creation,
}

/// Gathers groups into Resync messages.
#[derive(Debug)]
pub struct ResyncWriter {
    out: Out,
    open: bool,
}

impl Default for ResyncWriter {
    fn default() -> Self {
        Self { out: Out::with_room(FIRST_BYTES), open: false }
    }
}

/// The entries of a group, encoded once for all who are owed them.
#[derive(Debug, Default)]
pub struct ResyncBody {
    bits: Bits,
    /// The room that its group claims.
    group_bits: usize,
}

impl ResyncBody {
    /// Encodes entries whose [size](ResyncWriter::size_of) is known, in place of the last. `out` is scratch space.
    pub fn encode<'v>(
        &mut self,
        format: &Format,
        (count, group_bits): (usize, usize),
        entries: impl Iterator<Item = VarEntry<'v>>,
        out: &mut Out,
    ) {
        out.clear();
        write_body(format, count, entries, out);
        self.bits.assign(out.as_bit_str());
        self.group_bits = group_bits;
    }
}

#[inline(always)]
fn write_body<'v>(format: &Format, count: usize, entries: impl Iterator<Item = VarEntry<'v>>, out: &mut Out) {
    out.golomb(count as u32, 0);
    for (id, value) in entries {
        out.var_entry(format, id, value);
    }
}

type VarEntry<'a> = (u16, Option<BitStr<'a>>);

fn entry_bits(format: &Format, (_, value): &VarEntry<'_>) -> usize {
    format.id_bits as usize + 1 + value.map_or(0, BitStr::len)
}

impl ResyncWriter {
    /// Whether `entries` fit one message, as those of a complete group must.
    pub fn fits_one_message(format: &Format, entries: &[VarEntry<'_>]) -> bool {
        entries.iter().map(|entry| entry_bits(format, entry)).sum::<usize>() + HEAD_BITS <= 8 * limits::MESSAGE_BYTES
    }

    /// The bytes that are gathered and not yet emitted.
    #[inline]
    pub fn pending_bytes(&self) -> usize {
        if self.open { self.out.bit_len().div_ceil(8) } else { 0 }
    }

    /// Adds a group, in a new message if this one would pass `split_bytes`. Ids ascend.
    ///
    /// Entries that no message could hold with the rest follow in partial groups.
    pub fn group(
        &mut self,
        format: &Format,
        split_bytes: usize,
        (subject, mut mode): (Creation, GroupMode),
        mut entries: &[VarEntry<'_>],
        emit: &mut impl FnMut(Message),
    ) {
        loop {
            let (mut count, mut bits) = (0, HEAD_BITS);
            while let Some(more) = entries.get(count).map(|entry| bits + entry_bits(format, entry))
                && (count == 0 || more <= 8 * limits::MESSAGE_BYTES)
            {
                (count, bits) = (count + 1, more);
            }
            self.sized_group(
                format,
                split_bytes,
                (subject, mode),
                (count, bits),
                entries[..count].iter().copied(),
                emit,
            );
            (entries, mode) = (&entries[count..], GroupMode::Partial);
            if entries.is_empty() {
                return;
            }
        }
    }

    /// The room that a group of `count` values with `value_bits` in all claims, if it fits one message.
    #[inline]
    pub fn size_of(format: &Format, count: usize, value_bits: usize) -> Option<(usize, usize)> {
        let bits = HEAD_BITS + count * (format.id_bits as usize + 1) + value_bits;
        (bits <= 8 * limits::MESSAGE_BYTES).then_some((count, bits))
    }

    /// As [`group`](Self::group), for entries whose [size](Self::size_of) is known.
    #[inline(always)]
    pub fn sized_group<'v>(
        &mut self,
        format: &Format,
        split_bytes: usize,
        subject: (Creation, GroupMode),
        (count, bits): (usize, usize),
        entries: impl Iterator<Item = VarEntry<'v>>,
        emit: &mut impl FnMut(Message),
    ) {
        self.head(format, split_bytes, subject, bits, emit);
        write_body(format, count, entries, &mut self.out);
    }

    /// As [`group`](Self::group), for entries that are encoded already.
    #[inline(always)]
    pub fn copied_group(
        &mut self,
        format: &Format,
        split_bytes: usize,
        subject: (Creation, GroupMode),
        body: &ResyncBody,
        emit: &mut impl FnMut(Message),
    ) {
        self.head(format, split_bytes, subject, body.group_bits, emit);
        self.out.bits(body.bits.as_bit_str());
    }

    /// Starts a group that claims `bits`.
    #[inline(always)]
    fn head(
        &mut self,
        format: &Format,
        split_bytes: usize,
        (subject, mode): (Creation, GroupMode),
        bits: usize,
        emit: &mut impl FnMut(Message),
    ) {
        if self.open && self.out.bit_len() + bits > 8 * split_bytes.min(limits::MESSAGE_BYTES) {
            self.finish(false, emit);
        }
        self.open();
        let (index, index_bits) = index_field(format, subject.place, subject.user_id);
        let has_class = mode == GroupMode::Creation && !subject.place.is_player(format.layout);
        let (class, class_bits) = if has_class { (subject.class, format.class_bits()) } else { (0, 0) };
        let mode_and_class = mode as u64 | u64::from(class) << 2;
        self.out.long(1 | (index | mode_and_class << index_bits) << 1, 1 + index_bits + 2 + class_bits);
    }

    #[inline]
    fn open(&mut self) {
        if !core::mem::replace(&mut self.open, true) {
            self.out.begin(Kind::Resync);
        }
    }

    /// Emits what is gathered, if there is anything to say.
    pub fn finish(&mut self, bootstrap_end: bool, emit: &mut impl FnMut(Message)) {
        if self.open || bootstrap_end {
            self.open();
            self.out.flag(false);
            self.out.flag(bootstrap_end);
            self.open = false;
            emit(self.out.to_message());
        }
    }
}

pub(super) fn read_resync<'a>(
    format: &Format,
    fields: &mut Fields<'a, '_>,
    items: &mut Vec<Item>,
) -> Result<ToClient<'a>, FrameError> {
    while fields.flag("another group")? {
        let (place, user_id) = fields.index_header(format)?;
        let modes = [GroupMode::Partial, GroupMode::Complete, GroupMode::Creation];
        let allowed = if place == Place::GLOBALS { &modes[..2] } else { &modes };
        let mode = fields.checked("mode", 2, Fault::OutOfRange, |mode| allowed.get(mode as usize).copied())?;
        if mode == GroupMode::Creation {
            let class = if user_id.is_some() { 0 } else { fields.class(format)? };
            items.push(Item::Create(Creation { place, user_id: user_id.unwrap_or_default(), class }));
        }
        items.push(Item::Group { place, user_id, complete: mode != GroupMode::Partial });
        let (mut left, mut next) = (fields.count(0)?, 0);
        loop {
            (left, next) = fields.plain_entries(format, place, (left, next), items);
            if left == 0 {
                break;
            }
            let (id, value) = read_entry(format, fields, place, next)?;
            items.push(Item::Entry { id, value });
            (left, next) = (left - 1, u32::from(id) + 1);
        }
    }
    Ok(ToClient::Resync { bootstrap_end: fields.flag("bootstrap end")? })
}

#[inline(never)]
fn read_entry(
    format: &Format,
    fields: &mut Fields<'_, '_>,
    place: Place,
    lowest: u32,
) -> Result<(u16, Option<Span>), FrameError> {
    let start = fields.reader.position();
    let id = fields.var_id(format)?;
    let var = format.var(id, start, place, |var| !var.no_sync)?;
    if id < lowest {
        return Err(FrameError { error: DecodeError::new(Fault::OutOfOrder, start), var: Some(id as u16) });
    }
    Ok((id as u16, fields.nil_or_value(id, var)?))
}

/// An Update, which carries one event.
pub fn update(format: &Format, subject: Creation, id: u16, value: Option<BitStr<'_>>, out: &mut Out) -> Message {
    out.begin(Kind::Update);
    out.index_header(format, subject.place, subject.user_id);
    out.var_entry(format, id, value);
    out.to_message()
}

pub(super) fn read_update<'a>(
    format: &Format,
    fields: &mut Fields<'a, '_>,
    items: &mut Vec<Item>,
) -> Result<ToClient<'a>, FrameError> {
    let (place, user_id) = fields.index_header(format)?;
    let start = fields.reader.position();
    let id = fields.var_id(format)?;
    let value = fields.nil_or_value(id, format.var(id, start, place, |var| var.no_sync)?)?;
    items.extend([Item::Group { place, user_id, complete: false }, Item::Event { id: id as u16, value }]);
    Ok(ToClient::Update)
}
