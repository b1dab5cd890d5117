//! An owned run of bits.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;

use crate::BitStr;

const INLINE_BYTES: usize = 16;

/// Owned bits, such as one encoded value. Up to 128 of them need no allocation.
#[derive(Clone)]
pub struct Bits(Repr);

#[derive(Clone)]
enum Repr {
    Inline { len: u8, bytes: Aligned },
    Heap { spare_bits: u8, bytes: Box<[u8]> },
}

/// Aligned so that moving a value copies whole words.
#[derive(Clone)]
#[repr(align(8))]
struct Aligned([u8; INLINE_BYTES]);

impl Bits {
    /// `word` has no bits above its first `len`.
    #[inline(always)]
    pub(crate) fn from_word(word: u64, len: u8) -> Self {
        Self(Repr::Inline { len, bytes: Aligned(u128::from(word).to_le_bytes()) })
    }

    #[inline(never)]
    fn from_long(bits: BitStr<'_>) -> Self {
        let source = bits.as_bytes();
        if source.len() > INLINE_BYTES {
            return Self(Repr::Heap { spare_bits: (source.len() * 8 - bits.len) as u8, bytes: source.into() });
        }
        let mut bytes = [0; INLINE_BYTES];
        bytes[..source.len()].copy_from_slice(source);
        Self(Repr::Inline { len: bits.len as u8, bytes: Aligned(bytes) })
    }

    /// The bits, borrowed.
    #[inline(always)]
    pub fn as_bit_str(&self) -> BitStr<'_> {
        match &self.0 {
            Repr::Inline { len, bytes: Aligned(bytes) } => BitStr { bytes, len: usize::from(*len) },
            Repr::Heap { spare_bits, bytes } => BitStr { bytes, len: bytes.len() * 8 - usize::from(*spare_bits) },
        }
    }

    /// Replaces the bits, in the same allocation if they are as many as before.
    #[inline(always)]
    pub fn assign(&mut self, bits: BitStr<'_>) {
        let same_len = self.as_bit_str().len == bits.len;
        match &mut self.0 {
            Repr::Heap { bytes, .. } if same_len => bytes.copy_from_slice(bits.as_bytes()),
            _ => *self = bits.into(),
        }
    }

    /// Lets `edit` change the bytes, in the same allocation, and keeps the first `len` bits of what it leaves.
    pub(crate) fn rewrite(&mut self, len: usize, edit: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = match &mut self.0 {
            Repr::Heap { bytes, .. } => core::mem::take(bytes).into_vec(),
            Repr::Inline { .. } => self.as_bit_str().as_bytes().into(),
        };
        edit(&mut bytes);
        bytes.truncate(len.div_ceil(8));
        let spare_bits = (8 * bytes.len() - len) as u8;
        bytes.last_mut().into_iter().for_each(|last| *last &= u8::MAX >> spare_bits);
        *self = match bytes.len() {
            0..=INLINE_BYTES => BitStr { bytes: &bytes, len }.into(),
            _ => Self(Repr::Heap { spare_bits, bytes: bytes.into() }),
        };
    }
}

impl From<BitStr<'_>> for Bits {
    #[inline(always)]
    fn from(bits: BitStr<'_>) -> Self {
        match bits.as_word() {
            Some(word) => Self::from_word(word, bits.len as u8),
            None => Self::from_long(bits),
        }
    }
}

impl Default for Bits {
    fn default() -> Self {
        BitStr::default().into()
    }
}

impl PartialEq for Bits {
    fn eq(&self, other: &Self) -> bool {
        self.as_bit_str() == other.as_bit_str()
    }
}

impl Eq for Bits {}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_bit_str().fmt(f)
    }
}
