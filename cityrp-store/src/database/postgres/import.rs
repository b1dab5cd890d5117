//! Importing records.

use std::collections::{BTreeSet, HashMap};

use super::link::{Link, parameters};
use super::rows::{self, bytes, id_columns, session_columns};
use super::writes::Writes;
use crate::SavedRecord;
use crate::database::Batches;
use crate::error::Failure;
use crate::import::{check_history, duplicate};

pub(super) fn run(link: &mut Link, history: &BTreeSet<String>, next: Batches<'_>) -> Result<(), Failure> {
    // The records can come slowly, as down a pipe.
    link.run(
        "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '1h'; LOCK TABLE cityrp_migrations IN ROW SHARE MODE",
    )?;
    if rows::history(link)? != *history {
        link.run("LOCK TABLE cityrp_migrations IN EXCLUSIVE MODE")?;
        let sql = "SELECT EXISTS (SELECT FROM cityrp_records WHERE process IS NOT NULL)";
        let has_records = link.value(sql, parameters![])?;
        check_history(history, &rows::history(link)?, has_records)?;
        let names: Vec<_> = history.iter().map(|name| bytes(name)).collect();
        link.query(
            "INSERT INTO cityrp_migrations SELECT unnest($1::bytea[]) ON CONFLICT DO NOTHING",
            parameters![names],
        )?;
    }
    loop {
        let batch = next()?;
        if batch.is_empty() {
            let in_doubt = |Failure(kind, cause)| Failure(kind, format!("{cause}; it has all of the records or none"));
            return link.run("COMMIT").map_err(in_doubt);
        }
        add(link, &batch)?;
    }
}

fn add(link: &mut Link, batch: &[(String, SavedRecord)]) -> Result<(), Failure> {
    // A row that only carries a lapsed lease makes way.
    let sql = "INSERT INTO cityrp_records AS r (namespace, key, process, world)
               SELECT DISTINCT ON (namespace, key) *
               FROM unnest($1::bytea[], $2::bytea[], $3::bigint[], $4::bigint[]) w (namespace, key)
               ON CONFLICT (namespace, key) DO UPDATE
               SET process = excluded.process, world = excluded.world, holder = NULL, lease = r.lease + 1
               WHERE r.process IS NULL AND NOT EXISTS (SELECT FROM cityrp_live_servers s WHERE s.id = r.holder)
               RETURNING id, namespace, key";
    let (namespaces, keys) = id_columns(batch.iter().map(|(_, record)| &record.id));
    let (processes, worlds) = session_columns(batch.iter().map(|(_, record)| Some(record.session)));
    let mut added = HashMap::new();
    for row in link.query(sql, parameters![namespaces, keys, processes, worlds])? {
        added.insert(rows::record_id(&row)?, row.try_get("id")?);
    }
    let mut writes = Writes::default();
    for (origin, record) in batch {
        let row = added.remove(&record.id).ok_or_else(|| duplicate(origin, &record.id))?;
        for value in &record.values {
            writes.put(row, value.name(), link.intern(value.codec())?, value.as_bytes());
        }
        for value in &record.set_aside {
            writes.put_aside(row, value.name(), link.intern(value.codec())?, value.as_bytes());
        }
    }
    writes.run(link)
}
