//! The Rust types whose elements can be edited one by one, and how one element meets bits.
//!
//! A key knows only how its whole type is encoded, so an element is carried in a collection that holds nothing else.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;

use cityrp_wire::patch::Sequence;
use cityrp_wire::{BitReader, BitWriter, EncodeError, heapless};

use crate::{Codec, Layout, Value, Var, VarKey};

/// A var's type that has elements: a [`List`], an array, a map, or a dynamic [`Value`].
///
/// The maps are `BTreeMap` and, with `std`, `HashMap`. Other crates cannot implement this.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` has no elements to edit",
    note = "lists, arrays and maps do; set any other var as a whole, and clients still get only what changed"
)]
pub trait Collection: Sized {
    /// What finds an element: a position from 0, or a map's key.
    type Index;
    /// What an element holds.
    type Item;

    /// Whether the var's codec must have keys, if the type says.
    #[doc(hidden)]
    const HAS_KEYS: Option<bool>;

    #[doc(hidden)]
    fn index_to_value(index: &Self::Index, layout: Layout) -> Result<Value, EncodeError>;

    #[doc(hidden)]
    fn index_from_value(value: Value) -> Option<Self::Index>;

    #[doc(hidden)]
    fn carry(index: &Self::Index, item: Self::Item, layout: Layout) -> Result<Carried<Self>, EncodeError>;

    #[doc(hidden)]
    fn unload(alone: impl FnOnce() -> Option<Self>, value: impl FnOnce() -> Option<Value>) -> Option<Self::Item>;
}

/// A [`Collection`] that can grow at any position: a `Vec`, a `VecDeque`, a `heapless::Vec` or a dynamic [`Value`].
pub trait List: Collection {
    #[doc(hidden)]
    fn position(position: usize) -> Self::Index;
}

/// An item on its way to be encoded. It is not exported, which seals [`Collection`].
pub enum Carried<C> {
    Alone(C),
    /// An array cannot hold just one.
    Dynamic(Value),
}

macro_rules! positions {
    () => {
        type Index = usize;

        const HAS_KEYS: Option<bool> = Some(false);

        fn index_to_value(index: &usize, _: Layout) -> Result<Value, EncodeError> {
            Ok((*index as u64).into())
        }

        fn index_from_value(value: Value) -> Option<usize> {
            value.as_int()?.try_into().ok()
        }
    };
}

macro_rules! lists {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> Collection for $type {
            type Item = T;

            positions!();

            fn carry(_: &usize, item: T, _: Layout) -> Result<Carried<Self>, EncodeError> {
                Ok(Carried::Alone([item].into_iter().collect()))
            }

            fn unload(alone: impl FnOnce() -> Option<Self>, _: impl FnOnce() -> Option<Value>) -> Option<T> {
                alone()?.into_iter().next()
            }
        }

        impl<$($generics)*> List for $type {
            fn position(position: usize) -> usize {
                position
            }
        }
    )*};
}

lists! {
    [T] Vec<T>;
    [T] VecDeque<T>;
    [T, const N: usize] heapless::Vec<T, N>;
}

impl<T: Codec, const N: usize> Collection for [T; N] {
    type Item = T;

    positions!();

    fn carry(_: &usize, item: T, layout: Layout) -> Result<Carried<Self>, EncodeError> {
        item.to_value(layout).map(Carried::Dynamic)
    }

    fn unload(_: impl FnOnce() -> Option<Self>, value: impl FnOnce() -> Option<Value>) -> Option<T> {
        T::from_value(&value()?)
    }
}

macro_rules! map {
    ([$($generics:tt)*] $type:ty) => {
        impl<$($generics)*> Collection for $type {
            type Index = K;
            type Item = T;

            const HAS_KEYS: Option<bool> = Some(true);

            fn index_to_value(index: &K, layout: Layout) -> Result<Value, EncodeError> {
                index.to_value(layout)
            }

            fn index_from_value(value: Value) -> Option<K> {
                K::from_value(&value)
            }

            fn carry(index: &K, item: T, _: Layout) -> Result<Carried<Self>, EncodeError> {
                Ok(Carried::Alone([(index.clone(), item)].into_iter().collect()))
            }

            fn unload(alone: impl FnOnce() -> Option<Self>, _: impl FnOnce() -> Option<Value>) -> Option<T> {
                alone()?.into_values().next()
            }
        }
    };
}

map!([K: Codec + Clone + Ord, T] BTreeMap<K, T>);
#[cfg(feature = "std")]
map!([K: Codec + Clone + Eq + core::hash::Hash, T, H: core::hash::BuildHasher + Default] std::collections::HashMap<K, T, H>);

impl Collection for Value {
    type Index = Self;
    type Item = Self;

    const HAS_KEYS: Option<bool> = None;

    fn index_to_value(index: &Self, _: Layout) -> Result<Self, EncodeError> {
        Ok(index.clone())
    }

    fn index_from_value(value: Self) -> Option<Self> {
        Some(value)
    }

    fn carry(_: &Self, item: Self, _: Layout) -> Result<Carried<Self>, EncodeError> {
        Ok(Carried::Dynamic(item))
    }

    fn unload(_: impl FnOnce() -> Option<Self>, value: impl FnOnce() -> Option<Self>) -> Option<Self> {
        value()
    }
}

impl List for Value {
    fn position(position: usize) -> Self {
        (position as u64).into()
    }
}

/// The var's codec as a sequence, if it is one of the kind that `C` is.
pub(crate) fn sequence_for<C: Collection>(var: &Var) -> Option<Sequence<'_>> {
    Sequence::of(var.codec()).filter(|sequence| C::HAS_KEYS.is_none_or(|has_keys| has_keys == sequence.key.is_some()))
}

/// What finds an element that is at `position`.
pub(crate) fn read_index<C: Collection>(
    sequence: Sequence<'_>,
    position: usize,
    mut element: BitReader<'_>,
) -> Option<C::Index> {
    C::index_from_value(match sequence.key {
        Some(key) => key.decode(&mut element).ok()?,
        None => (position as u64).into(),
    })
}

pub(crate) fn read_item<C: Collection>(
    key: impl VarKey<Value = C>,
    var: &Var,
    element: BitReader<'_>,
) -> Option<C::Item> {
    let sequence = Sequence::of(var.codec())?;
    let alone = || {
        let mut alone = BitWriter::growing().with_layout(var.layout());
        sequence.write_around(1, element, &mut alone)?;
        key.read(var, alone.as_bit_str(), |_| None).ok()?
    };
    C::unload(alone, || sequence.of.decode(&mut sequence.split(element)?.1).ok())
}
