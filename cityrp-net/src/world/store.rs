//! Entities and their encoded values.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use cityrp_wire::frame::{Creation, Place};
use cityrp_wire::{BitStr, Bits};

use crate::{Entity, Var};

/// No entity has this generation.
const VACANT: u32 = 0;

/// One var's value on one entity.
#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub(crate) slot: u16,
    /// The server's journal has this cell. Only then can its value be `None`.
    pub(crate) dirty: bool,
    pub(crate) value: Option<Bits>,
}

/// The globals, an entity, or a free index.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    pub(crate) generation: u32,
    pub(crate) user_id: u32,
    /// The position in the schema plus one, or 0.
    pub(crate) class: u16,
    /// Sorted by slot.
    pub(crate) cells: Vec<Cell>,
}

impl Row {
    #[inline(always)]
    pub(crate) fn find(&self, slot: u16) -> Result<usize, usize> {
        // The vars of one struct are neighbours, so a row often has no gaps.
        let guess = usize::from(slot.wrapping_sub(self.cells.first().map_or(0, |first| first.slot)));
        match self.cells.get(guess) {
            Some(cell) if cell.slot == slot => Ok(guess),
            _ => self.cells.binary_search_by_key(&slot, |cell| cell.slot),
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self, slot: u16) -> Option<BitStr<'_>> {
        self.cells[self.find(slot).ok()?].value.as_ref().map(Bits::as_bit_str)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = (u16, BitStr<'_>)> {
        self.cells.iter().filter_map(|cell| Some((cell.slot, cell.value.as_ref()?.as_bit_str())))
    }

    #[inline]
    pub(crate) fn entity(&self, place: Place) -> Option<Entity> {
        place.index().map(|index| Entity { index, generation: self.generation })
    }

    pub(crate) fn creation(&self, place: Place) -> Creation {
        Creation { place, user_id: self.user_id, class: self.class }
    }
}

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
    pub(super) rows: Vec<Row>,
    /// Referent, holder and slot.
    pub(super) references: BTreeSet<(Place, Place, u16)>,
    /// Odd on a server and even on a client, so that one side's handles are stale on the other.
    pub(crate) next_generation: u32,
    /// About how much memory the values take.
    pub(crate) bytes: usize,
}

#[inline]
pub(super) fn weight(bits: BitStr<'_>) -> usize {
    size_of::<Cell>() + bits.len() / 8
}

impl Store {
    pub(crate) fn new(first_generation: u32) -> Self {
        let mut store =
            Self { rows: Vec::new(), references: BTreeSet::new(), next_generation: first_generation, bytes: 0 };
        store.occupy(Creation { place: Place::GLOBALS, user_id: 0, class: 0 });
        store
    }

    #[inline(always)]
    pub(crate) fn row(&self, place: Place) -> Option<&Row> {
        self.rows.get(place.0 as usize).filter(|row| row.generation != VACANT)
    }

    /// The row of a place that is known to be occupied.
    #[inline(always)]
    pub(crate) fn row_mut(&mut self, place: Place) -> &mut Row {
        &mut self.rows[place.0 as usize]
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = (Place, &Row)> {
        (0..).map(Place).zip(&self.rows).filter(|(_, row)| row.generation != VACANT)
    }

    #[inline]
    pub(crate) fn generation(&self, place: Place) -> Option<u32> {
        self.row(place).map(|row| row.generation)
    }

    #[inline(always)]
    pub(crate) fn is_live(&self, entity: Entity) -> bool {
        self.rows.get(entity.place().0 as usize).is_some_and(|row| row.generation == entity.generation)
            && entity.generation != VACANT
    }

    /// Puts a new entity at a free place.
    pub(crate) fn occupy(&mut self, Creation { place, user_id, class }: Creation) -> Entity {
        if self.rows.len() <= place.0 as usize {
            self.rows.resize_with(place.0 as usize + 1, Row::default);
        }
        let generation = self.next_generation;
        self.next_generation = generation.checked_add(2).unwrap_or(2 - generation % 2);
        *self.row_mut(place) = Row { generation, user_id, class, cells: Vec::new() };
        Entity { index: place.index().unwrap_or_default(), generation }
    }

    /// Frees an occupied place and returns what was there.
    pub(crate) fn vacate(&mut self, place: Place, vars: &[Var]) -> Row {
        let row = core::mem::take(self.row_mut(place));
        for (slot, bits) in row.values() {
            self.bytes -= weight(bits);
            if let Some(referent) = referent(&vars[usize::from(slot)], bits) {
                self.references.remove(&(referent, place, slot));
            }
        }
        row
    }

    /// Clears every value, and keeps the entities.
    pub(crate) fn clear_values(&mut self) {
        self.rows.iter_mut().for_each(|row| row.cells = Vec::new());
        (self.references, self.bytes) = Default::default();
    }

    /// The vars whose whole value is `place`.
    pub(crate) fn references_to(&self, place: Place) -> Vec<(Place, u16)> {
        let all = (place, Place(0), 0)..=(place, Place(u32::MAX), u16::MAX);
        self.references.range(all).map(|&(_, holder, slot)| (holder, slot)).collect()
    }

    /// Gives an empty row its first values, which ascend by slot and are no references. Returns how many there were.
    #[inline(always)]
    pub(crate) fn fill(&mut self, place: Place, values: impl Iterator<Item = (u16, Bits)>) -> usize {
        let cells = &mut self.rows[place.0 as usize].cells;
        for (slot, bits) in values {
            self.bytes += weight(bits.as_bit_str());
            cells.push(Cell { slot, dirty: false, value: Some(bits) });
        }
        cells.len()
    }

    /// Sets or clears a value on an occupied place, unless it is that already.
    ///
    /// Before a change, `on_change` gets the cell. A cleared cell stays only if it is dirty then.
    #[inline(always)]
    pub(crate) fn put(
        &mut self,
        place: Place,
        var: &Var,
        value: Option<BitStr<'_>>,
        on_change: impl FnOnce(&mut Cell),
    ) -> bool {
        let (row, slot) = (&mut self.rows[place.0 as usize], var.slot());
        let at = match row.find(slot) {
            Ok(at) => at,
            Err(_) if value.is_none() => return false,
            Err(at) => {
                row.cells.insert(at, Cell { slot, dirty: false, value: None });
                at
            }
        };
        let cell = &mut row.cells[at];
        let old = cell.value.as_ref().map(Bits::as_bit_str);
        if old == value {
            return false;
        }
        self.bytes = self.bytes + value.map_or(0, weight) - old.map_or(0, weight);
        if var.is_reference() {
            let entry = |bits| referent(var, bits).map(|referent| (referent, place, slot));
            old.and_then(entry).map(|entry| self.references.remove(&entry));
            self.references.extend(value.and_then(entry));
        }
        on_change(cell);
        match (&mut cell.value, value) {
            (Some(bits), Some(value)) => bits.assign(value),
            (_, None) if !cell.dirty => drop(row.cells.remove(at)),
            (stored, value) => *stored = value.map(Bits::from),
        }
        true
    }
}
