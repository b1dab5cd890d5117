//! The one path by which Update, Resync and Batch change a client's world.

use alloc::string::String;
use alloc::vec::Vec;

use cityrp_wire::frame::{Creation, Item, Place, Span, Stamp};
use cityrp_wire::{BitStr, BitWriter};

use super::{Client, ClientEvent};
use crate::world::Writer;
use crate::{Entity, Notice, PeerError, Schema, Var};

/// A group of more entries than this gets room for all of them first.
const FEW_ENTRIES: usize = 16;
/// The steps of a usual message take less, and count against no limit.
const FREE_STEP_BYTES: usize = 64 << 10;

/// Copies a value out of its message, so that it starts on a byte boundary.
#[inline(always)]
pub(super) fn extract<'s>(message: &[u8], span: Option<Span>, scratch: &'s mut Writer) -> Option<BitStr<'s>> {
    scratch.clear();
    scratch.write_rest_of(span?.reader(message, scratch.layout())).ok()?;
    Some(scratch.as_bit_str())
}

fn set_slot(item: &Item) -> Option<u16> {
    if let Item::Entry { id, value: Some(_) } = *item { Some(id) } else { None }
}

impl Client {
    /// Stops part of the way if the state outgrows its limit.
    pub(super) fn apply(&mut self, message: &[u8], items: &Vec<Item>) -> Result<(), PeerError> {
        let step_bytes = (items.capacity() * size_of::<Item>()).saturating_sub(FREE_STEP_BYTES);
        let limit = self.config.state_bytes;
        // The steps are soon freed, so they may take the total a little past the limit.
        let most_bytes = limit.saturating_sub(step_bytes.min(limit / 2).max(step_bytes.saturating_sub(limit / 4)));
        let spare = BitWriter::growing().with_layout(self.scratch.layout());
        let (mut scratch, mut items) = (core::mem::replace(&mut self.scratch, spare), &items[..]);
        while let [item, rest @ ..] = items
            && self.world.store().bytes() <= most_bytes
        {
            let entries;
            (entries, items) = rest.split_at(
                rest.iter().take_while(|item| matches!(item, Item::Entry { .. } | Item::Event { .. })).count(),
            );
            match *item {
                Item::Remove(place) => self.take_removal(place, false),
                Item::Hide(place) => self.take_removal(place, true),
                // The table of rows grows in one piece, so it must not be grown to find out.
                Item::Create(creation) if self.is_too_far(creation.place, most_bytes) => {
                    self.tidy();
                    return Err(PeerError::StateTooLarge);
                }
                Item::Create(creation) => {
                    if self.store().bytes_after_reaching(creation.place).is_some() && self.is_managed() {
                        self.reserve_for(items, most_bytes);
                    }
                    self.take_creation(creation);
                }
                Item::Group { place, user_id, complete } if self.admits(place, user_id) => {
                    self.apply_group(place, complete, message, entries, &mut scratch);
                }
                Item::Group { place, user_id, complete } => {
                    self.defer(place, user_id, complete, message, entries, &mut scratch)
                }
                Item::Entry { .. } | Item::Event { .. } | Item::Stamp(_) => {}
            }
        }
        self.scratch = scratch;
        self.tidy();
        let fits = items.is_empty() && self.world.store().bytes() <= self.config.state_bytes;
        if fits { Ok(()) } else { Err(PeerError::StateTooLarge) }
    }

    #[inline(always)]
    fn is_too_far(&self, place: Place, most_bytes: usize) -> bool {
        self.store().bytes_after_reaching(place).is_some_and(|bytes| bytes > most_bytes && self.is_managed())
    }

    /// Creations ascend, so the last is the furthest.
    #[inline(never)]
    fn reserve_for(&mut self, items: &[Item], most_bytes: usize) {
        let last = items.iter().rev().find_map(|item| if let Item::Create(it) = item { Some(it.place) } else { None });
        if let Some(last) = last.filter(|&last| !self.is_too_far(last, most_bytes)) {
            self.world.reserve_up_to(last);
        }
    }

    /// Reports the end of a flush, if this message is that.
    pub(super) fn take_stamp(&mut self, message: &[u8], items: &[Item]) {
        if let Some(&Item::Stamp(span)) = items.last()
            && let Some(stamp) = Stamp::at(message, span)
        {
            let tick = self.stamps.advance(stamp);
            self.last_tick = Some(tick);
            self.smoothing.iter_mut().for_each(|smoothing| smoothing.take_stamp(&self.world, tick));
            self.report(ClientEvent::Tick(tick));
        }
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
        let is_empty = !self.world.store().row(place).is_some_and(|row| row.has_cells());
        if complete && (!is_empty || !self.covers.is_empty()) {
            let id_of = |item: &Item| if let Item::Entry { id, .. } = *item { id } else { 0 };
            self.clear_where(place, |slot| entries.binary_search_by_key(&slot, id_of).is_err());
        }
        if is_empty && !self.config.report_all_changes && self.covers.is_empty() {
            entries = &entries[self.fill(place, message, entries)..];
        }
        if entries.len() > FEW_ENTRIES {
            self.world.make_room(place, entries.iter().filter_map(set_slot));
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
        if entries.first().and_then(set_slot).is_none() {
            return 0;
        }
        let is_simple = |var: &Var| !var.reports_changes() && !var.is_reference();
        // The rest may be clears, and then the room is given back.
        let filled = self.world.fill(place, entries.len(), |schema: &Schema| {
            entries.iter().map_while(move |entry| match *entry {
                Item::Entry { id, value: Some(span) } if is_simple(&schema.vars()[usize::from(id)]) => {
                    Some((id, span.short_bits(message)?))
                }
                _ => None,
            })
        });
        self.untidy.extend((filled < entries.len()).then_some(place));
        filled
    }

    /// Takes it from the server that some vars of a place are unset.
    pub(super) fn clear_where(&mut self, place: Place, is_cleared: impl Fn(u16) -> bool) {
        let shown = self.store().row(place).into_iter().flat_map(|row| row.values()).map(|(slot, _)| slot);
        let cleared: Vec<u16> = shown.chain(self.covers.slots_on(place)).filter(|&slot| is_cleared(slot)).collect();
        cleared.into_iter().for_each(|slot| self.confirm(place, slot, None));
    }

    /// Takes a value from the server.
    #[inline(always)]
    pub(super) fn confirm(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>) {
        if self.covers.is_empty() || self.covers.confirm(place, slot, value) {
            self.show(place, slot, value, false);
        }
    }

    /// Has a var read as `value`, and reports that if the host wants to hear of it.
    #[inline(always)]
    pub(super) fn show(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>, is_predicted: bool) {
        if value.is_none() && self.untidy.last() != Some(&place) {
            self.untidy.push(place);
        }
        if self.reports(slot) {
            self.observe(&[(place, slot)], is_predicted, |world| _ = world.put(place, slot, value, |_| {}));
        } else {
            self.world.put(place, slot, value, |_| {});
        }
    }

    /// Drops the cells that were cleared. Every public call that can clear one ends with it.
    #[inline]
    pub(super) fn tidy(&mut self) {
        if !self.untidy.is_empty() {
            self.untidy.sort_unstable();
            self.untidy.dedup();
            self.untidy.drain(..).for_each(|place| self.world.tidy(place));
            self.untidy.shrink_to(FREE_STEP_BYTES / size_of::<Place>());
        }
    }

    pub(super) fn announce(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>) {
        let var = self.var(slot);
        self.report(ClientEvent::Event(Notice::new(var, self.store().entity(place), self.capture(var, value))));
    }

    /// Adds an entity, in place of any that is there.
    pub(super) fn occupy(&mut self, creation: Creation) -> Entity {
        let place = creation.place;
        self.vacate(place, false);
        let entity = self.world.occupy(creation);
        self.report(ClientEvent::Spawned(entity));
        self.world.set_referable(place, false);
        self.set_referable(place, self.is_in_step(place));
        entity
    }

    pub(super) fn vacate(&mut self, place: Place, is_out_of_view: bool) {
        let Some(entity) = self.store().entity(place) else { return };
        self.set_referable(place, false);
        for slot in self.covers.drop_on(place) {
            self.report_refusal(String::from(self.var(slot).name()), "its entity has gone");
        }
        let remains = self.world.vacate(place).out_of_view(is_out_of_view);
        self.report_departure(entity, remains);
    }

    /// Says whether references to an occupied place resolve, and reports those that read differently for it.
    #[inline]
    pub(super) fn set_referable(&mut self, place: Place, is_referable: bool) {
        let mut holders = Vec::new();
        if self.store().has_references() {
            holders.extend(self.store().references_to(place).filter(|&(_, slot)| self.reports(slot)));
        }
        match holders.is_empty() {
            true => self.world.set_referable(place, is_referable),
            false => self.observe(&holders, false, |world| world.set_referable(place, is_referable)),
        }
        if !self.covers.is_empty() {
            self.show_covers_that_refer_to(place);
        }
    }

    /// The server clears these too, but says nothing of it.
    pub(super) fn clear_references_to(&mut self, place: Place) {
        let shown = self.store().references_to(place).filter(|&(holder, slot)| !self.covers.contains(holder, slot));
        let holders: Vec<_> = shown.chain(self.covers.hiding_references_to(place, &self.world)).collect();
        holders.into_iter().for_each(|(holder, slot)| self.confirm(holder, slot, None));
    }
}
