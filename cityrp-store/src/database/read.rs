//! Reading records.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cityrp_net::{Descriptor, Session};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row, params};

use super::{Database, open};
use crate::error::{FOREIGN, Failure};
use crate::{RecordId, SavedRecord, SavedValue, StoreConfig, StoreError, StoreErrorKind};

/// Turns rows into values. It remembers codecs by their number, so it must not outlive a rollback.
pub(super) struct Decoder<'c> {
    connection: &'c Connection,
    codecs: HashMap<i64, Option<Arc<Descriptor>>>,
}

/// A row of `records`.
struct Header {
    row: i64,
    id: RecordId,
    session: Session,
}

fn header(row: &Row<'_>) -> rusqlite::Result<Header> {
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
        let mut record = SavedRecord { id, session, values: Vec::new(), set_aside: Vec::new() };
        for (name, value) in self.values("SELECT name, codec, bits FROM vars WHERE record = ?1 ORDER BY name", row)? {
            let damaged = || Failure(StoreErrorKind::Damaged, format!("the value of {name:?} is damaged"));
            record.values.push(value.ok_or_else(damaged)?);
        }
        // A migration sets damaged values aside too, and they must not stand in the way of a load.
        let set_aside = self.values("SELECT name, codec, bits FROM set_aside WHERE record = ?1 ORDER BY id", row)?;
        record.set_aside.extend(set_aside.into_iter().filter_map(|(_, value)| value));
        Ok(record)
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

    fn record_in(&mut self, path: &Path, header: Header) -> Result<SavedRecord, StoreError> {
        let id = header.id.clone();
        self.record(header).map_err(|failure| failure.during(format_args!("read record {id} from"), path))
    }

    fn find(&mut self, path: &Path, id: &RecordId) -> Result<Option<SavedRecord>, StoreError> {
        let sql = "SELECT id, namespace, key, process, world FROM records WHERE namespace = ?1 AND key = ?2";
        let found = self
            .connection
            .prepare_cached(sql)
            .and_then(|mut query| query.query_row([id.namespace(), id.key()], header).optional())
            .map_err(|error| Failure::from(error).during(format_args!("read record {id} from"), path))?;
        found.map(|header| self.record_in(path, header)).transpose()
    }
}

impl Database {
    pub(crate) fn load(&self, id: &RecordId) -> Result<Option<SavedRecord>, StoreError> {
        Decoder::new(&self.connection).find(&self.path, id)
    }

    /// The records in the namespace of `prefix` whose keys start with its key, but for those of the `current` world.
    pub(crate) fn leftovers(&self, prefix: &RecordId, current: Session) -> Vec<Result<SavedRecord, StoreError>> {
        let (mut decoder, mut found) = (Decoder::new(&self.connection), Vec::new());
        let mut search = || -> Result<(), Failure> {
            let mut query = self.connection.prepare_cached(
                "SELECT id, namespace, key, process, world FROM records WHERE namespace = ?1 AND key >= ?2 ORDER BY key",
            )?;
            for header in query.query_map(params![prefix.namespace(), prefix.key()], header)? {
                match header? {
                    header if !header.id.key().starts_with(prefix.key()) => break,
                    header if header.session == current => {}
                    header => found.push(decoder.record_in(&self.path, header)),
                }
            }
            Ok(())
        };
        if let Err(failure) = search() {
            found.push(Err(failure.during("search", &self.path)));
        }
        found
    }
}

/// Reads a store's file with no schema, even while a server has it open. Its calls wait for the disk.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    connection: Connection,
}

impl Reader {
    /// Opens a file that a [`Store`](crate::Store) has made.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = path.as_ref();
        let connect = || {
            let timeout = StoreConfig::default().lock_timeout;
            let (connection, _) = open::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY, timeout)?;
            match open::is_initialised(&connection)? {
                true => Ok(Self { path: path.into(), connection }),
                false => Err(Failure(StoreErrorKind::Foreign, FOREIGN.into())),
            }
        };
        connect().map_err(|failure| failure.during("open", path))
    }

    /// One record, as of the last save.
    pub fn record(&mut self, id: &RecordId) -> Result<Option<SavedRecord>, StoreError> {
        let snapshot =
            self.connection.transaction().map_err(|error| Failure::from(error).during("read", &self.path))?;
        Decoder::new(&snapshot).find(&self.path, id)
    }

    /// Visits every record by namespace and key, all as of one save, until `visit` fails.
    ///
    /// A damaged record is visited as an error, so that the others can still be had.
    pub fn for_each<E: From<StoreError>>(
        &mut self,
        mut visit: impl FnMut(Result<SavedRecord, StoreError>) -> Result<(), E>,
    ) -> Result<(), E> {
        let unreadable = |error| Failure::from(error).during("read", &self.path);
        let snapshot = self.connection.transaction().map_err(unreadable)?;
        let sql = "SELECT id, namespace, key, process, world FROM records ORDER BY namespace, key";
        let (mut query, mut decoder) = (snapshot.prepare(sql).map_err(unreadable)?, Decoder::new(&snapshot));
        for header in query.query_map([], header).map_err(unreadable)? {
            visit(decoder.record_in(&self.path, header.map_err(unreadable)?))?;
        }
        Ok(())
    }
}
