//! Values and state as JSON, in the forms that traces take.

use std::borrow::Cow;
use std::fmt::Write;

use cityrp_net::wire::Field;
use cityrp_net::{Descriptor, Entity, Table, Value, World};
use serde_json::{Map, Value as Json, json};

/// A value as its codec reads it. Tags are left only where the codec does not settle the type.
pub fn value(value: &Value, codec: &Descriptor) -> Json {
    use Descriptor as Codec;
    let numbers = |triple: [f32; 3]| triple.into_iter().map(|component| tagged(&component.into())).collect();
    match (codec, value) {
        (Codec::Auto | Codec::Table, _) | (_, Value::Nil) => tagged(value),
        (Codec::Optional(of), _) => self::value(value, of),
        (Codec::Int64 | Codec::UInt64, Value::Int(whole)) => whole.to_string().into(),
        (_, Value::Vector(vector)) => numbers((*vector).into()),
        (_, Value::Angle(angle)) => numbers((*angle).into()),
        (_, Value::Color(color)) => json!(<[u8; 4]>::from(*color)),
        (_, Value::Entity(index) | Value::Player(index)) => (*index).into(),
        (Codec::Array { of, .. } | Codec::List { of, .. }, Value::List(items)) => {
            items.iter().map(|item| self::value(item, of)).collect()
        }
        (Codec::Map { key, of, .. }, Value::Table(table)) => {
            pairs(table.iter().map(|(name, item)| (map_key(name, key), self::value(item, of))).collect())
        }
        (Codec::Struct(fields) | Codec::Variant(fields), Value::Table(table)) => named(fields, table),
        _ => tagged(value),
    }
}

fn tagged(value: &Value) -> Json {
    serde_json::to_value(value).unwrap_or_default()
}

/// Whole numbers become digits, unless an enum could have those as a member too.
fn map_key(key: &Value, codec: &Descriptor) -> Json {
    match value(key, codec) {
        Json::Number(number) if !matches!(codec, Descriptor::Enum(_)) => number.to_string().into(),
        other => other,
    }
}

fn named(fields: &[Field], table: &Table) -> Json {
    let present = fields.iter().filter_map(|field| Some((field, table.get(&field.name().into())?)));
    pairs(present.map(|(field, item)| (field.name().into(), value(item, field.codec()))).collect())
}

/// An object if the keys allow it.
fn pairs(pairs: Vec<(Json, Json)>) -> Json {
    if !pairs.iter().all(|(key, _)| key.as_str().is_some_and(|key| !key.starts_with('$'))) {
        return json!({ "$table": pairs });
    }
    pairs.into_iter().filter_map(|(key, value)| Some((key.as_str()?.to_owned(), value))).collect()
}

/// The vars that are set on an entity, or on the globals.
pub fn vars(world: &World, entity: Option<Entity>) -> Map<String, Json> {
    world.values(entity).map(|(var, held)| (var.name().into(), value(&held, var.codec()))).collect()
}

pub fn state(world: &World) -> Json {
    let entities = world.entities().map(|entity| (entity.index().to_string(), vars(world, Some(entity)).into()));
    json!({ "globals": vars(world, None), "entities": entities.collect::<Map<_, _>>() })
}

/// One line of JSON that is safe to print on a terminal.
pub fn line(json: &Json) -> String {
    escape_controls(&json.to_string()).into_owned()
}

/// Escapes, as JSON would, whatever could drive a terminal or reorder its text.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_unsafe(c) { write!(escaped, "\\u{:04x}", u32::from(c)) } else { escaped.write_char(c) }.ok();
    }
    escaped.into()
}
