//! Replacing some bits of a value where it lies.

use core::ops::Range;

use crate::frame::Span;
use crate::width::load;
use crate::{BitStr, Bits};

const BLOCK_WORDS: usize = 8;

/// Puts `new` in place of the bits at `old`, and `head` over the first bits of the value.
pub(super) fn splice(value: &mut Bits, old: Span, new: BitStr<'_>, (head, head_bits): (u64, u32)) {
    let (start, end) = (old.start as usize, old.end as usize);
    let old_len = value.as_bit_str().len();
    value.rewrite(old_len - (end - start) + new.len(), |bytes| {
        if new.len() != end - start {
            let first = bytes[start / 8];
            move_tail(bytes, end..old_len, start + new.len());
            overwrite(bytes, start / 8 * 8, &[first], start % 8);
        }
        overwrite(bytes, start, new.as_bytes(), new.len());
        overwrite(bytes, 0, &head.to_le_bytes(), head_bits as usize);
    });
}

/// Moves some bits to the bit `to`. What stands beside them in their first and last bytes is lost.
fn move_tail(bytes: &mut [u8], from: Range<usize>, to: usize) {
    // By whole bytes to just above their place, and from there down by the odd bits.
    let odd_bits = from.start.wrapping_sub(to) % 8;
    let (source, target) = (from.start / 8..from.end.div_ceil(8), (to + odd_bits) / 8);
    let end = target + source.len();
    bytes.copy_within(source, target);
    if odd_bits != 0 {
        shift_down(&mut bytes[to / 8..end], odd_bits as u32);
    }
}

/// By 1 to 7 bits. A block's words do not depend on each other, so they are shifted side by side.
fn shift_down(mut bytes: &mut [u8], bits: u32) {
    while let Some(block) = bytes.first_chunk_mut::<{ 8 * BLOCK_WORDS + 1 }>() {
        let word = |at: usize| load(block, 8 * at) >> bits | load(block, 8 * at + 1) << (8 - bits);
        let words: [[u8; 8]; BLOCK_WORDS] = core::array::from_fn(|at| word(at).to_le_bytes());
        block[..8 * BLOCK_WORDS].copy_from_slice(words.as_flattened());
        bytes = &mut bytes[8 * BLOCK_WORDS..];
    }
    for at in 0..bytes.len() {
        bytes[at] = bytes[at] >> bits | bytes.get(at + 1).map_or(0, |next| next << (8 - bits));
    }
}

/// Writes the first `len` bits of `source` over those from the bit `at`.
fn overwrite(bytes: &mut [u8], at: usize, source: &[u8], len: usize) {
    for (number, &byte) in source.iter().enumerate().take(len.div_ceil(8)) {
        let mask = ((1u16 << (len - 8 * number).min(8)) - 1) << (at % 8);
        let masked = (u16::from(byte) << (at % 8) & mask).to_le_bytes();
        for ((slot, mask), bits) in bytes[at / 8 + number..].iter_mut().zip(mask.to_le_bytes()).zip(masked) {
            *slot = *slot & !mask | bits;
        }
    }
}
