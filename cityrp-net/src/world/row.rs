//! The values of one entity, or of the globals.

use alloc::vec::Vec;

use cityrp_wire::frame::{Creation, Place};
use cityrp_wire::{BitStr, Bits};

use super::store::referent;
use crate::{Entity, Var};

/// No entity has this generation.
const VACANT: u32 = 0;
/// A [`Bits`] of so many needs no heap.
const INLINE_BITS: usize = 128;

/// What a value takes besides its [`Bits`].
#[inline(always)]
pub(crate) fn heap_bytes(bits: BitStr<'_>) -> usize {
    if bits.len() > INLINE_BITS { bits.len().div_ceil(8) } else { 0 }
}

/// One var's value on one entity.
#[derive(Clone, Debug)]
pub(crate) struct Cell {
    slot: u16,
    /// The server's journal has this cell, so it stays even if it is empty.
    is_pinned: bool,
    /// The server has an outline of its value, and has only edited that in place since.
    is_outlined: bool,
    value: Option<Bits>,
}

impl Cell {
    fn empty(slot: u16) -> Self {
        Self { slot, is_pinned: false, is_outlined: false, value: None }
    }

    #[inline(always)]
    pub(crate) fn value(&self) -> Option<BitStr<'_>> {
        self.value.as_ref().map(Bits::as_bit_str)
    }

    /// Returns whether it was pinned before.
    #[inline(always)]
    pub(crate) fn set_pinned(&mut self, is_pinned: bool) -> bool {
        core::mem::replace(&mut self.is_pinned, is_pinned)
    }

    pub(crate) fn value_mut(&mut self) -> Option<&mut Bits> {
        self.value.as_mut()
    }

    pub(super) fn mark_outlined(&mut self) {
        self.is_outlined = true;
    }

    #[inline(always)]
    pub(super) fn assign(&mut self, value: Option<BitStr<'_>>) {
        self.is_outlined = false;
        match (&mut self.value, value) {
            (Some(bits), Some(value)) => bits.assign(value),
            (stored, value) => *stored = value.map(Bits::from),
        }
    }
}

/// The globals, an entity, or a free index.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    generation: u32,
    /// Goes up whenever a value may have changed.
    revision: u32,
    user_id: u32,
    /// The position in the schema plus one, or 0.
    class: u16,
    /// References to its index mean another occupant, so they do not resolve.
    is_unreferable: bool,
    /// Sorted by slot.
    cells: Vec<Cell>,
}

impl Row {
    pub(super) fn new(generation: u32, Creation { user_id, class, .. }: Creation) -> Self {
        Self { generation, user_id, class, ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn is_vacant(&self) -> bool {
        self.generation == VACANT
    }

    #[inline(always)]
    pub(crate) fn generation(&self) -> u32 {
        self.generation
    }

    /// While this stays the same at a place, so do the values there.
    #[inline(always)]
    pub(crate) fn version(&self) -> (u32, u32) {
        (self.generation, self.revision)
    }

    /// Every change of a value goes through here.
    #[inline(always)]
    fn revise(&mut self) -> &mut Vec<Cell> {
        self.revision = self.revision.wrapping_add(1);
        &mut self.cells
    }

    #[inline(always)]
    pub(crate) fn user_id(&self) -> u32 {
        self.user_id
    }

    pub(crate) fn class(&self) -> u16 {
        self.class
    }

    #[inline]
    pub(super) fn is_referable(&self) -> bool {
        !self.is_unreferable
    }

    pub(super) fn set_referable(&mut self, is_referable: bool) {
        self.is_unreferable = !is_referable;
    }

    #[inline]
    pub(crate) fn entity(&self, place: Place) -> Option<Entity> {
        place.index().map(|index| Entity { index, generation: self.generation })
    }

    #[inline]
    pub(crate) fn creation(&self, place: Place) -> Creation {
        Creation { place, user_id: self.user_id, class: self.class }
    }

    #[inline(always)]
    pub(super) fn find(&self, slot: u16) -> Result<usize, usize> {
        // The vars of one struct are neighbours, so a row often has no gaps.
        let guess = usize::from(slot.wrapping_sub(self.cells.first().map_or(0, |first| first.slot)));
        match self.cells.get(guess) {
            Some(cell) if cell.slot == slot => Ok(guess),
            _ => self.cells.binary_search_by_key(&slot, |cell| cell.slot),
        }
    }

    /// Whether the var has a value, or has had one since the row was last tidied.
    pub(crate) fn has_cell(&self, slot: u16) -> bool {
        self.find(slot).is_ok()
    }

    pub(crate) fn is_outlined(&self, slot: u16) -> bool {
        self.find(slot).is_ok_and(|at| self.cells[at].is_outlined)
    }

    /// Those that [`has_cell`](Self::has_cell) is true of.
    pub(crate) fn slots(&self) -> impl Iterator<Item = u16> {
        self.cells.iter().map(|cell| cell.slot)
    }

    #[inline]
    pub(crate) fn has_cells(&self) -> bool {
        !self.cells.is_empty()
    }

    #[inline(always)]
    pub(crate) fn get(&self, slot: u16) -> Option<BitStr<'_>> {
        self.cells[self.find(slot).ok()?].value()
    }

    #[inline(always)]
    pub(crate) fn values(&self) -> impl Iterator<Item = (u16, BitStr<'_>)> {
        self.cells.iter().filter_map(|cell| Some((cell.slot, cell.value()?)))
    }

    /// Brings its first cells into the processor's cache. In a short loop over many rows, the waits for memory overlap.
    #[inline(always)]
    pub(crate) fn preload(&self) {
        self.cells.iter().take(4).for_each(|cell| _ = core::hint::black_box(cell.slot));
    }

    /// Each reference among its values, with its referent.
    pub(super) fn references(&self, vars: &[Var]) -> impl Iterator<Item = (u16, Place)> {
        self.values().filter_map(|(slot, bits)| Some((slot, referent(&vars[usize::from(slot)], bits)?)))
    }

    #[inline(always)]
    pub(super) fn table_bytes(&self) -> usize {
        self.cells.capacity() * size_of::<Cell>()
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.table_bytes() + self.values().map(|(_, bits)| heap_bytes(bits)).sum::<usize>()
    }

    #[inline(always)]
    pub(super) fn cell_mut(&mut self, at: usize) -> &mut Cell {
        &mut self.revise()[at]
    }

    #[inline(never)]
    pub(super) fn insert(&mut self, at: usize, slot: u16) {
        if self.cells.len() == self.cells.capacity() {
            self.cells.reserve_exact(self.cells.len().max(1));
        }
        self.cells.insert(at, Cell::empty(slot));
    }

    /// Returns how many values there were, which is at most `most`.
    #[inline(always)]
    pub(super) fn fill(&mut self, most: usize, values: impl Iterator<Item = (u16, Bits)>) -> usize {
        self.cells.reserve_exact(most);
        self.revise().extend(values.map(|(slot, bits)| Cell {
            slot,
            is_pinned: false,
            is_outlined: false,
            value: Some(bits),
        }));
        self.cells.len()
    }

    /// Adds an empty cell for each of these distinct slots that has none. One by one, that would be quadratic.
    pub(super) fn make_room(&mut self, slots: impl Iterator<Item = u16>) {
        let missing: Vec<u16> = slots.filter(|&slot| !self.has_cell(slot)).collect();
        if !missing.is_empty() {
            self.cells.reserve_exact(missing.len());
            self.cells.extend(missing.into_iter().map(Cell::empty));
            self.cells.sort_unstable_by_key(|cell| cell.slot);
        }
    }

    /// Drops the empty cells, and gives their room back.
    pub(super) fn tidy(&mut self) {
        self.cells.retain(|cell| cell.is_pinned || cell.value.is_some());
        if self.cells.capacity() > 2 * self.cells.len() {
            self.cells.shrink_to_fit();
        }
    }

    pub(super) fn clear(&mut self) {
        *self.revise() = Vec::new();
    }

    /// Gives each cell the slot and value that `convert` says, or drops it.
    pub(super) fn convert(
        &mut self,
        class: u16,
        mut convert: impl FnMut(u16, Option<&Bits>) -> Option<(u16, Option<Bits>)>,
    ) {
        self.class = class;
        self.revise().retain_mut(|cell| {
            convert(cell.slot, cell.value.as_ref()).map(|converted| (cell.slot, cell.value) = converted).is_some()
        });
        self.cells.sort_unstable_by_key(|cell| cell.slot);
        self.tidy();
    }
}
