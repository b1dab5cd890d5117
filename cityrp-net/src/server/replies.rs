//! The game's answers to commands and requests.

use super::peer::{Ending, Peers};
use super::state::State;
use crate::marker::IsRequest;
use crate::world::Writer;
use crate::{Notice, VarError, VarErrorKind, VarKey, World};

/// Checks and encodes the reply to a request of `key`.
pub(super) fn encode_reply<K: VarKey<Role: IsRequest>>(
    world: &World,
    (request, key): (&Notice, K),
    reply: &<K::Role as IsRequest>::Reply,
    scratch: &mut Writer,
) -> Result<Ending, VarError> {
    let var = world.find(key)?;
    let reply_var = world.schema().reply_to(var).filter(|_| request.is(key) && request.var().is_request());
    let reply_var = reply_var.ok_or_else(|| VarError::wrong_role(var, "this is no request of that var"))?;
    let (bits, _) = world.encode(K::Role::key(), reply_var, Some(reply), scratch)?;
    Ok(Ending::Replied(reply_var.clone(), world.capture(reply_var, bits)))
}

pub(super) fn end_call(peers: &mut Peers, call: &Notice, ending: Ending) -> Result<(), VarError> {
    let var = call.var();
    let origin = call.origin().ok_or_else(|| VarError::wrong_role(var, "no client sent it"))?;
    match peers.get_mut(origin.sender).is_ok_and(|peer| peer.answers_mut().end(origin, var.is_request(), ending)) {
        true => Ok(()),
        false => Err(VarError::new(
            var.name(),
            VarErrorKind::Ended,
            "it was answered already, or its client or world has gone",
        )),
    }
}

/// Tells clients of their calls that the game never got, because it did not poll.
pub(super) fn refuse_lost_calls(state: &mut State, peers: &mut Peers) {
    for origin in state.take_lost_calls() {
        if let Some((peer, call)) = peers.get_mut(origin.sender).ok().zip(origin.call)
            && peer.answers().epoch() == origin.epoch
        {
            peer.answers_mut().refuse(call, "the server was too busy".into());
        }
    }
}
