//! Who has which entities, as components.

use bevy_app::{App, PostUpdate};
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use cityrp_net::{LifecycleError, Player, Viewpoint};

use super::components::for_changed;
use super::{NetServer, Pending};
use crate::entities::Handle;
use crate::{NetId, Step};

/// An entity or a player with this exists only for its owner, and for those to whom it is shown or near.
///
/// Add it before the entity is first sent, and the others never learn of it.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable)]
pub struct Hidden;

/// Hides an entity from all but these players. Insert it again to change them.
#[derive(Component, Clone, Debug, Default)]
#[component(immutable)]
#[require(Hidden)]
pub struct ShownTo(pub Vec<Entity>);

/// Hides an entity from all but the members of these groups.
#[derive(Component, Clone, Debug, Default)]
#[component(immutable)]
#[require(Hidden)]
pub struct ShownToGroups(pub Vec<String>);

/// The groups that a player is in.
#[derive(Component, Clone, Debug, Default)]
#[component(immutable)]
pub struct Groups(pub Vec<String>);

/// The player who owns an entity: who always has it, gets its `send = owner` fields, and can claim and predict on it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[relationship(relationship_target = Owns)]
pub struct OwnedBy(pub Entity);

/// What a player owns. It outlives the player, and is then nobody's.
#[derive(Component, Debug, Default)]
#[relationship_target(relationship = OwnedBy)]
pub struct Owns(Vec<Entity>);

/// Where an entity is on the grid. A [`Hidden`] one is shown to each [`Viewer`] that it is near.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct GridPosition(pub [f32; 2]);

/// Where on the grid a player looks from.
#[derive(Component, Clone, Copy, Debug)]
pub struct Viewer(pub Viewpoint);

type Rules = (Hidden, ShownTo, ShownToGroups, Groups, OwnedBy, GridPosition, Viewer);

pub(super) fn plugin(app: &mut App) {
    app.add_observer(|inserted: On<Insert<Rules>>, pending: Option<ResMut<Pending>>| {
        pending.into_iter().for_each(|mut pending| pending.rules.push(inserted.entity));
    })
    .add_observer(|removed: On<Remove<Rules>>, pending: Option<ResMut<Pending>>| {
        pending.into_iter().for_each(|mut pending| pending.rules.push(removed.entity));
    })
    .add_systems(PostUpdate, move_on_grid.in_set(Step::Write));
}

fn move_on_grid(
    server: If<ResMut<NetServer>>,
    positions: Query<(Entity, &NetId, Ref<GridPosition>)>,
    viewers: Query<(Entity, &NetId, Ref<Viewer>)>,
) {
    let server = server.0.into_inner();
    for_changed(&positions, |entity, id, position| server.set_position(entity, id.0, Some(position)));
    for_changed(&viewers, |entity, _, viewer| server.set_viewpoint(entity, Some(viewer)));
}

/// The lists as the server was last told them.
#[derive(Default)]
pub(super) struct AppliedRules(EntityHashMap<Lists>);

#[derive(Default, PartialEq)]
struct Lists {
    shown_to: Vec<Player>,
    shown_to_groups: Vec<String>,
    groups: Vec<String>,
}

impl AppliedRules {
    pub(super) fn forget(&mut self, entity: Entity) {
        self.0.remove(&entity);
    }
}

/// Each item that has gone with `false`, and each that has come with `true`.
fn changes<'a, T: PartialEq>(old: &'a [T], new: &'a [T]) -> impl Iterator<Item = (&'a T, bool)> {
    let only_in = |these: &'a [T], those: &'a [T], is_in| {
        these.iter().filter(|it| !those.contains(it)).map(move |it| (it, is_in))
    };
    only_in(old, new, false).chain(only_in(new, old, true))
}

impl NetServer {
    pub(super) fn apply_rules(&mut self, world: &World, entity: Entity) {
        let (Some(handle), Ok(found)) = (self.map.handle(entity), world.get_entity(entity)) else { return };
        let shown_to = found.get::<ShownTo>().into_iter().flat_map(|players| &players.0);
        let new = Lists {
            shown_to: shown_to.filter_map(|&player| self.player(player).ok()).collect(),
            shown_to_groups: found.get::<ShownToGroups>().map(|groups| groups.0.clone()).unwrap_or_default(),
            groups: found.get::<Groups>().map(|groups| groups.0.clone()).unwrap_or_default(),
        };
        let old = self.rules.0.remove(&entity).unwrap_or_default();
        let owner = found.get::<OwnedBy>().and_then(|owner| self.check(Some(entity), self.player(owner.0)));

        let mut results = vec![self.core.set_hidden(handle, found.contains::<Hidden>())];
        results.extend(
            changes(&old.shown_to, &new.shown_to).map(|(&player, is_in)| self.core.set_shown(player, handle, is_in)),
        );
        let groups = changes(&old.shown_to_groups, &new.shown_to_groups);
        results.extend(groups.map(|(group, is_in)| self.core.set_shown_to_group(group, handle, is_in)));
        match self.player(entity) {
            Ok(player) => results.extend(
                changes(&old.groups, &new.groups).map(|(group, is_in)| self.core.set_member(group, player, is_in)),
            ),
            Err(_) => results.push(self.core.set_owner(handle, owner.filter(|&owner| self.core.contains(owner)))),
        }
        results.into_iter().for_each(|result| self.check_rule(entity, result));
        self.set_position(entity, handle, found.get());
        self.set_viewpoint(entity, found.get());
        self.rules.0.extend((new != Lists::default()).then_some((entity, new)));
    }

    fn set_position(&mut self, entity: Entity, handle: Handle, position: Option<&GridPosition>) {
        let result = self.core.set_position(handle, position.map(|position| position.0));
        self.check_rule(entity, result);
    }

    fn set_viewpoint(&mut self, entity: Entity, viewer: Option<&Viewer>) {
        if let Ok(player) = self.player(entity) {
            let result = self.core.set_viewpoint(player, viewer.map(|viewer| viewer.0));
            self.check_rule(entity, result);
        }
    }

    /// A rule can name a player who has left.
    fn check_rule(&mut self, entity: Entity, result: Result<(), LifecycleError>) {
        if result != Err(LifecycleError::StaleHandle) {
            self.check(Some(entity), result);
        }
    }
}
