//! Changing the schema, or the world, under connected clients.

use alloc::vec::Vec;

use cityrp_wire::Bits;
use cityrp_wire::frame::Place;

use crate::{Audience, Entity, Lifecycle, LifecycleError, Schema, Server, ServerEvent, Session, Value, Var, VarError};

/// Why a schema cannot replace the running one, which stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReloadError {
    /// The widths of indexes are fixed while the server runs.
    #[error("the layout cannot change while the server runs")]
    Layout,
    /// The lifecycle is fixed while the server runs.
    #[error("the lifecycle cannot change while the server runs")]
    Lifecycle,
}

/// A value that a reload could not keep.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DroppedValue {
    /// `None` for a global.
    pub entity: Option<Entity>,
    /// The value, for the host to put back in another form.
    pub value: Value,
    /// The var, and why: it is gone, or its new scope or codec does not take the value.
    pub error: VarError,
}

impl Server {
    /// Replaces the schema. Entities, connections and keys stay, and values stay by name, converted if need be.
    ///
    /// Clients get a new manifest at the next flush, unless the change concerns only the server. Commands that they
    /// send until it arrives are lost.
    pub fn reload(&mut self, schema: Schema) -> Result<Vec<DroppedValue>, ReloadError> {
        if schema.layout() != self.schema().layout() {
            return Err(ReloadError::Layout);
        }
        if schema.lifecycle() != self.schema().lifecycle() {
            return Err(ReloadError::Lifecycle);
        }
        let body = schema.manifest_body();
        let is_new_manifest = core::mem::replace(&mut self.manifest_body, body) != self.manifest_body;

        let mut dropped = Vec::new();
        let mut on_drop = |place: Place, var: &Var, bits: &Bits, error: &VarError| {
            dropped.push((place, var.decode(bits.as_bit_str()).unwrap_or_default(), error.clone()));
        };
        let remap = self.ledger.world.remap(schema, &mut on_drop);
        self.ledger.remap_journal(&remap);
        self.ledger.remap_windows(&remap, &mut on_drop);
        self.emissions.remap(&remap);
        self.bindings.remap(&remap, &self.ledger.world.schema);
        let world = &self.ledger.world;
        let old_counts = core::mem::replace(&mut self.value_bits_sent, alloc::vec![0; world.schema.vars().len()]);
        for ((_, new), bits) in remap.pairs().zip(old_counts) {
            new.into_iter().for_each(|var| self.value_bits_sent[usize::from(var.slot())] = bits);
        }

        // Requests are discarded until the echo, and under the external lifecycle clients depend on them.
        let loses_requests = is_new_manifest && world.schema.lifecycle() == Lifecycle::External;
        let needs_resync = loses_requests
            || remap.pairs().any(|(old, new)| new.map_or(old.id().is_some(), |new| alters_copies(old, new)));
        for link in self.connections.iter_mut() {
            link.view.remap(&remap);
            if is_new_manifest {
                link.outdate();
            }
            if needs_resync && link.has_world() {
                world.store.rows().for_each(|(place, _)| link.view.mark_stale(place));
            }
        }
        let entity = |place: Place| place.index().and_then(|index| world.entity(index));
        Ok(dropped
            .into_iter()
            .map(|(place, value, error)| DroppedValue { entity: entity(place), value, error })
            .collect())
    }

    /// Changes level. Players and their connections stay; every other entity, every value and every group goes.
    ///
    /// Clients drop the old world and are bootstrapped into the new, from the next flush. Their claims and commands
    /// from the old world are dropped, even commands that wait in [`poll_event`](Self::poll_event).
    pub fn change_world(&mut self, session: Session) -> Result<(), LifecycleError> {
        if session == self.session() {
            return Err(LifecycleError::SameSession);
        }
        self.ledger.clear_values();
        self.drop_unpolled_commands();
        self.bindings.change_world(&self.ledger.world.schema);
        let world = &mut self.ledger.world;
        let layout = world.schema.layout();
        let entities: Vec<Entity> = world.entities().filter(|entity| !layout.is_player(entity.index)).collect();
        entities.into_iter().for_each(|entity| drop(world.store.vacate(entity.place(), &[])));
        world.session = session;
        (self.groups, self.emissions, self.spawned, self.next_index) = Default::default();
        for link in self.connections.iter_mut() {
            link.outdate();
            (link.view, link.needs_bootstrap) = (Default::default(), true);
        }
        Ok(())
    }

    fn drop_unpolled_commands(&mut self) {
        let unpolled: Vec<ServerEvent> = core::iter::from_fn(|| self.poll_event()).collect();
        for event in unpolled {
            let weight = match &event {
                ServerEvent::Command(_) => continue,
                ServerEvent::Changed(change) => change.weight(),
                _ => 0,
            };
            self.ledger.events.push_weighing(event, weight);
        }
    }
}

/// Whether clients could hold other values of this var than they now should.
fn alters_copies(old: &Var, new: &Var) -> bool {
    let (from, to) = (old.audience(), new.audience());
    let is_sent = old.id().is_some() || new.id().is_some();
    let only_saves_bandwidth = *from == Audience::Broadcast && !to.is_secret();
    is_sent
        && !old.is_no_sync()
        && (old.codec() != new.codec() || old.scope() != new.scope() || (from != to && !only_saves_bandwidth))
}
