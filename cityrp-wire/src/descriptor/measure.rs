//! What can be told from a descriptor alone, at compile time or later: sizes and a fingerprint.

use crate::width::index_bits;
use crate::{Descriptor, Field, Layout, Member, unsigned_bits};

const TRIPLE_BITS: usize = 3 * 33;

impl Descriptor {
    /// The most bits that a value takes, or `None` if the codec has no bound.
    pub const fn max_bits(&self, layout: Layout) -> Option<usize> {
        match self.most_bits(layout) {
            usize::MAX => None,
            bits => Some(bits),
        }
    }

    /// `usize::MAX` stands for no bound.
    const fn most_bits(&self, layout: Layout) -> usize {
        match self {
            Self::Nil => 0,
            Self::Bool => 1,
            Self::Integer(bits) | Self::UInteger(bits) | Self::Quantized { bits, .. } => *bits as usize,
            Self::Float | Self::Color => 32,
            Self::Int64 | Self::UInt64 | Self::Double => 64,
            Self::String | Self::Table | Self::Auto => usize::MAX,
            Self::BoundedString { max, .. } => counted(*max, 8),
            Self::Data(len) => (*len as usize).saturating_mul(8),
            Self::Vector | Self::Normal | Self::Angle => TRIPLE_BITS,
            Self::Entity => layout.entity_bits() as usize,
            Self::Player => layout.player_bits() as usize,
            Self::Enum(members) => members.bits() as usize,
            Self::Custom(max) => counted(*max, 1),
            Self::Optional(of) => of.get().most_bits(layout).saturating_add(1),
            Self::Array { of, len } => of.get().most_bits(layout).saturating_mul(*len as usize),
            Self::List { of, max } => counted(*max, of.get().most_bits(layout)),
            Self::Map { key, of, max } => {
                counted(*max, key.get().most_bits(layout).saturating_add(of.get().most_bits(layout)))
            }
            Self::Struct(fields) => sum_and_greatest(fields.get(), layout).0,
            Self::Variant(cases) => {
                sum_and_greatest(cases.get(), layout).1.saturating_add(index_bits(cases.get().len()) as usize)
            }
        }
    }

    /// The size of every value, if they all have one size and any bits of that size are a value.
    #[doc(hidden)]
    pub fn plain_bits(&self, layout: Layout) -> Option<usize> {
        use Descriptor::*;
        let needs_reading = |codec: &Self| {
            let scalar = matches!(codec, Nil | Bool | Integer(_) | UInteger(_) | Int64 | UInt64 | Float | Double);
            !(scalar || matches!(codec, Quantized { .. } | Color | Entity | Data(_) | Array { .. } | Struct(_)))
        };
        if self.contains(&needs_reading) { None } else { self.max_bits(layout) }
    }

    /// A hash that equal descriptors share, so that a typed key can tell cheaply whether it fits a var.
    #[doc(hidden)]
    pub const fn fingerprint(&self) -> u64 {
        let hash = mix(HASH_START, self.id() as u64);
        match self {
            Self::Integer(number) | Self::UInteger(number) | Self::Data(number) | Self::Custom(number) => {
                mix(hash, *number as u64)
            }
            Self::BoundedString { max, truncate } => mix(mix(hash, *max as u64), *truncate as u64),
            Self::Quantized { min, max, bits } => mix(mix(mix(hash, min.to_bits()), max.to_bits()), *bits as u64),
            Self::Optional(of) => mix(hash, of.get().fingerprint()),
            Self::Array { of, len: count } | Self::List { of, max: count } => {
                mix(mix(hash, of.get().fingerprint()), *count as u64)
            }
            Self::Map { key, of, max } => {
                mix(mix(mix(hash, key.get().fingerprint()), of.get().fingerprint()), *max as u64)
            }
            Self::Enum(members) => hash_members(hash, members.get()),
            Self::Struct(fields) | Self::Variant(fields) => hash_fields(hash, fields.get()),
            _ => hash,
        }
    }

    /// The codec's number in the manifest.
    pub(crate) const fn id(&self) -> u8 {
        match self {
            Self::Nil => 0,
            Self::Bool => 1,
            Self::Integer(_) => 2,
            Self::UInteger(_) => 3,
            Self::Int64 => 4,
            Self::UInt64 => 5,
            Self::Float => 6,
            Self::Double => 7,
            Self::String => 8,
            Self::BoundedString { .. } => 9,
            Self::Data(_) => 10,
            Self::Vector => 11,
            Self::Normal => 12,
            Self::Angle => 13,
            Self::Color => 14,
            Self::Entity => 15,
            Self::Player => 16,
            Self::Table => 17,
            Self::Auto => 18,
            Self::Enum(_) => 19,
            Self::Custom(_) => 20,
            Self::Quantized { .. } => 21,
            Self::Optional(_) => 22,
            Self::Array { .. } => 23,
            Self::List { .. } => 24,
            Self::Map { .. } => 25,
            Self::Struct(_) => 26,
            Self::Variant(_) => 27,
        }
    }
}

const fn counted(max: u32, each: usize) -> usize {
    each.saturating_mul(max as usize).saturating_add(unsigned_bits(max as u64) as usize)
}

const fn sum_and_greatest(mut fields: &[Field], layout: Layout) -> (usize, usize) {
    let (mut sum, mut greatest) = (0usize, 0);
    while let [field, rest @ ..] = fields {
        let bits = field.codec().most_bits(layout);
        sum = sum.saturating_add(bits);
        greatest = if bits > greatest { bits } else { greatest };
        fields = rest;
    }
    (sum, greatest)
}

// Hashing is by hand because it has to run in constants.
const HASH_START: u64 = 0xcbf2_9ce4_8422_2325;

const fn mix(hash: u64, value: u64) -> u64 {
    let product = (hash ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 29
}

/// The hash by which a key finds its var.
pub const fn hash_name(name: &str) -> u64 {
    let (mut hash, mut bytes) = (mix(HASH_START, name.len() as u64), name.as_bytes());
    while let Some((chunk, rest)) = bytes.split_first_chunk() {
        (hash, bytes) = (mix(mix(hash, u64::from_le_bytes(*chunk)), 0), rest);
    }
    while let [byte, rest @ ..] = bytes {
        (hash, bytes) = (mix(hash, *byte as u64), rest);
    }
    hash
}

const fn hash_fields(mut hash: u64, mut fields: &[Field]) -> u64 {
    while let [field, rest @ ..] = fields {
        (hash, fields) = (mix(mix(hash, hash_name(field.name())), field.codec().fingerprint()), rest);
    }
    hash
}

const fn hash_members(mut hash: u64, mut members: &[Member]) -> u64 {
    while let [member, rest @ ..] = members {
        let (kind, value) = match member {
            Member::Bool(value) => (0, *value as u64),
            Member::Int(value) => (1, *value as u64),
            Member::Float(value) => (2, value.to_bits()),
            Member::Text(name) => (3, hash_name(name.as_str())),
        };
        (hash, members) = (mix(mix(hash, kind), value), rest);
    }
    hash
}
