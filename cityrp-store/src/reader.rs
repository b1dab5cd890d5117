//! Reading a store with no schema.

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use std::path::Path;

use crate::database::{self, Source};
use crate::{RecordId, SavedRecord, StoreError};

/// Reads a store with no schema, even while servers have it open. Its calls wait.
#[derive(Debug)]
pub struct Reader(AssertUnwindSafe<Box<dyn Source>>);

impl Reader {
    /// Opens a file or a `postgres://` URL that a [`Store`](crate::Store) has used.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        database::open_source(path.as_ref()).map(AssertUnwindSafe).map(Self)
    }

    /// One record, as of the last save.
    pub fn record(&mut self, id: &RecordId) -> Result<Option<SavedRecord>, StoreError> {
        self.0.record(id)
    }

    /// Visits every record by namespace and key, all as of one save, until `visit` fails.
    ///
    /// A damaged record is visited as an error, so that the others can still be had. It works from a temporary copy, so
    /// a slow `visit` holds no server up.
    pub fn for_each<E: From<StoreError>>(
        &mut self,
        mut visit: impl FnMut(Result<SavedRecord, StoreError>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut outcome = Ok(());
        self.0.scan(&mut |record| {
            outcome = visit(record);
            outcome.is_ok()
        })?;
        outcome
    }

    /// The names of the migrations that the records have been through.
    pub fn migrations(&mut self) -> Result<BTreeSet<String>, StoreError> {
        self.0.history()
    }
}
