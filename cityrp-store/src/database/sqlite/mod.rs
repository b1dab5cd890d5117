//! One file, for one server.

mod custody;
mod failure;
mod files;
mod import;
mod lock;
mod migrate;
mod open;
mod read;
mod source;
mod write;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cityrp_net::{Session, Var};

use self::custody::Custody;
use self::read::Decoder;
pub(super) use self::source::SqliteSource;
use super::{Batches, Database, Loaded};
use crate::changes::Changes;
use crate::error::Failure;
use crate::{Migration, Misfit, RecordId, SavedRecord, StoreConfig, StoreError};

#[derive(Debug)]
pub(super) struct Sqlite {
    /// As the user gave it.
    path: PathBuf,
    file: Custody,
}

impl Sqlite {
    pub(super) fn open(path: &Path, config: &StoreConfig) -> Result<Self, StoreError> {
        let file = Custody::take(path, config).map_err(|failure| failure.during("open", path))?;
        Ok(Self { path: path.into(), file })
    }
}

impl Database for Sqlite {
    fn save(&mut self, changes: &mut Changes, _: Session) -> Result<(), StoreError> {
        let saved = match changes.is_empty() {
            true => self.file.connection().map(drop),
            false => self.file.write(|transaction| Ok(write::save(transaction, changes)?)),
        };
        saved.map_err(|failure| failure.during("save to", &self.path))
    }

    fn load(&mut self, records: &[RecordId], _: &[Var]) -> Vec<Loaded> {
        let mut decoder = self.file.connection().map(|connection| Decoder::new(connection));
        let load = |id| match &mut decoder {
            Ok(decoder) => decoder.find(&self.path, id),
            Err(failure) => Err(failure.clone().reading(id, &self.path)),
        };
        records.iter().map(load).collect()
    }

    fn leftovers(&mut self, prefix: &RecordId, world: Session) -> Vec<Result<SavedRecord, StoreError>> {
        let mut found = Vec::new();
        let search = |connection: &mut _| Decoder::new(connection).search(&self.path, prefix, world, &mut found);
        if let Err(failure) = self.file.connection().and_then(search) {
            found.push(Err(failure.during("search", &self.path)));
        }
        found
    }

    fn migrate(&mut self, migrations: &[Migration]) -> Result<Vec<Misfit>, StoreError> {
        let migrated = self.file.write(|transaction| migrate::run_all(transaction, migrations));
        migrated.map_err(|failure| failure.during("migrate", &self.path))
    }

    fn import(&mut self, history: &BTreeSet<String>, next: Batches<'_>) -> Result<(), StoreError> {
        let imported = self.file.write(|transaction| import::run(transaction, history, next));
        imported.map_err(|failure: Failure| failure.during("import into", &self.path))
    }
}
