//! The string and length codecs. Derived code and the `Value` interpreter both call them.

#[cfg(feature = "alloc")]
use alloc::vec::Vec;

use crate::typed::fuse::Packer;
use crate::{BitReader, BitWriter, DecodeError, EncodeError, Fault, Sink, unsigned_bits};

impl<S: Sink> BitWriter<S> {
    /// Writes bytes and then a NUL, as the engine's `WriteString` does. A NUL among them is refused.
    pub fn write_string(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
        if bytes.contains(&0) {
            return Err(EncodeError::NulInString);
        }
        self.require(8 * bytes.len() + 8)?;
        self.write_bytes(bytes)?;
        self.put(0, 8)
    }

    /// Writes the length of a string, list or map, in as many bits as `max` needs.
    #[inline(always)]
    pub(crate) fn write_len(&mut self, len: usize, max: u32) -> Result<(), EncodeError> {
        if len > max as usize {
            return Err(EncodeError::TooLong);
        }
        self.put(len as u64, unsigned_bits(max.into()))
    }

    #[inline(always)]
    #[cfg(feature = "alloc")]
    pub(crate) fn write_bounded(&mut self, bytes: &[u8], max: u32, truncate: bool) -> Result<(), EncodeError> {
        Packer::run(self, |packer| packer.bounded(bytes, max, truncate))
    }

    /// Writes exactly `len` bytes, padding with NULs.
    #[cfg(feature = "alloc")]
    pub(crate) fn write_padded(&mut self, bytes: &[u8], len: u32) -> Result<(), EncodeError> {
        let padding = (len as usize).checked_sub(bytes.len()).ok_or(EncodeError::TooLong)?;
        self.write_bytes(bytes)?;
        (0..padding).try_for_each(|_| self.put(0, 8))
    }
}

impl<S: Sink> Packer<'_, S> {
    /// Adds a string after its length, which shares a word with the fields before it.
    #[inline(always)]
    pub(crate) fn bounded(&mut self, mut bytes: &[u8], max: u32, truncate: bool) -> Result<(), EncodeError> {
        if bytes.len() > max as usize {
            if !truncate {
                return self.writer().and(Err(EncodeError::TooLong));
            }
            self.note_truncation();
            bytes = cut(bytes, max as usize);
        }
        self.word(bytes.len() as u64, unsigned_bits(max.into()))?;
        self.writer()?.write_bytes(bytes)
    }
}

/// The longest start of `bytes` within `max` that splits no UTF-8 character.
#[cold]
fn cut(bytes: &[u8], max: usize) -> &[u8] {
    let starts_character = |&at: &usize| bytes[at] & 0xc0 != 0x80;
    &bytes[..(max.saturating_sub(3)..=max).rev().find(starts_character).unwrap_or(max)]
}

impl BitReader<'_> {
    /// The number of bytes before the next NUL. Nothing is consumed.
    pub fn string_len(&self) -> Result<usize, DecodeError> {
        let mut ahead = *self;
        let mut len = 0;
        while ahead.take(8).map_err(|_| self.error(Fault::EndedEarly))? != 0 {
            len += 1;
        }
        Ok(len)
    }

    /// Reads bytes up to a NUL, which is consumed but not returned.
    #[cfg(feature = "alloc")]
    pub fn read_string(&mut self) -> Result<Vec<u8>, DecodeError> {
        let bytes = self.read_vec(self.string_len()?)?;
        self.skip(8)?;
        Ok(bytes)
    }

    /// Reads `len` bytes. Nothing is allocated unless the input holds that many.
    #[cfg(feature = "alloc")]
    #[inline]
    pub fn read_vec(&mut self, len: usize) -> Result<Vec<u8>, DecodeError> {
        let mut position = self.position;
        self.skip(len.saturating_mul(8))?;
        if len == 0 {
            return Ok(Vec::new());
        }
        // Spare capacity lets every copy be a whole word.
        let mut bytes = Vec::with_capacity(len + 7);
        while bytes.len() < len {
            bytes.extend_from_slice(&self.peek_at(position).to_le_bytes());
            bytes.pop();
            position += 56;
        }
        bytes.truncate(len);
        Ok(bytes)
    }

    /// Reads UTF-8 text after its length. `read` gets the input, the text's position and its length.
    #[cfg(feature = "alloc")]
    #[inline(always)]
    pub(crate) fn read_text<T>(
        &mut self,
        max: u32,
        read: impl FnOnce(&[u8], usize, usize) -> Option<T>,
    ) -> Result<T, DecodeError> {
        let not_utf8 = self.error(Fault::NotUtf8);
        let len = self.read_len(max)?;
        let start = self.position;
        self.skip(len.saturating_mul(8))?;
        read(self.bytes, start, len).ok_or(not_utf8)
    }

    #[inline(always)]
    pub(crate) fn read_len(&mut self, max: u32) -> Result<usize, DecodeError> {
        Ok(self.take_at_most(unsigned_bits(max.into()), max.into(), Fault::TooLong)? as usize)
    }
}
