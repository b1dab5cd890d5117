//! The file. All SQL is in this module, and all of it is constant text.

mod custody;
mod files;
mod lock;
mod migrate;
mod open;
mod read;
mod reader;
mod write;

pub(crate) use self::custody::Database;
pub use self::reader::Reader;
