//! Quantized numbers, and the types that are made of several numbers.

use core::marker::PhantomData;
use core::time::Duration;

use super::encoding::{Encoding, Numeric, Reaching};
use super::fuse::{Packer, Unpacker};
use crate::steps::Steps;
use crate::{Angle, Codec, DecodeError, Descriptor, EncodeError, Fault, Field, Items, Name, Nested, Normal, Sink};
#[cfg(feature = "alloc")]
use crate::{Layout, Table, Value};
use crate::{Vector, scalar};

/// A float rounded to the steps of the `Scale` `R`.
pub struct Quantized<R>(PhantomData<R>);

/// A way to give the steps of a quantized number. A double is given as its bits.
pub trait Scale {
    /// The steps. Arguments that give none do not compile.
    const STEPS: Steps;
}

/// `2^BITS` steps from `MIN` to `MAX`.
pub struct ByBits<const MIN: u64, const MAX: u64, const BITS: u32>;
/// The multiples of `STEP` from `MIN` to `MAX`.
pub struct ByStep<const MIN: u64, const MAX: u64, const STEP: u64>;
/// `2^BITS` steps around the turn from `MIN` to `MAX`.
pub struct Wrapping<const MIN: u64, const MAX: u64, const BITS: u32>;

impl<const MIN: u64, const MAX: u64, const BITS: u32> Scale for ByBits<MIN, MAX, BITS> {
    const STEPS: Steps = {
        let (min, max) = (f64::from_bits(MIN), f64::from_bits(MAX));
        assert!(min < max && (max - min).is_finite(), "`min` must be below `max`, and the range finite");
        assert!(BITS >= 1 && BITS <= 32, "`bits` must be 1 to 32");
        Steps { min, max, bits: BITS }
    };
}

impl<const MIN: u64, const MAX: u64, const STEP: u64> Scale for ByStep<MIN, MAX, STEP> {
    const STEPS: Steps = Steps::by_step(f64::from_bits(MIN), f64::from_bits(MAX), f64::from_bits(STEP))
        .expect("`min` must be below `max`, and `step` above zero and large enough for 32 bits to span them");
}

impl<const MIN: u64, const MAX: u64, const BITS: u32> Scale for Wrapping<MIN, MAX, BITS> {
    const STEPS: Steps = Steps::wrapping(f64::from_bits(MIN), f64::from_bits(MAX), BITS)
        .expect("an angle wraps from 0 to 360, from -180 to 180, or the same in radians, in 2 to 32 bits");
}

impl<R> Reaching for Quantized<R> {}
impl<R> Numeric for Quantized<R> {}

macro_rules! floats {
    ($($type:ty)*) => {$(
        impl<R: Scale> Encoding<$type> for Quantized<R> {
            const DESCRIPTOR: &'static Descriptor = &R::STEPS.descriptor();

            #[inline(always)]
            fn pack<S: Sink>(value: &$type, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
                let Steps { min, max, bits } = R::STEPS;
                packer.word(scalar::quantize(f64::from(*value), min, max, bits)?, bits)
            }

            #[inline(always)]
            fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<$type, DecodeError> {
                let Steps { min, max, bits } = R::STEPS;
                Ok(scalar::dequantize(unpacker.word(bits), min, max, bits) as $type)
            }

            #[cfg(feature = "alloc")]
            fn from_value(value: &Value) -> Option<$type> {
                <$type>::from_value(value)
            }

            #[cfg(feature = "alloc")]
            fn to_value(value: &$type, _: Layout) -> Result<Value, EncodeError> {
                Ok((*value).into())
            }
        }
    )*};
}

floats!(f32 f64);

/// With `bits` or `quantized`, a vector is an array of its components.
macro_rules! vectors {
    ($($type:ty: [$number:ty; $len:literal],)*) => {$(
        impl<E: Numeric + Encoding<$number>> Encoding<$type> for E {
            const DESCRIPTOR: &'static Descriptor = <E as Encoding<[$number; $len]>>::DESCRIPTOR;

            #[inline(always)]
            fn pack<S: Sink>(value: &$type, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
                <E as Encoding<[$number; $len]>>::pack(&(*value).into(), packer)
            }

            #[inline(always)]
            fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<$type, DecodeError> {
                <E as Encoding<[$number; $len]>>::unpack(unpacker).map(Into::into)
            }

            #[cfg(feature = "alloc")]
            fn from_value(value: &Value) -> Option<$type> {
                <E as Encoding<[$number; $len]>>::from_value(value).map(Into::into)
            }

            #[cfg(feature = "alloc")]
            fn to_value(value: &$type, layout: Layout) -> Result<Value, EncodeError> {
                <E as Encoding<[$number; $len]>>::to_value(&(*value).into(), layout)
            }
        }
    )*};
}
#[cfg(feature = "glam")]
pub(super) use vectors;

vectors! {
    Vector: [f32; 3],
    Angle: [f32; 3],
    Normal: [f32; 3],
}

const NANOS_BITS: u32 = 30;

fn duration(secs: u64, nanos: u32) -> Option<Duration> {
    (nanos < 1_000_000_000).then(|| Duration::new(secs, nanos))
}

impl Codec for Duration {
    const DESCRIPTOR: &'static Descriptor = &Descriptor::Struct(Items::fixed(
        const {
            &[
                Field::new(Name::fixed("secs"), Nested::fixed(&Descriptor::UInt64)),
                Field::new(Name::fixed("nanos"), Nested::fixed(&Descriptor::UInteger(NANOS_BITS))),
            ]
        },
    ));

    #[inline]
    fn pack<S: Sink>(&self, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        self.as_secs().pack(packer)?;
        packer.word(self.subsec_nanos().into(), NANOS_BITS)
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Self, DecodeError> {
        duration(u64::unpack(unpacker)?, unpacker.word(NANOS_BITS) as u32)
            .ok_or_else(|| unpacker.refuse(Fault::OutOfRange, NANOS_BITS))
    }

    #[cfg(feature = "alloc")]
    fn from_value(value: &Value) -> Option<Self> {
        let Value::Table(fields) = value else { return None };
        duration(u64::from_value(fields.get(&"secs".into())?)?, u32::from_value(fields.get(&"nanos".into())?)?)
    }

    #[cfg(feature = "alloc")]
    fn to_value(&self, _: Layout) -> Result<Value, EncodeError> {
        Ok(Table::from_iter([("secs", self.as_secs()), ("nanos", self.subsec_nanos().into())]).into())
    }
}

/// A quantized duration is a number of seconds.
impl<R: Scale> Encoding<Duration> for Quantized<R> {
    const DESCRIPTOR: &'static Descriptor = {
        assert!(R::STEPS.min >= 0.0, "a duration is never negative: use `min = 0` or more");
        <Self as Encoding<f64>>::DESCRIPTOR
    };

    #[inline]
    fn pack<S: Sink>(value: &Duration, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        Self::pack(&value.as_secs_f64(), packer)
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Duration, DecodeError> {
        Duration::try_from_secs_f64(Self::unpack(unpacker)?)
            .map_err(|_| unpacker.refuse(Fault::OutOfRange, R::STEPS.bits))
    }

    #[cfg(feature = "alloc")]
    fn from_value(value: &Value) -> Option<Duration> {
        Duration::try_from_secs_f64(value.as_float()?).ok()
    }

    #[cfg(feature = "alloc")]
    fn to_value(value: &Duration, _: Layout) -> Result<Value, EncodeError> {
        Ok(value.as_secs_f64().into())
    }
}
