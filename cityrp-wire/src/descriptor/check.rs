//! Which descriptors a var may have.

use crate::limits;
#[cfg(feature = "alloc")]
use crate::{Descriptor, Field, Member, Value};

/// Why a [`Descriptor`](crate::Descriptor) cannot be a var's codec.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DescriptorError {
    /// An integer or a quantized number is too narrow or too wide.
    #[error("bits must be 1 to 32")]
    Bits,
    /// A length or a bound is out of range.
    #[error("a length or max must be 1 to 65535")]
    Length,
    /// The bound of a custom codec is out of range.
    #[error("max_bits must be 1 to {}", limits::VALUE_BYTES * 8)]
    CustomBits,
    /// The range of a quantized number is empty or not finite.
    #[error("min must be below max, and the range finite")]
    Range,
    /// There are no members, fields or cases, or too many.
    #[error("an enum, struct or variant needs 1 to {} entries", limits::MEMBERS)]
    Count,
    /// A member, field or case appears twice.
    #[error("a member, field or case is repeated")]
    Repeated,
    /// A name is too long, or a float member is whole or not finite.
    #[error("a name is longer than {} bytes, or a float member is whole or not finite", limits::NAME_BYTES)]
    Member,
    /// `nil` is inside something other than a variant, or `optional` is around a codec that can be nil itself.
    #[error("nil can only be a whole codec or a case, and optional cannot hold optional or auto")]
    Nil,
    /// A map's key has a codec that cannot be a key.
    #[error("a map's key must be a bool, integer, string, data, enum, entity or player")]
    Key,
    /// Codecs nest too deeply.
    #[error("codecs nest deeper than {}", limits::CODEC_DEPTH)]
    TooDeep,
    /// A full value would have too many parts.
    #[error("a full value would have more than {} parts", limits::CODEC_PARTS)]
    TooManyParts,
    /// A step does not fit its range.
    #[error("min must be below max, and step above zero and large enough for 32 bits to span them")]
    Step,
    /// The range of an angle is not a turn, or its width is out of range.
    #[error("an angle wraps from 0 to 360, from -180 to 180, or the same in radians, in 2 to 32 bits")]
    Turn,
}

#[cfg(feature = "alloc")]
impl Descriptor {
    /// Checks the arguments, and the limits that keep decoding cheap whoever chose the codec.
    pub fn check(&self) -> Result<(), DescriptorError> {
        self.parts(1).map(drop)
    }

    /// The number of parts in the fullest value.
    fn parts(&self, depth: usize) -> Result<usize, DescriptorError> {
        use DescriptorError as Error;
        let require = |holds: bool, error: Error| if holds { Ok(0) } else { Err(error) };
        let length = |len: u32| require((1..=65_535).contains(&len), Error::Length).map(|_| len as usize);
        // Every nested value takes at least a bit, so a short message cannot hold many.
        let nested = |codec: &Self| require(*codec != Self::Nil, Error::Nil).and_then(|_| codec.parts(depth + 1));
        require(depth <= limits::CODEC_DEPTH, Error::TooDeep)?;
        let inner = match self {
            Self::Integer(bits) | Self::UInteger(bits) => require((1..=32).contains(bits), Error::Bits)?,
            Self::BoundedString { max: len, .. } | Self::Data(len) => length(*len).map(|_| 0)?,
            Self::Custom(max) => require((1..=limits::VALUE_BYTES * 8).contains(&(*max as usize)), Error::CustomBits)?,
            Self::Quantized { min, max, bits } => {
                require((1..=32).contains(bits), Error::Bits)?;
                require(min < max && (max - min).is_finite(), Error::Range)?
            }
            Self::Enum(members) => check_members(members.iter()).map(|()| 0)?,
            Self::Optional(of) => {
                require(!matches!(**of, Self::Optional(_) | Self::Auto), Error::Nil)?;
                nested(of)?
            }
            Self::Array { of, len } | Self::List { of, max: len } => length(*len)?.saturating_mul(nested(of)?),
            Self::Map { key, of, max } => {
                require(key.can_be_key(), Error::Key)?;
                length(*max)?.saturating_mul(nested(key)? + nested(of)?)
            }
            Self::Struct(fields) => {
                check_names(fields)?;
                fields.iter().map(|field| nested(field.codec())).sum::<Result<usize, _>>()?
            }
            Self::Variant(cases) => {
                check_names(cases)?;
                cases.iter().try_fold(0, |most, case| case.codec().parts(depth + 1).map(|parts| parts.max(most)))?
            }
            _ => 0,
        };
        require(inner < limits::CODEC_PARTS, Error::TooManyParts).map(|_| inner + 1)
    }

    fn can_be_key(&self) -> bool {
        use Descriptor::*;
        matches!(self, Bool | Integer(_) | UInteger(_) | Int64 | UInt64 | Enum(_) | Entity | Player)
            || matches!(self, String | BoundedString { .. } | Data(_))
    }
}

#[cfg(feature = "alloc")]
fn check_names(fields: &[Field]) -> Result<(), DescriptorError> {
    check_members(fields.iter().map(|field| Member::from(field.name())))
}

#[cfg(feature = "alloc")]
fn check_members(members: impl ExactSizeIterator<Item: core::borrow::Borrow<Member>>) -> Result<(), DescriptorError> {
    use core::borrow::Borrow;
    if !(1..=limits::MEMBERS).contains(&members.len()) {
        return Err(DescriptorError::Count);
    }
    let mut seen = alloc::collections::BTreeSet::new();
    for member in members {
        match member.borrow() {
            Member::Text(name) if name.as_str().len() > limits::NAME_BYTES => return Err(DescriptorError::Member),
            Member::Float(number) if !number.is_finite() || matches!(Member::from(*number), Member::Int(_)) => {
                return Err(DescriptorError::Member);
            }
            member if !seen.insert(Value::from(member)) => return Err(DescriptorError::Repeated),
            _ => {}
        }
    }
    Ok(())
}
