//! The server's values, with a journal of what has changed since the last flush.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;
use cityrp_wire::{BitStr, Bits};

use super::debounce::Debouncer;
use crate::event::EventQueue;
use crate::world::Remap;
use crate::{ServerEvent, World};

/// A cell that has changed, and what it held at the last flush.
#[derive(Clone, Copy, Debug)]
struct Touched {
    place: Place,
    generation: u32,
    slot: u16,
    before: Before,
}

#[derive(Clone, Copy, Debug)]
enum Before {
    Unset,
    /// In `Journal::old_bytes`, so that keeping a long value needs no allocation of its own.
    Bits {
        at: u32,
        len: u32,
    },
    /// Send it whatever it holds now.
    Unknown,
}

#[derive(Debug, Default)]
struct Journal {
    touched: Vec<Touched>,
    old_bytes: Vec<u8>,
}

#[derive(Debug)]
pub(super) struct Ledger {
    pub(super) world: World,
    pub(super) events: EventQueue<ServerEvent>,
    pub(super) debouncer: Debouncer,
    journal: Journal,
    /// What [`close_journal`](Self::close_journal) found, by place and then slot.
    pub(super) changed: Vec<(Place, u16)>,
}

impl Ledger {
    pub(super) fn new(world: World, event_queue_bytes: usize) -> Self {
        let events = EventQueue::new(event_queue_bytes);
        Self { world, events, debouncer: Debouncer::default(), journal: Journal::default(), changed: Vec::new() }
    }

    /// Stores a value that has passed every check. Returns whether it differs from the last.
    #[inline(always)]
    pub(super) fn apply(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>) -> bool {
        if self.world.var(slot).reports_changes() {
            return self.apply_and_report(place, slot, value);
        }
        self.journal.put(&mut self.world, place, slot, value)
    }

    #[inline(never)]
    fn apply_and_report(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>) -> bool {
        let mut changed = false;
        if let Some(change) =
            self.world.observe(Some(place), slot, |world| changed = self.journal.put(world, place, slot, value))
        {
            let weight = change.weight();
            self.events.push_weighing(ServerEvent::Changed(change), weight);
        }
        changed
    }

    pub(super) fn has_changes(&self) -> bool {
        !self.journal.touched.is_empty()
    }

    /// Lists in `changed` the cells that clients have to hear of.
    pub(super) fn close_journal(&mut self) {
        let (World { store, schema, .. }, Journal { touched, old_bytes }) = (&mut self.world, &mut self.journal);
        self.changed.clear();
        for Touched { place, generation, slot, before } in touched.drain(..) {
            let row = store.row_mut(place);
            let (Ok(at), true) = (row.find(slot), row.generation == generation) else { continue };
            let (cell, var) = (&mut row.cells[at], &schema.vars()[usize::from(slot)]);
            let is_as_before = match (before, cell.value.as_ref().map(Bits::as_bit_str)) {
                (Before::Unset, None) => true,
                // The same index can be another entity by now, and clients cleared it when the first one went.
                (Before::Bits { at, len }, Some(now)) if now.len() == len as usize && !var.is_reference() => {
                    now.as_bytes().iter().eq(&old_bytes[at as usize..][..now.as_bytes().len()])
                }
                _ => false,
            };
            if !is_as_before && var.id().is_some() {
                self.changed.push((place, slot));
            }
            cell.dirty = false;
            if cell.value.is_none() {
                row.cells.remove(at);
            }
        }
        old_bytes.clear();
        self.changed.sort_unstable_by_key(|&(place, slot)| u64::from(place.0) << 16 | u64::from(slot));
    }

    pub(super) fn remap_journal(&mut self, remap: &Remap) {
        self.journal.touched.retain_mut(|touched| {
            let Some(var) = remap.new_var(touched.slot) else { return false };
            if var.codec() != remap.old_var(touched.slot).codec() {
                touched.before = Before::Unknown;
            }
            touched.slot = var.slot();
            // A value that did not carry over took its cell along, and a new cell would be journaled a second time.
            self.world.store.row(touched.place).is_some_and(|row| row.find(touched.slot).is_ok())
        });
    }

    /// Drops every value, and all that waits to be applied or sent.
    pub(super) fn clear_values(&mut self) {
        self.world.store.clear_values();
        (self.journal, self.debouncer) = Default::default();
    }
}

impl Journal {
    #[inline(always)]
    fn put(&mut self, world: &mut World, place: Place, slot: u16, value: Option<BitStr<'_>>) -> bool {
        let generation = world.store.row_mut(place).generation;
        world.store.put(place, &world.schema.vars()[usize::from(slot)], value, |cell| {
            if core::mem::replace(&mut cell.dirty, true) {
                return;
            }
            let before = match (cell.value.as_ref().map(Bits::as_bit_str), u32::try_from(self.old_bytes.len())) {
                (None, _) => Before::Unset,
                (Some(_), Err(_)) => Before::Unknown,
                (Some(bits), Ok(at)) => {
                    self.old_bytes.extend_from_slice(bits.as_bytes());
                    Before::Bits { at, len: bits.len() as u32 }
                }
            };
            self.touched.push(Touched { place, generation, slot, before });
        })
    }
}
