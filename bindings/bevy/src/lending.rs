//! Using a resource beside the world that it is in.

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_ecs::world::CommandQueue;

/// Does nothing without the resource. What would run the game's observers is queued until that is back in the world.
pub(crate) fn lend<R: Resource<Mutability = Mutable>>(
    world: &mut World,
    work: impl FnOnce(&mut World, &mut R, &mut CommandQueue),
) {
    let mut queue = CommandQueue::default();
    let added = world.try_resource_scope(|world, mut resource: Mut<R>| {
        work(world, &mut resource, &mut queue);
        resource.added()
    });
    // Bevy inserts it anew, and `resource_added` would hold in every frame.
    if let Some((mut resource, added)) = world.get_resource_mut::<R>().zip(added) {
        resource.set_last_added(added);
        resource.set_changed();
    }
    queue.apply(world);
}
