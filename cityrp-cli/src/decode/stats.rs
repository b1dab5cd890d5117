//! Where a capture's bytes go.

use std::collections::BTreeMap;
use std::io::{self, Write};

use cityrp_net::Client;
use cityrp_net::Schema;
use cityrp_net::harness::Delivery;
use cityrp_net::wire::frame::compact::Inspection;
use cityrp_net::wire::frame::{Item, Kind, Note};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::datagram::{Datagram, Fate};
use super::rate::Rate;
use crate::capture::{Amount, Record, Traffic};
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

/// What only a capture with lanes and times can tell.
#[derive(Serialize)]
struct Timed {
    seconds: f64,
    mean_bytes_per_second: u64,
    peak_bytes_per_second: u64,
    sent_bytes: u64,
    datagrams: Amount,
    dropped_datagrams: u64,
    lost_datagrams: Amount,
}

#[derive(Serialize)]
struct Summary<'a> {
    messages: u64,
    bytes: u64,
    manifest_bytes: u64,
    value_bytes: u64,
    #[serde(flatten)]
    timed: Option<Timed>,
    kinds: &'a Tallies,
    vars: &'a Tallies,
}

#[derive(Default)]
pub(super) struct Stats {
    traffic: Traffic,
    rate: Rate,
    dropped_datagrams: u64,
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

    /// Its size and time, whatever it holds.
    pub(super) fn count_record(&mut self, kind: &str, Record { delivery, time, bytes }: Record<'_>) {
        self.traffic.add(delivery, bytes);
        if delivery != Delivery::Lost {
            self.kinds.add(kind, 8 * bytes.len() as u64);
            time.into_iter().for_each(|time| self.rate.add(time, bytes.len() as u64));
        }
    }

    pub(super) fn count_datagram(&mut self, schema: &Schema, datagram: &Datagram<'_>) {
        self.dropped_datagrams += u64::from(matches!(datagram.fate, Fate::Dropped(_)));
        for item in datagram.items.iter().filter(|_| !matches!(datagram.fate, Fate::Lost)) {
            if let Item::Entry { id, value } = *item {
                let bits = value.map_or(0, |span| span.end - span.start);
                self.vars.add(schema.vars()[usize::from(id)].name(), bits.into());
            }
        }
    }

    fn timed(&self) -> Option<Timed> {
        Some(Timed {
            seconds: self.rate.seconds()?,
            mean_bytes_per_second: self.rate.mean(),
            peak_bytes_per_second: self.rate.peak(),
            sent_bytes: self.traffic.sent_bytes(),
            datagrams: self.traffic.datagrams,
            dropped_datagrams: self.dropped_datagrams,
            lost_datagrams: self.traffic.lost,
        })
    }

    pub(super) fn write(&self, as_json: bool, bars: bool, out: &mut dyn Write) -> io::Result<()> {
        let (messages, bytes) = (self.kinds.total().count, self.kinds.total().bits / 8);
        let manifest_bytes = self.kinds.0.get("Manifest").map_or(0, |tally| tally.bits / 8);
        let value_bytes = self.vars.total().bits.div_ceil(8);
        if as_json {
            let (timed, kinds, vars) = (self.timed(), &self.kinds, &self.vars);
            return json::write_line(
                out,
                &Summary { messages, bytes, manifest_bytes, value_bytes, timed, kinds, vars },
            );
        }
        writeln!(out, "{messages} messages, {bytes} bytes: {manifest_bytes} of manifest, {value_bytes} of values")?;
        if let Some(Timed { seconds, mean_bytes_per_second: mean, peak_bytes_per_second: peak, .. }) = self.timed() {
            writeln!(out, "{seconds:.3} seconds: {mean} bytes a second at the mean, {peak} at the peak")?;
        }
        if self.traffic.datagrams.count + self.traffic.lost.count > 0 {
            writeln!(out, "{}\nthe client dropped {} of those that arrived", self.traffic, self.dropped_datagrams)?;
        }
        self.kinds.write("kind", bars, out)?;
        self.vars.write("var", bars, out)
    }
}
