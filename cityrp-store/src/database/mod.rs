//! The seam between the store and its back ends. All SQL is below this module, and all of it is constant text.

#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::Path;
use std::time::Duration;

use cityrp_net::{Session, Var};

use crate::changes::Changes;
use crate::error::Failure;
use crate::{Migration, Misfit, RecordId, SavedRecord, StoreConfig, StoreError, StoreErrorKind};

/// `None` if there is no such record.
pub(crate) type Loaded = Result<Option<SavedRecord>, StoreError>;

/// Gives the next records to import, each with where it came from, and none at the end.
pub(crate) type Batches<'b> = &'b mut dyn FnMut() -> Result<Vec<(String, SavedRecord)>, Failure>;

/// Where a store keeps its records. Every call waits, and every read follows a save.
///
/// A database that servers share leases each record that it hands out, until that is released or lost.
pub(crate) trait Database: Debug + Send {
    /// Writes all of `changes` or none, and returns once they are on the disk. After a failure, `changes` holds what
    /// has to be given again.
    fn save(&mut self, changes: &mut Changes, world: Session) -> Result<(), StoreError>;

    /// `vars` are those that the server saves.
    fn load(&mut self, records: &[RecordId], vars: &[Var]) -> Vec<Loaded>;

    /// The records in the namespace of `prefix` whose keys start with its key, but for those of a world that is running.
    fn leftovers(&mut self, prefix: &RecordId, world: Session) -> Vec<Result<SavedRecord, StoreError>>;

    /// Runs those that it has not had, all or none. Returns the values that were set aside.
    fn migrate(&mut self, migrations: &[Migration]) -> Result<Vec<Misfit>, StoreError>;

    /// Adds records that have been through `history`, all or none.
    fn import(&mut self, history: &BTreeSet<String>, next: Batches<'_>) -> Result<(), StoreError>;

    /// How long a lease lasts, if the database is shared.
    fn lease(&self) -> Option<Duration> {
        None
    }

    /// Keeps the leases, as a save does too.
    fn renew(&mut self) {}

    /// Lets other servers have records whose changes are all saved.
    fn release(&mut self, _records: &[RecordId]) {}

    /// The leases that have been found lost since the last call.
    fn take_loss(&mut self) -> Option<Loss> {
        None
    }

    /// Releases everything. No call follows, but for `renew`.
    fn close(&mut self) {}
}

/// Records that the server may no longer write.
#[derive(Debug)]
pub(crate) struct Loss {
    pub(crate) records: BTreeSet<RecordId>,
    pub(crate) cause: StoreError,
}

/// A database for one who only reads.
pub(crate) trait Source: Debug + Send {
    fn record(&mut self, id: &RecordId) -> Loaded;

    /// Visits every record as of one save, by namespace and key, until `visit` returns `false`.
    fn scan(&mut self, visit: &mut dyn FnMut(Result<SavedRecord, StoreError>) -> bool) -> Result<(), StoreError>;

    fn history(&mut self) -> Result<BTreeSet<String>, StoreError>;
}

/// `id` tells this store from every other.
#[cfg_attr(not(feature = "postgres"), expect(unused_variables))]
pub(crate) fn open(
    place: &Path,
    config: &StoreConfig,
    id: u64,
    world: Session,
) -> Result<Box<dyn Database>, StoreError> {
    match url(place)? {
        #[cfg(feature = "postgres")]
        Some(url) => Ok(Box::new(postgres::Postgres::open(url, config, id, world)?)),
        _ => Ok(Box::new(sqlite::Sqlite::open(place, config)?)),
    }
}

pub(crate) fn open_source(place: &Path) -> Result<Box<dyn Source>, StoreError> {
    match url(place)? {
        #[cfg(feature = "postgres")]
        Some(url) => Ok(Box::new(postgres::PostgresSource::open(url)?)),
        _ => Ok(Box::new(sqlite::SqliteSource::open(place)?)),
    }
}

/// `None` for a file. What was meant as a URL is never taken for a file, since errors quote those, passwords and all.
fn url(place: &Path) -> Result<Option<&str>, StoreError> {
    let refuse = |why| Err(StoreError::new(StoreErrorKind::Misuse, format!("cannot open the database: {why}")));
    let text = place.to_string_lossy();
    // One letter is a drive.
    let has_scheme =
        text.split_once("://").is_some_and(|(scheme, _)| scheme.len() > 1 && !scheme.contains(['/', '\\']));
    match place.to_str().filter(|text| text.starts_with("postgres://") || text.starts_with("postgresql://")) {
        Some(url) if cfg!(feature = "postgres") => Ok(Some(url)),
        Some(_) => refuse("this program was built without the feature `postgres`"),
        None if has_scheme || ["postgres:", "postgresql:", "password="].iter().any(|sign| text.contains(sign)) => {
            refuse("it must be a file, or a URL that starts with postgres://")
        }
        None => Ok(None),
    }
}
