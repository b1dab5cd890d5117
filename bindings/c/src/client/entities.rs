//! A client's entities.

use std::mem::MaybeUninit;

use super::cityrp_client;
use crate::arguments::{self, live, required};
use crate::status::*;
use crate::world::cityrp_entity;

/// Whether this client's player is the entity, or its owner.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_owns(
    client: cityrp_client,
    entity: cityrp_entity,
    owns: Option<&mut MaybeUninit<bool>>,
) -> cityrp_status {
    client.with(|client| required(owns)?(client.owns(live(client, entity)?)))
}

/// Asks for an entity's whole state.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_request_resync(client: cityrp_client, entity: cityrp_entity) -> cityrp_status {
    client.with(|client| Ok(client.request_resync(arguments::entity(entity)?)?))
}

/// Under the external lifecycle, says that the engine has created an entity.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_spawn_at(
    client: cityrp_client,
    index: u32,
    entity: Option<&mut MaybeUninit<cityrp_entity>>,
) -> cityrp_status {
    client.with(|client| required(entity)?(client.spawn_at(index)?.to_bits()))
}

/// Under the external lifecycle, says that the engine has created a player.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_join_at(
    client: cityrp_client,
    index: u32,
    user_id: u32,
    player: Option<&mut MaybeUninit<cityrp_entity>>,
) -> cityrp_status {
    client.with(|client| required(player)?(client.join_at(index, user_id)?.entity().to_bits()))
}

/// Under the external lifecycle, says that the engine has removed an entity or a player.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_despawn(client: cityrp_client, entity: cityrp_entity) -> cityrp_status {
    client.with(|client| Ok(client.despawn(arguments::entity(entity)?)?))
}
