//! Where the elements of a value lie, so that any of them can be reached at once.

use alloc::vec::Vec;

use super::shape::{Sequence, compare_bits};
use super::splice::splice;
use crate::frame::Span;
use crate::{BitReader, BitStr, Bits};

/// The positions of the elements in one value of a [`Sequence`].
#[derive(Clone, Debug, PartialEq)]
pub struct Outline(Starts);

#[derive(Clone, Debug, PartialEq)]
enum Starts {
    Even {
        first: u32,
        stride: u32,
        count: u32,
    },
    /// With the end of the last.
    Listed(Vec<u32>),
}

impl Outline {
    /// `value` has been checked. `None` if it is an `auto` that is no table.
    pub fn of(sequence: Sequence<'_>, mut value: BitReader<'_>) -> Option<Self> {
        let mut cursor = sequence.open(&mut value).ok()?;
        let first = value.position as u32;
        if let Some((count, stride)) = cursor.left.zip(cursor.stride) {
            return Some(Self(Starts::Even { first, stride: stride as u32, count: count as u32 }));
        }
        let mut starts = Vec::with_capacity(cursor.left.unwrap_or(0) + 1);
        starts.push(first);
        while cursor.has_next(&value) {
            cursor.pass(1, &mut value).ok()?;
            starts.push(value.position as u32);
        }
        Some(Self(Starts::Listed(starts)))
    }

    /// The number of elements.
    #[inline]
    pub fn count(&self) -> usize {
        match &self.0 {
            Starts::Even { count, .. } => *count as usize,
            Starts::Listed(starts) => starts.len() - 1,
        }
    }

    /// Where an element starts, or with `count` where the last ends.
    #[inline]
    pub(super) fn start(&self, index: usize) -> u32 {
        match &self.0 {
            Starts::Even { first, stride, .. } => first + index as u32 * stride,
            Starts::Listed(starts) => starts[index],
        }
    }

    /// The bits of `removed` elements from `index` on.
    #[inline]
    pub fn span(&self, index: usize, removed: usize) -> Span {
        Span { start: self.start(index), end: self.start(index + removed) }
    }

    /// Edits the value that this is the outline of, and follows.
    ///
    /// At `index` it takes an element out if `removes`, and puts `element` in unless that is empty. The caller has made
    /// sure that the codec allows this.
    pub fn splice(&mut self, sequence: Sequence<'_>, value: &mut Bits, at: (usize, bool), element: BitStr<'_>) {
        let (index, removed, added) = (at.0, usize::from(at.1), usize::from(!element.is_empty()));
        let old = self.span(index, removed);
        splice(value, old, element, sequence.head(self.count() - removed + added));
        match &mut self.0 {
            Starts::Even { count, .. } => *count = *count - removed as u32 + added as u32,
            Starts::Listed(starts) => {
                match (removed, added) {
                    (0, 1) => starts.insert(index, old.start),
                    (1, 0) => _ = starts.remove(index),
                    _ => {}
                }
                let growth = (element.len() as u32).wrapping_sub(old.end - old.start);
                if growth != 0 {
                    starts[index + added..].iter_mut().for_each(|start| *start = start.wrapping_add(growth));
                }
            }
        }
    }
}

/// A value with its outline.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Elements<'a> {
    pub sequence: Sequence<'a>,
    pub value: BitReader<'a>,
    pub outline: &'a Outline,
}

impl<'a> Elements<'a> {
    /// The element at an index below the count.
    #[inline]
    pub fn get(&self, index: usize) -> BitReader<'a> {
        self.outline.span(index, 1).reader(self.value.bytes, self.value.layout())
    }

    /// Whether the element at `index` is this one.
    pub fn holds(&self, index: usize, element: BitStr<'_>) -> bool {
        compare_bits(self.get(index), element.reader(self.value.layout())).is_eq()
    }

    pub(super) fn key(&self, index: usize) -> BitReader<'a> {
        let element = self.get(index);
        self.sequence.split(element).map_or(element, |(key, _)| key)
    }

    /// The index of the pair that has `key`, or else where that would go. The keys are in a writer's order.
    pub fn find(&self, key: BitReader<'_>) -> Result<usize, usize> {
        let (mut low, mut high) = (0, self.outline.count());
        while low < high {
            let middle = low.midpoint(high);
            match self.sequence.compare_keys(self.key(middle), key) {
                core::cmp::Ordering::Less => low = middle + 1,
                core::cmp::Ordering::Equal => return Ok(middle),
                core::cmp::Ordering::Greater => high = middle,
            }
        }
        Err(low)
    }
}
