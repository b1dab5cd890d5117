//! Descriptors as the manifest carries them.

use alloc::vec::Vec;
use core::cell::Cell;

use super::{Fields, Out};
use crate::{DecodeError, Descriptor, Fault, Member, limits};

const ID_BITS: u32 = 6;
const WIDTH_BITS: u32 = 6;
const LEN_BITS: u32 = 16;
const CUSTOM_BITS: u32 = 20;
const MEMBER_KIND_BITS: u32 = 2;

/// Writes a descriptor that has passed [`Descriptor::check`].
pub fn write_descriptor(codec: &Descriptor, out: &mut Out) {
    out.uint(codec.id().into(), ID_BITS);
    match codec {
        Descriptor::Integer(bits) | Descriptor::UInteger(bits) => out.uint(*bits, WIDTH_BITS),
        Descriptor::BoundedString { max, truncate } => {
            out.uint(*max, LEN_BITS);
            out.flag(*truncate);
        }
        Descriptor::Data(len) => out.uint(*len, LEN_BITS),
        Descriptor::Enum(members) => {
            out.uint(members.len() as u32, LEN_BITS);
            members.iter().for_each(|member| write_member(member, out));
        }
        Descriptor::Custom(max) => out.uint(*max, CUSTOM_BITS),
        Descriptor::Quantized { min, max, bits } => {
            out.wide(min.to_bits());
            out.wide(max.to_bits());
            out.uint(*bits, WIDTH_BITS);
        }
        Descriptor::Optional(of) => write_descriptor(of, out),
        Descriptor::Array { of, len } | Descriptor::List { of, max: len } => {
            out.uint(*len, LEN_BITS);
            write_descriptor(of, out);
        }
        Descriptor::Map { key, of, max } => {
            out.uint(*max, LEN_BITS);
            write_descriptor(key, out);
            write_descriptor(of, out);
        }
        Descriptor::Struct(fields) | Descriptor::Variant(fields) => {
            out.uint(fields.len() as u32, LEN_BITS);
            for field in fields.iter() {
                out.text(field.name());
                write_descriptor(field.codec(), out);
            }
        }
        _ => {}
    }
}

fn write_member(member: &Member, out: &mut Out) {
    match member {
        Member::Bool(value) => out.uint(u32::from(*value) << MEMBER_KIND_BITS, MEMBER_KIND_BITS + 1),
        Member::Int(value) => {
            out.uint(1, MEMBER_KIND_BITS);
            out.wide(*value as u64);
        }
        Member::Float(value) => {
            out.uint(2, MEMBER_KIND_BITS);
            out.wide(value.to_bits());
        }
        Member::Text(name) => {
            out.uint(3, MEMBER_KIND_BITS);
            out.text(name.as_str());
        }
    }
}

/// Reads a descriptor, and checks it. Each codec and enum member uses up one of `budget`.
pub fn read_descriptor(fields: &mut Fields<'_, '_>, budget: &Cell<usize>) -> Result<Descriptor, DecodeError> {
    let bad_codec = fields.reader.error(Fault::BadCodec);
    let codec = read(fields, budget, 1)?;
    codec.check().map(|()| codec).map_err(|_| bad_codec)
}

fn spend(fields: &Fields<'_, '_>, budget: &Cell<usize>) -> Result<(), DecodeError> {
    budget.get().checked_sub(1).map(|left| budget.set(left)).ok_or(fields.reader.error(Fault::TooLong))
}

fn read(fields: &mut Fields<'_, '_>, budget: &Cell<usize>, depth: usize) -> Result<Descriptor, DecodeError> {
    let start = fields.reader;
    if depth > limits::CODEC_DEPTH {
        return Err(start.error(Fault::TooDeep));
    }
    spend(fields, budget)?;
    let inner = |fields: &mut Fields<'_, '_>| read(fields, budget, depth + 1);
    let named = |fields: &mut Fields<'_, '_>| -> Result<Vec<_>, DecodeError> {
        (0..fields.uint("count", LEN_BITS)?).map(|_| Ok((fields.text("name")?, inner(fields)?))).collect()
    };
    Ok(match fields.uint("codec", ID_BITS)? {
        2 => Descriptor::Integer(fields.uint("bits", WIDTH_BITS)?),
        3 => Descriptor::UInteger(fields.uint("bits", WIDTH_BITS)?),
        9 => Descriptor::BoundedString { max: fields.uint("max", LEN_BITS)?, truncate: fields.flag("truncate")? },
        10 => Descriptor::Data(fields.uint("len", LEN_BITS)?),
        19 => {
            let members =
                (0..fields.uint("count", LEN_BITS)?).map(|_| spend(fields, budget).and_then(|()| read_member(fields)));
            Descriptor::enumeration(members.collect::<Result<Vec<_>, _>>()?)
        }
        20 => Descriptor::Custom(fields.uint("max bits", CUSTOM_BITS)?),
        21 => Descriptor::Quantized {
            min: f64::from_bits(fields.wide("first step")?),
            max: f64::from_bits(fields.wide("last step")?),
            bits: fields.uint("bits", WIDTH_BITS)?,
        },
        22 => Descriptor::optional(inner(fields)?),
        23 => Descriptor::Array { len: fields.uint("len", LEN_BITS)?, of: inner(fields)?.into() },
        24 => Descriptor::List { max: fields.uint("max", LEN_BITS)?, of: inner(fields)?.into() },
        25 => Descriptor::Map {
            max: fields.uint("max", LEN_BITS)?,
            key: inner(fields)?.into(),
            of: inner(fields)?.into(),
        },
        26 => Descriptor::structure(named(fields)?),
        27 => Descriptor::variant(named(fields)?),
        id => Descriptor::bare(id as u8).ok_or(start.error(Fault::UnknownCodec))?,
    })
}

fn read_member(fields: &mut Fields<'_, '_>) -> Result<Member, DecodeError> {
    Ok(match fields.uint("member kind", MEMBER_KIND_BITS)? {
        0 => Member::Bool(fields.flag("member")?),
        1 => Member::Int(fields.wide("member")? as i64),
        2 => Member::Float(f64::from_bits(fields.wide("float member")?)),
        _ => Member::Text(fields.text("name")?.into()),
    })
}
