//! The files that make up a database, and connecting to them.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::failure::FOREIGN;
use crate::StoreErrorKind::Foreign;
use crate::error::Failure;

/// SQLite would take a file of one byte for an empty database, and overwrite it.
const SMALLEST_DATABASE: u64 = 512;

/// A database that exists, by a path that has no links and is never one of SQLite's special names.
#[derive(Clone, Debug)]
pub(super) struct Files(PathBuf);

/// Which file a name leads to, whatever that holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FileId(u64, u64);

impl Files {
    pub(super) fn find(path: &Path) -> Result<Self, Failure> {
        let path = path.canonicalize()?;
        let file = path.metadata()?;
        if !file.is_file() || (1..SMALLEST_DATABASE).contains(&file.len()) {
            return Err(Failure(Foreign, FOREIGN.into()));
        }
        Ok(Self(path))
    }

    pub(super) fn main(&self) -> &Path {
        &self.0
    }

    /// The write-ahead log. It is there for as long as any program has the database open, and after a crash.
    pub(super) fn log(&self) -> PathBuf {
        self.beside("wal")
    }

    /// The log's index, which SQLite can always build again.
    pub(super) fn index(&self) -> PathBuf {
        self.beside("shm")
    }

    pub(super) fn beside(&self, suffix: &str) -> PathBuf {
        let mut path = self.0.clone().into_os_string();
        path.push(format!("-{suffix}"));
        path.into()
    }

    /// Those of the main file, the log and its index.
    pub(super) fn ids(&self) -> [Option<FileId>; 3] {
        [self.main(), &self.log(), &self.index()].map(|path| path.metadata().ok().as_ref().map(FileId::of))
    }

    /// When the main file was last written, and its size.
    pub(super) fn last_write(&self) -> Result<(SystemTime, u64), Failure> {
        let file = self.0.metadata()?;
        Ok((file.modified()?, file.len()))
    }

    pub(super) fn connect(&self, access: OpenFlags, timeout: Duration) -> rusqlite::Result<Connection> {
        let connection = Connection::open_with_flags(&self.0, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(timeout)?;
        distrust(connection)
    }

    /// Reads the main file alone: it takes no lock, ignores the log, and creates nothing.
    pub(super) fn connect_to_main(&self) -> rusqlite::Result<Connection> {
        let path = percent_encode(self.0.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        distrust(Connection::open_with_flags(format!("file:{path}?immutable=1"), flags)?)
    }
}

/// A file does not get to run code.
pub(super) fn distrust(connection: Connection) -> rusqlite::Result<Connection> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    Ok(connection)
}

impl FileId {
    #[cfg(unix)]
    fn of(file: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self(file.dev(), file.ino())
    }

    /// On Windows SQLite opens its files without `FILE_SHARE_DELETE`, so their names cannot pass to others.
    #[cfg(not(unix))]
    fn of(_: &Metadata) -> Self {
        Self(0, 0)
    }
}
