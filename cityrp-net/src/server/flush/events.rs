//! Events: sent once each, after the creation and state of the entities that they name, and before their removal.

use alloc::collections::{BTreeMap, BTreeSet};

use cityrp_wire::frame::Place;

use super::round::Round;
use crate::Entity;
use crate::places::Word;
use crate::server::peer::Peer;
use crate::server::plan::DueEvent;

/// What a client has been sent ahead of its Batch.
#[derive(Default)]
struct Ahead {
    /// `None` is the globals.
    introduced: BTreeSet<Option<Entity>>,
    /// What it has by now at the places where a departed entity was introduced, or its removal sent.
    occupants: BTreeMap<Place, Entity>,
}

impl Round<'_> {
    /// Sends events that precede the Batch, so they bring the state of their entities along.
    #[inline(never)]
    pub(super) fn send_early_events(&mut self, peer: &mut Peer, events: &[DueEvent<'_>]) {
        let (world, mut ahead) = (self.access.state().world(), Ahead::default());
        // No reference to such a place may go out before its last visitor has been removed.
        let departed = events.iter().flat_map(DueEvent::named).filter(|&entity| !world.contains(entity));
        if peer.has_world() {
            departed.for_each(|entity| peer.view_mut().owe_removal(entity.place()));
        }
        for event in events {
            peer.send_event(self.config, |peer| {
                for entity in event.named() {
                    self.introduce_ahead(peer, entity, &mut ahead);
                }
                if event.emission.entity.is_none() && ahead.introduced.insert(None) {
                    self.introduce(peer, Place::GLOBALS);
                }
                peer.send(self.encoding.event(event));
            });
        }
        self.plan.ahead.extend(ahead.introduced.iter().map(|entity| entity.map_or(Place::GLOBALS, Entity::place)));
        self.plan.ahead.sort_unstable();
    }

    #[inline(never)]
    pub(super) fn send_late_events(&mut self, peer: &mut Peer, events: &[DueEvent<'_>]) {
        for event in events {
            peer.send_event(self.config, |peer| {
                if let Some(carried) = event.carried.filter(|carried| !peer.view().knows(carried.place())) {
                    self.introduce(peer, carried.place());
                }
                if peer.view().lacks_state(event.emission.subject.place) {
                    self.introduce(peer, event.emission.subject.place);
                }
                peer.send(self.encoding.event(event));
            });
        }
    }

    fn introduce_ahead(&mut self, peer: &mut Peer, entity: Entity, ahead: &mut Ahead) {
        let (state, place) = (self.access.state(), entity.place());
        if !ahead.introduced.insert(Some(entity)) {
            return;
        }
        let Some(remains) = state.world().remains(entity) else {
            ahead.occupants.insert(place, entity);
            return self.introduce(peer, place);
        };
        let (lost, graves) = (&self.plan.shift.lost, state.changes().events);
        let has = |peer: &Peer, other: Entity| match (graves.grave(other), ahead.occupants.get(&other.place())) {
            (None, _) => {
                let view = peer.view();
                state.world().contains(other) && view.is_shown(other.place()) && !view.gone().contains(other.place())
            }
            (Some(_), Some(&occupant)) => occupant == other,
            (Some(grave), None) => {
                let Word { at, bits } = Word::of(other.place());
                !grave.is_new && lost.iter().any(|word| word.at == at && word.bits & bits != 0)
            }
        };
        let is_known = has(peer, entity);
        let mode =
            self.group.plan_departed(&mut self.access, peer.player(), (entity, remains), |other| has(peer, other));
        if !is_known {
            self.send_due_removal(peer, place);
            peer.view_mut().owe_removal(place);
        }
        self.encoding.group((remains.row().creation(place), mode), self.group.entries(), |message| peer.send(message));
        self.encoding.finish_resync(false, |message| peer.send(message));
        ahead.occupants.insert(place, entity);
    }
}
