//! A client's connection: over TCP, or a transport of the game's own.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use cityrp_net::{Bytes, Client, Tick};
use cityrp_transport::TcpClient;

use super::cityrp_client;
use crate::arguments::{bad, optional, required, seconds, slice, text};
use crate::event::{cityrp_reason, goodbye};
use crate::status::*;
use crate::value::{cityrp_buffer, time_or_unknown};
use crate::world::{cityrp_entity, handle};

/// How a client stands. Times are in seconds, and -1 while they are unknown.
#[repr(C)]
pub struct cityrp_client_state {
    /// The manifest has arrived, and the connection has not ended.
    pub is_ready: bool,
    /// So has every entity.
    pub is_bootstrapped: bool,
    /// The connection has ended.
    pub is_closed: bool,
    /// Those in use: names with commas between them, or "none".
    pub features: *const c_char,
    /// Its own player, or `CITYRP_NONE`.
    pub me: cityrp_entity,
    /// The number of the last flush that has arrived whole, or 0.
    pub tick: u64,
    /// The number of the last input that has gone into what it has of its own entities, or 0.
    pub last_applied_input: u64,
    /// To the server and back.
    pub round_trip: f64,
    /// An estimate of the server's clock.
    pub server_time: f64,
    /// The time on that clock that `cityrp_client_sample` reads at.
    pub sample_time: f64,
}

impl cityrp_client {
    fn poll(
        self,
        out: Option<&mut MaybeUninit<cityrp_buffer>>,
        poll: fn(&mut Client) -> Option<Bytes>,
    ) -> cityrp_status {
        self.call(|side| {
            let (give, bytes) = (required(out)?, poll(&mut side.client).ok_or(Error::EMPTY)?);
            give(side.lender().buffer(&bytes))
        })
    }

    fn with_tcp(self, call: impl FnOnce(&mut Client, &mut TcpClient) -> Result) -> cityrp_status {
        self.call(|side| call(&mut side.client, side.tcp.as_mut().ok_or_else(|| bad("client", "it has no socket"))?))
    }
}

/// Describes the client at the time `now`.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_describe(
    client: cityrp_client,
    now: f64,
    state: Option<&mut MaybeUninit<cityrp_client_state>>,
) -> cityrp_status {
    client.call(|side| {
        let (client, now) = (&side.client, seconds(now, "now")?);
        required(state)?(cityrp_client_state {
            is_ready: client.is_ready(),
            is_bootstrapped: client.is_bootstrapped(),
            is_closed: client.is_closed(),
            features: side.lender().text(client.features().to_string()),
            me: handle(client.me()),
            tick: client.tick().map_or(0, Tick::number),
            last_applied_input: client.last_applied_input(),
            round_trip: time_or_unknown(client.round_trip()),
            server_time: time_or_unknown(client.server_time(now)),
            sample_time: time_or_unknown(client.sample_time(now)),
        })
    })
}

/// Takes one message from the server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_client_receive(
    client: cityrp_client,
    message: *const c_void,
    len: usize,
) -> cityrp_status {
    client.with(|client| Ok(client.receive(unsafe { slice(message.cast(), len, "message") }?)?))
}

/// Takes one datagram from the server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_client_receive_datagram(
    client: cityrp_client,
    datagram: *const c_void,
    len: usize,
    now: f64,
) -> cityrp_status {
    client.with(|client| {
        Ok(client.receive_datagram(unsafe { slice(datagram.cast(), len, "datagram") }?, seconds(now, "now")?)?)
    })
}

/// The next message for the server, or `CITYRP_EMPTY`. Each must arrive whole, once and in order.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_poll_message(
    client: cityrp_client,
    message: Option<&mut MaybeUninit<cityrp_buffer>>,
) -> cityrp_status {
    client.poll(message, Client::poll_message)
}

/// The next datagram for the server, or `CITYRP_EMPTY`. Send it at once, or not at all.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_poll_datagram(
    client: cityrp_client,
    datagram: Option<&mut MaybeUninit<cityrp_buffer>>,
) -> cityrp_status {
    client.poll(datagram, Client::poll_datagram)
}

/// Ends the connection, after the claims that wait for a flush. `text` can be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_client_close(
    client: cityrp_client,
    reason: cityrp_reason,
    text: *const c_char,
) -> cityrp_status {
    client.with(|client| unsafe { goodbye(reason, text) }.map(|goodbye| client.close(goodbye)))
}

/// Replaces the credentials, from the next reconnection on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_client_set_credentials(
    client: cityrp_client,
    credentials: *const c_void,
    len: usize,
) -> cityrp_status {
    client.with(|client| {
        unsafe { slice(credentials.cast::<u8>(), len, "credentials") }.map(|it| client.set_credentials(it))
    })
}

/// Starts over for a new connection: drops the world and any socket, and queues a new announcement.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_reconnect(client: cityrp_client) -> cityrp_status {
    client.call(|side| {
        side.tcp = None;
        side.client.reconnect();
        Ok(())
    })
}

/// Connects to an address such as "127.0.0.1:7744". It blocks until the system has an answer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_client_tcp_connect(client: cityrp_client, address: *const c_char) -> cityrp_status {
    client.call(|side| {
        if side.tcp.is_some() {
            return Err(bad("client", "it has had a socket: call `cityrp_client_reconnect` first"));
        }
        let address = unsafe { text(address, "address") }?;
        let tcp = TcpClient::connect(address)
            .map_err(|error| Error::new(CITYRP_ERROR_IO, format_args!("cannot connect to {address:?}: {error}")))?;
        side.client.set_has_datagrams(false);
        side.tcp = Some(tcp);
        Ok(())
    })
}

/// Takes what has arrived. Call it first in a frame.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_tcp_receive(client: cityrp_client) -> cityrp_status {
    client.with_tcp(|client, tcp| {
        tcp.receive(client);
        Ok(())
    })
}

/// Sends what is queued. Call it after the flush.
///
/// `is_finished`, which can be null, is whether the client is closed, has sent all, and the server has hung up.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_tcp_send(
    client: cityrp_client,
    is_finished: Option<&mut MaybeUninit<bool>>,
) -> cityrp_status {
    client.with_tcp(|client, tcp| {
        tcp.send(client);
        optional(is_finished, tcp.is_finished())
    })
}
