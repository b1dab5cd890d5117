//! Making sure that a file is ours, and ours alone, before anything is written to it.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::failure::{FOREIGN, READ_ONLY};
use super::files::Files;
use super::lock::{ANOTHER_SERVER, Lock};
use crate::StoreConfig;
use crate::StoreErrorKind::{Foreign, Io, Locked, NewerFormat, ReadOnly};
use crate::error::Failure;

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"CtRP");
const FORMAT: i32 = 1;
/// Twice the size at which SQLite empties the log. Only a reader that stays can make it larger, and then not for good.
const LOG_BYTES: i64 = 8 << 20;

/// The only connection that a store has to a file.
#[derive(Debug)]
pub(super) struct Writer {
    pub(super) connection: Connection,
    /// Declared after the connection, so that they are held until that has closed.
    _locks: (Lock, Option<Lock>),
}

/// Creates an empty file if there is none.
pub(super) fn find_or_create(path: &Path) -> Result<Files, Failure> {
    match path.metadata() {
        // The superuser could write it all the same, against the wish of whoever marked it.
        Ok(file) if file.is_file() && file.permissions().readonly() => return Err(Failure(ReadOnly, READ_ONLY.into())),
        // SQLite does not say why it cannot create a file.
        Err(error) if error.kind() == ErrorKind::NotFound => {
            drop(File::options().create(true).append(true).open(path)?)
        }
        _ => {}
    }
    Files::find(path)
}

impl Writer {
    pub(super) fn open(files: &Files, config: &StoreConfig) -> Result<Self, Failure> {
        let mut connection = connect(files, config)?;
        let lock = Lock::lock_file(files, config.lock_timeout)?;
        let log_lock = match prepare(&mut connection, files, config) {
            Err(Failure(ReadOnly, _)) if files.index().exists() => {
                drop(connection);
                remove_what_a_reader_left(files)?;
                connection = connect(files, config)?;
                prepare(&mut connection, files, config)?
            }
            prepared => prepared?,
        };
        Ok(Self { connection, _locks: (lock, log_lock) })
    }
}

fn connect(files: &Files, config: &StoreConfig) -> Result<Connection, Failure> {
    let connect = || files.connect(OpenFlags::SQLITE_OPEN_READ_WRITE, config.lock_timeout);
    let connection = connect()?;
    if connection.is_readonly(rusqlite::MAIN_DB)? {
        return Err(Failure(ReadOnly, READ_ONLY.into()));
    }
    // Whoever has the file open with no log beside it has another name for it, or has had the log deleted. No lock
    // beside the file shows them, but SQLite's on the file itself does.
    if files.ids().contains(&None) {
        let alone = connect()?;
        alone.pragma_update(None, "locking_mode", "exclusive")?;
        is_initialised(&alone).map_err(|failure| match failure {
            Failure(Locked, _) => Failure(Locked, format!("{ANOTHER_SERVER}, or another program has")),
            other => other,
        })?;
    }
    is_initialised(&connection)?;
    Ok(connection)
}

/// Returns the lock on the log.
fn prepare(connection: &mut Connection, files: &Files, config: &StoreConfig) -> Result<Option<Lock>, Failure> {
    let mode: String = connection.pragma_update_and_check(None, "journal_mode", "wal", |row| row.get(0))?;
    if mode != "wal" {
        return Err(Failure(Io, "its file system cannot hold a write-ahead log".into()));
    }
    // A commit has to outlast a power cut, on macOS too.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    connection.pragma_update_and_check(None, "journal_size_limit", LOG_BYTES, |_| Ok(()))?;
    // The first read in this mode creates the log.
    is_initialised(connection)?;
    let log_lock = Lock::log(files)?;

    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if !is_initialised(&transaction)? {
        transaction.execute_batch(include_str!("format-1.sql"))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    transaction.execute_batch(include_str!("stamp.sql"))?;
    transaction.commit()?;
    if let Some(max_bytes) = config.max_bytes {
        let page_bytes: u32 = connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
        let pages = (max_bytes / u64::from(page_bytes)).clamp(1, u64::from(u32::MAX - 1)) as i64;
        connection.pragma_update_and_check(None, "max_page_count", pages, |_| Ok(()))?;
    }
    Ok(log_lock)
}

/// SQLite makes a log and an index even to read, and leaves them. Those of another user cannot be written.
fn remove_what_a_reader_left(files: &Files) -> Result<(), Failure> {
    let _no_server = Lock::log(files)?;
    let empty_log = (files.log().metadata()?.len() == 0).then(|| files.log());
    [files.index()].into_iter().chain(empty_log).try_for_each(|path| {
        fs::remove_file(&path).map_err(|error| Failure(ReadOnly, format!("{path:?} is read-only, and stays: {error}")))
    })
}

/// `false` for a database with nothing in it, and an error for one that this release must leave alone.
pub(super) fn is_initialised(connection: &Connection) -> Result<bool, Failure> {
    let identity: (i32, i32, i64) = connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    match identity {
        (0, 0, 0) => Ok(false),
        (APPLICATION_ID, FORMAT, _) => Ok(true),
        (APPLICATION_ID, format, _) if format > FORMAT => {
            Err(Failure(NewerFormat, format!("it has format {format}, and this release reads up to format {FORMAT}")))
        }
        _ => Err(Failure(Foreign, FOREIGN.into())),
    }
}
