//! Codecs for the vectors and quaternions of `glam`.

use core::f64::consts::FRAC_1_SQRT_2;

use glam::{DVec2, DVec3, DVec4, IVec2, IVec3, IVec4, Quat, UVec2, UVec3, UVec4, Vec2, Vec3, Vec3A, Vec4};

use super::encoding::{Encoding, Numeric, Width, codec_from_encoding};
use super::fractions::{Quantized, Scale, vectors};
use super::fuse::{Packer, Unpacker};
use crate::steps::Steps;
use crate::width::mask;
use crate::{Codec, DecodeError, Descriptor, EncodeError, Field, Items, Member, Members, Name, Nested, Sink, Vector};
#[cfg(feature = "alloc")]
use crate::{Layout, Table, Value};

/// Gives each vector the codec of the type after `as`.
macro_rules! codecs {
    ($($type:ty: [$number:ty; $len:literal] as $sent:ty,)*) => {$(
        vectors!($type: [$number; $len],);

        impl Codec for $type {
            const DESCRIPTOR: &'static Descriptor = <$sent>::DESCRIPTOR;

            #[inline(always)]
            fn pack<S: Sink>(&self, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
                <$sent>::from(self.to_array()).pack(packer)
            }

            #[inline(always)]
            fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Self, DecodeError> {
                <$sent>::unpack(unpacker).map(|sent| Self::from_array(sent.into()))
            }

            #[cfg(feature = "alloc")]
            fn from_value(value: &Value) -> Option<Self> {
                <$sent>::from_value(value).map(|sent| Self::from_array(sent.into()))
            }

            #[cfg(feature = "alloc")]
            fn to_value(&self, layout: Layout) -> Result<Value, EncodeError> {
                <$sent>::from(self.to_array()).to_value(layout)
            }
        }
    )*};
}

codecs! {
    Vec2: [f32; 2] as [f32; 2],
    Vec3: [f32; 3] as Vector,
    Vec3A: [f32; 3] as Vector,
    Vec4: [f32; 4] as [f32; 4],
    DVec2: [f64; 2] as [f64; 2],
    DVec3: [f64; 3] as [f64; 3],
    DVec4: [f64; 4] as [f64; 4],
    IVec2: [i32; 2] as [i32; 2],
    IVec3: [i32; 3] as [i32; 3],
    IVec4: [i32; 4] as [i32; 4],
    UVec2: [u32; 2] as [u32; 2],
    UVec3: [u32; 3] as [u32; 3],
    UVec4: [u32; 4] as [u32; 4],
}

/// `w` is first, so that the codec's zero is no rotation.
const COMPONENTS: [&str; 4] = ["w", "x", "y", "z"];

const LARGEST: &Descriptor = {
    const fn member(at: usize) -> Member {
        Member::Text(Name::fixed(COMPONENTS[at]))
    }
    &Descriptor::Enum(Members::new(Items::fixed(const { &[member(0), member(1), member(2), member(3)] })))
};

/// The range of all but the largest component of a unit quaternion.
struct Smallest<const BITS: u32>;

impl<const BITS: u32> Scale for Smallest<BITS> {
    const STEPS: Steps = {
        assert!(BITS >= 4 && BITS <= 24, "a quaternion's `bits` must be 4 to 24");
        Steps::by_step(-FRAC_1_SQRT_2, FRAC_1_SQRT_2, FRAC_1_SQRT_2 / mask(BITS - 1) as f64).expect("the steps fit")
    };
}

/// Which component of the unit quaternion is largest, and the others, with the signs that make that one positive.
fn split(rotation: Quat) -> Result<(usize, [f32; 3]), EncodeError> {
    let [x, y, z, w] = Vec4::from(rotation).try_normalize().ok_or(EncodeError::OutOfRange)?.to_array();
    let parts = [w, x, y, z];
    let largest = (1..4).fold(0, |largest, at| if parts[at].abs() > parts[largest].abs() { at } else { largest });
    Ok((largest, core::array::from_fn(|at| parts[at + usize::from(at >= largest)] * parts[largest].signum())))
}

fn join(largest: usize, [a, b, c]: [f32; 3]) -> Quat {
    let squares = a * a + b * b + c * c;
    let mut parts = [libm::sqrtf((1.0 - squares).max(0.0)), a, b, c];
    parts[..=largest].rotate_left(1);
    let [w, x, y, z] = parts;
    let rotation = Quat::from_xyzw(x, y, z, w);
    // No rotation gives such bits, but a peer can send them.
    if squares > 1.0 { rotation.normalize() } else { rotation }
}

/// A rotation as its smallest three components, each in `BITS` bits.
impl<const BITS: u32> Encoding<Quat> for Width<BITS> {
    const DESCRIPTOR: &'static Descriptor = &Descriptor::Struct(Items::fixed(
        const {
            let smallest = <Quantized<Smallest<BITS>> as Encoding<[f32; 3]>>::DESCRIPTOR;
            &[
                Field::new(Name::fixed("largest"), Nested::fixed(LARGEST)),
                Field::new(Name::fixed("smallest"), Nested::fixed(smallest)),
            ]
        },
    ));

    #[inline]
    fn pack<S: Sink>(value: &Quat, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        let (largest, smallest) = split(*value)?;
        packer.word(largest as u64, 2)?;
        Quantized::<Smallest<BITS>>::pack(&smallest, packer)
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Quat, DecodeError> {
        Ok(join(unpacker.word(2) as usize, Quantized::<Smallest<BITS>>::unpack(unpacker)?))
    }

    #[cfg(feature = "alloc")]
    fn from_value(value: &Value) -> Option<Quat> {
        let Value::Table(fields) = value else { return None };
        let (largest, smallest) = (fields.get(&"largest".into())?.as_str()?, fields.get(&"smallest".into())?);
        let rotation = join(COMPONENTS.iter().position(|&name| name == largest)?, Codec::from_value(smallest)?);
        rotation.is_finite().then_some(rotation)
    }

    #[cfg(feature = "alloc")]
    fn to_value(value: &Quat, layout: Layout) -> Result<Value, EncodeError> {
        let (largest, smallest) = split(*value)?;
        Ok(Table::from_iter([("largest", COMPONENTS[largest].into()), ("smallest", smallest.to_value(layout)?)]).into())
    }
}

codec_from_encoding!([] Quat => Width<15>);
