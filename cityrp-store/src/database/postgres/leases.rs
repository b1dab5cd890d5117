//! The records that this server holds.
//!
//! A server whose row has not been renewed can have any of them taken. That raises the record's number, which every
//! save checks under a lock on the row, so a former holder cannot write however late it learns of it.
//!
//! Where a statement has the rows' ids, it checks their holder by `IS NOT DISTINCT FROM`. With `=` the planner could go
//! through all of the server's records for each.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::link::{Link, parameters};
use super::rows::{self, CHUNK, id_columns};
use crate::error::Failure;
use crate::{Holder, RecordId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Lease {
    pub(super) row: i64,
    pub(super) number: i64,
}

/// A lease that stands once its transaction has committed.
#[derive(Debug)]
pub(super) struct Taken {
    pub(super) id: RecordId,
    pub(super) lease: Lease,
    pub(super) is_new: bool,
}

#[derive(Debug)]
pub(super) struct Leases {
    server: i64,
    held: HashMap<RecordId, Lease>,
}

impl Lease {
    pub(super) fn of(row: &postgres::Row) -> Result<Self, Failure> {
        Ok(Self { row: row.try_get("id")?, number: row.try_get("lease")? })
    }
}

impl Leases {
    pub(super) fn new(server: i64) -> Self {
        Self { server, held: HashMap::new() }
    }

    pub(super) fn get(&self, id: &RecordId) -> Option<Lease> {
        self.held.get(id).copied()
    }

    pub(super) fn hold(&mut self, taken: Vec<Taken>) {
        self.held.extend(taken.into_iter().map(|taken| (taken.id, taken.lease)));
    }

    /// If the database still has the lease as ours, the next comparison frees it.
    pub(super) fn forget(&mut self, id: &RecordId) {
        self.held.remove(id);
    }

    pub(super) fn all(&self) -> BTreeSet<RecordId> {
        self.held.keys().cloned().collect()
    }

    /// Within a transaction, takes those of `ids` that are neither held here nor live on another server.
    pub(super) fn take<'i>(
        &self,
        link: &mut Link,
        ids: impl Iterator<Item = &'i RecordId>,
    ) -> Result<Vec<Taken>, Failure> {
        // In one order, so that two servers that add the same rows cannot each wait for the other.
        let wanted: Vec<_> = ids.filter(|id| self.get(id).is_none()).collect::<BTreeSet<_>>().into_iter().collect();
        let add = "INSERT INTO cityrp_records (namespace, key)
                   SELECT * FROM unnest($1::bytea[], $2::bytea[]) w (namespace, key)
                   WHERE NOT EXISTS (SELECT FROM cityrp_records r WHERE r.namespace = w.namespace AND r.key = w.key)
                   ON CONFLICT DO NOTHING";
        // The number is checked again under the lock, in case a third server has been quicker.
        let take = "WITH free AS MATERIALIZED (
                        SELECT id, lease FROM unnest($1::bytea[], $2::bytea[]) w (namespace, key)
                        JOIN cityrp_records r USING (namespace, key)
                        WHERE holder = $3 OR NOT EXISTS (SELECT FROM cityrp_live_servers s WHERE s.id = r.holder)
                    ), locked AS MATERIALIZED (
                        SELECT r.id FROM free JOIN cityrp_records r USING (id, lease) FOR UPDATE OF r SKIP LOCKED
                    )
                    UPDATE cityrp_records r SET holder = $3, lease = lease + 1 FROM locked WHERE r.id = locked.id
                    RETURNING r.*";
        let mut taken = Vec::new();
        for chunk in wanted.chunks(CHUNK) {
            let (namespaces, keys) = id_columns(chunk.iter().copied());
            link.query(add, parameters![namespaces.clone(), keys.clone()])?;
            for row in link.query(take, parameters![namespaces, keys, self.server])? {
                let is_new = rows::session(&row)?.is_none();
                taken.push(Taken { id: rows::record_id(&row)?, lease: Lease::of(&row)?, is_new });
            }
        }
        Ok(taken)
    }

    /// Those that are not live anywhere just now are left out.
    pub(super) fn holders(link: &mut Link, ids: &[&RecordId]) -> Result<HashMap<RecordId, Holder>, Failure> {
        let sql = "SELECT namespace, key, s.name, EXISTS (SELECT FROM pg_stat_activity WHERE pid = s.backend)
                   FROM unnest($1::bytea[], $2::bytea[]) w (namespace, key)
                   JOIN cityrp_records r USING (namespace, key) JOIN cityrp_servers s ON s.id = r.holder";
        let mut holders = HashMap::new();
        for chunk in ids.chunks(CHUNK) {
            let (namespaces, keys) = id_columns(chunk.iter().copied());
            for row in link.query(sql, parameters![namespaces, keys])? {
                holders.insert(rows::record_id(&row)?, Holder { name: row.try_get(2)?, is_connected: row.try_get(3)? });
            }
        }
        Ok(holders)
    }

    pub(super) fn release<'i>(
        &mut self,
        link: &mut Link,
        ids: impl IntoIterator<Item = &'i RecordId>,
    ) -> Result<(), Failure> {
        let leases: Vec<_> = ids.into_iter().filter_map(|id| self.held.remove(id)).collect();
        self.free(link, &leases)
    }

    /// Returns the records that have been taken from us, and frees those that we do not know we have.
    pub(super) fn compare(&self, link: &mut Link) -> Result<BTreeSet<RecordId>, Failure> {
        let rows = link.query("SELECT id, lease FROM cityrp_records WHERE holder = $1", parameters![self.server])?;
        let mut unknown = rows.iter().map(Lease::of).collect::<Result<HashSet<_>, _>>()?;
        let lost = self.held.iter().filter(|(_, lease)| !unknown.remove(lease)).map(|(id, _)| id.clone()).collect();
        self.free(link, &Vec::from_iter(unknown))?;
        Ok(lost)
    }

    fn free(&self, link: &mut Link, leases: &[Lease]) -> Result<(), Failure> {
        let sql = "WITH w AS (SELECT * FROM unnest($1::bigint[], $2::bigint[]) w (id, lease)),
                   gone AS (
                       DELETE FROM cityrp_records r USING w
                       WHERE r.id = w.id AND r.lease = w.lease AND holder IS NOT DISTINCT FROM $3 AND process IS NULL)
                   UPDATE cityrp_records r SET holder = NULL FROM w
                   WHERE r.id = w.id AND r.lease = w.lease AND holder IS NOT DISTINCT FROM $3 AND process IS NOT NULL";
        for chunk in leases.chunks(CHUNK) {
            let (rows, numbers): (Vec<_>, Vec<_>) = chunk.iter().map(|lease| (lease.row, lease.number)).unzip();
            link.query(sql, parameters![rows, numbers, self.server])?;
        }
        Ok(())
    }
}
