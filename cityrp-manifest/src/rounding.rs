//! Finding the numbers that a quantized codec does not hold.

use alloc::vec::Vec;

use cityrp_wire::{Descriptor, Value};

/// The first quantized number in `given` that is another in `held`, and that other.
pub(crate) fn first_rounded(codec: &Descriptor, given: &Value, held: &Value) -> Option<(f64, f64)> {
    match (codec, held) {
        (Descriptor::Quantized { .. }, _) => {
            // A default may have been a single, and a decimal step is not exact either.
            let differs = |&(given, held): &(f64, f64)| (given - held).abs() > given.abs() * f64::from(f32::EPSILON);
            given.as_float().zip(held.as_float()).filter(differs)
        }
        (Descriptor::Optional(of), _) => first_rounded(of, given, held),
        (Descriptor::Array { of, .. } | Descriptor::List { of, .. }, Value::List(held)) => {
            items(given).iter().zip(held).find_map(|(given, held)| first_rounded(of, given, held))
        }
        (Descriptor::Map { of, .. }, Value::Table(held)) => {
            held.iter().find_map(|(key, held)| first_rounded(of, entry(given, key)?, held))
        }
        (Descriptor::Struct(fields) | Descriptor::Variant(fields), _) => fields.iter().find_map(|field| {
            let name = field.name().into();
            first_rounded(field.codec(), entry(given, &name)?, entry(held, &name)?)
        }),
        _ => None,
    }
}

fn items(value: &Value) -> Vec<Value> {
    match value {
        Value::List(items) => items.clone(),
        Value::Vector(vector) => <[f32; 3]>::from(*vector).map(Value::from).into(),
        Value::Angle(angle) => <[f32; 3]>::from(*angle).map(Value::from).into(),
        _ => Vec::new(),
    }
}

fn entry<'v>(table: &'v Value, key: &Value) -> Option<&'v Value> {
    if let Value::Table(table) = table { table.get(key) } else { None }
}
