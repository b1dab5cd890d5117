//! The events since the last flush, and what is remembered of entities that went after an event had named them.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use cityrp_wire::frame::{Creation, Place};

use crate::places::PlaceSet;
use crate::world::{Payload, Remap};
use crate::{Entity, Player, Var};

#[derive(Debug)]
pub(in crate::server) struct Emission {
    /// `None` for the globals.
    pub(in crate::server) entity: Option<Entity>,
    pub(in crate::server) subject: Creation,
    pub(in crate::server) slot: u16,
    pub(in crate::server) value: Option<Payload>,
}

/// An entity that has gone. The world keeps its values until the flush.
#[derive(Debug)]
pub(in crate::server) struct Grave {
    /// The players for whom it existed when it went.
    pub(in crate::server) viewers: PlaceSet,
    /// Players of this generation and later came after it had gone.
    pub(in crate::server) later_generation: u32,
    pub(in crate::server) owner: Option<Player>,
    /// It came after the last flush, so no client has it.
    pub(in crate::server) is_new: bool,
}

#[derive(Debug, Default)]
pub(in crate::server) struct Emissions {
    /// `None` is one that a reload has dropped.
    queue: Vec<Option<Emission>>,
    /// The positions of those that are for their var's whole audience.
    for_all: Vec<u32>,
    /// The others, so that finding a player's own takes no look at everyone else's.
    addressed: Vec<(Player, u32)>,
    /// The live entities that an event is on, or carries.
    named: PlaceSet,
    graves: BTreeMap<Entity, Grave>,
}

impl Emissions {
    #[inline]
    pub(in crate::server) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub(in crate::server) fn len(&self) -> u32 {
        self.queue.len() as u32
    }

    #[inline]
    pub(in crate::server) fn get(&self, position: u32) -> Option<&Emission> {
        self.queue.get(position as usize)?.as_ref()
    }

    #[inline]
    pub(in crate::server) fn grave(&self, entity: Entity) -> Option<&Grave> {
        self.graves.get(&entity)
    }

    /// Lists the positions of the events that are addressed to a player or to nobody in particular, in order.
    pub(in crate::server) fn list_for(&self, player: Player, positions: &mut Vec<u32>) {
        let from = &self.addressed[self.addressed.partition_point(|&(to, _)| to < player)..];
        positions.clear();
        positions.extend(from.iter().take_while(|&&(to, _)| to == player).map(|&(_, position)| position));
        let needs_merging = !positions.is_empty() && !self.for_all.is_empty();
        positions.extend(&self.for_all);
        if needs_merging {
            positions.sort();
        }
    }

    pub(super) fn push(&mut self, event: Emission, var: &Var, recipients: Option<impl Iterator<Item = Player>>) {
        let position = self.len();
        match recipients {
            Some(recipients) => self.addressed.extend(recipients.map(|player| (player, position))),
            None => self.for_all.push(position),
        }
        let carried = event.value.as_ref().and_then(|value| value.entity(var));
        [event.entity, carried].into_iter().flatten().for_each(|entity| self.named.insert(entity.place()));
        self.queue.push(Some(event));
    }

    /// Gets ready for [`list_for`](Self::list_for).
    pub(super) fn sort(&mut self) {
        self.addressed.sort_unstable();
        self.addressed.dedup();
    }

    pub(super) fn names(&self, place: Place) -> bool {
        self.named.contains(place)
    }

    pub(super) fn bury(&mut self, entity: Entity, grave: Grave) {
        self.named.remove(entity.place());
        self.graves.insert(entity, grave);
    }

    /// Returns the entities that were buried.
    pub(super) fn clear(&mut self) -> impl Iterator<Item = Entity> + use<> {
        self.queue.clear();
        self.for_all.clear();
        self.addressed.clear();
        self.named.clear();
        core::mem::take(&mut self.graves).into_keys()
    }

    /// An event that no longer fits its var is dropped.
    pub(super) fn remap(&mut self, remap: &Remap) {
        for queued in &mut self.queue {
            *queued = queued.take().and_then(|event| {
                let (var, value) = remap.payload(event.subject.place, event.slot, event.value.as_ref()).ok()?;
                (!var.is_client_owned()).then_some(Emission { slot: var.slot(), value, ..event })
            });
        }
    }
}
