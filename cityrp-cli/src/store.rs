//! `cityrp store`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use cityrp_store::{Reader, SavedRecord, SavedValue};
use serde_json::{Map, Value as Json, json};

use crate::json;
use crate::process::log;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print every record as JSON Lines. It needs no schema, and a server may be running
    Export {
        /// The file that `serve --store` or a game has written
        #[arg(value_name = "DB")]
        database: PathBuf,
    },
}

pub fn run(Command::Export { database }: &Command, out: &mut dyn Write) -> Result<()> {
    let mut unreadable = 0;
    Reader::open(database)?.for_each(|record| -> Result<()> {
        match record {
            Ok(record) => writeln!(out, "{}", json::line(&to_json(&record)))?,
            Err(error) => {
                log(format_args!("error: {error}"));
                unreadable += 1;
            }
        }
        Ok(())
    })?;
    ensure!(unreadable == 0, "the export lacks {unreadable} of the records");
    Ok(())
}

fn to_json(record: &SavedRecord) -> Json {
    let value = |saved: &SavedValue| json::value(&saved.value(), saved.codec());
    let codec = |saved: &SavedValue| Json::from(saved.codec().to_string());
    let by_name = |part: &dyn Fn(&SavedValue) -> Json| -> Map<_, _> {
        record.values().iter().map(|saved| (saved.name().into(), part(saved))).collect()
    };
    let mut line = json!({
        "namespace": record.id().namespace(),
        "key": record.id().key(),
        "session": { "process": record.session().process().to_string(), "world": record.session().world().to_string() },
        "vars": by_name(&value),
        "codecs": by_name(&codec),
    });
    if !record.set_aside().is_empty() {
        let entry = |saved: &SavedValue| json!({ "var": saved.name(), "value": value(saved), "codec": codec(saved) });
        line["set_aside"] = record.set_aside().iter().map(entry).collect();
    }
    line
}
