//! Reading records.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use cityrp_net::{Descriptor, Session};
use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::error::Failure;
use crate::{RecordId, SavedRecord, SavedValue, StoreError};

/// Turns rows into values. It remembers codecs by their number, so it must not outlive a rollback.
pub(super) struct Decoder<'c> {
    connection: &'c Connection,
    codecs: HashMap<i64, Option<Arc<Descriptor>>>,
}

/// A row of `records`.
pub(super) struct Header {
    row: i64,
    id: RecordId,
    session: Session,
}

pub(super) fn header(row: &Row<'_>) -> rusqlite::Result<Header> {
    let (row, namespace, key, process, world): (i64, String, String, i64, i64) = row.try_into()?;
    Ok(Header { row, id: RecordId::new(namespace, key), session: Session::new(process as u64, world as u64) })
}

impl<'c> Decoder<'c> {
    pub(super) fn new(connection: &'c Connection) -> Self {
        Self { connection, codecs: HashMap::new() }
    }

    /// `None` if the value or its codec is damaged.
    pub(super) fn value(&mut self, name: &str, codec: i64, bytes: &[u8]) -> Result<Option<SavedValue>, Failure> {
        if !self.codecs.contains_key(&codec) {
            let mut query = self.connection.prepare_cached("SELECT descriptor FROM codecs WHERE id = ?1")?;
            let bytes: Option<Vec<u8>> = query.query_row([codec], |row| row.get(0)).optional()?;
            self.codecs.insert(codec, bytes.and_then(|bytes| Descriptor::from_bytes(&bytes).ok()).map(Arc::new));
        }
        Ok(self.codecs[&codec].clone().and_then(|codec| SavedValue::parse(name, codec, bytes)))
    }

    fn record(&mut self, Header { row, id, session }: Header) -> Result<SavedRecord, Failure> {
        let values = self.values("SELECT name, codec, bits FROM vars WHERE record = ?1 ORDER BY name", row)?;
        let set_aside = self.values("SELECT name, codec, bits FROM set_aside WHERE record = ?1 ORDER BY id", row)?;
        SavedRecord::from_rows(id, session, values, set_aside)
    }

    fn values(&mut self, sql: &str, record: i64) -> Result<Vec<(String, Option<SavedValue>)>, Failure> {
        let mut query = self.connection.prepare_cached(sql)?;
        let rows = query.query_map([record], |row| <(String, i64, Vec<u8>)>::try_from(row))?;
        rows.map(|row| {
            let (name, codec, bytes) = row?;
            self.value(&name, codec, &bytes).map(|value| (name, value))
        })
        .collect()
    }

    pub(super) fn record_in(&mut self, path: &Path, header: Header) -> Result<SavedRecord, StoreError> {
        let id = header.id.clone();
        self.record(header).map_err(|failure| failure.reading(&id, path))
    }

    pub(super) fn find(&mut self, path: &Path, id: &RecordId) -> Result<Option<SavedRecord>, StoreError> {
        let sql = "SELECT id, namespace, key, process, world FROM records WHERE namespace = ?1 AND key = ?2";
        let found = self
            .connection
            .prepare_cached(sql)
            .and_then(|mut query| query.query_row([id.namespace(), id.key()], header).optional())
            .map_err(|error| Failure::from(error).reading(id, path))?;
        found.map(|header| self.record_in(path, header)).transpose()
    }

    /// Adds to `found` the records under `prefix` that were last bound in a world other than `current`.
    pub(super) fn search(
        &mut self,
        path: &Path,
        prefix: &RecordId,
        current: Session,
        found: &mut Vec<Result<SavedRecord, StoreError>>,
    ) -> Result<(), Failure> {
        let mut query = self.connection.prepare_cached(
            "SELECT id, namespace, key, process, world FROM records WHERE namespace = ?1 AND key >= ?2 ORDER BY key",
        )?;
        for header in query.query_map(params![prefix.namespace(), prefix.key()], header)? {
            match header? {
                header if !header.id.key().starts_with(prefix.key()) => break,
                header if header.session == current => {}
                header => found.push(self.record_in(path, header)),
            }
        }
        Ok(())
    }
}

pub(super) fn history(connection: &Connection) -> Result<BTreeSet<String>, Failure> {
    let mut query = connection.prepare("SELECT name FROM migrations")?;
    Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}
