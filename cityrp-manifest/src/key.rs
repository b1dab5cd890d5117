//! Keys: how a game names a var, and reads and writes it as a Rust type.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;

use cityrp_wire::__private::{Codec, Encoding, Own, Packer, Unpacker, hash_name};
use cityrp_wire::{BitReader, BitStr, BitWriter, Descriptor, EncodeError, Layout, Value};

use crate::marker::Unchecked;
use crate::{Schema, Var};

type Writer = BitWriter<Vec<u8>>;
type Encode<T> = fn(&T, &mut Writer) -> Result<(), EncodeError>;
type ToValue<T> = fn(&T, Layout) -> Result<Value, EncodeError>;

/// A var's name with its Rust type `T`. `On` and `Role` are [markers](crate::marker).
///
/// A key holds no id, so it stays valid across reloads and works on both sides. Where the var's codec is not the
/// type's own, values are converted.
pub struct Key<T, On = Unchecked, Role = Unchecked> {
    name: Option<&'static str>,
    name_hash: u64,
    fingerprint: u64,
    /// Whether a value that is nil would read back as another.
    refuses_nil: bool,
    pub(crate) codec: KeyCodec<T>,
    markers: PhantomData<fn() -> (On, Role)>,
}

/// A type that a var can hold: any [`Codec`](cityrp_wire::Codec), or a handle to an entity or player.
#[diagnostic::on_unimplemented(
    message = "a var cannot hold a `{Self}`",
    note = "add `#[derive(Codec)]` to it, give a collection a `max_len`, or name a custom codec in `with`"
)]
pub trait VarValue: Sized {
    #[doc(hidden)]
    const KEY_CODEC: KeyCodec<Self>;
}

impl<T: Codec> VarValue for T {
    const KEY_CODEC: KeyCodec<Self> = KeyCodec::of::<Own>();
}

/// How a key's type meets bits.
pub struct KeyCodec<T> {
    pub(crate) descriptor: &'static Descriptor,
    pub(crate) zero_ignores_default: bool,
    form: Form<T>,
}

enum Form<T> {
    Packed {
        encode: Encode<T>,
        decode: fn(BitReader<'_>) -> Option<T>,
        from_value: fn(&Value) -> Option<T>,
        to_value: ToValue<T>,
    },
    /// An index and a generation.
    Handle { split: fn(&T) -> (u32, u32), join: fn(u32, u32) -> T },
}

impl<T> KeyCodec<T> {
    const fn of<E: Encoding<T>>() -> Self {
        #[inline]
        fn encode<T, E: Encoding<T>>(value: &T, writer: &mut Writer) -> Result<(), EncodeError> {
            Packer::run(writer, |packer| E::pack(value, packer))
        }
        #[inline]
        fn decode<T, E: Encoding<T>>(mut reader: BitReader<'_>) -> Option<T> {
            Unpacker::run(&mut reader, E::unpack).ok()
        }
        let form = Form::Packed {
            encode: encode::<T, E>,
            decode: decode::<T, E>,
            from_value: E::from_value,
            to_value: E::to_value,
        };
        Self { descriptor: E::DESCRIPTOR, zero_ignores_default: E::ZERO_IGNORES_DEFAULT, form }
    }

    /// For a generational handle, which travels as its index.
    pub const fn handle(descriptor: &'static Descriptor, split: fn(&T) -> (u32, u32), join: fn(u32, u32) -> T) -> Self {
        Self { descriptor, zero_ignores_default: false, form: Form::Handle { split, join } }
    }
}

impl<T, On, Role> Key<T, On, Role> {
    /// The key of the var called `name`.
    pub const fn new(name: &'static str) -> Self
    where
        T: VarValue,
    {
        Self::with_codec(Some(name), hash_name(name), T::KEY_CODEC)
    }

    #[doc(hidden)]
    pub const fn encoded<E: Encoding<T>>(name: &'static str) -> Self {
        Self::with_codec(Some(name), hash_name(name), KeyCodec::of::<E>())
    }

    pub(crate) const fn with_codec(name: Option<&'static str>, name_hash: u64, codec: KeyCodec<T>) -> Self {
        Self {
            name,
            name_hash,
            fingerprint: codec.descriptor.fingerprint(),
            refuses_nil: false,
            codec,
            markers: PhantomData,
        }
    }

    #[doc(hidden)]
    pub const fn is_bounded(&self) -> bool {
        self.codec.descriptor.max_bits(Layout::DEFAULT).is_some()
    }

    #[doc(hidden)]
    pub const fn is_handle(&self) -> bool {
        matches!(self.codec.form, Form::Handle { .. })
    }

    /// Nil unsets a var. So refuse it, where it would be an inner `None` or a value of no bits, if it means otherwise.
    #[doc(hidden)]
    pub const fn refusing_nil(self, inner_none: bool, no_bits: bool) -> Self {
        let refuses_nil = match self.codec.descriptor {
            Descriptor::Optional(_) => inner_none,
            Descriptor::Nil => no_bits,
            _ => false,
        };
        Self { refuses_nil, ..self }
    }

    /// The same key without its markers, so that its target and its role are checked at run time, not by the compiler.
    pub const fn unchecked(self) -> Key<T> {
        let Self { name, name_hash, fingerprint, refuses_nil, codec, .. } = self;
        Key { name, name_hash, fingerprint, refuses_nil, codec, markers: PhantomData }
    }

    /// The type's zero, as [`Descriptor::zero`] has it.
    #[doc(hidden)]
    pub fn zero(self) -> Option<T> {
        let Form::Packed { from_value, .. } = self.codec.form else { return None };
        from_value(&self.codec.descriptor.zero()?)
    }

    /// `value` as it is, for the var's codec to round and to bound.
    #[inline]
    pub(crate) fn to_value(self, value: &T, layout: Layout) -> Result<Value, EncodeError> {
        match self.codec.form {
            Form::Handle { split, .. } if *self.codec.descriptor == Descriptor::Player => {
                Ok(Value::Player(split(value).0))
            }
            Form::Handle { split, .. } => Ok(Value::Entity(split(value).0)),
            Form::Packed { to_value, .. } => to_value(value, layout),
        }
    }

    /// Whether the var has the key's own codec.
    #[inline(always)]
    pub(crate) fn fits(self, var: &Var) -> bool {
        var.fingerprint() == self.fingerprint
    }
}

/// Writes a value of the codec `own` in its var's. It takes a key's parts, so that a set never copies the whole key.
#[cold]
fn write_converted<T>(
    value: &T,
    own: &Descriptor,
    (encode, to_value): (Encode<T>, ToValue<T>),
    var: &Var,
    writer: &mut Writer,
) -> Result<(), EncodeError> {
    let layout = var.layout();
    var.write(var, &to_value(value, layout)?, writer).map(drop).or_else(|refusal| {
        // What the var refuses may fit once the key has cut it, as its `truncate` asks.
        let mut own_bits = BitWriter::growing().with_layout(layout);
        encode(value, &mut own_bits).map_err(|_| refusal)?;
        let cut = own.decode(&mut own_bits.as_bit_str().reader(layout)).map_err(|_| refusal)?;
        var.write(var, &cut, writer).map(drop).map_err(|_| refusal)
    })
}

/// A var's bits are not a value of the key's type, whose own codec this is.
#[derive(Debug)]
pub struct Unreadable(pub &'static Descriptor);

/// What names a var: a typed [`Key`], or for dynamic [`Value`]s a `&str` or a `&Var`.
pub trait VarKey: Copy {
    /// The type of the var's values.
    type Value;
    /// What the var can be on.
    type On;
    /// Who writes the var, and whether it is stored.
    type Role;

    #[doc(hidden)]
    const IS_DYNAMIC: bool = false;

    #[doc(hidden)]
    fn name_hash(self) -> u64;

    #[doc(hidden)]
    fn label(self) -> String;

    #[doc(hidden)]
    #[inline]
    fn find(self, schema: &Schema) -> Option<&Var> {
        schema.by_hash(self.name_hash())
    }

    #[doc(hidden)]
    fn as_dynamic(_value: &Self::Value) -> Option<&Value> {
        None
    }

    /// A value that no bits stand for, as this key's type. It is given back if the type cannot hold it.
    #[doc(hidden)]
    fn convert(self, value: Value) -> Result<Self::Value, Value> {
        Err(value)
    }

    /// Writes into an empty `writer`, and nothing for nil. Returns the generation if the value is a handle.
    #[doc(hidden)]
    fn write(self, var: &Var, value: &Self::Value, writer: &mut Writer) -> Result<Option<u32>, EncodeError>;

    /// `resolve` gives the generation of the entity that an index in a handle stands for, if there is one.
    #[doc(hidden)]
    fn read(
        self,
        var: &Var,
        bits: BitStr<'_>,
        resolve: impl Fn(u32) -> Option<u32>,
    ) -> Result<Option<Self::Value>, Unreadable>;
}

impl<T, On, Role> VarKey for Key<T, On, Role> {
    type Value = T;
    type On = On;
    type Role = Role;

    #[inline]
    fn name_hash(self) -> u64 {
        self.name_hash
    }

    #[inline]
    fn label(self) -> String {
        self.name.unwrap_or("(a key from another registry)").into()
    }

    fn convert(self, value: Value) -> Result<T, Value> {
        match self.codec.form {
            Form::Packed { from_value, .. } => from_value(&value).ok_or(value),
            Form::Handle { .. } => Err(value),
        }
    }

    #[inline(always)]
    fn write(self, var: &Var, value: &T, writer: &mut Writer) -> Result<Option<u32>, EncodeError> {
        match self.codec.form {
            Form::Packed { encode, .. } if self.fits(var) => encode(value, writer)?,
            Form::Packed { encode, to_value, .. } => {
                write_converted(value, self.codec.descriptor, (encode, to_value), var, writer)?;
            }
            Form::Handle { split, .. } => {
                var.write(var, &self.to_value(value, var.layout())?, writer)?;
                return Ok(Some(split(value).1));
            }
        }
        let bits = writer.as_bit_str();
        if self.refuses_nil && (bits.is_empty() || var.codec().is_nil_at(bits.reader(var.layout()))) {
            return Err(EncodeError::Nil);
        }
        Ok(None)
    }

    #[inline(always)]
    fn read(self, var: &Var, bits: BitStr<'_>, resolve: impl Fn(u32) -> Option<u32>) -> Result<Option<T>, Unreadable> {
        let value = match self.codec.form {
            Form::Packed { decode, .. } if self.fits(var) => decode(bits.reader(var.layout())),
            Form::Packed { from_value, .. } => var.decode(bits).as_ref().and_then(from_value),
            Form::Handle { join, .. } => match var.decode(bits) {
                Some(Value::Entity(index) | Value::Player(index))
                    if *self.codec.descriptor == Descriptor::Entity || var.layout().is_player(index) =>
                {
                    return Ok(resolve(index).map(|generation| join(index, generation)));
                }
                _ => None,
            },
        };
        value.map(Some).ok_or(Unreadable(self.codec.descriptor))
    }
}

macro_rules! dynamic_keys {
    ($($type:ty: |$key:ident| $hash:expr, $name:expr;)*) => {$(
        impl VarKey for $type {
            type Value = Value;
            type On = Unchecked;
            type Role = Unchecked;

            const IS_DYNAMIC: bool = true;

            #[inline]
            fn name_hash(self) -> u64 {
                let $key = self;
                $hash
            }

            fn label(self) -> String {
                let $key = self;
                $name.into()
            }

            fn as_dynamic(value: &Value) -> Option<&Value> {
                Some(value)
            }

            fn convert(self, value: Value) -> Result<Value, Value> {
                Ok(value)
            }

            #[inline]
            fn write(self, var: &Var, value: &Value, writer: &mut Writer) -> Result<Option<u32>, EncodeError> {
                if value.is_nil() { Ok(None) } else { var.codec().encode(value, writer).map(|()| None) }
            }

            fn read(
                self,
                var: &Var,
                bits: BitStr<'_>,
                resolve: impl Fn(u32) -> Option<u32>,
            ) -> Result<Option<Value>, Unreadable> {
                Ok(var.decode(bits).filter(|value| match *value {
                    Value::Entity(index) | Value::Player(index) if var.is_reference() => resolve(index).is_some(),
                    _ => !value.is_nil(),
                }))
            }
        }
    )*};
}

dynamic_keys! {
    &str: |name| hash_name(name), name;
    &String: |name| hash_name(name), name;
    &Var: |var| Var::name_hash(var), var.name();
}

// Derives would ask the same of `T` and the markers.
macro_rules! copy {
    ($($type:ident<$($parameter:ident),*>)*) => {$(
        impl<$($parameter),*> Clone for $type<$($parameter),*> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($parameter),*> Copy for $type<$($parameter),*> {}
    )*};
}

copy!(Key<T, On, Role> KeyCodec<T> Form<T>);

impl<T, On, Role> fmt::Debug for Key<T, On, Role> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({:?}, {})", self.label(), self.codec.descriptor)
    }
}
