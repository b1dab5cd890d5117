//! Fusing fields of constant width into words.
//!
//! Once a type's `pack` or `unpack` is inlined, the counts here are constants. Their branches fold away and leave
//! one store, or one load, for every 56 bits.

use crate::width::{WORD_BITS, mask};
use crate::{BitReader, BitWriter, DecodeError, EncodeError, Fault, Sink};

/// Gathers fields for a writer.
pub struct Packer<'w, S> {
    writer: &'w mut BitWriter<S>,
    word: u64,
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
        if self.used + bits > WORD_BITS {
            self.writer()?;
        }
        self.word |= word << self.used;
        self.used += bits;
        Ok(())
    }

    /// The writer, with all that was gathered written. Call it where branches meet, to keep the counts constant.
    #[inline(always)]
    pub fn writer(&mut self) -> Result<&mut BitWriter<S>, EncodeError> {
        if self.used != 0 {
            self.writer.put(self.word, self.used)?;
            (self.word, self.used) = (0, 0);
        }
        Ok(self.writer)
    }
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

    /// Takes a field of at most 56 bits. Past the end it is garbage, which the next `reader` call reports.
    #[inline(always)]
    pub fn word(&mut self, bits: u32) -> u64 {
        if self.left < bits {
            (self.word, self.left) = (self.reader.peek_at(self.reader.position + self.taken), WORD_BITS);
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
