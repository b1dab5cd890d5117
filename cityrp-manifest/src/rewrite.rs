//! Writing back what a key read, when its var holds more than the key's type does.

use alloc::string::String;
use alloc::vec::Vec;

use cityrp_wire::{BitStr, BitWriter, Descriptor, EncodeError, Field, Layout, Table, Value};

use crate::key::Unreadable;
use crate::var::encode;
use crate::{Key, Var, VarKey};

/// A key that reads whether its var's value would come back the same, if `K` read it and wrote it.
#[derive(Clone, Copy)]
pub struct Exactness<K>(K);

impl<T, On, Role> Key<T, On, Role> {
    #[doc(hidden)]
    pub fn exactness(self) -> Exactness<Self> {
        Exactness(self)
    }
}

impl<T, On, Role> VarKey for Exactness<Key<T, On, Role>> {
    type Value = bool;
    type On = On;
    type Role = Role;

    #[inline]
    fn name_hash(self) -> u64 {
        self.0.name_hash()
    }

    fn label(self) -> String {
        self.0.label()
    }

    fn write(self, _: &Var, _: &bool, _: &mut BitWriter<Vec<u8>>) -> Result<Option<u32>, EncodeError> {
        Err(EncodeError::WrongType)
    }

    #[inline]
    fn read(self, var: &Var, bits: BitStr<'_>, _: impl Fn(u32) -> Option<u32>) -> Result<Option<bool>, Unreadable> {
        let key = self.0;
        if key.fits(var) && is_always_exact(var.codec()) {
            return Ok(Some(true));
        }
        let Ok(Some(value)) = key.read(var, bits, |_| Some(0)) else { return Ok(Some(false)) };
        // A set reorders its list.
        let may_alter = |codec: &Descriptor| {
            matches!(codec, Descriptor::Quantized { .. } | Descriptor::Custom(_) | Descriptor::List { .. })
        };
        if key.fits(var) && !var.codec().contains(&may_alter) {
            return Ok(Some(true));
        }
        let mut again = BitWriter::growing().with_layout(var.layout());
        Ok(Some(key.write(var, &value, &mut again).is_ok() && again.as_bit_str() == bits))
    }
}

/// Whether any type that has this codec holds each of its values.
#[inline]
fn is_always_exact(codec: &Descriptor) -> bool {
    use Descriptor::*;
    match *codec {
        // A single has 24 bits, and a duration counts nanoseconds.
        Quantized { min, max, bits } => (max - min) / (1u64 << bits) as f64 > min.abs().max(max.abs()).max(1.0) * 1e-6,
        Integer(_) | UInteger(_) | Int64 | UInt64 | Float | Double => true,
        _ => matches!(codec, Bool | Enum(_) | Vector | Normal | Angle | Color | Entity | Player),
    }
}

/// What to do with a value that is written over one which its key does not read exactly.
pub enum Rewrite {
    /// It is what the key reads, so the var keeps what it holds.
    Unchanged,
    /// It takes the place of all that is held, and owes nothing to it.
    Replaced,
    /// This has its changes, and the rest of what is held.
    Merged(Value),
    /// It may have been made from a wrong reading, or lacks parts that cannot be put back.
    Lossy,
}

/// `fallback` is what stands in for a value that the key cannot read at all. `None` is an unset var.
pub fn rewrite<T, On, Role>(
    key: Key<T, On, Role>,
    var: &Var,
    held: &Value,
    fallback: Option<&T>,
    new: Option<&T>,
) -> Rewrite {
    let as_value = |value: Option<&T>| value.map_or(Ok(Value::Nil), |value| key.to_value(value, var.layout()));
    // Setting it gives the cause.
    let Ok(new) = as_value(new) else { return Rewrite::Replaced };
    let bits = var.encode(held).ok().flatten();
    let read = bits.and_then(|bits| key.read(var, bits.as_bit_str(), |_| Some(0)).ok()?);
    let Ok(seen) = as_value(read.as_ref().or(fallback)) else { return Rewrite::Lossy };
    let is_choice = key.is_handle() || matches!(key.codec.descriptor, Descriptor::Enum(_) | Descriptor::Variant(_));
    match read {
        _ if new == seen => Rewrite::Unchanged,
        None if is_choice => Rewrite::Replaced,
        None => Rewrite::Lossy,
        Some(_) if new.is_nil() => Rewrite::Replaced,
        Some(_) => merge(var.codec(), var.layout(), held, &seen, &new).map_or(Rewrite::Lossy, Rewrite::Merged),
    }
}

/// `held` with the changes from `seen` to `new`.
fn merge(codec: &Descriptor, layout: Layout, held: &Value, seen: &Value, new: &Value) -> Option<Value> {
    match (codec, held, seen, new) {
        _ if new == seen => Some(held.clone()),
        (.., Value::Nil) => Some(Value::Nil),
        // A number that was only rounded has nothing else to keep.
        _ if is_quantity(held) || is_quantity(seen) => Some(new.clone()),
        (Descriptor::Optional(of), ..) => merge(of, layout, held, seen, new),
        (Descriptor::Variant(_), Value::Table(held), ..) if !has_same_case(held, new) => Some(new.clone()),
        (_, Value::Table(held), Value::Table(seen), Value::Table(new)) => {
            let unseen = held.iter().filter(|(key, _)| seen.get(key).is_none());
            let merged = new.iter().map(|(key, new)| match held.get(key).zip(seen.get(key)) {
                Some((held, seen)) => Some((key.clone(), merge(codec_at(codec, key), layout, held, seen, new)?)),
                None => Some((key.clone(), new.clone())),
            });
            let unseen = unseen.map(|(key, held)| Some((key.clone(), held.clone())));
            unseen.chain(merged).collect::<Option<Table>>().map(Value::Table)
        }
        _ if has_all_of(codec, layout, held, seen) => Some(new.clone()),
        (_, Value::List(held), Value::List(seen), Value::List(new))
            if held.iter().all(is_quantity) && held.len() == seen.len() && held.len() == new.len() =>
        {
            let items = held.iter().zip(seen).zip(new).map(|((held, seen), new)| if new == seen { held } else { new });
            Some(Value::List(items.cloned().collect()))
        }
        _ => None,
    }
}

fn has_same_case(held: &Table, new: &Value) -> bool {
    matches!(new, Value::Table(new) if held.iter().all(|(case, _)| new.get(case).is_some()))
}

fn codec_at<'c>(codec: &'c Descriptor, key: &Value) -> &'c Descriptor {
    match codec {
        Descriptor::Map { of, .. } => of,
        Descriptor::Struct(fields) | Descriptor::Variant(fields) => {
            fields.iter().find(|field| key.as_str() == Some(field.name())).map_or(&Descriptor::Auto, Field::codec)
        }
        _ => &Descriptor::Auto,
    }
}

fn is_quantity(value: &Value) -> bool {
    matches!(value, Value::Int(_) | Value::Float(_) | Value::Vector(_) | Value::Angle(_)) || is_rotation(value)
}

/// The fields of a quaternion mean nothing apart, and where two components tie it has two forms.
fn is_rotation(value: &Value) -> bool {
    let names = [Some("largest"), Some("smallest")];
    matches!(value, Value::Table(fields) if fields.iter().map(|(name, _)| name.as_str()).eq(names))
}

fn without_rotations(value: &Value) -> Value {
    match value {
        _ if is_rotation(value) => Value::Nil,
        Value::List(items) => Value::List(items.iter().map(without_rotations).collect()),
        Value::Table(table) => {
            Value::Table(table.iter().map(|(key, item)| (key.clone(), without_rotations(item))).collect())
        }
        other => other.clone(),
    }
}

/// A set reads a list in an order of its own and without repeats, which loses no item.
fn has_all_of(codec: &Descriptor, layout: Layout, held: &Value, seen: &Value) -> bool {
    let Ok(bits) = encode(codec, layout, seen) else { return false };
    let written = bits.and_then(|bits| codec.decode(&mut bits.as_bit_str().reader(layout)).ok()).unwrap_or_default();
    match (without_rotations(held), without_rotations(&written)) {
        (Value::List(held), Value::List(mut written)) => {
            written.sort_unstable();
            held.iter().all(|item| written.binary_search(item).is_ok())
        }
        (held, written) => held == written,
    }
}
