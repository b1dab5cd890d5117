//! A server, and its tick.

mod calls;
mod connections;
mod entities;
mod host;
mod movement;
mod store;
mod tcp;
mod vars;

use std::collections::HashMap;
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::Mutex;

use bumpalo::Bump;
use cityrp_net::{Change, Input, Player, Server, ServerConfig, ServerEvent, Session};
use cityrp_store::Store;

use self::calls::OpenCalls;
pub(crate) use self::host::with_question;
use self::host::{Callbacks, cityrp_host};
use self::tcp::Listener;
use crate::arguments::{features, optional, required, seconds, setting};
use crate::event::*;
use crate::handles::Handles;
use crate::schema::cityrp_schema;
use crate::status::*;
use crate::value::Lender;
use crate::world::{cityrp_world, handle};

/// A server.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct cityrp_server {
    /// What to read it by.
    pub world: cityrp_world,
}

/// A server's limits, as in Rust's `ServerConfig`. Whatever is zero or null has its default.
#[repr(C)]
#[allow(missing_docs)]
pub struct cityrp_server_config {
    /// "all", which is the default, "none", or names with commas between them.
    pub features: *const c_char,
    /// In seconds.
    pub reference_grace: f64,
    pub split_bytes: usize,
    pub resync_bytes_per_player: usize,
    pub resync_bytes_per_flush: usize,
    pub backlog_bytes: usize,
    pub backlog_event_bytes: usize,
    pub event_queue_bytes: usize,
    pub bytes_per_second: usize,
    pub datagram_bytes: usize,
    pub inbound_messages_per_second: u32,
    pub inbound_bytes_per_second: u32,
    pub inputs_per_second: u32,
}

impl cityrp_server_config {
    unsafe fn read(&self) -> Result<ServerConfig> {
        let mut config = ServerConfig::default().features(unsafe { features(self.features) }?);
        config = setting(config, seconds(self.reference_grace, "reference_grace")?, ServerConfig::reference_grace);
        config = setting(config, self.split_bytes, ServerConfig::split_bytes);
        config = setting(config, self.resync_bytes_per_player, ServerConfig::resync_bytes_per_player);
        config = setting(config, self.resync_bytes_per_flush, ServerConfig::resync_bytes_per_flush);
        config = setting(config, self.backlog_bytes, ServerConfig::backlog_bytes);
        config = setting(config, self.backlog_event_bytes, ServerConfig::backlog_event_bytes);
        config = setting(config, self.event_queue_bytes, ServerConfig::event_queue_bytes);
        config = setting(config, self.bytes_per_second, ServerConfig::bytes_per_second);
        config = setting(config, self.datagram_bytes, ServerConfig::datagram_bytes);
        config = setting(config, self.inbound_messages_per_second, ServerConfig::inbound_messages_per_second);
        config = setting(config, self.inbound_bytes_per_second, ServerConfig::inbound_bytes_per_second);
        Ok(setting(config, self.inputs_per_second, ServerConfig::inputs_per_second))
    }
}

/// All that lies behind a `cityrp_server`.
pub(crate) struct ServerSide {
    server: Server,
    arena: Bump,
    calls: OpenCalls,
    last_change: Option<Change>,
    last_inputs: HashMap<Player, Input>,
    listener: Option<Listener>,
    store: Option<Store>,
}

pub(crate) static SERVERS: Handles<Mutex<ServerSide>> = Handles::new("server");

impl cityrp_server {
    fn call(self, call: impl FnOnce(&mut ServerSide) -> Result) -> cityrp_status {
        SERVERS.call(self.world.id, call)
    }

    /// For a call that needs no more than the server.
    fn with(self, call: impl FnOnce(&mut Server) -> Result) -> cityrp_status {
        self.call(|side| call(&mut side.server))
    }
}

impl ServerSide {
    pub(crate) fn lender(&self) -> Lender<'_> {
        Lender { world: &self.server, arena: &self.arena }
    }

    /// `None` for a kind that this interface does not know.
    fn report(&mut self, event: ServerEvent) -> Option<cityrp_event> {
        let lender = Lender { world: &self.server, arena: &self.arena };
        Some(match event {
            ServerEvent::Ready(player) => cityrp_event::on(CITYRP_EVENT_READY, Some(player.into())),
            ServerEvent::Bootstrapped(player) => cityrp_event::on(CITYRP_EVENT_BOOTSTRAPPED, Some(player.into())),
            ServerEvent::Closed(player, goodbye) => {
                cityrp_event { entity: handle(Some(player)), ..lender.farewell(CITYRP_EVENT_CLOSED, &goodbye) }
            }
            ServerEvent::Changed(change) => lender.change(self.last_change.insert(change)),
            ServerEvent::Command(notice) => {
                cityrp_event { call: self.calls.open(&notice), ..lender.notice(CITYRP_EVENT_COMMAND, &notice) }
            }
            ServerEvent::Request(notice) => {
                cityrp_event { call: self.calls.open(&notice), ..lender.notice(CITYRP_EVENT_REQUEST, &notice) }
            }
            _ => return None,
        })
    }
}

/// Makes a server with no entities, in a session of its own. `config` can be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_new(
    schema: cityrp_schema,
    config: Option<&cityrp_server_config>,
    server: Option<&mut MaybeUninit<cityrp_server>>,
) -> cityrp_status {
    guard(|| {
        let (schema, give) = (schema.copy()?, required(server)?);
        let config = config.map(|config| unsafe { config.read() }).transpose()?.unwrap_or_default();
        let side = ServerSide {
            server: Server::with_config(schema, config.session(Session::start())),
            arena: Bump::new(),
            calls: OpenCalls::default(),
            last_change: None,
            last_inputs: HashMap::new(),
            listener: None,
            store: None,
        };
        give(cityrp_server { world: cityrp_world { id: SERVERS.add(Mutex::new(side)) } })
    })
}

/// Frees a server, with its sockets, its store and all that it has lent.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_free(server: cityrp_server) -> cityrp_status {
    SERVERS.free(server.world.id)
}

/// The next thing to report, or `CITYRP_EMPTY`.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_poll_event(
    server: cityrp_server,
    event: Option<&mut MaybeUninit<cityrp_event>>,
) -> cityrp_status {
    server.call(|side| {
        let give = required(event)?;
        side.last_change = None;
        loop {
            let event = side.server.poll_event().ok_or(Error::EMPTY)?;
            if let Some(event) = side.report(event) {
                return give(event);
            }
        }
    })
}

/// If the last event was the change of a collection, what became of its elements.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_changed_elements(
    server: cityrp_server,
    elements: Option<&mut MaybeUninit<cityrp_elements>>,
) -> cityrp_status {
    server.call(|side| side.lender().elements(side.last_change.as_ref(), elements))
}

/// Turns all that has happened into messages, and takes back all that the server has lent.
///
/// `now` is in seconds since any fixed moment. `host` can be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_server_flush(
    server: cityrp_server,
    now: f64,
    host: Option<&cityrp_host>,
) -> cityrp_status {
    server.call(|side| {
        let now = seconds(now, "now")?;
        side.server.flush(now, &mut unsafe { Callbacks::new(server, host) });
        side.arena.reset();
        side.calls.end_tick(&side.server);
        side.last_inputs.clear();
        Ok(())
    })
}

/// The time by which a flush has something to do, or `CITYRP_EMPTY` if it waits for the game or a client.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_next_wakeup(
    server: cityrp_server,
    time: Option<&mut MaybeUninit<f64>>,
) -> cityrp_status {
    server.with(|server| required(time)?(server.next_wakeup().ok_or(Error::EMPTY)?.as_secs_f64()))
}

/// Replaces the schema. Entities, connections and keys stay, and values stay by name. `dropped` can be null.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_reload(
    server: cityrp_server,
    schema: cityrp_schema,
    dropped: Option<&mut MaybeUninit<cityrp_events>>,
) -> cityrp_status {
    server.call(|side| {
        let values = side.server.reload(schema.copy()?)?;
        let lender = side.lender();
        let events = values.iter().map(|dropped| cityrp_event {
            name: lender.text(dropped.error.var()),
            text: lender.text(dropped.error.to_string()),
            value: lender.value(&dropped.value),
            ..cityrp_event::on(CITYRP_EVENT_VALUE_DROPPED, dropped.entity)
        });
        optional(dropped, lender.events(events))
    })
}

/// Changes level. Players and their connections stay; every other entity and every value goes.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_change_world(server: cityrp_server) -> cityrp_status {
    server.with(|server| Ok(server.change_world(server.session().next_world())?))
}

/// The vars, each connection's queues and the debounce windows, for people.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_server_dump(
    server: cityrp_server,
    text: Option<&mut MaybeUninit<*const c_char>>,
) -> cityrp_status {
    server.call(|side| required(text)?(side.lender().text(side.server.dump())))
}
