//! Codecs as data: what the manifest carries, and what derived types say about themselves.

#[cfg(feature = "alloc")]
mod bytes;
mod check;
mod display;
mod measure;
mod parts;

pub use check::DescriptorError;
pub use measure::hash_name;
pub use parts::{Field, Items, Member, Members, Name, Nested};

/// A codec with its arguments.
///
/// One that comes from outside the program must pass [`check`](Self::check) before any other use.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Descriptor {
    /// No bits. For events that carry nothing, and for cases of a variant.
    Nil,
    /// One bit.
    Bool,
    /// Two's complement, in 1 to 32 bits.
    Integer(u32),
    /// Unsigned, in 1 to 32 bits.
    UInteger(u32),
    /// Two's complement, in 64 bits.
    Int64,
    /// Unsigned, in 64 bits.
    UInt64,
    /// An IEEE single.
    Float,
    /// An IEEE double.
    Double,
    /// Bytes up to a NUL.
    String,
    /// A length, and that many bytes.
    BoundedString {
        /// The most bytes.
        max: u32,
        /// Whether longer text is cut at a character boundary instead of refused.
        truncate: bool,
    },
    /// Exactly this many bytes; fewer are padded with NULs.
    Data(u32),
    /// A [`Vector`](crate::Vector).
    Vector,
    /// A [`Normal`](crate::Normal).
    Normal,
    /// An [`Angle`](crate::Angle).
    Angle,
    /// A [`Color`](crate::Color).
    Color,
    /// An entity's index.
    Entity,
    /// A player's index.
    Player,
    /// Keys and values that each carry a tag, as under `Auto`.
    Table,
    /// A tag, and the value in the narrowest codec that keeps it exact.
    Auto,
    /// One of a list of values.
    Enum(Members),
    /// A length in bits, and at most this many bits that only the game can read.
    Custom(u32),
    /// A number rounded to one of `2^bits` even steps. Zero need not be one of them.
    ///
    /// See also [`stepped`](Self::stepped) and [`wrapping`](Self::wrapping).
    Quantized {
        /// The first step.
        min: f64,
        /// The last step.
        max: f64,
        /// 1 to 32.
        bits: u32,
    },
    /// A flag, and the value if there is one.
    Optional(Nested),
    /// A fixed number of values.
    Array {
        /// The codec of each.
        of: Nested,
        /// How many.
        len: u32,
    },
    /// A count, and that many values.
    List {
        /// The codec of each.
        of: Nested,
        /// The highest count.
        max: u32,
    },
    /// A count, and that many keys with their values.
    Map {
        /// The codec of a key.
        key: Nested,
        /// The codec of a value.
        of: Nested,
        /// The highest count.
        max: u32,
    },
    /// Named fields, one after another.
    Struct(Items<Field>),
    /// The index of a named case, and its value.
    Variant(Items<Field>),
}

/// Each codec without arguments under its name, then the other names that they go by.
const NAMED: &[(&str, Descriptor)] = &[
    ("nil", Descriptor::Nil),
    ("bool", Descriptor::Bool),
    ("int64", Descriptor::Int64),
    ("uint64", Descriptor::UInt64),
    ("float", Descriptor::Float),
    ("double", Descriptor::Double),
    ("string", Descriptor::String),
    ("vector", Descriptor::Vector),
    ("normal", Descriptor::Normal),
    ("angle", Descriptor::Angle),
    ("color", Descriptor::Color),
    ("entity", Descriptor::Entity),
    ("player", Descriptor::Player),
    ("table", Descriptor::Table),
    ("auto", Descriptor::Auto),
    ("bit", Descriptor::UInteger(1)),
    ("nibble", Descriptor::Integer(4)),
    ("unibble", Descriptor::UInteger(4)),
    ("byte", Descriptor::Integer(8)),
    ("ubyte", Descriptor::UInteger(8)),
    ("short", Descriptor::Integer(16)),
    ("ushort", Descriptor::UInteger(16)),
    ("int", Descriptor::Integer(32)),
    ("uint", Descriptor::UInteger(32)),
    ("long", Descriptor::Double),
];

impl Descriptor {
    /// The codec that a bare name stands for, such as `bool`, `ushort` or `vector`.
    pub fn named(name: &str) -> Option<Self> {
        NAMED.iter().find(|(known, _)| *known == name).map(|(_, codec)| codec.clone())
    }

    /// Text of at most `max` bytes. Longer text is refused.
    pub const fn string(max: u32) -> Self {
        Self::BoundedString { max, truncate: false }
    }

    /// Whether `test` holds for this codec or for any inside it.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Optional(of) | Self::Array { of, .. } | Self::List { of, .. } => of.contains(test),
                Self::Map { key, of, .. } => key.contains(test) || of.contains(test),
                Self::Struct(fields) | Self::Variant(fields) => fields.iter().any(|field| field.codec().contains(test)),
                _ => false,
            }
    }
}

#[cfg(feature = "alloc")]
impl Descriptor {
    /// One of `members`.
    pub fn enumeration<M: Into<Member>>(members: impl IntoIterator<Item = M>) -> Self {
        Self::Enum(Members::new(members.into_iter().map(Into::into).collect()))
    }

    /// A value that may be absent.
    pub fn optional(of: Self) -> Self {
        Self::Optional(of.into())
    }

    /// Exactly `len` values.
    pub fn array(of: Self, len: u32) -> Self {
        Self::Array { of: of.into(), len }
    }

    /// At most `max` values.
    pub fn list(of: Self, max: u32) -> Self {
        Self::List { of: of.into(), max }
    }

    /// At most `max` keys with their values.
    pub fn map(key: Self, of: Self, max: u32) -> Self {
        Self::Map { key: key.into(), of: of.into(), max }
    }

    /// Named fields.
    pub fn structure<N: Into<Name>>(fields: impl IntoIterator<Item = (N, Self)>) -> Self {
        Self::Struct(fields.into_iter().map(|(name, codec)| Field::new(name.into(), codec.into())).collect())
    }

    /// Named cases. One that carries nothing has the codec `Nil`.
    pub fn variant<N: Into<Name>>(cases: impl IntoIterator<Item = (N, Self)>) -> Self {
        Self::Variant(cases.into_iter().map(|(name, codec)| Field::new(name.into(), codec.into())).collect())
    }
}
