//! Canonical prefix codes.

use alloc::boxed::Box;
use alloc::collections::BinaryHeap;
use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Reverse;

use crate::frame::out::golomb_field;
use crate::frame::{Fields, Out};
use crate::width::mask;
use crate::{BitReader, DecodeError, Fault};

/// The symbol that says: what follows is written as if there were no code.
pub(super) const ESCAPE: u16 = 0;
pub(super) const MOST_SYMBOLS: usize = 256;
/// Every symbol is below this, so it shares 16 bits with a length.
pub(super) const SYMBOL_LIMIT: usize = 1 << (16 - LENGTH_BITS);
/// Few enough that one look in a table reads any word.
const LONGEST_WORD: u8 = 10;
const SHORT_WORD: u32 = 7;
const LENGTH_BITS: u32 = 4;

/// Symbols that ascend, each with the length of its word.
pub(super) type Lengths = Vec<(u16, u8)>;

fn with_length(number: u16, length: u8) -> u16 {
    number << LENGTH_BITS | u16::from(length)
}

#[inline(always)]
fn without_length(entry: u16) -> (u16, u32) {
    (entry >> LENGTH_BITS, u32::from(entry) % (1 << LENGTH_BITS))
}

#[derive(Clone, Debug)]
pub(super) struct PrefixCode {
    /// By symbol, its word in stream order with its length, or 0.
    words: Box<[u16]>,
    /// By the next bits of the stream, a symbol with its length.
    symbols: Box<[u16]>,
}

impl PrefixCode {
    /// `None` unless every run of bits starts with just one word.
    pub(super) fn new(lengths: &[(u16, u8)]) -> Option<Self> {
        let share =
            |&(_, length): &(u16, u8)| (1..=LONGEST_WORD).contains(&length).then(|| 1u32 << (LONGEST_WORD - length));
        lengths.iter().map(share).sum::<Option<u32>>().filter(|&shares| shares == 1 << LONGEST_WORD)?;
        let longest = lengths.iter().map(|&(_, length)| length).max()?;
        let (mut words, mut symbols) = (vec![0; usize::from(lengths.last()?.0) + 1], vec![0; 1 << longest]);
        let mut next = 0u16;
        for length in 1..=longest {
            next <<= 1;
            for &(symbol, _) in lengths.iter().filter(|(_, own)| *own == length) {
                let word = next.reverse_bits() >> (16 - length);
                words[usize::from(symbol)] = with_length(word, length);
                symbols[word.into()..].iter_mut().step_by(1 << length).for_each(|it| *it = with_length(symbol, length));
                next += 1;
            }
        }
        Some(Self { words: words.into(), symbols: symbols.into() })
    }

    pub(super) fn heap_bytes(&self) -> usize {
        size_of_val(&*self.words) + size_of_val(&*self.symbols)
    }

    /// A symbol's word with its length, which is 0 if it has none.
    #[inline(always)]
    pub(super) fn word(&self, symbol: usize) -> (u64, u32) {
        let (word, length) = without_length(self.words.get(symbol).copied().unwrap_or(0));
        (word.into(), length)
    }

    /// Returns whether the symbol has a word. If not, it writes the escape.
    #[inline(always)]
    pub(super) fn write_or_escape(&self, symbol: u16, out: &mut Out) -> bool {
        let own = self.word(symbol.into());
        let (word, length) = if own.1 == 0 { self.word(ESCAPE.into()) } else { own };
        out.uint(word as u32, length);
        own.1 != 0 && symbol != ESCAPE
    }

    /// The symbol that these bits of a stream start with, and the length of its word.
    #[inline(always)]
    pub(super) fn symbol_in(&self, bits: u64) -> (u16, u32) {
        let look_up = |bits: u64| without_length(self.symbols[bits as usize & (self.symbols.len() - 1)]);
        // Most words are short, and so most of the table stays out of the cache.
        match look_up(bits & mask(SHORT_WORD)) {
            short @ (_, ..=SHORT_WORD) => short,
            _ => look_up(bits),
        }
    }

    #[inline(always)]
    pub(super) fn read(&self, reader: &mut BitReader<'_>) -> Result<u16, DecodeError> {
        let (symbol, length) = self.symbol_in(reader.peek_at(reader.position()));
        reader.skip(length as usize).map(|()| symbol)
    }

    /// The highest symbol.
    pub(super) fn last(&self) -> usize {
        self.words.len() - 1
    }

    /// Writes the code itself.
    pub(super) fn describe(&self, out: &mut Out) {
        let used = || (0..).zip(&self.words).filter(|(_, word)| **word != 0);
        out.golomb(used().count() as u32 - 1, 0);
        let mut next = 0;
        for (symbol, &word) in used() {
            let (gap, gap_bits) = golomb_field(symbol - core::mem::replace(&mut next, symbol + 1), 0);
            out.long(gap | u64::from(without_length(word).1) << gap_bits, gap_bits + LENGTH_BITS);
        }
    }

    /// Reads what [`describe`](Self::describe) wrote. Its symbols must be below `limit`.
    pub(super) fn read_description(limit: usize, fields: &mut Fields<'_, '_>) -> Result<Self, DecodeError> {
        let start = fields.reader;
        let count = Some(fields.count(1)?).filter(|&count| count as usize <= MOST_SYMBOLS);
        let (mut lengths, mut next) = (Lengths::new(), 0);
        for _ in 0..count.ok_or(start.error(Fault::TooLong))? {
            let at = fields.reader;
            let symbol = Some(next + fields.golomb(0)?).filter(|&symbol| (symbol as usize) < limit);
            let symbol = symbol.ok_or(at.error(Fault::OutOfRange))?;
            fields.note("symbol", at.position(), symbol.into());
            lengths.push((symbol as u16, fields.uint("word length", LENGTH_BITS)? as u8));
            next = symbol + 1;
        }
        Self::new(&lengths).ok_or(start.error(Fault::BadCodebook))
    }
}

/// The lengths that take about the fewest bits, for 2 to [`MOST_SYMBOLS`] symbols that each come so often.
pub(super) fn best_lengths(counts: &[(u16, u32)]) -> Lengths {
    // Huffman's method gives rare symbols words that are too long, so they count as less rare until it does not.
    let mut least = (counts.iter().map(|&(_, count)| u64::from(count)).sum::<u64>() >> LONGEST_WORD).max(1);
    loop {
        let depths = huffman_depths(counts.iter().map(|&(_, count)| u64::from(count).max(least)));
        if depths.iter().all(|&depth| depth <= LONGEST_WORD) {
            return counts.iter().zip(depths).map(|(&(symbol, _), depth)| (symbol, depth)).collect();
        }
        least += least.div_ceil(2);
    }
}

/// Of the leaves, and after them of the inner nodes.
fn huffman_depths(weights: impl Iterator<Item = u64>) -> Vec<u8> {
    let mut roots: BinaryHeap<_> = weights.zip(0..).map(Reverse).collect();
    let mut parents = vec![0; roots.len()];
    while let (Some(Reverse((light, first))), Some(Reverse((heavy, second)))) = (roots.pop(), roots.pop()) {
        (parents[first], parents[second]) = (parents.len(), parents.len());
        roots.push(Reverse((light + heavy, parents.len())));
        parents.push(0);
    }
    let mut depths = vec![0; parents.len()];
    (0..parents.len() - 1).rev().for_each(|node| depths[node] = depths[parents[node]] + 1);
    depths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_that_would_need_long_words_still_make_a_code() {
        for symbols in [2, 3, 31, MOST_SYMBOLS as u16] {
            let counts: Vec<_> = (0..symbols).map(|symbol| (3 * symbol, 1 << (symbol % 32))).collect();
            let (code, mut out) = (PrefixCode::new(&best_lengths(&counts)).unwrap(), Out::default());
            counts.iter().for_each(|&(symbol, _)| _ = code.write_or_escape(symbol, &mut out));
            let mut reader = out.as_bit_str().reader(crate::Layout::DEFAULT);
            counts.iter().for_each(|&(symbol, _)| assert_eq!(code.read(&mut reader), Ok(symbol)));
            assert_eq!(reader.remaining(), 0);
        }
    }

    #[test]
    fn lengths_that_leave_a_hole_or_overlap_make_none() {
        assert!(PrefixCode::new(&[(0, 1), (1, 2), (5, 2)]).is_some());
        for lengths in [&[(0, 1)][..], &[(0, 1), (1, 2)], &[(0, 1), (1, 1), (2, 1)], &[(0, 0)], &[(0, 1), (1, 11)]] {
            assert!(PrefixCode::new(lengths).is_none(), "{lengths:?}");
        }
    }
}
