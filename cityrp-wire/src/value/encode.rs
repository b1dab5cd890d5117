//! Writing a value by a descriptor.
//!
//! Where a codec leaves no doubt, plainer forms are taken too, so that JSON and TOML need no tags: a list for a
//! vector, a number for an entity, digits for a 64-bit integer or a map's key, a bare name for an empty case.

use alloc::vec::Vec;

use super::auto::{write_auto, write_table};
use crate::width::index_bits;
use crate::{
    Angle, BitWriter, Bits, Color, Descriptor, EncodeError, EntityRef, Field, Member, Members, Normal, PlayerRef, Sink,
    Table, Value, Vector, scalar,
};

type Result<T = ()> = core::result::Result<T, EncodeError>;

impl Descriptor {
    /// Appends `value`, or nothing if it is refused.
    pub fn encode<S: Sink>(&self, value: &Value, writer: &mut BitWriter<S>) -> Result {
        writer.atomic(|writer| write(self, value, writer))
    }

    /// The plainest value of this codec: zero, false, empty or the first member. A custom codec has none.
    pub fn zero(&self) -> Option<Value> {
        let named = |field: &Field| Some((field.name(), field.codec().zero()?)).map(|(n, v)| (Value::from(n), v));
        Some(match self {
            Self::Nil | Self::Auto | Self::Optional(_) => Value::Nil,
            Self::Bool => false.into(),
            Self::Integer(_) | Self::UInteger(_) | Self::Int64 | Self::UInt64 | Self::Float | Self::Double => 0.into(),
            Self::Quantized { min, max, .. } => 0f64.max(*min).min(*max).into(),
            Self::String | Self::BoundedString { .. } | Self::Data(_) => "".into(),
            Self::Vector | Self::Normal => Vector::default().into(),
            Self::Angle => Angle::default().into(),
            Self::Color => Color::default().into(),
            Self::Entity => Value::Entity(0),
            Self::Player => Value::Player(1),
            Self::Table | Self::Map { .. } => Table::default().into(),
            Self::Enum(members) => members.first()?.into(),
            Self::Custom(_) => return None,
            Self::Array { of, len } => alloc::vec![of.zero()?; *len as usize].into(),
            Self::List { .. } => Vec::new().into(),
            Self::Struct(fields) => fields.iter().map(named).collect::<Option<Table>>()?.into(),
            Self::Variant(cases) => Table::from_iter([named(cases.first()?)?]).into(),
        })
    }
}

pub(super) fn write<S: Sink>(codec: &Descriptor, value: &Value, out: &mut BitWriter<S>) -> Result {
    let bytes = || value.as_bytes().ok_or(EncodeError::WrongType);
    match (codec, value) {
        (Descriptor::Nil, Value::Nil) => Ok(()),
        (Descriptor::Bool, Value::Bool(value)) => out.write_bool(*value),
        (Descriptor::Integer(bits), _) => out.write_int(int(value)?, *bits),
        (Descriptor::UInteger(bits), _) => out.write_uint(int(value)?, *bits),
        (Descriptor::Int64, _) => out.write_int(int(&from_digits(value).unwrap_or_else(|| value.clone()))?, 64),
        (Descriptor::UInt64, _) => out.write_uint(int(&from_digits(value).unwrap_or_else(|| value.clone()))?, 64),
        (Descriptor::Float, _) => out.write(&float(value)?),
        (Descriptor::Double, _) => out.write(&double(value)?),
        (Descriptor::Quantized { min, max, bits }, _) => {
            out.write_uint(scalar::quantize(double(value)?, *min, *max, *bits)?, *bits)
        }
        (Descriptor::String, _) => out.write_string(bytes()?),
        (Descriptor::BoundedString { max, truncate }, _) => out.write_bounded(bytes()?, *max, *truncate),
        (Descriptor::Data(len), _) => out.write_padded(bytes()?, *len),
        (Descriptor::Vector, _) => out.write(&Vector::from(triple(value)?)),
        (Descriptor::Normal, _) => out.write(&Normal::from(triple(value)?)),
        (Descriptor::Angle, _) => out.write(&Angle::from(triple(value)?)),
        (Descriptor::Color, _) => out.write(&color(value)?),
        (Descriptor::Entity, _) => EntityRef(index(value)?).write(out),
        (Descriptor::Player, _) => PlayerRef(index(value)?).write(out),
        (Descriptor::Table, _) => write_table(value, out, 0),
        (Descriptor::Auto, _) => write_auto(value, out, 0),
        (Descriptor::Enum(members), _) => write_member(members, value, out),
        (Descriptor::Custom(max), Value::Bits(bits)) => {
            out.write_len(bits.as_bit_str().len(), *max)?;
            out.write_bits(bits.as_bit_str())
        }
        (Descriptor::Optional(_), Value::Nil) => out.write_bool(false),
        (Descriptor::Optional(of), _) => out.write_bool(true).and_then(|()| write(of, value, out)),
        (Descriptor::Array { of, len }, Value::List(items)) if items.len() == *len as usize => {
            items.iter().try_for_each(|item| write(of, item, out))
        }
        (Descriptor::Array { .. }, Value::List(_)) => Err(EncodeError::WrongLength),
        (Descriptor::Array { .. }, Value::Vector(_) | Value::Angle(_)) => {
            write(codec, &Value::List(triple(value)?.map(Value::from).into()), out)
        }
        (Descriptor::List { of, max }, Value::List(items)) => {
            out.write_len(items.len(), *max)?;
            items.iter().try_for_each(|item| write(of, item, out))
        }
        (Descriptor::Map { key, of, max }, Value::Table(table)) => {
            write_map(out, table.iter(), *max, |name, out| write_key(key, name, out), |item, out| write(of, item, out))
        }
        (Descriptor::Struct(fields), Value::Table(table)) => write_struct(fields, table, out),
        (Descriptor::Variant(cases), Value::String(_)) => write_case(cases, value, &Value::Nil, out),
        (Descriptor::Variant(cases), Value::Table(table)) if table.len() == 1 => {
            table.iter().try_for_each(|(name, payload)| write_case(cases, name, payload, out))
        }
        _ => Err(EncodeError::WrongType),
    }
}

fn int<T: TryFrom<i128>>(value: &Value) -> Result<T> {
    match value.as_int() {
        Some(whole) => whole.try_into().map_err(|_| EncodeError::OutOfRange),
        None if value.as_float().is_some_and(|number| libm::trunc(number) == number) => Err(EncodeError::OutOfRange),
        None => Err(EncodeError::WrongType),
    }
}

fn from_digits(value: &Value) -> Option<Value> {
    value.as_str()?.parse().ok().map(Value::Int)
}

fn double(value: &Value) -> Result<f64> {
    value.as_float().ok_or(EncodeError::WrongType)
}

fn float(value: &Value) -> Result<f32> {
    scalar::narrow(double(value)?)
}

fn index(value: &Value) -> Result<u32> {
    if let Value::Entity(index) | Value::Player(index) = *value { Ok(index) } else { int(value) }
}

fn triple(value: &Value) -> Result<[f32; 3]> {
    match value {
        Value::Vector(vector) => Ok((*vector).into()),
        Value::Angle(angle) => Ok((*angle).into()),
        Value::List(items) => match &items[..] {
            [x, y, z] => Ok([float(x)?, float(y)?, float(z)?]),
            _ => Err(EncodeError::WrongLength),
        },
        _ => Err(EncodeError::WrongType),
    }
}

fn color(value: &Value) -> Result<Color> {
    match value {
        Value::Color(color) => Ok(*color),
        Value::List(items) => match &items[..] {
            [r, g, b] => Ok([int(r)?, int(g)?, int(b)?, u8::MAX].into()),
            [r, g, b, a] => Ok([int(r)?, int(g)?, int(b)?, int(a)?].into()),
            _ => Err(EncodeError::WrongLength),
        },
        _ => Err(EncodeError::WrongType),
    }
}

fn write_member<S: Sink>(members: &Members, value: &Value, out: &mut BitWriter<S>) -> Result {
    let is_value = |member: &Member| match member {
        Member::Text(name) => value.as_bytes() == Some(name.as_str().as_bytes()),
        other => Value::from(other) == *value,
    };
    let position = members.iter().position(is_value).ok_or(EncodeError::NotAMember)?;
    match members.direct {
        Some((least, _)) if least < 0 => out.write_int(int(value)?, members.bits()),
        Some(_) => out.write_uint(int(value)?, members.bits()),
        None => out.write_uint(position as u64, members.bits()),
    }
}

fn write_key<S: Sink>(codec: &Descriptor, key: &Value, out: &mut BitWriter<S>) -> Result {
    codec.encode(key, out).or_else(|refusal| match from_digits(key) {
        Some(number) => write(codec, &number, out),
        None => Err(refusal),
    })
}

/// Keys go in the order of their bits, so that a map has one encoding whatever the order of its Rust type.
pub(crate) fn write_map<K, V, S: Sink>(
    out: &mut BitWriter<S>,
    pairs: impl ExactSizeIterator<Item = (K, V)>,
    max: u32,
    write_key: impl Fn(K, &mut BitWriter<Vec<u8>>) -> Result,
    write_value: impl Fn(V, &mut BitWriter<S>) -> Result,
) -> Result {
    out.write_len(pairs.len(), max)?;
    let mut scratch = BitWriter::growing().with_layout(out.layout());
    let mut encoded = Vec::with_capacity(pairs.len());
    for (key, value) in pairs {
        scratch.clear();
        write_key(key, &mut scratch)?;
        out.truncated |= scratch.truncated;
        encoded.push((Bits::from(scratch.as_bit_str()), value));
    }
    encoded.sort_unstable_by(|a, b| a.0.as_bit_str().cmp(&b.0.as_bit_str()));
    if encoded.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        return Err(EncodeError::BadKey);
    }
    encoded
        .into_iter()
        .try_for_each(|(key, value)| out.write_bits(key.as_bit_str()).and_then(|()| write_value(value, out)))
}

fn write_struct<S: Sink>(fields: &[Field], table: &Table, out: &mut BitWriter<S>) -> Result {
    let mut found = 0;
    for field in fields {
        match table.get(&field.name().into()) {
            Some(value) => write(field.codec(), value, out).map(|()| found += 1)?,
            None if matches!(field.codec(), Descriptor::Optional(_) | Descriptor::Auto) => {
                write(field.codec(), &Value::Nil, out)?;
            }
            None => return Err(EncodeError::MissingField),
        }
    }
    if found == table.len() { Ok(()) } else { Err(EncodeError::UnknownField) }
}

fn write_case<S: Sink>(cases: &[Field], name: &Value, payload: &Value, out: &mut BitWriter<S>) -> Result {
    let position = cases.iter().position(|case| name.as_str() == Some(case.name())).ok_or(EncodeError::NotAMember)?;
    out.write_uint(position as u64, index_bits(cases.len()))?;
    write(cases[position].codec(), payload, out)
}
