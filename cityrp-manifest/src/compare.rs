//! What becomes of values when their codec changes.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use cityrp_wire::{Descriptor, Field, Layout, Value};

/// What becomes of the values of one codec under another. Later variants are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum CodecChange {
    /// The codecs are equal.
    Same,
    /// Every value is kept exactly.
    Widening,
    /// Some values are rounded, or do not fit.
    Narrowing,
    /// The codecs hold different kinds of value.
    Clash,
}

impl CodecChange {
    /// What becomes of the values of `from` under `to`.
    pub fn between(from: &Descriptor, to: &Descriptor) -> Self {
        use Descriptor::*;
        if from == to {
            return Self::Same;
        }
        if let (Some(from), Some(to)) = (whole_range(from), whole_range(to)) {
            return Self::widening_if(to.0 <= from.0 && from.1 <= to.1);
        }
        if let (Some((from_max, from_nuls)), Some((to_max, to_nuls))) = (text_bounds(from), text_bounds(to)) {
            return Self::widening_if(from_max <= to_max && (to_nuls || !from_nuls) && !matches!(to, Data(_)));
        }
        let change = match (from, to) {
            (Custom(from), Custom(to)) => Self::widening_if(from <= to),
            (Custom(_), _) | (_, Custom(_)) => Self::Clash,
            (Optional(from), Optional(to)) => Self::between(from, to),
            (Optional(from), _) => Self::between(from, to).max(Self::Narrowing),
            (_, Optional(to)) => Self::between(from, to),
            // Under `auto` a string ends at a NUL, and there is no tag for raw bits.
            (_, Auto) if from.contains(&|codec| matches!(codec, Custom(_) | BoundedString { .. } | Data(_))) => {
                Self::Narrowing
            }
            (_, Auto) | (Normal, Vector) | (Player, Entity) | (Float | Quantized { .. }, Double) => Self::Widening,
            (Auto, _) | (Vector, Normal) | (Entity, Player) => Self::Narrowing,
            (Enum(from), Enum(to)) => {
                let to: BTreeSet<Value> = to.iter().map(Value::from).collect();
                Self::by_share(from.iter().filter(|&member| to.contains(&member.into())).count(), from.len())
            }
            (Enum(members), _) => {
                let kept = members.iter().filter(|&member| keeps(to, &member.into())).count();
                let may_round =
                    is_fraction(to) && members.iter().any(|member| Value::from(member).as_float().is_some());
                Self::by_share(kept, members.len()).min(if may_round { Self::Narrowing } else { Self::Clash })
            }
            (_, Enum(_)) => Self::between(to, from).max(Self::Narrowing),
            (Integer(bits) | UInteger(bits), Float) => Self::widening_if(*bits <= 24),
            (Integer(_) | UInteger(_), Double) => Self::Widening,
            _ if is_number(from) && is_number(to) => Self::Narrowing,
            (Vector | Normal | Angle, Array { of, len: 3 }) => Self::between(&Float, of),
            (Array { of, len: 3 }, Vector | Angle) => Self::between(of, &Float),
            (Array { of, len: 3 }, Normal) => Self::between(of, &Float).max(Self::Narrowing),
            (Array { of: from, len }, Array { of: to, len: to_len }) if len == to_len => Self::between(from, to),
            (Array { of: from, len: from_max } | List { of: from, max: from_max }, List { of: to, max }) => {
                Self::between(from, to).max(Self::widening_if(from_max <= max))
            }
            (List { of: from, .. }, Array { of: to, .. }) => Self::between(from, to).max(Self::Narrowing),
            (Map { key: from_key, of: from, max: from_max }, Map { key, of, max }) => {
                Self::between(from_key, key).max(Self::between(from, of)).max(Self::widening_if(from_max <= max))
            }
            (Struct(from), Struct(to)) => {
                let names: BTreeSet<_> = from.iter().map(Field::name).collect();
                let mut required = to.iter().filter(|field| !matches!(field.codec(), Optional(_) | Auto));
                let lacks_required = required.any(|field| !names.contains(field.name()));
                let worst = Self::by_name(from, to).map(|change| change.unwrap_or(Self::Narrowing)).max();
                if lacks_required { Self::Clash } else { worst.unwrap_or(Self::Same) }
            }
            (Variant(from), Variant(to)) => {
                let shared: Vec<_> = Self::by_name(from, to).flatten().collect();
                shared.iter().copied().fold(Self::by_share(shared.len(), from.len()), Self::max)
            }
            (Table, Map { .. } | Struct(_)) | (Map { .. } | Struct(_) | List { .. } | Array { .. }, Table) => {
                Self::Narrowing
            }
            _ => Self::Clash,
        };
        change.max(Self::Widening)
    }

    fn widening_if(all_fit: bool) -> Self {
        if all_fit { Self::Widening } else { Self::Narrowing }
    }

    fn by_share(fitting: usize, all: usize) -> Self {
        if fitting == 0 { Self::Clash } else { Self::widening_if(fitting == all) }
    }

    /// For each of `from`, the change to the one of its name in `to`.
    fn by_name<'a>(from: &'a [Field], to: &'a [Field]) -> impl Iterator<Item = Option<Self>> + 'a {
        let to: BTreeMap<_, _> = to.iter().map(|field| (field.name(), field.codec())).collect();
        from.iter().map(move |field| Some(Self::between(field.codec(), to.get(field.name())?)))
    }
}

fn keeps(codec: &Descriptor, value: &Value) -> bool {
    let Ok(Some(bits)) = crate::var::encode(codec, Layout::DEFAULT, value) else { return false };
    codec.decode(&mut bits.as_bit_str().reader(Layout::DEFAULT)).as_ref() == Ok(value)
}

pub(crate) fn whole_range(codec: &Descriptor) -> Option<(i128, i128)> {
    let (signed, bits) = match *codec {
        Descriptor::Integer(bits) => (true, bits.clamp(1, 64)),
        Descriptor::UInteger(bits) => (false, bits.min(64)),
        Descriptor::Int64 => (true, 64),
        Descriptor::UInt64 => (false, 64),
        _ => return None,
    };
    Some(if signed { (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) })
}

/// The most bytes, and whether they may be NULs.
fn text_bounds(codec: &Descriptor) -> Option<(u32, bool)> {
    match *codec {
        Descriptor::String => Some((u32::MAX, false)),
        Descriptor::BoundedString { max, .. } | Descriptor::Data(max) => Some((max, true)),
        _ => None,
    }
}

fn is_fraction(codec: &Descriptor) -> bool {
    matches!(codec, Descriptor::Float | Descriptor::Double | Descriptor::Quantized { .. })
}

fn is_number(codec: &Descriptor) -> bool {
    is_fraction(codec) || whole_range(codec).is_some()
}
