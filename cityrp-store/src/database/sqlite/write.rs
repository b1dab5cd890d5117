//! Saving changes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use cityrp_net::{Descriptor, Session};
use rusqlite::{Connection, OptionalExtension, Result, params};

use crate::RecordId;
use crate::changes::{ByName, Changes, VarChange};

pub(super) fn save(transaction: &Connection, changes: &Changes) -> Result<()> {
    // Deletions go first, since they may free the room that the rest needs.
    for (id, _) in changes.0.iter().filter(|(_, record)| record.is_deleted) {
        delete(transaction, id)?;
    }
    let mut codecs = HashMap::new();
    for (id, record) in &changes.0 {
        let Some(session) = record.session else { continue };
        let row = enter(transaction, id, session)?;
        for (ByName(var), VarChange { value, displaces }) in &record.vars {
            if *displaces {
                set_aside(transaction, row, var.name())?;
            }
            let Some(value) = value else {
                clear(transaction, row, var.name())?;
                continue;
            };
            // Every value of a var points at one descriptor, so its address will do for a key.
            let codec = match codecs.entry(std::ptr::from_ref(var.codec())) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(intern(transaction, var.codec())?),
            };
            put(transaction, row, var.name(), codec, value.as_bit_str().as_bytes())?;
        }
    }
    Ok(())
}

/// Creates the record if need be, and returns its row.
fn enter(connection: &Connection, id: &RecordId, session: Session) -> Result<i64> {
    let (process, world) = (session.process() as i64, session.world() as i64);
    let found: Option<(i64, i64, i64)> = connection
        .prepare_cached("SELECT id, process, world FROM records WHERE namespace = ?1 AND key = ?2")?
        .query_row([id.namespace(), id.key()], |row| row.try_into())
        .optional()?;
    let Some((row, last_process, last_world)) = found else {
        return connection
            .prepare_cached("INSERT INTO records (namespace, key, process, world) VALUES (?1, ?2, ?3, ?4)")?
            .insert(params![id.namespace(), id.key(), process, world]);
    };
    if (last_process, last_world) != (process, world) {
        let sql = "UPDATE records SET process = ?2, world = ?3 WHERE id = ?1";
        connection.prepare_cached(sql)?.execute([row, process, world])?;
    }
    Ok(row)
}

fn delete(connection: &Connection, id: &RecordId) -> Result<()> {
    let row: Option<i64> = connection
        .prepare_cached("DELETE FROM records WHERE namespace = ?1 AND key = ?2 RETURNING id")?
        .query_row([id.namespace(), id.key()], |row| row.get(0))
        .optional()?;
    connection.prepare_cached("DELETE FROM vars WHERE record = ?1")?.execute([row])?;
    connection.prepare_cached("DELETE FROM set_aside WHERE record = ?1")?.execute([row]).map(drop)
}

pub(super) fn intern(connection: &Connection, codec: &Descriptor) -> Result<i64> {
    let bytes = codec.to_bytes().expect("the codecs of vars and migrations have been checked");
    let bytes = [&bytes];
    let mut query = connection.prepare_cached("SELECT id FROM codecs WHERE descriptor = ?1")?;
    match query.query_row(bytes, |row| row.get(0)).optional()? {
        Some(id) => Ok(id),
        None => connection.prepare_cached("INSERT INTO codecs (descriptor) VALUES (?1)")?.insert(bytes),
    }
}

pub(super) fn put(connection: &Connection, record: i64, name: &str, codec: i64, bits: &[u8]) -> Result<()> {
    let sql = "INSERT INTO vars (record, name, codec, bits) VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET codec = ?3, bits = ?4";
    connection.prepare_cached(sql)?.execute(params![record, name, codec, bits]).map(drop)
}

pub(super) fn clear(connection: &Connection, record: i64, name: &str) -> Result<()> {
    let sql = "DELETE FROM vars WHERE record = ?1 AND name = ?2";
    connection.prepare_cached(sql)?.execute(params![record, name]).map(drop)
}

pub(super) fn set_aside(connection: &Connection, record: i64, name: &str) -> Result<()> {
    let sql = "INSERT INTO set_aside (record, name, codec, bits)
               SELECT record, name, codec, bits FROM vars WHERE record = ?1 AND name = ?2";
    connection.prepare_cached(sql)?.execute(params![record, name])?;
    clear(connection, record, name)
}
