//! `cityrp watch --record`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cityrp_net::Features;
use cityrp_net::harness::Delivery;
use cityrp_net::wire::frame::Kind;
use same_file::Handle;

use crate::capture::CaptureWriter;
use crate::input;
use crate::process::{Interruptible, StopRequest};

/// Opens the file, and leaves what it holds.
pub(super) fn open(path: &Path) -> Result<File> {
    let cannot_write = || format!("cannot write {}", path.display());
    let is_printed_to = input::identify(path).is_some_and(|file| Handle::stdout().is_ok_and(|out| out == file));
    ensure!(!is_printed_to, "{}: it is standard output too", cannot_write());
    File::options().write(true).create(true).truncate(false).open(path).with_context(cannot_write)
}

pub(super) enum Recording {
    /// The file has older content, which a server that turns the watcher away is no reason to lose.
    Waiting {
        file: File,
        offered: Features,
    },
    Writing(CaptureWriter<Box<dyn Write>>),
}

impl Recording {
    pub(super) fn new(file: File, offered: Features, stop: &StopRequest) -> io::Result<Self> {
        let metadata = file.metadata()?;
        let out: Box<dyn Write> = match metadata.is_file() {
            true if metadata.len() > 0 => return Ok(Self::Waiting { file, offered }),
            true => Box::new(BufWriter::new(file)),
            false => Box::new(BufWriter::new(Interruptible::new(file, stop))),
        };
        CaptureWriter::offering(offered, out).map(Self::Writing)
    }

    pub(super) fn write(&mut self, time: Duration, message: &[u8]) -> io::Result<()> {
        if let Self::Waiting { file, offered } = self
            && Kind::of(message) == Some(Kind::Manifest)
        {
            file.set_len(0)?;
            *self = Self::Writing(CaptureWriter::offering(*offered, Box::new(BufWriter::new(file.try_clone()?)) as _)?);
        }
        if let Self::Writing(capture) = self { capture.write_record(Delivery::Reliable, time, message) } else { Ok(()) }
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        if let Self::Writing(capture) = self { capture.flush() } else { Ok(()) }
    }
}
