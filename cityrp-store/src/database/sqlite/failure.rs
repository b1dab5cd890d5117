//! What SQLite's and the system's errors mean to a store.

use std::io;

use rusqlite::ErrorCode;

use crate::StoreErrorKind;
use crate::error::Failure;

pub(super) const READ_ONLY: &str = "the file or its folder is read-only";
pub(super) const FOREIGN: &str = "the file is not a cityrp store";
const FULL: &str = "the disk is full, or the file has reached its size limit";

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
