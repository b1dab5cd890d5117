//! `cityrp encode`.

mod claims;
mod link;
mod recorder;

use std::io::{BufRead, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cityrp_net::harness::{Harness, Op};
use cityrp_net::{Features, Registry};
use same_file::Handle;

pub use self::link::LinkFlags;
use self::recorder::Recorder;
use crate::capture::Traffic;
use crate::input::{self, Lines};
use crate::process::log;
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
#[derive(clap::Args, Clone, Copy, Default)]
pub struct Recorded {
    /// Record the first player to join this slot [default: the first to join any]
    #[arg(long = "as", value_name = "SLOT")]
    pub slot: Option<u32>,
    /// The optional parts of the format that clients offer: all, or names with commas between them
    #[arg(long, value_name = "NAMES", default_value_t)]
    pub features: Features,
    #[command(flatten)]
    pub link: LinkFlags,
}

pub fn run(options: &Options) -> Result<()> {
    let traffic = write_capture(options)?;
    if options.client.link.link().is_some() {
        log(traffic);
    }
    Ok(())
}

fn write_capture(Options { schema, trace, output, client }: &Options) -> Result<Traffic> {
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
    let traffic = record_client(registry, lines, client, BufWriter::new(file.as_file_mut()), |_| {})?;
    file.persist(target).map(|_| traffic).with_context(cannot_write)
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
    record_client(registry, lines, &Recorded { slot, ..Recorded::default() }, out, after_tick).map(drop)
}

/// As [`record`], for any client. It gives what the server sent to that one.
pub fn record_client(
    registry: Registry,
    mut lines: Lines<impl BufRead>,
    recorded: &Recorded,
    out: impl Write,
    mut after_tick: impl FnMut(&Harness),
) -> Result<Traffic> {
    let mut recorder = Recorder::new(registry, recorded, out)?;
    while let Some(op) = trace::read_op(&mut lines)? {
        let is_tick = matches!(op, Op::Tick { .. });
        recorder.apply(op, || lines.position())?;
        if is_tick {
            after_tick(recorder.harness());
        }
    }
    recorder.finish()
}
