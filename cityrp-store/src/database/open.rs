//! Making sure that a file is ours, and ours alone, before anything is written to it.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::Database;
use crate::StoreErrorKind::{Foreign, Io, Locked, NewerFormat, ReadOnly};
use crate::error::{FOREIGN, Failure, READ_ONLY};
use crate::{StoreConfig, StoreError};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"CtRP");
const FORMAT: i32 = 1;
/// SQLite would take a file of one byte for an empty database, and overwrite it.
const SMALLEST_DATABASE: u64 = 512;

impl Database {
    pub(crate) fn open(path: &Path, config: &StoreConfig) -> Result<Self, StoreError> {
        Self::try_open(path, config).map_err(|failure| failure.during("open", path))
    }

    fn try_open(path: &Path, config: &StoreConfig) -> Result<Self, Failure> {
        match path.metadata() {
            // The superuser could write it all the same, against the wish of whoever marked it.
            Ok(file) if file.is_file() && file.permissions().readonly() => {
                return Err(Failure(ReadOnly, READ_ONLY.into()));
            }
            // SQLite does not say why it cannot create a file.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                drop(File::options().create(true).append(true).open(path)?)
            }
            _ => {}
        }
        let (mut connection, real_path) = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE, config.lock_timeout)?;
        is_initialised(&connection)?;
        if connection.is_readonly(rusqlite::MAIN_DB)? {
            return Err(Failure(ReadOnly, READ_ONLY.into()));
        }
        let lock = lock(real_path)?;

        let mode: String = connection.pragma_update_and_check(None, "journal_mode", "wal", |row| row.get(0))?;
        if mode != "wal" {
            return Err(Failure(Io, "its file system cannot hold a write-ahead log".into()));
        }
        // A commit has to outlast a power cut, on macOS too.
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if !is_initialised(&transaction)? {
            transaction.execute_batch(include_str!("format-1.sql"))?;
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", FORMAT)?;
        }
        transaction.commit()?;
        if let Some(max_bytes) = config.max_bytes {
            let page_bytes: u32 = connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
            let pages = (max_bytes / u64::from(page_bytes)).clamp(1, u64::from(u32::MAX - 1)) as i64;
            connection.pragma_update_and_check(None, "max_page_count", pages, |_| Ok(()))?;
        }
        Ok(Self { path: path.into(), connection, _lock: lock })
    }
}

/// Opens a file that exists. The path that it returns has no links, and is never one of SQLite's special names.
pub(super) fn connect(path: &Path, access: OpenFlags, timeout: Duration) -> Result<(Connection, PathBuf), Failure> {
    let real_path = path.canonicalize()?;
    let file = real_path.metadata()?;
    if !file.is_file() || (1..SMALLEST_DATABASE).contains(&file.len()) {
        return Err(Failure(Foreign, FOREIGN.into()));
    }
    let connection = Connection::open_with_flags(&real_path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(timeout)?;
    // A file does not get to run code.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    Ok((connection, real_path))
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

/// Two servers would each write over what the other holds in memory. SQLite's own exclusive mode would keep readers
/// out too, so the lock is on a file beside it. The system frees it when the process dies.
fn lock(database: PathBuf) -> Result<File, Failure> {
    let mut path = database.into_os_string();
    path.push("-lock");
    let file = File::options().create(true).append(true).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Failure(Locked, "another server has locked the file".into())),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
