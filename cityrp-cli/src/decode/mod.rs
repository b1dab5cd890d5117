//! `cityrp decode`.

pub mod explain;
pub mod list;
mod patches;
mod stats;
mod steps;

use std::fmt;
use std::io::{self, BufRead, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cityrp_net::harness::Delivery;
use cityrp_net::wire::frame::{Kind, Place, Span};
use cityrp_net::{Client, ClientConfig, Features, Schema, Var, World};
use serde::Serialize;

use self::explain::Explainer;
use self::stats::Stats;
use crate::capture::CaptureReader;
use crate::input;
use crate::json::{self, Escaped, Shown};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Report {
    List,
    State,
    Stats { bars: bool },
    Explain,
}

/// What every report says first of a message.
#[derive(Serialize)]
struct Head {
    message: u64,
    kind: String,
    bytes: usize,
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}, {} bytes", self.message, self.kind, self.bytes)
    }
}

pub fn run(path: &Path, report: Report, as_json: bool, out: &mut dyn Write) -> Result<()> {
    // A bar would garble lines that stream to the same terminal.
    let streams = matches!(report, Report::List | Report::Explain) && io::stdout().is_terminal();
    write_report(input::open(path, !streams)?, report, as_json, out).with_context(|| path.display().to_string())
}

pub fn write_report(capture: impl BufRead, report: Report, as_json: bool, out: &mut dyn Write) -> Result<()> {
    let mut capture = CaptureReader::new(capture)?;
    // No report needs the client's events, and one message can make 170,000.
    let config = ClientConfig::default().without_engine(true).event_queue_bytes(0).features(Features::ALL);
    let mut client = Client::with_config(Schema::default(), config);
    client.set_has_datagrams(true);
    let (mut stats, mut explainer) = (Stats::default(), Explainer::default());
    for number in 1u64.. {
        let place = || format!("message {number}");
        let Some(record) = capture.read_record().with_context(place)? else { break };
        if record.delivery != Delivery::Reliable {
            record.deliver(&mut client).with_context(place)?;
            continue;
        }
        let message = record.bytes;
        match report {
            Report::State | Report::List => {}
            Report::Stats { .. } => stats.count(&client, message),
            Report::Explain => explainer.write(&client, number, message, as_json, out)?,
        }
        let last_tick = client.tick();
        let is_listed_packed = report == Report::List && Kind::of(message) == Some(Kind::Packed);
        let packed = is_listed_packed.then(|| client.inspect(message, None));
        client.receive(message).with_context(place)?;
        if report == Report::List {
            let tick = client.tick().filter(|&tick| Some(tick) != last_tick);
            list::write(&client, (number, message, tick), packed, as_json, out)?;
        }
        while client.poll_event().is_some() || client.poll_message().is_some() {}
    }
    ensure!(client.me().is_some() || client.is_closed(), "the capture ended early, before the end of its manifest");
    match report {
        Report::State if as_json => Ok(json::write_line(out, &json::State(&client))?),
        Report::State => Ok(write_state(&client, out)?),
        Report::Stats { bars } => Ok(stats.write(as_json, bars, out)?),
        Report::List | Report::Explain => Ok(()),
    }
}

/// A world for people to read: each entity, with its vars under it.
pub fn write_state(world: &World, out: &mut dyn Write) -> io::Result<()> {
    let mut title = Some("globals");
    json::for_each_var(world, None, |name, value| {
        title.take().map_or(Ok(()), |title| writeln!(out, "{title}"))?;
        write_var(2, name, value, out)
    })?;
    for entity in world.entities() {
        let index = entity.index();
        match (world.player(index), world.class(entity)) {
            (Some(player), _) => writeln!(out, "player {index} (user id {})", world.user_id(player).unwrap_or(0))?,
            (None, Some(class)) => writeln!(out, "entity {index} ({})", Escaped(class))?,
            (None, None) => writeln!(out, "entity {index}")?,
        }
        json::for_each_var(world, Some(entity), |name, value| write_var(2, name, value, out))?;
    }
    Ok(())
}

fn write_var(indent: usize, name: &str, value: Shown<'_>, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{:indent$}{} = ", "", Escaped(name))?;
    json::write_line(out, &value)
}

fn kind_name(message: &[u8]) -> String {
    Kind::of(message).map_or("Unknown".into(), |kind| format!("{kind:?}"))
}

fn place_name(place: Place) -> String {
    place.index().map_or("the globals".into(), |index| format!("entity {index}"))
}

/// The value at `span`, which has been checked already.
fn value_at<'a>(bytes: &'a [u8], span: Span, var: &'a Var) -> Shown<'a> {
    Shown::encoded(span.reader(bytes, var.layout()), var.codec())
}
