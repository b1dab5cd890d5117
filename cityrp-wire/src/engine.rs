//! The Source engine's own coordinate triple and unit normal, for custom codecs.

use crate::{BitReader, BitWriter, DecodeError, EncodeError, Sink};

const WHOLE_BITS: u32 = 14;
const FRACTION_BITS: u32 = 5;
const STEPS_PER_UNIT: f32 = 32.0;
const COORD_LIMIT: f32 = 16_385.0;
const NORMAL_BITS: u32 = 11;
const NORMAL_STEPS: f32 = 2047.0;
/// The engine compares with this in double precision, and multiplies in single.
const NORMAL_STEP: f64 = 1.0 / 2047.0;

impl<S: Sink> BitWriter<S> {
    /// Writes a position or angles as `WriteBitVec3Coord` does: 3 to 69 bits, rounded toward zero to 1/32.
    ///
    /// A magnitude of 16,385 or more, which the engine would wrap, is refused.
    pub fn write_engine_coords(&mut self, coords: [f32; 3]) -> Result<(), EncodeError> {
        if !coords.iter().all(|coord| coord.abs() < COORD_LIMIT) {
            return Err(EncodeError::OutOfRange);
        }
        let steps = coords.map(|coord| (coord.abs() * STEPS_PER_UNIT) as u64);
        self.atomic(|writer| {
            steps.iter().try_for_each(|&steps| writer.write_bool(steps != 0))?;
            for (coord, steps) in coords.into_iter().zip(steps).filter(|&(_, steps)| steps != 0) {
                let (whole, fraction) = (steps >> FRACTION_BITS, steps % (1 << FRACTION_BITS));
                [whole != 0, fraction != 0, coord < 0.0].into_iter().try_for_each(|flag| writer.write_bool(flag))?;
                if whole != 0 {
                    writer.write_uint(whole - 1, WHOLE_BITS)?;
                }
                if fraction != 0 {
                    writer.write_uint(fraction, FRACTION_BITS)?;
                }
            }
            Ok(())
        })
    }

    /// Writes a unit vector as `WriteBitVec3Normal` does: 3 to 27 bits, with only the sign of z.
    ///
    /// Other vectors do not survive. A component outside ±1 is refused.
    pub fn write_engine_normal(&mut self, normal: [f32; 3]) -> Result<(), EncodeError> {
        if !normal.iter().all(|component| component.abs() <= 1.0) {
            return Err(EncodeError::OutOfRange);
        }
        let [x, y, z] = normal;
        let present = |component: &f32| f64::from(component.abs()) >= NORMAL_STEP;
        self.atomic(|writer| {
            writer.write_bool(present(&x))?;
            writer.write_bool(present(&y))?;
            for component in [x, y].into_iter().filter(present) {
                writer.write_bool(component < 0.0)?;
                writer.write_uint((component.abs() * NORMAL_STEPS) as u64, NORMAL_BITS)?;
            }
            writer.write_bool(f64::from(z) <= -NORMAL_STEP)
        })
    }
}

impl BitReader<'_> {
    /// Reads what [`BitWriter::write_engine_coords`] writes.
    pub fn read_engine_coords(&mut self) -> Result<[f32; 3], DecodeError> {
        let present = [self.read_bool()?, self.read_bool()?, self.read_bool()?];
        let mut coords = [0.0; 3];
        for (coord, _) in coords.iter_mut().zip(present).filter(|(_, present)| *present) {
            let (has_whole, has_fraction) = (self.read_bool()?, self.read_bool()?);
            if has_whole || has_fraction {
                let negative = self.read_bool()?;
                let whole = if has_whole { self.take(WHOLE_BITS)? + 1 } else { 0 };
                let fraction = if has_fraction { self.take(FRACTION_BITS)? } else { 0 };
                *coord = with_sign(whole as f32 + fraction as f32 / STEPS_PER_UNIT, negative);
            }
        }
        Ok(coords)
    }

    /// Reads what [`BitWriter::write_engine_normal`] writes.
    pub fn read_engine_normal(&mut self) -> Result<[f32; 3], DecodeError> {
        let present = [self.read_bool()?, self.read_bool()?];
        let mut plane = [0.0; 2];
        for (component, _) in plane.iter_mut().zip(present).filter(|(_, present)| *present) {
            let negative = self.read_bool()?;
            *component = with_sign(self.take(NORMAL_BITS)? as f32 / NORMAL_STEPS, negative);
        }
        let [x, y] = plane;
        let squares = x * x + y * y;
        let z = if squares < 1.0 { libm::sqrtf(1.0 - squares) } else { 0.0 };
        Ok([x, y, with_sign(z, self.read_bool()?)])
    }
}

fn with_sign(magnitude: f32, negative: bool) -> f32 {
    if negative { -magnitude } else { magnitude }
}
