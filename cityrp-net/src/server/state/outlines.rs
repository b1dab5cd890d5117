//! The collections that the game edits in place: where their elements lie, and which it has edited since the last flush.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use cityrp_wire::BitStr;
use cityrp_wire::frame::Place;
use cityrp_wire::patch::{Difference, Outline, Sequence, Trail};

use super::journal::Journal;
use crate::World;

/// An entry counts only while its cell says that it is outlined, so that a set has nothing to look up.
#[derive(Debug, Default)]
pub(super) struct Outlines(BTreeMap<(Place, u16), (Outline, Trail)>);

impl Outlines {
    /// Outlines a stored collection, unless that has been done. Returns whether there is one.
    pub(super) fn make(&mut self, world: &mut World, place: Place, slot: u16) -> bool {
        if self.get(world, place, slot).is_some() {
            return true;
        }
        let (var, value) = (world.var(slot), world.store().value(place, slot));
        let outline =
            Sequence::of(var.codec()).zip(value).and_then(|(it, bits)| Outline::of(it, bits.reader(var.layout())));
        let Some(outline) = outline else { return false };
        self.0.insert((place, slot), (outline, Trail::default()));
        world.mark_outlined(place, slot);
        true
    }

    fn get(&self, world: &World, place: Place, slot: u16) -> Option<&(Outline, Trail)> {
        self.0.get(&(place, slot)).filter(|_| world.store().row(place).is_some_and(|row| row.is_outlined(slot)))
    }

    pub(super) fn outline(&self, world: &World, place: Place, slot: u16) -> Option<&Outline> {
        self.get(world, place, slot).map(|(outline, _)| outline)
    }

    /// How a cell that has changed differs from what it was at the last flush, if only edits in place have changed it.
    pub(super) fn differences(&self, world: &World, place: Place, slot: u16) -> Option<Vec<Difference>> {
        self.get(world, place, slot).and_then(|(outline, trail)| trail.differences(outline))
    }

    /// As [`Outline::splice`], on a cell that has been outlined.
    pub(super) fn splice(
        &mut self,
        (world, journal): (&mut World, &mut Journal),
        (place, slot): (Place, u16),
        at @ (index, removes): (usize, bool),
        element: BitStr<'_>,
    ) {
        let Some((outline, trail)) = self.0.get_mut(&(place, slot)) else { return };
        journal.edit(world, place, slot, |var, value, is_first| {
            if is_first {
                trail.restart();
            }
            let old = outline.span(index, removes.into());
            trail.record(index, old.end - old.start, !element.is_empty());
            Sequence::of(var.codec()).into_iter().for_each(|sequence| outline.splice(sequence, value, at, element));
        });
    }

    #[inline]
    pub(super) fn forget(&mut self, place: Place) {
        while let Some((&cell, _)) = self.0.range((place, 0)..=(place, u16::MAX)).next() {
            self.0.remove(&cell);
        }
    }
}
