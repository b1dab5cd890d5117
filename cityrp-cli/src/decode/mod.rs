//! `cityrp decode`.

pub mod datagram;
pub mod explain;
pub mod list;
mod patches;
mod rate;
mod stats;
mod steps;

use std::fmt;
use std::io::{self, BufRead, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cityrp_net::harness::Delivery;
use cityrp_net::wire::frame::{Kind, Place, Span};
use cityrp_net::{ClientConfig, Var, World};
use serde::Serialize;

use self::datagram::Datagram;
use self::explain::Explainer;
use self::stats::Stats;
use crate::capture::{self, CaptureReader, Record};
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
#[derive(Clone, Serialize)]
struct Head {
    message: u64,
    kind: String,
    bytes: usize,
    /// In seconds, if the capture holds times.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<f64>,
}

impl Head {
    fn new(number: u64, record: Record<'_>) -> Self {
        let kind = if record.delivery == Delivery::Reliable { kind_name(record.bytes) } else { "State".into() };
        // Dividing gives the nearest double, which prints in the fewest digits.
        let at = record.time.map(|time| time.as_micros() as f64 / 1e6);
        Self { message: number, kind, bytes: record.bytes.len(), at }
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}, {} bytes", self.message, self.kind, self.bytes)?;
        self.at.map_or(Ok(()), |at| write!(f, ", at {at}"))
    }
}

/// Reads the value of `--at`.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|it| Duration::try_from_secs_f64(it).ok())
        .ok_or("it must be a number of seconds, 0 or more")
}

pub fn run(path: &Path, report: Report, until: Option<Duration>, as_json: bool, out: &mut dyn Write) -> Result<()> {
    // A bar would garble lines that stream to the same terminal.
    let streams = matches!(report, Report::List | Report::Explain) && io::stdout().is_terminal();
    write_report_until(input::open(path, !streams)?, report, until, as_json, out)
        .with_context(|| path.display().to_string())
}

pub fn write_report(capture: impl BufRead, report: Report, as_json: bool, out: &mut dyn Write) -> Result<()> {
    write_report_until(capture, report, None, as_json, out)
}

/// Leaves out what arrived after `until`.
fn write_report_until(
    capture: impl BufRead,
    report: Report,
    until: Option<Duration>,
    as_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let mut capture = CaptureReader::new(capture)?;
    ensure!(
        until.is_none() || capture.is_timed(),
        "--at needs a capture with times, which one recorded with --features has"
    );
    // No report needs the client's events, and one message can make 170,000.
    let mut client = capture::client(ClientConfig::default().event_queue_bytes(0));
    let (mut stats, mut explainer, mut is_cut_short) = (Stats::default(), Explainer::default(), false);
    for number in 1u64.. {
        let place = || format!("message {number}");
        let Some(record) = capture.read_record().with_context(place)? else { break };
        is_cut_short = until.is_some() && record.time > until;
        if is_cut_short {
            break;
        }
        let head = Head::new(number, record);
        if matches!(report, Report::Stats { .. }) {
            stats.count_record(&head.kind, record);
        }
        if record.delivery != Delivery::Reliable {
            let datagram =
                Datagram::take(&mut client, record, matches!(report, Report::Explain | Report::Stats { .. }));
            match report {
                Report::State => {}
                Report::List => list::write_datagram(client.schema(), head, datagram, as_json, out)?,
                Report::Stats { .. } => stats.count_datagram(client.schema(), &datagram),
                Report::Explain => explain::write_datagram(client.schema(), head, &datagram, as_json, out)?,
            }
            continue;
        }
        let message = record.bytes;
        match report {
            Report::State | Report::List => {}
            Report::Stats { .. } => stats.count(&client, message),
            Report::Explain => explainer.write(&client, head.clone(), message, as_json, out)?,
        }
        let last_tick = client.tick();
        let is_listed_packed = report == Report::List && Kind::of(message) == Some(Kind::Packed);
        let packed = is_listed_packed.then(|| client.inspect(message, None));
        client.receive(message).with_context(place)?;
        if report == Report::List {
            let tick = client.tick().filter(|&tick| Some(tick) != last_tick);
            list::write(&client, (head, message, tick), packed, as_json, out)?;
        }
        while client.poll_event().is_some() || client.poll_message().is_some() {}
    }
    let is_whole = client.me().is_some() || client.is_closed();
    ensure!(is_whole || is_cut_short, "the capture ended early, before the end of its manifest");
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
