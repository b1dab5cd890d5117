//! Clients' connections, for a transport of the game's own.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use cityrp_net::{Announcement, Bytes, Player, Server};

use super::cityrp_server;
use crate::arguments::{self, optional, required, seconds, slice};
use crate::event::{cityrp_reason, goodbye};
use crate::status::*;
use crate::value::{cityrp_buffer, time_or_unknown};
use crate::world::cityrp_entity;

/// The state and the counters of a player's connection, as in Rust's `ConnectionInfo`.
#[repr(C)]
#[allow(missing_docs)]
pub struct cityrp_connection {
    pub is_ready: bool,
    pub is_confirmed: bool,
    pub is_bootstrapped: bool,
    pub is_backed_up: bool,
    pub is_closed: bool,
    pub uses_datagrams: bool,
    /// Names with commas between them, or "none".
    pub features: *const c_char,
    pub queued_bytes: usize,
    pub inputs_waiting: usize,
    /// In seconds, or -1 while it is unknown.
    pub round_trip: f64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    pub events_dropped: u64,
    pub commands_refused: u64,
    pub datagram_bytes_sent: u64,
    pub datagrams_sent: u64,
    pub datagrams_lost: u64,
    pub inputs_dropped: u64,
}

/// Reads a connection's first message, before it has a player. `credentials` and `refusal` can be null.
///
/// If it is no announcement, that is `CITYRP_ERROR_PEER`, and `refusal` is the message to send before hanging up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_read_announcement(
    server: cityrp_server,
    message: *const c_void,
    len: usize,
    credentials: Option<&mut MaybeUninit<cityrp_buffer>>,
    refusal: Option<&mut MaybeUninit<cityrp_buffer>>,
) -> cityrp_status {
    server.call(|side| match Announcement::from_message(unsafe { slice(message.cast(), len, "message") }?) {
        Ok(announcement) => optional(credentials, side.lender().buffer(announcement.credentials())),
        Err(goodbye) => {
            optional(refusal, side.lender().buffer(&goodbye.to_message()))?;
            Err(Error::new(CITYRP_ERROR_PEER, goodbye))
        }
    })
}

/// The message that turns away a connection which has no player.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_make_goodbye(
    server: cityrp_server,
    reason: cityrp_reason,
    text: *const c_char,
    message: Option<&mut MaybeUninit<cityrp_buffer>>,
) -> cityrp_status {
    server.call(|side| required(message)?(side.lender().buffer(&unsafe { goodbye(reason, text) }?.to_message())))
}

/// Takes one message from a player's client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_receive(
    server: cityrp_server,
    player: cityrp_entity,
    message: *const c_void,
    len: usize,
) -> cityrp_status {
    server.with_player(player, |server, player| {
        Ok(server.receive(player, unsafe { slice(message.cast(), len, "message") }?)?)
    })
}

/// Takes one datagram from a player's client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_receive_datagram(
    server: cityrp_server,
    player: cityrp_entity,
    datagram: *const c_void,
    len: usize,
    now: f64,
) -> cityrp_status {
    server.with_player(player, |server, player| {
        Ok(server.receive_datagram(
            player,
            unsafe { slice(datagram.cast(), len, "datagram") }?,
            seconds(now, "now")?,
        )?)
    })
}

impl cityrp_server {
    pub(super) fn with_player(
        self,
        player: cityrp_entity,
        call: impl FnOnce(&mut Server, Player) -> Result,
    ) -> cityrp_status {
        self.with(|server| arguments::player(server, player).and_then(|player| call(server, player)))
    }

    fn poll(
        self,
        player: cityrp_entity,
        out: Option<&mut MaybeUninit<cityrp_buffer>>,
        poll: fn(&mut Server, Player) -> Option<Bytes>,
    ) -> cityrp_status {
        self.call(|side| {
            let (give, player) = (required(out)?, arguments::player(&side.server, player)?);
            let bytes = poll(&mut side.server, player).ok_or(Error::EMPTY)?;
            give(side.lender().buffer(&bytes))
        })
    }
}

/// The next message for a player's client, or `CITYRP_EMPTY`. Each must arrive whole, once and in order.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_poll_message(
    server: cityrp_server,
    player: cityrp_entity,
    message: Option<&mut MaybeUninit<cityrp_buffer>>,
) -> cityrp_status {
    server.poll(player, message, Server::poll_message)
}

/// The next datagram for a player's client, or `CITYRP_EMPTY`. Send it at once, or not at all.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_poll_datagram(
    server: cityrp_server,
    player: cityrp_entity,
    datagram: Option<&mut MaybeUninit<cityrp_buffer>>,
) -> cityrp_status {
    server.poll(player, datagram, Server::poll_datagram)
}

/// Says whether the transport is full for this player. It then falls behind, and catches up later.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_set_backed_up(
    server: cityrp_server,
    player: cityrp_entity,
    is_backed_up: bool,
) -> cityrp_status {
    server.with_player(player, |server, player| Ok(server.set_backed_up(player, is_backed_up)?))
}

/// Sets the budget that a player's datagrams keep within.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_set_bytes_per_second(
    server: cityrp_server,
    player: cityrp_entity,
    bytes_per_second: usize,
) -> cityrp_status {
    server.with_player(player, |server, player| Ok(server.set_bytes_per_second(player, bytes_per_second)?))
}

/// For a transport with smaller datagrams than the server's. Call it before the client's first message is received.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_set_datagram_bytes(
    server: cityrp_server,
    player: cityrp_entity,
    bytes: usize,
) -> cityrp_status {
    server.with_player(player, |server, player| Ok(server.set_datagram_bytes(player, bytes)?))
}

/// Ends a connection, after the tick's sets and events. The player stays until it is despawned. `text` can be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_close(
    server: cityrp_server,
    player: cityrp_entity,
    reason: cityrp_reason,
    text: *const c_char,
) -> cityrp_status {
    server.with_player(player, |server, player| Ok(server.close(player, unsafe { goodbye(reason, text) }?)?))
}

/// Describes a player's connection.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_connection(
    server: cityrp_server,
    player: cityrp_entity,
    connection: Option<&mut MaybeUninit<cityrp_connection>>,
) -> cityrp_status {
    server.call(|side| {
        let info = side.server.connection(arguments::player(&side.server, player)?)?;
        required(connection)?(cityrp_connection {
            is_ready: info.is_ready,
            is_confirmed: info.is_confirmed,
            is_bootstrapped: info.is_bootstrapped,
            is_backed_up: info.is_backed_up,
            is_closed: info.is_closed,
            uses_datagrams: info.real_time.uses_datagrams,
            features: side.lender().text(info.features.to_string()),
            queued_bytes: info.queued_bytes,
            inputs_waiting: info.real_time.inputs_waiting,
            round_trip: time_or_unknown(info.real_time.round_trip),
            bytes_sent: info.bytes_sent,
            bytes_received: info.bytes_received,
            events_dropped: info.events_dropped,
            commands_refused: info.commands_refused,
            datagram_bytes_sent: info.real_time.bytes_sent,
            datagrams_sent: info.real_time.datagrams_sent,
            datagrams_lost: info.real_time.datagrams_lost,
            inputs_dropped: info.real_time.inputs_dropped,
        })
    })
}
