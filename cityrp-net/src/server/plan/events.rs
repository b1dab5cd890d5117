//! A client's events, and which of them must precede its Batch.
//!
//! Most go after it. One that names an entity which has gone must go before the Batch that removes that, and to keep the
//! order, so must all that were emitted earlier.

use alloc::vec::Vec;

use crate::server::host::About;
use crate::server::interest::Access;
use crate::server::state::Emission;
use crate::{Entity, Player};

#[derive(Clone, Copy, Debug)]
pub(in crate::server) struct DueEvent<'a> {
    pub(in crate::server) position: u32,
    pub(in crate::server) emission: &'a Emission,
    /// The entity that is its value, if the player may know of that.
    pub(in crate::server) carried: Option<Entity>,
    /// Its value is an entity that does not exist for the player, so it gets nil.
    pub(in crate::server) is_blanked: bool,
}

impl DueEvent<'_> {
    /// The entities that the client needs for it.
    pub(in crate::server) fn named(&self) -> impl Iterator<Item = Entity> + use<> {
        self.carried.into_iter().chain(self.emission.entity)
    }
}

/// Lists those of the events at `positions` that a player gets. Returns how many of them go before its Batch.
pub(in crate::server) fn due_events<'a>(
    access: &mut Access<'a>,
    player: Player,
    positions: &[u32],
    due: &mut Vec<DueEvent<'a>>,
) -> usize {
    let (world, events) = (access.state().world(), access.state().changes().events);
    due.clear();
    for (position, emission) in positions.iter().filter_map(|&position| Some((position, events.get(position)?))) {
        let (slot, about) = (emission.slot, About::Passing(emission.entity, emission.value.as_ref()));
        if emission.entity.is_none_or(|entity| access.may_know_of(player, entity))
            && access.may_know(player, slot, about)
            && !access.omits(player, slot, about)
        {
            let meant = emission.value.as_ref().and_then(|value| value.entity(world.var(slot)));
            let carried = meant.filter(|&entity| access.may_know_of(player, entity));
            due.push(DueEvent { position, emission, carried, is_blanked: carried != meant });
        }
    }
    // Only events that this client gets have a say, or the order would betray the others.
    due.iter().rposition(|event| event.named().any(|entity| !world.contains(entity))).map_or(0, |last| last + 1)
}
