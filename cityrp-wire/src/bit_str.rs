//! A borrowed run of bits.

use core::fmt::{self, Write};

use crate::width::{WORD_BITS, load};
use crate::{BitReader, Layout};

/// Borrowed bits that start on a byte boundary. They display in stream order.
#[derive(Clone, Copy, Default)]
pub struct BitStr<'a> {
    /// Zero from `len` to the end of its word; it may run on, so that whole words can be loaded.
    pub(crate) bytes: &'a [u8],
    pub(crate) len: usize,
}

impl<'a> BitStr<'a> {
    /// The first `len` bits of `bytes`, or `None` unless all that follows them is zero padding to a whole byte.
    pub fn new(bytes: &'a [u8], len: usize) -> Option<Self> {
        let exact = bytes.len() == len.div_ceil(8) && load(bytes, len / 8) >> (len % 8) == 0;
        exact.then_some(Self { bytes, len })
    }

    /// The number of bits.
    #[inline]
    pub const fn len(self) -> usize {
        self.len
    }

    /// Whether there are no bits.
    pub const fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The bits, padded with zeros to a whole byte.
    #[inline]
    pub fn as_bytes(self) -> &'a [u8] {
        &self.bytes[..self.len.div_ceil(8)]
    }

    /// A reader of exactly these bits.
    #[inline]
    pub fn reader(self, layout: Layout) -> BitReader<'a> {
        BitReader::over(self.bytes, 0, self.len, layout)
    }

    /// The bits as one number, if they are few enough.
    #[inline(always)]
    pub(crate) fn as_word(self) -> Option<u64> {
        (self.len <= WORD_BITS as usize).then(|| load(self.bytes, 0))
    }

    /// The same bits for the `bitvec` crate.
    #[cfg(feature = "bitvec")]
    pub fn as_bitslice(self) -> &'a bitvec::slice::BitSlice<u8, bitvec::order::Lsb0> {
        &bitvec::slice::BitSlice::from_slice(self.bytes)[..self.len]
    }
}

impl PartialEq for BitStr<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len
            && match (self.as_word(), other.as_word()) {
                (Some(a), Some(b)) => a == b,
                _ => self.as_bytes() == other.as_bytes(),
            }
    }
}

impl Eq for BitStr<'_> {}

/// Shorter first, then as unsigned numbers: the order of a map's keys on the wire.
impl Ord for BitStr<'_> {
    fn cmp(&self, other: &Self) -> core::cmp::Ordering {
        self.len.cmp(&other.len).then_with(|| self.as_bytes().iter().rev().cmp(other.as_bytes().iter().rev()))
    }
}

impl PartialOrd for BitStr<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<core::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for BitStr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (0..self.len).try_for_each(|at| f.write_char(if self.bytes[at / 8] >> (at % 8) & 1 == 1 { '1' } else { '0' }))
    }
}

impl fmt::Debug for BitStr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bits({self})")
    }
}
