//! What can go wrong with a database or a binding.

use std::fmt::{Debug, Display};

use cityrp_net::LifecycleError;

use crate::RecordId;

/// Why a store could not do something. What was saved is as it was, and unsaved changes are kept for another try,
/// unless [`SaveDropped`](crate::StoreEvent::SaveDropped) says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct StoreError {
    kind: StoreErrorKind,
    message: String,
    holder: Option<Holder>,
}

/// The server on which a record is live.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Holder {
    /// Its [`server_name`](crate::StoreConfig::server_name).
    pub name: String,
    /// If not, it has probably crashed, and its lease is about to lapse.
    pub is_connected: bool,
}

/// The kinds of [`StoreError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoreErrorKind {
    /// The disk is full, or [`max_bytes`](crate::StoreConfig::max_bytes) or
    /// [`max_unsaved_records`](crate::StoreConfig::max_unsaved_records) has been reached.
    Full,
    /// Another store has the file open, or another program is writing to it.
    Locked,
    /// The file or its folder cannot be written.
    ReadOnly,
    /// The file is not a store.
    Foreign,
    /// A later release has written the file, in a format that this one does not know.
    NewerFormat,
    /// The file, or a value in it, is not as it was written.
    Damaged,
    /// The file could not be opened, read or written for another reason.
    Io,
    /// The record is bound to something else, here or on another server.
    InUse,
    /// The entity or player is gone.
    StaleHandle,
    /// The call is mistaken, whatever the file holds.
    Misuse,
    /// The file has been deleted, moved or replaced since it was opened.
    Moved,
    /// The database server cannot be reached, has not answered in time, or has refused the login.
    Connection,
    /// A record is no longer this server's to write.
    Lost,
    /// Another server has migrated a var that this one saves, and this one was not given that migration.
    NewerSchema,
}

impl StoreError {
    pub(crate) fn new(kind: StoreErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), holder: None }
    }

    /// What went wrong.
    pub fn kind(&self) -> StoreErrorKind {
        self.kind
    }

    /// The server that has the record, if that is why it could not be loaded.
    pub fn holder(&self) -> Option<&Holder> {
        self.holder.as_ref()
    }

    #[cfg(feature = "postgres")]
    pub(crate) fn held(id: &RecordId, holder: Holder) -> Self {
        let message = format!("record {id} is live on server {:?}", holder.name);
        Self { kind: StoreErrorKind::InUse, message, holder: Some(holder) }
    }

    pub(crate) fn stale(error: LifecycleError) -> Self {
        Self::new(StoreErrorKind::StaleHandle, error.to_string())
    }
}

/// An error that has yet to be told its database. It keeps the back ends' types out of the public API.
#[derive(Clone, Debug)]
pub(crate) struct Failure(pub(crate) StoreErrorKind, pub(crate) String);

impl Failure {
    pub(crate) fn during(self, action: impl Display, database: &(impl Debug + ?Sized)) -> StoreError {
        StoreError::new(self.0, format!("cannot {action} {database:?}: {}", self.1))
    }

    pub(crate) fn reading(self, id: &RecordId, database: &(impl Debug + ?Sized)) -> StoreError {
        self.during(format_args!("read record {id} from"), database)
    }
}
