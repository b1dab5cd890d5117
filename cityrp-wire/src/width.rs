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

/// The eight bytes from `at`, little-endian, with zeros for those past the end.
#[inline(always)]
pub(crate) fn load(bytes: &[u8], at: usize) -> u64 {
    match bytes.get(at..).and_then(<[u8]>::first_chunk) {
        Some(chunk) => u64::from_le_bytes(*chunk),
        None => load_tail(bytes, at),
    }
}

#[inline]
fn load_tail(bytes: &[u8], at: usize) -> u64 {
    let tail = bytes.get(at..).unwrap_or_default();
    match bytes.last_chunk() {
        Some(last) if !tail.is_empty() => u64::from_le_bytes(*last) >> (64 - 8 * tail.len()),
        _ => tail.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}
