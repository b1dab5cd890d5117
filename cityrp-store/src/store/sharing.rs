//! What a store does besides when other servers use its database: waiting for records, giving them up, losing them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::take;
use std::time::{Duration, Instant};

use cityrp_net::Server;

use crate::database::Loss;
use crate::{RecordId, Store, StoreConfig, StoreError, StoreErrorKind, StoreEvent};

/// How often a record that another server holds is asked for.
pub(super) const RETRY_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub(super) struct Sharing {
    lease: Duration,
    record_wait: Duration,
    max_unsaved_records: usize,
    /// Records to release after the next save, unless they are in use again by then.
    finished: BTreeSet<RecordId>,
    /// The tokens whose records another server holds, each with when that was first seen.
    waiting: BTreeMap<u64, Instant>,
    /// When each leftover was reported.
    offers: HashMap<RecordId, Instant>,
    /// Why changes were dropped, until a sync has said so.
    dropped: Option<StoreError>,
}

impl Sharing {
    pub(super) fn new(lease: Duration, config: &StoreConfig) -> Self {
        Self {
            lease,
            record_wait: config.record_wait,
            max_unsaved_records: config.max_unsaved_records,
            finished: BTreeSet::new(),
            waiting: BTreeMap::new(),
            offers: HashMap::new(),
            dropped: None,
        }
    }

    /// Whether the database has to be visited, even with nothing to save or load.
    pub(super) fn is_due(&self, since_last_job: Duration, is_failing: bool) -> bool {
        since_last_job >= self.lease / 3
            || (since_last_job >= RETRY_INTERVAL && !self.waiting.is_empty())
            || (!is_failing && !self.finished.is_empty())
    }

    pub(super) fn waiting(&self) -> impl Iterator<Item = u64> {
        self.waiting.keys().copied()
    }

    pub(super) fn offer(&mut self, leftover: &RecordId) {
        self.offers.insert(leftover.clone(), Instant::now());
    }

    pub(super) fn take_dropped(&mut self) -> Option<StoreError> {
        self.dropped.take()
    }
}

impl Store {
    /// Has records released once they are saved, if nothing here needs them then.
    pub(super) fn finish_with(&mut self, records: impl IntoIterator<Item = RecordId>) {
        if let Some(sharing) = &mut self.sharing {
            sharing.finished.extend(records);
        }
    }

    pub(super) fn take_releases(&mut self) -> Vec<RecordId> {
        let Some(Sharing { lease, finished, offers, .. }) = &mut self.sharing else { return Vec::new() };
        // A leftover that the game has passed over must not be kept from the other servers for good.
        for (leftover, _) in offers.extract_if(|_, offered| offered.elapsed() >= *lease) {
            self.refundable.remove(&leftover);
            finished.insert(leftover);
        }
        let is_unused = |record: &RecordId| !self.tokens.contains_key(record) && !self.refundable.contains_key(record);
        take(finished).into_iter().filter(is_unused).collect()
    }

    /// Whether a load that has failed is to be tried again, since it only waits for another server.
    pub(super) fn keeps_waiting(&mut self, token: u64, error: &StoreError) -> bool {
        let (Some(sharing), Some(holder)) = (&mut self.sharing, error.holder()) else { return false };
        if !sharing.record_wait.is_zero() && !sharing.waiting.contains_key(&token) {
            let (entity, record) = self.bindings[&token].names();
            self.events.push(StoreEvent::Waiting { entity, record, holder: holder.clone() });
        }
        sharing.waiting.entry(token).or_insert_with(Instant::now).elapsed() < sharing.record_wait
    }

    pub(super) fn stop_waiting(&mut self, token: u64) {
        if let Some(sharing) = &mut self.sharing {
            sharing.waiting.remove(&token);
        }
    }

    /// While saves fail no record can load, so only creating and deleting add to those that wait.
    pub(super) fn check_room(&self) -> Result<(), StoreError> {
        let Some(sharing) = self.sharing.as_ref().filter(|_| self.is_failing) else { return Ok(()) };
        if self.unsaved.len() + self.records_in_job + self.deletions.len() < sharing.max_unsaved_records {
            return Ok(());
        }
        let message = format!("saves are failing, and {} records are waiting already", sharing.max_unsaved_records);
        Err(StoreError::new(StoreErrorKind::Full, message))
    }

    pub(super) fn take_loss(&mut self, server: &mut Server, Loss { mut records, cause }: Loss) {
        let dropped = self.unsaved.give_up(&records);
        records.extend(dropped.iter().cloned());
        if let Some(sharing) = self.sharing.as_mut().filter(|_| !dropped.is_empty()) {
            sharing.dropped = Some(cause.clone());
            self.events.push(StoreEvent::SaveDropped { records: dropped, error: cause.clone() });
        }
        for record in &records {
            self.refundable.remove(record);
            let Some((entity, record)) = self.holder(server, record).map(|binding| binding.names()) else { continue };
            // No record goes with this token, so it never loads, and the target's saved vars stay refused.
            server.saving().bind(entity, Some(self.new_token()));
            self.events.push(StoreEvent::Lost { entity, record, error: cause.clone() });
        }
        self.finish_with(records);
        self.collect(server);
    }
}
