//! Writing the fields of a message.

use alloc::vec::Vec;

use bytes::Bytes;

use super::{Format, Kind, Place};
use crate::width::{WORD_BITS, mask, peek};
use crate::{BitReader, BitStr, BitWriter, Layout, unsigned_bits, wrap_user_id};

/// A whole message that knows where its padding starts, so that a stamp can take that place.
#[derive(Clone, Debug)]
pub struct Message {
    bytes: Bytes,
    padding_bits: u8,
}

impl Message {
    /// What is sent.
    #[inline]
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// What is sent.
    #[inline]
    pub fn into_bytes(self) -> Bytes {
        self.bytes
    }

    pub(super) fn as_bit_str(&self) -> BitStr<'_> {
        BitStr { bytes: &self.bytes, len: 8 * self.bytes.len() - usize::from(self.padding_bits) }
    }
}

/// A growing buffer for fields that are known to be valid, so that no write can fail.
#[derive(Debug)]
pub struct Out(BitWriter<Vec<u8>>);

impl Default for Out {
    fn default() -> Self {
        Self(BitWriter::growing())
    }
}

impl Out {
    pub(super) fn message(kind: Kind) -> Self {
        let mut out = Self::default();
        out.begin(kind);
        out
    }

    /// One that need not grow for its first `bytes` bytes.
    pub(super) fn with_room(bytes: usize) -> Self {
        Self(BitWriter::into_sink(alloc::vec![0; bytes]))
    }

    /// Starts again, in the same buffer.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn begin(&mut self, kind: Kind) {
        self.clear();
        self.uint(kind as u32, Kind::BITS);
    }

    /// The number of bits written.
    #[inline]
    pub fn bit_len(&self) -> usize {
        self.0.bit_len()
    }

    /// What was written.
    #[inline]
    pub fn as_bit_str(&self) -> BitStr<'_> {
        self.0.as_bit_str()
    }

    /// A copy of what was written, with no spare capacity to sit in a queue.
    pub fn to_bytes(&self) -> Bytes {
        Bytes::copy_from_slice(self.0.as_bytes())
    }

    /// As [`to_bytes`](Self::to_bytes), for a message that can be stamped.
    #[inline]
    pub fn to_message(&self) -> Message {
        Message { bytes: self.to_bytes(), padding_bits: (self.bit_len().wrapping_neg() % 8) as u8 }
    }

    /// Sets a flag that was written as clear.
    pub(super) fn raise_flag(&mut self, position: usize) {
        self.0.patch(position, 1);
    }

    /// One bit.
    #[inline]
    pub fn flag(&mut self, value: bool) {
        self.uint(value.into(), 1);
    }

    /// A number in 0 to 32 bits.
    #[inline]
    pub fn uint(&mut self, value: u32, bits: u32) {
        debug_assert!(u64::from(value) <= mask(bits));
        self.0.put(value.into(), bits).ok();
    }

    /// A number in 64 bits.
    pub fn wide(&mut self, value: u64) {
        self.0.write_uint(value, 64).ok();
    }

    /// Any number, in fewer bits the smaller it is: its width in unary, and then all its bits but the highest.
    pub fn number(&mut self, value: u64) {
        let width = u64::BITS - value.leading_zeros();
        self.long(0, width);
        self.flag(true);
        self.long(value & mask(width.saturating_sub(1)), width.saturating_sub(1));
    }

    /// A number in 0 to 64 bits.
    #[inline(always)]
    pub(super) fn long(&mut self, value: u64, bits: u32) {
        debug_assert_eq!(value.unbounded_shr(bits), 0);
        if bits <= WORD_BITS { self.0.put(value, bits) } else { self.0.put_wide(value, bits) }.ok();
    }

    /// Text of up to 255 bytes; more is cut.
    pub fn text(&mut self, text: &str) {
        self.0.write_bounded(text.as_bytes(), 255, true).ok();
    }

    /// A length in 16 bits, and that many bytes.
    pub fn blob(&mut self, bytes: &[u8]) {
        self.uint(bytes.len() as u32, 16);
        self.bytes(bytes);
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.0.write_bytes(bytes).ok();
    }

    /// Bits that were encoded earlier.
    #[inline(always)]
    pub fn bits(&mut self, bits: BitStr<'_>) {
        self.0.write_bits(bits).ok();
    }

    #[inline(always)]
    pub(super) fn golomb(&mut self, value: u32, order: u32) {
        let (code, bits) = golomb_field(value, order);
        self.0.put(code, bits).ok();
    }

    pub(super) fn user_id(&mut self, format: &Format, user_id: u32) {
        self.uint(wrap_user_id(user_id, format.layout), format.layout.user_id_bits());
    }

    #[inline(always)]
    pub(super) fn index_header(&mut self, format: &Format, place: Place, user_id: u32) {
        let (field, bits) = index_field(format, place, user_id);
        self.0.put(field, bits).ok();
    }

    #[inline(always)]
    pub(super) fn var_entry(&mut self, format: &Format, id: u16, value: Option<BitStr<'_>>) {
        match value {
            Some(value) => self.headed((id.into(), format.id_bits + 1), value),
            None => self.uint(u32::from(id) | 1 << format.id_bits, format.id_bits + 1),
        }
    }

    /// A field and then a value, in one store if they fit a word.
    #[inline(always)]
    pub(super) fn headed(&mut self, (head, head_bits): (u64, u32), value: BitStr<'_>) {
        match value.as_word() {
            Some(word) if head_bits + value.len() as u32 <= WORD_BITS => {
                self.0.put(head | word << head_bits, head_bits + value.len() as u32).ok();
            }
            _ => self.headed_long(head, head_bits, value.bytes, value.len),
        }
    }

    /// A field, and then `len` bits from the bit `start` of another buffer.
    #[inline(always)]
    pub(super) fn headed_copy(&mut self, (head, head_bits): (u64, u32), source: &[u8], start: usize, len: u32) {
        if head_bits + len <= WORD_BITS {
            self.0.put(head | (peek(source, start) & mask(len)) << head_bits, head_bits + len).ok();
        } else {
            self.0.put(head, head_bits).ok();
            self.0.write_rest_of(BitReader::over(source, start, start + len as usize, Layout::DEFAULT)).ok();
        }
    }

    /// It takes the value in parts, which the caller can then keep in registers.
    #[inline(never)]
    fn headed_long(&mut self, head: u64, head_bits: u32, bytes: &[u8], len: usize) {
        self.0.put(head, head_bits).ok();
        self.bits(BitStr { bytes, len });
    }
}

/// An index header and its width, which is at most 50 bits.
#[inline(always)]
pub(super) fn index_field(format: &Format, place: Place, user_id: u32) -> (u64, u32) {
    let layout = format.layout;
    match place.index() {
        None => (0, 1),
        Some(index) if layout.is_player(index) => {
            let (user_id, bits) = (u64::from(wrap_user_id(user_id, layout)), 2 + layout.player_bits());
            (0b11 | u64::from(index) << 2 | user_id << bits, bits + layout.user_id_bits())
        }
        Some(index) => (0b01 | u64::from(index) << 2, 2 + layout.entity_bits()),
    }
}

/// Exp-Golomb code and its width: as many zeros as the number has extra bits, a one, and its low bits.
#[inline(always)]
pub(crate) fn golomb_field(value: u32, order: u32) -> (u64, u32) {
    let shifted = u64::from(value) + (1 << order);
    let low_bits = unsigned_bits(shifted) - 1;
    let zeros = low_bits - order;
    (((shifted & mask(low_bits)) << 1 | 1) << zeros, zeros + 1 + low_bits)
}
