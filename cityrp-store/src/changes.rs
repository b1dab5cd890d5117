//! What is waiting to be saved. Only the last value of each var is kept, so a long outage does not pile up memory.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use cityrp_net::wire::Bits;
use cityrp_net::{Session, Var};

use crate::RecordId;

#[derive(Debug, Default)]
pub(crate) struct Changes(pub(crate) BTreeMap<RecordId, RecordChanges>);

#[derive(Debug, Default)]
pub(crate) struct RecordChanges {
    /// What the database has of the record goes first.
    pub(crate) is_deleted: bool,
    /// `None` if nothing has followed the deletion.
    pub(crate) session: Option<Session>,
    pub(crate) vars: BTreeMap<ByName, VarChange>,
}

/// A var, which is the same as another if it has its name, whatever schema each is from.
#[derive(Debug)]
pub(crate) struct ByName(pub(crate) Var);

#[derive(Debug)]
pub(crate) struct VarChange {
    pub(crate) value: Option<Bits>,
    /// The game never saw the value in the database, so that is set aside, not overwritten.
    pub(crate) displaces: bool,
}

impl Changes {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn touches(&self, record: &RecordId) -> bool {
        self.0.contains_key(record)
    }

    /// The number of records.
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Removes what can no longer be saved now that `lost` are another's, and returns the records whose values that hits.
    ///
    /// If a lost record has changed, all changes go: the others may hold the other half of a transfer.
    pub(crate) fn give_up(&mut self, lost: &BTreeSet<RecordId>) -> Vec<RecordId> {
        let is_altered = |changes: &RecordChanges| changes.is_deleted || !changes.vars.is_empty();
        let is_torn = lost.iter().filter_map(|record| self.0.get(record)).any(is_altered);
        let mut dropped = Vec::new();
        self.0.retain(|record, changes| {
            let is_dropped = is_torn && is_altered(changes);
            dropped.extend(is_dropped.then(|| record.clone()));
            !is_dropped && !lost.contains(record)
        });
        dropped
    }

    /// Notes that a record is in use in a world.
    pub(crate) fn stamp(&mut self, record: &RecordId, session: Session) -> &mut RecordChanges {
        let changes = self.0.entry(record.clone()).or_default();
        changes.session = Some(session);
        changes
    }

    pub(crate) fn delete(&mut self, record: RecordId) {
        self.0.insert(record, RecordChanges { is_deleted: true, ..RecordChanges::default() });
    }

    /// Takes back the changes of a save that failed.
    pub(crate) fn put_behind(&mut self, older: Self) {
        for (record, newer) in std::mem::replace(self, older).0 {
            if newer.is_deleted {
                self.delete(record.clone());
            }
            if let Some(session) = newer.session {
                let merged = self.stamp(&record, session);
                newer.vars.into_iter().for_each(|(ByName(var), change)| merged.set(var, change));
            }
        }
    }
}

impl RecordChanges {
    pub(crate) fn set(&mut self, var: Var, mut change: VarChange) {
        // The key is replaced too, since the var's codec may have changed.
        let var = ByName(var);
        change.displaces |= self.vars.remove(&var).is_some_and(|older| older.displaces);
        self.vars.insert(var, change);
    }
}

impl Ord for ByName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.name().cmp(other.0.name())
    }
}

impl PartialOrd for ByName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ByName {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for ByName {}
