//! Giving the structs in a value the fields that their codec has now.

use alloc::vec::Vec;

use cityrp_wire::{Descriptor, Field, Layout, Table, Value};

use crate::CodecChange;

/// `None` if it cannot be done. `default` is the part of the var's default that stands in the same place.
pub(crate) fn reshape(value: &Value, old: &Descriptor, new: &Descriptor, default: Option<&Value>) -> Option<Value> {
    use Descriptor::{Array, List, Map, Optional, Struct, Variant};
    Some(match (old, new, value) {
        (.., Value::Nil) => Value::Nil,
        (Optional(old), ..) => reshape(value, old, new, default)?,
        (_, Optional(new), _) => reshape(value, old, new, default)?,
        (Struct(old), Struct(new), Value::Table(fields)) => reshape_struct(fields, old, new, default)?.into(),
        (
            Array { of: old, .. } | List { of: old, .. },
            Array { of: new, .. } | List { of: new, .. },
            Value::List(items),
        ) => items.iter().map(|item| reshape(item, old, new, None)).collect::<Option<Vec<_>>>()?.into(),
        (Map { of: old, .. }, Map { of: new, .. }, Value::Table(pairs)) => {
            let pair = |(key, item): (&Value, _)| Some((key.clone(), reshape(item, old, new, None)?));
            pairs.iter().map(pair).collect::<Option<Table>>()?.into()
        }
        (Variant(old), Variant(new), Value::Table(case)) => {
            let (name, payload) = case.iter().next()?;
            let (old, new) = (codec_of(old, name.as_str()?)?, codec_of(new, name.as_str()?)?);
            Table::from_iter([(name.clone(), reshape(payload, old, new, part(default, name))?)]).into()
        }
        _ if CodecChange::between(old, new) == CodecChange::Clash => return None,
        _ => value.clone(),
    })
}

fn reshape_struct(fields: &Table, old: &[Field], new: &[Field], default: Option<&Value>) -> Option<Table> {
    // With no field in common it is another type.
    new.iter().find_map(|field| codec_of(old, field.name()))?;
    let field = |field: &Field| {
        let name = Value::from(field.name());
        let default = part(default, &name);
        let value = match codec_of(old, field.name()) {
            Some(old) => reshape(fields.get(&name)?, old, field.codec(), default)?,
            None => default.cloned().or_else(|| zero(field.codec()))?,
        };
        Some((name, value))
    };
    new.iter().map(field).collect()
}

fn codec_of<'f>(fields: &'f [Field], name: &str) -> Option<&'f Descriptor> {
    fields.iter().find(|field| field.name() == name).map(Field::codec)
}

fn part<'v>(whole: Option<&'v Value>, name: &Value) -> Option<&'v Value> {
    if let Some(Value::Table(parts)) = whole { parts.get(name) } else { None }
}

/// As the codec gives it back, which for a quantized number or padded data is not quite what went in.
fn zero(codec: &Descriptor) -> Option<Value> {
    match crate::var::encode(codec, Layout::DEFAULT, &codec.zero()?).ok()? {
        Some(bits) => codec.decode(&mut bits.as_bit_str().reader(Layout::DEFAULT)).ok(),
        None => Some(Value::Nil),
    }
}
