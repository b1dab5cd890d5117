//! Reading, or checking and passing over, a value by a descriptor.

use alloc::vec::Vec;

use super::auto::{read_auto, read_table, skip_auto};
use crate::width::index_bits;
use crate::{
    Angle, BitReader, BitWriter, Color, DecodeError, Descriptor, EntityRef, Fault, Field, Member, Members, Normal,
    PlayerRef, Table, Value, Vector, scalar,
};

type Result<T> = core::result::Result<T, DecodeError>;

impl Descriptor {
    /// Reads a value.
    pub fn decode(&self, reader: &mut BitReader<'_>) -> Result<Value> {
        Ok(match self {
            Self::Nil => Value::Nil,
            Self::Bool => reader.read_bool()?.into(),
            Self::Integer(bits) => reader.read_int(*bits)?.into(),
            Self::UInteger(bits) => reader.read_uint(*bits)?.into(),
            Self::Int64 => reader.read_int(64)?.into(),
            Self::UInt64 => reader.read_uint(64)?.into(),
            Self::Float => reader.read_f32()?.into(),
            Self::Double => reader.read_f64()?.into(),
            Self::Quantized { min, max, bits } => {
                scalar::dequantize(reader.read_uint(*bits)?, *min, *max, *bits).into()
            }
            Self::String => Value::String(reader.read_string()?),
            Self::BoundedString { max, .. } => {
                let len = reader.read_len(*max)?;
                Value::String(reader.read_vec(len)?)
            }
            Self::Data(len) => Value::String(reader.read_vec(*len as usize)?),
            Self::Vector => reader.read::<Vector>()?.into(),
            Self::Normal => Value::Vector(<[f32; 3]>::from(reader.read::<Normal>()?).into()),
            Self::Angle => reader.read::<Angle>()?.into(),
            Self::Color => reader.read::<Color>()?.into(),
            Self::Entity => EntityRef::read(reader)?.into(),
            Self::Player => PlayerRef::read(reader)?.into(),
            Self::Table => read_table(reader, 0)?,
            Self::Auto => read_auto(reader, 0)?,
            Self::Enum(members) => read_member(members, reader)?.into(),
            Self::Custom(max) => {
                let len = reader.read_len(*max)?;
                let mut bits = BitWriter::growing();
                bits.write_rest_of(reader.split(len)?).map_err(|_| reader.error(Fault::TooLong))?;
                Value::Bits(bits.as_bit_str().into())
            }
            Self::Optional(of) if reader.read_bool()? => of.decode(reader)?,
            Self::Optional(_) => Value::Nil,
            Self::Array { of, len } => (0..*len).map(|_| of.decode(reader)).collect::<Result<Vec<_>>>()?.into(),
            Self::List { of, max } => {
                (0..reader.read_len(*max)?).map(|_| of.decode(reader)).collect::<Result<Vec<_>>>()?.into()
            }
            Self::Map { key, of, max } => read_map(key, *max, reader, |reader| of.decode(reader))?.into(),
            Self::Struct(fields) => {
                fields.iter().map(|field| read_field(field, reader)).collect::<Result<Table>>()?.into()
            }
            Self::Variant(cases) => Table::from_iter([read_field(read_choice(cases, reader)?, reader)?]).into(),
        })
    }

    /// Passes over a value, refusing all that [`decode`](Self::decode) refuses. Only maps and tables allocate.
    pub fn skip(&self, reader: &mut BitReader<'_>) -> Result<()> {
        match self {
            Self::String => reader.skip(8 * reader.string_len()?).and_then(|()| reader.skip(8)),
            Self::BoundedString { max, .. } => reader.read_len(*max).and_then(|len| reader.skip(8 * len)),
            Self::Data(len) => reader.skip((*len as usize).saturating_mul(8)),
            Self::Custom(max) => reader.read_len(*max).and_then(|len| reader.skip(len)),
            Self::Auto => skip_auto(reader),
            Self::Enum(members) => read_member(members, reader).map(drop),
            Self::Optional(of) if reader.read_bool()? => of.skip(reader),
            Self::Optional(_) => Ok(()),
            Self::Array { of, len } => (0..*len).try_for_each(|_| of.skip(reader)),
            Self::List { of, max } => (0..reader.read_len(*max)?).try_for_each(|_| of.skip(reader)),
            Self::Map { key, of, max } => {
                read_map(key, *max, reader, |reader| of.skip(reader).map(|()| Value::Nil)).map(drop)
            }
            Self::Struct(fields) => fields.iter().try_for_each(|field| field.codec().skip(reader)),
            Self::Variant(cases) => read_choice(cases, reader)?.codec().skip(reader),
            _ => self.decode(reader).map(drop),
        }
    }

    /// Whether the value that `reader` is at is nil. As the whole value of a var, that is the same as a clear.
    #[doc(hidden)]
    #[inline]
    pub fn is_nil_at(&self, mut reader: BitReader<'_>) -> bool {
        match self {
            Self::Nil => true,
            Self::Optional(_) => reader.take(1) == Ok(0),
            Self::Auto => reader.take(super::auto::TAG_BITS) == Ok(0),
            _ => false,
        }
    }
}

fn read_field<'f>(field: &'f Field, reader: &mut BitReader<'_>) -> Result<(&'f str, Value)> {
    Ok((field.name(), field.codec().decode(reader)?))
}

fn read_choice<'c, T>(choices: &'c [T], reader: &mut BitReader<'_>) -> Result<&'c T> {
    let out_of_range = reader.error(Fault::OutOfRange);
    choices.get(reader.read_uint(index_bits(choices.len()))? as usize).ok_or(out_of_range)
}

fn read_member<'m>(members: &'m Members, reader: &mut BitReader<'_>) -> Result<&'m Member> {
    let Some((least, _)) = members.direct else { return read_choice(members, reader) };
    let out_of_range = reader.error(Fault::OutOfRange);
    let value = if least < 0 { reader.read_int(members.bits())? } else { reader.read_uint(members.bits())? as i64 };
    let is_value = |member: &&Member| matches!(member, Member::Int(member) if *member == value);
    // Members mostly count up from the least, which saves the search.
    let in_place = members.get((value - least) as usize).filter(is_value);
    in_place.or_else(|| members.iter().find(is_value)).ok_or(out_of_range)
}

fn read_map<'a>(
    key: &Descriptor,
    max: u32,
    reader: &mut BitReader<'a>,
    read_value: impl Fn(&mut BitReader<'a>) -> Result<Value>,
) -> Result<Table> {
    let repeated = reader.error(Fault::BadKey);
    let pairs = (0..reader.read_len(max)?).map(|_| Ok((key.decode(reader)?, read_value(reader)?)));
    Table::from_distinct(pairs.collect::<Result<_>>()?).ok_or(repeated)
}
