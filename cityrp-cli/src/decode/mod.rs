//! `cityrp decode`.

pub mod explain;
pub mod list;
mod stats;

use std::io::{BufRead, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cityrp_net::wire::frame::{Kind, Place, Span};
use cityrp_net::{Client, ClientConfig, Schema, Var, World};
use serde_json::Value as Json;

use self::explain::Explainer;
use self::stats::Stats;
use crate::capture::CaptureReader;
use crate::{input, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Report {
    List,
    State,
    Stats { bars: bool },
    Explain,
}

pub fn run(path: &Path, report: Report, as_json: bool, out: &mut dyn Write) -> Result<()> {
    // A bar would garble lines that stream to the same terminal.
    let streams = matches!(report, Report::List | Report::Explain) && std::io::stdout().is_terminal();
    write_report(input::open(path, !streams)?, report, as_json, out).with_context(|| path.display().to_string())
}

pub fn write_report(capture: impl BufRead, report: Report, as_json: bool, out: &mut dyn Write) -> Result<()> {
    let mut capture = CaptureReader::new(capture)?;
    let mut client = Client::with_config(Schema::default(), ClientConfig::default().without_engine(true));
    let (mut stats, mut explainer) = (Stats::default(), Explainer::default());
    for number in 1u64.. {
        let place = || format!("message {number}");
        let Some(message) = capture.read().with_context(place)? else { break };
        match report {
            Report::State | Report::List => {}
            Report::Stats { .. } => stats.count(&client, message),
            Report::Explain => explainer.write(&client, number, message, as_json, out)?,
        }
        let listed = (report == Report::List).then(|| list::describe(client.schema(), number, message));
        client.receive(message).with_context(place)?;
        if let Some(listed) = listed {
            list::write(listed, &client, as_json, out)?;
        }
        while client.poll_event().is_some() || client.poll_message().is_some() {}
    }
    ensure!(client.me().is_some() || client.is_closed(), "the capture ended early, before the end of its manifest");
    match report {
        Report::State if as_json => Ok(writeln!(out, "{}", json::line(&json::state(&client)))?),
        Report::State => Ok(write_state(&client, out)?),
        Report::Stats { bars } => Ok(stats.write(as_json, bars, out)?),
        Report::List | Report::Explain => Ok(()),
    }
}

/// A world for people to read: each entity, with its vars under it.
pub fn write_state(world: &World, out: &mut dyn Write) -> std::io::Result<()> {
    for entity in [None].into_iter().chain(world.entities().map(Some)) {
        let vars = json::vars(world, entity);
        match entity.map(|entity| (entity.index(), world.player(entity.index()), world.class(entity))) {
            None if vars.is_empty() => {}
            None => writeln!(out, "globals")?,
            Some((index, Some(player), _)) => {
                writeln!(out, "player {index} (user id {})", world.user_id(player).unwrap_or(0))?
            }
            Some((index, _, Some(class))) => writeln!(out, "entity {index} ({})", json::escape_controls(class))?,
            Some((index, ..)) => writeln!(out, "entity {index}")?,
        }
        for (name, value) in vars {
            writeln!(out, "  {} = {}", json::escape_controls(&name), json::line(&value))?;
        }
    }
    Ok(())
}

fn kind_name(message: &[u8]) -> String {
    Kind::of(message).map_or("Unknown".into(), |kind| format!("{kind:?}"))
}

fn place_name(place: Place) -> String {
    place.index().map_or("the globals".into(), |index| format!("entity {index}"))
}

/// The value at `span`, which has been checked already.
fn value_at(bytes: &[u8], span: Span, var: &Var) -> Json {
    let value = var.codec().decode(&mut span.reader(bytes, var.layout()));
    json::value(&value.unwrap_or_default(), var.codec())
}
