//! The arithmetic of the number codecs. Derived code and the `Value` interpreter both call it.

use crate::steps::Steps;
use crate::width::mask;
use crate::{BitReader, BitWriter, DecodeError, EncodeError, Fault, Sink, signed_bits};

/// `value` as a field of fewer than 64 bits.
#[inline(always)]
pub(crate) fn unsigned_word(value: u64, bits: u32) -> Result<u64, EncodeError> {
    if value <= mask(bits) { Ok(value) } else { Err(EncodeError::OutOfRange) }
}

/// `value` as a two's complement field of 1 to 63 bits.
#[inline(always)]
pub(crate) fn signed_word(value: i64, bits: u32) -> Result<u64, EncodeError> {
    let word = value as u64 & mask(bits);
    if sign_extend(word, bits) == value { Ok(word) } else { Err(EncodeError::OutOfRange) }
}

#[inline(always)]
pub(crate) fn sign_extend(word: u64, bits: u32) -> i64 {
    ((word << (64 - bits)) as i64) >> (64 - bits)
}

/// Platforms disagree on the bits of a NaN, so the codecs send just one.
#[inline(always)]
pub(crate) fn float_word(value: f32) -> u64 {
    // A branch that is never taken costs less than a choice between two numbers.
    #[cold]
    fn nan() -> u64 {
        0x7fc0_0000
    }
    if value.is_nan() { nan() } else { value.to_bits().into() }
}

#[inline(always)]
pub(crate) fn double_word(value: f64) -> u64 {
    if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits() }
}

/// The nearest float. A finite number never becomes infinite.
#[cfg(feature = "alloc")]
pub(crate) fn narrow(value: f64) -> Result<f32, EncodeError> {
    let narrowed = value as f32;
    if narrowed.is_infinite() && value.is_finite() { Err(EncodeError::OutOfRange) } else { Ok(narrowed) }
}

#[inline(always)]
pub(crate) fn quantize(value: f64, min: f64, max: f64, bits: u32) -> Result<u64, EncodeError> {
    let last = mask(bits) as u32;
    let scaled = (value - min) / (max - min) * f64::from(last) + 0.5;
    if scaled >= 0.0 && scaled <= f64::from(last) + 1.0 {
        Ok((scaled as u32).min(last).into())
    } else {
        wrap(scaled, min, max, bits).map(|step| (step & last).into()).ok_or(EncodeError::OutOfRange)
    }
}

/// The step, in its low `bits` bits, for a position outside the range, if the steps go around a turn.
#[cold]
fn wrap(scaled: f64, min: f64, max: f64, bits: u32) -> Option<u32> {
    Steps { min, max, bits }.turn().filter(|_| scaled.is_finite())?;
    let step = libm::fmod(libm::floor(scaled), (1u64 << bits) as f64);
    Some(step as i64 as u32)
}

#[inline(always)]
pub(crate) fn dequantize(step: u64, min: f64, max: f64, bits: u32) -> f64 {
    let (step, last) = (step as u32, mask(bits) as u32);
    if step == last { max } else { min + f64::from(step) / f64::from(last) * (max - min) }
}

/// The widest integer component: all such integers are exact as floats.
const COMPONENT_INT_BITS: u32 = 25;
const COMPONENT_WIDTH_BITS: u32 = 5;
const NORMAL_BITS: u32 = 11;
const NORMAL_STEPS: f32 = 2047.0;

/// A component of a vector or angle, as a field and its width.
#[inline]
pub(crate) fn component_field(value: f32) -> (u64, u32) {
    let whole = value as i32;
    let bits = signed_bits(whole.into());
    // Comparing bits keeps -0.0 on the float path.
    if (whole as f32).to_bits() != value.to_bits() || bits > COMPONENT_INT_BITS {
        return float_field(value);
    }
    let width_and_value = u64::from(bits - 1) | (whole as u64 & mask(bits)) << COMPONENT_WIDTH_BITS;
    (width_and_value << 1, 1 + COMPONENT_WIDTH_BITS + bits)
}

#[inline]
fn float_field(value: f32) -> (u64, u32) {
    (1 | float_word(value) << 1, 33)
}

#[inline]
pub(crate) fn read_component(reader: &mut BitReader<'_>) -> Result<f32, DecodeError> {
    if reader.read_bool()? {
        return reader.read_f32();
    }
    let bits = reader.take_at_most(COMPONENT_WIDTH_BITS, (COMPONENT_INT_BITS - 1).into(), Fault::OutOfRange)?;
    Ok(reader.read_int(bits as u32 + 1)? as f32)
}

/// A component of a normal, as a field and its width.
#[inline]
pub(crate) fn normal_field(value: f32) -> (u64, u32) {
    if !(-1.0..=1.0).contains(&value) {
        return float_field(value);
    }
    let magnitude = (f64::from(value.abs()) * f64::from(NORMAL_STEPS) + 0.5) as u64;
    (u64::from(value < 0.0 && magnitude != 0) << 1 | magnitude << 2, 2 + NORMAL_BITS)
}

#[inline]
pub(crate) fn read_normal_component(reader: &mut BitReader<'_>) -> Result<f32, DecodeError> {
    if reader.read_bool()? {
        return reader.read_f32();
    }
    let negative = reader.read_bool()?;
    let magnitude = reader.take(NORMAL_BITS)? as i32;
    Ok((if negative { -magnitude } else { magnitude }) as f32 / NORMAL_STEPS)
}

#[inline]
pub(crate) fn write_triple<S: Sink>(
    writer: &mut BitWriter<S>,
    triple: [f32; 3],
    field: impl Fn(f32) -> (u64, u32),
) -> Result<(), EncodeError> {
    triple.into_iter().map(field).try_for_each(|(word, bits)| writer.put(word, bits))
}

#[inline]
pub(crate) fn read_triple<'a>(
    reader: &mut BitReader<'a>,
    component: impl Fn(&mut BitReader<'a>) -> Result<f32, DecodeError>,
) -> Result<[f32; 3], DecodeError> {
    Ok([component(reader)?, component(reader)?, component(reader)?])
}
