//! Where a capture's bytes go.

use std::collections::BTreeMap;
use std::io::{self, Write};

use cityrp_net::harness::Delivery;
use cityrp_net::wire::frame::compact::{Inspection, Site};
use cityrp_net::wire::frame::{Item, Kind, Note, Span, ToClient};
use cityrp_net::{Client, Schema};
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
    fn of(&mut self, name: &str) -> &mut Tally {
        self.0.entry(name.into()).or_default()
    }

    fn add(&mut self, name: &str, bits: u64) {
        let tally = self.of(name);
        *tally = Tally { count: tally.count + 1, bits: tally.bits + bits };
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
    #[serde(skip_serializing_if = "Option::is_none")]
    codebook_bytes: Option<u64>,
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
    codebook_bytes: u64,
    kinds: Tallies,
    /// Values and their codes: ids, indexes and padding belong to no one var.
    vars: Tallies,
}

fn bits_of(span: Span) -> u64 {
    (span.end - span.start).into()
}

impl Stats {
    pub(super) fn count(&mut self, client: &Client, message: &[u8]) {
        let mut notes = Vec::new();
        let is_packed = Kind::of(message) == Some(Kind::Packed);
        let Inspection { body: Ok(body), items, .. } = client.inspect(message, is_packed.then_some(&mut notes)) else {
            return;
        };
        if matches!(body, ToClient::Codebook) {
            self.codebook_bytes += message.len() as u64;
            self.charge_codes(client.schema(), &notes);
        }
        self.charge_values(client.schema(), (message.len(), &items), &notes);
    }

    /// A value that lies beyond the `len` bytes of its message came as differences, and is charged what those took.
    fn charge_values(&mut self, schema: &Schema, (len, items): (usize, &[Item]), notes: &[Note]) {
        for item in items {
            if let Item::Entry { id, value } | Item::Event { id, value } = *item
                && value.is_none_or(|span| span.end as usize <= 8 * len)
            {
                self.vars.add(schema.vars()[usize::from(id)].name(), value.map_or(0, bits_of));
            }
        }
        let mut bits = 0;
        for note in notes {
            match note.name {
                "difference" => bits += bits_of(note.span),
                "becomes" | "passed over" => {
                    self.vars.add(schema.vars()[note.number as usize].name(), std::mem::take(&mut bits));
                }
                _ => {}
            }
        }
    }

    /// A var pays for the codes of its scalars.
    fn charge_codes(&mut self, schema: &Schema, notes: &[Note]) {
        let starts = || notes.iter().filter(|note| matches!(note.name, "code for" | "end of list"));
        for (code, next) in starts().zip(starts().skip(1)) {
            if let Some(id) = Site::numbered(code.number as u32).var() {
                self.vars.of(schema.vars()[id as usize].name()).bits += u64::from(next.span.start - code.span.start);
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
        if datagram.state.is_some() && !matches!(datagram.fate, Fate::Lost) {
            self.charge_values(schema, (datagram.len, &datagram.items), &datagram.notes);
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
        let codebook_bytes = Some(self.codebook_bytes).filter(|&bytes| bytes != 0);
        if as_json {
            let (timed, kinds, vars) = (self.timed(), &self.kinds, &self.vars);
            return json::write_line(
                out,
                &Summary { messages, bytes, manifest_bytes, value_bytes, codebook_bytes, timed, kinds, vars },
            );
        }
        writeln!(out, "{messages} messages, {bytes} bytes: {manifest_bytes} of manifest, {value_bytes} of values")?;
        codebook_bytes.map_or(Ok(()), |bytes| writeln!(out, "codebooks took {bytes} bytes"))?;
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
