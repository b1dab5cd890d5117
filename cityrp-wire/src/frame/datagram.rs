//! The two datagrams of the feature `datagrams`: State from the server, and Ack from a client.

use alloc::vec::Vec;

use bytes::Bytes;

use super::batch::{GAP_ORDER, open_group, read_places};
use super::compact::Mode;
use super::out::golomb_field;
use super::real_time::{InputFrame, TAG_BITS, read_inputs, write_inputs};
use super::{Creation, Fields, Format, Fragment, FrameError, Item, Note, Out, Place, Span, Stamp};
use crate::{BitStr, DecodeError, Fault};

/// An anchor is fewer than so many datagrams back, and an Ack tells of so many.
pub const WINDOW: u64 = 64;
/// A server sends no more in one flush.
pub const MOST_IN_A_FLUSH: usize = 32;
/// The most bits that an Ack takes besides its inputs.
pub const ACK_HEAD_BITS: usize = 432;

/// The tag that a datagram starts with, whichever way it goes.
pub fn tag_of(datagram: &[u8]) -> Option<u16> {
    datagram.first_chunk().copied().map(u16::from_le_bytes)
}

/// What a State datagram says of itself. The stamp and the messages are relative to those of its anchor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// That of its lane.
    pub tag: u16,
    /// Each is one more than the last.
    pub sequence: u64,
    /// How far back an acknowledged datagram is, or 0 for none.
    pub anchor: u64,
    /// Its flush.
    pub stamp: Stamp,
    /// How many more reliable messages the client had acknowledged.
    pub messages: u64,
    /// The server's estimate, if that differs much from the anchor's.
    pub round_trip_millis: Option<u64>,
}

impl Header {
    /// Starts a datagram.
    pub(super) fn write(self, out: &mut Out) {
        let Self { tag, sequence, anchor, stamp, messages, round_trip_millis } = self;
        out.clear();
        out.uint(tag.into(), TAG_BITS);
        out.counter(sequence);
        out.number(anchor);
        stamp.write(out);
        out.number(messages);
        out.flag(round_trip_millis.is_some());
        round_trip_millis.into_iter().for_each(|millis| out.number(millis));
    }

    pub(super) fn read(fields: &mut Fields<'_, '_>) -> Result<Self, DecodeError> {
        Ok(Self {
            tag: fields.uint("tag", TAG_BITS)? as u16,
            sequence: fields.counter("sequence")?,
            anchor: fields.number("anchor")?,
            stamp: Stamp::read(fields)?,
            messages: fields.number("messages")?,
            round_trip_millis: fields.flag("has round trip")?.then(|| fields.number("round trip")).transpose()?,
        })
    }
}

/// How an entity's smooth vars have moved. Ages are in microseconds before the datagram's flush.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Motion {
    /// Whether one changed in this flush. If none did, they stand until the client hears more.
    pub is_moving: bool,
    /// The last flush at which they still stood, if the client may not know of it.
    pub rested_ago: Option<u64>,
    /// The flush in which they jumped, if the client may not know of it.
    pub teleported_ago: Option<u64>,
}

impl Motion {
    fn write(self, out: &mut Out) {
        let ages = [self.rested_ago, self.teleported_ago];
        out.flag(self.is_moving);
        out.flag(ages != [None; 2]);
        for age in ages.into_iter().filter(|_| ages != [None; 2]) {
            out.flag(age.is_some());
            age.into_iter().for_each(|age| out.counter(age));
        }
    }

    fn read(fields: &mut Fields<'_, '_>) -> Result<Self, DecodeError> {
        let mut motion = Self { is_moving: fields.flag("is moving")?, ..Self::default() };
        if fields.flag("has ages")? {
            motion.rested_ago = fields.flag("has rested")?.then(|| fields.counter("age")).transpose()?;
            motion.teleported_ago = fields.flag("has teleported")?.then(|| fields.counter("age")).transpose()?;
        }
        Ok(motion)
    }
}

/// One entity's part of a datagram, encoded once for all who are owed it. Its bits are in the [`Entries`] that made it.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub(super) plain: Fragment,
    /// What it is in a packed datagram.
    pub(super) coded: Fragment,
    pub(super) mode: Mode,
    /// What it takes besides its gap, however its datagram is written.
    pub(super) most_bits: u32,
}

impl Entry {
    /// Whom it is about.
    #[inline]
    pub fn place(self) -> Place {
        self.plain.place
    }

    /// The most bits that it takes in a list that has an entry at `other`.
    #[inline]
    pub fn bits_beside(self, other: Option<Place>) -> usize {
        let next = other.filter(|&other| other < self.place()).map_or(0, |other| other.0 + 1);
        (golomb_field(self.place().0 + 1 - next, GAP_ORDER).1 + self.most_bits) as usize
    }
}

/// The bits of many entries, end to end.
#[derive(Debug, Default)]
pub struct Entries(Out);

impl Entries {
    /// Forgets every entry.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Encodes sets and clears, whose ids ascend.
    pub fn encode(
        &mut self,
        format: &Format,
        subject: (Creation, Motion),
        values: &[(u16, Option<BitStr<'_>>)],
    ) -> Entry {
        let plain = self.add(format, subject, |out| {
            out.golomb(values.len() as u32, 0);
            let mut next = 0;
            for &(id, value) in values {
                let (gap, gap_bits) = golomb_field(u32::from(id) - next, GAP_ORDER);
                out.headed((gap | u64::from(value.is_none()) << gap_bits, gap_bits + 1), value.unwrap_or_default());
                next = u32::from(id) + 1;
            }
        });
        Entry { plain, coded: plain, mode: Mode::Plain, most_bits: plain.len }
    }

    /// Adds one form of an entry.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        format: &Format,
        (Creation { place, user_id, .. }, motion): (Creation, Motion),
        write_vars: impl FnOnce(&mut Out),
    ) -> Fragment {
        let (start, out) = (self.0.bit_len(), &mut self.0);
        if format.external && place.is_player(format.layout) {
            out.user_id(format, user_id);
        }
        if format.has_motion {
            motion.write(out);
        }
        write_vars(out);
        Fragment { place, start, len: (out.bit_len() - start) as u32 }
    }

    #[inline(always)]
    pub(super) fn copy(&self, head: (u64, u32), Fragment { start, len, .. }: Fragment, out: &mut Out) {
        out.headed_copy(head, self.0.as_bit_str().bytes, start, len);
    }

    fn write(&self, list: &[Entry], out: &mut Out) {
        with_gaps(list).for_each(|(gap, entry)| self.copy(golomb_field(gap, GAP_ORDER), entry.plain, out));
        out.golomb(0, GAP_ORDER);
    }
}

#[inline(always)]
pub(super) fn with_gaps(list: &[Entry]) -> impl Iterator<Item = (u32, &Entry)> {
    let mut next = 0;
    list.iter().map(move |entry| (entry.place().0 + 1 - core::mem::replace(&mut next, entry.place().0 + 1), entry))
}

/// A State datagram to write. Each list ascends by place.
#[derive(Clone, Copy, Debug)]
pub struct State<'a> {
    /// What it says of itself.
    pub header: Header,
    /// The last input that was applied, and the client's own entities as that left them.
    pub applied: Option<(u64, &'a [Entry])>,
    /// All other entities.
    pub entries: &'a [Entry],
}

impl State<'_> {
    /// Leaves the datagram in `out`.
    pub fn write(self, format: &Format, source: &Entries, out: &mut Out) {
        self.header.write(out);
        self.write_lists(format, out, |list, out| source.write(list, out));
    }

    pub(super) fn write_lists(self, format: &Format, out: &mut Out, write_list: impl Fn(&[Entry], &mut Out)) {
        if format.input.is_some() {
            out.flag(self.applied.is_some());
        }
        if let Some((input, own)) = self.applied {
            out.counter(input);
            write_list(own, out);
        }
        write_list(self.entries, out);
    }
}

/// A State datagram that was read. Its steps are listed apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadState {
    /// What it says of itself.
    pub header: Header,
    /// The last input that was applied.
    pub applied: Option<u64>,
    /// One for each group, if the manifest has a smooth var that goes by datagram.
    pub motions: Vec<Motion>,
}

impl ReadState {
    /// Reads and checks a whole datagram. `items` is emptied first; `notes` gets each field that was read.
    pub fn read(
        format: &Format,
        datagram: &[u8],
        items: &mut Vec<Item>,
        notes: Option<&mut Vec<Note>>,
    ) -> Result<Self, FrameError> {
        items.clear();
        let mut fields = open(format, datagram, notes)?;
        let state = Self::read_lists(format, Header::read(&mut fields)?, &mut fields, |state, fields| {
            read_places(format, fields, "state of", Place::GLOBALS, |fields, place| {
                state.read_entry(format, place, fields, items)
            })
        })?;
        fields.finish()?;
        Ok(state)
    }

    #[inline(always)]
    pub(super) fn read_lists<'a, 'n>(
        format: &Format,
        header: Header,
        fields: &mut Fields<'a, 'n>,
        mut read_list: impl FnMut(&mut Self, &mut Fields<'a, 'n>) -> Result<(), FrameError>,
    ) -> Result<Self, FrameError> {
        let mut state = Self { header, applied: None, motions: Vec::new() };
        if format.input.is_some() && fields.flag("has applied")? {
            state.applied = Some(fields.counter("input")?);
            read_list(&mut state, fields)?;
        }
        read_list(&mut state, fields).map(|()| state)
    }

    /// Reads what an entry has before its vars.
    #[inline(always)]
    pub(super) fn open_entry(
        &mut self,
        format: &Format,
        place: Place,
        fields: &mut Fields<'_, '_>,
        items: &mut Vec<Item>,
    ) -> Result<(), DecodeError> {
        open_group(format, fields, items, place)?;
        self.motions.extend(format.has_motion.then(|| Motion::read(fields)).transpose()?);
        Ok(())
    }

    pub(super) fn read_entry(
        &mut self,
        format: &Format,
        place: Place,
        fields: &mut Fields<'_, '_>,
        items: &mut Vec<Item>,
    ) -> Result<(), FrameError> {
        self.open_entry(format, place, fields, items)?;
        let mut next = 0;
        for _ in 0..fields.count(0)? {
            let start = fields.reader.position();
            let id = next + fields.golomb(GAP_ORDER)?;
            fields.note("var", start, id.into());
            let var = format.var(id, start, place, |var| var.rides_datagrams)?;
            items.push(Item::Entry { id: id as u16, value: fields.nil_or_value(id, var)? });
            next = id + 1;
        }
        Ok(())
    }
}

/// The State datagrams that a client has applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// The highest sequence among them.
    pub newest: u64,
    /// Bit `n` stands for the one that is `n` before the newest.
    pub window: u64,
    /// How long ago the newest arrived.
    pub held_micros: u64,
}

/// A client's datagram. `I` is its inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ack<I> {
    /// That of its lane.
    pub tag: u16,
    /// How many reliable messages it has applied since the lane was opened.
    pub messages: u64,
    /// `None` until it has applied a datagram.
    pub receipt: Option<Receipt>,
    /// Its latest, up to those that it knows to be applied.
    pub inputs: I,
}

impl Ack<&[InputFrame<BitStr<'_>>]> {
    /// The datagram.
    pub fn write(self) -> Bytes {
        let mut out = Out::default();
        out.uint(self.tag.into(), TAG_BITS);
        out.counter(self.messages);
        out.flag(self.receipt.is_some());
        if let Some(Receipt { newest, window, held_micros }) = self.receipt {
            out.counter(newest);
            out.wide(window);
            out.number(held_micros);
        }
        write_inputs(self.inputs, &mut out);
        out.to_bytes()
    }
}

impl Ack<Vec<InputFrame<Span>>> {
    /// Reads and checks a whole datagram. `notes` gets each field that was read.
    pub fn read(format: &Format, datagram: &[u8], notes: Option<&mut Vec<Note>>) -> Result<Self, FrameError> {
        let mut fields = open(format, datagram, notes)?;
        let (tag, messages) = (fields.uint("tag", TAG_BITS)? as u16, fields.counter("messages")?);
        let mut receipt = None;
        if fields.flag("has receipt")? {
            let (newest, window) = (fields.counter("newest")?, fields.wide("window")?);
            receipt = Some(Receipt { newest, window, held_micros: fields.number("held")? });
        }
        let inputs = read_inputs(format, &mut fields)?;
        fields.finish()?;
        Ok(Self { tag, messages, receipt, inputs })
    }
}

pub(super) fn open<'a, 'n>(
    format: &Format,
    datagram: &'a [u8],
    notes: Option<&'n mut Vec<Note>>,
) -> Result<Fields<'a, 'n>, DecodeError> {
    let most_bytes = usize::from(u16::MAX);
    let fits = datagram.len() <= most_bytes;
    fits.then(|| Fields::new(datagram, format.layout, notes)).ok_or(DecodeError::new(Fault::TooLong, 8 * most_bytes))
}
