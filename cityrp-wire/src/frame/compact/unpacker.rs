//! Reading Packed messages, and what a client keeps for that.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use super::book::{Code, Codebook};
use super::group::{Member, Mode, read_set};
use super::packed::{ASIDE, CODEBOOK, TYPE_BITS, WITH_CODEBOOK, read_head};
use super::scalars::Shapes;
use super::sites::{Carrier, Site};
use super::steps::{Steps, take_steps};
use super::values::{read_step, read_value};
use crate::frame::batch::{open_group, read_group, read_groups, read_rare};
use crate::frame::fields::of_var;
use crate::frame::{Fields, Format, FrameError, Item, Note, Out, Place, Span, ToClient, read_message, stamp};
use crate::{BitStr, DecodeError, Fault};

/// The codebook and the tracks of one client, since its last manifest.
#[derive(Debug, Default)]
pub struct Unpacker {
    shapes: Shapes,
    book: Codebook,
    /// By place.
    tracks: Vec<Vec<Steps>>,
    track_bytes: usize,
}

/// What a message that has been checked holds besides its items.
#[derive(Debug, Default)]
pub struct Unpacked {
    /// The message, and after it the values that its differences lead to.
    values: Out,
    /// The new tracks end to end, and each one's place and end.
    steps: Vec<Steps>,
    tracks: Vec<(Place, u32)>,
    codes: Vec<(Site, Code)>,
    /// The places that it removes or creates, in order.
    renewed: Vec<Place>,
    members: Vec<Member>,
}

/// A message or a datagram that has been read but not taken.
#[derive(Debug)]
pub struct Inspection<'a, B = Result<ToClient<'a>, FrameError>> {
    /// What it is, or why it is refused.
    pub body: B,
    /// Its steps.
    pub items: Vec<Item>,
    /// What every span is of: the message, and after it the values that its differences lead to.
    pub values: Cow<'a, [u8]>,
}

impl Unpacked {
    /// What the spans of its items are of.
    pub fn values(&self) -> &[u8] {
        self.values.as_bit_str().bytes
    }

    /// About how much memory it keeps for the next message.
    pub fn heap_bytes(&self) -> usize {
        self.values().len() + self.steps.capacity() * size_of::<Steps>()
    }

    /// Starts on a datagram, and gives the room for its values and for a set.
    pub(super) fn start(&mut self, datagram: &[u8]) -> (&mut Out, &mut Vec<Member>) {
        self.values.clear();
        self.values.bytes(datagram);
        (&mut self.values, &mut self.members)
    }

    fn end_track(&mut self, place: Place) {
        if self.steps.len() as u32 != self.tracks.last().map_or(0, |&(_, end)| end) {
            self.tracks.push((place, self.steps.len() as u32));
        }
    }
}

impl Unpacker {
    /// For the messages that follow a manifest.
    pub fn new(format: &Format) -> Self {
        Self { shapes: Shapes::new(format), ..Self::default() }
    }

    /// About how much memory the codebook and the tracks take.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.book.heap_bytes() + self.track_bytes + self.tracks.capacity() * size_of::<Vec<Steps>>()
    }

    /// Whether a change to this var can travel as differences.
    #[inline]
    pub fn has_scalars(&self, id: u16) -> bool {
        self.shapes.has_scalars(id)
    }

    #[inline(always)]
    pub(super) fn shapes(&self) -> &Shapes {
        &self.shapes
    }

    pub(super) fn book(&self) -> &Codebook {
        &self.book
    }

    /// Drops the track of an entity that has been removed.
    #[inline]
    pub fn forget(&mut self, place: Place) {
        let track = self.tracks.get_mut(place.0 as usize).map(core::mem::take);
        self.track_bytes -= track.map_or(0, |track| track.capacity() * size_of::<Steps>());
    }

    /// Reads and checks a whole message of the kind Packed, and changes nothing but `items` and `unpacked`.
    ///
    /// `held` gives the values that the messages before it have left.
    pub fn read<'h>(
        &self,
        (format, message): (&Format, &[u8]),
        held: impl Fn(Place, u16) -> Option<BitStr<'h>>,
        (items, unpacked): (&mut Vec<Item>, &mut Unpacked),
        notes: Option<&mut Vec<Note>>,
    ) -> Result<ToClient<'static>, FrameError> {
        items.clear();
        unpacked.values.clear();
        unpacked.steps.clear();
        unpacked.tracks.clear();
        unpacked.codes.clear();
        unpacked.renewed.clear();
        read_message(format, message, notes, |_, fields| {
            unpacked.values.bytes(message);
            let (unpacker, book) = (self, Codebook::empty());
            let body = Reading { unpacker, format, message, book, held, items, unpacked }.read_body(fields);
            Some(body.and_then(|body| Ok(stamp::read(format, fields, items).map(|()| body)?)))
        })
    }

    /// Takes the tracks and codes of a message whose items have been applied.
    pub fn take(&mut self, unpacked: &mut Unpacked) {
        let needed = unpacked.tracks.last().map_or(0, |(place, _)| place.0 as usize + 1);
        self.tracks.resize_with(self.tracks.len().max(needed), Vec::new);
        let mut start = 0;
        for &(place, end) in &unpacked.tracks {
            let (track, steps) = (&mut self.tracks[place.0 as usize], &unpacked.steps[start..end as usize]);
            track.clear();
            if track.capacity() < steps.len() {
                self.track_bytes -= track.capacity() * size_of::<Steps>();
                track.reserve_exact(steps.len());
                self.track_bytes += track.capacity() * size_of::<Steps>();
            }
            track.extend_from_slice(steps);
            start = end as usize;
        }
        self.book.revise(unpacked.codes.drain(..));
    }

    #[inline(always)]
    fn track(&self, place: Place) -> &[Steps] {
        self.tracks.get(place.0 as usize).map_or(&[], Vec::as_slice)
    }
}

/// One message being read.
struct Reading<'a, H> {
    unpacker: &'a Unpacker,
    format: &'a Format,
    message: &'a [u8],
    book: &'a Codebook,
    held: H,
    items: &'a mut Vec<Item>,
    unpacked: &'a mut Unpacked,
}

impl<'a, 'h, H: Fn(Place, u16) -> Option<BitStr<'h>>> Reading<'a, H> {
    fn read_body(&mut self, fields: &mut Fields<'_, '_>) -> Result<ToClient<'static>, FrameError> {
        let Unpacker { shapes, book, .. } = self.unpacker;
        let of_type = fields.flag("is coded")?.then(|| fields.uint("type", TYPE_BITS)).transpose()?;
        if of_type == Some(CODEBOOK) {
            book.read((self.format, shapes), fields, &mut self.unpacked.codes)?;
            return Ok(ToClient::Codebook);
        }
        read_rare(self.format, fields, self.items)?;
        self.unpacked.renewed.extend(self.items.iter().filter_map(|item| match *item {
            Item::Remove(place) | Item::Hide(place) => Some(place),
            Item::Create(creation) => Some(creation.place),
            _ => None,
        }));
        self.unpacked.renewed.sort();
        if of_type == Some(WITH_CODEBOOK) {
            self.book = book;
        }
        let first = self.items.len();
        match of_type {
            None => read_groups::<true>(self.format, fields, self.items).map(|()| self.follow_plain(first))?,
            Some(_) => self.read_coded_list(fields)?,
        }
        if of_type == Some(ASIDE) {
            self.unpacked.tracks.clear();
        }
        Ok(ToClient::Packed)
    }

    fn read_coded_list(&mut self, fields: &mut Fields<'_, '_>) -> Result<(), FrameError> {
        let (code, mut next) = (self.book.get(Site::of_heads(Carrier::Messages)).map(|code| &code.prefix), 0);
        let mut members = core::mem::take(&mut self.unpacked.members);
        while let Some((place, mode)) = read_head((self.format, code), Carrier::Messages, next, fields)? {
            next = place.0 + 1;
            if mode == Mode::Plain {
                let first = self.items.len();
                read_group::<true>(self.format, fields, self.items, place)?;
                self.follow_plain(first);
            } else {
                self.read_coded_group((place, mode == Mode::Warm), &mut members, fields)?;
            }
        }
        self.unpacked.members = members;
        Ok(())
    }

    #[inline(always)]
    fn is_renewed(&self, place: Place) -> bool {
        !self.unpacked.renewed.is_empty() && self.unpacked.renewed.binary_search(&place).is_ok()
    }

    /// Works out the tracks of the plain groups from the item `first` on.
    fn follow_plain(&mut self, first: usize) {
        let (shapes, layout) = (&self.unpacker.shapes, self.format.layout);
        let (mut current, mut earlier, mut is_renewed) = (Place::GLOBALS, &[][..], false);
        for item in &self.items[first..] {
            match *item {
                Item::Group { place, .. } => {
                    self.unpacked.end_track(current);
                    (current, earlier, is_renewed) = (place, self.unpacker.track(place), self.is_renewed(place));
                }
                Item::Entry { id, value: Some(span) } if !is_renewed && shapes.has_scalars(id) => {
                    if let Some(old) = (self.held)(current, id) {
                        let values = (old.reader(layout), span.reader(self.message, layout));
                        shapes.follow(id, values, &mut earlier, &mut self.unpacked.steps);
                    }
                }
                _ => {}
            }
        }
        self.unpacked.end_track(current);
    }

    #[inline(always)]
    fn read_coded_group(
        &mut self,
        (place, is_warm): (Place, bool),
        members: &mut Vec<Member>,
        fields: &mut Fields<'_, '_>,
    ) -> Result<(), FrameError> {
        let (format, is_renewed) = (self.format, self.is_renewed(place));
        let mut earlier = if is_renewed { &[] } else { self.unpacker.track(place) };
        if is_warm && earlier.is_empty() {
            return Err(fields.reader.error(Fault::NoBase).into());
        }
        open_group(format, fields, self.items, place)?;
        let sets = (self.book.get(Site::of_sets(Carrier::Messages, is_warm)), is_warm.then_some(earlier));
        for &Member { id, is_difference } in read_set((format, &self.unpacker.shapes), sets, members, fields)? {
            let start = fields.reader.position();
            let var = format.var(id.into(), start, place, |_| true)?;
            let value = if is_difference {
                let old = (self.held)(place, id).filter(|_| !is_renewed);
                let value = self.read_difference((id, old), (take_steps(&mut earlier, id), is_warm), fields);
                Some(value.map_err(of_var(id.into()))?)
            } else {
                let value = fields.value(id.into(), var)?;
                if let Some((span, old)) = value.zip((self.held)(place, id)).filter(|_| !is_renewed) {
                    let values = (old.reader(format.layout), span.reader(self.message, format.layout));
                    self.unpacker.shapes.follow(id, values, &mut earlier, &mut self.unpacked.steps);
                }
                value
            };
            self.items.push(Item::Entry { id, value });
        }
        self.unpacked.end_track(place);
        Ok(())
    }

    /// Adds the value that the differences lead to, and their steps.
    #[inline(always)]
    fn read_difference(
        &mut self,
        (id, old): (u16, Option<BitStr<'_>>),
        (earlier, is_warm): (&[Steps], bool),
        fields: &mut Fields<'_, '_>,
    ) -> Result<Span, DecodeError> {
        let (no_base, Unpacked { values, steps: track, .. }) =
            (fields.reader.error(Fault::NoBase), &mut *self.unpacked);
        let (Some(shape), Some(old)) = (self.unpacker.shapes.get(id), old) else { return Err(no_base) };
        let mut old = shape.open(old.reader(self.format.layout));
        read_value((self.format, id, shape), values, fields, |at, scalar, fields| {
            let number = scalar.read(&mut old).ok_or(no_base)?;
            let steps = read_step((self.book, at), (Steps::after(earlier.get(at), id, scalar.bits), is_warm), fields)?;
            track.push(steps);
            Ok(number.wrapping_add(steps.step() as u64))
        })
    }
}
