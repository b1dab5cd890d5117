//! A client's claims, until they are judged and settled.

use alloc::collections::BTreeMap;
use alloc::string::String;

use crate::Entity;
use crate::server::state::State;
use crate::world::Payload;

/// What a verdict is known by on the client.
#[derive(Clone, Copy, Debug)]
pub(in crate::server) enum Ticket {
    Sequence(u16),
    Call(u64),
    Prediction,
}

#[derive(Debug)]
pub(in crate::server) struct Claim {
    pub(in crate::server) ticket: Ticket,
    /// The value, or why it cannot be taken.
    pub(in crate::server) value: Result<Option<Payload>, String>,
}

/// Only the latest claim and the latest verdict for each var are kept, so a client cannot pile them up.
#[derive(Debug, Default)]
pub(in crate::server) struct Claims {
    unjudged: BTreeMap<(Entity, u16), Claim>,
    /// Each with why it was refused, if it was.
    verdicts: BTreeMap<(Entity, u16), (Ticket, Option<String>)>,
}

impl Claims {
    #[inline(always)]
    pub(in crate::server) fn has_unjudged(&self) -> bool {
        !self.unjudged.is_empty()
    }

    pub(in crate::server) fn add(&mut self, entity: Entity, id: u16, claim: Claim) {
        self.unjudged.insert((entity, id), claim);
    }

    pub(in crate::server) fn take_unjudged(&mut self) -> BTreeMap<(Entity, u16), Claim> {
        core::mem::take(&mut self.unjudged)
    }

    pub(in crate::server) fn decide(&mut self, entity: Entity, id: u16, ticket: Ticket, refusal: Option<String>) {
        self.verdicts.insert((entity, id), (ticket, refusal));
    }

    #[inline(always)]
    pub(in crate::server) fn has_verdicts(&self) -> bool {
        !self.verdicts.is_empty()
    }

    /// The vars whose verdict does not wait for a debounce.
    pub(in crate::server) fn ready(&self, state: &State) -> impl Iterator<Item = (Entity, u16)> {
        let waits = |entity, id| state.world().contains(entity) && state.is_waiting(Entity::place(entity), id);
        self.verdicts.keys().copied().filter(move |&(entity, id)| !waits(entity, id))
    }

    pub(in crate::server) fn take_verdict(&mut self, entity: Entity, id: u16) -> Option<(Ticket, Option<String>)> {
        self.verdicts.remove(&(entity, id))
    }
}
