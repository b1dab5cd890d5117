//! What a scalar's numbers at three earlier flushes lead one to expect of it now.

use super::steps::Steps;
use crate::scalar::sign_extend;

/// A warm entry's oldest point is at most so many flushes back, which keeps products small.
const MOST_FLUSHES: u64 = 64;
/// The factors are in 256ths.
const FACTOR_BITS: u32 = 8;

/// The flushes between a warm entry and its three points.
#[derive(Clone, Copy, Debug)]
pub struct Spans {
    /// From the second point to the first, and from the third to the second.
    near: i32,
    far: i32,
    speed_factor: i32,
    bend_factor: i32,
}

impl Spans {
    /// The points are flushes, the latest first. `None` if an entry in `flush` cannot be warm by them.
    #[inline]
    pub fn new(flush: u64, [first, second, third]: [u64; 3]) -> Option<Self> {
        let is_usable = third < second && second < first && first < flush && flush - third <= MOST_FLUSHES;
        is_usable.then(|| {
            let [ahead, near, far] = [flush - first, first - second, second - third].map(|span| span as i32);
            Self {
                near,
                far,
                speed_factor: (ahead << FACTOR_BITS) / near,
                bend_factor: ((ahead * (ahead + near)) << FACTOR_BITS) / (near * far * (near + far)),
            }
        })
    }

    /// A past that makes the guesses of a Packed follow the line and the parabola through a scalar's numbers.
    #[inline(always)]
    pub(super) fn project(self, id: u16, bits: u8, [first, second, third]: [u64; 3]) -> Steps {
        let step = |to: u64, from: u64| i128::from(sign_extend(to.wrapping_sub(from), bits.into()));
        let scale =
            |step: i128, factor: i32| ((step * i128::from(factor) + (1 << (FACTOR_BITS - 1))) >> FACTOR_BITS) as i64;
        let (near_step, far_step) = (step(first, second), step(second, third));
        let last = scale(near_step, self.speed_factor);
        let bend = scale(near_step * i128::from(self.far) - far_step * i128::from(self.near), self.bend_factor);
        Steps::with_past(id, bits, (sign_extend(last as u64, bits.into()), last.wrapping_sub(bend)))
    }
}
