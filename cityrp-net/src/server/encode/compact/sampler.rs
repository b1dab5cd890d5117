//! Which groups of a list are learned from, so that a large flush costs no more than a small one.

use cityrp_wire::frame::Place;

/// The first lessons take more, so that a short game gets its codes soon.
const FIRST_LESSONS: u64 = 32;
const FIRST_SAMPLES: u32 = 128;
const LATER_SAMPLES: u32 = 32;

/// Takes one in so many, with the end of the list as one more.
#[derive(Debug)]
pub(super) struct Sampler {
    stride: u32,
    wait: u32,
    next_place: u32,
}

impl Sampler {
    /// `None` if there are no groups. Each lesson starts at another one.
    pub(super) fn new(groups: u32, lesson: u64) -> Option<Self> {
        let stride = groups.div_ceil(if lesson <= FIRST_LESSONS { FIRST_SAMPLES } else { LATER_SAMPLES });
        Some(Self { stride, wait: lesson.checked_rem(stride.into())? as u32, next_place: 0 })
    }

    /// Moves on to the next group. Returns its gap if it is to be counted.
    #[inline(always)]
    pub(super) fn take(&mut self, place: Place) -> Option<u32> {
        let gap = place.0 + 1 - core::mem::replace(&mut self.next_place, place.0 + 1);
        let is_taken = self.wait == 0;
        self.wait = if is_taken { self.stride - 1 } else { self.wait - 1 };
        is_taken.then_some(gap)
    }

    pub(super) fn takes_end(&self) -> bool {
        self.wait == 0
    }
}
