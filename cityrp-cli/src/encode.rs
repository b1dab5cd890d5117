//! `cityrp encode`.

use std::io::{BufRead, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cityrp_net::harness::{Harness, Op};
use cityrp_net::{ClientConfig, Features, Player, Registry, Server, ServerEvent};
use same_file::Handle;

use crate::capture::CaptureWriter;
use crate::input::{self, Lines};
use crate::trace;

#[derive(clap::Args)]
pub struct Options {
    /// The schema file
    #[arg(long)]
    schema: PathBuf,
    /// The trace: JSON Lines, gzipped if its name ends in .gz, or - for standard input
    trace: PathBuf,
    /// The capture file to write
    #[arg(short, long)]
    output: PathBuf,
    #[command(flatten)]
    client: Recorded,
}

/// The client that is recorded.
#[derive(clap::Args, Default)]
pub struct Recorded {
    /// Record the first player to join this slot [default: the first to join any]
    #[arg(long = "as", value_name = "SLOT")]
    pub slot: Option<u32>,
    /// The optional parts of the format that clients offer: all, or names with commas between them
    #[arg(long, value_name = "NAMES", default_value_t)]
    pub features: Features,
}

pub fn run(Options { schema, trace, output, client }: &Options) -> Result<()> {
    let (registry, _) = input::load_schema(schema)?;
    let lines = Lines::new(trace.display().to_string(), input::open(trace, true)?);
    let cannot_write = || format!("cannot write {}", output.display());
    // A device or a pipe cannot be replaced, and has no old content to keep.
    if output.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        let out = std::fs::File::create(output).with_context(cannot_write)?;
        return record_client(registry, lines, client, BufWriter::new(out), |_| {});
    }
    refuse_to_replace_input(output, trace, &registry)?;
    // The file appears whole or not at all, so a failure leaves an older one as it was.
    let target = output.canonicalize().unwrap_or_else(|_| output.clone());
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file =
        tempfile::Builder::new().make_in(target.parent().unwrap_or(&target), create).with_context(cannot_write)?;
    record_client(registry, lines, client, BufWriter::new(file.as_file_mut()), |_| {})?;
    file.persist(target).map(drop).with_context(cannot_write)
}

/// Compares files, not names, since links and redirection give one file many.
fn refuse_to_replace_input(output: &Path, trace: &Path, registry: &Registry) -> Result<()> {
    let Some(replaced) = input::identify(output) else { return Ok(()) };
    let trace = if trace == Path::new("-") { Handle::stdin().ok() } else { input::identify(trace) };
    ensure!(trace.as_ref() != Some(&replaced), "cannot write {}: it is the trace", output.display());
    let is_schema = registry.files().iter().any(|file| input::identify(file).as_ref() == Some(&replaced));
    ensure!(!is_schema, "cannot write {}: it is a file of the schema", output.display());
    Ok(())
}

/// Plays a trace, and writes what the first player to join `slot`, or any slot, receives until it leaves.
pub fn record(
    registry: Registry,
    lines: Lines<impl BufRead>,
    slot: Option<u32>,
    out: impl Write,
    after_tick: impl FnMut(&Harness),
) -> Result<()> {
    record_client(registry, lines, &Recorded { slot, ..Recorded::default() }, out, after_tick)
}

/// As [`record`], for any client.
pub fn record_client(
    registry: Registry,
    mut lines: Lines<impl BufRead>,
    &Recorded { slot, features }: &Recorded,
    out: impl Write,
    mut after_tick: impl FnMut(&Harness),
) -> Result<()> {
    let (mut harness, mut capture, mut recorded) = (Harness::new(registry)?, CaptureWriter::new(out)?, None);
    harness.set_client_config(ClientConfig::default().features(features));
    while let Some(op) = trace::read_op(&mut lines)? {
        let joins_recorded = match *op.unhidden() {
            Op::Join { slot: joining, .. } if recorded.is_none() && slot.is_none_or(|slot| slot == joining) => {
                Some(joining)
            }
            _ => None,
        };
        let needs_calls = matches!(op, Op::ClaimOn { slot, entity, .. } if slot != entity);
        ensure!(
            !needs_calls || features.contains(Features::CALLS),
            "{}: a claim on an entity needs --features calls",
            lines.position()
        );
        harness.record(joins_recorded.is_some());
        harness.apply(&op).with_context(|| lines.position())?;
        recorded = recorded.or(joins_recorded.and_then(|slot| harness.server.player(slot)));
        if matches!(op.unhidden(), Op::Tick { .. } | Op::Join { .. }) {
            drain(&mut harness, recorded, &mut capture)?;
        }
        if matches!(op, Op::Tick { .. }) {
            after_tick(&harness);
        }
    }
    recorded.with_context(|| match slot {
        Some(slot) => format!("nobody joins slot {slot} in the trace, so there is nothing to record"),
        None => "nobody joins in the trace, so there is nothing to record".into(),
    })?;
    harness.settle()?;
    // The last requests have only now arrived.
    empty_server_queue(&mut harness.server);
    harness.settle()?;
    drain(&mut harness, recorded, &mut capture)?;
    Ok(capture.flush()?)
}

/// Empties every queue, so that memory does not grow with the trace.
fn drain(harness: &mut Harness, recorded: Option<Player>, capture: &mut CaptureWriter<impl Write>) -> Result<()> {
    empty_server_queue(&mut harness.server);
    for player in harness.server.players().collect::<Vec<_>>() {
        while harness.client_mut(player).poll_event().is_some() {}
        if Some(player) == recorded {
            harness.take_received(player).iter().try_for_each(|message| capture.write(message))?;
        }
    }
    Ok(())
}

fn empty_server_queue(server: &mut Server) {
    while let Some(event) = server.poll_event() {
        if let ServerEvent::Request(request) = event {
            trace::refuse_request(server, &request);
        }
    }
}
