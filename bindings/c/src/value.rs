//! Values as C sees them, and the memory that results are lent from.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::time::Duration;

use bumpalo::Bump;
use cityrp_net::wire::{BitStr, limits};
use cityrp_net::{Angle, Color, Entity, Outcome, Value, Vector, World};

use crate::arguments::{bad, slice};
use crate::status::*;
use crate::world::{CITYRP_NONE, cityrp_entity};

/// No var holds a deeper value, and a list that holds itself ends here.
const MOST_DEPTH: usize = limits::CODEC_DEPTH + limits::TABLE_DEPTH + 1;

/// Which members of a `cityrp_value` count.
pub type cityrp_kind = u32;

/// No value. It clears a var.
pub const CITYRP_NIL: cityrp_kind = 0;
/// `integer` is 0 or 1.
pub const CITYRP_BOOL: cityrp_kind = 1;
/// `integer`. In a result, `number` has it too.
pub const CITYRP_INT: cityrp_kind = 2;
/// `(uint64_t)integer`. A result has this kind only above `INT64_MAX`.
pub const CITYRP_UINT: cityrp_kind = 3;
/// `number`.
pub const CITYRP_NUMBER: cityrp_kind = 4;
/// `len` of `bytes`: text, data or an enum's member. In a result a NUL follows them.
pub const CITYRP_STRING: cityrp_kind = 5;
/// `xyz`: a vector or a normal.
pub const CITYRP_VECTOR: cityrp_kind = 6;
/// `xyz`: pitch, yaw and roll.
pub const CITYRP_ANGLE: cityrp_kind = 7;
/// `rgba`.
pub const CITYRP_COLOR: cityrp_kind = 8;
/// `entity`; where that is `CITYRP_NONE`, the bare index in `integer`. A result always has the index.
pub const CITYRP_ENTITY: cityrp_kind = 9;
/// The same, for a player.
pub const CITYRP_PLAYER: cityrp_kind = 10;
/// `len` of `items`: a list or an array.
pub const CITYRP_LIST: cityrp_kind = 11;
/// `len` pairs in `items`, each a key and then its value: a table, a map, a struct by field, or a variant by case.
pub const CITYRP_TABLE: cityrp_kind = 12;
/// `len` bits in `bytes`, from the lowest of the first: a custom codec's.
pub const CITYRP_BITS: cityrp_kind = 13;

/// A value of any codec. All zeros is nil. It owns nothing.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct cityrp_value {
    pub kind: cityrp_kind,
    pub rgba: [u8; 4],
    pub integer: i64,
    pub number: f64,
    pub entity: cityrp_entity,
    pub bytes: *const c_char,
    pub items: *const cityrp_value,
    pub len: usize,
    pub xyz: [f32; 3],
}

/// Bytes that the library lends.
#[repr(C)]
#[allow(missing_docs)]
pub struct cityrp_buffer {
    pub bytes: *const u8,
    pub len: usize,
}

/// What became of a set.
#[repr(C)]
pub struct cityrp_outcome {
    /// The var has another value than before.
    pub changed: bool,
    /// The value waits, for a debounce window or for the manifest.
    pub deferred: bool,
    /// Text was cut to fit.
    pub truncated: bool,
}

impl From<Outcome> for cityrp_outcome {
    fn from(outcome: Outcome) -> Self {
        Self { changed: outcome.changed(), deferred: outcome.deferred(), truncated: outcome.truncated() }
    }
}

pub(crate) const NIL: cityrp_value = cityrp_value {
    kind: CITYRP_NIL,
    rgba: [0; 4],
    integer: 0,
    number: 0.0,
    entity: CITYRP_NONE,
    bytes: ptr::null(),
    items: ptr::null(),
    len: 0,
    xyz: [0.0; 3],
};

impl cityrp_value {
    pub(crate) unsafe fn read(&self, world: &World) -> Result<Value> {
        unsafe { self.read_within(world, MOST_DEPTH) }
    }

    unsafe fn read_within(&self, world: &World, depth: usize) -> Result<Value> {
        let depth =
            depth.checked_sub(1).ok_or_else(|| Error::new(CITYRP_ERROR_VALUE, "the value is nested too deep"))?;
        let part = |item: &Self| unsafe { item.read_within(world, depth) };
        let bytes = |len| unsafe { slice(self.bytes.cast::<u8>(), len, "value.bytes") };
        let items = |len| unsafe { slice(self.items, len, "value.items") };
        Ok(match self.kind {
            CITYRP_NIL => Value::Nil,
            CITYRP_BOOL => (self.integer != 0).into(),
            CITYRP_INT => self.integer.into(),
            CITYRP_UINT => self.integer.cast_unsigned().into(),
            CITYRP_NUMBER => self.number.into(),
            CITYRP_STRING => Value::String(bytes(self.len)?.into()),
            CITYRP_VECTOR => Vector::from(self.xyz).into(),
            CITYRP_ANGLE => Angle::from(self.xyz).into(),
            CITYRP_COLOR => Color::from(self.rgba).into(),
            CITYRP_ENTITY => Value::Entity(self.index(world)?),
            CITYRP_PLAYER => Value::Player(self.index(world)?),
            CITYRP_LIST => Value::List(items(self.len)?.iter().map(part).collect::<Result<_>>()?),
            CITYRP_TABLE => {
                let pairs = items(self.len.saturating_mul(2))?.chunks_exact(2);
                Value::Table(pairs.map(|pair| Ok((part(&pair[0])?, part(&pair[1])?))).collect::<Result<_>>()?)
            }
            CITYRP_BITS => {
                let bits = BitStr::new(bytes(self.len.div_ceil(8))?, self.len);
                Value::Bits(bits.ok_or_else(|| bad("value.bytes", "the bits past `len` are not zero"))?.into())
            }
            kind => return Err(bad("value.kind", format_args!("{kind} is no kind of value"))),
        })
    }

    fn index(&self, world: &World) -> Result<u32> {
        let index = match self.entity {
            CITYRP_NONE => self.integer.try_into().ok(),
            handle => Entity::from_bits(handle).filter(|&entity| world.contains(entity)).map(Entity::index),
        };
        index.ok_or_else(|| Error::new(CITYRP_ERROR_VALUE, "the value is an entity that does not exist"))
    }

    /// A reference means what it meant when it was sent, whoever has the index by now.
    pub(crate) fn meaning(self, referent: Option<Entity>) -> Self {
        Self { entity: referent.map_or(self.entity, Entity::to_bits), ..self }
    }
}

pub(crate) fn time_or_unknown(time: Option<Duration>) -> f64 {
    time.map_or(-1.0, |time| time.as_secs_f64())
}

/// A world, with the memory that results are lent from.
#[derive(Clone, Copy)]
pub(crate) struct Lender<'a> {
    pub(crate) world: &'a World,
    pub(crate) arena: &'a Bump,
}

impl Lender<'_> {
    /// A copy with a NUL after it.
    pub(crate) fn text(self, text: impl AsRef<[u8]>) -> *const c_char {
        let text = text.as_ref();
        let copy = self.arena.alloc_slice_fill_copy(text.len() + 1, 0);
        copy[..text.len()].copy_from_slice(text);
        copy.as_ptr().cast()
    }

    pub(crate) fn buffer(self, bytes: &[u8]) -> cityrp_buffer {
        cityrp_buffer { bytes: self.text(bytes).cast(), len: bytes.len() }
    }

    pub(crate) fn array<T: Copy>(self, items: impl IntoIterator<Item = T>) -> (*const T, usize) {
        let items: Vec<T> = items.into_iter().collect();
        (self.arena.alloc_slice_copy(&items).as_ptr(), items.len())
    }

    pub(crate) fn value_or_nil(self, value: Option<Value>) -> cityrp_value {
        value.map_or(NIL, |value| self.value(&value))
    }

    pub(crate) fn value(self, value: &Value) -> cityrp_value {
        let reference = |kind, index: u32| {
            let entity = self.world.entity(index).map_or(CITYRP_NONE, Entity::to_bits);
            cityrp_value { kind, integer: index.into(), entity, ..NIL }
        };
        match value {
            Value::Bool(value) => cityrp_bool(*value),
            Value::Int(whole) => i64::try_from(*whole).map_or_else(|_| cityrp_uint(*whole as u64), |it| cityrp_int(it)),
            Value::Float(number) => cityrp_number(*number),
            Value::String(bytes) => cityrp_bytes(self.text(bytes).cast(), bytes.len()),
            Value::Vector(vector) => cityrp_value { kind: CITYRP_VECTOR, xyz: (*vector).into(), ..NIL },
            Value::Angle(angle) => cityrp_value { kind: CITYRP_ANGLE, xyz: (*angle).into(), ..NIL },
            Value::Color(color) => cityrp_value { kind: CITYRP_COLOR, rgba: (*color).into(), ..NIL },
            Value::Entity(index) => reference(CITYRP_ENTITY, *index),
            Value::Player(index) => reference(CITYRP_PLAYER, *index),
            Value::List(items) => cityrp_list(self.array(items.iter().map(|item| self.value(item))).0, items.len()),
            Value::Table(table) => {
                let items = table.iter().flat_map(|(key, item)| [self.value(key), self.value(item)]);
                cityrp_table(self.array(items).0, table.len())
            }
            Value::Bits(bits) => {
                let bits = bits.as_bit_str();
                cityrp_value { kind: CITYRP_BITS, bytes: self.text(bits.as_bytes()), len: bits.len(), ..NIL }
            }
            _ => NIL,
        }
    }
}

/// No value.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_nil() -> cityrp_value {
    NIL
}

/// True or false.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_bool(value: bool) -> cityrp_value {
    cityrp_value { kind: CITYRP_BOOL, integer: value.into(), ..NIL }
}

/// A whole number.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_int(value: i64) -> cityrp_value {
    cityrp_value { kind: CITYRP_INT, integer: value, number: value as f64, ..NIL }
}

/// A whole number that may be above `INT64_MAX`.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_uint(value: u64) -> cityrp_value {
    cityrp_value { kind: CITYRP_UINT, integer: value.cast_signed(), number: value as f64, ..NIL }
}

/// Any number.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_number(value: f64) -> cityrp_value {
    cityrp_value { kind: CITYRP_NUMBER, number: value, ..NIL }
}

/// Text up to its NUL, or an enum's member. It points to `text`. If that is null, the call that is given it fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_text(text: *const c_char) -> cityrp_value {
    cityrp_bytes(text.cast(), if text.is_null() { usize::MAX } else { unsafe { CStr::from_ptr(text) }.count_bytes() })
}

/// Any bytes. It points to `bytes`.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_bytes(bytes: *const c_void, len: usize) -> cityrp_value {
    cityrp_value { kind: CITYRP_STRING, bytes: bytes.cast(), len, ..NIL }
}

/// A vector or a normal.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_vector(x: f32, y: f32, z: f32) -> cityrp_value {
    cityrp_value { kind: CITYRP_VECTOR, xyz: [x, y, z], ..NIL }
}

/// An angle, in degrees.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_angle(pitch: f32, yaw: f32, roll: f32) -> cityrp_value {
    cityrp_value { kind: CITYRP_ANGLE, xyz: [pitch, yaw, roll], ..NIL }
}

/// A colour.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_color(r: u8, g: u8, b: u8, a: u8) -> cityrp_value {
    cityrp_value { kind: CITYRP_COLOR, rgba: [r, g, b, a], ..NIL }
}

/// A reference to an entity or a player, or nil for `CITYRP_NONE`.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_reference(entity: cityrp_entity) -> cityrp_value {
    if entity == CITYRP_NONE { NIL } else { cityrp_value { kind: CITYRP_ENTITY, entity, ..NIL } }
}

/// A list or an array. It points to `items`.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_list(items: *const cityrp_value, len: usize) -> cityrp_value {
    cityrp_value { kind: CITYRP_LIST, items, len, ..NIL }
}

/// A table, a map, a struct or a variant. It points to `items`, which holds a key and a value for each pair.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_table(items: *const cityrp_value, pairs: usize) -> cityrp_value {
    cityrp_value { kind: CITYRP_TABLE, items, len: pairs, ..NIL }
}

/// What a table, a map, a struct or a variant has under this name. It is nil if there is no such thing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_field(table: cityrp_value, name: *const c_char) -> cityrp_value {
    let bytes = |text: cityrp_value| unsafe { slice(text.bytes, text.len, "name") }.ok();
    let name = bytes(unsafe { cityrp_text(name) }).filter(|_| table.kind == CITYRP_TABLE);
    let items = name.and_then(|_| unsafe { slice(table.items, table.len.saturating_mul(2), "items") }.ok());
    let mut pairs = items.unwrap_or_default().chunks_exact(2);
    pairs.find(|pair| pair[0].kind == CITYRP_STRING && bytes(pair[0]) == name).map_or(NIL, |pair| pair[1])
}
