//! Reading a file without getting in its server's way.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, OpenFlags};

use super::failure::FOREIGN;
use super::files::{Files, distrust};
use super::open::is_initialised;
use super::read::{Decoder, header, history};
use crate::StoreErrorKind::{Foreign, Locked};
use crate::database::{Loaded, Source};
use crate::error::Failure;
use crate::{RecordId, SavedRecord, StoreConfig, StoreError};

const ATTEMPTS: usize = 3;

#[derive(Debug)]
pub(crate) struct SqliteSource {
    path: PathBuf,
    files: Files,
}

impl Source for SqliteSource {
    fn record(&mut self, id: &RecordId) -> Loaded {
        let found = self.read(|snapshot| Ok(Decoder::new(snapshot).find(&self.path, id)));
        found.map_err(|failure| failure.during("read", &self.path))?
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Result<SavedRecord, StoreError>) -> bool) -> Result<(), StoreError> {
        let unreadable = |error| Failure::from(error).during("read", &self.path);
        let copy =
            self.read(temporary_copy).map_err(|failure| failure.during("take a temporary copy of", &self.path))?;
        let sql = "SELECT id, namespace, key, process, world FROM records ORDER BY namespace, key";
        let (mut query, mut decoder) = (copy.prepare(sql).map_err(unreadable)?, Decoder::new(&copy));
        for header in query.query_map([], header).map_err(unreadable)? {
            if !visit(decoder.record_in(&self.path, header.map_err(unreadable)?)) {
                break;
            }
        }
        Ok(())
    }

    fn history(&mut self) -> Result<BTreeSet<String>, StoreError> {
        self.read(history).map_err(|failure| failure.during("read", &self.path))
    }
}

impl SqliteSource {
    pub(crate) fn open(path: &Path) -> Result<Self, StoreError> {
        let open = || -> Result<_, Failure> {
            let source = Self { path: path.into(), files: Files::find(path)? };
            source.read(|_| Ok(())).map(|()| source)
        };
        open().map_err(|failure| failure.during("open", path))
    }

    fn read<T>(&self, read: impl Fn(&Connection) -> Result<T, Failure>) -> Result<T, Failure> {
        let read_snapshot = |mut connection: Connection| {
            let snapshot = connection.transaction()?;
            if is_initialised(&snapshot)? { read(&snapshot) } else { Err(Failure(Foreign, FOREIGN.into())) }
        };
        for _ in 0..ATTEMPTS {
            if self.files.log().exists() {
                let timeout = StoreConfig::default().lock_timeout;
                return read_snapshot(self.files.connect(OpenFlags::SQLITE_OPEN_READ_ONLY, timeout)?);
            }
            // No server has it open. SQLite would make a log in our name, which the server's user could not write.
            let before = self.files.last_write()?;
            let outcome = read_snapshot(self.files.connect_to_main()?);
            if !self.files.log().exists() && self.files.last_write()? == before {
                return outcome;
            }
        }
        Err(Failure(Locked, "servers keep starting and stopping on it".into()))
    }
}

/// While a reader stays, the server cannot empty its log.
fn temporary_copy(source: &Connection) -> Result<Connection, Failure> {
    // SQLite's name for a file in the temporary folder, which goes when it is closed.
    let mut copy = distrust(Connection::open("")?)?;
    let all_pages = -1;
    let outcome = Backup::new(source, &mut copy)?.step(all_pages)?;
    if outcome == StepResult::Done { Ok(copy) } else { Err(Failure(Locked, "another program has locked it".into())) }
}
