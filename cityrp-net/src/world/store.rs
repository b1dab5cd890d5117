//! Entities and their encoded values.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use cityrp_wire::frame::{Creation, Place};
use cityrp_wire::{BitStr, Bits};

use super::row::{Cell, Row, heap_bytes};
use crate::places::PlaceSet;
use crate::{Entity, Var};

/// About what an entry of `references` takes, with its share of the tree.
const REFERENCE_BYTES: usize = 28;
/// So many rows are part of any world, and count against no limit.
const FREE_ROWS: usize = 256;

/// The index that the value of a var of codec `entity` or `player` holds.
#[inline]
pub(crate) fn referent(var: &Var, bits: BitStr<'_>) -> Option<Place> {
    if !var.is_reference() {
        return None;
    }
    bits.reader(var.layout()).read_uint(bits.len() as u32).ok().map(|index| Place::entity(index as u32))
}

#[derive(Debug)]
pub(crate) struct Store {
    /// By place, up to the highest that was used.
    rows: Vec<Row>,
    /// Referent, holder and slot.
    references: BTreeSet<(Place, Place, u16)>,
    /// By class, from the first.
    classes: Vec<PlaceSet>,
    /// Odd on a server and even on a client, so that one side's handles are stale on the other.
    next_generation: u32,
    /// What the rows and the classes hold on the heap.
    cell_bytes: usize,
}

impl Store {
    pub(super) fn new(first_generation: u32) -> Self {
        let mut store = Self {
            rows: Vec::new(),
            references: BTreeSet::new(),
            classes: Vec::new(),
            next_generation: first_generation,
            cell_bytes: 0,
        };
        store.occupy(Creation { place: Place::GLOBALS, user_id: 0, class: 0 });
        store
    }

    /// About how much memory the entities and their values take.
    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        let row_bytes = self.rows.capacity().saturating_sub(FREE_ROWS) * size_of::<Row>();
        row_bytes + self.cell_bytes + self.references.len() * REFERENCE_BYTES
    }

    /// What [`bytes`](Self::bytes) would be with room for `place`, if there is none yet.
    #[inline(always)]
    pub(crate) fn bytes_after_reaching(&self, place: Place) -> Option<usize> {
        let (needed, room) = (place.0 as usize + 1, self.rows.capacity());
        let added_rows = || needed.max(2 * room).saturating_sub(room.max(FREE_ROWS));
        (needed > room).then(|| self.bytes() + added_rows() * size_of::<Row>())
    }

    /// No place above it has ever been used.
    pub(crate) fn highest_place(&self) -> Place {
        Place(self.rows.len() as u32 - 1)
    }

    /// The generation that the next entity will have.
    pub(crate) fn next_generation(&self) -> u32 {
        self.next_generation
    }

    #[inline(always)]
    pub(crate) fn row(&self, place: Place) -> Option<&Row> {
        self.rows.get(place.0 as usize).filter(|row| !row.is_vacant())
    }

    /// The row of a place that is known to be occupied.
    #[inline(always)]
    pub(super) fn row_mut(&mut self, place: Place) -> &mut Row {
        &mut self.rows[place.0 as usize]
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = (Place, &Row)> {
        (0..).map(Place).zip(&self.rows).filter(|(_, row)| !row.is_vacant())
    }

    #[inline(always)]
    pub(crate) fn value(&self, place: Place, slot: u16) -> Option<BitStr<'_>> {
        self.rows.get(place.0 as usize)?.get(slot)
    }

    /// `None` for the globals too.
    #[inline]
    pub(crate) fn entity(&self, place: Place) -> Option<Entity> {
        self.row(place)?.entity(place)
    }

    #[inline(always)]
    pub(crate) fn is_live(&self, entity: Entity) -> bool {
        self.row(entity.place()).is_some_and(|row| row.generation() == entity.generation)
    }

    #[inline]
    pub(crate) fn has_references(&self) -> bool {
        !self.references.is_empty()
    }

    /// The vars whose whole value is `place`.
    pub(crate) fn references_to(&self, place: Place) -> impl Iterator<Item = (Place, u16)> {
        let all = (place, Place(0), 0)..=(place, Place(u32::MAX), u16::MAX);
        self.references.range(all).map(|&(_, holder, slot)| (holder, slot))
    }

    pub(super) fn reserve_up_to(&mut self, place: Place) {
        self.rows.reserve((place.0 as usize + 1).saturating_sub(self.rows.len()));
    }

    /// Puts a new entity at a free place.
    pub(super) fn occupy(&mut self, creation: Creation) -> Entity {
        let at = creation.place.0 as usize;
        if self.rows.len() <= at {
            self.rows.resize_with(at + 1, Row::default);
        }
        let generation = self.next_generation;
        self.next_generation = generation.checked_add(2).unwrap_or(2 - generation % 2);
        self.rows[at] = Row::new(generation, creation);
        self.index_class(creation.place, creation.class);
        Entity { index: creation.place.index().unwrap_or_default(), generation }
    }

    #[inline]
    fn index_class(&mut self, place: Place, class: u16) {
        let Some(at) = usize::from(class).checked_sub(1) else { return };
        self.classes.resize_with(self.classes.len().max(at + 1), PlaceSet::default);
        self.cell_bytes -= self.classes[at].heap_bytes();
        self.classes[at].insert(place);
        self.cell_bytes += self.classes[at].heap_bytes();
    }

    /// The places of the class at this position in the schema.
    pub(crate) fn places_of_class(&self, position: usize) -> impl Iterator<Item = Place> {
        self.classes.get(position).into_iter().flat_map(PlaceSet::iter)
    }

    /// Frees an occupied place and returns what was there.
    pub(super) fn vacate(&mut self, place: Place, vars: &[Var]) -> Row {
        let row = core::mem::take(self.row_mut(place));
        self.cell_bytes -= row.heap_bytes();
        usize::from(row.class()).checked_sub(1).into_iter().for_each(|at| self.classes[at].remove(place));
        for (slot, referent) in row.references(vars) {
            self.references.remove(&(referent, place, slot));
        }
        row
    }

    /// Lets `rewrite` change any row, and then counts and indexes the values afresh.
    pub(super) fn rewrite(&mut self, vars: &[Var], mut rewrite: impl FnMut(Place, &mut Row)) {
        (self.references, self.classes, self.cell_bytes) = Default::default();
        for place in (0..self.rows.len() as u32).map(Place) {
            let row = &mut self.rows[place.0 as usize];
            if !row.is_vacant() {
                rewrite(place, row);
                self.cell_bytes += row.heap_bytes();
                self.references.extend(row.references(vars).map(|(slot, referent)| (referent, place, slot)));
                let class = row.class();
                self.index_class(place, class);
            }
        }
    }

    /// Runs `reshape`, which adds or drops empty cells, and keeps count of the room that they take.
    #[inline(always)]
    pub(super) fn reshape(&mut self, place: Place, reshape: impl FnOnce(&mut Row)) {
        let row = &mut self.rows[place.0 as usize];
        self.cell_bytes -= row.table_bytes();
        reshape(row);
        self.cell_bytes += row.table_bytes();
    }

    /// Gives an empty row its first values, which ascend by slot, need no heap and are no references.
    #[inline(always)]
    pub(super) fn fill(&mut self, place: Place, most: usize, values: impl Iterator<Item = (u16, Bits)>) -> usize {
        let mut count = 0;
        self.reshape(place, |row| count = row.fill(most, values));
        count
    }

    /// Lets `edit` change a cell that holds no reference, if there is one.
    pub(super) fn edit(&mut self, place: Place, slot: u16, edit: impl FnOnce(&mut Cell)) {
        let row = &mut self.rows[place.0 as usize];
        let Ok(at) = row.find(slot) else { return };
        let cell = row.cell_mut(at);
        self.cell_bytes -= cell.value().map_or(0, heap_bytes);
        edit(cell);
        self.cell_bytes += cell.value().map_or(0, heap_bytes);
    }

    /// Sets or clears a value on an occupied place, unless it is that already.
    ///
    /// Before a change, `on_change` gets the cell. A cleared cell stays until its row is tidied.
    #[inline(always)]
    pub(super) fn put(
        &mut self,
        place: Place,
        var: &Var,
        value: Option<BitStr<'_>>,
        on_change: impl FnOnce(&mut Cell),
    ) -> bool {
        let slot = var.slot();
        let at = match self.rows[place.0 as usize].find(slot) {
            Ok(at) => at,
            Err(_) if value.is_none() => return false,
            Err(at) => {
                self.reshape(place, |row| row.insert(at, slot));
                at
            }
        };
        let cell = self.rows[place.0 as usize].cell_mut(at);
        let old = cell.value();
        if old == value {
            return false;
        }
        self.cell_bytes = self.cell_bytes + value.map_or(0, heap_bytes) - old.map_or(0, heap_bytes);
        if var.is_reference() {
            let entry = |bits| referent(var, bits).map(|referent| (referent, place, slot));
            old.and_then(entry).map(|entry| self.references.remove(&entry));
            self.references.extend(value.and_then(entry));
        }
        on_change(cell);
        cell.assign(value);
        true
    }
}
