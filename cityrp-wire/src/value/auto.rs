//! The `auto` and `table` codecs, whose values carry a tag.

use alloc::vec::Vec;

use super::encode::write;
use crate::scalar::{component_field, normal_field};
use crate::{
    BitReader, BitWriter, DecodeError, Descriptor, EncodeError, Fault, Normal, Sink, Table, Value, Vector, from_slice,
    limits, signed_bits, to_slice, unsigned_bits,
};

pub(crate) const TAG_BITS: u32 = 5;

/// The codec of each tag.
static TAGS: [Descriptor; 22] = [
    Descriptor::Nil,
    Descriptor::Bool,
    Descriptor::UInteger(4),
    Descriptor::Integer(4),
    Descriptor::UInteger(8),
    Descriptor::Integer(8),
    Descriptor::UInteger(16),
    Descriptor::Integer(16),
    Descriptor::UInteger(32),
    Descriptor::Integer(32),
    Descriptor::Float,
    Descriptor::Double,
    Descriptor::UInt64,
    Descriptor::Int64,
    Descriptor::String,
    Descriptor::Vector,
    Descriptor::Normal,
    Descriptor::Angle,
    Descriptor::Color,
    Descriptor::Entity,
    Descriptor::Player,
    Descriptor::Table,
];
const UNIBBLE: usize = 2;
const FLOAT: usize = 10;
const DOUBLE: usize = 11;
const UINT64: usize = 12;
const VECTOR: usize = 15;
const NORMAL: usize = 16;
pub(crate) const TABLE: usize = 21;

fn tag_of(value: &Value) -> Result<usize, EncodeError> {
    Ok(match value {
        Value::Nil => 0,
        Value::Bool(_) => 1,
        Value::Int(_) | Value::Float(_) => number_tag(value)?,
        Value::String(_) => 14,
        Value::Vector(vector) if suits_normal(*vector) => NORMAL,
        Value::Vector(_) => VECTOR,
        Value::Angle(_) => 17,
        Value::Color(_) => 18,
        Value::Entity(_) => 19,
        Value::Player(_) => 20,
        Value::List(_) | Value::Table(_) => TABLE,
        Value::Bits(_) => return Err(EncodeError::WrongType),
    })
}

/// Signed tags follow their unsigned twins. A double goes before a 64-bit integer, which Lua cannot hold.
fn number_tag(value: &Value) -> Result<usize, EncodeError> {
    let whole = whole_number(value);
    let signed = usize::from(whole.is_some_and(|whole| whole < 0));
    if let Some(whole) = whole {
        let bits = if whole < 0 { signed_bits(whole as i64) } else { unsigned_bits(whole as u64) };
        if let Some(tier) = [4, 8, 16, 32].iter().position(|&tier| bits <= tier) {
            return Ok(UNIBBLE + 2 * tier + signed);
        }
    }
    let double = value.as_float().unwrap_or_default();
    if Value::from(double as f32) == *value {
        Ok(FLOAT)
    } else if Value::from(double) == *value {
        Ok(DOUBLE)
    } else {
        whole.map(|_| UINT64 + signed).ok_or(EncodeError::OutOfRange)
    }
}

/// Negative zero is not whole here, since no integer gives it back.
fn whole_number(value: &Value) -> Option<i128> {
    value.as_int().filter(|_| !matches!(value, Value::Float(zero) if zero.to_bits() == (-0f64).to_bits()))
}

fn suits_normal(vector: Vector) -> bool {
    let components = <[f32; 3]>::from(vector);
    let bits = |field: fn(f32) -> (u64, u32)| components.into_iter().map(|c| field(c).1).sum::<u32>();
    let exact = || {
        let mut buffer = [0; 16];
        let normal: Normal = from_slice(to_slice(&Normal::from(components), &mut buffer).ok()?).ok()?;
        Some(<[f32; 3]>::from(normal).map(f32::to_bits) == components.map(f32::to_bits))
    };
    bits(normal_field) < bits(component_field) && exact() == Some(true)
}

fn can_be_key(key: &Value) -> bool {
    use Value::*;
    matches!(key, Bool(_) | Int(_) | String(_) | Entity(_) | Player(_)) || matches!(key, Float(n) if !n.is_nan())
}

/// `depth` is the number of tables around the value.
pub(super) fn write_auto<S: Sink>(value: &Value, out: &mut BitWriter<S>, depth: usize) -> Result<(), EncodeError> {
    let tag = tag_of(value)?;
    out.put(tag as u64, TAG_BITS)?;
    if tag == TABLE { write_table(value, out, depth) } else { write(&TAGS[tag], value, out) }
}

pub(super) fn write_table<S: Sink>(table: &Value, out: &mut BitWriter<S>, depth: usize) -> Result<(), EncodeError> {
    if depth == limits::TABLE_DEPTH {
        return Err(EncodeError::TooDeep);
    }
    let mut write_pair = |key: &Value, value: &Value| match key.as_int() {
        _ if !can_be_key(key) => Err(EncodeError::BadKey),
        _ if value.is_nil() => Ok(()),
        Some(whole) => write_auto(&Value::Int(whole), out, depth).and_then(|()| write_auto(value, out, depth + 1)),
        None => write_auto(key, out, depth).and_then(|()| write_auto(value, out, depth + 1)),
    };
    match table {
        Value::List(items) => items.iter().zip(1..).try_for_each(|(item, key)| write_pair(&Value::Int(key), item))?,
        Value::Table(table) => table.iter().try_for_each(|(key, value)| write_pair(key, value))?,
        _ => return Err(EncodeError::WrongType),
    }
    out.put(0, TAG_BITS)
}

fn read_tag(reader: &mut BitReader<'_>) -> Result<usize, DecodeError> {
    Ok(reader.take_at_most(TAG_BITS, TABLE as u64, Fault::UnknownCodec)? as usize)
}

pub(super) fn read_auto(reader: &mut BitReader<'_>, depth: usize) -> Result<Value, DecodeError> {
    match read_tag(reader)? {
        TABLE => read_table(reader, depth),
        tag => TAGS[tag].decode(reader).map(|value| whole_number(&value).map_or(value, Value::Int)),
    }
}

pub(super) fn skip_auto(reader: &mut BitReader<'_>) -> Result<(), DecodeError> {
    TAGS[read_tag(reader)?].skip(reader)
}

pub(super) fn read_table(reader: &mut BitReader<'_>, depth: usize) -> Result<Value, DecodeError> {
    let start = *reader;
    if depth == limits::TABLE_DEPTH {
        return Err(start.error(Fault::TooDeep));
    }
    let mut pairs = Vec::new();
    loop {
        let bad_key = reader.error(Fault::BadKey);
        match read_auto(reader, depth + 1)? {
            Value::Nil => break,
            key if can_be_key(&key) => pairs.push((key, read_auto(reader, depth + 1)?)),
            _ => return Err(bad_key),
        }
    }
    pairs.retain(|(_, value)| !value.is_nil());
    Table::from_distinct(pairs).map(Value::Table).ok_or(start.error(Fault::BadKey))
}
