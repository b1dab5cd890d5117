//! Where a capture's bytes go.

use std::collections::BTreeMap;
use std::io::{self, Write};

use cityrp_net::Client;
use cityrp_net::wire::frame::compact::Inspection;
use cityrp_net::wire::frame::{Item, Kind, Note};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::kind_name;
use crate::json::{self, escape_controls};

const BAR_WIDTH: u64 = 30;

#[derive(Clone, Copy, Default)]
struct Tally {
    count: u64,
    bits: u64,
}

#[derive(Default)]
struct Tallies(BTreeMap<String, Tally>);

impl Tallies {
    fn add(&mut self, name: &str, bits: u64) {
        if !self.0.contains_key(name) {
            self.0.insert(name.into(), Tally::default());
        }
        self.0
            .get_mut(name)
            .into_iter()
            .for_each(|tally| *tally = Tally { count: tally.count + 1, bits: tally.bits + bits });
    }

    fn total(&self) -> Tally {
        self.0
            .values()
            .fold(Tally::default(), |sum, one| Tally { count: sum.count + one.count, bits: sum.bits + one.bits })
    }

    fn largest_first(&self) -> Vec<(&String, &Tally)> {
        let mut rows: Vec<_> = self.0.iter().collect();
        rows.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.bits));
        rows
    }

    fn write(&self, title: &str, bars: bool, out: &mut dyn Write) -> io::Result<()> {
        let rows = self.largest_first();
        let width =
            rows.iter().map(|(name, _)| escape_controls(name).chars().count()).max().unwrap_or(0).max(title.len());
        let most = rows.first().map_or(1, |(_, tally)| tally.bits.max(1));
        writeln!(out, "\n{title:width$}  {:>9}  {:>10}", "count", "bytes")?;
        for (name, tally) in rows {
            let bar = if bars {
                format!("  {}", "█".repeat((BAR_WIDTH * tally.bits).div_ceil(most) as usize))
            } else {
                String::new()
            };
            writeln!(out, "{:width$}  {:>9}  {:>10}{bar}", escape_controls(name), tally.count, tally.bits.div_ceil(8))?;
        }
        Ok(())
    }
}

impl Serialize for Tallies {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let row = |tally: &Tally| json!({ "count": tally.count, "bytes": tally.bits.div_ceil(8) });
        serializer.collect_map(self.largest_first().into_iter().map(|(name, tally)| (name, row(tally))))
    }
}

#[derive(Serialize)]
struct Summary<'a> {
    messages: u64,
    bytes: u64,
    manifest_bytes: u64,
    value_bytes: u64,
    kinds: &'a Tallies,
    vars: &'a Tallies,
}

#[derive(Default)]
pub(super) struct Stats {
    kinds: Tallies,
    /// Values alone: ids, indexes and padding belong to no one var.
    vars: Tallies,
}

/// For each value that came as differences, the bits that those took.
fn difference_bits(notes: &[Note]) -> impl Iterator<Item = u32> {
    let of_value = |notes: &[Note]| {
        notes.iter().filter(|note| note.name == "difference").map(|note| note.span.end - note.span.start).sum()
    };
    notes.split(|note| note.name == "becomes").map(of_value)
}

impl Stats {
    pub(super) fn count(&mut self, client: &Client, message: &[u8]) {
        self.kinds.add(&kind_name(message), 8 * message.len() as u64);
        let mut notes = Vec::new();
        let is_packed = Kind::of(message) == Some(Kind::Packed);
        let Inspection { body: Ok(_), items, .. } = client.inspect(message, is_packed.then_some(&mut notes)) else {
            return;
        };
        let mut differences = difference_bits(&notes);
        for item in items {
            if let Item::Entry { id, value } | Item::Event { id, value } = item {
                let bits = match value {
                    Some(span) if span.start as usize >= 8 * message.len() => differences.next().unwrap_or(0),
                    value => value.map_or(0, |span| span.end - span.start),
                };
                self.vars.add(client.schema().vars()[usize::from(id)].name(), bits.into());
            }
        }
    }

    pub(super) fn write(&self, as_json: bool, bars: bool, out: &mut dyn Write) -> io::Result<()> {
        let (messages, bytes) = (self.kinds.total().count, self.kinds.total().bits / 8);
        let manifest_bytes = self.kinds.0.get("Manifest").map_or(0, |tally| tally.bits / 8);
        let value_bytes = self.vars.total().bits.div_ceil(8);
        if as_json {
            let (kinds, vars) = (&self.kinds, &self.vars);
            return json::write_line(out, &Summary { messages, bytes, manifest_bytes, value_bytes, kinds, vars });
        }
        writeln!(out, "{messages} messages, {bytes} bytes: {manifest_bytes} of manifest, {value_bytes} of values")?;
        self.kinds.write("kind", bars, out)?;
        self.vars.write("var", bars, out)
    }
}
