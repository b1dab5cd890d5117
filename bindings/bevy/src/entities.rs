//! What marks an entity as networked, and how Bevy's entities map to cityrp's.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use cityrp_net::Player;

use crate::NetError;

/// cityrp's own handle to an entity.
pub(crate) type Handle = cityrp_net::Entity;

/// On a server, an entity with this exists on clients too. They have it on each entity that they were sent.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Replicated;

/// A replicated entity's handle in cityrp. The plugin adds it; on a server, by the next send.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable, clone_behavior = Ignore)]
pub struct NetId(pub(crate) Handle);

impl NetId {
    /// For this process's server, or else for its client. Its `index` is the same everywhere.
    pub fn handle(self) -> cityrp_net::Entity {
        self.0
    }
}

/// The plugin adds it to the entity of each player, on both sides.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable, clone_behavior = Ignore)]
pub struct NetPlayer(pub(crate) Player);

impl NetPlayer {
    /// For this process's server, or else for its client.
    pub fn handle(self) -> Player {
        self.0
    }
}

/// Spawn an entity with this, and it is a player that has no client.
#[derive(Component, Clone, Copy, Debug, Default)]
#[require(Replicated)]
pub struct Bot;

/// The class that an entity is replicated with. Without it, that is the first class of its components.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
#[component(immutable)]
pub struct Class(pub String);

/// The plugin adds it to the player of this process.
#[derive(Component, Debug)]
pub struct LocalPlayer;

/// The plugin adds it to the player of this process, and to what that owns.
#[derive(Component, Debug)]
pub struct Owned;

/// A client adds it just before it despawns an entity that goes on existing elsewhere.
#[derive(Component, Debug)]
pub struct OutOfView;

/// Bevy's entities and cityrp's, for one server or client.
#[derive(Debug, Default)]
pub struct EntityMap {
    handles: EntityHashMap<Handle>,
    entities: HashMap<Handle, Entity>,
}

impl EntityMap {
    /// cityrp's handle for a replicated entity.
    pub fn handle(&self, entity: Entity) -> Option<cityrp_net::Entity> {
        self.handles.get(&entity).copied()
    }

    /// Bevy's entity for one of cityrp's, or for a player.
    pub fn entity(&self, handle: impl Into<cityrp_net::Entity>) -> Option<Entity> {
        self.entities.get(&handle.into()).copied()
    }

    pub(crate) fn require(&self, entity: Entity) -> Result<Handle, NetError> {
        self.handle(entity).ok_or(NetError::NotReplicated(entity))
    }

    pub(crate) fn insert(&mut self, entity: Entity, handle: Handle) {
        self.handles.insert(entity, handle);
        self.entities.insert(handle, entity);
    }

    pub(crate) fn remove(&mut self, handle: Handle) -> Option<Entity> {
        let entity = self.entities.remove(&handle)?;
        if self.handle(entity) == Some(handle) {
            self.handles.remove(&entity);
        }
        Some(entity)
    }

    /// By index, so that the same calls give the same order.
    pub(crate) fn sorted(&self) -> Vec<(Handle, Entity)> {
        let mut all: Vec<_> = self.entities.iter().map(|(&handle, &entity)| (handle, entity)).collect();
        all.sort_unstable();
        all
    }
}

/// Changes an entity later, unless the game has despawned it by then.
pub(crate) fn edit(entity: Entity, edit: impl FnOnce(EntityWorldMut<'_>) + Send + 'static) -> impl Command<Out = ()> {
    move |world: &mut World| {
        if let Ok(entity) = world.get_entity_mut(entity) {
            edit(entity);
        }
    }
}
