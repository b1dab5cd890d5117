//! Remembering edits as they are made, so that their patch needs no search.

use alloc::vec::Vec;

use super::align::Difference;
use super::outline::Outline;
use crate::frame::Span;

/// Past so many, keeping them in order costs more than comparing the values.
const MOST_MARKS: usize = 256;

#[derive(Clone, Copy, Debug)]
struct Mark {
    /// In the value as it is. One that has gone has the index of what followed it.
    index: usize,
    /// 0 if it was inserted: every element takes at least a bit.
    old_bits: u32,
    is_present: bool,
}

/// The elements that have been edited since some moment.
#[derive(Clone, Debug, Default)]
pub struct Trail {
    marks: Vec<Mark>,
    is_whole: bool,
}

impl Trail {
    /// Starts from the value as it is. Until then, a trail knows nothing.
    pub fn restart(&mut self) {
        self.marks.clear();
        self.is_whole = true;
    }

    /// Notes an edit at `index`, which takes out an element of `old_bits` unless that is 0, and may put one in.
    pub fn record(&mut self, index: usize, old_bits: u32, is_present: bool) {
        self.is_whole &= self.marks.len() < MOST_MARKS;
        if !self.is_whole {
            return;
        }
        let at = self.marks.partition_point(|mark| (mark.index, mark.is_present) < (index, true));
        match self.marks.get_mut(at).filter(|mark| mark.index == index && old_bits != 0) {
            Some(mark) => mark.is_present = is_present,
            None => self.marks.insert(at, Mark { index, old_bits, is_present }),
        }
        let (added, removed) = (usize::from(is_present), usize::from(old_bits != 0));
        self.marks[at + 1..].iter_mut().for_each(|mark| mark.index = mark.index + added - removed);
        if !is_present && self.marks[at].old_bits == 0 {
            self.marks.remove(at);
        }
    }

    /// The edits, given the outline of the value that they led to, if all of them are known.
    pub fn differences(&self, outline: &Outline) -> Option<Vec<Difference>> {
        let mut shrinkage = 0u32;
        let difference = |&Mark { index, old_bits, is_present }: &Mark| {
            let new = outline.span(index, is_present.into());
            let start = new.start.wrapping_add(shrinkage);
            shrinkage = shrinkage.wrapping_add(old_bits).wrapping_sub(new.end - new.start);
            let old = (old_bits != 0).then_some(Span { start, end: start + old_bits });
            Difference { index, old, new: is_present.then_some(new) }
        };
        self.is_whole.then(|| self.marks.iter().map(difference).collect())
    }
}
