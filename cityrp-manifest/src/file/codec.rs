//! Codecs as schema files spell them: a bare name, or a table with a `kind`.

use std::format;
use std::prelude::rust_2024::*;

use cityrp_wire::{Descriptor, Field, Member};
use serde::Deserialize;
use toml::{Table, Value};

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct CodecEntry(pub(super) Descriptor);

impl TryFrom<Value> for CodecEntry {
    type Error = String;

    fn try_from(entry: Value) -> Result<Self, String> {
        let mut arguments = match entry {
            Value::String(kind) => Arguments(Table::from_iter([("kind".into(), kind.into())])),
            Value::Table(table) => Arguments(table),
            _ => return Err("a codec is a name, or a table with a `kind`".into()),
        };
        let kind: String = arguments.take("kind")?;
        let codec = arguments.codec(&kind).map_err(|cause| format!("codec {kind:?}: {cause}"))?;
        match arguments.0.keys().next() {
            Some(key) => Err(format!("codec {kind:?}: unknown key {key:?}")),
            None => Ok(Self(codec)),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FieldEntry {
    name: String,
    codec: Option<CodecEntry>,
}

struct Arguments(Table);

impl Arguments {
    fn take<T: serde::de::DeserializeOwned>(&mut self, key: &str) -> Result<T, String> {
        let value = self.0.remove(key).ok_or_else(|| format!("`{key}` is missing"))?;
        value.try_into().map_err(|error: toml::de::Error| format!("`{key}`: {}", error.message()))
    }

    fn nested(&mut self, key: &str) -> Result<Descriptor, String> {
        self.take(key).map(|CodecEntry(codec)| codec)
    }

    fn fields(&mut self, key: &str, default: &Descriptor) -> Result<Vec<(String, Descriptor)>, String> {
        let entries = self.take::<Vec<FieldEntry>>(key)?.into_iter();
        Ok(entries.map(|entry| (entry.name, entry.codec.map_or_else(|| default.clone(), |codec| codec.0))).collect())
    }

    fn codec(&mut self, kind: &str) -> Result<Descriptor, String> {
        Ok(match kind {
            "integer" => Descriptor::Integer(self.take("bits")?),
            "uinteger" => Descriptor::UInteger(self.take("bits")?),
            "string" if !self.0.is_empty() => Descriptor::BoundedString {
                max: self.take("max")?,
                truncate: self.0.contains_key("truncate") && self.take("truncate")?,
            },
            "data" => Descriptor::Data(self.take("len")?),
            "custom" => Descriptor::Custom(self.take("max_bits")?),
            "enum" => Descriptor::enumeration(self.take::<Vec<MemberEntry>>("values")?),
            "quantized" if self.0.contains_key("step") && self.0.contains_key("bits") => {
                return Err("give either `bits` or `step`".into());
            }
            "quantized" if self.0.contains_key("step") => {
                Descriptor::stepped(self.take("min")?, self.take("max")?, self.take("step")?)
                    .map_err(|cause| cause.to_string())?
            }
            "wrapping" => Descriptor::wrapping(self.take("min")?, self.take("max")?, self.take("bits")?)
                .map_err(|cause| cause.to_string())?,
            "quantized" => {
                Descriptor::Quantized { min: self.take("min")?, max: self.take("max")?, bits: self.take("bits")? }
            }
            "optional" => Descriptor::optional(self.nested("of")?),
            "array" => Descriptor::array(self.nested("of")?, self.take("len")?),
            "list" => Descriptor::list(self.nested("of")?, self.take("max")?),
            "map" => Descriptor::map(self.nested("key")?, self.nested("of")?, self.take("max")?),
            "struct" => Descriptor::structure(self.fields("fields", &Descriptor::Auto)?),
            "variant" => Descriptor::variant(self.fields("cases", &Descriptor::Nil)?),
            _ => Descriptor::named(kind).ok_or("there is no such codec")?,
        })
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct MemberEntry(Member);

impl TryFrom<Value> for MemberEntry {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::Boolean(value) => Ok(Self(value.into())),
            Value::Integer(value) => Ok(Self(value.into())),
            Value::Float(value) => Ok(Self(value.into())),
            Value::String(value) => Ok(Self(value.as_str().into())),
            _ => Err("a member is a boolean, a number or a string"),
        }
    }
}

impl From<MemberEntry> for Member {
    fn from(entry: MemberEntry) -> Self {
        entry.0
    }
}

/// The entry that reads back as `codec`.
pub(super) fn entry(codec: &Descriptor) -> Value {
    let field = |field: &Field| table([("name", field.name().into()), ("codec", entry(field.codec()))]);
    let arguments: Vec<(&str, Value)> = match codec {
        Descriptor::Integer(bits) | Descriptor::UInteger(bits) => [("bits", (*bits).into())].into(),
        Descriptor::BoundedString { max, truncate: false } => [("max", (*max).into())].into(),
        Descriptor::BoundedString { max, .. } => [("max", (*max).into()), ("truncate", true.into())].into(),
        Descriptor::Data(len) => [("len", (*len).into())].into(),
        Descriptor::Custom(max) => [("max_bits", (*max).into())].into(),
        Descriptor::Enum(members) => [("values", Value::Array(members.iter().map(member_entry).collect()))].into(),
        Descriptor::Quantized { min, max, bits } => {
            [("min", (*min).into()), ("max", (*max).into()), ("bits", (*bits).into())].into()
        }
        Descriptor::Optional(of) => [("of", entry(of))].into(),
        Descriptor::Array { of, len } => [("of", entry(of)), ("len", (*len).into())].into(),
        Descriptor::List { of, max } => [("of", entry(of)), ("max", (*max).into())].into(),
        Descriptor::Map { key, of, max } => [("key", entry(key)), ("of", entry(of)), ("max", (*max).into())].into(),
        Descriptor::Struct(fields) => [("fields", Value::Array(fields.iter().map(field).collect()))].into(),
        Descriptor::Variant(cases) => [("cases", Value::Array(cases.iter().map(field).collect()))].into(),
        _ => return codec.kind().into(),
    };
    table([("kind", codec.kind().into())].into_iter().chain(arguments))
}

pub(super) fn member_entry(member: &Member) -> Value {
    match member {
        Member::Int(whole) => (*whole).into(),
        other => super::write::value_entry(&other.into()),
    }
}

pub(super) fn table<'k>(pairs: impl IntoIterator<Item = (&'k str, Value)>) -> Value {
    Value::Table(pairs.into_iter().map(|(key, value)| (key.into(), value)).collect())
}
