//! An owned run of bits.

use alloc::boxed::Box;
use core::fmt;

use crate::BitStr;

const INLINE_BYTES: usize = 16;
/// The least room that a rewrite leaves when it allocates.
const SPARE_BYTES: usize = 32;

/// Owned bits, such as one encoded value. Up to 128 of them need no allocation.
#[derive(Clone)]
pub struct Bits(Repr);

#[derive(Clone)]
enum Repr {
    Inline {
        len: u8,
        bytes: Aligned,
    },
    /// The spare bits are zero. They fill more than the last byte only after a `rewrite`.
    Heap {
        spare_bits: u32,
        bytes: Box<[u8]>,
    },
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
            return Self(Repr::Heap { spare_bits: (source.len() * 8 - bits.len) as u32, bytes: source.into() });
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
            Repr::Heap { spare_bits, bytes } => BitStr { bytes, len: bytes.len() * 8 - *spare_bits as usize },
        }
    }

    /// Replaces the bits, in the same allocation if they are as many as before.
    #[inline(always)]
    pub fn assign(&mut self, bits: BitStr<'_>) {
        let same_len = self.as_bit_str().len == bits.len;
        match &mut self.0 {
            Repr::Heap { bytes, .. } if same_len => bytes[..bits.len.div_ceil(8)].copy_from_slice(bits.as_bytes()),
            _ => *self = bits.into(),
        }
    }

    /// Lets `edit` change the bytes, and keeps the first `len` bits of what it leaves. It gets zeros up to a byte past those.
    ///
    /// Some room is kept for the next time, as growing an allocation mostly copies it.
    pub(crate) fn rewrite(&mut self, len: usize, edit: impl FnOnce(&mut [u8])) {
        let (needed, old) = (len.div_ceil(8), self.as_bit_str().as_bytes().len());
        let mut bytes = match &mut self.0 {
            Repr::Heap { bytes, .. } => core::mem::take(bytes).into_vec(),
            Repr::Inline { bytes, .. } => bytes.0.into(),
        };
        let (used, room) = (old.max(needed + 1), needed / 16 + SPARE_BYTES);
        if bytes.len() < used {
            bytes.reserve_exact(needed + room - bytes.len());
            bytes.resize(needed + room, 0);
        }
        edit(&mut bytes[..used]);
        bytes[len / 8] &= !(u8::MAX << (len % 8));
        bytes[len / 8 + 1..used].fill(0);
        if bytes.len() > needed + 2 * room {
            bytes.truncate(needed + room);
        }
        *self = match needed {
            0..=INLINE_BYTES => BitStr { bytes: &bytes, len }.into(),
            _ => Self(Repr::Heap { spare_bits: (8 * bytes.len() - len) as u32, bytes: bytes.into() }),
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
