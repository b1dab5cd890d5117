//! Components to draw.

use std::ops::Deref;
use std::time::Duration;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};

use super::NetClient;
use crate::fields::{self, Fields, Source};
use crate::{NetComponent, NetId};

/// Past the sample delay, so long after its last change a sample has come to rest.
const SETTLING: Duration = Duration::from_secs(1);

/// A copy of a component whose `smooth` fields are blended between updates, a little in the past. Draw this one.
///
/// It is renewed in `PreUpdate`, and marked changed only if it differs. On a host it is a plain copy.
#[derive(Component, Debug, PartialEq)]
pub struct Smoothed<T: NetComponent>(T);

impl<T: NetComponent> Deref for Smoothed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub(crate) fn smooth<T: NetComponent + Clone + PartialEq>(
    client: If<Res<NetClient>>,
    time: Res<Time<Real>>,
    changed: Query<Entity, (With<NetId>, Or<(Changed<T>, (With<T>, Without<Smoothed<T>>))>)>,
    mut bodies: Query<(&NetId, &T, Option<&mut Smoothed<T>>)>,
    mut last_changes: Local<EntityHashMap<Duration>>,
    mut commands: Commands,
) {
    let now = time.elapsed();
    let motion =
        if client.is_local { Duration::ZERO } else { client.core.sample_delay().unwrap_or_default() + SETTLING };
    last_changes.extend(changed.iter().map(|entity| (entity, now)));
    last_changes.retain(|&entity, &mut changed_at| {
        let Ok((id, latest, smoothed)) = bodies.get_mut(entity) else { return false };
        let (mut sample, is_moving) = (latest.clone(), now < changed_at + motion);
        if is_moving {
            fields::fill(&mut sample, Source::Sampled(&client.core, &client.map, now), Some(id.0), Fields::Smooth);
        }
        match smoothed {
            Some(mut smoothed) => _ = smoothed.set_if_neq(Smoothed(sample)),
            None => _ = commands.entity(entity).try_insert(Smoothed(sample)),
        }
        is_moving
    });
}

pub(crate) fn stop_smoothing<T: NetComponent>(removed: On<Remove<T>>, mut commands: Commands) {
    commands.entity(removed.entity).try_remove::<Smoothed<T>>();
}
