//! Importing records.

use std::collections::BTreeSet;

use rusqlite::{Connection, params};

use super::{read, write};
use crate::SavedRecord;
use crate::database::Batches;
use crate::error::Failure;
use crate::import::{check_history, duplicate};

pub(super) fn run(transaction: &Connection, history: &BTreeSet<String>, next: Batches<'_>) -> Result<(), Failure> {
    let has_records = transaction.prepare("SELECT id FROM records")?.exists([])?;
    check_history(history, &read::history(transaction)?, has_records)?;
    for name in history {
        transaction.execute("INSERT OR IGNORE INTO migrations (name) VALUES (?1)", [name])?;
    }
    loop {
        let batch = next()?;
        if batch.is_empty() {
            return Ok(());
        }
        batch.iter().try_for_each(|(origin, record)| add(transaction, origin, record))?;
    }
}

fn add(transaction: &Connection, origin: &str, record: &SavedRecord) -> Result<(), Failure> {
    let SavedRecord { id, session, values, set_aside } = record;
    let sql = "INSERT OR IGNORE INTO records (namespace, key, process, world) VALUES (?1, ?2, ?3, ?4)";
    let header = params![id.namespace(), id.key(), session.process() as i64, session.world() as i64];
    if transaction.prepare_cached(sql)?.execute(header)? == 0 {
        return Err(duplicate(origin, id));
    }
    let row = transaction.last_insert_rowid();
    for value in values {
        write::put(transaction, row, value.name(), write::intern(transaction, value.codec())?, value.as_bytes())?;
    }
    for value in set_aside {
        let codec = write::intern(transaction, value.codec())?;
        let sql = "INSERT INTO set_aside (record, name, codec, bits) VALUES (?1, ?2, ?3, ?4)";
        transaction.prepare_cached(sql)?.execute(params![row, value.name(), codec, value.as_bytes()])?;
    }
    Ok(())
}
