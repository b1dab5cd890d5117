//! Answering commands and requests.

use std::collections::BTreeMap;
use std::ffi::c_char;

use cityrp_net::{Notice, Player, World};

use super::cityrp_server;
use crate::arguments::{self, null, text, var};
use crate::event::cityrp_call;
use crate::status::*;
use crate::value::cityrp_value;
use crate::world::{cityrp_entity, cityrp_key};

/// The server forgets a client's oldest request past this many, and so do we.
const MOST_OPEN_REQUESTS: usize = 1024;

/// What the game has polled and can still answer.
#[derive(Default)]
pub(super) struct OpenCalls {
    last: cityrp_call,
    commands: BTreeMap<cityrp_call, Notice>,
    requests: BTreeMap<Option<Player>, BTreeMap<cityrp_call, Notice>>,
}

impl OpenCalls {
    pub(super) fn open(&mut self, notice: &Notice) -> cityrp_call {
        self.last += 1;
        if notice.var().is_request() {
            let requests = self.requests.entry(notice.sender()).or_default();
            if requests.len() == MOST_OPEN_REQUESTS {
                requests.pop_first();
            }
            requests.insert(self.last, notice.clone());
        } else {
            self.commands.insert(self.last, notice.clone());
        }
        self.last
    }

    pub(super) fn end_tick(&mut self, world: &World) {
        self.commands.clear();
        self.requests.retain(|sender, open| !open.is_empty() && sender.is_some_and(|sender| world.contains(sender)));
    }

    /// The call stays open if `answer` fails, so that a reply which does not fit can be followed by a refusal.
    fn end(&mut self, call: cityrp_call, answer: impl FnOnce(&Notice) -> Result) -> Result {
        let mut all = std::iter::once(&mut self.commands).chain(self.requests.values_mut());
        match all.find(|calls| calls.contains_key(&call)) {
            Some(calls) => answer(&calls[&call]).map(|()| _ = calls.remove(&call)),
            None if call == 0 => Err(null("call")),
            None => Err(Error::new(CITYRP_ERROR_ENDED, "the call is over")),
        }
    }
}

/// Answers a request, in any tick after it came.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_reply(
    server: cityrp_server,
    call: cityrp_call,
    reply: cityrp_value,
) -> cityrp_status {
    server.call(|side| {
        let reply = unsafe { reply.read(&side.server) }?;
        side.calls.end(call, |request| Ok(side.server.reply(request, request.var(), reply)?))
    })
}

/// Refuses a request, or a command before the next flush.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_refuse(
    server: cityrp_server,
    call: cityrp_call,
    reason: *const c_char,
) -> cityrp_status {
    server.call(|side| {
        let reason = unsafe { text(reason, "reason") }?;
        side.calls.end(call, |notice| Ok(side.server.refuse(notice, reason)?))
    })
}

/// Tells the owner of an entity, or a player itself, that its prediction of a var is decided.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_settle(server: cityrp_server, entity: cityrp_entity, key: cityrp_key) -> cityrp_status {
    server.with(|server| Ok(server.settle_on(arguments::entity(entity)?, &var(server, key)?)?))
}
