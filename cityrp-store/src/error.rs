//! What can go wrong with a file or a binding.

use std::io;
use std::path::Path;

use cityrp_net::LifecycleError;
use rusqlite::ErrorCode;

/// Why a store could not do something. What was saved is as it was, and unsaved changes are kept for another try.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct StoreError {
    kind: StoreErrorKind,
    message: String,
}

/// The kinds of [`StoreError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoreErrorKind {
    /// The disk is full, or the file has reached [`max_bytes`](crate::StoreConfig::max_bytes).
    Full,
    /// Another store has the file open, or another program is writing to it.
    Locked,
    /// The file or its folder cannot be written.
    ReadOnly,
    /// The file is not a store.
    Foreign,
    /// A later release has written the file, in a format that this one does not know.
    NewerFormat,
    /// The file, or a value in it, is not as it was written.
    Damaged,
    /// The file could not be opened, read or written for another reason.
    Io,
    /// The record is bound to something else.
    InUse,
    /// The entity or player is gone.
    StaleHandle,
    /// The call is mistaken, whatever the file holds.
    Misuse,
    /// The file has been deleted, moved or replaced since it was opened.
    Moved,
}

impl StoreError {
    pub(crate) fn new(kind: StoreErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// What went wrong.
    pub fn kind(&self) -> StoreErrorKind {
        self.kind
    }

    pub(crate) fn stale(error: LifecycleError) -> Self {
        Self::new(StoreErrorKind::StaleHandle, error.to_string())
    }
}

/// An error that has yet to be told its file. It keeps SQLite's types out of the public API.
#[derive(Debug)]
pub(crate) struct Failure(pub(crate) StoreErrorKind, pub(crate) String);

pub(crate) const READ_ONLY: &str = "the file or its folder is read-only";
pub(crate) const FOREIGN: &str = "the file is not a cityrp store";
const FULL: &str = "the disk is full, or the file has reached its size limit";

impl Failure {
    pub(crate) fn during(self, action: impl std::fmt::Display, path: &Path) -> StoreError {
        StoreError::new(self.0, format!("cannot {action} {path:?}: {}", self.1))
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        use StoreErrorKind::*;
        // SQLite's words can quote the file.
        let words = error.to_string().escape_debug().to_string();
        let cannot_grow_index = |code| code == rusqlite::ffi::SQLITE_IOERR_SHMSIZE;
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self(Full, FULL.into()),
            _ if error.sqlite_error().is_some_and(|error| cannot_grow_index(error.extended_code.get())) => {
                Self(Full, FULL.into())
            }
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                Self(Locked, "another program has locked the file".into())
            }
            Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => Self(ReadOnly, READ_ONLY.into()),
            Some(ErrorCode::NotADatabase) => Self(Foreign, FOREIGN.into()),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::ConstraintViolation | ErrorCode::Unknown) | None => {
                Self(Damaged, format!("the file is damaged: {words}"))
            }
            Some(_) => Self(Io, words),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        match error.kind() {
            StorageFull | QuotaExceeded => Self(StoreErrorKind::Full, FULL.into()),
            PermissionDenied | ReadOnlyFilesystem => Self(StoreErrorKind::ReadOnly, format!("{READ_ONLY}: {error}")),
            _ => Self(StoreErrorKind::Io, error.to_string()),
        }
    }
}
