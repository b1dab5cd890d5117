//! Mapped fields can name an entity before it is replicated, and must be sent once it is.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;

use super::NetServer;

/// Below this many, none is worth forgetting.
const FEW: usize = 1024;

/// Which components have named which entities. Some no longer do.
#[derive(Default)]
pub(super) struct References {
    /// The entity that is named, the holder or `None` for a resource, and the kind.
    known: BTreeSet<(Entity, Option<Entity>, usize)>,
    /// How many there were when each was last known to hold.
    checked: usize,
}

impl References {
    pub(super) fn note(&mut self, target: Entity, holder: Option<Entity>, kind: usize) {
        self.known.insert((target, holder, kind));
    }
}

impl NetServer {
    pub(super) fn write_referrers(&mut self, world: &World, target: Entity) {
        let known = self.references.known.range((target, None, 0)..).take_while(|(named, ..)| *named == target);
        for (_, holder, kind) in known.copied().collect::<Vec<_>>() {
            self.write_kind(world, holder, kind);
        }
    }

    /// Once they have doubled, notes them afresh. That bounds them at a constant cost for each.
    pub(super) fn forget_old_references(&mut self, world: &World) {
        if self.references.known.len() > 2 * self.references.checked.max(FEW) {
            let known = std::mem::take(&mut self.references.known);
            let holders: BTreeSet<_> = known.into_iter().map(|(_, holder, kind)| (holder, kind)).collect();
            holders.into_iter().for_each(|(holder, kind)| self.write_kind(world, holder, kind));
            self.references.checked = self.references.known.len();
        }
    }
}
