//! What earlier worlds have left behind, and refunding it once.

use cityrp_net::{Server, Session};

use crate::{RecordId, SavedRecord, Store, StoreError, StoreErrorKind, StoreEvent};

impl Store {
    /// Looks in `namespace` for records whose keys start with `key_prefix`, and that were last bound in another world.
    /// Each comes as a [`StoreEvent::Leftover`].
    ///
    /// In a shared database, those of a world that is running on another server are left out. One that is reported here
    /// is kept from the other servers for the length of a [lease](crate::StoreConfig::lease).
    ///
    /// The server needs a session of its own, such as [`Session::start`]: with the default, all worlds look alike.
    pub fn find_leftovers(&mut self, server: &mut Server, namespace: &str, key_prefix: &str) -> Result<(), StoreError> {
        self.check_server(server)?;
        if server.session() == Session::default() {
            let message = "worlds cannot be told apart while the server has the default session: use Session::start";
            return Err(StoreError::new(StoreErrorKind::Misuse, message));
        }
        let prefix = RecordId::new(namespace, key_prefix);
        prefix.check()?;
        self.searches.insert(prefix);
        Ok(())
    }

    /// Calls `pay`, and if that succeeds deletes the leftover. The two are saved together, so a crash undoes both or
    /// neither.
    ///
    /// Returns `false` without calling `pay` if the record has been refunded, deleted or bound since it was found. In a
    /// shared database it does so too once the record is no longer kept for this server: search again.
    pub fn refund<E>(
        &mut self,
        server: &mut Server,
        leftover: &SavedRecord,
        pay: impl FnOnce(&mut Server) -> Result<(), E>,
    ) -> Result<bool, E> {
        if self.check_server(server).is_err() || self.refundable.get(&leftover.id) != Some(&leftover.session) {
            return Ok(false);
        }
        pay(server)?;
        self.refundable.remove(&leftover.id);
        self.deletions.insert(leftover.id.clone());
        Ok(true)
    }

    pub(super) fn report_leftover(&mut self, server: &mut Server, found: Result<SavedRecord, StoreError>) {
        match found {
            // The database is behind: the record has been deleted or taken up again.
            Ok(record) if self.unsaved.touches(&record.id) || self.holder(server, &record.id).is_some() => {
                self.finish_with([record.id])
            }
            Ok(record) => {
                self.sharing.iter_mut().for_each(|sharing| sharing.offer(&record.id));
                self.refundable.insert(record.id.clone(), record.session);
                self.events.push(StoreEvent::Leftover(record));
            }
            Err(error) => self.events.push(StoreEvent::SearchFailed(error)),
        }
    }
}
