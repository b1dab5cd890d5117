//! One value as JSON, by the rules of "Values as JSON" in the specification.

use std::borrow::Cow;

use cityrp_net::wire::__private::index_bits;
use cityrp_net::wire::{BitReader, DecodeError, Fault, Field, unsigned_bits};
use cityrp_net::{Descriptor as Codec, Value};
use serde::ser::{Error, Serialize, Serializer};
use serde_json::Value as Json;

/// A value as its codec reads it. Tags are left only where the codec does not settle the type.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    codec: &'a Codec,
    source: Source<'a>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Decoded(&'a Value),
    Encoded(BitReader<'a>),
}

/// The outermost level of a value.
enum Level<'a> {
    Single(&'a Codec, Cow<'a, Value>),
    Items(Box<dyn Iterator<Item = Shown<'a>> + 'a>),
    Pairs(Vec<(Json, Shown<'a>)>),
}

impl<'a> Shown<'a> {
    pub const NIL: Self = Self::decoded(&Value::Nil, &Codec::Nil);

    pub const fn decoded(value: &'a Value, codec: &'a Codec) -> Self {
        Self { codec, source: Source::Decoded(value) }
    }

    /// The value that `reader` is at, which has been checked already.
    pub fn encoded(reader: BitReader<'a>, codec: &'a Codec) -> Self {
        Self { codec, source: Source::Encoded(reader) }
    }

    pub fn is_nil(&self) -> bool {
        match self.source {
            Source::Decoded(value) => value.is_nil(),
            Source::Encoded(reader) => self.codec.is_nil_at(reader),
        }
    }
}

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let level = match self.source {
            Source::Decoded(value) => Level::of(value, self.codec),
            Source::Encoded(reader) => Level::read(reader, self.codec).map_err(S::Error::custom)?,
        };
        let is_name = |key: &Json| key.as_str().is_some_and(|key| !key.starts_with('$'));
        match level {
            Level::Single(codec, value) => serialize_single(&value, codec, serializer),
            Level::Items(items) => serializer.collect_seq(items),
            Level::Pairs(pairs) if pairs.iter().all(|(key, _)| is_name(key)) => serializer.collect_map(pairs),
            Level::Pairs(pairs) => serializer.collect_map([("$table", pairs)]),
        }
    }
}

fn serialize_single<S: Serializer>(value: &Value, codec: &Codec, serializer: S) -> Result<S::Ok, S::Error> {
    match (codec, value) {
        (Codec::Auto | Codec::Table, _) => value.serialize(serializer),
        (Codec::Int64 | Codec::UInt64, Value::Int(whole)) => serializer.collect_str(whole),
        (_, Value::Vector(vector)) => <[f32; 3]>::from(*vector).map(Value::from).serialize(serializer),
        (_, Value::Angle(angle)) => <[f32; 3]>::from(*angle).map(Value::from).serialize(serializer),
        (_, Value::Color(color)) => <[u8; 4]>::from(*color).serialize(serializer),
        (_, Value::Entity(index) | Value::Player(index)) => index.serialize(serializer),
        _ => value.serialize(serializer),
    }
}

/// Whole numbers become digits, unless an enum could have those as a member too.
fn map_key(key: &Value, codec: &Codec) -> Json {
    match super::value(key, codec) {
        Json::Number(number) if !matches!(codec, Codec::Enum(_)) => number.to_string().into(),
        other => other,
    }
}

impl<'a> Level<'a> {
    fn of(value: &'a Value, codec: &'a Codec) -> Self {
        match (codec, value) {
            (Codec::Optional(of), _) => Self::of(value, of),
            (Codec::Array { of, .. } | Codec::List { of, .. }, Value::List(items)) => {
                Self::Items(Box::new(items.iter().map(|item| Shown::decoded(item, of))))
            }
            (Codec::Map { key, of, .. }, Value::Table(table)) => {
                Self::Pairs(table.iter().map(|(name, item)| (map_key(name, key), Shown::decoded(item, of))).collect())
            }
            (Codec::Struct(fields) | Codec::Variant(fields), Value::Table(table)) => {
                let pair = |field: &'a Field| {
                    Some((field.name().into(), Shown::decoded(table.get(&field.name().into())?, field.codec())))
                };
                Self::Pairs(fields.iter().filter_map(pair).collect())
            }
            _ => Self::Single(codec, Cow::Borrowed(value)),
        }
    }

    fn read(mut reader: BitReader<'a>, codec: &'a Codec) -> Result<Self, DecodeError> {
        let items = |mut reader: BitReader<'a>, of: &'a Codec, count: u64| {
            Self::Items(Box::new((0..count).map_while(move |_| pass_over(&mut reader, of).ok())))
        };
        Ok(match codec {
            Codec::Optional(of) if reader.read_bool()? => Self::read(reader, of)?,
            Codec::Optional(_) => Self::Single(codec, Cow::Owned(Value::Nil)),
            Codec::Array { of, len } => items(reader, of, (*len).into()),
            Codec::List { of, max } => read_count(&mut reader, *max).map(|count| items(reader, of, count))?,
            Codec::Map { key, of, max } => {
                let mut pairs = Vec::new();
                for _ in 0..read_count(&mut reader, *max)? {
                    pairs.push((key.decode(&mut reader)?, pass_over(&mut reader, of)?));
                }
                // The wire has the keys in the order of their bits.
                pairs.sort_by(|a, b| a.0.cmp(&b.0));
                Self::Pairs(pairs.into_iter().map(|(name, item)| (map_key(&name, key), item)).collect())
            }
            Codec::Struct(fields) => {
                let pair = |field: &'a Field| Ok((field.name().into(), pass_over(&mut reader, field.codec())?));
                Self::Pairs(fields.iter().map(pair).collect::<Result<_, DecodeError>>()?)
            }
            Codec::Variant(cases) => {
                let position = reader.read_uint(index_bits(cases.len()))?;
                let case = cases.get(position as usize).ok_or(reader.error(Fault::OutOfRange))?;
                Self::Pairs(vec![(case.name().into(), Shown::encoded(reader, case.codec()))])
            }
            _ => Self::Single(codec, Cow::Owned(codec.decode(&mut reader)?)),
        })
    }
}

fn read_count(reader: &mut BitReader<'_>, max: u32) -> Result<u64, DecodeError> {
    reader.read_uint(unsigned_bits(max.into()))
}

fn pass_over<'a>(reader: &mut BitReader<'a>, codec: &'a Codec) -> Result<Shown<'a>, DecodeError> {
    let shown = Shown::encoded(*reader, codec);
    codec.skip(reader).map(|()| shown)
}
