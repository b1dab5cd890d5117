//! Random codecs and values.

use arbitrary::{Arbitrary, Unstructured};
use cityrp_net::{Angle, Descriptor, Layout, Value, Vector};
use fastrand::Rng;

fn noise(rng: &mut Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| rng.u8(..)).collect()
}

/// One that travels as differences and can be blended.
pub fn numeric_codec(rng: &mut Rng) -> Descriptor {
    match rng.u8(..14) {
        0 => Descriptor::Integer(rng.u32(1..=32)),
        1 => Descriptor::UInteger(rng.u32(1..=32)),
        2 => Descriptor::Int64,
        3 => Descriptor::UInt64,
        4 => Descriptor::Float,
        5 => Descriptor::Double,
        6 => Descriptor::Vector,
        7 => Descriptor::Angle,
        8 => Descriptor::Normal,
        9 => Descriptor::Color,
        10 => Descriptor::Quantized { min: -100.0, max: 100.0, bits: rng.u32(1..=32) },
        11 => Descriptor::optional(Descriptor::Vector),
        12 => Descriptor::array(numeric_codec(rng), rng.u32(1..4)),
        _ => Descriptor::structure([("__proto__", numeric_codec(rng)), ("on", Descriptor::Bool)]),
    }
}

fn any_codec(rng: &mut Rng) -> Descriptor {
    Descriptor::arbitrary(&mut Unstructured::new(&noise(rng, 48))).unwrap_or(Descriptor::Auto)
}

pub fn codec(rng: &mut Rng) -> Descriptor {
    match rng.u8(..12) {
        0..3 => numeric_codec(rng),
        3 => Descriptor::list(any_codec(rng), 12),
        4 => Descriptor::map(Descriptor::Integer(6), numeric_codec(rng), 12),
        5 => [Descriptor::Entity, Descriptor::Player, Descriptor::Table][rng.usize(..3)].clone(),
        6 => Descriptor::variant([("none", Descriptor::Nil), ("some", Descriptor::list(numeric_codec(rng), 9))]),
        _ => any_codec(rng),
    }
}

pub fn value(rng: &mut Rng, codec: &Descriptor, layout: Layout) -> Value {
    codec.arbitrary_value(&mut Unstructured::new(&noise(rng, 160)), layout).unwrap_or_default()
}

/// `old` after a small change, which may take parts of `fresh`. Those are what differences and patches are for.
pub fn nudged(rng: &mut Rng, old: Value, fresh: Value) -> Value {
    let step = rng.choice([1i8, 1, 1, 2, -3]).unwrap_or(1);
    match (old, fresh) {
        (Value::Int(n), _) => Value::Int(n + i128::from(step)),
        (Value::Float(n), _) => Value::Float(n + f64::from(step) / 8.0),
        (Value::Vector(v), _) => Vector::new(v.x + f32::from(step) / 64.0, v.y, v.z - 1.0).into(),
        (Value::Angle(a), _) => Angle::new(a.pitch, a.yaw + f32::from(step), a.roll).into(),
        (Value::List(items), Value::List(fresh)) => Value::List(edited(rng, items, fresh, nudged)),
        (Value::Table(pairs), Value::Table(fresh)) => {
            let [pairs, fresh] =
                [pairs, fresh].map(|table| table.iter().map(|(k, v)| (k.clone(), v.clone())).collect());
            let change = |rng: &mut Rng, (key, old), (_, fresh)| (key, nudged(rng, old, fresh));
            Value::Table(edited(rng, pairs, fresh, change).into_iter().collect())
        }
        (_, fresh) => fresh,
    }
}

fn edited<T: Clone>(rng: &mut Rng, mut items: Vec<T>, fresh: Vec<T>, change: impl Fn(&mut Rng, T, T) -> T) -> Vec<T> {
    if items.is_empty() || fresh.is_empty() {
        return fresh;
    }
    let at = rng.usize(..items.len());
    let other = fresh[at % fresh.len()].clone();
    match rng.u8(..6) {
        0 => drop(items.remove(at)),
        1 => items.insert(at, other),
        _ => items[at] = change(rng, items[at].clone(), other),
    }
    items
}
