//! Setting vars and emitting events.

use std::mem::MaybeUninit;

use cityrp_net::{Editor, Outcome, Server, Value, Var, VarError};

use super::cityrp_server;
use crate::arguments::{self, entity_or_none, optional, player_or_none, required, slice, var};
use crate::status::*;
use crate::value::{NIL, cityrp_outcome, cityrp_value};
use crate::world::{cityrp_entity, cityrp_key};

/// Sets a var, or with nil clears it. The value is rounded by the var's codec. `outcome` can be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_set(
    server: cityrp_server,
    target: cityrp_entity,
    key: cityrp_key,
    value: cityrp_value,
    outcome: Option<&mut MaybeUninit<cityrp_outcome>>,
) -> cityrp_status {
    server.with(|server| {
        let (target, var, value) = (arguments::target(target)?, var(server, key)?, unsafe { value.read(server) }?);
        optional(outcome, server.set(target, &var, value)?.into())
    })
}

/// As `cityrp_get`, but the value that waits in a debounce window if there is one.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_latest(
    server: cityrp_server,
    target: cityrp_entity,
    key: cityrp_key,
    value: Option<&mut MaybeUninit<cityrp_value>>,
) -> cityrp_status {
    server.call(|side| {
        let latest = side.server.latest(arguments::target(target)?, &var(&side.server, key)?)?;
        required(value)?(side.lender().value_or_nil(latest))
    })
}

/// Queues an event for the var's audience.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_emit(
    server: cityrp_server,
    target: cityrp_entity,
    key: cityrp_key,
    value: cityrp_value,
) -> cityrp_status {
    server.with(|server| {
        let (target, var, value) = (arguments::target(target)?, var(server, key)?, unsafe { value.read(server) }?);
        Ok(server.emit(target, &var, value).map(drop)?)
    })
}

/// The same, for those of `len` players that are in its audience.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_emit_to(
    server: cityrp_server,
    players: *const cityrp_entity,
    len: usize,
    target: cityrp_entity,
    key: cityrp_key,
    value: cityrp_value,
) -> cityrp_status {
    server.with(|server| {
        let players = unsafe { slice(players, len, "players") }?.iter();
        let players = players.map(|&player| arguments::player(server, player)).collect::<Result<Vec<_>>>()?;
        let (target, var, value) = (arguments::target(target)?, var(server, key)?, unsafe { value.read(server) }?);
        Ok(server.emit_to(players, target, &var, value).map(drop)?)
    })
}

/// Decides again who gets a var. `CITYRP_NONE` stands for every player, or for every entity.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_invalidate(
    server: cityrp_server,
    player: cityrp_entity,
    target: cityrp_entity,
    key: cityrp_key,
) -> cityrp_status {
    server.with(|server| {
        let entity = if target == crate::world::CITYRP_GLOBALS { None } else { entity_or_none(target)? };
        Ok(server.invalidate(player_or_none(server, player)?, entity, &var(server, key)?)?)
    })
}

/// The bytes that a var's values have taken, over all clients.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_bytes_sent(
    server: cityrp_server,
    key: cityrp_key,
    bytes: Option<&mut MaybeUninit<u64>>,
) -> cityrp_status {
    server.with(|server| required(bytes)?(server.bytes_sent(&var(server, key)?)?))
}

fn edit<T>(
    server: &mut Server,
    (target, key): (cityrp_entity, cityrp_key),
    edit: impl FnOnce(&mut Editor<'_, &Var>) -> std::result::Result<T, VarError>,
) -> Result<T> {
    let var = var(server, key)?;
    Ok(edit(&mut server.edit(arguments::target(target)?, &var)?)?)
}

impl cityrp_server {
    unsafe fn change(
        self,
        collection: (cityrp_entity, cityrp_key),
        (index, item): (cityrp_value, cityrp_value),
        change: impl FnOnce(&mut Editor<'_, &Var>, Value, Value) -> std::result::Result<Outcome, VarError>,
    ) -> cityrp_status {
        self.with(|server| {
            let (index, item) = unsafe { (index.read(server)?, item.read(server)?) };
            edit(server, collection, |editor| change(editor, index, item)).map(drop)
        })
    }
}

/// The number of elements in a list, array, map or table.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_count(
    server: cityrp_server,
    target: cityrp_entity,
    key: cityrp_key,
    count: Option<&mut MaybeUninit<usize>>,
) -> cityrp_status {
    server.with(|server| required(count)?(edit(server, (target, key), |editor| Ok(editor.len()))?))
}

/// The item at a position from 0 or under a map's key, or `CITYRP_EMPTY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_item(
    server: cityrp_server,
    target: cityrp_entity,
    key: cityrp_key,
    index: cityrp_value,
    item: Option<&mut MaybeUninit<cityrp_value>>,
) -> cityrp_status {
    server.call(|side| {
        let (give, index) = (required(item)?, unsafe { index.read(&side.server) }?);
        let item = edit(&mut side.server, (target, key), |editor| editor.get(index))?;
        give(side.lender().value(&item.ok_or(Error::EMPTY)?))
    })
}

/// Replaces the item at a position, or sets the one under a map's key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_put(
    server: cityrp_server,
    target: cityrp_entity,
    key: cityrp_key,
    index: cityrp_value,
    item: cityrp_value,
) -> cityrp_status {
    unsafe { server.change((target, key), (index, item), |editor, index, item| editor.put(index, item)) }
}

/// Removes the item at a position, or any that is under a map's key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_remove(
    server: cityrp_server,
    target: cityrp_entity,
    key: cityrp_key,
    index: cityrp_value,
) -> cityrp_status {
    unsafe { server.change((target, key), (index, NIL), |editor, index, _| editor.remove(index)) }
}

/// Adds an item at the end of a list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_push(
    server: cityrp_server,
    target: cityrp_entity,
    key: cityrp_key,
    item: cityrp_value,
) -> cityrp_status {
    unsafe { server.change((target, key), (NIL, item), |editor, _, item| editor.push(item)) }
}

/// Adds an item at a position in a list, and moves up those from there on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_insert(
    server: cityrp_server,
    target: cityrp_entity,
    key: cityrp_key,
    position: usize,
    item: cityrp_value,
) -> cityrp_status {
    unsafe { server.change((target, key), (NIL, item), |editor, _, item| editor.insert(position, item)) }
}
