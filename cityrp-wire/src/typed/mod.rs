//! Codecs for Rust types.

#[cfg(feature = "alloc")]
pub(crate) mod cases;
#[cfg(feature = "alloc")]
mod collections;
mod containers;
pub(crate) mod encoding;
pub(crate) mod fractions;
pub(crate) mod fuse;
#[cfg(feature = "glam")]
mod glam;
mod numbers;
pub(crate) mod shape;
mod tuples;

use self::encoding::Own;
use self::fuse::{Packer, Unpacker, pack_whole};
use crate::{BitReader, BitWriter, DecodeError, Descriptor, EncodeError, Layout, Sink};

/// A type that packs into bits and describes itself. Derive it; for a format of your own, see [`CustomCodec`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no codec",
    note = "add `#[derive(Codec)]` to it, give a collection a `max_len`, or name a custom codec in `with`"
)]
pub trait Codec: Sized {
    /// The codec, as the manifest carries it.
    const DESCRIPTOR: &'static Descriptor;

    /// The most bits that a value takes, under any [`Layout`]. Using it on a type with no bound does not compile.
    const MAX_BITS: usize =
        Self::DESCRIPTOR.max_bits(Layout::WIDEST).expect("this type has no largest size: give its strings a `max_len`");

    /// The size of a buffer that holds any value.
    const MAX_BYTES: usize = Self::MAX_BITS.div_ceil(8);

    #[doc(hidden)]
    const ZERO_IGNORES_DEFAULT: bool = false;

    #[doc(hidden)]
    fn pack<S: Sink>(&self, packer: &mut Packer<'_, S>) -> Result<(), EncodeError>;

    #[doc(hidden)]
    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Self, DecodeError>;

    #[doc(hidden)]
    #[inline(always)]
    fn unpack_over(&mut self, unpacker: &mut Unpacker<'_, '_>) -> Result<(), DecodeError> {
        Self::unpack(unpacker).map(|value| *self = value)
    }

    #[doc(hidden)]
    #[cfg(feature = "alloc")]
    fn from_value(value: &crate::Value) -> Option<Self> {
        encoding::through_bits(value, Self::DESCRIPTOR, Self::unpack)
    }

    #[doc(hidden)]
    #[cfg(feature = "alloc")]
    fn to_value(&self, layout: Layout) -> Result<crate::Value, EncodeError> {
        encoding::packed_value(Self::DESCRIPTOR, layout, |packer| self.pack(packer))
    }

    /// Appends the value, or nothing if it is refused.
    #[inline]
    fn encode<S: Sink>(&self, writer: &mut BitWriter<S>) -> Result<(), EncodeError> {
        writer.atomic(|writer| Packer::run(writer, |packer| self.pack(packer)))
    }

    /// Reads a value.
    #[inline]
    fn decode(reader: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        Unpacker::run(reader, Self::unpack)
    }
}

/// A format of your own for `T`, to name in a `with` attribute.
///
/// The bits are sent after their length, so a client that cannot read them loses only this value.
pub trait CustomCodec<T> {
    /// The most bits that [`encode`](Self::encode) writes. More are refused.
    const MAX_BITS: u32;

    /// Writes the value. After an error, whatever was written is taken back.
    fn encode<S: Sink>(value: &T, writer: &mut BitWriter<S>) -> Result<(), EncodeError>;

    /// Reads the value, from a reader that ends where it does. Bits left over are an error.
    fn decode(reader: &mut BitReader<'_>) -> Result<T, DecodeError>;
}

/// Packs `value` into `buffer` and returns the bytes used. The rest of `buffer` is scratch space.
#[inline(always)]
pub fn to_slice<'a, T: Codec>(value: &T, buffer: &'a mut [u8]) -> Result<&'a [u8], EncodeError> {
    let mut writer = BitWriter::new(buffer);
    pack_whole::<T, Own, _>(value, &mut writer)?;
    let len = writer.bit_len().div_ceil(8);
    Ok(&buffer[..len])
}

/// Packs `value` into new bytes.
#[cfg(feature = "alloc")]
pub fn to_bytes<T: Codec>(value: &T) -> Result<bytes::Bytes, EncodeError> {
    let mut writer = BitWriter::growing();
    value.encode(&mut writer)?;
    Ok(writer.into_bytes())
}

/// Unpacks a value that fills `bytes`. Anything left over is an error.
#[inline]
pub fn from_slice<T: Codec>(bytes: &[u8]) -> Result<T, DecodeError> {
    let mut reader = BitReader::new(bytes);
    let value = T::decode(&mut reader)?;
    reader.finish()?;
    Ok(value)
}

/// As [`from_slice`], but over an existing value, to spare allocations.
///
/// A struct's `Vec`s keep their memory, and so do its `String`s that have a `max_len`, while their text is short.
/// After an error, `value` can be a mix of the old and the new.
#[inline]
pub fn from_slice_into<T: Codec>(bytes: &[u8], value: &mut T) -> Result<(), DecodeError> {
    let mut reader = BitReader::new(bytes);
    Unpacker::run(&mut reader, |unpacker| value.unpack_over(unpacker))?;
    reader.finish()
}
