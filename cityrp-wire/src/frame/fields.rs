//! Reading the fields of a message, and noting them for an inspector.

use alloc::string::String;
use alloc::vec::Vec;

use super::{Format, FrameError, Item, Place, Scope, Span, VarFormat};
use crate::width::{mask, peek};
use crate::{BitReader, DecodeError, Fault, Layout};

/// The most zeros that start an exp-Golomb code.
const GOLOMB_ZEROS: u32 = 20;
const VALUE_BITS: usize = 8 * crate::limits::VALUE_BYTES;

/// A field that was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note {
    /// Where it lies.
    pub span: Span,
    /// Its name in the specification.
    pub name: &'static str,
    /// Its number. A gap gives the place or var id that it leads to, and a value gives its var's id.
    pub number: u64,
}

/// A reader that can note each field.
#[derive(Debug)]
pub struct Fields<'a, 'n> {
    /// For fields that are read by other means; note them with [`note`](Self::note).
    pub reader: BitReader<'a>,
    notes: Option<&'n mut Vec<Note>>,
}

impl<'a, 'n> Fields<'a, 'n> {
    /// A reader of all of `bytes`.
    pub fn new(bytes: &'a [u8], layout: Layout, notes: Option<&'n mut Vec<Note>>) -> Self {
        Self { reader: BitReader::new(bytes).with_layout(layout), notes }
    }

    /// Notes the bits from `start` to here as one field.
    #[inline(always)]
    pub fn note(&mut self, name: &'static str, start: usize, number: u64) -> Span {
        let span = Span { start: start as u32, end: self.reader.position() as u32 };
        if let Some(notes) = &mut self.notes {
            push_note(notes, name, span, number);
        }
        span
    }

    /// Notes a value that the fields before it lead to. Its span is beyond the message, where the reader has put it.
    #[inline(always)]
    pub(super) fn note_elsewhere(&mut self, name: &'static str, span: Span, number: u64) {
        if let Some(notes) = &mut self.notes {
            push_note(notes, name, span, number);
        }
    }

    /// Checks that only padding is left.
    pub fn finish(mut self) -> Result<(), DecodeError> {
        self.reader.finish()?;
        self.uint("padding", self.reader.remaining() as u32).map(drop)
    }

    /// A number in 0 to 32 bits.
    #[inline(always)]
    pub fn uint(&mut self, name: &'static str, bits: u32) -> Result<u32, DecodeError> {
        let start = self.reader.position();
        let value = self.reader.take(bits)?;
        if bits != 0 {
            self.note(name, start, value);
        }
        Ok(value as u32)
    }

    /// A number that `convert` must take.
    #[inline(always)]
    pub fn checked<T>(
        &mut self,
        name: &'static str,
        bits: u32,
        fault: Fault,
        convert: impl FnOnce(u32) -> Option<T>,
    ) -> Result<T, DecodeError> {
        let error = self.reader.error(fault);
        convert(self.uint(name, bits)?).ok_or(error)
    }

    /// A number in 64 bits.
    pub fn wide(&mut self, name: &'static str) -> Result<u64, DecodeError> {
        let start = self.reader.position();
        self.reader.read_uint(64).inspect(|&value| _ = self.note(name, start, value))
    }

    /// Any number, as [`Out::number`](super::Out::number) writes it.
    pub fn number(&mut self, name: &'static str) -> Result<u64, DecodeError> {
        let (start, mut width) = (self.reader, 0);
        while !self.reader.read_bool()? {
            width += 1;
            if width > u64::BITS {
                return Err(start.error(Fault::OutOfRange));
            }
        }
        let value = if width <= 1 { width.into() } else { 1 << (width - 1) | self.reader.read_uint(width - 1)? };
        self.note(name, start.position(), value);
        Ok(value)
    }

    /// One bit.
    #[inline(always)]
    pub fn flag(&mut self, name: &'static str) -> Result<bool, DecodeError> {
        Ok(self.uint(name, 1)? == 1)
    }

    /// UTF-8 text of up to 255 bytes.
    pub fn text(&mut self, name: &'static str) -> Result<String, DecodeError> {
        let start = self.reader;
        let len = self.reader.read_len(255)?;
        let text = String::from_utf8(self.reader.read_vec(len)?).map_err(|_| start.error(Fault::NotUtf8))?;
        self.note(name, start.position(), len as u64);
        Ok(text)
    }

    /// Passes over a length in 16 bits and that many bytes.
    pub fn blob(&mut self, name: &'static str) -> Result<Span, DecodeError> {
        let len = self.uint("length", 16)?;
        let start = self.reader.position();
        self.reader.skip(8 * len as usize)?;
        Ok(self.note(name, start, len.into()))
    }

    #[inline(always)]
    pub(crate) fn golomb(&mut self, order: u32) -> Result<u32, DecodeError> {
        let word = self.reader.peek_at(self.reader.position());
        let zeros = word.trailing_zeros();
        if zeros > GOLOMB_ZEROS {
            self.reader.require(GOLOMB_ZEROS as usize + 1)?;
            return Err(self.reader.error(Fault::OutOfRange));
        }
        self.reader.skip((2 * zeros + 1 + order) as usize)?;
        let low_bits = zeros + order;
        Ok(((1 << low_bits | word >> (zeros + 1) & mask(low_bits)) - (1 << order)) as u32)
    }

    #[inline(always)]
    pub(crate) fn count(&mut self, least: u32) -> Result<u32, DecodeError> {
        let start = self.reader.position();
        let count = self.golomb(0)? + least;
        self.note("count", start, count.into());
        Ok(count)
    }

    pub(super) fn user_id(&mut self, format: &Format) -> Result<u32, DecodeError> {
        self.uint("user id", format.layout.user_id_bits())
    }

    #[inline(always)]
    pub(super) fn class(&mut self, format: &Format) -> Result<u16, DecodeError> {
        let known = |class| (class as usize <= format.class_count).then_some(class as u16);
        self.checked("class", format.class_bits(), Fault::OutOfRange, known)
    }

    #[inline(always)]
    pub(super) fn index_header(&mut self, format: &Format) -> Result<(Place, Option<u32>), DecodeError> {
        if !self.flag("has index")? {
            return Ok((Place::GLOBALS, None));
        }
        let (layout, is_player) = (format.layout, self.flag("is player")?);
        let bits = if is_player { layout.player_bits() } else { layout.entity_bits() };
        let fits = |index| (layout.is_player(index) == is_player).then_some(Place::entity(index));
        let place = self.checked("index", bits, Fault::OutOfRange, fits)?;
        Ok((place, is_player.then(|| self.user_id(format)).transpose()?))
    }

    #[inline(always)]
    pub(super) fn var_id(&mut self, format: &Format) -> Result<u32, DecodeError> {
        self.uint("var", format.id_bits)
    }

    /// A shortcut for the usual var entries: plain values of stored vars, with ids that ascend from `lowest`.
    ///
    /// It stops before anything else, faults included, and returns what `left` and `lowest` are by then.
    #[inline(never)]
    pub(super) fn plain_entries(
        &mut self,
        format: &Format,
        place: Place,
        (mut left, mut lowest): (u32, u32),
        items: &mut Vec<Item>,
    ) -> (u32, u32) {
        let BitReader { bytes, mut position, end, .. } = self.reader;
        let scopes = Scope::ALL.map(|scope| scope.admits(place, format.layout) && self.notes.is_none());
        // The nil flag is read as the top bit of the id, which then is that of none of these.
        let (head_bits, vars) = (format.id_bits + 1, &format.vars[..format.vars.len().min(1 << format.id_bits)]);
        while left != 0
            && let id = (peek(bytes, position) & mask(head_bits)) as u32
            && let Some(var) = vars.get(id as usize)
            && let Some(bits @ 1..=VALUE_BITS) = var.plain_bits
            && let start = position + head_bits as usize
            && id >= lowest
            && !var.no_sync
            && scopes[var.scope as usize]
            && start + bits <= end
        {
            (position, left, lowest) = (start + bits, left - 1, id + 1);
            items.push(Item::Entry { id: id as u16, value: Some(Span { start: start as u32, end: position as u32 }) });
        }
        self.reader.position = position;
        (left, lowest)
    }

    /// The part of a var entry after its id.
    #[inline(always)]
    pub(super) fn nil_or_value(&mut self, id: u32, var: &VarFormat) -> Result<Option<Span>, FrameError> {
        if self.flag("is nil").map_err(of_var(id))? { Ok(None) } else { self.value(id, var) }
    }

    /// Checks a value and passes over it. One that is nil is a clear.
    #[inline(always)]
    pub(super) fn value(&mut self, id: u32, var: &VarFormat) -> Result<Option<Span>, FrameError> {
        let start = self.reader.position();
        match var.plain_bits {
            // A plain value that takes any bits is never nil.
            Some(bits @ 1..=VALUE_BITS) if bits <= self.reader.remaining() => {
                self.reader.position += bits;
                Ok(Some(self.note("value", start, id.into())))
            }
            _ => self.value_by_codec(id, var),
        }
    }

    #[inline(never)]
    fn value_by_codec(&mut self, id: u32, var: &VarFormat) -> Result<Option<Span>, FrameError> {
        let start = self.reader;
        var.codec.skip(&mut self.reader).map_err(of_var(id))?;
        if self.reader.position() - start.position() > VALUE_BITS {
            return Err(of_var(id)(start.error(Fault::TooLong)));
        }
        let span = self.note("value", start.position(), id.into());
        Ok((!var.codec.is_nil_at(start)).then_some(span))
    }
}

#[cold]
#[inline(never)]
fn push_note(notes: &mut Vec<Note>, name: &'static str, span: Span, number: u64) {
    notes.push(Note { span, name, number });
}

pub(super) fn of_var(id: u32) -> impl Fn(DecodeError) -> FrameError {
    move |error| FrameError { error, var: Some(id as u16) }
}

impl Format {
    /// The var whose id was read at `offset`, if it may be on `place` and `has_role`.
    #[inline(always)]
    pub(super) fn var(
        &self,
        id: u32,
        offset: usize,
        place: Place,
        has_role: impl FnOnce(&VarFormat) -> bool,
    ) -> Result<&VarFormat, FrameError> {
        let var = self.vars.get(id as usize).ok_or(DecodeError::new(Fault::UnknownVar, offset))?;
        let fault = match has_role(var) {
            false => Fault::WrongRole,
            true if var.scope.admits(place, self.layout) => return Ok(var),
            true => Fault::WrongScope,
        };
        Err(of_var(id)(DecodeError::new(fault, offset)))
    }
}
