//! Random codecs and values, for fuzzing and property tests.

use alloc::format;
use alloc::vec::Vec;

use arbitrary::{Arbitrary, Result, Unstructured};

use crate::{BitWriter, Descriptor, Layout, Member, Table, Value};

const MOST_ITEMS: u32 = 5;
const DEPTH: u32 = 3;

/// A codec that passes [`Descriptor::check`].
impl<'a> Arbitrary<'a> for Descriptor {
    fn arbitrary(u: &mut Unstructured<'a>) -> Result<Self> {
        if u.ratio(1, 64)? && !u.is_empty() { Ok(Self::Nil) } else { codec(u, DEPTH) }
    }
}

/// A value that `auto` takes under the default layout.
impl<'a> Arbitrary<'a> for Value {
    fn arbitrary(u: &mut Unstructured<'a>) -> Result<Self> {
        auto(u, Layout::DEFAULT, DEPTH)
    }
}

fn several<'a, T>(
    u: &mut Unstructured<'a>,
    count: core::ops::RangeInclusive<u32>,
    mut one: impl FnMut(&mut Unstructured<'a>, u32) -> Result<T>,
) -> Result<Vec<T>> {
    (0..u.int_in_range(count)?).map(|position| one(u, position)).collect()
}

fn codec(u: &mut Unstructured<'_>, depth: u32) -> Result<Descriptor> {
    let (bits, len) = (u.int_in_range(1..=32)?, u.int_in_range(1..=MOST_ITEMS)?);
    let id = u.int_in_range(1..=if depth == 0 { 21 } else { 27 })?;
    let inner = |u: &mut Unstructured<'_>| codec(u, depth - 1);
    let codec = match id {
        2 => Descriptor::Integer(bits),
        3 => Descriptor::UInteger(bits),
        9 => Descriptor::BoundedString { max: bits, truncate: u.arbitrary()? },
        10 => Descriptor::Data(bits),
        19 => {
            let (first, step, texts) = (u.int_in_range(-4..=1)?, u.int_in_range(1..=2)?, u.int_in_range(0..=len)?);
            Descriptor::enumeration((0..len).map(|at| match at < texts {
                true => Member::from(format!("member{at}").as_str()),
                false => Member::Int(first + step * i64::from(len - at)),
            }))
        }
        20 => Descriptor::Custom(bits * len),
        21 => {
            let min = f64::from(u.arbitrary::<i16>()?) / 8.0;
            Descriptor::Quantized { min, max: min + (f64::from(u.arbitrary::<u16>()?) + 1.0) / 10.0, bits }
        }
        22 => Descriptor::optional(inner(u)?),
        23 => Descriptor::array(inner(u)?, len),
        24 => Descriptor::list(inner(u)?, len),
        25 => Descriptor::map(codec(u, 0)?, inner(u)?, len),
        26 => Descriptor::structure(several(u, 1..=len, |u, at| Ok((format!("field{}", len - at), inner(u)?)))?),
        27 => Descriptor::variant(several(u, 1..=len, |u, at| {
            Ok((format!("case{at}"), if u.arbitrary()? { inner(u)? } else { Descriptor::Nil }))
        })?),
        _ => Descriptor::bare(id).unwrap_or(Descriptor::Bool),
    };
    Ok(if codec.check().is_ok() { codec } else { Descriptor::map(Descriptor::UInteger(bits), Descriptor::Bool, len) })
}

fn auto(u: &mut Unstructured<'_>, layout: Layout, depth: u32) -> Result<Value> {
    use Descriptor::*;
    match u.int_in_range(0..=if depth == 0 { 2 } else { 3 })? {
        0 => key(u, layout),
        1 => u.choose(&[Nil, Float, Double, Vector, Angle, Color])?.arbitrary_value(u, layout),
        2 => Ok(Value::Vector([(); 3].map(|()| f32::from(u.arbitrary::<i8>().unwrap_or(0)) / 2047.0).into())),
        _ => table(u, layout, depth - 1),
    }
}

fn key(u: &mut Unstructured<'_>, layout: Layout) -> Result<Value> {
    use Descriptor::*;
    let bits = u.int_in_range(1..=32)?;
    u.choose(&[Bool, Integer(bits), UInteger(bits), Int64, UInt64, String, Entity, Player])?.arbitrary_value(u, layout)
}

fn table(u: &mut Unstructured<'_>, layout: Layout, depth: u32) -> Result<Value> {
    let pairs = several(u, 0..=MOST_ITEMS, |u, _| Ok((key(u, layout)?, auto(u, layout, depth)?)))?;
    Ok(pairs.into_iter().filter(|(_, value)| !value.is_nil()).collect::<Table>().into())
}

/// Whole numbers and special values come up often, since they take paths of their own.
fn float(u: &mut Unstructured<'_>) -> Result<f32> {
    Ok(match u.int_in_range(0..=3)? {
        0 => (u.arbitrary::<i32>()? >> u.int_in_range(0..=31)?) as f32,
        1 => f32::from(u.arbitrary::<i16>()?) / 30_000.0,
        2 => *u.choose(&[0.0, -0.0, 1.0, -1.0, f32::NAN, f32::INFINITY, f32::MIN_POSITIVE, 16_777_216.0])?,
        _ => u.arbitrary()?,
    })
}

impl Descriptor {
    /// A value that this codec takes.
    pub fn arbitrary_value(&self, u: &mut Unstructured<'_>, layout: Layout) -> Result<Value> {
        let bytes = |u: &mut Unstructured<'_>, count, least| several(u, count, |u, _| u.int_in_range(least..=u8::MAX));
        let triple = |u: &mut Unstructured<'_>| Ok([float(u)?, float(u)?, float(u)?]);
        Ok(match self {
            Self::Nil => Value::Nil,
            Self::Bool => u.arbitrary::<bool>()?.into(),
            Self::Integer(bits) => (u.arbitrary::<i32>()? >> (32 - bits)).into(),
            Self::UInteger(bits) => (u.arbitrary::<u32>()? >> (32 - bits)).into(),
            Self::Int64 => u.arbitrary::<i64>()?.into(),
            Self::UInt64 => u.arbitrary::<u64>()?.into(),
            Self::Float => float(u)?.into(),
            Self::Double => u.arbitrary::<f64>()?.into(),
            Self::Quantized { min, max, .. } => {
                (min + (max - min) * (f64::from(u.arbitrary::<u16>()?) / 65_535.0)).min(*max).into()
            }
            Self::String => Value::String(bytes(u, 0..=20, 1)?),
            Self::BoundedString { max, .. } => Value::String(bytes(u, 0..=*max, 0)?),
            Self::Data(len) => Value::String(bytes(u, *len..=*len, 0)?),
            Self::Vector | Self::Normal => Value::Vector(triple(u)?.into()),
            Self::Angle => Value::Angle(triple(u)?.into()),
            Self::Color => Value::Color(u.arbitrary::<[u8; 4]>()?.into()),
            Self::Entity => Value::Entity(u.arbitrary::<u32>()? >> (32 - layout.entity_bits())),
            Self::Player => Value::Player(u.int_in_range(1..=layout.max_players())?),
            Self::Table => table(u, layout, DEPTH - 1)?,
            Self::Auto => auto(u, layout, DEPTH)?,
            Self::Enum(members) => u.choose(members)?.into(),
            Self::Custom(max) => {
                let mut bits = BitWriter::growing();
                several(u, 0..=*max, |u, _| u.arbitrary().map(|bit| bits.write_bool(bit)))?;
                Value::Bits(bits.as_bit_str().into())
            }
            Self::Optional(of) if u.arbitrary()? => of.arbitrary_value(u, layout)?,
            Self::Optional(_) => Value::Nil,
            Self::Array { of, len } => several(u, *len..=*len, |u, _| of.arbitrary_value(u, layout))?.into(),
            Self::List { of, max } => several(u, 0..=*max, |u, _| of.arbitrary_value(u, layout))?.into(),
            Self::Map { key, of, max } => Table::from_iter(several(u, 0..=*max, |u, _| {
                Ok((key.arbitrary_value(u, layout)?, of.arbitrary_value(u, layout)?))
            })?)
            .into(),
            Self::Struct(fields) => {
                let pairs = fields.iter().map(|field| Ok((field.name(), field.codec().arbitrary_value(u, layout)?)));
                pairs.collect::<Result<Table>>()?.into()
            }
            Self::Variant(cases) => {
                let case = u.choose(cases)?;
                Table::from_iter([(case.name(), case.codec().arbitrary_value(u, layout)?)]).into()
            }
        })
    }
}
