//! Entities and players, and who has which.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use cityrp_net::{Entity, LifecycleError, Server, Viewpoint};

use super::cityrp_server;
use crate::arguments::{self, live, player_or_none, required, text, text_or_null};
use crate::status::*;
use crate::world::{cityrp_entity, handle};

/// Where on the grid a player looks from.
#[repr(C)]
pub struct cityrp_viewpoint {
    /// On the plane.
    pub position: [f32; 2],
    /// Hidden entities appear within it.
    pub radius: f32,
    /// They go beyond it. With 0 it is a fifth further out.
    pub leaving_radius: f32,
}

impl cityrp_server {
    fn add<E: Into<Entity>>(
        self,
        out: Option<&mut MaybeUninit<cityrp_entity>>,
        add: impl FnOnce(&mut Server) -> Result<E>,
    ) -> cityrp_status {
        self.with(|server| required(out)?(add(server)?.into().to_bits()))
    }

    fn with_entity(
        self,
        entity: cityrp_entity,
        call: impl FnOnce(&mut Server, Entity) -> std::result::Result<(), LifecycleError>,
    ) -> cityrp_status {
        self.with(|server| Ok(call(server, arguments::entity(entity)?)?))
    }
}

/// Adds a player in the lowest free slot. It is sent nothing until its client speaks.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_join(
    server: cityrp_server,
    player: Option<&mut MaybeUninit<cityrp_entity>>,
) -> cityrp_status {
    server.add(player, |server| Ok(server.join()?))
}

/// Adds a player whose slot and UserID the game has chosen.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_join_at(
    server: cityrp_server,
    index: u32,
    user_id: u32,
    player: Option<&mut MaybeUninit<cityrp_entity>>,
) -> cityrp_status {
    server.add(player, |server| Ok(server.join_at(index, user_id)?))
}

/// Adds an entity at a free index. `class_name` can be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_spawn(
    server: cityrp_server,
    class_name: *const c_char,
    entity: Option<&mut MaybeUninit<cityrp_entity>>,
) -> cityrp_status {
    server.add(entity, |server| match unsafe { text_or_null(class_name, "class_name") }? {
        Some(class) => Ok(server.spawn_as(class)?),
        None => Ok(server.spawn()?),
    })
}

/// Adds an entity at an index that the game has chosen. `class_name` can be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_spawn_at(
    server: cityrp_server,
    index: u32,
    class_name: *const c_char,
    entity: Option<&mut MaybeUninit<cityrp_entity>>,
) -> cityrp_status {
    server.add(entity, |server| Ok(server.spawn_at(index, unsafe { text_or_null(class_name, "class_name") }?)?))
}

/// Removes an entity with its vars, or a player with its connection.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_despawn(server: cityrp_server, entity: cityrp_entity) -> cityrp_status {
    server.with_entity(entity, Server::despawn)
}

/// Hides an entity or a player, so that it exists only for its owner and for those to whom it is shown.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_set_hidden(
    server: cityrp_server,
    entity: cityrp_entity,
    is_hidden: bool,
) -> cityrp_status {
    server.with_entity(entity, |server, entity| server.set_hidden(entity, is_hidden))
}

/// Shows a hidden entity to a player, or stops.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_set_shown(
    server: cityrp_server,
    player: cityrp_entity,
    entity: cityrp_entity,
    is_shown: bool,
) -> cityrp_status {
    server.with_player(player, |server, player| Ok(server.set_shown(player, arguments::entity(entity)?, is_shown)?))
}

/// Shows a hidden entity to a group's members, or stops.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_set_shown_to_group(
    server: cityrp_server,
    group: *const c_char,
    entity: cityrp_entity,
    is_shown: bool,
) -> cityrp_status {
    server.with(|server| {
        Ok(server.set_shown_to_group(unsafe { text(group, "group") }?, arguments::entity(entity)?, is_shown)?)
    })
}

/// Puts a player into a group, or takes it out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_set_member(
    server: cityrp_server,
    group: *const c_char,
    player: cityrp_entity,
    is_member: bool,
) -> cityrp_status {
    server.with_player(player, |server, player| {
        Ok(server.set_member(unsafe { text(group, "group") }?, player, is_member)?)
    })
}

/// Whether a player is in a group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_is_member(
    server: cityrp_server,
    group: *const c_char,
    player: cityrp_entity,
    is_member: Option<&mut MaybeUninit<bool>>,
) -> cityrp_status {
    server.with_player(player, |server, player| {
        required(is_member)?(server.is_member(unsafe { text(group, "group") }?, player))
    })
}

/// Puts an entity on the grid at the two floats of `xy`. With null it is taken off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_set_position(
    server: cityrp_server,
    entity: cityrp_entity,
    xy: *const f32,
) -> cityrp_status {
    server.with_entity(entity, |server, entity| {
        server.set_position(entity, unsafe { xy.cast::<[f32; 2]>().as_ref() }.copied())
    })
}

/// Says where on the grid a player looks from. With null it looks from nowhere.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_set_viewpoint(
    server: cityrp_server,
    player: cityrp_entity,
    viewpoint: Option<&cityrp_viewpoint>,
) -> cityrp_status {
    let viewpoint = viewpoint.map(|it| {
        arguments::setting(Viewpoint::new(it.position, it.radius), it.leaving_radius, Viewpoint::leaving_radius)
    });
    server.with_player(player, |server, player| Ok(server.set_viewpoint(player, viewpoint)?))
}

/// Whether an entity exists for a player.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_exists_for(
    server: cityrp_server,
    player: cityrp_entity,
    entity: cityrp_entity,
    exists: Option<&mut MaybeUninit<bool>>,
) -> cityrp_status {
    server.with_player(player, |server, player| required(exists)?(server.exists_for(player, live(server, entity)?)))
}

/// Gives an entity to a player, or with `CITYRP_NONE` to nobody.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_set_owner(
    server: cityrp_server,
    entity: cityrp_entity,
    owner: cityrp_entity,
) -> cityrp_status {
    server.with(|server| Ok(server.set_owner(arguments::entity(entity)?, player_or_none(server, owner)?)?))
}

/// The player who owns an entity, or `CITYRP_NONE`.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_owner(
    server: cityrp_server,
    entity: cityrp_entity,
    owner: Option<&mut MaybeUninit<cityrp_entity>>,
) -> cityrp_status {
    server.with(|server| required(owner)?(handle(server.owner(live(server, entity)?))))
}

/// Says whether a player can see an entity, for `pvs` vars. Each can at first.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_set_visible(
    server: cityrp_server,
    player: cityrp_entity,
    entity: cityrp_entity,
    is_visible: bool,
) -> cityrp_status {
    server
        .with_player(player, |server, player| Ok(server.set_visible(player, arguments::entity(entity)?, is_visible)?))
}

/// The same for hearing, and `pas` vars.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_set_audible(
    server: cityrp_server,
    player: cityrp_entity,
    entity: cityrp_entity,
    is_audible: bool,
) -> cityrp_status {
    server
        .with_player(player, |server, player| Ok(server.set_audible(player, arguments::entity(entity)?, is_audible)?))
}
