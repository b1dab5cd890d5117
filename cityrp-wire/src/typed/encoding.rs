//! The ways in which a field's attributes can encode its type. The derive picks one of these for each field.

use core::marker::PhantomData;

use super::fuse::{Packer, Unpacker};
#[cfg(feature = "alloc")]
use crate::Value;
use crate::{Codec, CustomCodec, DecodeError, Descriptor, EncodeError, Fault, Sink, unsigned_bits};

/// One way to encode `T`.
#[diagnostic::on_unimplemented(
    message = "these attributes do not apply to `{T}`",
    note = "`bits` is for integers, `quantized` for floats, and `max_len` for strings, lists and maps"
)]
#[allow(missing_docs)]
pub trait Encoding<T> {
    const DESCRIPTOR: &'static Descriptor;

    fn pack<S: Sink>(value: &T, packer: &mut Packer<'_, S>) -> Result<(), EncodeError>;

    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<T, DecodeError>;

    /// Takes a value that came in another codec. Bounds that only the attributes set do not apply.
    #[cfg(feature = "alloc")]
    fn from_value(value: &Value) -> Option<T> {
        through_bits(value, Self::DESCRIPTOR, Self::unpack)
    }
}

#[cfg(feature = "alloc")]
pub(super) fn through_bits<T>(
    value: &Value,
    codec: &Descriptor,
    unpack: impl FnOnce(&mut Unpacker<'_, '_>) -> Result<T, DecodeError>,
) -> Option<T> {
    let layout = crate::Layout::WIDEST;
    let mut bits = crate::BitWriter::growing().with_layout(layout);
    codec.encode(value, &mut bits).ok()?;
    Unpacker::run(&mut bits.as_bit_str().reader(layout), unpack).ok()
}

/// A field of a struct's value. One that is missing is nil.
#[cfg(feature = "alloc")]
pub fn field_of<'v>(value: &'v Value, name: &str) -> Option<&'v Value> {
    let Value::Table(fields) = value else { return None };
    Some(fields.get(&name.into()).unwrap_or(&Value::Nil))
}

/// The case of a variant's value, and what it carries. An enum's member is a case that carries nothing.
#[cfg(feature = "alloc")]
pub fn case_of(value: &Value) -> Option<(&str, &Value)> {
    match value {
        Value::Table(case) if case.len() == 1 => {
            case.iter().find_map(|(name, payload)| Some((name.as_str()?, payload)))
        }
        _ => Some((value.as_str()?, &Value::Nil)),
    }
}

/// The type's own codec.
pub struct Own;
/// An integer in `BITS` bits.
pub struct Width<const BITS: u32>;
/// A float between two doubles, which are given as their bits.
pub struct Quantized<const MIN: u64, const MAX: u64, const BITS: u32>;
/// A string of at most `MAX` bytes.
pub struct Text<const MAX: u32, const TRUNCATE: bool>;
/// An `Option`, an array or a `Box` whose contents have the encoding `E`.
pub struct Each<E>(PhantomData<E>);
/// At most `MAX` items of the encoding `E`.
pub struct List<E, const MAX: u32>(PhantomData<E>);
/// At most `MAX` keys of the encoding `K`, with values of the encoding `E`.
pub struct Map<K, E, const MAX: u32>(PhantomData<(K, E)>);
/// The custom codec `C`.
pub struct With<C>(PhantomData<C>);

impl<T: Codec> Encoding<T> for Own {
    const DESCRIPTOR: &'static Descriptor = T::DESCRIPTOR;

    #[inline(always)]
    fn pack<S: Sink>(value: &T, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        value.pack(packer)
    }

    #[inline(always)]
    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<T, DecodeError> {
        T::unpack(unpacker)
    }

    #[cfg(feature = "alloc")]
    fn from_value(value: &Value) -> Option<T> {
        T::from_value(value)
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

/// Gives a type the codec of one of its encodings.
macro_rules! codec_from_encoding {
    ([$($generics:tt)*] $type:ty => $encoding:ty) => {
        impl<$($generics)*> $crate::Codec for $type {
            const DESCRIPTOR: &'static Descriptor = <$encoding as Encoding<Self>>::DESCRIPTOR;

            #[inline(always)]
            fn pack<S: Sink>(&self, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
                <$encoding>::pack(self, packer)
            }

            #[inline(always)]
            fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Self, DecodeError> {
                <$encoding as Encoding<Self>>::unpack(unpacker)
            }

            #[cfg(feature = "alloc")]
            fn from_value(value: &$crate::Value) -> Option<Self> {
                <$encoding as Encoding<Self>>::from_value(value)
            }
        }
    };
}
pub(super) use codec_from_encoding;
