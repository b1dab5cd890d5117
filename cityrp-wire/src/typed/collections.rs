//! Codecs for the collections that allocate.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::string::String;
use alloc::vec::Vec;

use bytes::Bytes;

use super::containers::{Text, pack_list};
use super::encoding::{
    Bounded, Encoding, Inside, Own, Reaching, Truncated, codec_from_encoding, encoding_from_encoding,
};
use super::fuse::{Packer, Unpacker, pack_whole, unpack_whole, unpack_whole_over};
use crate::value::write_map;
use crate::{Codec, DecodeError, Descriptor, EncodeError, Fault, Layout, Nested, Sink, Table, Value, utf8};

impl Codec for String {
    const DESCRIPTOR: &'static Descriptor = &Descriptor::String;

    fn pack<S: Sink>(&self, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        packer.writer()?.write_string(self.as_bytes())
    }

    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Self, DecodeError> {
        let reader = unpacker.reader()?;
        let not_utf8 = reader.error(Fault::NotUtf8);
        Self::from_utf8(reader.read_string()?).map_err(|_| not_utf8)
    }

    fn from_value(value: &Value) -> Option<Self> {
        value.as_str().map(Into::into)
    }

    fn to_value(&self, _: Layout) -> Result<Value, EncodeError> {
        Ok(self.as_str().into())
    }
}

impl<const MAX: u32, const TRUNCATE: bool> Encoding<String> for Text<MAX, TRUNCATE> {
    const DESCRIPTOR: &'static Descriptor = &Descriptor::BoundedString { max: MAX, truncate: TRUNCATE };

    #[inline(always)]
    fn pack<S: Sink>(value: &String, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        packer.bounded(value.as_bytes(), MAX, TRUNCATE)
    }

    #[inline(always)]
    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<String, DecodeError> {
        unpacker.reader()?.read_text(MAX, utf8::read)
    }

    #[inline(always)]
    fn unpack_over(value: &mut String, unpacker: &mut Unpacker<'_, '_>) -> Result<(), DecodeError> {
        unpacker.reader()?.read_text(MAX, |input, position, len| utf8::read_over(value, input, position, len))
    }

    fn from_value(value: &Value) -> Option<String> {
        String::from_value(value)
    }

    fn to_value(value: &String, layout: Layout) -> Result<Value, EncodeError> {
        value.to_value(layout)
    }
}

impl<const MAX: u32, const TRUNCATE: bool> Encoding<Bytes> for Text<MAX, TRUNCATE> {
    const DESCRIPTOR: &'static Descriptor = <Self as Encoding<String>>::DESCRIPTOR;

    fn pack<S: Sink>(value: &Bytes, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        packer.bounded(value, MAX, TRUNCATE)
    }

    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Bytes, DecodeError> {
        let reader = unpacker.reader()?;
        let len = reader.read_len(MAX)?;
        reader.read_vec(len).map(Into::into)
    }

    fn from_value(value: &Value) -> Option<Bytes> {
        value.as_bytes().map(Bytes::copy_from_slice)
    }

    fn to_value(value: &Bytes, _: Layout) -> Result<Value, EncodeError> {
        Ok(Value::String(value.to_vec()))
    }
}

encoding_from_encoding!([const MAX: u32] String: Bounded<MAX> => Text<MAX, false>);
encoding_from_encoding!([const MAX: u32] String: Truncated<MAX> => Text<MAX, true>);
encoding_from_encoding!([const MAX: u32] Bytes: Bounded<MAX> => Text<MAX, false>);
encoding_from_encoding!([const MAX: u32] Bytes: Truncated<MAX> => Text<MAX, true>);

impl<T, E: Encoding<T>> Encoding<Box<T>> for Inside<E> {
    const DESCRIPTOR: &'static Descriptor = E::DESCRIPTOR;
    const ZERO_IGNORES_DEFAULT: bool = E::ZERO_IGNORES_DEFAULT;

    fn pack<S: Sink>(value: &Box<T>, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        E::pack(value, packer)
    }

    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Box<T>, DecodeError> {
        E::unpack(unpacker).map(Box::new)
    }

    fn from_value(value: &Value) -> Option<Box<T>> {
        E::from_value(value).map(Box::new)
    }

    fn to_value(value: &Box<T>, layout: Layout) -> Result<Value, EncodeError> {
        E::to_value(value, layout)
    }
}

codec_from_encoding!([T: Codec] Box<T> => Inside<Own>);
encoding_from_encoding!([T, E: Reaching + Encoding<T>] Box<T>: E => Inside<E>);

/// The most memory that a count buys before the items that it promises have been read.
const PREALLOCATED_BYTES: usize = 1 << 17;

impl<T, E: Encoding<T>, const MAX: u32> Encoding<Vec<T>> for Bounded<MAX, E> {
    const DESCRIPTOR: &'static Descriptor = &Descriptor::List { of: Nested::fixed(E::DESCRIPTOR), max: MAX };

    #[inline]
    fn pack<S: Sink>(value: &Vec<T>, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        pack_list::<T, E, S>(value, MAX, packer)
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Vec<T>, DecodeError> {
        let reader = unpacker.reader()?;
        let len = reader.read_len(MAX)?;
        let mut items = Vec::with_capacity(len.min(reader.remaining()).min(PREALLOCATED_BYTES / size_of::<T>().max(1)));
        for _ in 0..len {
            items.push(unpack_whole::<T, E>(reader)?);
        }
        Ok(items)
    }

    #[inline]
    fn unpack_over(items: &mut Vec<T>, unpacker: &mut Unpacker<'_, '_>) -> Result<(), DecodeError> {
        let reader = unpacker.reader()?;
        let len = reader.read_len(MAX)?;
        items.truncate(len);
        for item in items.iter_mut() {
            unpack_whole_over::<T, E>(item, reader)?;
        }
        while items.len() < len {
            items.push(unpack_whole::<T, E>(reader)?);
        }
        Ok(())
    }

    fn from_value(value: &Value) -> Option<Vec<T>> {
        items_of::<T, E>(value)
    }

    fn to_value(value: &Vec<T>, layout: Layout) -> Result<Value, EncodeError> {
        list_value::<T, E>(value.iter(), layout)
    }
}

/// Gives a collection the codec of a `Vec`.
macro_rules! list {
    ([$($generics:tt)*] $type:ty) => {
        impl<$($generics)*, E: Encoding<T>, const MAX: u32> Encoding<$type> for Bounded<MAX, E> {
            const DESCRIPTOR: &'static Descriptor = <Self as Encoding<Vec<T>>>::DESCRIPTOR;

            fn pack<S: Sink>(value: &$type, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
                let writer = packer.writer()?;
                writer.write_len(value.len(), MAX)?;
                value.iter().try_for_each(|item| pack_whole::<T, E, S>(item, writer))
            }

            fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<$type, DecodeError> {
                <Self as Encoding<Vec<T>>>::unpack(unpacker).map(FromIterator::from_iter)
            }

            fn from_value(value: &Value) -> Option<$type> {
                items_of::<T, E>(value).map(FromIterator::from_iter)
            }

            fn to_value(value: &$type, layout: Layout) -> Result<Value, EncodeError> {
                list_value::<T, E>(value.iter(), layout)
            }
        }
    };
}

list!([T] VecDeque<T>);
list!([T: Ord] BTreeSet<T>);

pub(super) fn list_value<'a, T: 'a, E: Encoding<T>>(
    items: impl Iterator<Item = &'a T>,
    layout: Layout,
) -> Result<Value, EncodeError> {
    items.map(|item| E::to_value(item, layout)).collect::<Result<_, _>>().map(Value::List)
}

pub(super) fn items_of<T, E: Encoding<T>>(value: &Value) -> Option<Vec<T>> {
    let components = |triple: [f32; 3]| triple.into_iter().map(|component| E::from_value(&component.into())).collect();
    match value {
        Value::List(items) => items.iter().map(E::from_value).collect(),
        Value::Table(table) if table.is_empty() || table.is_sequence() => {
            table.iter().map(|(_, item)| E::from_value(item)).collect()
        }
        Value::Vector(vector) => components((*vector).into()),
        Value::Angle(angle) => components((*angle).into()),
        _ => None,
    }
}

macro_rules! map {
    ([$($generics:tt)*] $type:ty) => {
        impl<$($generics)*, T, KE: Encoding<K>, E: Encoding<T>, const MAX: u32> Encoding<$type> for Bounded<MAX, E, KE> {
            const DESCRIPTOR: &'static Descriptor =
                &Descriptor::Map { key: Nested::fixed(KE::DESCRIPTOR), of: Nested::fixed(E::DESCRIPTOR), max: MAX };

            fn pack<S: Sink>(map: &$type, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
                write_map(
                    packer.writer()?,
                    map.iter(),
                    MAX,
                    |key, writer| Packer::run(writer, |packer| KE::pack(key, packer)),
                    |value, writer| Packer::run(writer, |packer| E::pack(value, packer)),
                )
            }

            fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<$type, DecodeError> {
                let reader = unpacker.reader()?;
                let mut map = <$type>::default();
                for _ in 0..reader.read_len(MAX)? {
                    let repeated = reader.error(Fault::BadKey);
                    if map.insert(Unpacker::run(reader, KE::unpack)?, Unpacker::run(reader, E::unpack)?).is_some() {
                        return Err(repeated);
                    }
                }
                Ok(map)
            }

            fn from_value(value: &Value) -> Option<$type> {
                let Value::Table(table) = value else { return None };
                table.iter().map(|(key, value)| KE::from_value(key).zip(E::from_value(value))).collect()
            }

            fn to_value(map: &$type, layout: Layout) -> Result<Value, EncodeError> {
                let pairs = map.iter().map(|(key, value)| Ok((KE::to_value(key, layout)?, E::to_value(value, layout)?)));
                Table::from_distinct(pairs.collect::<Result<_, _>>()?).map(Value::Table).ok_or(EncodeError::BadKey)
            }
        }
    };
}

map!([K: Ord] BTreeMap<K, T>);
#[cfg(feature = "std")]
map!([K: Eq + core::hash::Hash, H: core::hash::BuildHasher + Default] std::collections::HashMap<K, T, H>);
