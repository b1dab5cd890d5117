//! The arguments of `quantized` for a given step, and for an angle that wraps.

use core::f64::consts::TAU;

use crate::width::mask;
use crate::{Descriptor, DescriptorError, unsigned_bits};

/// A whole turn, in degrees and in radians.
const TURNS: [f64; 2] = [360.0, TAU];
/// How far a bound may miss a multiple of the step, in steps, because a decimal is not exact.
const STEP_SLACK: f64 = 1e-6;
/// How far a bound may miss that of a turn, so that π can be a single or five digits.
const TURN_SLACK: f64 = 1e-4;
/// Beyond this many steps from zero, a double no longer tells one from the next with room to spare.
const FARTHEST_STEP: f64 = (1u64 << 48) as f64;

/// The first and last of `2^bits` even steps.
#[derive(Clone, Copy)]
pub struct Steps {
    pub(crate) min: f64,
    pub(crate) max: f64,
    pub(crate) bits: u32,
}

impl Steps {
    pub(crate) const fn by_step(min: f64, max: f64, step: f64) -> Option<Self> {
        let (low, high) = (min / step + STEP_SLACK, max / step - STEP_SLACK);
        if !(step > 0.0 && low > -FARTHEST_STEP && low < high && high < FARTHEST_STEP) {
            return None;
        }
        let (first, last) = (floor(low), -floor(-high));
        let bits = unsigned_bits((last - first) as u64);
        if bits > 32 {
            return None;
        }
        let count = mask(bits) as f64;
        let mut steps = Self { min: first as f64 * step, max: (first as f64 + count) * step, bits };
        if !(steps.max - steps.min).is_finite() {
            return None;
        }
        // A reader adds a share of the span to `min`, so zero is exact only if `min` is minus that very product.
        // Rounding can then change the span, which one of the next few doubles escapes.
        let (share, mut span, mut tries) = (-first as f64 / count, count * step, 0);
        while share > 0.0 && share < 1.0 && steps.min + share * (steps.max - steps.min) != 0.0 {
            if tries == 16 {
                return None;
            }
            (steps.min, steps.max) = (-(share * span), span - share * span);
            (span, tries) = (span.next_up(), tries + 1);
        }
        Some(steps)
    }

    pub(crate) const fn wrapping(min: f64, max: f64, bits: u32) -> Option<Self> {
        let turn = if max - min > 2.0 * TAU { TURNS[0] } else { TURNS[1] };
        let start = if min == 0.0 { 0.0 } else { -turn / 2.0 };
        let is_turn = (min - start).abs() < TURN_SLACK && (max - start - turn).abs() < TURN_SLACK;
        if !is_turn || bits < 2 || bits > 32 {
            return None;
        }
        let mut max = start + (turn - turn / (1u64 << bits) as f64);
        // From -π, rounding can make the middle step miss zero, which a neighbouring double mends.
        let (middle, mut tries) = ((1u64 << (bits - 1)) as f64 / mask(bits) as f64, 0);
        while start != 0.0 && tries < 16 {
            let zero = start + middle * (max - start);
            if zero == 0.0 {
                break;
            }
            (max, tries) = (if zero > 0.0 { max.next_down() } else { max.next_up() }, tries + 1);
        }
        Some(Self { min: start, max, bits })
    }

    /// The turn that these steps go all the way around, if they do.
    pub(crate) fn turn(self) -> Option<f64> {
        let Self { min, max, bits } = self;
        if !(2..=32).contains(&bits) {
            return None;
        }
        let ends_a_step_short = |turn: f64| (max - min + turn / (1u64 << bits) as f64 - turn).abs() < 1e-12;
        TURNS.into_iter().find(|&turn| (min == 0.0 || min == -turn / 2.0) && ends_a_step_short(turn))
    }

    pub(crate) const fn descriptor(self) -> Descriptor {
        Descriptor::Quantized { min: self.min, max: self.max, bits: self.bits }
    }
}

const fn floor(number: f64) -> i64 {
    let whole = number as i64;
    if whole as f64 > number { whole - 1 } else { whole }
}

impl Descriptor {
    /// A `quantized` codec that rounds to a multiple of `step`, so that zero is exact.
    ///
    /// It has the fewest bits that reach from `min` to `max`. The steps that those leave spare lie above `max`.
    pub fn stepped(min: f64, max: f64, step: f64) -> Result<Self, DescriptorError> {
        Steps::by_step(min, max, step).map(Steps::descriptor).ok_or(DescriptorError::Step)
    }

    /// A `quantized` codec for an angle, which takes any finite number and reads from `min` to below `max`.
    ///
    /// The range is 0 to 360, -180 to 180, or the same in radians.
    pub fn wrapping(min: f64, max: f64, bits: u32) -> Result<Self, DescriptorError> {
        Steps::wrapping(min, max, bits).map(Steps::descriptor).ok_or(DescriptorError::Turn)
    }

    /// 360 or 2π, if this is the codec of an angle that [wraps](Self::wrapping).
    pub fn turn(&self) -> Option<f64> {
        let Self::Quantized { min, max, bits } = *self else { return None };
        Steps { min, max, bits }.turn()
    }
}
