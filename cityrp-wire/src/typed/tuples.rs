//! Codecs for tuples, which are structs whose fields are named by their position, and for `PhantomData`.

use core::marker::PhantomData;

use super::fuse::{Packer, Unpacker};
use super::shape::Shape;
use crate::{Codec, DecodeError, Descriptor, EncodeError, Field, Name, Nested, Sink};
#[cfg(feature = "alloc")]
use crate::{Layout, Value};

macro_rules! shape {
    ($($type:ident $at:tt),*) => {
        const { &Shape::new([$(Field::new(Name::fixed(stringify!($at)), Nested::fixed($type::DESCRIPTOR))),*], true) }
    };
}

macro_rules! tuples {
    ($(($($type:ident $at:tt),*))*) => {$(
        impl<$($type: Codec),*> Codec for ($($type,)*) {
            const DESCRIPTOR: &'static Descriptor =
                shape!($($type $at),*).plainer_or(const { &shape!($($type $at),*).structure() });
            const ZERO_IGNORES_DEFAULT: bool = $($type::ZERO_IGNORES_DEFAULT)||*;

            #[inline(always)]
            fn pack<S: Sink>(&self, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
                $(self.$at.pack(packer)?;)*
                Ok(())
            }

            #[inline(always)]
            fn unpack(unpacker: &mut Unpacker<'_, '_>) -> Result<Self, DecodeError> {
                Ok(($($type::unpack(unpacker)?,)*))
            }

            #[cfg(feature = "alloc")]
            fn from_value(value: &Value) -> Option<Self> {
                let shape = shape!($($type $at),*);
                Some(($($type::from_value(shape.field(value, stringify!($at))?)?,)*))
            }

            #[cfg(feature = "alloc")]
            fn to_value(&self, layout: Layout) -> Result<Value, EncodeError> {
                Ok(shape!($($type $at),*).value([$((stringify!($at), self.$at.to_value(layout)?)),*]))
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

impl<T: ?Sized> Codec for PhantomData<T> {
    const DESCRIPTOR: &'static Descriptor = &Descriptor::Nil;

    #[inline(always)]
    fn pack<S: Sink>(&self, _: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        Ok(())
    }

    #[inline(always)]
    fn unpack(_: &mut Unpacker<'_, '_>) -> Result<Self, DecodeError> {
        Ok(Self)
    }
}
