//! Finding which elements of two values differ, in time that grows only with their size.

use alloc::vec::Vec;
use core::cmp::Ordering;
use core::ops::Range;

use super::outline::Elements;
use super::shape::compare_bits;
use crate::BitReader;
use crate::frame::Span;

/// Two lists are taken to be in step again where so many bits agree. Fewer would agree by chance.
const AGREEING_BITS: u32 = 48;
/// A run of removed elements is still recognized beside so many new ones, and the other way round.
const MOST_MIXED: usize = 3;

/// An element that is removed, inserted or changed. Made one after another, such edits turn one value into another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    /// Its position, once the edits before it have been made.
    pub index: usize,
    /// Its bits in the old value, unless it is inserted.
    pub old: Option<Span>,
    /// Its bits in the new value, unless it is removed.
    pub new: Option<Span>,
}

/// The differences between two values of one sequence. A pair that is changed keeps its key.
pub fn align(old: Elements<'_>, new: Elements<'_>) -> Vec<Difference> {
    let mut alignment = Alignment { old, new, found: Vec::new() };
    if old.sequence.key.is_some() {
        alignment.merge()
    } else {
        alignment.follow()
    }
    alignment.found
}

struct Alignment<'a> {
    old: Elements<'a>,
    new: Elements<'a>,
    found: Vec<Difference>,
}

impl Alignment<'_> {
    fn is_same(&self, old: usize, new: usize) -> bool {
        compare_bits(self.old.get(old), self.new.get(new)).is_eq()
    }

    fn add(&mut self, index: usize, old: Option<usize>, has_new: bool) {
        let (old, new) =
            (old.map(|old| self.old.outline.span(old, 1)), has_new.then(|| self.new.outline.span(index, 1)));
        self.found.push(Difference { index, old, new });
    }

    /// For pairs, which ascend by key.
    fn merge(&mut self) {
        let (mut old, mut new) = (0, 0);
        loop {
            let order = match (old < self.old.outline.count(), new < self.new.outline.count()) {
                (true, true) if self.is_same(old, new) => {
                    (old, new) = (old + 1, new + 1);
                    continue;
                }
                (true, true) => self.old.sequence.compare_keys(self.old.key(old), self.new.key(new)),
                (true, false) => Ordering::Less,
                (false, true) => Ordering::Greater,
                (false, false) => return,
            };
            self.add(new, order.is_le().then_some(old), order.is_ge());
            (old, new) = (old + usize::from(order.is_le()), new + usize::from(order.is_ge()));
        }
    }

    /// For items: it follows both lists while they agree, and then looks for the nearest place where they do again.
    fn follow(&mut self) {
        let (mut old, mut new) = (0..self.old.outline.count(), 0..self.new.outline.count());
        self.pass_same(&mut old, &mut new);
        while !old.is_empty() && !new.is_empty() && self.is_same(old.end - 1, new.end - 1) {
            (old.end, new.end) = (old.end - 1, new.end - 1);
        }
        while !old.is_empty() || !new.is_empty() {
            let (removed, added) = self.next_agreement(&old, &new).unwrap_or((old.len(), new.len()));
            for offset in 0..removed.max(added) {
                let (from, index) = ((offset < removed).then_some(old.start + offset), new.start + offset.min(added));
                if !from.is_some_and(|from| offset < added && self.is_same(from, index)) {
                    self.add(index, from, offset < added);
                }
            }
            (old.start, new.start) = (old.start + removed, new.start + added);
            self.pass_same(&mut old, &mut new);
        }
    }

    fn pass_same(&self, old: &mut Range<usize>, new: &mut Range<usize>) {
        while old.start < old.end && new.start < new.end && self.is_same(old.start, new.start) {
            (old.start, new.start) = (old.start + 1, new.start + 1);
        }
    }

    /// How many elements of each come before that. It tries a fixed number of places for each element that it passes.
    fn next_agreement(&self, old: &Range<usize>, new: &Range<usize>) -> Option<(usize, usize)> {
        let agrees = |&(removed, added): &(usize, usize)| {
            removed < old.len() && added < new.len() && self.agrees_at(old.start + removed, new.start + added)
        };
        (1..old.len().max(new.len())).find_map(|far| {
            let shifts = (0..far.min(MOST_MIXED + 1)).flat_map(|near| [(far, near), (near, far)]);
            [(far, far)].into_iter().chain(shifts).find(agrees)
        })
    }

    fn agrees_at(&self, old: usize, new: usize) -> bool {
        let left = |list: &Elements<'_>, index| list.outline.start(list.outline.count()) - list.outline.start(index);
        let bits = AGREEING_BITS.min(left(&self.old, old)).min(left(&self.new, new));
        let word = |value: &BitReader<'_>, start: u32| value.peek_at(start as usize) << (u64::BITS - bits);
        word(&self.old.value, self.old.outline.start(old)) == word(&self.new.value, self.new.outline.start(new))
            && self.is_same(old, new)
    }
}
