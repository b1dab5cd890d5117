//! The ways in which a field's attributes can encode its type.
//!
//! The derive picks one from the attributes alone. What it means for a type is up to that type's `Encoding`.

use core::marker::PhantomData;

use super::fuse::{Packer, Unpacker};
#[cfg(feature = "alloc")]
use crate::{BitWriter, Layout, Value};
use crate::{Codec, CustomCodec, DecodeError, Descriptor, EncodeError, Fault, Sink, unsigned_bits};

/// One way to encode `T`.
#[diagnostic::on_unimplemented(
    message = "these attributes do not apply to `{T}`",
    note = "`bits` is for integers, `quantized` and `wrapping` for floats, and `max_len` for strings and collections",
    note = "a collection needs `max_len = …`, inside `each(…)` if it is an item"
)]
#[allow(missing_docs)]
pub trait Encoding<T> {
    const DESCRIPTOR: &'static Descriptor;

    /// Whether the descriptor's zero has an enum's first variant where another is its `#[default]`.
    const ZERO_IGNORES_DEFAULT: bool = false;

    fn pack<S: Sink>(value: &T, packer: &mut Packer<'_, S>) -> Result<(), EncodeError>;

    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<T, DecodeError>;

    /// Leaves in `value` what `unpack` would give, and may use its memory for that.
    #[inline(always)]
    fn unpack_over(value: &mut T, unpacker: &mut Unpacker<'_, '_>) -> Result<(), DecodeError> {
        Self::unpack(unpacker).map(|new| *value = new)
    }

    /// Takes a value that came in another codec. Bounds that only the attributes set do not apply.
    #[cfg(feature = "alloc")]
    fn from_value(value: &Value) -> Option<T> {
        through_bits(value, Self::DESCRIPTOR, Self::unpack)
    }

    /// Gives a value for another codec, which is then the one to round it and to bound it.
    #[cfg(feature = "alloc")]
    fn to_value(value: &T, layout: Layout) -> Result<Value, EncodeError> {
        packed_value(Self::DESCRIPTOR, layout, |packer| Self::pack(value, packer))
    }
}

/// An encoding that reaches through an `Option`, a `Box` or an array, to what is inside.
pub trait Reaching {}

/// An encoding of numbers. It also reaches the components of a vector and the items of a `heapless::Vec`.
pub trait Numeric: Reaching {}

#[cfg(feature = "alloc")]
pub(super) fn through_bits<T>(
    value: &Value,
    codec: &Descriptor,
    unpack: impl FnOnce(&mut Unpacker<'_, '_>) -> Result<T, DecodeError>,
) -> Option<T> {
    let layout = Layout::WIDEST;
    let mut bits = BitWriter::growing().with_layout(layout);
    codec.encode(value, &mut bits).ok()?;
    Unpacker::run(&mut bits.as_bit_str().reader(layout), unpack).ok()
}

#[cfg(feature = "alloc")]
pub(super) fn packed_value(
    codec: &Descriptor,
    layout: Layout,
    pack: impl FnOnce(&mut Packer<'_, alloc::vec::Vec<u8>>) -> Result<(), EncodeError>,
) -> Result<Value, EncodeError> {
    let mut bits = BitWriter::growing().with_layout(layout);
    Packer::run(&mut bits, pack)?;
    codec.decode(&mut bits.as_bit_str().reader(layout)).map_err(|_| EncodeError::Invalid)
}

/// The type's own codec.
pub struct Own;
/// An integer in `BITS` bits.
pub struct Width<const BITS: u32>;
/// At most `MAX` bytes of a string, or items of the encoding `E`. A map's keys have the encoding `K`.
pub struct Bounded<const MAX: u32, E = Own, K = Own>(PhantomData<(E, K)>);
/// A string that is cut to `MAX` bytes.
pub struct Truncated<const MAX: u32>;
/// Items of the encoding `E`, in a collection whose type has a capacity.
pub struct Each<E>(PhantomData<E>);
/// An `Option`, a `Box` or an array whose contents have the encoding `E`.
pub struct Inside<E>(PhantomData<E>);
/// The custom codec `C`.
pub struct With<C>(PhantomData<C>);

impl<const BITS: u32> Reaching for Width<BITS> {}
impl<const BITS: u32> Numeric for Width<BITS> {}
impl<const MAX: u32, E, K> Reaching for Bounded<MAX, E, K> {}
impl<const MAX: u32> Reaching for Truncated<MAX> {}
impl<E> Reaching for Each<E> {}

impl<T: Codec> Encoding<T> for Own {
    const DESCRIPTOR: &'static Descriptor = T::DESCRIPTOR;
    const ZERO_IGNORES_DEFAULT: bool = T::ZERO_IGNORES_DEFAULT;

    #[inline(always)]
    fn pack<S: Sink>(value: &T, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        value.pack(packer)
    }

    #[inline(always)]
    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<T, DecodeError> {
        T::unpack(unpacker)
    }

    #[inline(always)]
    fn unpack_over(value: &mut T, unpacker: &mut Unpacker<'_, '_>) -> Result<(), DecodeError> {
        value.unpack_over(unpacker)
    }

    #[cfg(feature = "alloc")]
    fn from_value(value: &Value) -> Option<T> {
        T::from_value(value)
    }

    #[cfg(feature = "alloc")]
    fn to_value(value: &T, layout: Layout) -> Result<Value, EncodeError> {
        value.to_value(layout)
    }
}

impl<T, C: CustomCodec<T>> Encoding<T> for With<C> {
    const DESCRIPTOR: &'static Descriptor = &Descriptor::Custom(C::MAX_BITS);

    fn pack<S: Sink>(value: &T, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        let writer = packer.writer()?;
        let prefix = writer.bit_len();
        writer.write_len(0, C::MAX_BITS)?;
        C::encode(value, writer)?;
        let start = prefix + unsigned_bits(C::MAX_BITS.into()) as usize;
        let len = writer.bit_len().checked_sub(start).ok_or(EncodeError::Invalid)?;
        if len > C::MAX_BITS as usize {
            return Err(EncodeError::TooLong);
        }
        writer.patch(prefix, len as u64);
        Ok(())
    }

    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<T, DecodeError> {
        let reader = unpacker.reader()?;
        let len = reader.read_len(C::MAX_BITS)?;
        let mut own_bits = reader.split(len)?;
        let value = C::decode(&mut own_bits)?;
        if own_bits.remaining() == 0 { Ok(value) } else { Err(own_bits.error(Fault::TrailingData)) }
    }
}

/// The items of an `impl Encoding` or an `impl Codec` that does as `$encoding` does.
macro_rules! same_as {
    ($encoding:ty, $type:ty, $value:ident, $($parameter:tt)*) => {
        const DESCRIPTOR: &'static Descriptor = <$encoding as Encoding<$type>>::DESCRIPTOR;
        const ZERO_IGNORES_DEFAULT: bool = <$encoding as Encoding<$type>>::ZERO_IGNORES_DEFAULT;

        #[inline(always)]
        fn pack<S: Sink>($($parameter)*, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
            <$encoding as Encoding<$type>>::pack($value, packer)
        }

        #[inline(always)]
        fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<$type, DecodeError> {
            <$encoding as Encoding<$type>>::unpack(unpacker)
        }

        #[cfg(feature = "alloc")]
        fn from_value(value: &$crate::Value) -> Option<$type> {
            <$encoding as Encoding<$type>>::from_value(value)
        }

        #[cfg(feature = "alloc")]
        fn to_value($($parameter)*, layout: $crate::Layout) -> Result<$crate::Value, EncodeError> {
            <$encoding as Encoding<$type>>::to_value($value, layout)
        }
    };
}

/// Gives a type the codec of one of its encodings.
macro_rules! codec_from_encoding {
    ([$($generics:tt)*] $type:ty => $encoding:ty) => {
        impl<$($generics)*> $crate::Codec for $type {
            $crate::typed::encoding::same_as!($encoding, $type, self, &self);
        }
    };
}

/// Lets one encoding of a type stand for another.
macro_rules! encoding_from_encoding {
    ([$($generics:tt)*] $type:ty: $new:ty => $encoding:ty) => {
        impl<$($generics)*> Encoding<$type> for $new {
            $crate::typed::encoding::same_as!($encoding, $type, value, value: &$type);

            #[inline(always)]
            fn unpack_over(value: &mut $type, unpacker: &mut Unpacker<'_, '_>) -> Result<(), DecodeError> {
                <$encoding as Encoding<$type>>::unpack_over(value, unpacker)
            }
        }
    };
}
pub(super) use {codec_from_encoding, encoding_from_encoding, same_as};
