//! Running migrations.

use rusqlite::{Connection, OptionalExtension, params};

use super::read::Decoder;
use super::write;
use crate::error::Failure;
use crate::migration::Outcome;
use crate::{Migration, Misfit, RecordId};

pub(super) fn run_all(transaction: &Connection, migrations: &[Migration]) -> Result<Vec<Misfit>, Failure> {
    let mut misfits = Vec::new();
    for migration in migrations {
        if transaction.execute("INSERT OR IGNORE INTO migrations (name) VALUES (?1)", [&migration.name])? == 1 {
            run(transaction, migration, &mut misfits)?;
        }
    }
    Ok(misfits)
}

fn run(connection: &Connection, migration: &Migration, misfits: &mut Vec<Misfit>) -> Result<(), Failure> {
    let var = &migration.var;
    let mut decoder = Decoder::new(connection);
    // The scan is of `records`, which stays as it is while `vars` changes.
    let mut records = connection.prepare("SELECT id, namespace, key FROM records")?;
    let mut value_of = connection.prepare("SELECT codec, bits FROM vars WHERE record = ?1 AND name = ?2")?;
    for record in records.query_map([], |row| <(i64, String, String)>::try_from(row))? {
        let (row, namespace, key) = record?;
        let found = value_of.query_row(params![row, var], |row| <(i64, Vec<u8>)>::try_from(row)).optional()?;
        let Some((codec, bytes)) = found else { continue };
        let old = decoder.value(var, codec, &bytes)?;
        let is_name_taken = migration.new_name().map_or(Ok(false), |to| value_of.exists(params![row, to]))?;
        match migration.apply(RecordId::new(namespace, key), old.as_ref(), is_name_taken) {
            Outcome::Move(to) => {
                write::put(connection, row, to, codec, &bytes)?;
                write::clear(connection, row, var)?;
            }
            Outcome::Put(codec, bits) => {
                write::put(connection, row, var, write::intern(connection, codec)?, bits.as_bit_str().as_bytes())?;
            }
            Outcome::Clear => write::clear(connection, row, var)?,
            Outcome::SetAside(misfit) => {
                write::set_aside(connection, row, var)?;
                misfits.push(misfit);
            }
        }
    }
    Ok(())
}
