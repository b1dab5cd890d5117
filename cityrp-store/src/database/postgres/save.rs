//! Saving changes exactly once, and only to records that are ours.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem::take;
use std::time::Instant;

use cityrp_net::Descriptor;

use super::Postgres;
use super::leases::{Lease, Taken};
use super::link::{Link, parameters};
use super::presence::Count;
use super::rows::{CHUNK, session_columns};
use super::writes::Writes;
use crate::changes::{ByName, Changes, RecordChanges, VarChange};
use crate::error::Failure;
use crate::{RecordId, StoreError, StoreErrorKind};

/// A save whose commit was sent and not answered.
#[derive(Debug)]
pub(super) struct Doubt {
    changes: Changes,
    taken: Vec<Taken>,
}

/// Every value of a var points at one descriptor, so its address will do for a key.
type Codecs = HashMap<*const Descriptor, i32>;

impl Postgres {
    /// Leaves in `changes` what is not saved, and may yet be. That is all of them if one is to a lost record.
    pub(super) fn try_save(&mut self, changes: &mut Changes) -> Result<(), Failure> {
        if self.link.is_err() {
            self.link = self.reconnect(changes);
        }
        self.with_link(|this, link| {
            let is_comparison_due = this.compared.is_none_or(|at| at.elapsed() >= this.presence.lease() / 4);
            if is_comparison_due || changes.is_empty() {
                this.presence.renew(link)?;
            }
            if is_comparison_due {
                let lost = this.leases.compare(link)?;
                this.lose_to_another(lost);
                this.compared = Some(Instant::now());
            }
            if changes.is_empty() || this.refusal(changes).is_some() { Ok(()) } else { this.write(link, changes) }
        })
    }

    pub(super) fn refusal(&self, changes: &Changes) -> Option<StoreError> {
        let loss = self.loss.as_ref()?;
        loss.records.iter().any(|id| changes.touches(id)).then(|| loss.cause.clone())
    }

    fn reconnect(&mut self, changes: &mut Changes) -> Result<Link, Failure> {
        let mut link = self.dialer.dial()?;
        link.check_format()?;
        let count = self.presence.join(&mut link)?;
        self.compared = None;
        match (count, self.doubt.take()) {
            (Count::OneMore, Some(committed)) => self.leases.hold(committed.taken),
            (count, doubt) => {
                changes.put_behind(doubt.map(|doubt| doubt.changes).unwrap_or_default());
                if !matches!(count, Count::Same) {
                    let cause = "it lacks saves that it had confirmed, as after a restore";
                    self.lose_everything(changes, Failure(StoreErrorKind::Lost, cause.into()));
                }
            }
        }
        Ok(link)
    }

    fn lose_everything(&mut self, changes: &Changes, cause: Failure) {
        let mut records = self.leases.all();
        records.extend(changes.0.keys().cloned());
        self.lose(records, cause);
    }

    fn write(&mut self, link: &mut Link, changes: &mut Changes) -> Result<(), Failure> {
        let vars = changes.0.values().flat_map(|record| record.vars.keys()).map(|ByName(var)| var);
        let mut codecs = Codecs::new();
        for var in vars.clone() {
            if let Entry::Vacant(new) = codecs.entry(var.codec()) {
                new.insert(link.intern(var.codec())?);
            }
        }
        if let Err(outdated) = self.presence.begin(link, true)?.check(vars) {
            self.lose_everything(changes, outdated);
            return link.run("ROLLBACK");
        }
        // Records that are created or deleted have not been loaded. Any other that we lack has been lost.
        let mut taken = self.leases.take(link, changes.0.keys())?;
        taken.retain(|taken| taken.is_new || changes.0[&taken.id].is_deleted);
        let new_leases: HashMap<_, _> = taken.iter().map(|taken| (&taken.id, taken.lease)).collect();

        let (mut leased, mut lost) = (Vec::new(), BTreeSet::new());
        for (id, record) in &changes.0 {
            match self.leases.get(id).or_else(|| new_leases.get(id).copied()) {
                Some(lease) => leased.push((id, lease, record)),
                None => drop(lost.insert(id.clone())),
            }
        }
        for chunk in leased.chunks(CHUNK) {
            lost.extend(self.lock_and_stamp(link, chunk)?);
            if lost.is_empty() {
                writes(chunk, &codecs).run(link)?;
            }
        }
        if !lost.is_empty() {
            self.lose_to_another(lost);
            return link.run("ROLLBACK");
        }

        let changes = take(changes);
        if let Err(failure) = link.run("COMMIT") {
            self.doubt = Some(Doubt { changes, taken });
            return Err(failure);
        }
        self.presence.count_save();
        self.leases.hold(taken);
        Ok(())
    }

    /// Returns the records whose leases no longer stand. The others cannot be taken until the transaction ends.
    fn lock_and_stamp(
        &self,
        link: &mut Link,
        records: &[(&RecordId, Lease, &RecordChanges)],
    ) -> Result<Vec<RecordId>, Failure> {
        let sql = "UPDATE cityrp_records r SET process = w.process, world = w.world
                   FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[]) w (id, lease, process, world)
                   WHERE r.id = w.id AND r.lease = w.lease AND r.holder IS NOT DISTINCT FROM $5 RETURNING r.id";
        let (rows, numbers): (Vec<_>, Vec<_>) = records.iter().map(|(_, lease, _)| (lease.row, lease.number)).unzip();
        let (processes, worlds) = session_columns(records.iter().map(|(.., record)| record.session));
        let ours = link.column::<i64>(sql, parameters![rows, numbers, processes, worlds, self.presence.id()])?;
        let ours = HashSet::<i64>::from_iter(ours);
        Ok(records.iter().filter(|(_, lease, _)| !ours.contains(&lease.row)).map(|&(id, ..)| id.clone()).collect())
    }
}

fn writes(records: &[(&RecordId, Lease, &RecordChanges)], codecs: &Codecs) -> Writes {
    let mut writes = Writes::default();
    for &(_, Lease { row, .. }, record) in records {
        if record.is_deleted {
            writes.empty(row);
        }
        for (ByName(var), VarChange { value, displaces }) in &record.vars {
            if *displaces {
                writes.displace(row, var.name());
            }
            match value {
                Some(bits) => {
                    writes.put(row, var.name(), codecs[&std::ptr::from_ref(var.codec())], bits.as_bit_str().as_bytes())
                }
                None => writes.clear(row, var.name()),
            }
        }
    }
    writes
}
