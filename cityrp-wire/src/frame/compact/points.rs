//! What a client keeps of the datagrams that it has applied, since later ones give differences from those.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::scalars::Shape;
use super::state::MOST_UNSETTLED;
use super::unpacker::Unpacker;
use crate::frame::datagram::WINDOW;
use crate::frame::{Format, Item, Place};
use crate::{BitReader, BitStr};

/// About what a trail takes besides its rows, with its share of the tree, and a place besides its points and trails.
const TRAIL_BYTES: usize = 64;
const PLACE_BYTES: usize = 400;
/// Old rows are dropped in runs, which costs less than one at a time.
const FEW_ROWS: usize = 8;

/// An entry that was applied.
#[derive(Clone, Copy, Debug)]
struct Point {
    sequence: u64,
    flush: u64,
}

/// One var's numbers, in a row for each point that changed it. A row starts with twice its point's number, plus 1 if the
/// var had a base there.
#[derive(Debug, Default)]
pub(super) struct Trail(Vec<u64>);

impl Trail {
    /// How many rows are of the points up to this one.
    #[inline(always)]
    fn rows_up_to(&self, point: u64, width: usize) -> usize {
        let (mut low, mut high) = (0, self.0.len() / width);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.0[middle * width] >> 1 <= point { (middle + 1, high) } else { (low, middle) };
        }
        low
    }

    /// The var's bases at a point and at the two before it.
    #[inline(always)]
    pub(super) fn bases(&self, point: u64, scalars: usize) -> [Option<&[u64]>; 3] {
        let mut rows = &self.0[..self.rows_up_to(point, scalars + 1) * (scalars + 1)];
        let mut at = |back| {
            let (earlier, row) = rows.split_at(rows.len().checked_sub(scalars + 1)?);
            if row[0] >> 1 == point.wrapping_sub(back) {
                rows = earlier;
            }
            (row[0] & 1 == 1).then_some(&row[1..])
        };
        [at(0), at(1), at(2)]
    }

    /// Adds a row. If that needs room, it first drops those that no point from `oldest` on has a use for.
    #[inline(always)]
    fn add(&mut self, (point, oldest): (u64, u64), shape: &Shape, value: Option<BitReader<'_>>) {
        let width = shape.scalars.len() + 1;
        if self.0.len() + width > self.0.capacity() {
            self.0.drain(..self.rows_up_to(oldest, width).saturating_sub(1) * width);
            self.0.reserve_exact((self.0.len() / 2).max(FEW_ROWS.min(point as usize + 2) * width));
        }
        let start = self.0.len();
        self.0.resize(start + width, 0);
        let has_base = value.is_some_and(|value| shape.read(value, &mut self.0[start + 1..]));
        self.0[start] = point << 1 | u64::from(has_base);
    }

    fn heap_bytes(&self) -> usize {
        self.0.capacity() * size_of::<u64>()
    }
}

/// The points of one place. They count from 1, and 0 stands for how it was before the first.
#[derive(Debug, Default)]
pub(super) struct Past {
    points: Vec<Point>,
    forgotten: u64,
    /// A var that has none is as it was at every point.
    trails: BTreeMap<u16, Trail>,
    heap_bytes: usize,
}

impl Past {
    #[inline(always)]
    fn kept_below(&self, basis: u64) -> usize {
        self.points.partition_point(|point| point.sequence < basis)
    }

    /// The number of the latest point below a basis, and the flushes of that and the two before it if there are as many.
    #[inline(always)]
    pub(super) fn latest_below(&self, basis: u64) -> (u64, Option<[u64; 3]>) {
        let points = &self.points[..self.kept_below(basis)];
        let flushes = points.last_chunk().map(|[third, second, first]| [first.flush, second.flush, third.flush]);
        (self.forgotten + points.len() as u64, flushes)
    }

    #[inline(always)]
    pub(super) fn trail(&self, id: u16) -> Option<&Trail> {
        self.trails.get(&id)
    }

    /// Returns the numbers of the new point and of the oldest that is kept.
    #[inline(always)]
    fn add_point(&mut self, point: Point, least_basis: u64) -> (u64, u64) {
        if self.points.len() == self.points.capacity() {
            let (unused, room) = (self.kept_below(least_basis).saturating_sub(3), self.points.capacity());
            self.points.drain(..unused);
            self.forgotten += unused as u64;
            self.points.reserve_exact((self.points.len() / 2).max(FEW_ROWS));
            self.heap_bytes += (self.points.capacity() - room) * size_of::<Point>();
        }
        self.points.push(point);
        (self.forgotten + self.points.len() as u64, self.forgotten)
    }
}

/// The points of all places, on one lane.
#[derive(Debug, Default)]
pub struct Points {
    /// By place.
    pasts: Vec<Option<Box<Past>>>,
    least_basis: u64,
    heap_bytes: usize,
}

impl Points {
    /// About how much memory they take.
    pub fn heap_bytes(&self) -> usize {
        self.heap_bytes + self.pasts.capacity() * size_of::<Option<Box<Past>>>()
    }

    /// A datagram with a lower basis is stale: what it builds on may be gone.
    pub fn least_basis(&self) -> u64 {
        self.least_basis
    }

    #[inline(always)]
    pub(super) fn of(&self, place: Place) -> Option<&Past> {
        self.pasts.get(place.0 as usize)?.as_deref()
    }

    /// Drops the points of a place that a reliable message has rewritten.
    pub fn forget(&mut self, place: Place) {
        let past = self.pasts.get_mut(place.0 as usize).and_then(Option::take);
        self.heap_bytes -= past.map_or(0, |past| PLACE_BYTES + past.heap_bytes);
    }

    /// Adds a point for each entry of a datagram that is about to be applied. The spans of `items` are of `values`.
    ///
    /// `basis` is 0 unless it is packed, and `held` gives the values as they are before it.
    pub fn record<'h>(
        &mut self,
        (format, unpacker): (&Format, &Unpacker),
        (sequence, flush, basis): (u64, u64, u64),
        (values, items): (&[u8], &[Item]),
        held: impl Fn(Place, u16) -> Option<BitStr<'h>>,
    ) {
        self.least_basis = self.least_basis.max(basis).max(sequence.saturating_sub(WINDOW + MOST_UNSETTLED));
        for entry in items.chunk_by(|_, next| !matches!(next, Item::Group { .. })) {
            let [Item::Group { place, .. }, ref changes @ ..] = *entry else { continue };
            if self.pasts.len() <= place.0 as usize {
                self.pasts.resize_with(place.0 as usize + 1, || None);
            }
            let past = self.pasts[place.0 as usize].get_or_insert_with(|| {
                self.heap_bytes += PLACE_BYTES;
                Box::default()
            });
            let bytes_before = past.heap_bytes;
            let numbers = past.add_point(Point { sequence, flush }, self.least_basis);
            for change in changes {
                let Item::Entry { id, value } = *change else { continue };
                let Some(shape) = unpacker.shapes().get(id) else { continue };
                let trail = past.trails.entry(id).or_default();
                let trail_bytes = trail.heap_bytes();
                if trail.0.is_empty() {
                    past.heap_bytes += TRAIL_BYTES;
                    trail.add((0, 0), shape, held(place, id).map(|bits| bits.reader(format.layout)));
                }
                trail.add(numbers, shape, value.map(|span| span.reader(values, format.layout)));
                past.heap_bytes += trail.heap_bytes() - trail_bytes;
            }
            self.heap_bytes += past.heap_bytes - bytes_before;
        }
    }
}
