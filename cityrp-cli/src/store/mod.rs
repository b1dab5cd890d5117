//! `cityrp store`.

mod codec_text;
mod line;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cityrp_store::Reader;

use self::line::Line;
use crate::input::{self, Lines};
use crate::json;
use crate::process::log;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print every record as JSON Lines. It needs no schema, and servers may be running
    Export {
        /// The file or postgres:// URL that `serve --store` or a game has written
        #[arg(value_name = "DB")]
        database: PathBuf,
    },
    /// Add the records of an export, all or none
    Import {
        /// The file or postgres:// URL to add them to. It must have none of them yet
        #[arg(value_name = "DB")]
        database: PathBuf,
        /// The export: JSON Lines, gzipped if its name ends in .gz [default: standard input]
        export: Option<PathBuf>,
    },
}

pub fn run(command: &Command, out: &mut dyn Write) -> Result<()> {
    match command {
        Command::Export { database } => export(database, out),
        Command::Import { database, export } => import(database, export.as_deref().unwrap_or("-".as_ref()), out),
    }
}

fn export(database: &Path, out: &mut dyn Write) -> Result<()> {
    let (mut reader, mut unreadable) = (Reader::open(database)?, 0);
    let migrations = reader.migrations()?;
    reader.for_each(|record| -> Result<()> {
        match record {
            Ok(record) => writeln!(out, "{}", json::line(&line::to_json(&record, &migrations)))?,
            Err(error) => {
                log(format_args!("error: {error}"));
                unreadable += 1;
            }
        }
        Ok(())
    })?;
    ensure!(reader.migrations()? == migrations, "a migration ran during the export, so take it again");
    ensure!(unreadable == 0, "the export lacks {unreadable} of the records");
    Ok(())
}

fn import(database: &Path, export: &Path, out: &mut dyn Write) -> Result<()> {
    let name = if export == Path::new("-") { "stdin".into() } else { export.display().to_string() };
    // An error would quote it, with its password.
    ensure!(!name.contains("://"), "the database comes first, and then the export, which is a file");
    let mut lines = Lines::new(name, input::open(export, true)?);
    let mut read = move || Result::<_>::Ok(lines.read::<Line>()?.map(|line| (lines.position(), line)));
    // What a failed export leaves in a pipe must not pass for a store with no records.
    let first = read()?.context("the export is empty")?;
    let migrations = first.1.migrations().clone();
    let records = [Ok(first)].into_iter().chain(std::iter::from_fn(|| read().transpose())).map(|line| {
        let (position, line) = line?;
        ensure!(*line.migrations() == migrations, "{position}: its migrations are not those of the first line");
        line.into_record().with_context(|| position.clone()).map(|record| (position, record))
    });
    let count = cityrp_store::import(database, &migrations, records)?;
    Ok(writeln!(out, "records imported: {count}")?)
}
