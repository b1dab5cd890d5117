//! What a client tells its host.

use alloc::string::String;
use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use super::{Answer, Client, Continuity};
use crate::world::{Remains, Snapshot};
use crate::{Change, Entity, Goodbye, Notice, Tick, World};

/// What a [`Client`] reports to its host.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ClientEvent {
    /// A manifest has started a world, and any earlier one is dropped. See
    /// [`Schema::clashes`](crate::Schema::clashes) for what does not fit.
    Ready(Continuity),
    /// Every entity of the world has arrived.
    Bootstrapped,
    /// The server has reloaded its schema. Entities and values stay.
    SchemaChanged,
    /// An entity or player has appeared.
    Spawned(Entity),
    /// An entity or player has gone, with its vars. They can be read until the next `receive` or `flush`.
    Despawned(Entity),
    /// A var declared `on_change` has changed.
    Changed(Change),
    /// The server has emitted an event.
    Event(Notice),
    /// A claim or a command could not be sent, or the server refused it. A claim is undone.
    #[non_exhaustive]
    Refused {
        /// The var's name.
        var: String,
        /// Why, for people. It may come from the server.
        reason: String,
    },
    /// The connection is over.
    Closed(Goodbye),
    /// All that the server sent in this flush has been applied. It needs [`Features::TICKS`](crate::Features::TICKS).
    Tick(Tick),
    /// A request has ended. Each does exactly once, but like any event this is lost if it is never polled.
    Answered(Answer),
    /// This client has become the owner of an entity, or has ceased to be while it still has the entity.
    #[non_exhaustive]
    Ownership {
        /// The entity's index. Under the external lifecycle, the engine may not have announced it yet.
        index: u32,
        /// Whether it is this client's now.
        is_owned: bool,
    },
    /// So many events were not sent while this client was backed up. It needs [`Features::CALLS`](crate::Features::CALLS).
    EventsDropped(u64),
}

impl ClientEvent {
    #[inline(always)]
    fn heap_bytes(&self) -> usize {
        match self {
            Self::Changed(change) => change.heap_bytes(),
            Self::Event(notice) => notice.heap_bytes(),
            Self::Refused { var, reason } => var.len() + reason.len(),
            Self::Answered(answer) => answer.heap_bytes(),
            _ => 0,
        }
    }
}

impl Client {
    /// The next thing to report.
    pub fn poll_event(&mut self) -> Option<ClientEvent> {
        let event = self.events.pop()?;
        self.world.departed().open();
        if let ClientEvent::Despawned(entity) = event {
            self.world.departed().release(entity);
        }
        Some(event)
    }

    /// While its [`Despawned`](ClientEvent::Despawned) is handled, whether an entity has only gone out of this client's
    /// view. Without [`Features::CALLS`](crate::Features::CALLS) every entity seems gone for good.
    pub fn is_out_of_view(&self, entity: Entity) -> bool {
        self.remains(entity).is_some_and(Remains::is_out_of_view)
    }

    /// How many [`ClientEvent`]s were dropped because nobody polled them.
    pub fn unpolled_events_dropped(&self) -> u64 {
        self.events.dropped()
    }

    #[inline(always)]
    pub(super) fn report(&mut self, event: ClientEvent) {
        let heap_bytes = event.heap_bytes();
        self.queue(event, heap_bytes);
    }

    pub(super) fn report_departure(&mut self, entity: Entity, remains: Remains) {
        self.queue(ClientEvent::Despawned(entity), remains.bytes());
        self.world.departed().keep(entity, remains);
    }

    pub(super) fn report_refusal(&mut self, var: impl Into<String>, reason: impl Into<String>) {
        self.report(ClientEvent::Refused { var: var.into(), reason: reason.into() });
    }

    fn queue(&mut self, event: ClientEvent, heap_bytes: usize) {
        self.events.push(event, heap_bytes, |dropped| {
            if let ClientEvent::Despawned(entity) = dropped {
                self.world.departed().forget(entity);
            }
        });
    }

    /// Whether the host wants to hear of this var's changes.
    #[inline(always)]
    pub(super) fn reports(&self, slot: u16) -> bool {
        self.config.report_all_changes || self.var(slot).reports_changes()
    }

    /// Runs `mutate`, and reports how it has changed what these vars read as.
    #[inline(never)]
    pub(super) fn observe(&mut self, cells: &[(Place, u16)], is_predicted: bool, mutate: impl FnOnce(&mut World)) {
        let reading = |&(place, slot): &(Place, u16)| self.world.reading(place, self.world.var(slot));
        // One cell is the usual case, and needs no allocation.
        let (first, rest): (_, Vec<_>) = (cells.first().map(reading), cells.iter().skip(1).map(reading).collect());
        mutate(&mut self.world);
        for (&(place, slot), old) in cells.iter().zip(first.into_iter().chain(rest)) {
            let var = self.world.var(slot);
            let change = match self.config.report_presence.then(|| self.world.reading(place, var)) {
                Some(new) if new.is_some() != old.is_some() => {
                    Some(Change::of_presence(self.store().entity(place), var, old, new))
                }
                _ => self.world.change_since(place, var, old),
            };
            if let Some(change) = change {
                self.report(ClientEvent::Changed(change.predicted(is_predicted)));
            }
        }
    }

    pub(super) fn snapshot(&self) -> Option<Snapshot> {
        self.world.snapshot(self.config.report_all_changes)
    }

    pub(super) fn report_changes_since(&mut self, snapshot: Option<Snapshot>) {
        let Some(snapshot) = snapshot else { return };
        // A manifest that changes many defaults changes every entity, and must not buy more time than the queue has room.
        let changes: Vec<Change> = self.world.changes_since(snapshot).take(self.events.most_events()).collect();
        for change in changes {
            let place = change.entity().map_or(Place::GLOBALS, Entity::place);
            let is_predicted =
                self.schema().var(change.var()).is_some_and(|var| self.covers.contains(place, var.slot()));
            self.report(ClientEvent::Changed(change.predicted(is_predicted)));
        }
    }
}
