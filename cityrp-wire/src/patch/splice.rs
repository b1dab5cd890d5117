//! Replacing some bits of a value where it lies.

use alloc::vec::Vec;

use crate::frame::Span;
use crate::{BitStr, Bits};

/// Puts `new` in place of the bits at `old`, and `head` over the first bits of the value.
pub(super) fn splice(value: &mut Bits, old: Span, new: BitStr<'_>, (head, head_bits): (u64, u32)) {
    let (start, end) = (old.start as usize, old.end as usize);
    let len = value.as_bit_str().len() - (end - start) + new.len();
    value.rewrite(len, |bytes| {
        if new.len() != end - start {
            let first = bytes.get(start / 8).copied().unwrap_or(0);
            move_tail(bytes, end, start + new.len());
            overwrite(bytes, start / 8 * 8, &[first], start % 8);
        }
        overwrite(bytes, start, new.as_bytes(), new.len());
        overwrite(bytes, 0, &head.to_le_bytes(), head_bits as usize);
    });
}

/// Moves all from the bit `from` on to the bit `to`. What stands before `to` in its byte is lost.
fn move_tail(bytes: &mut Vec<u8>, from: usize, to: usize) {
    // By whole bytes to just above its place, and from there down by the odd bits.
    let odd_bits = from.wrapping_sub(to) % 8;
    let (source, target) = (from / 8..bytes.len(), (to + odd_bits) / 8);
    let end = target + source.len();
    bytes.reserve_exact(end.saturating_sub(bytes.len()));
    bytes.resize(end.max(bytes.len()), 0);
    bytes.copy_within(source, target);
    bytes.truncate(end);
    if odd_bits != 0 {
        shift_down(&mut bytes[to / 8..], odd_bits as u32);
    }
}

/// By 1 to 7 bits.
fn shift_down(bytes: &mut [u8], bits: u32) {
    let (words, rest) = bytes.as_chunks_mut::<8>();
    let shifted = |word: [u8; 8], next: u64| (u64::from_le_bytes(word) >> bits | next << (64 - bits)).to_le_bytes();
    for at in 1..words.len() {
        words[at - 1] = shifted(words[at - 1], u64::from_le_bytes(words[at]));
    }
    if let Some(last) = words.last_mut() {
        *last = shifted(*last, rest.first().map_or(0, |&next| next.into()));
    }
    for at in 0..rest.len() {
        rest[at] = rest[at] >> bits | rest.get(at + 1).map_or(0, |next| next << (8 - bits));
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
