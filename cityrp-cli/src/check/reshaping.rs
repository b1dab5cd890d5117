//! Whether saved values survive their structs gaining or losing fields.

use cityrp_net::wire::Field;
use cityrp_net::{CodecChange, Descriptor, Value, Var};

/// Says of all values what [`Var::restore`] decides of one.
pub(super) fn loads_every_value(old: &Var, new: &Var) -> bool {
    fits(old.codec(), new.codec(), new.default().as_ref())
}

/// `default` is the part of the var's default that stands in the same place.
fn fits(old: &Descriptor, new: &Descriptor, default: Option<&Value>) -> bool {
    use Descriptor::{Array, List, Map, Optional, Struct, Variant};
    let part = |field: &Field| match default {
        Some(Value::Table(parts)) => parts.get(&field.name().into()),
        _ => None,
    };
    match (old, new) {
        (Optional(old), Optional(new)) => fits(old, new, default),
        (_, Optional(new)) => fits(old, new, default),
        (Struct(old), Struct(new)) => {
            let is_filled = |field: &Field| match codec_of(old, field) {
                Some(old) => fits(old, field.codec(), part(field)),
                None => part(field).is_some() || field.codec().zero().is_some(),
            };
            new.iter().any(|field| codec_of(old, field).is_some()) && new.iter().all(is_filled)
        }
        (Variant(old), Variant(new)) => {
            old.iter().all(|case| codec_of(new, case).is_some_and(|new| fits(case.codec(), new, part(case))))
        }
        (Array { of: old, len: old_len }, Array { of, len }) => old_len == len && fits(old, of, None),
        (Array { of: old, len: old_max } | List { of: old, max: old_max }, List { of, max }) => {
            old_max <= max && fits(old, of, None)
        }
        (Map { key: old_key, of: old, max: old_max }, Map { key, of, max }) => {
            old_max <= max && widens(old_key, key) && fits(old, of, None)
        }
        _ => widens(old, new),
    }
}

fn widens(old: &Descriptor, new: &Descriptor) -> bool {
    CodecChange::between(old, new) <= CodecChange::Widening
}

fn codec_of<'f>(fields: &'f [Field], namesake: &Field) -> Option<&'f Descriptor> {
    fields.iter().find(|field| field.name() == namesake.name()).map(Field::codec)
}

#[cfg(test)]
mod tests {
    use cityrp_net::Registry;
    use serde_json::json;

    use super::*;

    fn var(codec: Descriptor) -> Var {
        let mut registry = Registry::new();
        registry.var("saved").codec(codec).persist();
        registry.seal().unwrap().vars()[0].clone()
    }

    #[test]
    fn it_agrees_with_what_a_store_loads() {
        use Descriptor::{Bool, Custom, UInteger};
        let list = |fields: &[(&'static str, Descriptor)], max| {
            var(Descriptor::list(Descriptor::structure(fields.iter().cloned()), max))
        };
        let (count, worn) = (("count", UInteger(8)), ("worn", Bool));
        let old = list(&[count.clone(), worn.clone()], 2);
        let fullest = serde_json::from_value(json!(vec![json!({ "count": 255, "worn": true }); 2])).unwrap();
        let saved = old.encode(&fullest).unwrap().unwrap();
        for (new, loads) in [
            (list(&[count.clone(), worn.clone(), ("age", UInteger(4))], 2), true),
            (list(&[("count", UInteger(9))], 3), true),
            (list(&[("count", UInteger(7))], 2), false),
            (list(&[worn], 1), false),
            (list(&[("other", Bool)], 2), false),
            (list(&[count, ("raw", Custom(8))], 2), false),
        ] {
            let restored = new.restore(old.codec(), saved.as_bit_str());
            assert_eq!((loads_every_value(&old, &new), restored.is_ok()), (loads, loads), "{}", new.codec());
        }
    }
}
