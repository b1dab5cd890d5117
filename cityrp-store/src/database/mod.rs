//! The file. All SQL is in this module, and all of it is constant text.

mod migrate;
mod open;
mod read;
mod write;

use std::fs::File;
use std::path::PathBuf;

use rusqlite::Connection;

pub use self::read::Reader;

/// The only writer of a file.
#[derive(Debug)]
pub(crate) struct Database {
    path: PathBuf,
    connection: Connection,
    /// Declared after the connection, so that it is held until that has closed.
    _lock: File,
}
