//! How one scalar has moved, what that leads one to expect, and how the miss is written.

use core::hint::select_unpredictable;

use super::prefix::{ESCAPE, PrefixCode};
use crate::frame::out::golomb_field;
use crate::frame::stamp::{unzigzag, zigzag};
use crate::frame::{Fields, Out};
use crate::scalar::sign_extend;
use crate::width::{WORD_BITS, mask};
use crate::{DecodeError, Fault};

pub(super) const CONTEXTS: usize = 10;
/// A miss below this has a symbol of its own, and a greater one has that of its width.
const EXACT_MISSES: u64 = 16;
/// A width and this make its symbol.
const WIDTH_SYMBOLS: u32 = 12;
pub(super) const SCALAR_SYMBOLS: usize = WIDTH_SYMBOLS as usize + 65;
/// No starting code would do much for a scalar as narrow as this.
const NARROW_BITS: u8 = 4;

/// The step that a code expects.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Guess {
    #[default]
    Rest,
    SameSpeed,
    SameAcceleration,
}

impl Guess {
    pub(super) const ALL: [Self; 3] = [Self::Rest, Self::SameSpeed, Self::SameAcceleration];
}

/// The latest steps of one scalar. Those of a place's last group, by var, are its *track*.
#[derive(Clone, Copy, Debug)]
pub struct Steps {
    step: i64,
    /// The two before it, or 0 from where the var was not in a group.
    last: i64,
    before_last: i64,
    id: u16,
    bits: u8,
    /// The var was in the group before, too.
    has_past: bool,
}

/// Takes the steps of one var off the front of a track, with all before them.
#[inline(always)]
pub(super) fn take_steps<'a>(track: &mut &'a [Steps], id: u16) -> &'a [Steps] {
    while let [first, rest @ ..] = track
        && first.id < id
    {
        *track = rest;
    }
    let own;
    (own, *track) = track.split_at(track.iter().take_while(|steps| steps.id == id).count());
    own
}

#[inline(always)]
fn width(number: u64) -> u32 {
    u64::BITS - number.leading_zeros()
}

/// The symbol of a miss, and how many of its low bits follow that.
#[inline(always)]
pub(super) fn symbol_of(miss: u64) -> (u16, u32) {
    let symbol = select_unpredictable(miss < EXACT_MISSES, 1 + miss as u8 as u32, WIDTH_SYMBOLS + width(miss | 1));
    (symbol as u16, bits_after(symbol as u16))
}

#[inline(always)]
pub(super) fn bits_after(symbol: u16) -> u32 {
    let is_exact = u64::from(symbol) <= EXACT_MISSES;
    select_unpredictable(is_exact, 0, u32::from(symbol).wrapping_sub(WIDTH_SYMBOLS + 1))
}

/// The miss of a symbol but the escape, less the low bits that follow it.
#[inline(always)]
fn least_miss(symbol: u16) -> u64 {
    select_unpredictable(u64::from(symbol) <= EXACT_MISSES, u64::from(symbol) - 1, 1 << bits_after(symbol))
}

#[inline(always)]
fn write_miss((head, head_bits): (u64, u32), miss: u64, low_bits: u32, out: &mut Out) {
    let low = miss & mask(low_bits);
    if head_bits + low_bits <= WORD_BITS {
        return out.long(head | low << head_bits, head_bits + low_bits);
    }
    out.long(head, head_bits);
    out.long(low, low_bits);
}

#[inline(always)]
fn read_low_bits(bits: u32, fields: &mut Fields<'_, '_>) -> Result<u64, DecodeError> {
    if bits <= WORD_BITS { fields.reader.take(bits) } else { fields.reader.read_uint(bits) }
}

#[inline(always)]
fn read_of_width(width: u32, fields: &mut Fields<'_, '_>) -> Result<u64, DecodeError> {
    let Some(low_bits) = width.checked_sub(1) else { return Ok(0) };
    Ok(1 << low_bits | read_low_bits(low_bits, fields)?)
}

impl Steps {
    /// With a step that is yet to be given.
    #[inline(always)]
    pub(super) fn after(earlier: Option<&Self>, id: u16, bits: u8) -> Self {
        let (last, before_last) = earlier.map_or((0, 0), |earlier| (earlier.step, earlier.last));
        Self { step: 0, last, before_last, id, bits, has_past: earlier.is_some() }
    }

    /// With a step that is yet to be given, and a past that was worked out.
    #[inline(always)]
    pub(super) fn with_past(id: u16, bits: u8, (last, before_last): (i64, i64)) -> Self {
        Self { step: 0, last, before_last, id, bits, has_past: true }
    }

    #[inline(always)]
    pub(super) fn with_step(self, step: i64) -> Self {
        Self { step: sign_extend(step as u64, self.bits.into()), ..self }
    }

    /// The var.
    #[inline(always)]
    pub fn id(&self) -> u16 {
        self.id
    }

    #[inline(always)]
    pub(super) fn step(&self) -> i64 {
        self.step
    }

    /// Whether two tracks are of the same vars.
    #[inline]
    pub fn repeat(track: &[Self], earlier: &[Self]) -> bool {
        track.len() == earlier.len() && track.iter().all(|steps| steps.has_past)
    }

    /// What is known before the step is. A cold group makes no use of the past.
    #[inline(always)]
    pub(super) fn outlook(&self, is_warm: bool) -> Outlook {
        let has_past = is_warm && self.has_past;
        let (last, before_last) = if has_past { (self.last, self.before_last) } else { (0, 0) };
        Outlook { last, before_last, bits: self.bits, has_past }
    }
}

/// What the past says of a scalar's next step.
#[derive(Clone, Copy)]
pub(super) struct Outlook {
    last: i64,
    before_last: i64,
    bits: u8,
    has_past: bool,
}

impl Outlook {
    /// By how much the guesses of rest and of the same speed would have missed last time.
    #[inline(always)]
    fn last_misses(self) -> (u64, u64) {
        (zigzag(self.last), self.wrapped(self.last.wrapping_sub(self.before_last)))
    }

    /// The one that would have come closer.
    #[inline(always)]
    fn starting_guess(self) -> Guess {
        let (at_rest, at_speed) = self.last_misses();
        if width(at_speed) < width(at_rest) { Guess::SameSpeed } else { Guess::Rest }
    }

    /// The width of its miss, if there is a past.
    #[inline(always)]
    fn usual_width(self) -> Option<u32> {
        let (at_rest, at_speed) = self.last_misses();
        self.has_past.then(|| width(at_rest.min(at_speed)))
    }

    /// Below [`CONTEXTS`].
    #[inline(always)]
    pub(super) fn context(self) -> usize {
        self.usual_width().map_or(0, |width| (1 + width.div_ceil(4) as usize).min(CONTEXTS - 1))
    }

    #[inline(always)]
    fn expected(self, guess: Guess) -> i64 {
        // 0, the last step, or twice that less the one before. A branch here would often be mispredicted.
        let order = guess as i64;
        self.last.wrapping_mul(order).wrapping_sub(self.before_last.wrapping_mul(order >> 1))
    }

    #[inline(always)]
    fn wrapped(self, difference: i64) -> u64 {
        zigzag(sign_extend(difference as u64, self.bits.into()))
    }

    #[inline(always)]
    pub(super) fn miss(self, step: i64, guess: Guess) -> u64 {
        self.wrapped(step.wrapping_sub(self.expected(guess)))
    }

    /// A step in the starting code: a field with its width, and how many of the low bits of the miss follow it.
    #[inline(always)]
    fn starting_fields(self, miss: u64) -> ((u64, u32), u32) {
        let head = match self.usual_width() {
            _ if self.bits <= NARROW_BITS => return ((miss, self.bits.into()), 0),
            Some(usual) => golomb_field(zigzag(i64::from(width(miss)) - i64::from(usual)) as u32, 0),
            None => golomb_field(width(miss), 1),
        };
        (head, width(miss).saturating_sub(1))
    }

    pub(super) fn starting_bits(self, step: i64) -> u32 {
        let ((_, head_bits), low_bits) = self.starting_fields(self.miss(step, self.starting_guess()));
        head_bits + low_bits
    }

    #[inline(always)]
    pub(super) fn write(self, step: i64, code: Option<(&PrefixCode, Guess)>, out: &mut Out) {
        if let Some((code, guess)) = code {
            let miss = self.miss(step, guess);
            let (symbol, low_bits) = symbol_of(miss);
            match code.word(symbol.into()) {
                (_, 0) => _ = code.write_or_escape(ESCAPE, out),
                word => return write_miss(word, miss, low_bits, out),
            }
        }
        self.write_starting(step, out);
    }

    #[inline(never)]
    fn write_starting(self, step: i64, out: &mut Out) {
        let miss = self.miss(step, self.starting_guess());
        let (head, low_bits) = self.starting_fields(miss);
        write_miss(head, miss, low_bits, out);
    }

    /// The step, which has yet to be wrapped.
    #[inline(always)]
    pub(super) fn read(
        self,
        code: Option<(&PrefixCode, Guess)>,
        fields: &mut Fields<'_, '_>,
    ) -> Result<i64, DecodeError> {
        if let Some((code, guess)) = code {
            let ahead = fields.reader.peek_at(fields.reader.position());
            let (symbol, length) = code.symbol_in(ahead);
            let low_bits = bits_after(symbol);
            if symbol != ESCAPE && length + low_bits <= WORD_BITS.min(fields.reader.remaining() as u32) {
                fields.reader.position += (length + low_bits) as usize;
                return Ok(self.step(least_miss(symbol) | ahead >> length & mask(low_bits), guess));
            }
        }
        self.read_in_parts(code, fields)
    }

    #[inline(always)]
    fn step(self, miss: u64, guess: Guess) -> i64 {
        self.expected(guess).wrapping_add(unzigzag(miss))
    }

    #[inline(never)]
    fn read_in_parts(
        self,
        code: Option<(&PrefixCode, Guess)>,
        fields: &mut Fields<'_, '_>,
    ) -> Result<i64, DecodeError> {
        if let Some((code, guess)) = code
            && let symbol = code.read(&mut fields.reader)?
            && symbol != ESCAPE
        {
            return Ok(self.step(least_miss(symbol) | read_low_bits(bits_after(symbol), fields)?, guess));
        }
        Ok(self.step(self.read_starting(fields)?, self.starting_guess()))
    }

    #[inline(always)]
    fn read_starting(self, fields: &mut Fields<'_, '_>) -> Result<u64, DecodeError> {
        let out_of_range = fields.reader.error(Fault::OutOfRange);
        let width = match self.usual_width() {
            _ if self.bits <= NARROW_BITS => return fields.reader.take(self.bits.into()),
            Some(usual) => i64::from(usual) + unzigzag(fields.golomb(0)?.into()),
            None => fields.golomb(1)?.into(),
        };
        if (0..=self.bits.into()).contains(&width) { read_of_width(width as u32, fields) } else { Err(out_of_range) }
    }
}
