//! What a Patch message says: as a list of edits, and field by field.

use std::collections::BTreeMap;
use std::io::{self, Write};

use cityrp_net::wire::frame::{Fields, Item, Note};
use cityrp_net::wire::patch::{self, Step};
use cityrp_net::wire::{BitReader, Fault};
use cityrp_net::{Descriptor, Schema, Var};
use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};

use crate::json::{self, Escaped, Shown};

/// A message that has been checked, with its items.
pub(super) struct Patches<'a> {
    pub(super) schema: &'a Schema,
    pub(super) message: &'a [u8],
    pub(super) items: Vec<Item>,
}

#[derive(Serialize)]
struct Patch<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    entity: Option<u32>,
    var: &'a str,
    edits: Edits<'a>,
}

/// They are read as they print, since their paths can be far longer than the message.
struct Edits<'a> {
    var: &'a Var,
    message: &'a [u8],
    start: u32,
}

#[derive(Serialize)]
struct Edit<'p, 'a> {
    op: &'static str,
    at: &'p [Turn<'a>],
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<Shown<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Shown<'a>>,
}

/// A position as the earlier edits have left it, or a field or case.
#[derive(Serialize)]
#[serde(untagged)]
enum Turn<'a> {
    Position(usize),
    Name(&'a str),
}

/// Where a reader is in a value.
#[derive(Default)]
struct Path<'a> {
    turns: Vec<Turn<'a>>,
    /// For each struct or sequence that is open, how many turns lead to it and its next position.
    open: Vec<(usize, usize)>,
}

impl<'a> Path<'a> {
    /// Turns to a field of the innermost struct, or else to the next position of the innermost sequence.
    fn turn(&mut self, name: Option<&'a str>, passed: usize) {
        let Some((turns, next)) = self.open.last_mut() else { return };
        self.turns.truncate(*turns);
        self.turns.push(name.map_or(Turn::Position(*next), Turn::Name));
        *next += passed;
    }

    fn follow(&mut self, step: Step<'a, 'a>) -> Option<Edit<'_, 'a>> {
        match step {
            Step::OpenStruct | Step::OpenSequence(_) => self.open.push((self.turns.len(), 0)),
            Step::CloseStruct { .. } | Step::CloseSequence => _ = self.open.pop(),
            Step::Case { cases, position } => self.turns.push(Turn::Name(cases[position].name())),
            Step::Field { field, .. } => self.turn(Some(field.name()), 0),
            Step::Keep(count) => self.turn(None, count),
            Step::Element | Step::Insert { .. } => self.turn(None, 1),
            Step::Remove(_) => self.turn(None, 0),
            Step::Present | Step::Replace(..) => {}
        }
        let edit = Edit { op: "set", at: &self.turns, count: None, key: None, value: None };
        match step {
            Step::Replace(codec, value) => Some(Edit { value: Some(Shown::encoded(value, codec)), ..edit }),
            Step::Remove(count) => Some(Edit { op: "remove", count: Some(count), ..edit }),
            Step::Insert { sequence, key, item } => {
                let (key, value) =
                    (sequence.key.map(|codec| Shown::encoded(key, codec)), Shown::encoded(item, sequence.of));
                Some(Edit { op: "insert", key, value: Some(value), ..edit })
            }
            _ => None,
        }
    }
}

impl<'a> Edits<'a> {
    /// Stops at a fault, or when `follow` fails.
    fn read<E>(&self, mut follow: impl FnMut(Step<'a, 'a>, usize) -> Result<(), E>) -> Result<(), E> {
        let (mut fields, mut result) = (Fields::new(self.message, self.var.layout(), None), Ok(()));
        fields.reader.skip(self.start as usize).ok();
        let mut follow = |step, start| {
            result = follow(step, start);
            if result.is_ok() { Ok(()) } else { Err(Fault::Invalid) }
        };
        patch::read(self.var.codec(), &mut fields, &mut follow).ok();
        result
    }

    fn try_for_each<E>(&self, mut visit: impl FnMut(&Edit<'_, 'a>) -> Result<(), E>) -> Result<(), E> {
        let mut path = Path::default();
        self.read(|step, _| path.follow(step).map_or(Ok(()), |edit| visit(&edit)))
    }
}

impl Serialize for Edits<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut edits = serializer.serialize_seq(None)?;
        self.try_for_each(|edit| edits.serialize_element(edit))?;
        edits.end()
    }
}

impl Patches<'_> {
    fn iter(&self) -> impl Iterator<Item = Patch<'_>> {
        let mut entity = None;
        self.items.iter().filter_map(move |item| match *item {
            Item::Group { place, .. } => {
                entity = place.index();
                None
            }
            Item::Entry { id, value } => {
                let var = &self.schema.vars()[usize::from(id)];
                Some(Patch {
                    entity,
                    var: var.name(),
                    edits: Edits { var, message: self.message, start: value?.start },
                })
            }
            _ => None,
        })
    }

    /// For people to read.
    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        for Patch { entity, var, edits } in self.iter() {
            writeln!(out, "  patch {} {}", entity.map_or("globals".into(), |index| index.to_string()), Escaped(var))?;
            edits.try_for_each(|edit| {
                write!(out, "    {} ", edit.op)?;
                json::write(out, &edit.at)?;
                edit.count.map_or(Ok(()), |count| write!(out, ", count {count}"))?;
                for (label, shown) in [(", key ", &edit.key), (" = ", &edit.value)] {
                    shown
                        .as_ref()
                        .map_or(Ok(()), |shown| write!(out, "{label}").and_then(|()| json::write(out, shown)))?;
                }
                writeln!(out)
            })?;
        }
        Ok(())
    }
}

impl Serialize for Patches<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

/// What a field inside a patch means, where that takes its codec to tell.
#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    Name(&'a str),
    Value(&'a Descriptor),
}

/// The parts of a Patch message by their offsets, as far as `notes` has got.
pub(super) fn parts<'a>(message: &'a [u8], notes: &[Note], schema: &'a Schema) -> BTreeMap<usize, Part<'a>> {
    let mut parts = BTreeMap::new();
    for note in notes.iter().filter(|note| note.name == "var") {
        let Some(var) = schema.vars().get(note.number as usize) else { break };
        let value = |bits: BitReader<'_>, codec| (bits.position(), Part::Value(codec));
        let Ok(()) = Edits { var, message, start: note.span.end }.read(|step, start| {
            match step {
                Step::Case { cases, position } => parts.extend([(start, Part::Name(cases[position].name()))]),
                Step::Field { field, .. } => parts.extend([(start, Part::Name(field.name()))]),
                Step::Replace(codec, bits) => parts.extend([value(bits, codec)]),
                Step::Insert { sequence, key, item } => parts
                    .extend(sequence.key.map(|codec| value(key, codec)).into_iter().chain([value(item, sequence.of)])),
                _ => {}
            }
            Ok::<_, std::convert::Infallible>(())
        });
    }
    parts
}
