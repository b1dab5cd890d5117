//! Reading fields from bytes, a word at a time.

use crate::scalar::sign_extend;
use crate::typed::encoding::Own;
use crate::typed::fuse::unpack_whole;
use crate::width::{WORD_BITS, mask, peek, peek_wide, whole_word};
use crate::{Codec, DecodeError, Fault, Layout};

/// A cursor over bits. A read of one field that fails leaves it where it was.
#[derive(Clone, Copy, Debug)]
pub struct BitReader<'a> {
    pub(crate) bytes: &'a [u8],
    /// The bytes that lie wholly before `end`: a word loaded from them needs no other check.
    whole: &'a [u8],
    pub(crate) position: usize,
    pub(crate) end: usize,
    layout: Layout,
}

impl<'a> BitReader<'a> {
    /// A reader of all of `bytes`, with the default [`Layout`].
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, whole: bytes, position: 0, end: bytes.len().saturating_mul(8), layout: Layout::DEFAULT }
    }

    #[inline]
    pub(crate) fn over(bytes: &'a [u8], position: usize, end: usize, layout: Layout) -> Self {
        Self { bytes, whole: &bytes[..end / 8], position, end, layout }
    }

    /// Reads entity and player indexes at the widths of `layout`.
    #[inline]
    pub fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// The widths of entity and player indexes.
    #[inline]
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The offset of the next bit.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// The number of bits left.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.end - self.position
    }

    /// An error at the next bit.
    #[inline]
    pub fn error(&self, fault: Fault) -> DecodeError {
        DecodeError::new(fault, self.position)
    }

    /// Checks that nothing is left but zero padding to a whole byte.
    #[inline(always)]
    pub fn finish(mut self) -> Result<(), DecodeError> {
        let trailing = self.error(Fault::TrailingData);
        let left = self.remaining();
        if left < 8 && self.take(left as u32)? == 0 { Ok(()) } else { Err(trailing) }
    }

    /// Reads at most [`WORD_BITS`] bits.
    #[inline(always)]
    pub(crate) fn take(&mut self, bits: u32) -> Result<u64, DecodeError> {
        self.require(bits as usize)?;
        let value = self.peek_at(self.position) & mask(bits);
        self.position += bits as usize;
        Ok(value)
    }

    /// At least [`WORD_BITS`] bits from `position`. Those past the end mean nothing.
    #[inline(always)]
    pub(crate) fn peek_at(&self, position: usize) -> u64 {
        peek(self.bytes, position)
    }

    /// Reads a number of up to `bits` bits that must not exceed `max`.
    #[inline(always)]
    pub(crate) fn take_at_most(&mut self, bits: u32, max: u64, fault: Fault) -> Result<u64, DecodeError> {
        let start = self.position;
        let value = self.take(bits)?;
        if value > max {
            self.position = start;
            return Err(self.error(fault));
        }
        Ok(value)
    }

    #[inline]
    pub(crate) fn require(&self, bits: usize) -> Result<(), DecodeError> {
        if bits > self.remaining() { Err(self.error(Fault::EndedEarly)) } else { Ok(()) }
    }

    /// Passes over `bits` bits.
    #[inline]
    pub fn skip(&mut self, bits: usize) -> Result<(), DecodeError> {
        self.require(bits)?;
        self.position += bits;
        Ok(())
    }

    /// Passes over `bits` bits and returns a reader of just those, with the same offsets.
    #[inline]
    pub fn split(&mut self, bits: usize) -> Result<Self, DecodeError> {
        let start = self.position;
        self.skip(bits)?;
        Ok(Self::over(self.bytes, start, self.position, self.layout))
    }

    /// A reader that goes on from here within the next `bytes` bytes, if there are so many. Its offsets start afresh.
    #[inline(always)]
    pub(crate) fn window(&self, bytes: usize) -> Option<Self> {
        let near = self.whole.get(self.position / 8..self.position / 8 + bytes)?;
        Some(Self::over(near, self.position % 8, 8 * bytes, self.layout))
    }

    /// Reads one bit.
    #[inline]
    pub fn read_bool(&mut self) -> Result<bool, DecodeError> {
        Ok(self.take(1)? == 1)
    }

    /// Reads an unsigned integer of 1 to 64 bits.
    #[inline(always)]
    pub fn read_uint(&mut self, bits: u32) -> Result<u64, DecodeError> {
        // In a loop, a bound in this form costs one comparison.
        let (at, last) = (self.position / 8, self.whole.len().checked_sub(8));
        let value = match last.filter(|&last| at <= last).and_then(|_| whole_word(&self.whole[at..], 0)) {
            Some(word) if bits.wrapping_sub(1) < WORD_BITS => word >> (self.position % 8) & mask(bits),
            _ => read_wide_or_last(self.bytes, self.position, self.end, bits).map_err(|fault| self.error(fault))?,
        };
        self.position += bits as usize;
        Ok(value)
    }

    /// Reads a two's complement integer of 1 to 64 bits.
    #[inline(always)]
    pub fn read_int(&mut self, bits: u32) -> Result<i64, DecodeError> {
        Ok(sign_extend(self.read_uint(bits)?, bits))
    }

    /// Reads the 32 bits of a float, unchanged.
    #[inline]
    pub fn read_f32(&mut self) -> Result<f32, DecodeError> {
        Ok(f32::from_bits(self.take(32)? as u32))
    }

    /// Reads the 64 bits of a double, unchanged.
    #[inline]
    pub fn read_f64(&mut self) -> Result<f64, DecodeError> {
        self.read_uint(64).map(f64::from_bits)
    }

    /// Fills `out` with bytes.
    #[inline]
    pub fn read_bytes(&mut self, out: &mut [u8]) -> Result<(), DecodeError> {
        let mut position = self.position;
        self.skip(out.len().saturating_mul(8))?;
        let mut rest = out;
        // The eighth byte of each store is rewritten by the next.
        while let Some(chunk) = rest.first_chunk_mut() {
            *chunk = self.peek_at(position).to_le_bytes();
            rest = &mut rest[7..];
            position += 56;
        }
        let mut word = self.peek_at(position);
        for byte in rest {
            *byte = word as u8;
            word >>= 8;
        }
        Ok(())
    }

    /// Reads a value by its [`Codec`].
    #[inline]
    pub fn read<T: Codec>(&mut self) -> Result<T, DecodeError> {
        unpack_whole::<T, Own>(self)
    }
}

// Out of line and by value, so that the reader's fields stay in registers.
#[cold]
#[inline(never)]
fn read_wide_or_last(bytes: &[u8], position: usize, end: usize, bits: u32) -> Result<u64, Fault> {
    match bits {
        0 | 65.. => Err(Fault::BadWidth),
        _ if bits as usize > end - position => Err(Fault::EndedEarly),
        _ => Ok(peek_wide(bytes, position) & u64::MAX >> (64 - bits)),
    }
}
