//! A client, and its frame.

mod connection;
mod entities;
mod vars;

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::Mutex;

use bumpalo::Bump;
use cityrp_net::{Answer, CallError, Change, Client, ClientConfig, ClientEvent, Continuity, Entity, Schema, Var};
use cityrp_transport::TcpClient;

use crate::arguments::{features, required, seconds, setting, slice};
use crate::event::*;
use crate::handles::Handles;
use crate::schema::cityrp_schema;
use crate::status::*;
use crate::value::Lender;
use crate::world::{cityrp_world, handle};

/// A client.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct cityrp_client {
    /// What to read it by.
    pub world: cityrp_world,
}

/// A client's settings, as in Rust's `ClientConfig`. Whatever is zero or null has its default. Times are in seconds.
#[repr(C)]
#[allow(missing_docs)]
pub struct cityrp_client_config {
    /// What to offer: "all", which is the default, "none", or names with commas between them.
    pub features: *const c_char,
    /// What to present in order to be admitted: at most 4,096 bytes.
    pub credentials: *const c_void,
    pub credentials_len: usize,
    pub pending_bytes: usize,
    pub state_bytes: usize,
    pub event_queue_bytes: usize,
    pub call_timeout: f64,
    pub prediction_timeout: f64,
    pub pending_ttl: f64,
    /// The game's transport carries datagrams too.
    pub has_datagrams: bool,
    /// Every var reports its changes, and not just those that this client's schema declares `on_change`.
    pub report_all_changes: bool,
    pub without_engine: bool,
}

impl cityrp_client_config {
    unsafe fn read(&self) -> Result<ClientConfig> {
        let mut config = ClientConfig::default()
            .features(unsafe { features(self.features) }?)
            .credentials(unsafe { slice(self.credentials.cast::<u8>(), self.credentials_len, "credentials") }?)
            .report_all_changes(self.report_all_changes)
            .without_engine(self.without_engine);
        config = setting(config, self.pending_bytes, ClientConfig::pending_bytes);
        config = setting(config, self.state_bytes, ClientConfig::state_bytes);
        config = setting(config, self.event_queue_bytes, ClientConfig::event_queue_bytes);
        config = setting(config, seconds(self.call_timeout, "call_timeout")?, ClientConfig::call_timeout);
        config = setting(config, seconds(self.pending_ttl, "pending_ttl")?, ClientConfig::pending_ttl);
        Ok(setting(config, seconds(self.prediction_timeout, "prediction_timeout")?, ClientConfig::prediction_timeout))
    }
}

/// All that lies behind a `cityrp_client`.
pub(crate) struct ClientSide {
    client: Client,
    arena: Bump,
    last_change: Option<Change>,
    tcp: Option<TcpClient>,
}

pub(crate) static CLIENTS: Handles<Mutex<ClientSide>> = Handles::new("client");

impl cityrp_client {
    fn call(self, call: impl FnOnce(&mut ClientSide) -> Result) -> cityrp_status {
        CLIENTS.call(self.world.id, call)
    }

    /// For a call that needs no more than the client.
    fn with(self, call: impl FnOnce(&mut Client) -> Result) -> cityrp_status {
        self.call(|side| call(&mut side.client))
    }
}

impl ClientSide {
    pub(crate) fn lender(&self) -> Lender<'_> {
        Lender { world: &self.client, arena: &self.arena }
    }

    /// `None` for a kind that this interface does not know.
    fn report(&mut self, event: ClientEvent) -> Option<cityrp_event> {
        let (client, lender) = (&self.client, Lender { world: &self.client, arena: &self.arena });
        let of = |kind, entity: Entity| cityrp_event {
            number: entity.index().into(),
            ..cityrp_event::on(kind, Some(entity))
        };
        let new = cityrp_event::new;
        Some(match event {
            ClientEvent::Ready(continuity) => {
                let text = match continuity {
                    Continuity::First => c"first",
                    Continuity::SameWorld => c"same",
                    Continuity::NewWorld => c"new",
                    _ => c"restart",
                };
                cityrp_event { text: text.as_ptr(), ..new(CITYRP_EVENT_READY) }
            }
            ClientEvent::Bootstrapped => new(CITYRP_EVENT_BOOTSTRAPPED),
            ClientEvent::SchemaChanged => new(CITYRP_EVENT_SCHEMA_CHANGED),
            ClientEvent::Spawned(entity) => of(CITYRP_EVENT_SPAWNED, entity),
            ClientEvent::Despawned(entity) => {
                cityrp_event { flag: client.is_out_of_view(entity), ..of(CITYRP_EVENT_DESPAWNED, entity) }
            }
            ClientEvent::Changed(change) => lender.change(self.last_change.insert(change)),
            ClientEvent::Event(notice) => lender.notice(CITYRP_EVENT_EMITTED, &notice),
            ClientEvent::Refused { var, reason, .. } => cityrp_event {
                key: client.schema().var(&var).map_or(0, Var::name_hash),
                name: lender.text(&var),
                text: lender.text(reason),
                ..new(CITYRP_EVENT_REFUSED)
            },
            ClientEvent::Closed(goodbye) => lender.farewell(CITYRP_EVENT_CLOSED, &goodbye),
            ClientEvent::Tick(tick) => {
                cityrp_event { number: tick.number(), time: tick.time().as_secs_f64(), ..new(CITYRP_EVENT_TICK) }
            }
            ClientEvent::Answered(answer) => answered(lender, &answer)?,
            ClientEvent::Ownership { index, is_owned, .. } => cityrp_event {
                entity: handle(client.entity(index)),
                number: index.into(),
                flag: is_owned,
                ..new(CITYRP_EVENT_OWNERSHIP)
            },
            ClientEvent::EventsDropped(number) => cityrp_event { number, ..new(CITYRP_EVENT_EVENTS_DROPPED) },
            _ => return None,
        })
    }
}

fn answered(lender: Lender<'_>, answer: &Answer) -> Option<cityrp_event> {
    let event = lender.about(CITYRP_EVENT_ANSWERED, answer.entity(), answer.var());
    let event = cityrp_event { call: answer.call().to_bits(), ..event };
    Some(match answer.get(answer.var())? {
        Ok(reply) => cityrp_event { value: lender.value(&reply).meaning(answer.referent()), ..event },
        Err(CallError::Refused(reason)) => {
            cityrp_event { status: CITYRP_ERROR_REFUSED, text: lender.text(reason), ..event }
        }
        Err(error) => {
            let Error { status, message } = error.into();
            cityrp_event { status, text: lender.text(message), ..event }
        }
    })
}

/// Makes a client, whose first message announces it. `config` can be null.
///
/// So can `schema`: the client then learns every var from the server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cityrp_client_new(
    schema: Option<&cityrp_schema>,
    config: Option<&cityrp_client_config>,
    client: Option<&mut MaybeUninit<cityrp_client>>,
) -> cityrp_status {
    guard(|| {
        let give = required(client)?;
        let schema = schema.map_or_else(|| Ok(Schema::default()), |schema| schema.copy())?;
        // SAFETY: each member can be zero.
        let defaults = unsafe { std::mem::zeroed() };
        let config = config.unwrap_or(&defaults);
        let mut client = Client::with_config(schema, unsafe { config.read() }?);
        client.set_has_datagrams(config.has_datagrams);
        let side = ClientSide { client, arena: Bump::new(), last_change: None, tcp: None };
        give(cityrp_client { world: cityrp_world { id: CLIENTS.add(Mutex::new(side)) } })
    })
}

/// Frees a client, with its socket and all that it has lent.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_free(client: cityrp_client) -> cityrp_status {
    CLIENTS.free(client.world.id)
}

/// The next thing to report, or `CITYRP_EMPTY`.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_poll_event(
    client: cityrp_client,
    event: Option<&mut MaybeUninit<cityrp_event>>,
) -> cityrp_status {
    client.call(|side| {
        let give = required(event)?;
        side.last_change = None;
        loop {
            let event = side.client.poll_event().ok_or(Error::EMPTY)?;
            if let Some(event) = side.report(event) {
                return give(event);
            }
        }
    })
}

/// If the last event was the change of a collection, what became of its elements.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_changed_elements(
    client: cityrp_client,
    elements: Option<&mut MaybeUninit<cityrp_elements>>,
) -> cityrp_status {
    client.call(|side| side.lender().elements(side.last_change.as_ref(), elements))
}

/// Queues the frame's claims and inputs, ends what has timed out, and takes back all that the client has lent.
///
/// `now` is in seconds since any fixed moment.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_flush(client: cityrp_client, now: f64) -> cityrp_status {
    client.call(|side| {
        side.client.flush(seconds(now, "now")?);
        side.arena.reset();
        Ok(())
    })
}

/// The time by which a flush has something to do, or `CITYRP_EMPTY` if it waits for the game or the server.
#[unsafe(no_mangle)]
pub extern "C" fn cityrp_client_next_wakeup(
    client: cityrp_client,
    time: Option<&mut MaybeUninit<f64>>,
) -> cityrp_status {
    client.with(|client| required(time)?(client.next_wakeup().ok_or(Error::EMPTY)?.as_secs_f64()))
}
