//! Serving over TCP.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::mem::MaybeUninit;

use cityrp_net::{Server, Value};
use cityrp_transport::{Admission, TcpServer, Ticket};

use super::cityrp_server;
use crate::arguments::{bad, optional, required, seconds, text};
use crate::event::*;
use crate::status::*;
use crate::value::Lender;
use crate::world::cityrp_entity;

pub(super) struct Listener {
    tcp: TcpServer,
    asks_first: bool,
    waiting: BTreeMap<u64, Ticket>,
    last_ticket: u64,
}

impl Listener {
    fn take_ticket(&mut self, ticket: u64) -> Result<Ticket> {
        self.waiting.remove(&ticket).ok_or_else(|| Error::new(CITYRP_ERROR_ENDED, "no client waits under this ticket"))
    }
}

fn listening(listener: &mut Option<Listener>) -> Result<&mut Listener> {
    listener.as_mut().ok_or_else(|| bad("server", "it is not listening"))
}

impl cityrp_server {
    fn with_listener(self, call: impl FnOnce(&mut Server, &mut Listener) -> Result) -> cityrp_status {
        self.call(|side| call(&mut side.server, listening(&mut side.listener)?))
    }
}

/// Listens on an address such as "127.0.0.1:7744". With port 0 the system picks one. `port` can be null.
///
/// With `asks_first`, each client waits as a `CITYRP_EVENT_APPLICANT`. Otherwise it gets the lowest free slot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_tcp_listen(
    server: cityrp_server,
    address: *const c_char,
    asks_first: bool,
    port: Option<&mut MaybeUninit<u16>>,
) -> cityrp_status {
    server.call(|side| {
        if side.listener.is_some() {
            return Err(bad("server", "it is listening already"));
        }
        let address = unsafe { text(address, "address") }?;
        let tcp = TcpServer::bind(address)
            .map_err(|error| Error::new(CITYRP_ERROR_IO, format_args!("cannot listen on {address:?}: {error}")))?;
        let listener = side.listener.insert(Listener { tcp, asks_first, waiting: BTreeMap::new(), last_ticket: 0 });
        optional(port, listener.tcp.local_addr().port())
    })
}

/// Accepts connections, and takes what has arrived. Call it first in a tick. Without `asks_first`, `events` can be null.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_tcp_receive(
    server: cityrp_server,
    now: f64,
    events: Option<&mut MaybeUninit<cityrp_events>>,
) -> cityrp_status {
    server.call(|side| {
        let (now, listener) = (seconds(now, "now")?, listening(&mut side.listener)?);
        let mut applicants = Vec::new();
        let ended = match listener.asks_first {
            true if events.is_none() => return Err(crate::arguments::null("events")),
            true => listener.tcp.receive_applicants(&mut side.server, now, |_, applicant| {
                applicants.push(applicant);
                Admission::Later
            }),
            false => listener.tcp.receive(&mut side.server, now),
        };
        listener.waiting.retain(|_, ticket| listener.tcp.is_waiting(*ticket));

        let lender = Lender { world: &side.server, arena: &side.arena };
        let applicants = applicants.iter().map(|applicant| {
            listener.last_ticket += 1;
            listener.waiting.insert(listener.last_ticket, applicant.ticket());
            cityrp_event {
                number: listener.last_ticket,
                name: lender.text(applicant.peer().to_string()),
                value: lender.value(&Value::String(applicant.credentials().into())),
                ..cityrp_event::new(CITYRP_EVENT_APPLICANT)
            }
        });
        let ended = ended.iter().map(|(address, goodbye)| cityrp_event {
            name: lender.text(address.to_string()),
            ..lender.farewell(CITYRP_EVENT_TURNED_AWAY, goodbye)
        });
        optional(events, lender.events(applicants.chain(ended)))
    })
}

/// Gives the lowest free slot to a client that waits. `CITYRP_ERROR_ENDED` if it has gone, or the server is full.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_tcp_admit(
    server: cityrp_server,
    ticket: u64,
    player: Option<&mut MaybeUninit<cityrp_entity>>,
) -> cityrp_status {
    server.with_listener(|server, listener| {
        let (give, ticket) = (required(player)?, listener.take_ticket(ticket)?);
        let admitted = listener.tcp.admit(server, ticket).map_err(|goodbye| Error::new(CITYRP_ERROR_ENDED, goodbye))?;
        give(admitted.entity().to_bits())
    })
}

/// Ends a client's wait with a goodbye. `text` can be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_tcp_turn_away(
    server: cityrp_server,
    ticket: u64,
    text: *const c_char,
) -> cityrp_status {
    server.with_listener(|server, listener| {
        let (goodbye, ticket) = (unsafe { goodbye(CITYRP_REASON_OTHER, text) }?, listener.take_ticket(ticket)?);
        listener.tcp.turn_away(server, ticket, goodbye);
        Ok(())
    })
}

/// Sends what is queued, and removes the players whose connection has ended. Call it after the flush.
///
/// `connections`, which can be null, is how many sockets are still open.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_tcp_send(
    server: cityrp_server,
    connections: Option<&mut MaybeUninit<usize>>,
) -> cityrp_status {
    server.with_listener(|server, listener| {
        listener.tcp.send(server);
        optional(connections, listener.tcp.connections())
    })
}

/// Stops listening, and ends every connection. Go on ticking until none is open. `text` can be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_tcp_shut_down(server: cityrp_server, text: *const c_char) -> cityrp_status {
    server.with_listener(|server, listener| {
        listener.tcp.shut_down(server, &unsafe { goodbye(CITYRP_REASON_SHUTDOWN, text) }?);
        Ok(())
    })
}
