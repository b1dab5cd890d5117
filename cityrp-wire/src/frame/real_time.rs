//! What real time needs on the reliable lane: Live from the server, and inputs from a client.

use alloc::vec::Vec;

use bytes::Bytes;

use super::stamp::{unzigzag, zigzag};
use super::{Features, Fields, Format, FrameError, Kind, Message, Out, Place, Span};
use crate::width::mask;
use crate::{BitStr, DecodeError, Fault};

/// The most inputs in one message or datagram.
pub const MOST_INPUTS: usize = 32;
/// The most bits that an input takes besides its value.
pub const INPUT_HEAD_BITS: usize = 130;
pub(super) const TAG_BITS: u32 = 16;
const TYPE_BITS: u32 = 2;
const WIDTH_BITS: u32 = 6;

impl Out {
    /// A number below 2^63 that is seldom small: its width, and then all its bits but the highest.
    pub(super) fn counter(&mut self, value: u64) {
        let width = (u64::BITS - value.leading_zeros()).min(63);
        self.uint(width, WIDTH_BITS);
        self.long(value & mask(width.saturating_sub(1)), width.saturating_sub(1));
    }
}

impl Fields<'_, '_> {
    pub(super) fn counter(&mut self, name: &'static str) -> Result<u64, DecodeError> {
        let start = self.reader.position();
        let width = self.reader.take(WIDTH_BITS)? as u32;
        let value = if width <= 1 { width.into() } else { 1 << (width - 1) | self.reader.read_uint(width - 1)? };
        self.note(name, start, value);
        Ok(value)
    }
}

/// A reliable message about movement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Live {
    /// Datagrams that have this tag belong to the last manifest. Reliable messages are counted from here.
    Lane { tag: u16, datagram_bytes: u16 },
    /// The entity jumped so many microseconds before this flush.
    Teleport { place: Place, micros_ago: u64 },
    /// The state of this flush follows from the inputs up to this one.
    Applied { input: u64 },
}

impl Live {
    /// The message.
    pub fn write(self, format: &Format) -> Message {
        let mut out = Out::message(Kind::Live);
        match self {
            Self::Lane { tag, datagram_bytes } => {
                out.uint(0, TYPE_BITS);
                out.uint(tag.into(), TAG_BITS);
                out.uint(datagram_bytes.into(), 16);
            }
            Self::Teleport { place, micros_ago } => {
                out.uint(1, TYPE_BITS);
                out.uint(place.index().unwrap_or_default(), format.layout.entity_bits());
                out.number(micros_ago);
            }
            Self::Applied { input } => {
                out.uint(2, TYPE_BITS);
                out.counter(input);
            }
        }
        out.to_message()
    }

    pub(super) fn read(format: &Format, fields: &mut Fields<'_, '_>) -> Result<Self, FrameError> {
        let spare = fields.reader.error(Fault::OutOfRange);
        Ok(match fields.uint("type", TYPE_BITS)? {
            0 if format.features.contains(Features::DATAGRAMS) => Self::Lane {
                tag: fields.uint("tag", TAG_BITS)? as u16,
                datagram_bytes: fields.uint("datagram bytes", 16)? as u16,
            },
            1 => Self::Teleport {
                place: Place::entity(fields.uint("index", format.layout.entity_bits())?),
                micros_ago: fields.number("age")?,
            },
            2 => Self::Applied { input: fields.counter("input")? },
            _ => return Err(spare.into()),
        })
    }
}

/// One input. `V` is its value: bits to write, or where they were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputFrame<V> {
    /// The first of a client is 1, and each is one more than the last.
    pub number: u64,
    /// The server's time that the client was showing, in microseconds, or 0 if it showed none.
    pub seen_micros: u64,
    /// `None` is nil.
    pub value: Option<V>,
}

/// An Inputs message. Their numbers are consecutive, and there are at most [`MOST_INPUTS`].
pub fn inputs_message(inputs: &[InputFrame<BitStr<'_>>]) -> Bytes {
    let mut out = Out::message(Kind::Live);
    write_inputs(inputs, &mut out);
    out.to_bytes()
}

pub(super) fn write_inputs(inputs: &[InputFrame<BitStr<'_>>], out: &mut Out) {
    out.number(inputs.len() as u64);
    inputs.first().into_iter().for_each(|first| out.counter(first.number));
    let mut last_seen = 0;
    for &InputFrame { seen_micros, value, .. } in inputs {
        out.number(zigzag(seen_micros.wrapping_sub(last_seen) as i64));
        last_seen = seen_micros;
        out.flag(value.is_none());
        value.into_iter().for_each(|value| out.bits(value));
    }
}

pub(super) fn read_inputs(format: &Format, fields: &mut Fields<'_, '_>) -> Result<Vec<InputFrame<Span>>, FrameError> {
    let start = fields.reader;
    let count = fields.number("inputs")?;
    if count == 0 {
        return Ok(Vec::new());
    }
    let id = format.input.ok_or(start.error(Fault::WrongRole))?;
    if count > MOST_INPUTS as u64 {
        return Err(start.error(Fault::TooLong).into());
    }
    let (first, mut seen_micros) = (fields.counter("first input")?, 0u64);
    if (first + count - 1) >> 63 != 0 {
        return Err(start.error(Fault::OutOfRange).into());
    }
    let read = |number| {
        seen_micros = seen_micros.wrapping_add(unzigzag(fields.number("seen")?) as u64);
        Ok(InputFrame { number, seen_micros, value: fields.nil_or_value(id.into(), &format.vars[usize::from(id)])? })
    };
    (first..first + count).map(read).collect()
}
