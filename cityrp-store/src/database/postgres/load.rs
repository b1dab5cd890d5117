//! Taking records and reading them.

use std::collections::{BTreeSet, HashMap};

use cityrp_net::Var;

use super::Postgres;
use super::leases::{Lease, Leases};
use super::link::{Link, parameters};
use super::rows::{self, CHUNK, Decoder, bytes};
use crate::database::Loaded;
use crate::error::Failure;
use crate::{Holder, RecordId, SavedRecord, StoreError};

impl Postgres {
    pub(super) fn take_and_read(
        &mut self,
        link: &mut Link,
        ids: &[RecordId],
        vars: &[Var],
    ) -> Result<Vec<Loaded>, Failure> {
        if let Err(outdated) = self.presence.begin(link, false)?.check(vars.iter()) {
            link.run("ROLLBACK")?;
            return Ok(ids.iter().map(|id| Err(outdated.clone().reading(id, &self.dialer.address))).collect());
        }
        let is_lost = |id: &&RecordId| self.loss.as_ref().is_some_and(|loss| loss.records.contains(id));
        let taken = self.leases.take(link, ids.iter().filter(|id| !is_lost(id)))?;
        link.run("COMMIT")?;
        self.leases.hold(taken);

        // Outside the transaction, since a server that is paused over a long answer would keep its locks.
        let read = self.read(link, ids)?;
        let others: Vec<_> = ids.iter().filter(|id| !read.contains_key(id)).collect();
        let holders = Leases::holders(link, &others)?;
        let in_passing = || Holder { name: "(one that has just let it go)".into(), is_connected: true };
        let held = |id| Err(StoreError::held(id, holders.get(id).cloned().unwrap_or_else(in_passing)));
        Ok(ids.iter().map(|id| read.get(id).cloned().unwrap_or_else(|| held(id))).collect())
    }

    /// Those of `ids` that are ours.
    fn read(&mut self, link: &mut Link, ids: &[RecordId]) -> Result<HashMap<RecordId, Loaded>, Failure> {
        let ours: Vec<_> = ids.iter().filter_map(|id| Some((id, self.leases.get(id)?))).collect();
        let (mut decoder, mut read) = (Decoder::default(), HashMap::new());
        for chunk in ours.chunks(CHUNK) {
            let leases: HashMap<Lease, &RecordId> = chunk.iter().map(|&(id, lease)| (lease, id)).collect();
            let rows: Vec<_> = chunk.iter().map(|(_, lease)| lease.row).collect();
            for row in link.query("SELECT * FROM cityrp_contents WHERE id = ANY ($1)", parameters![rows])? {
                if let Some(&id) = leases.get(&Lease::of(&row)?) {
                    read.insert(
                        id.clone(),
                        decoder.record(&row).map_err(|failure| failure.reading(id, &self.dialer.address)),
                    );
                }
            }
        }
        self.lose_to_another(ours.into_iter().map(|(id, _)| id).filter(|id| !read.contains_key(id)).cloned().collect());
        Ok(read)
    }

    /// It takes the leftovers that it returns, so that no two servers can refund one.
    pub(super) fn search(
        &mut self,
        link: &mut Link,
        prefix: &RecordId,
    ) -> Result<Vec<Result<SavedRecord, StoreError>>, Failure> {
        // No UTF-8 has the byte 0xff. This server's own world is among those that are live.
        let sql = r"SELECT namespace, key, process, world FROM cityrp_records r
                    WHERE namespace = $1 AND key >= $2 AND key < $2 || '\xff'::bytea AND process IS NOT NULL
                    AND NOT EXISTS (SELECT FROM cityrp_live_servers s WHERE s.process = r.process AND s.world = r.world)
                    ORDER BY key";
        let rows = link.query(sql, parameters![bytes(prefix.namespace()), bytes(prefix.key())])?;
        let ids = rows.iter().map(rows::record_id).collect::<Result<Vec<_>, _>>()?;
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let held_before: BTreeSet<_> = ids.iter().filter(|id| self.leases.get(id).is_some()).collect();
        let loaded = self.take_and_read(link, &ids, &[])?;

        let (mut found, mut passed_over) = (Vec::new(), Vec::new());
        for ((id, row), loaded) in ids.iter().zip(&rows).zip(loaded) {
            match loaded {
                // Another server may have bound or refunded it since the search.
                Ok(Some(record)) if Some(record.session) == rows::session(row)? => found.push(Ok(record)),
                other => {
                    found.extend(other.err().filter(|error| error.holder().is_none()).map(Err));
                    passed_over.extend((!held_before.contains(id)).then_some(id));
                }
            }
        }
        self.leases.release(link, passed_over)?;
        Ok(found)
    }
}
