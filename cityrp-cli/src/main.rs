//! The `cityrp` program.

use std::ffi::OsString;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use cityrp_cli::{check, codegen, decode, demo, encode, game, input, pack, process, serve, store, watch};
use clap::{Args, CommandFactory, Parser, Subcommand};

/// Networked variables for games: serve, watch, record, inspect and check them.
#[derive(Parser)]
#[command(name = "cityrp", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a small city, its server and its clients, in one process
    Demo {
        /// Serve a city to play in a browser instead, at this address or 127.0.0.1:7745. With port 0 the system picks one
        #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = game::DEFAULT_ADDRESS)]
        web: Option<String>,
    },
    /// Run a server on a trace, and record what one client receives
    Encode(encode::Options),
    /// List the messages of a capture, with no schema
    Decode {
        /// The capture file, or - for standard input
        capture: PathBuf,
        #[command(flatten)]
        report: ReportFlags,
        /// Stop at this time, on the clock of the trace or the recording. It needs a capture made with --features
        #[arg(long, value_name = "SECONDS", value_parser = decode::seconds, allow_hyphen_values = true)]
        at: Option<Duration>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Turn primitives into bits, as JSON Lines from standard input to standard output
    Pack {
        /// Turn bits back into primitives
        #[arg(long)]
        decode: bool,
    },
    /// Check a schema and print its ids and bit costs, or say what a new one does to clients and saved data
    Check {
        /// The schema file
        schema: PathBuf,
        /// The schema that is to replace it
        new: Option<PathBuf>,
    },
    /// Print the types of a schema's vars, events and requests for a client in another language
    Codegen(codegen::Options),
    /// Run a server over TCP, on a trace and on ops from standard input. It is open to all unless CITYRP_TOKEN is set
    Serve(serve::Options),
    /// Join a server with no schema and show its state, or print JSON Lines when piped
    Watch(watch::Options),
    /// Work with a file of saved vars
    #[command(subcommand)]
    Store(store::Command),
}

#[derive(Args)]
#[group(multiple = false)]
struct ReportFlags {
    /// Print the client's final state instead
    #[arg(long)]
    state: bool,
    /// Print the bytes by message kind and by var instead
    #[arg(long)]
    stats: bool,
    /// Print every field with its offset, width, bits and meaning instead
    #[arg(long)]
    explain: bool,
}

impl ReportFlags {
    fn report(&self) -> decode::Report {
        match self {
            Self { state: true, .. } => decode::Report::State,
            Self { stats: true, .. } => decode::Report::Stats { bars: io::stdout().is_terminal() },
            Self { explain: true, .. } => decode::Report::Explain,
            _ => decode::Report::List,
        }
    }
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Demo { web: None } => print(demo::run),
        Command::Demo { web: Some(address) } => game::run(&address),
        Command::Encode(options) => encode::run(&options),
        Command::Decode { capture, report, at, json } => {
            print(|out| decode::run(&capture, report.report(), at, json, out))
        }
        Command::Pack { decode } => print(|out| pack::run(input::Lines::new("stdin", io::stdin().lock()), decode, out)),
        Command::Check { schema, new: None } => print(|out| check::describe(&schema, out)),
        Command::Check { schema, new: Some(new) } => print(|out| check::compare(&schema, &new, out)),
        Command::Codegen(options) => print(|out| codegen::run(&options, out)),
        Command::Serve(options) => serve::run(&options),
        Command::Watch(options) => watch::run(&options),
        Command::Store(command) => print(|out| store::run(&command, out)),
    }
}

fn print(command: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout());
    let result = command(&mut out);
    // What was printed before an error is part of its explanation.
    let flushed = out.flush();
    result.and(flushed.map_err(Into::into))
}

/// An error quotes the argument that it is about, so it is made from arguments that hold no password.
fn parse_arguments() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        let vague = || Cli::command().error(error.kind(), "an argument that looks like a URL is not valid there");
        Cli::try_parse_from(std::env::args_os().map(redact)).err().unwrap_or_else(vague).exit()
    })
}

fn redact(argument: OsString) -> OsString {
    let text = argument.to_string_lossy();
    if !["://", "postgres:", "postgresql:", "password="].iter().any(|sign| text.contains(sign)) {
        return argument;
    }
    let is_flag = |name: &str| name.starts_with("--") && name.chars().all(|c| c == '-' || c.is_ascii_alphabetic());
    match text.split_once('=') {
        Some((name, _)) if is_flag(name) => format!("{name}=<URL>").into(),
        _ => "<URL>".into(),
    }
}

fn main() -> ExitCode {
    let is_closed_pipe = |error: &io::Error| error.kind() == ErrorKind::BrokenPipe;
    let failure =
        run(parse_arguments().command).err().filter(|error| !error.downcast_ref().is_some_and(is_closed_pipe));
    failure.iter().for_each(process::log_error);
    process::finish_log();
    if failure.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
