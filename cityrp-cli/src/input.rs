//! Opening files, with progress, and reading them as JSON Lines.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use cityrp_net::{Registry, Schema};
use flate2::read::MultiGzDecoder;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use same_file::Handle;
use serde::de::DeserializeOwned;

use crate::process::log;

const MOST_LINE_BYTES: u64 = 4 << 20;

/// Reads a file, or standard input for `-`. A bar shows on standard error if that is a terminal.
pub fn open(path: &Path, shows_progress: bool) -> Result<Box<dyn BufRead + Send>> {
    if path == Path::new("-") {
        return Ok(Box::new(BufReader::new(io::stdin())));
    }
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let bar = if shows_progress { ProgressBar::new(file.metadata()?.len()) } else { ProgressBar::hidden() };
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}")?;
    let file = bar.with_style(style).with_finish(ProgressFinish::AndClear).wrap_read(file);
    Ok(match path.extension().is_some_and(|extension| extension == "gz") {
        true => Box::new(BufReader::new(MultiGzDecoder::new(file))),
        false => Box::new(BufReader::new(file)),
    })
}

/// The ordinary file at `path`, as equal under all of its names. Opening a pipe could wait for ever.
pub fn identify(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

/// Loads and seals a schema file, and prints its warnings.
pub fn load_schema(path: &Path) -> Result<(Registry, Schema)> {
    let registry = Registry::load(path)?;
    let schema = registry.seal()?;
    schema.warnings().iter().for_each(|warning| log(format_args!("warning: {warning}")));
    Ok((registry, schema))
}

/// JSON Lines, with blank lines passed over. Errors name the file and the line.
pub struct Lines<R> {
    name: String,
    reader: R,
    line: Vec<u8>,
    is_broken: bool,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    pub fn new(name: impl Into<String>, reader: R) -> Self {
        Self { name: name.into(), reader, line: Vec::new(), is_broken: false, number: 0 }
    }

    /// The file and the line that was read last.
    pub fn position(&self) -> String {
        format!("{}:{}", self.name, self.number)
    }

    /// Whether the input itself has failed. After any other error, the next read goes on with the next line.
    pub fn is_broken(&self) -> bool {
        self.is_broken
    }

    pub fn read<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        self.parse_next().with_context(|| self.position())
    }

    fn read_line(&mut self) -> io::Result<usize> {
        if self.line.len() as u64 > MOST_LINE_BYTES && !self.line.ends_with(b"\n") {
            self.reader.skip_until(b'\n')?;
        }
        self.line.clear();
        self.number += 1;
        self.reader.by_ref().take(MOST_LINE_BYTES + 1).read_until(b'\n', &mut self.line)
    }

    fn parse_next<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        loop {
            let length = self.read_line().inspect_err(|_| self.is_broken = true)?;
            ensure!(length as u64 <= MOST_LINE_BYTES, "the line is longer than {MOST_LINE_BYTES} bytes");
            let text =
                str::from_utf8(&self.line).context("the line is not UTF-8")?.trim_start_matches('\u{feff}').trim();
            if length == 0 {
                return Ok(None);
            }
            if !text.is_empty() {
                // The parser sees one line at a time, so its own line number would mislead.
                return serde_json::from_str(text)
                    .map(Some)
                    .map_err(|error| anyhow!(error.to_string().replace("at line 1 column", "at column")));
            }
        }
    }
}
