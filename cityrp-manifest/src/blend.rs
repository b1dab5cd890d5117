//! The values between two values of a smooth var, and beyond them.

use alloc::vec::Vec;
use core::array;
use core::f64::consts::TAU;

use cityrp_wire::{Color, Descriptor, Field, Table, Value};

use crate::compare::whole_range;
use crate::real_time::{is_four_fractions, is_smallest_three};
use crate::{Blend, Var};

const NANOS_A_SECOND: i128 = 1_000_000_000;

impl Var {
    /// The value that lies `share` of the way from `base` to `other`. A negative share leads on beyond `base`.
    ///
    /// It stays within the codec's range, but is not rounded to its steps. What cannot be blended is as in `base`.
    #[doc(hidden)]
    pub fn blend(&self, base: &Value, other: &Value, share: f64) -> Value {
        Mix { blend: self.smooth().unwrap_or(Blend::ByCodec), share }.value(self.codec(), base, other)
    }
}

#[derive(Clone, Copy)]
struct Mix {
    blend: Blend,
    share: f64,
}

impl Mix {
    fn value(self, codec: &Descriptor, base: &Value, other: &Value) -> Value {
        if base == other {
            return base.clone();
        }
        self.unequal(codec, base, other).unwrap_or_else(|| base.clone())
    }

    fn unequal(self, codec: &Descriptor, base: &Value, other: &Value) -> Option<Value> {
        Some(match (codec, base, other) {
            (Descriptor::Optional(of), ..) => self.unequal(of, base, other)?,
            (Descriptor::Enum(_), ..) => return None,
            _ if is_smallest_three(codec) => self.smallest_three(codec, base, other)?,
            _ if self.blend == Blend::Rotation && is_four_fractions(codec) => {
                self.four_fractions(codec, base, other)?
            }
            (Descriptor::Struct(fields), Value::Table(base), Value::Table(other)) if is_duration(fields) => {
                self.duration(base, other)?
            }
            (_, &Value::Vector(base), &Value::Vector(other)) => {
                Value::Vector(self.triple(base.into(), other.into(), self.turn()).into())
            }
            (_, &Value::Angle(base), &Value::Angle(other)) => {
                Value::Angle(self.triple(base.into(), other.into(), self.turn().or(Some(360.0))).into())
            }
            (_, Value::Color(base), Value::Color(other)) => {
                let channel = |of: fn(&Color) -> u8| libm::round(self.line(of(base).into(), of(other).into())) as u8;
                Color { r: channel(|it| it.r), g: channel(|it| it.g), b: channel(|it| it.b), a: channel(|it| it.a) }
                    .into()
            }
            (_, Value::List(base), Value::List(other)) if base.len() == other.len() => {
                let of = inner_codec(codec, &Value::Nil);
                Value::List(base.iter().zip(other).map(|(base, other)| self.value(of, base, other)).collect())
            }
            (_, Value::Table(base), Value::Table(other)) => {
                let entry = |(key, base): (&Value, &Value)| {
                    (key.clone(), self.value(inner_codec(codec, key), base, other.get(key).unwrap_or(base)))
                };
                Value::Table(base.iter().map(entry).collect())
            }
            _ => self.number(codec, base, other)?,
        })
    }

    /// A whole turn, if plain numbers are angles.
    fn turn(self) -> Option<f64> {
        match self.blend {
            Blend::Degrees => Some(360.0),
            Blend::Radians => Some(TAU),
            Blend::ByCodec | Blend::Rotation => None,
        }
    }

    fn number(self, codec: &Descriptor, base: &Value, other: &Value) -> Option<Value> {
        let (from, to) = (base.as_float()?, other.as_float()?);
        if let (Some((least, most)), &Value::Int(base), &Value::Int(other)) = (whole_range(codec), base, other) {
            let whole = match self.turn() {
                Some(turn) => libm::round(self.angle(from, to, turn)) as i128,
                None => self.whole(base, other),
            };
            return Some(Value::Int(whole.clamp(least, most)));
        }
        Some(match (codec, codec.turn()) {
            (&Descriptor::Quantized { min, .. }, Some(turn)) => wrap(self.arc(from, to, turn), min, turn).into(),
            (Descriptor::Float, _) => self.single(from, to, self.turn()).into(),
            _ => within(codec, self.plain(from, to, self.turn())),
        })
    }

    /// Only the difference passes through a double, so that large numbers keep their last digits.
    fn whole(self, base: i128, other: i128) -> i128 {
        base.saturating_add(libm::round((other - base) as f64 * self.share) as i128)
    }

    fn duration(self, base: &Table, other: &Table) -> Option<Value> {
        let part = |table: &Table, name: &str| table.get(&name.into())?.as_int();
        let nanos = |table| Some(part(table, "secs")? * NANOS_A_SECOND + part(table, "nanos")?);
        let nanos = self.whole(nanos(base)?, nanos(other)?).max(0);
        let parts = [("secs", nanos / NANOS_A_SECOND), ("nanos", nanos % NANOS_A_SECOND)];
        Some(Table::from_iter(parts.map(|(name, part)| (name, Value::Int(part)))).into())
    }

    fn triple(self, base: [f32; 3], other: [f32; 3], turn: Option<f64>) -> [f32; 3] {
        array::from_fn(|at| self.single(base[at].into(), other[at].into(), turn) as f32)
    }

    fn single(self, base: f64, other: f64, turn: Option<f64>) -> f64 {
        Some(self.plain(base, other, turn)).filter(|&number| (number as f32).is_finite()).unwrap_or(base)
    }

    fn plain(self, base: f64, other: f64, turn: Option<f64>) -> f64 {
        let number = turn.map_or_else(|| self.line(base, other), |turn| self.angle(base, other, turn));
        if number.is_finite() { number } else { base }
    }

    fn line(self, base: f64, other: f64) -> f64 {
        base + (other - base) * self.share
    }

    fn arc(self, base: f64, other: f64, turn: f64) -> f64 {
        base + wrap(other - base, -turn / 2.0, turn) * self.share
    }

    /// The codec does not say from where the game counts its angles, so that is read off the two.
    fn angle(self, base: f64, other: f64, turn: f64) -> f64 {
        let (angle, half) = (self.arc(base, other, turn), turn / 2.0);
        // A single's π is a little more than a double's.
        let slack = turn * f64::from(f32::EPSILON);
        let (least, most) = (base.min(other), base.max(other) - slack);
        if least >= 0.0 && most > half && most <= turn {
            wrap(angle, 0.0, turn)
        } else if least < 0.0 && least >= -half - slack && most <= half {
            wrap(angle, -half, turn)
        } else {
            angle
        }
    }

    fn four_fractions(self, codec: &Descriptor, base: &Value, other: &Value) -> Option<Value> {
        let parts = self.rotation(numbers(base)?, numbers(other)?)?;
        let part = |name: &Value, part| within(inner_codec(codec, name), part);
        Some(match base {
            Value::Table(fields) => {
                Value::Table(fields.iter().zip(parts).map(|((name, _), it)| (name.clone(), part(name, it))).collect())
            }
            _ => Value::List(parts.map(|it| part(&Value::Nil, it)).into()),
        })
    }

    fn smallest_three(self, codec: &Descriptor, base: &Value, other: &Value) -> Option<Value> {
        let Descriptor::Enum(names) = inner_codec(codec, &"largest".into()) else { return None };
        let join = |value: &Value| {
            let Value::Table(fields) = value else { return None };
            let (largest, [a, b, c]) = (fields.get(&"largest".into())?, numbers(fields.get(&"smallest".into())?)?);
            let mut parts = [libm::sqrt((1.0 - a * a - b * b - c * c).max(0.0)), a, b, c];
            parts[..=names.iter().position(|name| Value::from(name) == *largest)?].rotate_left(1);
            Some(parts)
        };
        let parts = self.rotation(join(base)?, join(other)?)?;
        let largest = (0..4).max_by(|&a, &b| parts[a].abs().total_cmp(&parts[b].abs()))?;
        let of = inner_codec(inner_codec(codec, &"smallest".into()), &Value::Nil);
        let smallest = (0..4).filter(|&at| at != largest).map(|at| within(of, parts[at] * parts[largest].signum()));
        let name = Value::from(names.get(largest)?);
        Some(Table::from_iter([("largest", name), ("smallest", Value::List(smallest.collect()))]).into())
    }

    /// At an even rate along the shorter arc. The order of the components does not matter.
    fn rotation(self, base: [f64; 4], other: [f64; 4]) -> Option<[f64; 4]> {
        let (base, other) = (normalized(base)?, normalized(other)?);
        let cosine = dot(base, other);
        let arc = libm::acos(cosine.abs().min(1.0));
        let weight = |share: f64| if arc < 1e-6 { share } else { libm::sin(share * arc) };
        let (of_base, of_other) = (weight(1.0 - self.share), weight(self.share) * cosine.signum());
        normalized(array::from_fn(|at| base[at] * of_base + other[at] * of_other))
    }
}

/// The codec of what a container holds under `key`.
fn inner_codec<'c>(codec: &'c Descriptor, key: &Value) -> &'c Descriptor {
    match codec {
        Descriptor::Array { of, .. } | Descriptor::List { of, .. } | Descriptor::Map { of, .. } => of,
        Descriptor::Struct(fields) | Descriptor::Variant(fields) => {
            fields.iter().find(|field| Some(field.name()) == key.as_str()).map_or(&Descriptor::Auto, Field::codec)
        }
        _ => &Descriptor::Auto,
    }
}

fn within(codec: &Descriptor, number: f64) -> Value {
    Value::Float(if let Descriptor::Quantized { min, max, .. } = *codec { number.max(min).min(max) } else { number })
}

/// The two parts of a `Duration` are one number.
fn is_duration(fields: &[Field]) -> bool {
    fields.iter().map(Field::name).eq(["secs", "nanos"])
}

fn numbers<const N: usize>(value: &Value) -> Option<[f64; N]> {
    let numbers: Option<Vec<f64>> = match value {
        Value::List(items) => items.iter().map(Value::as_float).collect(),
        Value::Table(fields) => fields.iter().map(|(_, item)| item.as_float()).collect(),
        _ => None,
    };
    numbers?.try_into().ok()
}

fn dot(a: [f64; 4], b: [f64; 4]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn normalized(parts: [f64; 4]) -> Option<[f64; 4]> {
    let length = libm::sqrt(dot(parts, parts));
    length.is_normal().then(|| parts.map(|part| part / length))
}

/// The same angle, from `start` to a turn later.
fn wrap(angle: f64, start: f64, turn: f64) -> f64 {
    angle - libm::floor((angle - start) / turn) * turn
}
