//! Values whose codec is only known at run time.

#[cfg(feature = "arbitrary")]
mod arbitrary;
mod auto;
mod debug;
mod decode;
mod encode;
mod order;
#[cfg(feature = "serde")]
mod serde;
mod table;

use alloc::string::String;
use alloc::vec::Vec;

pub(crate) use auto::{TABLE, TAG_BITS};
pub(crate) use encode::write_map;
pub use table::Table;

use crate::{Angle, Bits, Color, EntityRef, Member, PlayerRef, Vector};

/// A value of any codec.
///
/// Numbers compare by value, so `Int(1)` equals `Float(1.0)`, and NaN equals NaN.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Value {
    /// No value.
    #[default]
    Nil,
    /// True or false.
    Bool(bool),
    /// A whole number, wide enough for both `int64` and `uint64`.
    Int(i128),
    /// Any other number.
    Float(f64),
    /// Text or data. As in Lua, it need not be UTF-8.
    String(Vec<u8>),
    /// A vector or a normal.
    Vector(Vector),
    /// An angle.
    Angle(Angle),
    /// A colour.
    Color(Color),
    /// The index of an entity.
    Entity(u32),
    /// The index of a player.
    Player(u32),
    /// An array or a list.
    List(Vec<Value>),
    /// A table, a map, a struct by field name, or a variant with its case as the only key.
    Table(Table),
    /// The bits of a custom codec.
    Bits(Bits),
}

impl Value {
    /// Whether this is [`Nil`](Self::Nil).
    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    /// The boolean, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = *self { Some(value) } else { None }
    }

    /// The number, if it is whole and within the range of `int64` or `uint64`.
    pub fn as_int(&self) -> Option<i128> {
        let whole = match *self {
            Self::Int(whole) => whole,
            Self::Float(number) if libm::trunc(number) == number => number as i128,
            _ => return None,
        };
        (i64::MIN.into()..=u64::MAX.into()).contains(&whole).then_some(whole)
    }

    /// The nearest double, if this is a number.
    pub fn as_float(&self) -> Option<f64> {
        match *self {
            Self::Int(whole) => Some(whole as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    /// The bytes, if this is a string.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::String(bytes) = self { Some(bytes) } else { None }
    }

    /// The text, if this is a string and is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(self.as_bytes()?).ok()
    }
}

macro_rules! conversions {
    ($($($type:ty),+ => |$value:ident| $convert:expr;)*) => {$($(
        impl From<$type> for Value {
            fn from($value: $type) -> Self {
                $convert
            }
        }
    )+)*};
}

conversions! {
    bool => |value| Self::Bool(value);
    i8, i16, i32, i64, u8, u16, u32, u64 => |value| Self::Int(value.into());
    f32 => |value| Self::Float(value.into());
    f64 => |value| Self::Float(value);
    &str, String => |value| Self::String(value.into());
    Vector => |value| Self::Vector(value);
    Angle => |value| Self::Angle(value);
    Color => |value| Self::Color(value);
    EntityRef => |value| Self::Entity(value.0);
    PlayerRef => |value| Self::Player(value.0);
    Vec<Value> => |value| Self::List(value);
    Table => |value| Self::Table(value);
    &Member => |member| match member {
        Member::Bool(value) => (*value).into(),
        Member::Int(value) => (*value).into(),
        Member::Float(value) => (*value).into(),
        Member::Text(name) => name.as_str().into(),
    };
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Nil, Into::into)
    }
}
