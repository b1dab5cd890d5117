//! Handing out indexes and UserIDs, and noting which places have changed hands since the last flush.

use alloc::collections::BTreeMap;

use cityrp_wire::frame::Place;
use cityrp_wire::wrap_user_id;

use crate::places::PlaceSet;
use crate::{Layout, LifecycleError, World};

#[derive(Debug, Default)]
pub(super) struct Roster {
    /// Where the search for a free index starts, so that a freed one rests for as long as it can.
    next_index: u32,
    highest_user_id: u32,
    /// As the wire carries it, of whoever is in each player's slot or was there last.
    user_ids: BTreeMap<u32, u32>,
    spawned: PlaceSet,
    vacated: PlaceSet,
}

impl Roster {
    /// The places whose occupant is new.
    #[inline]
    pub(super) fn spawned(&self) -> &PlaceSet {
        &self.spawned
    }

    /// The places that have lost an occupant, whether or not they have another by now.
    #[inline]
    pub(super) fn vacated(&self) -> &PlaceSet {
        &self.vacated
    }

    pub(super) fn free_index(&self, world: &World) -> Result<u32, LifecycleError> {
        let layout = world.schema().layout();
        let (first, end) = (layout.max_players() + 1, 1 << layout.entity_bits());
        let start = self.next_index.clamp(first, end);
        (start..end).chain(first..start).find(|&index| world.entity(index).is_none()).ok_or(LifecycleError::Full)
    }

    /// The next UserID that no player has, and that the slot's last did not have. Too few bits may leave none.
    pub(super) fn free_user_id(&self, index: u32, world: &World) -> u32 {
        let next = self.highest_user_id.wrapping_add(1);
        let is_taken = |wrapped: u32| {
            self.user_ids
                .iter()
                .any(|(&slot, &last)| last == wrapped && (slot == index || world.entity(slot).is_some()))
        };
        let mut candidates = (0..=self.user_ids.len() as u32).map(|step| next.wrapping_add(step));
        candidates.find(|&user_id| !is_taken(wrap_user_id(user_id, world.schema().layout()))).unwrap_or(next)
    }

    pub(super) fn occupy(&mut self, index: u32, user_id: u32, layout: Layout) {
        self.spawned.insert(Place::entity(index));
        if !layout.is_player(index) {
            self.next_index = index + 1;
            return;
        }
        // After the very highest, the count starts again.
        self.highest_user_id =
            if self.highest_user_id == u32::MAX { user_id } else { self.highest_user_id.max(user_id) };
        self.user_ids.insert(index, wrap_user_id(user_id, layout));
    }

    pub(super) fn vacate(&mut self, index: u32) {
        self.spawned.remove(Place::entity(index));
        self.vacated.insert(Place::entity(index));
    }

    pub(super) fn end_tick(&mut self) {
        self.spawned.clear();
        self.vacated.clear();
    }

    pub(super) fn change_world(&mut self) {
        self.next_index = 0;
        self.end_tick();
    }
}
