//! One place as of a basis: its last three points, and the numbers of its vars at those.

use alloc::vec::Vec;
use core::hint::black_box;

use super::scalars::{MOST_SCALARS, Shape};
use crate::BitReader;

/// What an entry has made of one scalar.
#[derive(Clone, Copy, Debug)]
pub(super) struct Change {
    number: u64,
    id: u16,
    has_base: bool,
}

impl Change {
    /// Adds one for each scalar of a var that now has this value.
    #[inline(always)]
    pub(super) fn list((id, shape): (u16, &Shape), value: Option<BitReader<'_>>, changes: &mut Vec<Self>) {
        let (start, mut value) = (changes.len(), value.map(|value| shape.open(value)));
        for scalar in &shape.scalars {
            let Some(number) = value.as_mut().and_then(|value| scalar.read(value)) else {
                changes.truncate(start);
                return changes.resize(start + shape.scalars.len(), Self { number: 0, id, has_base: false });
            };
            changes.push(Self { number, id, has_base: true });
        }
    }
}

/// One scalar of a var that an entry has changed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trail {
    /// At `point` and at the two points before it. The first has stood ever since.
    numbers: [u64; 3],
    point: u64,
    has_base: [bool; 3],
    id: u16,
}

/// Three values from the latest back, as they are `age` points later.
#[inline(always)]
fn aged<T: Copy>([first, second, third]: [T; 3], age: u64) -> [T; 3] {
    match age {
        0 => [first, second, third],
        1 => [first, first, second],
        _ => [first; 3],
    }
}

impl Trail {
    /// Its numbers at a point and at the two before it, and whether its var had a base at each.
    #[inline(always)]
    pub(super) fn at(&self, point: u64) -> ([u64; 3], [bool; 3]) {
        (aged(self.numbers, point - self.point), aged(self.has_base, point - self.point))
    }

    #[inline(always)]
    fn follow(&mut self, point: u64, change: Change) {
        let ([first, second, _], [had_first, had_second, _]) = self.at(point - 1);
        (self.numbers, self.has_base) = ([change.number, first, second], [change.has_base, had_first, had_second]);
        self.point = point;
    }
}

/// A place's points count from 1, and 0 stands for how it was before the first.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Latest {
    pub(super) point: u64,
    /// Of that point and of the two before it.
    flushes: [u64; 3],
}

#[derive(Debug, Default)]
pub(super) struct Past {
    latest: Latest,
    /// By var and scalar. A var that has none is as it was at every point.
    trails: Vec<Trail>,
}

impl Past {
    #[inline(always)]
    pub(super) fn latest(&self) -> Latest {
        self.latest
    }

    /// Brings it into the processor's cache.
    #[inline(always)]
    pub(super) fn preload(&self) {
        self.trails.iter().for_each(|trail| _ = black_box(trail.id));
    }

    /// Those of the last three points, if there are as many.
    #[inline(always)]
    pub(super) fn flushes(&self) -> Option<[u64; 3]> {
        (self.latest.point >= 3).then_some(self.latest.flushes)
    }

    /// Where the trails of a var are or would be, given that those before `from` are of lower ones.
    #[inline(always)]
    fn find(&self, id: u16, from: usize) -> usize {
        match &self.trails[from..] {
            [first, rest @ ..] if first.id < id => from + 1 + rest.partition_point(|trail| trail.id < id),
            _ => from,
        }
    }

    /// The trails of a var. Ids ascend from call to call, and `next` starts at 0.
    #[inline(always)]
    pub(super) fn trails(&self, (id, shape): (u16, &Shape), next: &mut usize) -> Option<&[Trail]> {
        *next = self.find(id, *next);
        let trails = self.trails.get(*next..*next + shape.scalars.len())?;
        trails.first().filter(|first| first.id == id)?;
        *next += trails.len();
        Some(trails)
    }

    /// Takes new trails, whose ids ascend.
    pub(super) fn adopt(&mut self, trails: &[Trail]) {
        self.trails.reserve_exact(trails.len());
        self.trails.extend_from_slice(trails);
        self.trails.sort_by_key(|trail| trail.id);
    }

    /// Moves on to its next point, and adds the trails that this changes to `replaced`.
    #[inline(always)]
    pub(super) fn advance(&mut self, flush: u64, changes: &[Change], replaced: &mut Vec<Trail>) {
        let Latest { point, flushes: [first, second, _] } = self.latest;
        self.latest = Latest { point: point + 1, flushes: [flush, first, second] };
        let mut next = 0;
        for &change in changes {
            next = self.find(change.id, next) + 1;
            let trail = &mut self.trails[next - 1];
            replaced.push(*trail);
            trail.follow(point + 1, change);
        }
    }

    /// Takes back its last [`advance`](Self::advance).
    pub(super) fn retreat(&mut self, latest: Latest, replaced: &[Trail]) {
        self.latest = latest;
        let mut next = 0;
        for &trail in replaced {
            next = self.find(trail.id, next) + 1;
            self.trails[next - 1] = trail;
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.trails.capacity() * size_of::<Trail>()
    }
}

/// The trails of a var that has had this value at every point.
#[inline(always)]
pub(super) fn resting((id, shape): (u16, &Shape), value: Option<BitReader<'_>>) -> impl Iterator<Item = Trail> {
    let mut numbers = [0; MOST_SCALARS];
    let has_base = [value.is_some_and(|value| shape.read(value, &mut numbers)); 3];
    (0..shape.scalars.len()).map(move |at| Trail { numbers: [numbers[at]; 3], point: 0, has_base, id })
}
