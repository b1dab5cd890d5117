//! Changing a world. Only the side that owns it can, and what it passes has been checked.

use cityrp_wire::frame::{Creation, Place};
use cityrp_wire::{BitStr, Bits};

use super::row::Cell;
use super::{Departed, Remains, Row, Store, World};
use crate::{Entity, Schema, Session, Var};

impl World {
    pub(crate) fn new(schema: Schema, session: Session, first_generation: u32) -> Self {
        Self { schema, store: Store::new(first_generation), departed: Departed::default(), session, me: None }
    }

    pub(crate) fn set_session(&mut self, session: Session) {
        self.session = session;
    }

    pub(crate) fn set_me(&mut self, me: Place) {
        self.me = Some(me);
    }

    #[inline]
    pub(crate) fn departed(&mut self) -> &mut Departed {
        &mut self.departed
    }

    /// Puts a new entity at a free place.
    #[inline]
    pub(crate) fn occupy(&mut self, creation: Creation) -> Entity {
        self.store.occupy(creation)
    }

    /// Frees an occupied place and returns what was there.
    pub(crate) fn vacate(&mut self, place: Place) -> Remains {
        let references = self.store.row(place).into_iter().flat_map(|row| row.references(self.schema.vars()));
        let referents = references.filter_map(|(_, to)| Some((to, self.resolve(to)?))).collect();
        Remains::new(self.store.vacate(place, self.schema.vars()), referents)
    }

    /// Says whether references to an occupied place mean the entity that is there.
    pub(crate) fn set_referable(&mut self, place: Place, is_referable: bool) {
        self.store.row_mut(place).set_referable(is_referable);
    }

    /// Sets or clears a value on an occupied place. Returns whether that changed it.
    ///
    /// Before a change, `on_change` gets the cell. A cleared cell stays until [`tidy`](Self::tidy).
    #[inline(always)]
    pub(crate) fn put(
        &mut self,
        place: Place,
        slot: u16,
        value: Option<BitStr<'_>>,
        on_change: impl FnOnce(&mut Cell),
    ) -> bool {
        self.store.put(place, &self.schema.vars()[usize::from(slot)], value, on_change)
    }

    /// Lets `edit` change a collection on an occupied place where it lies.
    pub(crate) fn edit(&mut self, place: Place, slot: u16, edit: impl FnOnce(&Var, &mut Cell)) {
        self.store.edit(place, slot, |cell| edit(&self.schema.vars()[usize::from(slot)], cell));
    }

    /// Has a cell say that it is outlined, until it is next set.
    pub(crate) fn mark_outlined(&mut self, place: Place, slot: u16) {
        self.store.edit(place, slot, Cell::mark_outlined);
    }

    /// Gives an empty row its first values: at most `most`, which ascend by slot, are short and are no references.
    ///
    /// `values` gets the schema. Returns how many there were.
    #[inline(always)]
    pub(crate) fn fill<'w, I: Iterator<Item = (u16, Bits)>>(
        &'w mut self,
        place: Place,
        most: usize,
        values: impl FnOnce(&'w Schema) -> I,
    ) -> usize {
        self.store.fill(place, most, values(&self.schema))
    }

    /// Prepares for entities up to a place, so that their table is not copied each time that it doubles.
    pub(crate) fn reserve_up_to(&mut self, place: Place) {
        self.store.reserve_up_to(place);
    }

    /// Prepares an occupied place for many values at once.
    pub(crate) fn make_room(&mut self, place: Place, slots: impl Iterator<Item = u16>) {
        self.store.reshape(place, |row| row.make_room(slots));
    }

    /// Drops the cleared cells of a place, in one pass however many they are.
    pub(crate) fn tidy(&mut self, place: Place) {
        self.store.reshape(place, Row::tidy);
    }

    /// Lets go of a cell that the journal had pinned, if that entity is still there, and gives its value.
    #[inline(always)]
    pub(crate) fn unpin(&mut self, place: Place, generation: u32, slot: u16) -> Option<Option<BitStr<'_>>> {
        let row = self.store.row_mut(place);
        let at = row.find(slot).ok().filter(|_| row.generation() == generation)?;
        let cell = row.cell_mut(at);
        cell.set_pinned(false);
        Some(cell.value())
    }

    /// Clears every value, and keeps the entities.
    pub(crate) fn clear_values(&mut self) {
        self.store.rewrite(self.schema.vars(), |_, row| row.clear());
    }
}
