//! The steps of an Update, Resync, Batch or State, in the words of a trace.

use std::io::{self, Write};

use cityrp_net::Schema;
use cityrp_net::wire::frame::Item;
use cityrp_net::wire::frame::datagram::Motion;
use serde::{Serialize, Serializer};

use super::{value_at, write_var};
use crate::json::{self, Shown};

/// A message that has been checked, with its items.
pub(super) struct Steps<'a> {
    schema: &'a Schema,
    message: &'a [u8],
    items: Vec<Item>,
    /// One for each step of a datagram, if they have any.
    motions: Vec<Motion>,
}

#[derive(Default, Serialize)]
struct Step<'a> {
    op: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    entity: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    slot: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    userid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    moving: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rested_micros_ago: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    teleported_micros_ago: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vars: Option<Entries<'a>>,
}

struct Entries<'a> {
    steps: &'a Steps<'a>,
    items: &'a [Item],
}

impl<'a> Steps<'a> {
    pub(super) fn new(schema: &'a Schema, message: &'a [u8], items: Vec<Item>) -> Self {
        Self { schema, message, items, motions: Vec::new() }
    }

    pub(super) fn with_motions(self, motions: Vec<Motion>) -> Self {
        Self { motions, ..self }
    }

    fn iter(&self) -> impl Iterator<Item = Step<'_>> {
        let groups = self.items.chunk_by(|_, next| matches!(next, Item::Entry { .. } | Item::Event { .. }));
        let steps = groups.filter_map(|group| self.step(group[0], &group[1..]));
        steps.enumerate().map(|(at, step)| match self.motions.get(at) {
            Some(motion) => Step {
                moving: Some(motion.is_moving),
                rested_micros_ago: motion.rested_ago,
                teleported_micros_ago: motion.teleported_ago,
                ..step
            },
            None => step,
        })
    }

    fn step<'s>(&'s self, head: Item, entries: &'s [Item]) -> Option<Step<'s>> {
        Some(match head {
            Item::Remove(place) => Step { op: "despawn", entity: place.index(), ..Step::default() },
            Item::Hide(place) => Step { op: "hide", entity: place.index(), ..Step::default() },
            Item::Create(player) if player.place.is_player(self.schema.layout()) => {
                Step { op: "join", slot: player.place.index(), userid: Some(player.user_id), ..Step::default() }
            }
            Item::Create(entity) => {
                let class = entity.class.checked_sub(1).map(|class| &*self.schema.classes()[usize::from(class)]);
                Step { op: "spawn", entity: entity.place.index(), class, ..Step::default() }
            }
            Item::Group { place, complete, .. } => {
                let op = match entries {
                    [Item::Event { .. }, ..] => "emit",
                    _ if complete => "replace",
                    _ => "set",
                };
                let vars = Some(Entries { steps: self, items: entries });
                Step { op, entity: place.index(), vars, ..Step::default() }
            }
            Item::Entry { .. } | Item::Event { .. } | Item::Stamp(_) => return None,
        })
    }

    /// For people to read.
    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        for step in self.iter() {
            match step.entity.or(step.slot) {
                Some(index) => write!(out, "  {} {index}", step.op)?,
                None => write!(out, "  {} globals", step.op)?,
            }
            if let Some(user_id) = step.userid {
                write!(out, ", userid {user_id}")?;
            }
            if let Some(class) = step.class {
                write!(out, ", class {}", json::line(&class.into()))?;
            }
            if step.moving == Some(true) {
                write!(out, ", moving")?;
            }
            for (what, age) in [("rested", step.rested_micros_ago), ("teleported", step.teleported_micros_ago)] {
                age.map_or(Ok(()), |micros| write!(out, ", {what} {micros} µs ago"))?;
            }
            writeln!(out)?;
            step.vars.iter().flat_map(Entries::iter).try_for_each(|(name, value)| write_var(4, name, value, out))?;
        }
        Ok(())
    }
}

impl Serialize for Steps<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl Entries<'_> {
    fn iter(&self) -> impl Iterator<Item = (&str, Shown<'_>)> {
        self.items.iter().filter_map(|item| {
            let (Item::Entry { id, value } | Item::Event { id, value }) = *item else { return None };
            let var = &self.steps.schema.vars()[usize::from(id)];
            Some((var.name(), value.map_or(Shown::NIL, |span| value_at(self.steps.message, span, var))))
        })
    }
}

impl Serialize for Entries<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
