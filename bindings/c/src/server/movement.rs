//! Inputs, teleports and rewinding.

use std::mem::MaybeUninit;

use super::cityrp_server;
use crate::arguments::{self, bad, required, var};
use crate::status::*;
use crate::value::{cityrp_value, time_or_unknown};
use crate::world::{cityrp_entity, cityrp_key};

/// What a player did in one of its ticks.
#[repr(C)]
pub struct cityrp_input {
    /// A gap shows inputs that were lost.
    pub number: u64,
    /// The time on the server's clock that the client says it was showing, or -1.
    pub seen_at: f64,
    /// The input.
    pub value: cityrp_value,
}

/// A player's next input if its time has come, or `CITYRP_EMPTY`. Take all that there are in each tick.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_poll_input(
    server: cityrp_server,
    player: cityrp_entity,
    input: Option<&mut MaybeUninit<cityrp_input>>,
) -> cityrp_status {
    server.call(|side| {
        let (give, player) = (required(input)?, arguments::player(&side.server, player)?);
        let input = side.server.poll_input(player).ok_or(Error::EMPTY)?;
        let (number, seen_at, value) = (input.number(), time_or_unknown(input.seen_at()), input.value());
        side.last_inputs.insert(player, input);
        give(cityrp_input { number, seen_at, value: side.lender().value(&value) })
    })
}

/// A smooth var as a player saw it when it made the input that was last polled for it, since the last flush.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_rewind(
    server: cityrp_server,
    player: cityrp_entity,
    target: cityrp_entity,
    key: cityrp_key,
    value: Option<&mut MaybeUninit<cityrp_value>>,
) -> cityrp_status {
    server.call(|side| {
        let input = side.last_inputs.get(&arguments::player(&side.server, player)?);
        let input = input.ok_or_else(|| bad("player", "no input of it has been polled since the last flush"))?;
        let seen = side.server.rewind(input, arguments::target(target)?, &var(&side.server, key)?)?;
        required(value)?(side.lender().value_or_nil(seen))
    })
}

/// Says that an entity's smooth vars jump in this tick, so that no client blends them across it.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_teleport(server: cityrp_server, entity: cityrp_entity) -> cityrp_status {
    server.with(|server| Ok(server.teleport(arguments::entity(entity)?)?))
}
