//! Adding records that come from another store.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::Path;

use cityrp_net::Session;

use crate::error::Failure;
use crate::{RecordId, SavedRecord, StoreConfig, StoreError, StoreErrorKind, database};

const BATCH: usize = 1000;

/// Adds records to a file or a `postgres://` URL, all or none, and returns how many. The store is created if need be.
///
/// Each record comes with where it is from, such as a line, which an error about it names. None may be in the store
/// already. `migrations` are [those that they have been through](crate::Reader::migrations): the store must have had
/// the same, or else have no records, and then it takes them on.
pub fn import<E: From<StoreError>>(
    path: impl AsRef<Path>,
    migrations: &BTreeSet<String>,
    records: impl IntoIterator<Item = Result<(impl Display, SavedRecord), E>>,
) -> Result<u64, E> {
    let session = Session::start();
    let mut database = database::open(path.as_ref(), &StoreConfig::default(), session.world(), session)?;
    let (mut records, mut count, mut refusal) = (records.into_iter().fuse(), 0, None);
    let imported = database.import(migrations, &mut || {
        let batch = records.by_ref().take(BATCH).map(|item| item.map(|(origin, record)| (origin.to_string(), record)));
        batch.collect::<Result<Vec<_>, E>>().inspect(|batch| count += batch.len() as u64).map_err(|error| {
            refusal = Some(error);
            Failure(StoreErrorKind::Misuse, "the records could not be read".into())
        })
    });
    database.close();
    refusal.map_or(imported.map(|()| count).map_err(E::from), Err)
}

/// Records that missed a migration would never get it, and those that are ahead would get it twice.
pub(crate) fn check_history(
    imported: &BTreeSet<String>,
    own: &BTreeSet<String>,
    has_records: bool,
) -> Result<(), Failure> {
    let cause = match (own.difference(imported).next(), imported.difference(own).next()) {
        (Some(name), _) => format!("it has had migration {name:?}, and the new records have not"),
        (_, Some(name)) if has_records => format!("the new records have had migration {name:?}, and its own have not"),
        _ => return Ok(()),
    };
    Err(Failure(StoreErrorKind::Misuse, cause))
}

pub(crate) fn duplicate(origin: &str, id: &RecordId) -> Failure {
    Failure(StoreErrorKind::InUse, format!("{origin}: record {id} is in the store already, or comes twice"))
}
