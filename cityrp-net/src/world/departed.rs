//! Entities that have gone, kept for as long as events speak of them.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use super::Row;
use crate::Entity;

/// An entity as it was when it went.
#[derive(Debug)]
pub(crate) struct Remains {
    row: Row,
    /// What its references meant then. By now their indexes can have other occupants.
    referents: BTreeMap<Place, u32>,
    /// It goes on existing elsewhere.
    is_out_of_view: bool,
}

impl Remains {
    pub(super) fn new(row: Row, referents: BTreeMap<Place, u32>) -> Self {
        Self { row, referents, is_out_of_view: false }
    }

    pub(crate) fn out_of_view(self, is_out_of_view: bool) -> Self {
        Self { is_out_of_view, ..self }
    }

    pub(crate) fn is_out_of_view(&self) -> bool {
        self.is_out_of_view
    }

    pub(crate) fn row(&self) -> &Row {
        &self.row
    }

    /// The entity that its references to `place` meant.
    pub(crate) fn referent(&self, place: Place) -> Option<Entity> {
        Some(Entity { index: place.index()?, generation: *self.referents.get(&place)? })
    }

    /// About how much memory it takes to keep.
    pub(crate) fn bytes(&self) -> usize {
        const TREE_NODE_BYTES: usize = 112;
        2 * size_of::<(Entity, Self)>() + self.row.heap_bytes() + self.referents.len().div_ceil(5) * TREE_NODE_BYTES
    }
}

#[derive(Debug, Default)]
pub(crate) struct Departed {
    remains: BTreeMap<Entity, Remains>,
    /// Their handles are stale, but for the time in which the game is handling their events.
    is_readable: bool,
    /// Those that stay only until that time ends.
    handled: Vec<Entity>,
}

impl Departed {
    pub(crate) fn keep(&mut self, entity: Entity, remains: Remains) {
        self.remains.insert(entity, remains);
    }

    pub(crate) fn get(&self, entity: Entity) -> Option<&Remains> {
        self.remains.get(&entity)
    }

    pub(super) fn readable(&self, entity: Entity) -> Option<&Remains> {
        self.get(entity).filter(|_| self.is_readable)
    }

    /// Lets the game read them, until [`close`](Self::close).
    #[inline]
    pub(crate) fn open(&mut self) {
        self.is_readable = true;
    }

    /// Has the next [`close`](Self::close) forget an entity.
    pub(crate) fn release(&mut self, entity: Entity) {
        self.handled.push(entity);
    }

    #[inline]
    pub(crate) fn close(&mut self) {
        self.is_readable = false;
        if !self.handled.is_empty() {
            core::mem::take(&mut self.handled).into_iter().for_each(|entity| self.forget(entity));
        }
    }

    pub(crate) fn forget(&mut self, entity: Entity) {
        self.remains.remove(&entity);
    }

    pub(super) fn rows_mut(&mut self) -> impl Iterator<Item = (Place, &mut Row)> {
        self.remains.iter_mut().map(|(entity, remains)| (entity.place(), &mut remains.row))
    }
}
