//! Running migrations.

use rusqlite::{Connection, OptionalExtension, params};

use super::read::Decoder;
use super::{Database, write};
use crate::error::Failure;
use crate::migration::Step;
use crate::{Migration, Misfit, RecordId, SavedValue, StoreError};

impl Database {
    /// Runs those that the file has not had, all or none. Returns the values that were set aside.
    pub(crate) fn migrate(&mut self, migrations: &[Migration]) -> Result<Vec<Misfit>, StoreError> {
        let run_all = |transaction: &Connection| {
            let mut misfits = Vec::new();
            for migration in migrations {
                if transaction.execute("INSERT OR IGNORE INTO migrations (name) VALUES (?1)", [&migration.name])? == 1 {
                    run(transaction, migration, &mut misfits)?;
                }
            }
            Ok(misfits)
        };
        self.write(run_all).map_err(|failure| failure.during("migrate", &self.path))
    }
}

fn run(connection: &Connection, migration: &Migration, misfits: &mut Vec<Misfit>) -> Result<(), Failure> {
    let Migration { name, var, step } = migration;
    let new_codec = match step {
        Step::Rename(_) => 0,
        Step::Convert(conversion) => write::intern(connection, &conversion.codec)?,
    };
    let mut decoder = Decoder::new(connection);
    // The scan is of `records`, which stays as it is while `vars` changes.
    let mut records = connection.prepare("SELECT id, namespace, key FROM records")?;
    let mut value_of = connection.prepare("SELECT codec, bits FROM vars WHERE record = ?1 AND name = ?2")?;
    for record in records.query_map([], |row| <(i64, String, String)>::try_from(row))? {
        let (row, namespace, key) = record?;
        let found = value_of.query_row(params![row, var], |row| <(i64, Vec<u8>)>::try_from(row)).optional()?;
        let Some((codec, bytes)) = found else { continue };
        let old = decoder.value(var, codec, &bytes)?.as_ref().map(SavedValue::value);
        let outcome = match (step, &old) {
            (Step::Rename(to), _) if value_of.exists(params![row, to])? => Err(format!("the record has {to:?} too")),
            (Step::Rename(to), _) => {
                write::put(connection, row, to, codec, &bytes)?;
                Ok(None)
            }
            (Step::Convert(conversion), Some(old)) => conversion.apply(old.clone()),
            (Step::Convert(_), None) => Err("the value is damaged".into()),
        };
        match outcome {
            Ok(Some(bits)) => write::put(connection, row, var, new_codec, bits.as_bit_str().as_bytes())?,
            Ok(None) => write::clear(connection, row, var)?,
            Err(cause) => {
                write::set_aside(connection, row, var)?;
                let (record, cause) = (RecordId::new(namespace, key), format!("migration {name:?}: {cause}"));
                misfits.push(Misfit { record, var: var.clone(), value: old.unwrap_or_default(), cause });
            }
        }
    }
    Ok(())
}
