//! Tying targets to records, and loading them.

use std::collections::BTreeSet;

use cityrp_net::marker::Unchecked;
use cityrp_net::{Entity, RestoreError, Server, Session, Target};

use crate::{Misfit, RecordId, SavedRecord, Store, StoreError, StoreErrorKind, StoreEvent};

#[derive(Debug)]
pub(super) struct Binding {
    pub(super) record: RecordId,
    entity: Option<Entity>,
    /// The world that the values were loaded into. A set is stamped with it, even if it is saved in the next.
    pub(super) session: Session,
    /// The vars whose saved values were left out of the load, or loaded with other fields.
    pub(super) misfits: BTreeSet<String>,
}

impl Store {
    /// Ties a player, an entity or the globals to a record, until it goes or is bound again.
    ///
    /// Its saved vars cannot be set until [`StoreEvent::Loaded`], when the record's values replace them. A new record
    /// starts with the values that the target has. Those of a record that it was bound to before are saved there, and
    /// cleared here at once.
    pub fn bind(
        &mut self,
        server: &mut Server,
        target: impl Target<Unchecked>,
        record: RecordId,
    ) -> Result<(), StoreError> {
        let entity = self.resolve(server, target)?;
        record.check()?;
        if let Some(holder) = self.holder(server, &record).filter(|holder| holder.entity != entity) {
            return Err(holder.in_use());
        }
        let token = self.new_token();
        server.saving().bind(entity, Some(token));
        self.refundable.remove(&record);
        self.tokens.insert(record.clone(), token);
        self.bindings.insert(token, Binding { record, entity, session: server.session(), misfits: BTreeSet::new() });
        Ok(())
    }

    /// Binds a target to a new record, whose key is `key_prefix` and a unique ending of at most 37 bytes.
    ///
    /// There is nothing to load, so its vars can be set at once: a purchase is saved together with its payment.
    pub fn create(
        &mut self,
        server: &mut Server,
        target: impl Target<Unchecked>,
        namespace: &str,
        key_prefix: &str,
    ) -> Result<RecordId, StoreError> {
        let record = RecordId::new(namespace, format!("{key_prefix}{:016x}-{}", self.id, self.next_token));
        let entity = self.resolve(server, target)?;
        self.check_room()?;
        self.bind(server, entity, record.clone())?;
        server.saving().finish_load(entity, true, |_| None);
        Ok(record)
    }

    /// Lets a target go unsaved, as for a guest or a bot. If it was bound, its saved vars are saved and then cleared.
    pub fn unbind(&mut self, server: &mut Server, target: impl Target<Unchecked>) -> Result<(), StoreError> {
        let entity = self.resolve(server, target)?;
        server.saving().bind(entity, None);
        Ok(())
    }

    /// The record of a target that is bound and fully loaded.
    pub fn loaded(&self, server: &Server, target: impl Target<Unchecked>) -> Option<&RecordId> {
        let token = server.loaded_token(self.id, target)?;
        self.bindings.get(&token).map(|binding| &binding.record)
    }

    /// Removes a record with all that it holds, in the same save as this tick's sets. It must not be bound.
    ///
    /// If it is live on another server, that whole save is [dropped](StoreEvent::SaveDropped). To be sure that it is not,
    /// load it first, and unbind it in the tick that deletes it.
    pub fn delete(&mut self, server: &mut Server, record: &RecordId) -> Result<(), StoreError> {
        self.check_server(server)?;
        record.check()?;
        if let Some(holder) = self.holder(server, record) {
            return Err(holder.in_use());
        }
        self.check_room()?;
        self.refundable.remove(record);
        self.deletions.insert(record.clone());
        Ok(())
    }

    pub(super) fn new_token(&mut self) -> u64 {
        self.next_token += 1;
        self.next_token - 1
    }

    fn resolve(&self, server: &mut Server, target: impl Target<Unchecked>) -> Result<Option<Entity>, StoreError> {
        self.check_server(server)?;
        server.saving().resolve(target).map_err(StoreError::stale)
    }

    pub(super) fn holder(&self, server: &mut Server, record: &RecordId) -> Option<&Binding> {
        let token = *self.tokens.get(record)?;
        self.bindings.get(&token).filter(|binding| server.saving().is_bound(binding.entity, token))
    }

    pub(super) fn forget(&mut self, token: u64) {
        self.stop_waiting(token);
        if let Some(Binding { record, .. }) = self.bindings.remove(&token)
            && self.tokens.get(&record) == Some(&token)
        {
            self.tokens.remove(&record);
            self.finish_with([record]);
        }
    }

    pub(super) fn finish_load(
        &mut self,
        server: &mut Server,
        token: u64,
        loaded: Result<Option<SavedRecord>, StoreError>,
    ) {
        // The target may have gone since, or a reload or a new world may have asked for a later read.
        if !self.bindings.contains_key(&token) || server.saving().is_wanted(token) {
            return;
        }
        if loaded.as_ref().is_err_and(|error| self.keeps_waiting(token, error)) {
            return;
        }
        self.stop_waiting(token);
        let Some(binding) = self.bindings.get_mut(&token) else { return };
        let (entity, record) = binding.names();
        let saved = match loaded {
            Ok(saved) => saved,
            Err(error) => return self.events.push(StoreEvent::LoadFailed { entity, record, error }),
        };
        let is_whole = server.saving().finish_load(entity, saved.is_none(), |var| {
            binding.misfits.remove(var.name());
            let value = saved.as_ref()?.find(var.name())?;
            let report = |cause: RestoreError| {
                let cause = cause.to_string();
                binding.misfits.insert(var.name().into());
                let misfit = Misfit { record: record.clone(), var: var.name().into(), value: value.value(), cause };
                self.events.push(StoreEvent::Misfit(misfit));
            };
            let restored = value.restore(var).map_err(report).ok();
            if restored.as_ref().is_some_and(|restored| restored.is_reshaped) {
                binding.misfits.insert(var.name().into());
            }
            Some(restored.map(|restored| restored.bits))
        });
        let last_session = saved.map(|saved| saved.session);
        binding.session = server.session();
        if last_session != Some(binding.session) {
            self.unsaved.stamp(&record, binding.session);
        }
        self.events.extend(is_whole.then_some(StoreEvent::Loaded { entity, record, last_session }));
    }
}

impl Binding {
    /// Its target and its record, as events give them.
    pub(super) fn names(&self) -> (Option<Entity>, RecordId) {
        (self.entity, self.record.clone())
    }

    fn in_use(&self) -> StoreError {
        let holder = self.entity.map_or("the globals".into(), |entity| format!("entity {}", entity.index()));
        StoreError::new(StoreErrorKind::InUse, format!("record {} is bound to {holder}", self.record))
    }
}
