//! The stamp that ends the last message of a flush, under the feature `ticks`.

use alloc::vec::Vec;
use core::time::Duration;

use super::{Features, Fields, Format, Item, Message, Out, Span};
use crate::{DecodeError, Layout};

/// A flag and two numbers of the greatest width.
pub const MOST_STAMP_BYTES: usize = 33;

/// One flush of a server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tick {
    number: u64,
    micros: u64,
}

impl Tick {
    #[doc(hidden)]
    pub fn new(number: u64, time: Duration) -> Self {
        Self { number, micros: time.as_micros().try_into().unwrap_or(u64::MAX) }
    }

    /// How many flushes the server has made, this one included.
    pub fn number(self) -> u64 {
        self.number
    }

    /// The time that the server was given for it, to the microsecond.
    pub fn time(self) -> Duration {
        Duration::from_micros(self.micros)
    }
}

/// A tick as it travels: by how it differs from what the earlier ones would have one expect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    skipped: u64,
    /// Zigzagged.
    lateness: u64,
}

/// What both ends remember of the stamps since the last manifest. All its arithmetic wraps.
#[derive(Clone, Copy, Debug, Default)]
pub struct StampClock {
    last: Tick,
    /// Microseconds for each flush, as of the last four stamps, the latest first.
    periods: [u64; 4],
}

impl StampClock {
    /// The clock after a manifest that has this time.
    pub fn starting_at(time: Duration) -> Self {
        Self { last: Tick::new(0, time), periods: [0; 4] }
    }

    /// The stamp of a tick that is later than the last.
    #[inline]
    pub fn stamp(&self, tick: Tick) -> Stamp {
        let flushes = tick.number.wrapping_sub(self.last.number);
        let lateness = zigzag(tick.micros.wrapping_sub(self.expected(flushes)) as i64);
        Stamp { skipped: flushes.wrapping_sub(1), lateness }
    }

    /// Moves on to the tick that a stamp stands for.
    #[inline]
    pub fn advance(&mut self, Stamp { skipped, lateness }: Stamp) -> Tick {
        let flushes = skipped.wrapping_add(1);
        let micros = self.expected(flushes).wrapping_add(unzigzag(lateness) as u64);
        let period = micros.wrapping_sub(self.last.micros).checked_div(flushes).unwrap_or(0);
        self.periods = [period, self.periods[0], self.periods[1], self.periods[2]];
        self.last = Tick { number: self.last.number.wrapping_add(flushes), micros };
        self.last
    }

    fn expected(&self, flushes: u64) -> u64 {
        // A clock that is coarser than the ticks, or two ticks to a frame, makes two periods take turns.
        let period = self.periods[usize::from(self.periods[..2] == self.periods[2..])];
        self.last.micros.wrapping_add(flushes.wrapping_mul(period))
    }
}

impl Stamp {
    /// `message` with this stamp in place of its padding. It must have [`MOST_STAMP_BYTES`] to spare.
    pub fn append_to(self, message: &Message, out: &mut Out) -> Message {
        out.clear();
        out.bits(message.as_bit_str());
        out.flag(true);
        self.write(out);
        out.to_message()
    }

    pub(super) fn write(self, out: &mut Out) {
        out.number(self.skipped);
        out.number(self.lateness);
    }

    /// The stamp at a span of a message that has been checked.
    pub fn at(message: &[u8], span: Span) -> Option<Self> {
        let mut fields = Fields::new(message, Layout::DEFAULT, None);
        fields.reader.skip(span.start as usize).and_then(|()| Self::read(&mut fields)).ok()
    }

    pub(super) fn read(fields: &mut Fields<'_, '_>) -> Result<Self, DecodeError> {
        Ok(Self { skipped: fields.number("flushes skipped")?, lateness: fields.number("lateness")? })
    }
}

/// Reads the stamp after a message's body, if there is one.
pub(super) fn read(format: &Format, fields: &mut Fields<'_, '_>, items: &mut Vec<Item>) -> Result<(), DecodeError> {
    let mut ahead = fields.reader;
    if format.features.contains(Features::TICKS) && ahead.read_bool() == Ok(true) {
        fields.flag("has stamp")?;
        let start = fields.reader.position() as u32;
        Stamp::read(fields)?;
        items.push(Item::Stamp(Span { start, end: fields.reader.position() as u32 }));
    }
    Ok(())
}

/// 0, -1, 1, -2 and so on become 0, 1, 2, 3.
#[inline(always)]
pub(super) fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}

#[inline(always)]
pub(super) fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}
