//! The gate in front of the apply path. Nothing else on a client asks which lifecycle it is under.
//!
//! Under the external lifecycle an engine adds and removes entities, earlier or later than the messages that speak of
//! them. Values for an entity that is not here yet wait in a buffer.

use cityrp_wire::frame::{Creation, Item, Place};
use cityrp_wire::{Bits, limits, wrap_user_id};

use super::Client;
use super::apply::extract;
use crate::world::{Writer, referent};
use crate::{Entity, Layout, LifecycleError, Player};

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
        if self.is_managed() || entity.place() == self.own_place() {
            return Err(LifecycleError::Managed);
        }
        self.contains(entity).then(|| self.vacate(entity.place(), false)).ok_or(LifecycleError::StaleHandle)?;
        self.tidy();
        Ok(())
    }

    /// About how much memory is taken by values that wait for the engine to announce their entity.
    pub fn pending_bytes(&self) -> usize {
        self.pending.bytes()
    }

    /// Before the manifest the lifecycle is unknown, and the engine gets the benefit of the doubt.
    pub(super) fn is_managed(&self) -> bool {
        self.me().is_some() && self.streamed_users.is_none()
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
        if self.store().row(place).is_some() {
            return Err(LifecycleError::Taken(index));
        }
        let entity = self.occupy(Creation { place, user_id: user_id.unwrap_or_default(), class: 0 });
        self.requests.insert(index);
        let user_id = user_id.map(|user_id| wrap_user_id(user_id, self.schema().layout()));
        if self.pending.is_for(place, user_id) {
            let (values, events) = self.pending.take(place);
            values.iter().for_each(|(slot, bits)| self.confirm(place, *slot, bits.as_ref().map(Bits::as_bit_str)));
            events.iter().for_each(|(slot, bits)| self.announce(place, *slot, bits.as_ref().map(Bits::as_bit_str)));
        }
        self.tidy();
        Ok(entity)
    }

    /// Whether the messages mean the entity that is at `place`. An engine's snapshot can put the next player in a slot
    /// while they still speak of the last, or the other way round.
    #[inline]
    pub(super) fn is_in_step(&self, place: Place) -> bool {
        let layout = self.schema().layout();
        let Some(users) = self.streamed_users.as_ref().filter(|_| place.is_player(layout)) else { return true };
        users.get(&place).copied() == self.store().row(place).map(|row| wrap_user_id(row.user_id(), layout))
    }

    /// Notes whom the messages have in a player's slot.
    pub(super) fn stream_user(&mut self, place: Place, user_id: Option<u32>) {
        let Some(users) = &mut self.streamed_users else { return };
        let last = match user_id {
            Some(user_id) => users.insert(place, user_id),
            None => users.remove(&place),
        };
        if last != user_id && self.store().row(place).is_some() {
            self.set_referable(place, self.is_in_step(place));
        }
    }

    pub(super) fn take_creation(&mut self, creation: Creation) {
        self.calls.set_owned(creation.place, false);
        match self.streamed_users {
            _ if creation.place == self.own_place() => {}
            None => _ = self.occupy(creation),
            Some(_) if creation.place.is_player(self.schema().layout()) => {
                self.stream_user(creation.place, Some(creation.user_id))
            }
            Some(_) => {}
        }
    }

    pub(super) fn take_removal(&mut self, place: Place, is_out_of_view: bool) {
        self.calls.count_removal(place);
        self.unpacking.iter_mut().for_each(|unpacking| unpacking.forget(place));
        if place == self.own_place() {
            return;
        }
        self.clear_references_to(place);
        if self.streamed_users.is_none() {
            return self.vacate(place, is_out_of_view);
        }
        self.stream_user(place, None);
        // The next occupant's values come after this message, so whichever the engine shows, these are not its own.
        self.clear_where(place, |_| true);
        self.pending.forget(place);
    }

    /// Notes whom a group speaks of, and tells whether that [is here](Self::is_here).
    #[inline(always)]
    pub(super) fn admits(&mut self, place: Place, user_id: Option<u32>) -> bool {
        if user_id.is_some() {
            self.stream_user(place, user_id);
        }
        self.is_here(place, user_id)
    }

    /// Whether a group is for the entity that is here. UserIDs must be equal: their order cannot be trusted across the
    /// wrap, once a slot has stood empty for long.
    #[inline(always)]
    pub(super) fn is_here(&self, place: Place, user_id: Option<u32>) -> bool {
        let layout = self.schema().layout();
        self.store().row(place).is_some_and(|row| user_id.is_none_or(|id| wrap_user_id(row.user_id(), layout) == id))
    }

    /// Whether the engine, or the limits of the buffer, can cost this client a place's values. It asks for them again.
    pub(super) fn may_lose_values(&self, place: Place) -> bool {
        self.streamed_users.is_some() && place != Place::GLOBALS && place != self.own_place()
    }

    /// Replaces a value that waits, unless its buffer has been dropped. It is no reference.
    pub(super) fn replace_pending(&mut self, place: Place, slot: u16, value: Bits) {
        if self.pending.value(place, slot).is_some() {
            self.pending.put(place, slot, Some((value, None)));
            self.drop_buffer_beyond(self.config.pending_bytes, place);
        }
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
            self.pending.take_values(place);
        }
        let most_bytes = if self.is_managed() { 0 } else { self.config.pending_bytes };
        for entry in entries {
            match *entry {
                _ if self.pending.bytes() > most_bytes => break,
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
        self.drop_buffer_beyond(most_bytes, place);
    }

    fn drop_buffer_beyond(&mut self, most_bytes: usize, place: Place) {
        if self.pending.bytes() > most_bytes {
            self.pending.take(place);
            self.ignored += 1;
        }
    }
}
