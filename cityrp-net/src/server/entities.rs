//! Entities and players coming and going.

use cityrp_wire::frame::{Creation, Place};

use crate::{Entity, LifecycleError, Player, Server};

impl Server {
    /// Adds a player in the lowest free slot, with the next UserID. It is sent nothing until its client speaks.
    pub fn join(&mut self) -> Result<Player, LifecycleError> {
        let free = (1..=self.schema().layout().max_players()).find(|&index| self.entity(index).is_none());
        self.join_at(free.ok_or(LifecycleError::Full)?, self.next_user_id)
    }

    /// Adds a player whose slot and UserID the game has chosen. The UserID must differ from the slot's last.
    pub fn join_at(&mut self, index: u32, user_id: u32) -> Result<Player, LifecycleError> {
        if !self.schema().layout().is_player(index) {
            return Err(LifecycleError::NotAPlayerIndex(index));
        }
        let player = Player(self.occupy(index, user_id, 0)?);
        self.next_user_id = user_id.wrapping_add(1);
        self.connections.insert(player);
        Ok(player)
    }

    /// Removes a player with its connection, and whatever was still queued for it.
    pub fn leave(&mut self, player: Player) -> Result<(), LifecycleError> {
        self.despawn(player.0)
    }

    /// Adds an entity at a free index above the players'.
    pub fn spawn(&mut self) -> Result<Entity, LifecycleError> {
        self.spawn_at(self.free_index()?, None)
    }

    /// As [`spawn`](Self::spawn), with a class that the schema declares.
    pub fn spawn_as(&mut self, class: &str) -> Result<Entity, LifecycleError> {
        self.spawn_at(self.free_index()?, Some(class))
    }

    /// Adds an entity at an index that the game has chosen: 0, or one above the players'.
    pub fn spawn_at(&mut self, index: u32, class: Option<&str>) -> Result<Entity, LifecycleError> {
        let layout = self.schema().layout();
        if layout.is_player(index) || !layout.is_entity(index) {
            return Err(LifecycleError::NotAnEntityIndex(index));
        }
        let number = |name: &str| match self.schema().classes().binary_search_by(|known| known.as_str().cmp(name)) {
            Ok(position) => Ok(position as u16 + 1),
            Err(_) => Err(LifecycleError::UnknownClass(name.into())),
        };
        let entity = self.occupy(index, 0, class.map_or(Ok(0), number)?)?;
        self.next_index = index + 1;
        Ok(entity)
    }

    /// Removes an entity with its vars, and clears every var of codec `entity` or `player` that refers to it.
    pub fn despawn(&mut self, entity: Entity) -> Result<(), LifecycleError> {
        if !self.contains(entity) {
            return Err(LifecycleError::StaleHandle);
        }
        let place = entity.place();
        for (holder, slot) in self.store.references_to(place) {
            self.ledger.apply(holder, slot, None);
        }
        self.ledger.debouncer.forget(place);
        self.bindings.release(place);
        let world = &mut self.ledger.world;
        let row = world.store.vacate(place, world.schema.vars());
        self.emissions.bury(entity, row, world.store.next_generation);
        if place.is_player(world.schema.layout()) {
            self.connections.0[entity.index as usize] = None;
            self.groups.remove_everywhere(entity.index);
        }
        for link in self.connections.iter_mut() {
            link.view.remove(place, entity.generation, link.has_world());
        }
        Ok(())
    }

    fn free_index(&self) -> Result<u32, LifecycleError> {
        let layout = self.schema().layout();
        let (first, end) = (layout.max_players() + 1, 1 << layout.entity_bits());
        let start = self.next_index.clamp(first, end);
        (start..end).chain(first..start).find(|&index| self.entity(index).is_none()).ok_or(LifecycleError::Full)
    }

    fn occupy(&mut self, index: u32, user_id: u32, class: u16) -> Result<Entity, LifecycleError> {
        if self.entity(index).is_some() {
            return Err(LifecycleError::Taken(index));
        }
        let entity = self.ledger.world.store.occupy(Creation { place: Place::entity(index), user_id, class });
        self.spawned.push(entity);
        Ok(entity)
    }
}
