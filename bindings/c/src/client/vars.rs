//! What a client writes, sends and samples.

use std::mem::MaybeUninit;

use cityrp_net::{Call, Client, Value, Var};

use super::cityrp_client;
use crate::arguments::{null, on, optional, required, seconds, var};
use crate::event::cityrp_call;
use crate::status::*;
use crate::value::{cityrp_outcome, cityrp_value};
use crate::world::{cityrp_entity, cityrp_key};

impl cityrp_client {
    unsafe fn write(
        self,
        key: cityrp_key,
        value: cityrp_value,
        write: impl FnOnce(&mut Client, &Var, Value) -> Result,
    ) -> cityrp_status {
        self.with(|client| {
            let (var, value) = (var(client, key)?, unsafe { value.read(client) }?);
            write(client, &var, value)
        })
    }
}

/// Claims or guesses a var of `CITYRP_ME` or of an entity that this client owns. It reads as the new value at once.
///
/// `outcome` can be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_client_set(
    client: cityrp_client,
    target: cityrp_entity,
    key: cityrp_key,
    value: cityrp_value,
    outcome: Option<&mut MaybeUninit<cityrp_outcome>>,
) -> cityrp_status {
    let set = |client: &mut Client, var: &Var, value: Value| {
        optional(outcome, on!(target, |target| client.set_on(target, var, value))?.into())
    };
    unsafe { client.write(key, value, set) }
}

/// Sends a command of its own player. Before the manifest it waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_client_command(
    client: cityrp_client,
    key: cityrp_key,
    value: cityrp_value,
) -> cityrp_status {
    unsafe { client.write(key, value, |client, var, value| Ok(client.command(var, value).map(drop)?)) }
}

/// Sends a command or a request, aimed at an entity or at `CITYRP_ME`. `call` can be null.
///
/// A request ends in exactly one `CITYRP_EVENT_ANSWERED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_client_call(
    client: cityrp_client,
    target: cityrp_entity,
    key: cityrp_key,
    value: cityrp_value,
    call: Option<&mut MaybeUninit<cityrp_call>>,
) -> cityrp_status {
    let send = |client: &mut Client, var: &Var, value: Value| {
        let sent = on!(target, |target| match var.is_request() {
            true => client.request(target, var, value),
            false => client.call(target, var, value),
        });
        optional(call, sent?.to_bits())
    };
    unsafe { client.write(key, value, send) }
}

/// Guesses what a call will do to a `predictable` var. The guess stands until the call has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_client_predict(
    client: cityrp_client,
    call: cityrp_call,
    target: cityrp_entity,
    key: cityrp_key,
    value: cityrp_value,
) -> cityrp_status {
    let predict = |client: &mut Client, var: &Var, value: Value| match call {
        0 => Err(null("call")),
        _ => Ok(on!(target, |target| client.predict(Call::from_bits(call), target, var, value)).map(drop)?),
    };
    unsafe { client.write(key, value, predict) }
}

/// Queues what the player does in this tick. `number` can be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_client_send_input(
    client: cityrp_client,
    key: cityrp_key,
    value: cityrp_value,
    number: Option<&mut MaybeUninit<u64>>,
) -> cityrp_status {
    unsafe { client.write(key, value, |client, var, value| optional(number, client.send_input(var, value)?)) }
}

/// The inputs that the server's values do not show yet, in order, as a list. To predict, apply them to those values.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_unapplied_inputs(
    client: cityrp_client,
    key: cityrp_key,
    inputs: Option<&mut MaybeUninit<cityrp_value>>,
) -> cityrp_status {
    client.call(|side| {
        let var = var(&side.client, key)?;
        required(inputs)?(side.lender().value(&Value::List(side.client.unapplied_inputs(&var).collect())))
    })
}

/// A `smooth` var as it was a moment ago, blended from the updates on either side. Any other reads as with `cityrp_get`.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_sample(
    client: cityrp_client,
    target: cityrp_entity,
    key: cityrp_key,
    now: f64,
    value: Option<&mut MaybeUninit<cityrp_value>>,
) -> cityrp_status {
    client.call(|side| {
        let (var, now) = (var(&side.client, key)?, seconds(now, "now")?);
        required(value)?(side.lender().value_or_nil(on!(target, |target| side.client.sample(target, &var, now))?))
    })
}
