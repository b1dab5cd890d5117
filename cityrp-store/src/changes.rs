//! What is waiting to be saved. Only the last value of each var is kept, so a long outage does not pile up memory.

use std::collections::BTreeMap;

use cityrp_net::wire::Bits;
use cityrp_net::{Session, Var};

use crate::RecordId;

#[derive(Debug, Default)]
pub(crate) struct Changes(pub(crate) BTreeMap<RecordId, RecordChanges>);

#[derive(Debug, Default)]
pub(crate) struct RecordChanges {
    /// What the file has of the record goes first.
    pub(crate) is_deleted: bool,
    /// `None` if nothing has followed the deletion.
    pub(crate) session: Option<Session>,
    /// By the hash of the name.
    pub(crate) vars: BTreeMap<u64, VarChange>,
}

#[derive(Debug)]
pub(crate) struct VarChange {
    pub(crate) var: Var,
    pub(crate) value: Option<Bits>,
    /// The game never saw the value in the file, so that is set aside, not overwritten.
    pub(crate) displaces: bool,
}

impl Changes {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn touches(&self, record: &RecordId) -> bool {
        self.0.contains_key(record)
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
                newer.vars.into_values().for_each(|change| merged.set(change));
            }
        }
    }
}

impl RecordChanges {
    pub(crate) fn set(&mut self, mut change: VarChange) {
        let name = change.var.name_hash();
        change.displaces |= self.vars.get(&name).is_some_and(|older| older.displaces);
        self.vars.insert(name, change);
    }
}
