//! Events: sent once each, after their entity's creation and state and before its removal.
//!
//! Most go after the flush's Batch. One whose entity is gone already must go before the Batch that removes it, and to
//! keep the order, so must all that were emitted earlier. Those bring their entity's state with them.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::borrow::Borrow;

use cityrp_wire::frame::{self, Batch, Place};
use cityrp_wire::{BitStr, Bits, Bytes};

use super::connection::{Connection, Phase};
use super::flush::Flush;
use super::view::{UNHEARD, UNSEEN};
use crate::handle::Locator;
use crate::marker::IsEmitted;
use crate::world::{Payload, Remap, Row, referent};
use crate::{Audience, Entity, Outcome, Player, Server, Target, VarError, VarKey};

#[derive(Debug)]
struct Emission {
    entity: Option<Entity>,
    user_id: u32,
    slot: u16,
    value: Option<Payload>,
    /// Sorted. `None` is everyone that the var's audience allows.
    recipients: Option<Vec<Player>>,
    /// Encoded for the first recipient, and shared with the rest.
    message: Option<Bytes>,
}

/// The last state of an entity that went while it had events queued.
#[derive(Debug)]
struct Grave {
    row: Row,
    /// Entities of this generation and later came after it had gone.
    later_generation: u32,
}

#[derive(Debug, Default)]
pub(super) struct Emissions {
    queue: Vec<Emission>,
    /// Each entity that has an event queued, and its grave once it is gone.
    subjects: BTreeMap<Entity, Option<Grave>>,
}

impl Emissions {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.queue.clear();
        self.subjects.clear();
    }

    pub(super) fn bury(&mut self, entity: Entity, row: Row, later_generation: u32) {
        if let Some(grave) = self.subjects.get_mut(&entity) {
            *grave = Some(Grave { row, later_generation });
        }
    }

    fn grave(&self, entity: Option<Entity>) -> Option<&Grave> {
        self.subjects.get(&entity?)?.as_ref()
    }

    /// An event that no longer fits its var is dropped.
    pub(super) fn remap(&mut self, remap: &Remap) {
        self.queue.retain_mut(|event| {
            let converted = remap.payload(place_of(event.entity), event.slot, event.value.as_ref());
            let converted = converted.ok().filter(|(var, _)| !var.is_client_owned());
            converted.map(|(var, value)| (event.slot, event.value) = (var.slot(), value)).is_some()
        });
        for (entity, grave) in &mut self.subjects {
            grave.iter_mut().for_each(|grave| remap.row(entity.place(), &mut grave.row, |_, _, _| {}));
        }
    }
}

fn place_of(entity: Option<Entity>) -> Place {
    entity.map_or(Place::GLOBALS, Entity::place)
}

impl Server {
    /// Queues an event for the next flush, to the var's audience. Nothing is stored or coalesced.
    pub fn emit<K: VarKey<Role: IsEmitted>>(
        &mut self,
        target: impl Target<K::On>,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Outcome, VarError> {
        self.queue_event(target.locator(), key, value.borrow(), None)
    }

    /// As [`emit`](Self::emit), to those of `recipients` that are in the var's audience.
    pub fn emit_to<K: VarKey<Role: IsEmitted>>(
        &mut self,
        recipients: impl IntoIterator<Item = Player>,
        target: impl Target<K::On>,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Outcome, VarError> {
        self.queue_event(target.locator(), key, value.borrow(), Some(recipients.into_iter().collect()))
    }

    fn queue_event<K: VarKey>(
        &mut self,
        locator: Locator,
        key: K,
        value: &K::Value,
        mut recipients: Option<Vec<Player>>,
    ) -> Result<Outcome, VarError> {
        let world = &self.ledger.world;
        let (place, var) = world.locate(locator, key)?;
        if !var.is_no_sync() || var.is_client_owned() {
            return Err(VarError::wrong_role(var, "only an event can be emitted"));
        }
        let (bits, truncated) = world.encode(key, var, Some(value), &mut self.scratch)?;
        recipients.iter_mut().for_each(|recipients| recipients.sort_unstable());
        // Range is taken now, since it is forgotten when the entity goes.
        if let Audience::Pvs | Audience::Pas = var.audience() {
            let sense = if *var.audience() == Audience::Pvs { UNSEEN } else { UNHEARD };
            let in_range =
                self.connections.iter().filter(|link| link.view.flags(place) & sense == 0).map(|link| link.player);
            recipients = Some(in_range.filter(|player| is_named(&recipients, player)).collect());
        }
        let row = world.store.row(place);
        let (entity, user_id) = (row.and_then(|row| row.entity(place)), row.map_or(0, |row| row.user_id));
        self.emissions.subjects.extend(entity.map(|entity| (entity, None)));
        let value = world.capture(var, bits);
        self.emissions.queue.push(Emission { entity, user_id, slot: var.slot(), value, recipients, message: None });
        Ok(Outcome { truncated, ..Outcome::default() })
    }
}

fn is_named(recipients: &Option<Vec<Player>>, player: &Player) -> bool {
    recipients.as_ref().is_none_or(|recipients| recipients.binary_search(player).is_ok())
}

impl Flush<'_> {
    /// Sends the client's events that must precede its Batch, and returns the positions of the others.
    pub(super) fn send_early_events(&mut self, link: &mut Connection, emissions: &mut Emissions) -> Vec<usize> {
        let (world, player) = (self.world, link.player);
        let mut due = Vec::new();
        for (position, event) in emissions.queue.iter().enumerate() {
            let var = world.var(event.slot);
            let value = world.current(var, event.value.as_ref());
            // The newcomer may even have the subject's slot.
            let joined_after_it_went =
                emissions.grave(event.entity).is_some_and(|grave| player.0.generation >= grave.later_generation);
            if is_named(&event.recipients, &player)
                && !joined_after_it_went
                && self.may_see(player, event.entity, var, value)
                && !self.omits(player, event.entity, var, value)
            {
                due.push(position);
            }
        }
        // Only events that this client gets have a say, or the order would betray the others.
        let last_buried = due.iter().rposition(|&position| emissions.grave(emissions.queue[position].entity).is_some());
        let late = due.split_off(last_buried.map_or(0, |last| last + 1));
        let mut introduced = BTreeSet::new();
        for position in due {
            let is_first = introduced.insert(emissions.queue[position].entity);
            self.send_event(link, emissions, position, is_first);
        }
        late
    }

    pub(super) fn send_late_events(&mut self, link: &mut Connection, emissions: &mut Emissions, positions: &[usize]) {
        for &position in positions {
            let place = place_of(emissions.queue[position].entity);
            let needs_state = !link.view.knows(place) || link.view.is_stale(place);
            self.send_event(link, emissions, position, needs_state);
        }
    }

    fn send_event(&mut self, link: &mut Connection, emissions: &mut Emissions, position: usize, with_state: bool) {
        if link.phase != Phase::Open || (link.is_behind && link.event_bytes_behind >= self.config.backlog_event_bytes) {
            link.events_dropped += 1;
            return;
        }
        let (world, before) = (self.world, link.outbox.queued_bytes);
        let Emission { entity, user_id, slot, ref value, .. } = emissions.queue[position];
        let (var, place) = (world.var(slot), place_of(entity));
        let value = world.current(var, value.as_ref()).map(Bits::from);
        let value = value.as_ref().map(Bits::as_bit_str);
        let grave = emissions.grave(entity);
        // An entity that the event carries has to be there to be resolved.
        if let Some(carried) = value.and_then(|value| referent(var, value)).filter(|&to| !link.view.knows(to)) {
            self.introduce(link, carried);
        }
        match grave {
            Some(grave) if with_state => self.introduce_buried(link, place, grave),
            None if with_state => self.introduce(link, place),
            _ => {}
        }
        let encode = || frame::update(self.format, place, user_id, slot, value);
        link.outbox.push(emissions.queue[position].message.get_or_insert_with(encode).clone());
        self.value_bits_sent[usize::from(slot)] += value.map_or(0, BitStr::len) as u64;
        if link.is_behind {
            link.event_bytes_behind += link.outbox.queued_bytes - before;
        }
    }

    /// Sends the state of a live entity now, outside the resync budget.
    pub(super) fn introduce(&mut self, link: &mut Connection, place: Place) {
        self.send_due_removal(link, place);
        // A removal that is still due would clear a reference to the index's new occupant, so that waits.
        let (world, gone) = (self.world, core::mem::take(&mut link.view.gone));
        let mut withheld = false;
        self.write_whole(link, place, &mut Vec::new(), |id, value| {
            let waits = referent(world.var(id), value).is_some_and(|to| gone.contains_key(&to));
            withheld |= waits;
            waits
        });
        link.view.gone = gone;
        if withheld {
            link.view.mark_stale(place);
        }
        self.finish_resync(link, false);
    }

    fn introduce_buried(&mut self, link: &mut Connection, place: Place, grave: &Grave) {
        let generation = Some(grave.row.generation);
        let is_known = link.view.gone.get(&place) == Some(&generation);
        if !is_known {
            self.send_due_removal(link, place);
        }
        let (world, mut gone) = (self.world, core::mem::take(&mut link.view.gone));
        self.write_row(link, (place, &grave.row), is_known, &mut Vec::new(), |id, value| {
            referent(world.var(id), value).is_some_and(|to| {
                gone.contains_key(&to) || world.store.generation(to).is_none_or(|live| live >= grave.later_generation)
            })
        });
        gone.insert(place, generation);
        link.view.gone = gone;
        self.finish_resync(link, false);
    }

    fn send_due_removal(&mut self, link: &mut Connection, place: Place) {
        if link.view.gone.remove(&place).is_some() {
            let batch = Batch { removals: &[place], ..Batch::default() };
            batch.write(self.format, self.config.split_bytes, self.batch_buffer, |message| link.outbox.push(message));
        }
    }
}
