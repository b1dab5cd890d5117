//! The gate in front of the apply path. Nothing else on a client asks which lifecycle it is under.
//!
//! Under the external lifecycle an engine adds and removes entities, earlier or later than the messages that speak of
//! them. Values for an entity that is not here yet wait in a buffer. Losing them costs only time, since each entity
//! that appears is asked for.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::time::Duration;

use cityrp_wire::frame::{Creation, Item, Place};
use cityrp_wire::{Bits, limits, wrap_user_id};

use super::Client;
use super::apply::extract;
use crate::world::{Writer, referent};
use crate::{Entity, Layout, LifecycleError, Player};

/// About what a buffer, or a value in one, takes besides its bits.
const OVERHEAD_BYTES: usize = 128;

#[derive(Debug, Default)]
struct Buffer {
    user_id: Option<u32>,
    /// Set at the first flush after it was made.
    expires: Option<Duration>,
    /// Each with the place that it refers to, if it is a reference.
    values: BTreeMap<u16, (Bits, Option<Place>)>,
    events: Vec<(u16, Option<Bits>)>,
}

#[derive(Debug, Default)]
pub(super) struct Pending {
    buffers: BTreeMap<Place, Buffer>,
    /// Referent, holder and slot, as in the store.
    references: BTreeSet<(Place, Place, u16)>,
    bytes: usize,
}

fn weight(bits: Option<&Bits>) -> usize {
    OVERHEAD_BYTES + bits.map_or(0, |bits| bits.as_bit_str().len() / 8)
}

impl Pending {
    /// The buffer for this occupant of `place`. Messages are in order, so one for another player is out of date.
    fn open(&mut self, place: Place, user_id: Option<u32>) {
        if self.buffers.get(&place).is_none_or(|buffer| buffer.user_id != user_id) {
            self.take(place);
            self.buffers.insert(place, Buffer { user_id, ..Buffer::default() });
            self.bytes += OVERHEAD_BYTES;
        }
    }

    fn take(&mut self, place: Place) -> Option<Buffer> {
        let buffer = self.buffers.remove(&place)?;
        buffer.values.iter().for_each(|(&slot, value)| self.release(place, slot, value));
        self.bytes -= OVERHEAD_BYTES + buffer.events.iter().map(|(_, bits)| weight(bits.as_ref())).sum::<usize>();
        Some(buffer)
    }

    fn release(&mut self, place: Place, slot: u16, (bits, referent): &(Bits, Option<Place>)) {
        self.bytes -= weight(Some(bits));
        if let Some(referent) = *referent {
            self.references.remove(&(referent, place, slot));
        }
    }

    fn put(&mut self, place: Place, slot: u16, value: Option<(Bits, Option<Place>)>) {
        if let Some(old) = self.buffers.get_mut(&place).and_then(|buffer| buffer.values.remove(&slot)) {
            self.release(place, slot, &old);
        }
        if let Some((buffer, value)) = self.buffers.get_mut(&place).zip(value) {
            self.bytes += weight(Some(&value.0));
            self.references.extend(value.1.map(|referent| (referent, place, slot)));
            buffer.values.insert(slot, value);
        }
    }

    fn clear_values(&mut self, place: Place) {
        let values = self.buffers.get_mut(&place).map(|buffer| core::mem::take(&mut buffer.values));
        values.iter().flatten().for_each(|(&slot, value)| self.release(place, slot, value));
    }

    fn push_event(&mut self, place: Place, slot: u16, bits: Option<Bits>) {
        if let Some(buffer) = self.buffers.get_mut(&place) {
            self.bytes += weight(bits.as_ref());
            buffer.events.push((slot, bits));
        }
    }

    fn forget(&mut self, place: Place) {
        self.take(place);
        while let Some(&(_, holder, slot)) =
            self.references.range((place, Place(0), 0)..).next().filter(|to| to.0 == place)
        {
            self.put(holder, slot, None);
        }
    }

    pub(super) fn expire(&mut self, now: Duration, ttl: Duration) {
        let mut expired = Vec::new();
        for (&place, buffer) in &mut self.buffers {
            expired.extend((now >= *buffer.expires.get_or_insert(now.saturating_add(ttl))).then_some(place));
        }
        expired.into_iter().for_each(|place| drop(self.take(place)));
    }

    pub(super) fn next_due(&self, now: Duration) -> Option<Duration> {
        self.buffers.values().map(|buffer| buffer.expires.unwrap_or(now)).min()
    }
}

impl Client {
    /// Under the external lifecycle, says that the engine has created an entity. Its state is asked for.
    pub fn spawn_at(&mut self, index: u32) -> Result<Entity, LifecycleError> {
        if self.known_layout().is_some_and(|layout| layout.is_player(index)) {
            return Err(LifecycleError::NotAnEntityIndex(index));
        }
        self.appear(index, None)
    }

    /// Under the external lifecycle, says that the engine has created a player. Its state is asked for.
    pub fn join_at(&mut self, index: u32, user_id: u32) -> Result<Player, LifecycleError> {
        let layout = self.known_layout();
        if index == 0 || layout.is_some_and(|layout| !layout.is_player(index)) {
            return Err(LifecycleError::NotAPlayerIndex(index));
        }
        match self.me() {
            Some(me)
                if me.index() == index && self.user_id(me) == layout.map(|layout| wrap_user_id(user_id, layout)) =>
            {
                Ok(me)
            }
            _ => self.appear(index, Some(user_id)).map(Player),
        }
    }

    /// Under the external lifecycle, says that the engine has removed an entity or a player.
    pub fn despawn(&mut self, entity: impl Into<Entity>) -> Result<(), LifecycleError> {
        let entity = entity.into();
        if self.is_managed() || self.is_own(Some(entity.place())) {
            return Err(LifecycleError::Managed);
        }
        self.contains(entity).then(|| self.vacate(entity.place())).ok_or(LifecycleError::StaleHandle)
    }

    /// About how much memory is taken by values that wait for the engine to announce their entity.
    pub fn pending_bytes(&self) -> usize {
        self.pending.bytes
    }

    /// Before the manifest the lifecycle is unknown, and the engine gets the benefit of the doubt.
    fn is_managed(&self) -> bool {
        self.me().is_some() && self.world.streamed_users.is_none()
    }

    fn known_layout(&self) -> Option<Layout> {
        self.me().map(|_| self.schema().layout())
    }

    fn appear(&mut self, index: u32, user_id: Option<u32>) -> Result<Entity, LifecycleError> {
        let place = Place::entity(index);
        if self.is_managed() {
            return Err(LifecycleError::Managed);
        }
        if index >> self.known_layout().map_or(limits::ENTITY_BITS, Layout::entity_bits) != 0 {
            return Err(LifecycleError::NotAnEntityIndex(index));
        }
        if self.store.row(place).is_some() {
            return Err(LifecycleError::Taken(index));
        }
        let entity = self.occupy(Creation { place, user_id: user_id.unwrap_or_default(), class: 0 });
        self.requests.insert(index);
        let user_id = user_id.map(|user_id| wrap_user_id(user_id, self.schema().layout()));
        if self.pending.buffers.get(&place).is_some_and(|buffer| buffer.user_id == user_id) {
            let Buffer { values, events, .. } = self.pending.take(place).unwrap_or_default();
            values.iter().for_each(|(&slot, (bits, _))| self.confirm(place, slot, Some(bits.as_bit_str())));
            events.iter().for_each(|(slot, bits)| self.announce(place, *slot, bits.as_ref().map(Bits::as_bit_str)));
        }
        Ok(entity)
    }

    pub(super) fn take_creation(&mut self, creation: Creation) {
        let (place, layout) = (creation.place, self.schema().layout());
        if self.is_own(Some(place)) {
            return;
        }
        match &mut self.world.streamed_users {
            Some(users) => users.extend(place.is_player(layout).then_some((place, creation.user_id))),
            None => _ = self.occupy(creation),
        }
    }

    pub(super) fn take_removal(&mut self, place: Place) {
        if self.is_own(Some(place)) {
            return;
        }
        self.clear_references_to(place);
        let Some(users) = &mut self.world.streamed_users else { return self.vacate(place) };
        users.remove(&place);
        // The next occupant's values come after this message, so whichever the engine shows, these are not its own.
        self.clear_where(place, |_| true);
        self.pending.forget(place);
    }

    /// Whether a group is for the entity that is here. UserIDs must be equal: their order cannot be trusted across the
    /// wrap, once a slot has stood empty for long.
    #[inline(always)]
    pub(super) fn admits(&mut self, place: Place, user_id: Option<u32>) -> bool {
        let Some(user_id) = user_id else { return self.store.row(place).is_some() };
        self.world.streamed_users.iter_mut().for_each(|users| users.extend([(place, user_id)]));
        self.store.row(place).is_some_and(|row| wrap_user_id(row.user_id, self.schema().layout()) == user_id)
    }

    /// Buffers a group that was not admitted.
    pub(super) fn defer(
        &mut self,
        place: Place,
        user_id: Option<u32>,
        complete: bool,
        message: &[u8],
        entries: &[Item],
        scratch: &mut Writer,
    ) {
        self.pending.open(place, user_id);
        if complete {
            self.pending.clear_values(place);
        }
        for entry in entries {
            match *entry {
                Item::Entry { id, value } => {
                    let value =
                        extract(message, value, scratch).map(|bits| (bits.into(), referent(self.world.var(id), bits)));
                    self.pending.put(place, id, value);
                }
                Item::Event { id, value } => {
                    self.pending.push_event(place, id, extract(message, value, scratch).map(Bits::from))
                }
                _ => {}
            }
        }
        if self.is_managed() || self.pending.bytes > self.config.pending_bytes {
            self.pending.take(place);
            self.ignored += 1;
        }
    }
}
