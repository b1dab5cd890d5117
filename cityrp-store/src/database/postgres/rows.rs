//! Records and names as rows, and back.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use cityrp_net::{Descriptor, Session};
use postgres::Row;

use super::link::{Link, parameters};
use crate::StoreErrorKind::Damaged;
use crate::error::Failure;
use crate::{RecordId, SavedRecord, SavedValue};

/// The most records in one statement, so that none comes near its deadline.
pub(super) const CHUNK: usize = 2000;

pub(super) fn bytes(text: &str) -> Vec<u8> {
    text.as_bytes().into()
}

pub(super) fn text(bytes: Vec<u8>) -> Result<String, Failure> {
    String::from_utf8(bytes).map_err(|_| Failure(Damaged, "a name is not UTF-8".into()))
}

/// The namespaces and the keys.
pub(super) fn id_columns<'i>(ids: impl IntoIterator<Item = &'i RecordId>) -> (Vec<Vec<u8>>, Vec<Vec<u8>>) {
    ids.into_iter().map(|id| (bytes(id.namespace()), bytes(id.key()))).unzip()
}

/// The processes and the worlds.
pub(super) fn session_columns(
    sessions: impl IntoIterator<Item = Option<Session>>,
) -> (Vec<Option<i64>>, Vec<Option<i64>>) {
    sessions.into_iter().map(|session| session.map(|it| (it.process() as i64, it.world() as i64)).unzip()).unzip()
}

pub(super) fn record_id(row: &Row) -> Result<RecordId, Failure> {
    Ok(RecordId::new(text(row.try_get("namespace")?)?, text(row.try_get("key")?)?))
}

/// `None` for a row that only carries a lease.
pub(super) fn session(row: &Row) -> Result<Option<Session>, Failure> {
    let (process, world): (Option<i64>, Option<i64>) = (row.try_get("process")?, row.try_get("world")?);
    Ok(process.zip(world).map(|(process, world)| Session::new(process as u64, world as u64)))
}

pub(super) fn history(link: &mut Link) -> Result<BTreeSet<String>, Failure> {
    link.column("SELECT name FROM cityrp_migrations", parameters![])?.into_iter().map(text).collect()
}

/// Turns rows into values, and parses each codec once.
#[derive(Default)]
pub(super) struct Decoder(HashMap<Vec<u8>, Option<Arc<Descriptor>>>);

impl Decoder {
    /// `None` if the value or its codec is damaged.
    pub(super) fn value(&mut self, name: &str, codec: Option<Vec<u8>>, bits: &[u8]) -> Option<SavedValue> {
        let codec = self.0.entry(codec?).or_insert_with_key(|bytes| Descriptor::from_bytes(bytes).ok().map(Arc::new));
        SavedValue::parse(name, codec.clone()?, bits)
    }

    /// A row of `cityrp_contents`.
    pub(super) fn record(&mut self, row: &Row) -> Result<Option<SavedRecord>, Failure> {
        let Some(session) = session(row)? else { return Ok(None) };
        let values = self.values(row, ["names", "codecs", "bits"])?;
        let set_aside = self.values(row, ["aside_names", "aside_codecs", "aside_bits"])?;
        SavedRecord::from_rows(record_id(row)?, session, values, set_aside).map(Some)
    }

    fn values(&mut self, row: &Row, columns: [&str; 3]) -> Result<Vec<(String, Option<SavedValue>)>, Failure> {
        let [names, codecs, bits] = columns.map(|column| row.try_get::<_, Option<Vec<Option<Vec<u8>>>>>(column));
        let [names, codecs, bits] = [names?, codecs?, bits?].map(Option::unwrap_or_default);
        let value = |((name, codec), bits): ((Option<_>, _), Option<Vec<u8>>)| {
            let name = text(name.unwrap_or_default())?;
            let value = bits.and_then(|bits| self.value(&name, codec, &bits));
            Ok((name, value))
        };
        names.into_iter().zip(codecs).zip(bits).map(value).collect()
    }
}
