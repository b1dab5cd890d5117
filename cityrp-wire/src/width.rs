//! How many bits a number needs.

/// The most bits that one load or store moves at any offset within a byte.
pub(crate) const WORD_BITS: u32 = 56;

/// The fewest bits that hold `value` unsigned; 1 for zero.
#[inline]
pub const fn unsigned_bits(value: u64) -> u32 {
    u64::BITS - (value | 1).leading_zeros()
}

/// The fewest bits that hold `value` in two's complement; 1 for 0 and -1.
#[inline]
pub const fn signed_bits(value: i64) -> u32 {
    u64::BITS + 1 - (value ^ (value >> 63)).leading_zeros()
}

/// The bits of an index into `count` things. Never zero, so that no list is free to send.
#[inline]
pub const fn index_bits(count: usize) -> u32 {
    unsigned_bits(count.saturating_sub(1) as u64)
}

/// The low `bits` bits set, for `bits` below 64. A table beats a shift on baseline x86-64.
#[inline(always)]
pub(crate) const fn mask(bits: u32) -> u64 {
    const MASKS: &[u64; 64] = &{
        let mut masks = [0; 64];
        let mut bits = 0;
        while bits < 64 {
            masks[bits] = (1 << bits) - 1;
            bits += 1;
        }
        masks
    };
    MASKS[bits as usize & 63]
}

/// On baseline x86-64 a multiplication beats a shift by a variable.
const FACTORS: &[u64; 8] = &[1, 2, 4, 8, 16, 32, 64, 128];

/// `word << bits`, for `bits` below 8.
#[inline(always)]
pub(crate) fn shift_left(word: u64, bits: u32) -> u64 {
    word.wrapping_mul(FACTORS[bits as usize % 8])
}

/// As [`shift_left`], and the bits that are shifted out.
#[inline(always)]
pub(crate) fn shift_left_wide(word: u64, bits: u32) -> (u64, u64) {
    let wide = u128::from(word) * u128::from(FACTORS[bits as usize % 8]);
    (wide as u64, (wide >> 64) as u64)
}

/// The eight bytes from `at`, little-endian, if they are all there.
#[inline(always)]
pub(crate) fn whole_word(bytes: &[u8], at: usize) -> Option<u64> {
    bytes.get(at..at.wrapping_add(8))?.first_chunk().copied().map(u64::from_le_bytes)
}

/// The eight bytes from `at`, little-endian, with zeros for those past the end.
#[inline(always)]
pub(crate) fn load(bytes: &[u8], at: usize) -> u64 {
    whole_word(bytes, at).unwrap_or_else(|| load_tail(bytes, at))
}

#[cold]
#[inline(never)]
fn load_tail(bytes: &[u8], at: usize) -> u64 {
    short_word(bytes.get(at..).unwrap_or_default())
}

/// Fewer than eight bytes, little-endian. Loads that overlap need no loop.
#[inline(always)]
pub(crate) fn short_word(bytes: &[u8]) -> u64 {
    let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&low), Some(&high)) => {
            u64::from(u32::from_le_bytes(low)) | u64::from(u32::from_le_bytes(high)) << (8 * (bytes.len() - 4))
        }
        _ if bytes.is_empty() => 0,
        _ => byte(0) | byte(bytes.len() / 2) | byte(bytes.len() - 1),
    }
}

/// At least [`WORD_BITS`] bits from the bit `position`. Those past the end mean nothing.
#[inline(always)]
pub(crate) fn peek(bytes: &[u8], position: usize) -> u64 {
    load_loosely(bytes, position / 8) >> (position % 8)
}

/// As [`load`], but the bytes past the end mean nothing.
#[inline(always)]
pub(crate) fn load_loosely(bytes: &[u8], at: usize) -> u64 {
    match (whole_word(bytes, at), bytes.last_chunk()) {
        (Some(word), _) => word,
        (None, Some(&last)) => u64::from_le_bytes(last) >> (8 * (at.wrapping_sub(bytes.len()) % 8)),
        (None, None) => load_tail(bytes, at),
    }
}

/// The 64 bits from the bit `position`. Those past the end mean nothing.
#[inline(always)]
pub(crate) fn peek_wide(bytes: &[u8], position: usize) -> u64 {
    match (whole_word(bytes, position / 8), bytes.get(position / 8 + 8)) {
        (Some(low), Some(&high)) => ((u128::from(high) << 64 | u128::from(low)) >> (position % 8)) as u64,
        _ => peek(bytes, position),
    }
}
