//! Descriptors as they appear in errors and reports.

use core::fmt;

use super::NAMED;
use crate::{Descriptor, Field, Member};

impl Descriptor {
    /// The codec's name, without its arguments.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Integer(_) => "integer",
            Self::UInteger(_) => "uinteger",
            Self::BoundedString { .. } => "string",
            Self::Data(_) => "data",
            Self::Enum(_) => "enum",
            Self::Custom(_) => "custom",
            Self::Quantized { .. } => "quantized",
            Self::Optional(_) => "optional",
            Self::Array { .. } => "array",
            Self::List { .. } => "list",
            Self::Map { .. } => "map",
            Self::Struct(_) => "struct",
            Self::Variant(_) => "variant",
            bare => NAMED.iter().find(|(_, codec)| codec == bare).map_or("", |(name, _)| name),
        }
    }

    /// The codec without arguments that has this number in the manifest.
    #[cfg(feature = "alloc")]
    pub(crate) fn bare(id: u8) -> Option<Self> {
        NAMED.iter().find(|(name, codec)| codec.id() == id && codec.kind() == *name).map(|(_, codec)| codec.clone())
    }
}

impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind())?;
        match self {
            Self::Integer(number) | Self::UInteger(number) | Self::Data(number) | Self::Custom(number) => {
                write!(f, "({number})")
            }
            Self::BoundedString { max, truncate } => write!(f, "({max}{})", if *truncate { ", truncate" } else { "" }),
            Self::Quantized { min, max, bits } => write!(f, "({min}, {max}, {bits})"),
            Self::Optional(of) => write!(f, "({})", **of),
            Self::Array { of, len } | Self::List { of, max: len } => write!(f, "({}, {len})", **of),
            Self::Map { key, of, max } => write!(f, "({}, {}, {max})", **key, **of),
            Self::Enum(members) => arguments(f, members),
            Self::Struct(fields) | Self::Variant(fields) => arguments(f, fields),
            _ => Ok(()),
        }
    }
}

fn arguments(f: &mut fmt::Formatter<'_>, items: &[impl fmt::Display]) -> fmt::Result {
    f.write_str("(")?;
    items.iter().enumerate().try_for_each(|(at, item)| write!(f, "{}{item}", if at == 0 { "" } else { ", " }))?;
    f.write_str(")")
}

// Names may come from a peer, so control characters are escaped.
impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name().escape_debug(), self.codec())
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(name) => write!(f, "{name:?}"),
        }
    }
}
