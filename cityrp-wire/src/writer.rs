//! Writing fields to bytes, a word at a time.

#[cfg(feature = "alloc")]
use alloc::vec::Vec;

use crate::scalar::{signed_word, unsigned_word};
use crate::width::{WORD_BITS, load, mask, shift_left, shift_left_wide, short_word};
use crate::{BitReader, BitStr, Codec, EncodeError, Layout};

mod sealed {
    pub trait Store {
        /// Stores `word` at `at`; false if there is no room for its first `needed` bytes.
        fn store(&mut self, at: usize, word: u64, needed: usize) -> bool;
        fn has_room(&self, len: usize) -> bool;
        fn bytes(&self) -> &[u8];
        fn bytes_mut(&mut self) -> &mut [u8];
    }
}

/// Where a [`BitWriter`] puts its bytes: `&mut [u8]`, or a `Vec<u8>` that grows.
pub trait Sink: sealed::Store {}

impl Sink for &mut [u8] {}

impl sealed::Store for &mut [u8] {
    #[inline(always)]
    fn store(&mut self, at: usize, word: u64, needed: usize) -> bool {
        match self.get_mut(at..at + 8) {
            Some(chunk) => {
                chunk.copy_from_slice(&word.to_le_bytes());
                true
            }
            None => store_near_end(self, at, word, needed),
        }
    }

    #[inline]
    fn has_room(&self, len: usize) -> bool {
        len <= self.len()
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        self
    }

    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        self
    }
}

#[cold]
#[inline(never)]
fn store_near_end(bytes: &mut [u8], at: usize, word: u64, needed: usize) -> bool {
    let tail = bytes.get_mut(at..).unwrap_or_default();
    let fits = needed <= tail.len();
    if fits {
        tail.iter_mut().zip(word.to_le_bytes()).for_each(|(slot, byte)| *slot = byte);
    }
    fits
}

#[cfg(feature = "alloc")]
impl Sink for Vec<u8> {}

#[cfg(feature = "alloc")]
impl sealed::Store for Vec<u8> {
    #[inline(always)]
    fn store(&mut self, at: usize, word: u64, _needed: usize) -> bool {
        #[cold]
        #[inline(never)]
        fn grow_and_store(bytes: &mut Vec<u8>, at: usize, word: u64) {
            bytes.resize((2 * at).max(64), 0);
            bytes[at..at + 8].copy_from_slice(&word.to_le_bytes());
        }
        match self.get_mut(at..at + 8) {
            Some(chunk) => chunk.copy_from_slice(&word.to_le_bytes()),
            None => grow_and_store(self, at, word),
        }
        true
    }

    #[inline]
    fn has_room(&self, _len: usize) -> bool {
        true
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        self
    }

    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        self
    }
}

/// Appends fields to a buffer. A write that is refused leaves what was written as it was.
///
/// The writer stores whole words, so it uses the part of a slice past its end as scratch space.
#[derive(Clone, Debug)]
pub struct BitWriter<S> {
    sink: S,
    len: usize,
    /// The bits of the last, unfinished byte.
    partial: u64,
    layout: Layout,
    pub(crate) truncated: bool,
}

impl<'a> BitWriter<&'a mut [u8]> {
    /// A writer into `buffer`, which never allocates. It has the default [`Layout`].
    #[inline]
    pub fn new(buffer: &'a mut [u8]) -> Self {
        Self::into_sink(buffer)
    }
}

#[cfg(feature = "alloc")]
impl BitWriter<Vec<u8>> {
    /// A writer whose buffer grows. It has the default [`Layout`].
    pub fn growing() -> Self {
        Self::into_sink(Vec::new())
    }

    /// What was written, padded with zeros to a whole byte.
    pub fn into_bytes(mut self) -> bytes::Bytes {
        self.sink.truncate(self.len.div_ceil(8));
        self.sink.into()
    }
}

impl<S: Sink> BitWriter<S> {
    #[inline]
    pub(crate) fn into_sink(sink: S) -> Self {
        Self { sink, len: 0, partial: 0, layout: Layout::DEFAULT, truncated: false }
    }

    /// Writes entity and player indexes at the widths of `layout`.
    #[inline]
    pub fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// The widths of entity and player indexes.
    #[inline]
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The number of bits written.
    #[inline]
    pub fn bit_len(&self) -> usize {
        self.len
    }

    /// What was written, padded with zeros to a whole byte.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.sink.bytes()[..self.len.div_ceil(8)]
    }

    /// What was written.
    #[inline]
    pub fn as_bit_str(&self) -> BitStr<'_> {
        // Each store zeroes the rest of its word, so only an empty writer can show old bytes.
        BitStr { bytes: if self.len == 0 { &[] } else { self.sink.bytes() }, len: self.len }
    }

    /// Whether a string was cut to fit a codec that truncates.
    #[inline]
    pub fn has_truncated(&self) -> bool {
        self.truncated
    }

    /// Starts again, in the same buffer.
    #[inline]
    pub fn clear(&mut self) {
        (self.len, self.partial, self.truncated) = (0, 0, false);
    }

    /// Appends at most [`WORD_BITS`] bits. `word` has no higher ones.
    #[inline(always)]
    pub(crate) fn put(&mut self, word: u64, bits: u32) -> Result<(), EncodeError> {
        let used = (self.len % 8) as u32;
        let (word, filled) = (self.partial | shift_left(word, used), used + bits);
        if !self.sink.store(self.len / 8, word, filled.div_ceil(8) as usize) {
            return Err(EncodeError::BufferFull);
        }
        self.partial = word >> (filled & 56);
        self.len += bits as usize;
        Ok(())
    }

    /// Appends 64 bits. Those that reach into a ninth byte are stored by the next [`put`](Self::put), which must come.
    #[inline(always)]
    pub(crate) fn put_word(&mut self, word: u64) -> Result<(), EncodeError> {
        let (low, high) = shift_left_wide(word, (self.len % 8) as u32);
        if !self.sink.store(self.len / 8, self.partial | low, 8) {
            return Err(EncodeError::BufferFull);
        }
        self.partial = high;
        self.len += 64;
        Ok(())
    }

    /// Appends at most 64 bits. `word` has no higher ones.
    #[inline(always)]
    pub(crate) fn put_wide(&mut self, word: u64, bits: u32) -> Result<(), EncodeError> {
        self.require(bits as usize)?;
        self.put(word & mask(32), 32)?;
        self.put(word >> 32, bits - 32)
    }

    #[inline]
    pub(crate) fn require(&self, bits: usize) -> Result<(), EncodeError> {
        let fits = self.sink.has_room(self.len.saturating_add(bits).div_ceil(8));
        if fits { Ok(()) } else { Err(EncodeError::BufferFull) }
    }

    /// Runs `write`, and takes back all that it wrote if it fails.
    #[inline(always)]
    pub fn atomic<T, E>(&mut self, write: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let before = (self.len, self.partial, self.truncated);
        let result = write(self);
        if result.is_err() {
            (self.len, self.partial, self.truncated) = before;
            self.sink.store(self.len / 8, self.partial, 0);
        }
        result
    }

    /// A writer that goes on from here within the next `bytes` bytes, if the buffer has them.
    #[inline(always)]
    pub(crate) fn window(&mut self, bytes: usize) -> Option<BitWriter<&mut [u8]>> {
        let Self { len, partial, layout, truncated, .. } = *self;
        let sink = self.sink.bytes_mut().get_mut(len / 8..len / 8 + bytes)?;
        Some(BitWriter { sink, len: len % 8, partial, layout, truncated })
    }

    /// Where a [`window`](Self::window) has got to.
    #[inline(always)]
    pub(crate) fn progress(&self) -> (usize, u64, bool) {
        (self.len, self.partial, self.truncated)
    }

    /// Takes over what a [`window`](Self::window) has written.
    #[inline(always)]
    pub(crate) fn catch_up(&mut self, (len, partial, truncated): (usize, u64, bool)) {
        (self.len, self.partial, self.truncated) = (self.len / 8 * 8 + len, partial, truncated);
    }

    /// Fills in a field that was written as zeros at `position`.
    pub(crate) fn patch(&mut self, position: usize, value: u64) {
        let bytes = &mut self.sink.bytes_mut()[position / 8..self.len.div_ceil(8)];
        bytes.iter_mut().zip((value << (position % 8)).to_le_bytes()).for_each(|(slot, byte)| *slot |= byte);
        self.partial = load(self.sink.bytes(), self.len / 8) & mask((self.len % 8) as u32);
    }

    /// Writes one bit.
    #[inline]
    pub fn write_bool(&mut self, value: bool) -> Result<(), EncodeError> {
        self.put(value.into(), 1)
    }

    /// Writes an unsigned integer in 1 to 64 bits. One that does not fit is refused.
    #[inline(always)]
    pub fn write_uint(&mut self, value: u64, bits: u32) -> Result<(), EncodeError> {
        if bits.wrapping_sub(1) < WORD_BITS {
            return self.put(unsigned_word(value, bits)?, bits);
        }
        match bits {
            64 => self.put_wide(value, bits),
            57..64 => self.put_wide(unsigned_word(value, bits)?, bits),
            _ => Err(EncodeError::BadWidth),
        }
    }

    /// Writes a two's complement integer in 1 to 64 bits. One that does not fit is refused.
    #[inline(always)]
    pub fn write_int(&mut self, value: i64, bits: u32) -> Result<(), EncodeError> {
        match bits {
            1..64 => self.write_uint(signed_word(value, bits)?, bits),
            _ => self.write_uint(value as u64, bits),
        }
    }

    /// Writes the 32 bits of a float, unchanged.
    #[inline]
    pub fn write_f32(&mut self, value: f32) -> Result<(), EncodeError> {
        self.put(value.to_bits().into(), 32)
    }

    /// Writes the 64 bits of a double, unchanged.
    #[inline]
    pub fn write_f64(&mut self, value: f64) -> Result<(), EncodeError> {
        self.put_wide(value.to_bits(), 64)
    }

    /// Writes bytes, with no length and no terminator.
    #[inline(always)]
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
        let (at, used) = (self.len / 8, self.len % 8);
        let needed = usize::from(used != 0);
        if let Some(&last) = bytes.last_chunk() {
            // The end goes first, since it tells whether there is room.
            let last = u64::from_le_bytes(last) >> (8 - used);
            if !self.sink.store(at + bytes.len() - 7, last, 7 + needed) {
                return Err(EncodeError::BufferFull);
            }
            let mut carry = self.partial;
            for (number, &chunk) in bytes.as_chunks().0.iter().enumerate() {
                let word = u64::from_le_bytes(chunk);
                self.sink.store(at + 8 * number, carry | shift_left(word, used as u32), 8);
                carry = word >> 8 >> (56 - used);
            }
            self.partial = last >> 56;
        } else {
            let word = self.partial | short_word(bytes) << used;
            if !self.sink.store(at, word, bytes.len() + needed) {
                return Err(EncodeError::BufferFull);
            }
            self.partial = word >> (8 * bytes.len());
        }
        self.len += 8 * bytes.len();
        Ok(())
    }

    /// Writes bits that were encoded earlier.
    #[inline(always)]
    pub fn write_bits(&mut self, bits: BitStr<'_>) -> Result<(), EncodeError> {
        match bits.as_word() {
            Some(word) => self.put(word, bits.len() as u32),
            None => self.write_long_bits(bits.bytes, bits.len),
        }
    }

    #[inline]
    fn write_long_bits(&mut self, bytes: &[u8], len: usize) -> Result<(), EncodeError> {
        self.require(len)?;
        let (whole, rest) = bytes.split_at(len / 8);
        self.write_bytes(whole)?;
        let odd_bits = (len % 8) as u32;
        self.put(rest.first().map_or(0, |&last| u64::from(last) & mask(odd_bits)), odd_bits)
    }

    /// Writes all the bits that `reader` has left.
    #[inline]
    pub fn write_rest_of(&mut self, reader: BitReader<'_>) -> Result<(), EncodeError> {
        self.require(reader.remaining())?;
        let mut position = reader.position;
        while position < reader.end {
            let bits = (reader.end - position).min(WORD_BITS as usize) as u32;
            self.put(reader.peek_at(position) & mask(bits), bits)?;
            position += bits as usize;
        }
        Ok(())
    }

    /// Writes the bits of a `bitvec` slice.
    #[cfg(feature = "bitvec")]
    pub fn write_bitslice<T: bitvec::store::BitStore>(
        &mut self,
        bits: &bitvec::slice::BitSlice<T, bitvec::order::Lsb0>,
    ) -> Result<(), EncodeError> {
        use bitvec::field::BitField;
        self.require(bits.len())?;
        bits.chunks(32).try_for_each(|chunk| self.put(chunk.load_le::<u32>().into(), chunk.len() as u32))
    }

    /// Writes a value by its [`Codec`].
    #[inline]
    pub fn write<T: Codec>(&mut self, value: &T) -> Result<(), EncodeError> {
        value.encode(self)
    }
}
