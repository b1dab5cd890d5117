//! What a store reports to its host.

use std::fmt;

use cityrp_net::{Entity, Session, Value};

use crate::{Holder, RecordId, SavedRecord, StoreError};

/// What [`Store::update`](crate::Store::update) reports. An `entity` of `None` is the globals.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum StoreEvent {
    /// A record's values are on its target, and can be set. For players and the globals it comes again in a new world.
    #[non_exhaustive]
    Loaded {
        /// The target.
        entity: Option<Entity>,
        /// The record.
        record: RecordId,
        /// The world in which the record was last bound, or `None` if it is new.
        last_session: Option<Session>,
    },
    /// A record could not be read. The target's saved vars stay refused: bind it again, or send the player away.
    #[non_exhaustive]
    LoadFailed {
        /// The target.
        entity: Option<Entity>,
        /// The record.
        record: RecordId,
        /// Why.
        error: StoreError,
    },
    /// A saved value was left out of a load. It comes before the load's own event.
    Misfit(Misfit),
    /// A save has failed. Its changes are kept, and tried again with the next.
    SaveFailed(StoreError),
    /// The first save after a failure has succeeded.
    SaveResumed,
    /// [`find_leftovers`](crate::Store::find_leftovers) has found a record that an earlier world left behind.
    Leftover(SavedRecord),
    /// [`find_leftovers`](crate::Store::find_leftovers) could not read the database, or one of the records.
    SearchFailed(StoreError),
    /// Another server has the record. The load goes on for up to [`record_wait`](crate::StoreConfig::record_wait).
    #[non_exhaustive]
    Waiting {
        /// The target.
        entity: Option<Entity>,
        /// The record.
        record: RecordId,
        /// Who has it.
        holder: Holder,
    },
    /// In a shared database, what a target held is no longer what its record holds. Its saved vars have been cleared,
    /// and are refused: bind it again, or send the player away.
    #[non_exhaustive]
    Lost {
        /// The target.
        entity: Option<Entity>,
        /// The record.
        record: RecordId,
        /// Why.
        error: StoreError,
    },
    /// In a shared database, every change since the last save is dropped, because one of them is to a record that this
    /// server may not write. Each of the records that is bound is then [`Lost`](Self::Lost).
    #[non_exhaustive]
    SaveDropped {
        /// Those that were changed, created, deleted or refunded.
        records: Vec<RecordId>,
        /// Why.
        error: StoreError,
    },
}

/// A saved value that cannot be used as it is. The database still has it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Misfit {
    /// The record that holds it.
    pub record: RecordId,
    /// The name that it is saved under.
    pub var: String,
    /// The value, or nil if it is damaged.
    pub value: Value,
    /// Why it cannot be used.
    pub cause: String,
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "record {}: var {:?} is kept but not loaded: {}", self.record, self.var, self.cause)
    }
}
