//! What a client keeps of the datagrams that it has applied, since later ones give differences from those.
//!
//! A datagram waits in a queue until a basis passes it, and only then moves the pasts of its places on. So a past has
//! just three points, and no entry is searched for.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec::Vec;

use super::past::{Change, Latest, Past, Trail, resting};
use super::state::MOST_UNSETTLED;
use super::unpacker::Unpacker;
use crate::BitStr;
use crate::frame::datagram::WINDOW;
use crate::frame::{Format, Item, Place};

/// More room than this is not kept for the next datagram.
const MOST_SPARE_ITEMS: usize = 4096;
/// How often one datagram is taken back. Without a bound, a few bad bytes could have all that wait replayed again and again.
const MOST_RETREATS: u8 = 16;

/// A datagram that was applied.
#[derive(Debug, Default)]
struct Applied {
    /// How many were applied before it.
    serial: u64,
    sequence: u64,
    flush: u64,
    retreats: u8,
    /// Each with how many of the changes are its own.
    entries: Vec<(Place, u32)>,
    changes: Vec<Change>,
}

impl Applied {
    fn heap_bytes(&self) -> usize {
        size_of::<Self>() + room_bytes(&self.entries) + room_bytes(&self.changes)
    }
}

fn room_bytes<T>(list: &Vec<T>) -> usize {
    list.capacity() * size_of::<T>()
}

#[derive(Debug)]
struct Occupant {
    /// The datagrams before this serial spoke of the place as it was before a rewrite.
    first_serial: u64,
    past: Past,
}

/// What [`Points::try_basis`] has replaced.
#[derive(Debug, Default)]
struct Trial {
    basis: u64,
    datagrams: usize,
    /// Each with how many of the trails are its own.
    pasts: Vec<(Place, u32, Latest)>,
    trails: Vec<Trail>,
}

/// The points of all places, on one lane.
#[derive(Debug, Default)]
pub struct Points {
    /// By place.
    occupants: Vec<Option<Box<Occupant>>>,
    /// Those from the least basis on, by sequence.
    waiting: VecDeque<Applied>,
    spare: Applied,
    trial: Trial,
    next_serial: u64,
    least_basis: u64,
    /// Of the occupants and of the datagrams that wait.
    heap_bytes: usize,
}

impl Points {
    /// About how much memory they take.
    pub fn heap_bytes(&self) -> usize {
        // A trial can copy a trail for each change that waits, and a past for each entry.
        self.heap_bytes + room_bytes(&self.occupants) + room_bytes(&self.trial.trails) + room_bytes(&self.trial.pasts)
    }

    /// A datagram with a lower basis is stale: what it builds on is gone.
    pub fn least_basis(&self) -> u64 {
        self.least_basis
    }

    #[inline(always)]
    pub(super) fn of(&self, place: Place) -> Option<&Past> {
        Some(&self.occupants.get(place.0 as usize)?.as_ref()?.past)
    }

    /// Drops the points of a place that a reliable message has rewritten.
    pub fn forget(&mut self, place: Place) {
        let occupant = self.occupants.get_mut(place.0 as usize).and_then(Option::take);
        self.heap_bytes -= occupant.map_or(0, |occupant| size_of::<Occupant>() + occupant.past.heap_bytes());
    }

    /// Moves the pasts on to a basis, so that its datagram can be read. Then either [`record`](Self::record) that, or
    /// [`undo`](Self::undo) this.
    pub fn try_basis(&mut self, basis: u64) {
        self.trial.basis = basis;
        let Trial { datagrams, pasts, trails, .. } = &mut self.trial;
        for applied in self.waiting.range(*datagrams..).take_while(|applied| applied.sequence < basis) {
            // In a short loop the waits for memory overlap.
            let occupants = applied.entries.iter().filter_map(|(place, _)| self.occupants[place.0 as usize].as_ref());
            occupants.for_each(|occupant| occupant.past.preload());
            let mut rest = &applied.changes[..];
            for &(place, count) in &applied.entries {
                let changes;
                (changes, rest) = rest.split_at(count as usize);
                let occupant = self.occupants[place.0 as usize].as_mut();
                if let Some(occupant) = occupant.filter(|occupant| occupant.first_serial <= applied.serial) {
                    pasts.push((place, count, occupant.past.latest()));
                    occupant.past.advance(applied.flush, changes, trails);
                }
            }
            *datagrams += 1;
        }
    }

    /// Goes back to the least basis. If that has been needed too often, the tried one becomes the least instead.
    pub fn undo(&mut self) {
        if self.waiting.range(..self.trial.datagrams).any(|applied| applied.retreats == MOST_RETREATS) {
            return self.settle(self.trial.basis);
        }
        self.waiting.range_mut(..self.trial.datagrams).for_each(|applied| applied.retreats += 1);
        let Trial { pasts, mut trails, .. } = core::mem::take(&mut self.trial);
        for (place, count, latest) in pasts.into_iter().rev() {
            let start = trails.len() - count as usize;
            self.occupants[place.0 as usize].iter_mut().for_each(|it| it.past.retreat(latest, &trails[start..]));
            trails.truncate(start);
        }
    }

    /// Moves on to a basis for good.
    fn settle(&mut self, basis: u64) {
        self.least_basis = self.least_basis.max(basis);
        self.try_basis(self.least_basis);
        for applied in self.waiting.drain(..core::mem::take(&mut self.trial.datagrams)) {
            self.heap_bytes -= applied.heap_bytes();
            if applied.entries.capacity() + applied.changes.capacity() <= MOST_SPARE_ITEMS {
                self.spare = applied;
            }
        }
        self.trial.pasts.clear();
        self.trial.trails.clear();
        self.trial.pasts.shrink_to(MOST_SPARE_ITEMS);
        self.trial.trails.shrink_to(MOST_SPARE_ITEMS);
    }

    /// Adds a point for each entry of a datagram that is about to be applied. The spans of `items` are of `values`.
    ///
    /// `basis` is 0 unless it is packed, and `held` gives the values as they are before it.
    pub fn record<'h>(
        &mut self,
        (format, unpacker): (&Format, &Unpacker),
        (sequence, flush, basis): (u64, u64, u64),
        (values, items): (&[u8], &[Item]),
        held: impl Fn(Place, u16) -> Option<BitStr<'h>>,
    ) {
        self.settle(basis.max(sequence.saturating_sub(WINDOW + MOST_UNSETTLED)));
        let (serial, Applied { mut entries, mut changes, .. }) = (self.next_serial, core::mem::take(&mut self.spare));
        entries.clear();
        changes.clear();
        changes.reserve(items.len());
        let (mut rest, mut new_trails) = (items, Vec::new());
        while let [Item::Group { place, .. }, ref after @ ..] = *rest {
            let (first_change, mut next_trail) = (changes.len(), 0);
            if self.occupants.len() <= place.0 as usize {
                self.occupants.resize_with(place.0 as usize + 1, || None);
            }
            let Occupant { past, .. } = &mut **self.occupants[place.0 as usize].get_or_insert_with(|| {
                self.heap_bytes += size_of::<Occupant>();
                Box::new(Occupant { first_serial: serial, past: Past::default() })
            });
            rest = after;
            while let [Item::Entry { id, value }, ref after @ ..] = *rest {
                rest = after;
                let Some(shape) = unpacker.shapes().get(id) else { continue };
                if past.trails((id, shape), &mut next_trail).is_none() {
                    new_trails.extend(resting((id, shape), held(place, id).map(|bits| bits.reader(format.layout))));
                }
                Change::list((id, shape), value.map(|span| span.reader(values, format.layout)), &mut changes);
            }
            if !new_trails.is_empty() {
                self.heap_bytes -= past.heap_bytes();
                past.adopt(&new_trails);
                self.heap_bytes += past.heap_bytes();
                new_trails.clear();
            }
            entries.push((place, (changes.len() - first_change) as u32));
        }
        let applied = Applied { serial, sequence, flush, retreats: 0, entries, changes };
        (self.next_serial, self.heap_bytes) = (serial + 1, self.heap_bytes + applied.heap_bytes());
        let later = self.waiting.iter().rev().take_while(|other| other.sequence > sequence).count();
        self.waiting.insert(self.waiting.len() - later, applied);
    }
}
