//! Keeping cityrp's entities in step with Bevy's. Observers note what has happened, so nothing is scanned.

use bevy_app::App;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::world::CommandQueue;
use cityrp_net::{Goodbye, GoodbyeReason};

use super::{NetServer, with_server};
use crate::entities::edit;
use crate::{Bot, Class, NetId, NetPlayer, Replicated};

/// What the server has yet to be told. It exists while there is one.
#[derive(Resource, Default)]
pub(super) struct Pending {
    removed: Vec<Entity>,
    added: Vec<Entity>,
    /// A component of this kind has come or gone.
    pub(super) components: Vec<(Entity, usize)>,
    pub(super) rules: Vec<Entity>,
}

pub(super) fn plugin(app: &mut App) {
    app.add_observer(|added: On<Add<Replicated>>, pending: Option<ResMut<Pending>>| {
        pending.into_iter().for_each(|mut pending| pending.added.push(added.entity));
    })
    .add_observer(|removed: On<Remove<Replicated>>, pending: Option<ResMut<Pending>>| {
        pending.into_iter().for_each(|mut pending| pending.removed.push(removed.entity));
    })
    // Queries have missed whatever changed while it was disabled.
    .add_observer(|enabled: On<Remove<Disabled>>, pending: Option<ResMut<Pending>>| {
        pending.into_iter().for_each(|mut pending| pending.added.push(enabled.entity));
    });
}

/// For a server that is new, or in a new world.
pub(super) fn replicate_all(world: &mut World) {
    let mut all: Vec<_> = world.query_filtered::<Entity, (With<Replicated>, Allow<Disabled>)>().iter(world).collect();
    all.sort_unstable_by_key(|entity| entity.index());
    world.get_resource_mut::<Pending>().into_iter().for_each(|mut pending| pending.added.append(&mut all));
    catch_up(world);
    with_server(world, |world, server, _| {
        let protocol = server.protocol.clone();
        let resources = protocol.kinds.iter().enumerate().filter(|(_, kind)| kind.is_resource);
        resources.for_each(|(number, kind)| (kind.write)(world, server, None, number));
    });
}

/// Tells the server all that is pending, and all that the game's observers do about it.
pub(super) fn catch_up(world: &mut World) {
    while let Some(mut pending) = world.get_resource_mut::<Pending>()
        && pending.removed.len() + pending.added.len() + pending.components.len() + pending.rules.len() > 0
    {
        let Pending { removed, mut added, components, rules } = std::mem::take(&mut *pending);
        with_server(world, |world, server, queue| {
            removed.into_iter().for_each(|entity| server.withdraw(world, entity, queue));
            // All are added first, since they can refer to each other.
            added.retain(|&entity| server.adopt(world, entity, queue));
            for &entity in &added {
                server.write_entity(world, entity);
                server.write_referrers(world, entity);
            }
            components.into_iter().for_each(|(entity, kind)| server.write_presence(world, entity, kind));
            added.into_iter().chain(rules).for_each(|entity| server.apply_rules(world, entity));
        });
    }
}

impl NetServer {
    /// Returns whether it is replicated.
    fn adopt(&mut self, world: &World, entity: Entity, queue: &mut CommandQueue) -> bool {
        let Some(found) = world.get_entity(entity).ok().filter(|found| found.contains::<Replicated>()) else {
            return false;
        };
        if self.map.handle(entity).is_some() {
            return true;
        }
        let of_components =
            || self.protocol.kinds.iter().find_map(|it| it.class.filter(|_| (it.is_on)(world, Some(entity))));
        let handle = match found.get::<Class>().map(|class| class.0.as_str()).or_else(of_components) {
            _ if found.contains::<Bot>() => self.core.join().map(Into::into),
            Some(class) => self.core.spawn_as(class),
            None => self.core.spawn(),
        };
        let Some(handle) = self.check(Some(entity), handle) else { return false };
        self.map.insert(entity, handle);
        match handle.as_player(self.core.schema().layout()) {
            Some(player) => {
                self.roster.add_bot(player);
                queue.push(edit(entity, move |mut entity| _ = entity.insert((NetId(handle), NetPlayer(player)))));
            }
            None => queue.push(edit(entity, move |mut entity| _ = entity.insert(NetId(handle)))),
        }
        true
    }

    fn withdraw(&mut self, world: &World, entity: Entity, queue: &mut CommandQueue) {
        let Some(handle) = self.map.handle(entity) else { return };
        self.map.remove(handle);
        self.rules.forget(entity);
        // Either fails only if it has gone already. A client's player leaves through its transport.
        match handle.as_player(self.core.schema().layout()).filter(|&player| !self.roster.remove_bot(player)) {
            Some(player) => self.core.close(player, Goodbye::new(GoodbyeReason::Other, "the player was removed")).ok(),
            None => self.core.despawn(handle).ok(),
        };
        if world.get_entity(entity).is_ok() {
            queue.push(edit(entity, |mut entity| _ = entity.remove::<(NetId, NetPlayer)>()));
        }
    }
}
