//! What crosses to and from Lua: flat lists of booleans, numbers and strings. `network/module.lua` is the other half.
//!
//! A place is an entity's index, or `false` for the globals. A value is a boolean or a number, or else a tag and its parts.

use std::ops::Deref;

use anyhow::{Context, Result, bail, ensure};
use cityrp_net::wire::{BitStr, limits};
use cityrp_net::{Angle, Color, Entity, Value, Vector};

#[derive(Clone, Debug, PartialEq)]
pub enum Atom {
    Flag(bool),
    Number(f64),
    Bytes(Vec<u8>),
}

macro_rules! atoms_from {
    ($($type:ty => |$from:ident| $atom:expr;)*) => {$(
        impl From<$type> for Atom {
            fn from($from: $type) -> Self {
                $atom
            }
        }
    )*};
}

atoms_from! {
    bool => |flag| Self::Flag(flag);
    f64 => |number| Self::Number(number);
    u32 => |number| Self::Number(number.into());
    &[u8] => |bytes| Self::Bytes(bytes.into());
    &str => |text| Self::Bytes(text.into());
    String => |text| Self::Bytes(text.into());
    Option<Entity> => |place| place.map_or(Self::Flag(false), |entity| entity.index().into());
}

pub struct Request(std::vec::IntoIter<Atom>);

impl Request {
    pub fn new(atoms: Vec<Atom>) -> Self {
        Self(atoms.into_iter())
    }

    /// Reads with `read` until nothing is left.
    pub fn rest<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        std::iter::from_fn(|| (self.0.len() > 0).then(|| read(self))).collect()
    }

    /// Reads with `read`, unless the next atom is `false`.
    pub fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.0.as_slice().first() != Some(&Atom::Flag(false)) {
            return read(self).map(Some);
        }
        self.0.next();
        Ok(None)
    }

    pub fn flag(&mut self) -> Result<bool> {
        let Some(Atom::Flag(flag)) = self.0.next() else { bail!("expected a boolean") };
        Ok(flag)
    }

    pub fn number(&mut self) -> Result<f64> {
        let Some(Atom::Number(number)) = self.0.next() else { bail!("expected a number") };
        Ok(number)
    }

    pub fn whole(&mut self) -> Result<u32> {
        let number = self.number()?;
        ensure!(f64::from(number as u32) == number, "expected a whole number that is not negative, and got {number}");
        Ok(number as u32)
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let Some(Atom::Bytes(bytes)) = self.0.next() else { bail!("expected a string") };
        Ok(bytes)
    }

    pub fn text(&mut self) -> Result<String> {
        String::from_utf8(self.bytes()?).context("expected UTF-8")
    }

    pub fn value(&mut self) -> Result<Value> {
        self.value_within(limits::TABLE_DEPTH)
    }

    fn singles(&mut self) -> Result<[f32; 3]> {
        Ok([self.number()? as f32, self.number()? as f32, self.number()? as f32])
    }

    fn channel(&mut self) -> Result<u8> {
        Ok(self.number()? as u8)
    }

    fn value_within(&mut self, tables: usize) -> Result<Value> {
        let tag = match self.0.next().context("expected a value")? {
            Atom::Flag(flag) => return Ok(Value::Bool(flag)),
            Atom::Number(number) => return Ok(Value::Float(number)),
            Atom::Bytes(tag) => tag,
        };
        Ok(match &tag[..] {
            b"nil" => Value::Nil,
            b"string" => Value::String(self.bytes()?),
            b"vector" => Value::Vector(self.singles().map(|[x, y, z]| Vector::new(x, y, z))?),
            b"angle" => Value::Angle(self.singles().map(|[pitch, yaw, roll]| Angle::new(pitch, yaw, roll))?),
            b"color" => {
                Value::Color(Color { r: self.channel()?, g: self.channel()?, b: self.channel()?, a: self.channel()? })
            }
            b"entity" => Value::Entity(self.whole()?),
            b"player" => Value::Player(self.whole()?),
            b"bits" => {
                let (len, bytes) = (self.whole()?, self.bytes()?);
                Value::Bits(BitStr::new(&bytes, len as usize).context("the bits do not match their count")?.into())
            }
            b"table" => {
                let tables = tables.checked_sub(1).context("the tables nest too deeply")?;
                let pairs = (0..self.whole()?).map(|_| Ok((self.value_within(tables)?, self.value_within(tables)?)));
                Value::Table(pairs.collect::<Result<_>>()?)
            }
            _ => bail!("expected a value"),
        })
    }
}

#[derive(Default)]
pub struct Reply(Vec<Atom>);

impl Reply {
    pub fn push(&mut self, atom: impl Into<Atom>) -> &mut Self {
        self.0.push(atom.into());
        self
    }

    fn numbers<const N: usize>(&mut self, numbers: [impl Into<f64>; N]) -> &mut Self {
        numbers.into_iter().fold(self, |reply, number| reply.push(number.into()))
    }

    pub fn value(&mut self, value: &Value) -> &mut Self {
        match *value {
            Value::Bool(flag) => self.push(flag),
            Value::Int(whole) => self.push(whole as f64),
            Value::Float(number) => self.push(number),
            Value::String(ref bytes) => self.push("string").push(&bytes[..]),
            Value::Vector(Vector { x, y, z }) => self.push("vector").numbers([x, y, z]),
            Value::Angle(Angle { pitch, yaw, roll }) => self.push("angle").numbers([pitch, yaw, roll]),
            Value::Color(Color { r, g, b, a }) => self.push("color").numbers([r, g, b, a]),
            Value::Entity(index) => self.push("entity").push(index),
            Value::Player(index) => self.push("player").push(index),
            Value::Bits(ref bits) => {
                let bits = bits.as_bit_str();
                self.push("bits").push(bits.len() as u32).push(bits.as_bytes())
            }
            Value::List(ref items) => {
                self.push("table").push(items.len() as u32);
                (1u32..).zip(items).fold(self, |reply, (position, item)| reply.push(position).value(item))
            }
            Value::Table(ref table) => {
                self.push("table").push(table.len() as u32);
                table.iter().fold(self, |reply, (key, item)| reply.value(key).value(item))
            }
            _ => self.push("nil"),
        }
    }
}

impl FromIterator<Atom> for Reply {
    fn from_iter<I: IntoIterator<Item = Atom>>(atoms: I) -> Self {
        Self(atoms.into_iter().collect())
    }
}

impl Deref for Reply {
    type Target = [Atom];

    fn deref(&self) -> &[Atom] {
        &self.0
    }
}
