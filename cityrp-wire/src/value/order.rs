//! The total order of values, which is also the order of a table's keys on the wire.

use core::cmp::Ordering;

use crate::Value;

impl Value {
    fn rank(&self) -> u8 {
        match self {
            Self::Nil => 0,
            Self::Bool(_) => 1,
            Self::Int(_) | Self::Float(_) => 2,
            Self::String(_) => 3,
            Self::Entity(_) => 4,
            Self::Player(_) => 5,
            Self::Vector(_) => 6,
            Self::Angle(_) => 7,
            Self::Color(_) => 8,
            Self::List(_) => 9,
            Self::Table(_) => 10,
            Self::Bits(_) => 11,
        }
    }
}

/// NaN comes last.
fn floats(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

/// Exact, even where the integer has no double of its own.
fn int_and_float(whole: i128, number: f64) -> Ordering {
    floats(whole as f64, number).then_with(|| whole.cmp(&(number as i128)))
}

fn triples(a: impl Into<[f32; 3]>, b: impl Into<[f32; 3]>) -> Ordering {
    a.into().into_iter().zip(b.into()).fold(Ordering::Equal, |order, (a, b)| order.then(floats(a.into(), b.into())))
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Int(a), Self::Float(b)) => int_and_float(*a, *b),
            (Self::Float(a), Self::Int(b)) => int_and_float(*b, *a).reverse(),
            (Self::Float(a), Self::Float(b)) => floats(*a, *b),
            (Self::String(a), Self::String(b)) => a.cmp(b),
            (Self::Entity(a), Self::Entity(b)) | (Self::Player(a), Self::Player(b)) => a.cmp(b),
            (Self::Vector(a), Self::Vector(b)) => triples(*a, *b),
            (Self::Angle(a), Self::Angle(b)) => triples(*a, *b),
            (Self::Color(a), Self::Color(b)) => a.cmp(b),
            (Self::List(a), Self::List(b)) => a.cmp(b),
            (Self::Table(a), Self::Table(b)) => a.cmp(b),
            (Self::Bits(a), Self::Bits(b)) => a.as_bit_str().cmp(&b.as_bit_str()),
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}
