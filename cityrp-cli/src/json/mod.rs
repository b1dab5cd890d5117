//! Values and state as JSON, in the forms that traces take.
//!
//! One bit can stand for a name of 255 bytes, so what a peer supplies is printed as it is read.

mod escape;
mod shown;

use std::io::{self, Write};

use cityrp_net::{Descriptor, Entity, Value, World};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value as Json};

pub use self::escape::{Escaped, escape_controls, write};
pub use self::shown::Shown;

/// An array of what a function yields.
pub struct Array<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Array<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// An object of the pairs that a function yields.
pub struct Object<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item = (K, V)>, K: Serialize, V: Serialize> Serialize for Object<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0())
    }
}

/// The vars that are set on an entity, or on the globals.
struct Vars<'a>(&'a World, Option<Entity>);

impl Serialize for Vars<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        for_each_var(self.0, self.1, |name, value| object.serialize_entry(name, &value))?;
        object.end()
    }
}

/// The globals and every entity, each with its vars.
pub struct State<'a>(pub &'a World);

impl Serialize for State<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entities = || self.0.entities().map(|entity| (entity.index(), Vars(self.0, Some(entity))));
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("globals", &Vars(self.0, None))?;
        object.serialize_entry("entities", &Object(entities))?;
        object.end()
    }
}

/// Visits the vars that are set on an entity, or on the globals.
pub fn for_each_var<E>(
    world: &World,
    entity: Option<Entity>,
    mut visit: impl FnMut(&str, Shown<'_>) -> Result<(), E>,
) -> Result<(), E> {
    world
        .encoded_values(entity)
        .try_for_each(|(var, bits)| visit(var.name(), Shown::encoded(bits.reader(var.layout()), var.codec())))
}

/// Writes one line of JSON that is safe to print on a terminal.
pub fn write_line(out: &mut dyn Write, json: &impl Serialize) -> io::Result<()> {
    write(out, json)?;
    writeln!(out)
}

/// One line of JSON that is safe to print on a terminal.
pub fn line(json: &Json) -> String {
    Escaped(json).to_string()
}

/// A [`Shown`] value, as a tree.
pub fn value(value: &Value, codec: &Descriptor) -> Json {
    serde_json::to_value(Shown::decoded(value, codec)).unwrap_or_default()
}

/// The vars that are set on an entity, or on the globals, as a tree.
pub fn vars(world: &World, entity: Option<Entity>) -> Map<String, Json> {
    world.values(entity).map(|(var, held)| (var.name().into(), value(&held, var.codec()))).collect()
}

/// The [`State`], as a tree.
pub fn state(world: &World) -> Json {
    serde_json::to_value(State(world)).unwrap_or_default()
}
