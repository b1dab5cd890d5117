//! Values in self-describing formats such as JSON and TOML.
//!
//! What those formats lack is an object with one key, the tag: `$int`, `$float`, `$bytes`, `$vector`, `$angle`,
//! `$color`, `$entity`, `$player`, `$table` or `$bits`. TOML, which has no null, also needs `$nil`.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};

use crate::{BitWriter, Descriptor, Layout, Table, Value};

/// Beyond this, readers that keep numbers as doubles lose digits.
const EXACT_INT: i128 = 1 << 53;

fn is_tag(key: &Value) -> bool {
    key.as_bytes().is_some_and(|key| key.starts_with(b"$"))
}

fn tagged<S: Serializer>(serializer: S, tag: &str, content: impl Serialize) -> Result<S::Ok, S::Error> {
    serializer.collect_map([(tag, content)])
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let components = |triple: [f32; 3]| triple.map(Self::from);
        match self {
            Self::Nil => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(whole) if (-EXACT_INT..=EXACT_INT).contains(whole) => serializer.serialize_i64(*whole as i64),
            Self::Int(whole) => tagged(serializer, "$int", whole.to_string()),
            Self::Float(number) if number.is_finite() => serializer.serialize_f64(*number),
            Self::Float(number) => tagged(serializer, "$float", number.to_string().to_lowercase()),
            Self::String(bytes) => match self.as_str() {
                Some(text) => serializer.serialize_str(text),
                None => tagged(serializer, "$bytes", hex::encode(bytes)),
            },
            Self::Vector(vector) => tagged(serializer, "$vector", components((*vector).into())),
            Self::Angle(angle) => tagged(serializer, "$angle", components((*angle).into())),
            Self::Color(color) => tagged(serializer, "$color", <[u8; 4]>::from(*color)),
            Self::Entity(index) => tagged(serializer, "$entity", index),
            Self::Player(index) => tagged(serializer, "$player", index),
            Self::List(items) => serializer.collect_seq(items),
            Self::Table(table) if table.is_sequence() => serializer.collect_seq(table.iter().map(|(_, value)| value)),
            Self::Table(table) if table.iter().all(|(key, _)| key.as_str().is_some() && !is_tag(key)) => {
                serializer.collect_map(table.iter())
            }
            Self::Table(table) => tagged(serializer, "$table", table.iter().collect::<Vec<_>>()),
            Self::Bits(bits) => tagged(serializer, "$bits", bits.as_bit_str().to_string()),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

macro_rules! visit {
    ($($method:ident $type:ty,)*) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a netvar value")
    }

    visit!(visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str, visit_string String,);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Nil)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        core::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let pairs: Vec<(Value, Value)> =
            core::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>()?;
        match &pairs[..] {
            [(key, content)] if is_tag(key) => {
                let tag = key.as_str().unwrap_or_default();
                let unreadable = || de::Error::custom(format_args!("{tag:?} is not a tag, or its content is wrong"));
                untag(tag, content).ok_or_else(unreadable)
            }
            _ => Table::from_distinct(pairs).map(Value::Table).ok_or_else(|| de::Error::custom("a key is repeated")),
        }
    }
}

fn untag(tag: &str, content: &Value) -> Option<Value> {
    let mut bits = BitWriter::growing().with_layout(Layout::WIDEST);
    match (tag, content) {
        ("$nil", _) => Some(Value::Nil),
        ("$int", _) => content.as_str()?.parse().ok().map(Value::Int),
        ("$float", _) => content.as_str()?.parse().ok().map(Value::Float),
        ("$bytes", _) => hex::decode(content.as_bytes()?).ok().map(Value::String),
        ("$vector" | "$angle" | "$color" | "$entity" | "$player", _) => {
            let codec = Descriptor::named(&tag[1..])?;
            codec.encode(content, &mut bits).ok()?;
            codec.decode(&mut bits.as_bit_str().reader(Layout::WIDEST)).ok()
        }
        ("$table", Value::List(pairs)) => {
            let pair = |pair: &Value| match pair {
                Value::List(pair) => <[Value; 2]>::try_from(pair.clone()).ok().map(Into::into),
                _ => None,
            };
            Table::from_distinct(pairs.iter().map(pair).collect::<Option<_>>()?).map(Value::Table)
        }
        ("$bits", _) => {
            content.as_str()?.chars().try_for_each(|digit| bits.write_uint(digit.to_digit(2)?.into(), 1).ok())?;
            Some(Value::Bits(bits.as_bit_str().into()))
        }
        _ => None,
    }
}
