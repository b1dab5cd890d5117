//! Codecs for the containers that need no allocator.

use super::encoding::{Each, Encoding, List, Own, Text, codec_from_encoding};
use super::fuse::{Packer, Unpacker, pack_whole};
use crate::{Codec, DecodeError, Descriptor, EncodeError, Fault, Field, Items, Name, Nested, Sink};

impl<T, E: Encoding<T>> Encoding<Option<T>> for Each<E> {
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
    fn from_value(value: &crate::Value) -> Option<Option<T>> {
        if value.is_nil() { Some(None) } else { E::from_value(value).map(Some) }
    }
}

impl<T, E: Encoding<T>, const LEN: usize> Encoding<[T; LEN]> for Each<E> {
    const DESCRIPTOR: &'static Descriptor = &Descriptor::Array { of: Nested::fixed(E::DESCRIPTOR), len: LEN as u32 };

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
    fn from_value(value: &crate::Value) -> Option<[T; LEN]> {
        super::collections::items_of::<T, E>(value)?.try_into().ok()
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

impl<T, E: Encoding<T>, const MAX: u32, const CAPACITY: usize> Encoding<heapless::Vec<T, CAPACITY>> for List<E, MAX> {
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
}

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
}

codec_from_encoding!([T: Codec] Option<T> => Each<Own>);
codec_from_encoding!([T: Codec, const LEN: usize] [T; LEN] => Each<Own>);
codec_from_encoding!([T: Codec, const CAPACITY: usize] heapless::Vec<T, CAPACITY> => List<Own, 0>);
codec_from_encoding!([const CAPACITY: usize] heapless::String<CAPACITY> => Text<0, false>);

/// A tuple is a struct whose fields are named by their position.
macro_rules! tuples {
    ($(($($type:ident $at:tt),*))*) => {$(
        impl<$($type: Codec),*> Codec for ($($type,)*) {
            const DESCRIPTOR: &'static Descriptor = &Descriptor::Struct(Items::fixed(const {
                &[$(Field::new(Name::fixed(stringify!($at)), Nested::fixed($type::DESCRIPTOR))),*]
            }));

            #[inline(always)]
            fn pack<S: Sink>(&self, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
                $(self.$at.pack(packer)?;)*
                Ok(())
            }

            #[inline(always)]
            fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Self, DecodeError> {
                Ok(($($type::unpack(unpacker)?,)*))
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
