//! Codecs for numbers and the game types.

use super::encoding::{Encoding, Width, codec_from_encoding};
use super::fuse::{Packer, Unpacker};
use crate::scalar::{self, component_field, normal_field, read_component, read_normal_component};
use crate::width::mask;
use crate::{Angle, Codec, Color, DecodeError, Descriptor, EncodeError, EntityRef, Normal, PlayerRef, Sink, Vector};

macro_rules! codec {
    ($type:ty, $descriptor:ident, |$value:ident, $packer:ident| $pack:expr, |$unpacker:ident| $unpack:expr) => {
        impl Codec for $type {
            const DESCRIPTOR: &'static Descriptor = &Descriptor::$descriptor;

            #[inline(always)]
            fn pack<S: Sink>(&self, $packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
                let $value = *self;
                $pack
            }

            #[inline(always)]
            fn unpack($unpacker: &mut Unpacker<'_, '_>) -> Result<Self, DecodeError> {
                Ok($unpack)
            }
        }
    };
}

codec!((), Nil, |_value, _out| Ok(()), |_input| ());
codec!(bool, Bool, |value, out| out.word(value.into(), 1), |input| input.word(1) == 1);
codec!(f32, Float, |value, out| out.word(scalar::float_word(value), 32), |input| f32::from_bits(input.word(32) as u32));
codec!(f64, Double, |value, out| scalar::double_word(value).pack(out), |input| f64::from_bits(u64::unpack(input)?));
codec!(i64, Int64, |value, out| (value as u64).pack(out), |input| u64::unpack(input)? as i64);
codec!(u64, UInt64, |value, out| out.word(value & mask(32), 32).and_then(|()| out.word(value >> 32, 32)), |input| {
    input.word(32) | input.word(32) << 32
});
codec!(Color, Color, |value, out| u32::from_le_bytes(value.into()).pack(out), |input| {
    u32::unpack(input)?.to_le_bytes().into()
});
codec!(EntityRef, Entity, |value, out| value.write(out.writer()?), |input| EntityRef::read(input.reader()?)?);
codec!(PlayerRef, Player, |value, out| value.write(out.writer()?), |input| PlayerRef::read(input.reader()?)?);

macro_rules! triples {
    ($($type:ident $field:ident $read:ident,)*) => {$(
        codec!($type, $type, |value, out| scalar::write_triple(out.writer()?, value.into(), $field), |input| {
            scalar::read_triple(input.reader()?, $read)?.into()
        });
    )*};
}

triples! {
    Vector component_field read_component,
    Angle component_field read_component,
    Normal normal_field read_normal_component,
}

const fn checked_width(bits: u32, type_bits: u32) -> u32 {
    assert!(bits >= 1 && bits <= 32 && bits <= type_bits, "`bits` must be 1 to 32, and no more than the type holds");
    bits
}

macro_rules! widths {
    ($descriptor:ident, $to_word:path, $from_word:expr, $($type:ty)*) => {$(
        impl<const BITS: u32> Encoding<$type> for Width<BITS> {
            const DESCRIPTOR: &'static Descriptor = &Descriptor::$descriptor(checked_width(BITS, <$type>::BITS));

            #[inline(always)]
            fn pack<S: Sink>(value: &$type, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
                packer.word($to_word(*value as _, BITS)?, const { checked_width(BITS, <$type>::BITS) })
            }

            #[inline(always)]
            fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<$type, DecodeError> {
                Ok($from_word(unpacker.word(const { checked_width(BITS, <$type>::BITS) }), BITS) as $type)
            }

            #[cfg(feature = "alloc")]
            fn from_value(value: &crate::Value) -> Option<$type> {
                value.as_int()?.try_into().ok()
            }

            #[cfg(feature = "alloc")]
            fn to_value(value: &$type, _: crate::Layout) -> Result<crate::Value, EncodeError> {
                Ok(crate::Value::Int(*value as i128))
            }
        }
    )*};
}

widths!(UInteger, scalar::unsigned_word, |word, _| word, u8 u16 u32 u64 usize);
widths!(Integer, scalar::signed_word, scalar::sign_extend, i8 i16 i32 i64 isize);
codec_from_encoding!([] u8 => Width<8>);
codec_from_encoding!([] u16 => Width<16>);
codec_from_encoding!([] u32 => Width<32>);
codec_from_encoding!([] i8 => Width<8>);
codec_from_encoding!([] i16 => Width<16>);
codec_from_encoding!([] i32 => Width<32>);
