//! The one path by which Update, Resync and Batch change a client's world.

use alloc::vec::Vec;

use cityrp_wire::frame::{Creation, Item, Place, Span};
use cityrp_wire::{BitStr, BitWriter};

use super::{Client, ClientEvent};
use crate::world::{Payload, Writer};
use crate::{Entity, Notice, Var, World};

/// Copies a value out of its message, so that it starts on a byte boundary.
#[inline(always)]
pub(super) fn extract<'s>(message: &[u8], span: Option<Span>, scratch: &'s mut Writer) -> Option<BitStr<'s>> {
    scratch.clear();
    scratch.write_rest_of(span?.reader(message, scratch.layout())).ok()?;
    Some(scratch.as_bit_str())
}

impl Client {
    pub(super) fn apply(&mut self, message: &[u8], mut items: &[Item]) {
        let spare = BitWriter::growing().with_layout(self.scratch.layout());
        let mut scratch = core::mem::replace(&mut self.scratch, spare);
        while let [item, rest @ ..] = items {
            let entries;
            (entries, items) = rest.split_at(
                rest.iter().take_while(|item| matches!(item, Item::Entry { .. } | Item::Event { .. })).count(),
            );
            match *item {
                Item::Remove(place) => self.take_removal(place),
                Item::Create(creation) => self.take_creation(creation),
                Item::Group { place, user_id, complete } if self.admits(place, user_id) => {
                    self.apply_group(place, complete, message, entries, &mut scratch);
                }
                Item::Group { place, user_id, complete } => {
                    self.defer(place, user_id, complete, message, entries, &mut scratch)
                }
                Item::Entry { .. } | Item::Event { .. } => {}
            }
        }
        self.scratch = scratch;
    }

    #[inline(always)]
    fn apply_group(
        &mut self,
        place: Place,
        complete: bool,
        message: &[u8],
        mut entries: &[Item],
        scratch: &mut Writer,
    ) {
        if complete {
            let is_empty = self.world.store.row_mut(place).cells.is_empty();
            if !is_empty {
                let id_of = |item: &Item| if let Item::Entry { id, .. } = *item { id } else { 0 };
                self.clear_where(place, |slot| entries.binary_search_by_key(&slot, id_of).is_err());
            }
            let cells = &mut self.world.store.row_mut(place).cells;
            cells.reserve_exact(entries.len().saturating_sub(cells.len()));
            if is_empty && !self.config.report_all_changes && self.world.overlay.is_empty() {
                entries = &entries[self.fill(place, message, entries)..];
            }
        }
        for entry in entries {
            match *entry {
                Item::Entry { id, value } => match value.and_then(|span| span.short_bits(message)) {
                    Some(bits) => self.confirm(place, id, Some(bits.as_bit_str())),
                    None => self.confirm(place, id, extract(message, value, scratch)),
                },
                Item::Event { id, value } => self.announce(place, id, extract(message, value, scratch)),
                _ => {}
            }
        }
    }

    /// Stores the leading entries that need no more than a copy, in an empty row. Returns how many there were.
    #[inline(never)]
    fn fill(&mut self, place: Place, message: &[u8], entries: &[Item]) -> usize {
        let vars = self.world.schema.vars();
        let is_simple = |var: &Var| !var.reports_changes() && !var.is_reference();
        let values = entries.iter().map_while(|entry| match *entry {
            Item::Entry { id, value: Some(span) } if is_simple(&vars[usize::from(id)]) => {
                Some((id, span.short_bits(message)?))
            }
            _ => None,
        });
        self.world.store.fill(place, values)
    }

    pub(super) fn clear_where(&mut self, place: Place, is_cleared: impl Fn(u16) -> bool) {
        let slots = self.store.row(place).into_iter().flat_map(|row| row.values()).map(|(slot, _)| slot);
        let cleared: Vec<u16> = slots.filter(|&slot| is_cleared(slot)).collect();
        cleared.into_iter().rev().for_each(|slot| self.confirm(place, slot, None));
    }

    /// Stores a value from the server.
    #[inline(always)]
    pub(super) fn confirm(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>) {
        let var = &self.world.schema.vars()[usize::from(slot)];
        if self.config.report_all_changes || var.reports_changes() || !self.world.overlay.is_empty() {
            return self.confirm_with_care(place, slot, value);
        }
        self.world.store.put(place, var, value, |_| {});
    }

    /// A value that differs from the last one ends a prediction. A claim stands until it is settled.
    #[inline(never)]
    fn confirm_with_care(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>) {
        let differs = self.store.row(place).and_then(|row| row.get(slot)) != value;
        let ends_prediction = differs && self.is_own(Some(place)) && self.writes.end_prediction(slot);
        self.change(Some(place), slot, false, |world| {
            world.store.put(place, &world.schema.vars()[usize::from(slot)], value, |_| {});
            if ends_prediction {
                world.overlay.remove(&slot);
            }
        });
    }

    /// Runs `mutate`, and reports the change that it makes to a var if the host wants to hear of it.
    pub(super) fn change(&mut self, place: Option<Place>, slot: u16, predicted: bool, mutate: impl FnOnce(&mut World)) {
        if !self.config.report_all_changes && !self.var(slot).reports_changes() {
            return mutate(&mut self.world);
        }
        if let Some(mut change) = self.world.observe(place, slot, mutate) {
            change.predicted = predicted;
            let weight = change.weight();
            self.events.push_weighing(ClientEvent::Changed(change), weight);
        }
    }

    pub(super) fn announce(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>) {
        let (var, entity) = (self.var(slot), self.store.row(place).and_then(|row| row.entity(place)));
        let notice = Notice { value: self.capture(var, value), var: var.clone(), entity };
        let weight = Payload::weight(notice.value.as_ref());
        self.events.push_weighing(ClientEvent::Event(notice), weight);
    }

    /// Adds an entity, in place of any that is there.
    pub(super) fn occupy(&mut self, creation: Creation) -> Entity {
        self.vacate(creation.place);
        let entity = self.world.store.occupy(creation);
        self.events.push(ClientEvent::Spawned(entity));
        entity
    }

    pub(super) fn vacate(&mut self, place: Place) {
        if let Some(entity) = self.store.row(place).and_then(|row| row.entity(place)) {
            self.world.store.vacate(place, self.world.schema.vars());
            self.events.push(ClientEvent::Despawned(entity));
        }
    }

    /// The server clears these too, but a client that is out of range would not hear of it.
    pub(super) fn clear_references_to(&mut self, place: Place) {
        self.store.references_to(place).into_iter().for_each(|(holder, slot)| self.confirm(holder, slot, None));
    }
}
