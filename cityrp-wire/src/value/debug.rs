//! Values as `{:?}` prints them.

use core::fmt;

use crate::Value;

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, content): (_, &dyn fmt::Debug) = match self {
            Self::Nil => return f.write_str("Nil"),
            Self::Bool(value) => ("Bool", value),
            Self::Int(value) => ("Int", value),
            Self::Float(value) => ("Float", value),
            Self::String(bytes) => ("String", &Text(bytes)),
            Self::Vector(value) => ("Vector", value),
            Self::Angle(value) => ("Angle", value),
            Self::Color(value) => ("Color", value),
            Self::Entity(index) => ("Entity", index),
            Self::Player(index) => ("Player", index),
            Self::List(items) => ("List", items),
            Self::Table(table) => ("Table", table),
            Self::Bits(bits) => ("Bits", bits),
        };
        f.debug_tuple(name).field(content).finish()
    }
}

/// A string literal, or a byte string if it is not UTF-8.
struct Text<'a>(&'a [u8]);

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match str::from_utf8(self.0) {
            Ok(text) => text.fmt(f),
            Err(_) => write!(f, "b\"{}\"", self.0.escape_ascii()),
        }
    }
}
