//! Fusing fields of constant width into words.
//!
//! Once a type's `pack` or `unpack` is inlined, the counts here are constants. Their branches fold away and leave
//! one store for every 64 bits, or one load for about every 56.

use super::encoding::Encoding;
use crate::width::{WORD_BITS, load_loosely, mask};
use crate::{BitReader, BitWriter, DecodeError, Descriptor, EncodeError, Fault, Layout, Sink};

/// Gathers fields for a writer.
pub struct Packer<'w, S> {
    writer: &'w mut BitWriter<S>,
    word: u64,
    /// Up to 64. It is not zero after a whole word has been put, as that needs another store.
    used: u32,
}

impl<S: Sink> Packer<'_, S> {
    /// Runs `pack` and writes out what it gathered.
    #[inline(always)]
    pub fn run(
        writer: &mut BitWriter<S>,
        pack: impl FnOnce(&mut Packer<'_, S>) -> Result<(), EncodeError>,
    ) -> Result<(), EncodeError> {
        let mut packer = Packer { writer, word: 0, used: 0 };
        pack(&mut packer)?;
        packer.writer().map(drop)
    }

    /// Adds a field of at most 56 bits. `word` has no higher ones.
    #[inline(always)]
    pub fn word(&mut self, word: u64, bits: u32) -> Result<(), EncodeError> {
        self.word |= word.unbounded_shl(self.used);
        if self.used + bits > u64::BITS {
            self.writer.put_word(self.word)?;
            (self.word, self.used) = (word >> (u64::BITS - self.used), self.used + bits - u64::BITS);
        } else {
            self.used += bits;
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn note_truncation(&mut self) {
        self.writer.truncated = true;
    }

    /// The writer, with all that was gathered written. Call it where branches meet, to keep the counts constant.
    #[inline(always)]
    pub fn writer(&mut self) -> Result<&mut BitWriter<S>, EncodeError> {
        if self.used > WORD_BITS {
            self.writer.put_wide(self.word, self.used)?;
        } else if self.used != 0 {
            self.writer.put(self.word, self.used)?;
        }
        (self.word, self.used) = (0, 0);
        Ok(self.writer)
    }
}

/// Packs one value. In a window of constant length that any value fits, the bounds checks fold away.
#[inline(always)]
pub(crate) fn pack_whole<T, E: Encoding<T>, S: Sink>(value: &T, writer: &mut BitWriter<S>) -> Result<(), EncodeError> {
    let Some(bytes) = (const { window_bytes(E::DESCRIPTOR) }) else { return pack_with::<T, E, S>(value, writer) };
    if let Some(mut window) = writer.window(bytes) {
        match pack_with::<T, E, _>(value, &mut window).map(|()| window.progress()) {
            // Only a custom codec that overruns its bound fills the window, and that is another error.
            Err(EncodeError::BufferFull) => {}
            result => return result.map(|progress| writer.catch_up(progress)),
        }
    }
    pack_without_window::<T, E, S>(value, writer)
}

/// Unpacks one value of the encoding `E` among many, in a window as [`pack_whole`] does.
#[inline(always)]
pub(crate) fn unpack_whole<T, E: Encoding<T>>(reader: &mut BitReader<'_>) -> Result<T, DecodeError> {
    within_window(
        const { window_bytes(E::DESCRIPTOR) },
        reader,
        #[inline(always)]
        |unpacker| E::unpack(unpacker),
    )
}

/// As [`unpack_whole`], over an existing value.
#[cfg(feature = "alloc")]
#[inline(always)]
pub(crate) fn unpack_whole_over<T, E: Encoding<T>>(
    value: &mut T,
    reader: &mut BitReader<'_>,
) -> Result<(), DecodeError> {
    within_window(
        const { window_bytes(E::DESCRIPTOR) },
        reader,
        #[inline(always)]
        |unpacker| E::unpack_over(value, unpacker),
    )
}

#[inline(always)]
fn within_window<T>(
    bytes: Option<usize>,
    reader: &mut BitReader<'_>,
    mut unpack: impl FnMut(&mut Unpacker<'_, '_>) -> Result<T, DecodeError>,
) -> Result<T, DecodeError> {
    // Both ways are inlined, since a call would have the value go through memory on either.
    let Some(mut window) = bytes.and_then(|bytes| reader.window(bytes)) else {
        let mut unpacker = Unpacker { reader, word: 0, left: 0, taken: 0 };
        let value = unpack(&mut unpacker)?;
        return unpacker.reader().map(|_| value);
    };
    let start = reader.position / 8 * 8;
    let mut unpacker = Unpacker { reader: &mut window, word: 0, left: 0, taken: 0 };
    match unpack(&mut unpacker) {
        Ok(value) => {
            reader.position = start + unpacker.reader.position + unpacker.taken;
            Ok(value)
        }
        Err(error) => Err(DecodeError::new(error.fault(), start.saturating_add(error.bit_offset()))),
    }
}

/// Room for the largest value at any offset and a last store or load of a whole word, if that is little.
const fn window_bytes(codec: &Descriptor) -> Option<usize> {
    match codec.max_bits(Layout::WIDEST) {
        Some(bits @ ..2048) => Some(bits.div_ceil(8) + 8),
        _ => None,
    }
}

#[inline(always)]
fn pack_with<T, E: Encoding<T>, S: Sink>(value: &T, writer: &mut BitWriter<S>) -> Result<(), EncodeError> {
    let mut packer = Packer { writer, word: 0, used: 0 };
    E::pack(value, &mut packer)?;
    packer.writer().map(drop)
}

#[inline(never)]
fn pack_without_window<T, E: Encoding<T>, S: Sink>(value: &T, writer: &mut BitWriter<S>) -> Result<(), EncodeError> {
    pack_with::<T, E, S>(value, writer)
}

/// Hands out fields from a reader, and checks for the end once after a run of them.
pub struct Unpacker<'r, 'a> {
    reader: &'r mut BitReader<'a>,
    word: u64,
    left: u32,
    /// Bits handed out that the reader has not passed over yet.
    taken: usize,
}

impl<'a> Unpacker<'_, 'a> {
    /// Runs `unpack`, and moves the reader past what it took.
    #[inline(always)]
    pub fn run<T>(
        reader: &mut BitReader<'a>,
        unpack: impl FnOnce(&mut Unpacker<'_, 'a>) -> Result<T, DecodeError>,
    ) -> Result<T, DecodeError> {
        let mut unpacker = Unpacker { reader, word: 0, left: 0, taken: 0 };
        let value = unpack(&mut unpacker)?;
        unpacker.reader()?;
        Ok(value)
    }

    /// Takes a field of at most 49 bits. Past the end it is garbage, which the next `reader` call reports.
    #[inline(always)]
    pub fn word(&mut self, bits: u32) -> u64 {
        if self.left < bits {
            // Every load of a run then shifts by the same variable.
            let (BitReader { bytes, position, .. }, odd_bits) = (*self.reader, (self.taken % 8) as u32);
            let word = load_loosely(bytes, position / 8 + self.taken / 8) >> (position % 8);
            (self.word, self.left) = (word >> odd_bits, WORD_BITS - odd_bits);
        }
        let field = self.word & mask(bits);
        self.word >>= bits;
        self.left -= bits;
        self.taken += bits as usize;
        field
    }

    /// The error for a field of `bits` bits that was just taken and is invalid.
    #[inline(always)]
    pub fn refuse(&self, fault: Fault, bits: u32) -> DecodeError {
        match self.reader.require(self.taken) {
            Ok(()) => DecodeError::new(fault, self.reader.position + self.taken - bits as usize),
            Err(ended_early) => ended_early,
        }
    }

    /// The reader, past all that was taken. Call it where branches meet, to keep the counts constant.
    #[inline(always)]
    pub fn reader(&mut self) -> Result<&mut BitReader<'a>, DecodeError> {
        self.reader.skip(self.taken)?;
        (self.left, self.taken) = (0, 0);
        Ok(self.reader)
    }
}
