//! Codecs for the containers that need no allocator.

use super::encoding::{Bounded, Each, Encoding, Inside, Numeric, Own, Reaching, Truncated};
use super::encoding::{codec_from_encoding, encoding_from_encoding};
use super::fuse::{Packer, Unpacker, pack_whole};
#[cfg(feature = "alloc")]
use super::{cases, collections};
use crate::{Codec, DecodeError, Descriptor, EncodeError, Fault, Field, Items, Name, Nested, Sink};
#[cfg(feature = "alloc")]
use crate::{Layout, Value};

impl<T, E: Encoding<T>> Encoding<Option<T>> for Inside<E> {
    const DESCRIPTOR: &'static Descriptor = &Descriptor::Optional(Nested::fixed(E::DESCRIPTOR));

    #[inline(always)]
    fn pack<S: Sink>(value: &Option<T>, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        packer.word(value.is_some().into(), 1)?;
        if let Some(value) = value {
            E::pack(value, packer)?;
            return packer.writer().map(drop);
        }
        packer.writer().map(drop)
    }

    #[inline(always)]
    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Option<T>, DecodeError> {
        let present = unpacker.word(1) == 1;
        let reader = unpacker.reader()?;
        if present { Unpacker::run(reader, E::unpack).map(Some) } else { Ok(None) }
    }

    #[cfg(feature = "alloc")]
    fn from_value(value: &Value) -> Option<Option<T>> {
        if value.is_nil() { Some(None) } else { E::from_value(value).map(Some) }
    }

    #[cfg(feature = "alloc")]
    fn to_value(value: &Option<T>, layout: Layout) -> Result<Value, EncodeError> {
        value.as_ref().map_or(Ok(Value::Nil), |value| E::to_value(value, layout))
    }
}

impl<T, E: Encoding<T>, const LEN: usize> Encoding<[T; LEN]> for Inside<E> {
    const DESCRIPTOR: &'static Descriptor = &Descriptor::Array { of: Nested::fixed(E::DESCRIPTOR), len: LEN as u32 };
    const ZERO_IGNORES_DEFAULT: bool = E::ZERO_IGNORES_DEFAULT;

    #[inline(always)]
    fn pack<S: Sink>(value: &[T; LEN], packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        for item in value {
            E::pack(item, packer)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<[T; LEN], DecodeError> {
        let mut items = [const { None }; LEN];
        for item in &mut items {
            *item = Some(E::unpack(unpacker)?);
        }
        Ok(items.map(|item| item.expect("the loop filled every item")))
    }

    #[cfg(feature = "alloc")]
    fn from_value(value: &Value) -> Option<[T; LEN]> {
        collections::items_of::<T, E>(value)?.try_into().ok()
    }

    #[cfg(feature = "alloc")]
    fn to_value(value: &[T; LEN], layout: Layout) -> Result<Value, EncodeError> {
        collections::list_value::<T, E>(value.iter(), layout)
    }
}

#[inline(always)]
pub(super) fn pack_list<T, E: Encoding<T>, S: Sink>(
    items: &[T],
    max: u32,
    packer: &mut Packer<'_, S>,
) -> Result<(), EncodeError> {
    let writer = packer.writer()?;
    writer.write_len(items.len(), max)?;
    for item in items {
        pack_whole::<T, E, S>(item, writer)?;
    }
    Ok(())
}

/// `MAX` of a fixed-capacity container, which stands for the capacity if it is zero.
const fn bound(max: u32, capacity: usize) -> u32 {
    assert!(max as usize <= capacity, "`max_len` exceeds the capacity of the type");
    if max == 0 { capacity as u32 } else { max }
}

impl<T, E: Encoding<T>, const MAX: u32, const CAPACITY: usize> Encoding<heapless::Vec<T, CAPACITY>>
    for Bounded<MAX, E>
{
    const DESCRIPTOR: &'static Descriptor =
        &Descriptor::List { of: Nested::fixed(E::DESCRIPTOR), max: bound(MAX, CAPACITY) };

    #[inline]
    fn pack<S: Sink>(value: &heapless::Vec<T, CAPACITY>, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        pack_list::<T, E, S>(value, const { bound(MAX, CAPACITY) }, packer)
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<heapless::Vec<T, CAPACITY>, DecodeError> {
        let reader = unpacker.reader()?;
        let len = reader.read_len(const { bound(MAX, CAPACITY) })?;
        (0..len).map(|_| Unpacker::run(reader, E::unpack)).collect()
    }

    #[cfg(feature = "alloc")]
    fn from_value(value: &Value) -> Option<heapless::Vec<T, CAPACITY>> {
        let items = collections::items_of::<T, E>(value)?;
        (items.len() <= CAPACITY).then(|| items.into_iter().collect())
    }

    #[cfg(feature = "alloc")]
    fn to_value(value: &heapless::Vec<T, CAPACITY>, layout: Layout) -> Result<Value, EncodeError> {
        collections::list_value::<T, E>(value.iter(), layout)
    }
}

/// A string of at most `MAX` bytes.
pub struct Text<const MAX: u32, const TRUNCATE: bool>;

impl<const MAX: u32, const TRUNCATE: bool, const CAPACITY: usize> Encoding<heapless::String<CAPACITY>>
    for Text<MAX, TRUNCATE>
{
    const DESCRIPTOR: &'static Descriptor =
        &Descriptor::BoundedString { max: bound(MAX, CAPACITY), truncate: TRUNCATE };

    #[inline(always)]
    fn pack<S: Sink>(value: &heapless::String<CAPACITY>, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        packer.bounded(value.as_bytes(), const { bound(MAX, CAPACITY) }, TRUNCATE)
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<heapless::String<CAPACITY>, DecodeError> {
        let reader = unpacker.reader()?;
        let not_utf8 = reader.error(Fault::NotUtf8);
        let mut bytes = heapless::Vec::from_array([0; CAPACITY]);
        bytes.truncate(reader.read_len(const { bound(MAX, CAPACITY) })?);
        reader.read_bytes(&mut bytes)?;
        heapless::String::from_utf8(bytes).map_err(|_| not_utf8)
    }

    #[cfg(feature = "alloc")]
    fn from_value(value: &Value) -> Option<heapless::String<CAPACITY>> {
        value.as_str()?.try_into().ok()
    }

    #[cfg(feature = "alloc")]
    fn to_value(value: &heapless::String<CAPACITY>, _: Layout) -> Result<Value, EncodeError> {
        Ok(value.as_str().into())
    }
}

codec_from_encoding!([T: Codec] Option<T> => Inside<Own>);
codec_from_encoding!([T: Codec, const LEN: usize] [T; LEN] => Inside<Own>);
codec_from_encoding!([T: Codec, const N: usize] heapless::Vec<T, N> => Bounded<0>);
codec_from_encoding!([const N: usize] heapless::String<N> => Text<0, false>);
encoding_from_encoding!([T, E: Reaching + Encoding<T>] Option<T>: E => Inside<E>);
encoding_from_encoding!([T, E: Reaching + Encoding<T>, const LEN: usize] [T; LEN]: E => Inside<E>);
encoding_from_encoding!([T, E: Numeric + Encoding<T>, const N: usize] heapless::Vec<T, N>: E => Bounded<0, E>);
encoding_from_encoding!([T, E: Encoding<T>, const N: usize] heapless::Vec<T, N>: Each<E> => Bounded<0, E>);
encoding_from_encoding!([const MAX: u32, const N: usize] heapless::String<N>: Bounded<MAX> => Text<MAX, false>);
encoding_from_encoding!([const MAX: u32, const N: usize] heapless::String<N>: Truncated<MAX> => Text<MAX, true>);

impl<T: Codec, E: Codec> Codec for Result<T, E> {
    const DESCRIPTOR: &'static Descriptor = &Descriptor::Variant(Items::fixed(
        const {
            &[
                Field::new(Name::fixed("Ok"), Nested::fixed(T::DESCRIPTOR)),
                Field::new(Name::fixed("Err"), Nested::fixed(E::DESCRIPTOR)),
            ]
        },
    ));
    const ZERO_IGNORES_DEFAULT: bool = T::ZERO_IGNORES_DEFAULT;

    #[inline(always)]
    fn pack<S: Sink>(&self, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        packer.word(self.is_err().into(), 1)?;
        match self {
            Ok(value) => value.pack(packer).and_then(|()| packer.writer().map(drop)),
            Err(error) => error.pack(packer).and_then(|()| packer.writer().map(drop)),
        }
    }

    #[inline(always)]
    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Self, DecodeError> {
        let is_err = unpacker.word(1) == 1;
        let reader = unpacker.reader()?;
        if is_err { E::decode(reader).map(Err) } else { T::decode(reader).map(Ok) }
    }

    #[cfg(feature = "alloc")]
    fn from_value(value: &Value) -> Option<Self> {
        match cases::case_of(value)? {
            ("Ok", value) => T::from_value(value).map(Ok),
            ("Err", error) => E::from_value(error).map(Err),
            _ => None,
        }
    }

    #[cfg(feature = "alloc")]
    fn to_value(&self, layout: Layout) -> Result<Value, EncodeError> {
        Ok(match self {
            Ok(value) => cases::case_value("Ok", value.to_value(layout)?),
            Err(error) => cases::case_value("Err", error.to_value(layout)?),
        })
    }
}
