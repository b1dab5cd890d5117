//! Values that wait for an engine to announce their entity. Losing them costs only time, as each entity is asked for.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::time::Duration;

use cityrp_wire::frame::Place;
use cityrp_wire::{BitStr, Bits};

use crate::world::heap_bytes;

/// About what an entry of any of the trees takes besides a long value, with its share of the nodes.
const ENTRY_BYTES: usize = 96;

/// Each with its slot.
pub(super) type Entries = Vec<(u16, Option<Bits>)>;

#[derive(Debug, Default)]
struct Buffer {
    user_id: Option<u32>,
    /// Set at the first flush after it was made.
    expires: Option<Duration>,
}

#[derive(Debug, Default)]
pub(super) struct Pending {
    buffers: BTreeMap<Place, Buffer>,
    /// Each with the place that it refers to, if it is a reference.
    values: BTreeMap<(Place, u16), (Bits, Option<Place>)>,
    /// By place and then in the order of their arrival.
    events: BTreeMap<(Place, u64), (u16, Option<Bits>)>,
    next_event: u64,
    /// Referent, holder and slot, as in the store.
    references: BTreeSet<(Place, Place, u16)>,
    bytes: usize,
}

fn weight(bits: Option<&Bits>) -> usize {
    ENTRY_BYTES + bits.map_or(0, |bits| heap_bytes(bits.as_bit_str()))
}

impl Pending {
    /// About how much memory it takes.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn is_for(&self, place: Place, user_id: Option<u32>) -> bool {
        self.buffers.get(&place).is_some_and(|buffer| buffer.user_id == user_id)
    }

    pub(super) fn value(&self, place: Place, slot: u16) -> Option<BitStr<'_>> {
        self.values.get(&(place, slot)).map(|(bits, _)| bits.as_bit_str())
    }

    /// Starts a buffer for this occupant of `place`. Messages are in order, so one for another player is out of date.
    pub(super) fn open(&mut self, place: Place, user_id: Option<u32>) {
        if !self.is_for(place, user_id) {
            self.take(place);
            self.buffers.insert(place, Buffer { user_id, expires: None });
            self.bytes += ENTRY_BYTES;
        }
    }

    /// Ends a buffer, and gives its values and its events.
    pub(super) fn take(&mut self, place: Place) -> (Entries, Entries) {
        if self.buffers.remove(&place).is_none() {
            return Default::default();
        }
        let keys: Vec<_> = self.events.range((place, 0)..=(place, u64::MAX)).map(|(&key, _)| key).collect();
        let events: Entries = keys.iter().filter_map(|key| self.events.remove(key)).collect();
        self.bytes -= ENTRY_BYTES + events.iter().map(|(_, bits)| weight(bits.as_ref())).sum::<usize>();
        (self.take_values(place), events)
    }

    pub(super) fn take_values(&mut self, place: Place) -> Entries {
        let slots: Vec<u16> = self.values.range((place, 0)..=(place, u16::MAX)).map(|(&(_, slot), _)| slot).collect();
        slots.into_iter().map(|slot| (slot, self.put(place, slot, None))).collect()
    }

    /// Sets or clears a value in an open buffer, and returns the last.
    pub(super) fn put(&mut self, place: Place, slot: u16, value: Option<(Bits, Option<Place>)>) -> Option<Bits> {
        let old = self.values.remove(&(place, slot));
        if let Some((bits, referent)) = &old {
            self.bytes -= weight(Some(bits));
            referent.map(|referent| self.references.remove(&(referent, place, slot)));
        }
        if let Some((bits, referent)) = value {
            self.bytes += weight(Some(&bits));
            self.references.extend(referent.map(|referent| (referent, place, slot)));
            self.values.insert((place, slot), (bits, referent));
        }
        old.map(|(bits, _)| bits)
    }

    /// Adds an event to an open buffer.
    pub(super) fn push_event(&mut self, place: Place, slot: u16, bits: Option<Bits>) {
        self.bytes += weight(bits.as_ref());
        self.next_event += 1;
        self.events.insert((place, self.next_event), (slot, bits));
    }

    /// Drops a buffer, and the references to its place.
    pub(super) fn forget(&mut self, place: Place) {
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
