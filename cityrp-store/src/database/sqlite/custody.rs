//! Making sure that what is written goes to the file that the next start will open.
//!
//! SQLite goes on writing to a file that has been deleted, moved or copied over, and reports success.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::files::{FileId, Files};
use super::open::{Writer, find_or_create};
use crate::StoreConfig;
use crate::StoreErrorKind::{Locked, Moved};
use crate::error::Failure;

/// Two writes that are closer than this can have one time, on the coarsest file system.
const CLOCK_STEP: Duration = Duration::from_secs(2);
const OVERWRITTEN: &str = "another file has been copied over it; stop the server, and then restore that file again";

/// The only writer of a file.
#[derive(Debug)]
pub(super) struct Custody {
    files: Files,
    config: StoreConfig,
    /// As of our last write.
    stamp: i64,
    /// `None` if the file had to be closed, and could not be opened again.
    open: Option<Open>,
}

#[derive(Debug)]
struct Open {
    writer: Writer,
    ids: [Option<FileId>; 3],
    /// The main file lags behind the log, but never goes back.
    main_stamp: Option<i64>,
    /// The state of the main file in which its stamp was read.
    last_write: Option<(SystemTime, u64)>,
    is_log_emptied: bool,
}

impl Custody {
    pub(super) fn take(path: &Path, config: &StoreConfig) -> Result<Self, Failure> {
        let files = find_or_create(path)?;
        let (open, stamp) = Open::new(&files, config)?;
        Ok(Self { files, config: config.clone(), stamp, open: Some(open) })
    }

    /// Does all of `write` or none, and returns once it is on the disk.
    pub(super) fn write<T>(&mut self, write: impl FnOnce(&Connection) -> Result<T, Failure>) -> Result<T, Failure> {
        let next_stamp = self.stamp.saturating_add(1);
        let transaction = self.connection()?.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let written = write(&transaction)?;
        transaction.prepare_cached("UPDATE stamp SET number = ?1")?.execute([next_stamp])?;
        transaction.commit()?;
        self.stamp = next_stamp;
        // The file may have gone meanwhile.
        self.connection().map(|_| written)
    }

    /// Fails unless the path leads to all that we have saved.
    pub(super) fn connection(&mut self) -> Result<&mut Connection, Failure> {
        let ids = self.files.ids();
        if let Some(open) = &mut self.open {
            if ids[0] == open.ids[0] && open.is_overwritten(&self.files, self.stamp)? {
                return Err(Failure(Moved, OVERWRITTEN.into()));
            }
            if ids != open.ids {
                open.empty_log()?;
                if main_stamp(&self.files).ok().flatten() != Some(self.stamp) {
                    return Err(open.rescue(&self.files, self.stamp));
                }
                // Only the log has gone, or an exact copy has been put in place.
                self.open = None;
            }
        }
        let open = match &mut self.open {
            Some(open) => open,
            closed => match Open::new(&self.files, &self.config)? {
                (open, stamp) if stamp == self.stamp => closed.insert(open),
                _ => return Err(Failure(Moved, "another server has written to it".into())),
            },
        };
        open.is_log_emptied = false;
        Ok(&mut open.writer.connection)
    }
}

impl Open {
    fn new(files: &Files, config: &StoreConfig) -> Result<(Self, i64), Failure> {
        let writer = Writer::open(files, config)?;
        let stamp = stamp(&writer.connection)?;
        // So that the main file has a stamp from the start. On a full disk it gets one later.
        writer.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)").ok();
        let main_stamp = main_stamp(files)?;
        Ok((Self { writer, ids: files.ids(), main_stamp, last_write: None, is_log_emptied: false }, stamp))
    }

    fn is_overwritten(&mut self, files: &Files, latest: i64) -> Result<bool, Failure> {
        let last_write = files.last_write()?;
        if self.last_write == Some(last_write) {
            return Ok(false);
        }
        let found = main_stamp(files)?;
        if !(self.main_stamp..=Some(latest)).contains(&found) {
            return Ok(true);
        }
        self.main_stamp = found;
        self.last_write = last_write.0.elapsed().is_ok_and(|age| age > CLOCK_STEP).then_some(last_write);
        Ok(false)
    }

    /// Makes our main file whole, wherever it is now, and leaves nothing that SQLite would apply to another in its place.
    fn empty_log(&mut self) -> Result<(), Failure> {
        let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
        if !self.is_log_emptied && self.writer.connection.query_row(checkpoint, [], |row| row.get::<_, bool>(0))? {
            return Err(Failure(Locked, "it has been deleted, moved or replaced, and is still being read".into()));
        }
        self.is_log_emptied = true;
        Ok(())
    }

    /// A deleted file lasts only while it is open, so this copies it. Returns the error that says so.
    fn rescue(&self, files: &Files, stamp: i64) -> Failure {
        let (copy, partial) = (files.beside(&format!("rescued-{stamp:x}")), files.beside("rescuing"));
        let write_copy = || -> Result<(), Failure> {
            create_private(&partial)?;
            self.writer.connection.backup(rusqlite::MAIN_DB, &partial, None::<fn(_)>)?;
            Ok(fs::rename(&partial, &copy)?)
        };
        let remedy = match if copy.exists() { Ok(()) } else { write_copy() } {
            Ok(()) => format!("all that was saved is in {copy:?}, and saving resumes once that is put in its place"),
            Err(Failure(_, cause)) => format!("saving resumes once it is back, and no copy could be made: {cause}"),
        };
        Failure(Moved, format!("it has been deleted, moved or replaced; {remedy}"))
    }
}

/// Who could read the file that has gone is not known.
fn create_private(path: &Path) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}

fn stamp(connection: &Connection) -> rusqlite::Result<i64> {
    connection.query_row("SELECT number FROM stamp", [], |row| row.get(0))
}

/// `None` if the main file has none.
fn main_stamp(files: &Files) -> Result<Option<i64>, Failure> {
    let connection = files.connect_to_main()?;
    // After half a checkpoint the header can count pages that are still in the log. Only this setting allows for it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, true)?;
    match stamp(&connection) {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::SystemIoFailure) => Err(error.into()),
        found => Ok(found.ok()),
    }
}

impl Drop for Custody {
    /// The log belongs to the file that was copied over, and SQLite would mix it into the new one.
    fn drop(&mut self) {
        if let Some(mut open) = self.open.take()
            && self.files.ids()[0] == open.ids[0]
            && open.is_overwritten(&self.files, self.stamp).unwrap_or(false)
        {
            open.writer.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).ok();
            drop(open);
            fs::rename(self.files.log(), self.files.beside(&format!("wal-{:x}", self.stamp))).ok();
        }
    }
}
