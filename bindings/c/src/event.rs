//! What a server or a client reports.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use cityrp_net::{Change, ElementChange, Entity, Goodbye, GoodbyeReason, Notice, Value, Var};

pub(crate) use self::cityrp_event_kind::*;
use crate::arguments::{bad, required, text_or_null};
use crate::status::*;
use crate::value::{Lender, NIL, cityrp_value};
use crate::world::{CITYRP_GLOBALS, CITYRP_NONE, cityrp_entity, cityrp_key, handle};

/// A command or a request, on the server or the client that gave it out. 0 is none.
pub type cityrp_call = u64;

/// Why a connection has ended.
pub type cityrp_reason = u32;

/// The game's own decision.
pub const CITYRP_REASON_OTHER: cityrp_reason = 0;
/// A message broke the format.
pub const CITYRP_REASON_MALFORMED: cityrp_reason = 1;
/// The two ends have no version in common.
pub const CITYRP_REASON_VERSION: cityrp_reason = 2;
/// The client sent too much.
pub const CITYRP_REASON_FLOOD: cityrp_reason = 3;
/// The sender is shutting down.
pub const CITYRP_REASON_SHUTDOWN: cityrp_reason = 4;
/// The peer did not answer in time.
pub const CITYRP_REASON_TIMEOUT: cityrp_reason = 5;
/// The state exceeds the client's limit.
pub const CITYRP_REASON_TOO_LARGE: cityrp_reason = 6;

const REASONS: [(cityrp_reason, GoodbyeReason); 7] = [
    (CITYRP_REASON_OTHER, GoodbyeReason::Other),
    (CITYRP_REASON_MALFORMED, GoodbyeReason::Malformed),
    (CITYRP_REASON_VERSION, GoodbyeReason::Version),
    (CITYRP_REASON_FLOOD, GoodbyeReason::Flood),
    (CITYRP_REASON_SHUTDOWN, GoodbyeReason::Shutdown),
    (CITYRP_REASON_TIMEOUT, GoodbyeReason::Timeout),
    (CITYRP_REASON_TOO_LARGE, GoodbyeReason::TooLarge),
];

/// The kinds of event, each with the members that it fills. Skip one that you do not know.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum cityrp_event_kind {
    /// Server: the client of the player `entity` has announced itself.
    /// Client: a manifest has started a world, and `text` is "first", "same", "new" or "restart".
    CITYRP_EVENT_READY = 1,
    /// Every entity has been sent to the player `entity`, or has arrived.
    CITYRP_EVENT_BOOTSTRAPPED = 2,
    /// The connection is over: `reason`, `text`, and on a server the player `entity`.
    CITYRP_EVENT_CLOSED = 3,
    /// A var has changed: `entity`, `key`, `name`, `value`, `old_value`, and `flag` if it is this client's own guess.
    CITYRP_EVENT_CHANGED = 4,
    /// Server: `sender`, `entity`, `key`, `name`, `value`, and the `call` to refuse it by.
    CITYRP_EVENT_COMMAND = 5,
    /// Server: the same, for a request. Answer its `call`, now or in a later tick.
    CITYRP_EVENT_REQUEST = 6,
    /// Client: `entity` has appeared, at the index `number`.
    CITYRP_EVENT_SPAWNED = 7,
    /// Client: `entity` has gone from the index `number`, with `flag` if it is only out of view. It can be read
    /// until the next receive or flush.
    CITYRP_EVENT_DESPAWNED = 8,
    /// Client: the server has emitted an event: `entity`, `key`, `name`, `value`.
    CITYRP_EVENT_EMITTED = 9,
    /// Client: a claim or a command was refused: `key`, `name`, `text`.
    CITYRP_EVENT_REFUSED = 10,
    /// Client: a request has ended: `call`, `entity`, `key`, `name`, `status`, and the reply in `value` or else `text`.
    CITYRP_EVENT_ANSWERED = 11,
    /// Client: it owns `entity`, at the index `number`, if `flag` is set, and otherwise no longer does.
    CITYRP_EVENT_OWNERSHIP = 12,
    /// Client: all of the flush `number`, of the server's `time`, has been applied.
    CITYRP_EVENT_TICK = 13,
    /// Client: the server has reloaded its schema.
    CITYRP_EVENT_SCHEMA_CHANGED = 14,
    /// Client: `number` events were not sent while it was backed up.
    CITYRP_EVENT_EVENTS_DROPPED = 15,
    /// From a reload: it has dropped the `value` of `name` on `entity`, and `text` says why.
    CITYRP_EVENT_VALUE_DROPPED = 16,
    /// From TCP: a client at the address `name` waits under the ticket `number`, with its credentials in `value`.
    CITYRP_EVENT_APPLICANT = 17,
    /// From TCP: the connection from the address `name` has ended before it had a player: `reason`, `text`.
    CITYRP_EVENT_TURNED_AWAY = 18,
    /// From the store: the record of `entity` has loaded, with `flag` if it is new.
    CITYRP_EVENT_LOADED = 19,
    /// From the store: the record of `entity` cannot be used: `text`. Its saved vars stay refused.
    CITYRP_EVENT_LOAD_FAILED = 20,
    /// From the store: the saved `value` of `name` was left out of a load: `text`.
    CITYRP_EVENT_MISFIT = 21,
    /// From the store: a save has failed, and will be tried again: `text`.
    CITYRP_EVENT_SAVE_FAILED = 22,
    /// From the store: a save has succeeded again.
    CITYRP_EVENT_SAVE_RESUMED = 23,
}

/// An event. What its kind does not fill is zero, nil or empty text. For a global, `entity` is `CITYRP_GLOBALS`.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct cityrp_event {
    pub kind: cityrp_event_kind,
    pub status: cityrp_status,
    pub reason: cityrp_reason,
    pub flag: bool,
    pub entity: cityrp_entity,
    pub sender: cityrp_entity,
    pub key: cityrp_key,
    pub call: cityrp_call,
    pub number: u64,
    pub time: f64,
    pub name: *const c_char,
    /// It may come from the peer, and hold control characters.
    pub text: *const c_char,
    pub value: cityrp_value,
    pub old_value: cityrp_value,
}

/// An array of events.
#[repr(C)]
#[allow(missing_docs)]
pub struct cityrp_events {
    pub items: *const cityrp_event,
    pub len: usize,
}

/// What became of one element of a collection. It was added if it only `has_value`, and removed if it only had one.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct cityrp_element {
    /// A map's key, or a position in the list as the elements before this one have left it.
    pub index: cityrp_value,
    pub value: cityrp_value,
    pub old_value: cityrp_value,
    pub has_value: bool,
    pub has_old_value: bool,
}

/// An array of elements.
#[repr(C)]
#[allow(missing_docs)]
pub struct cityrp_elements {
    pub items: *const cityrp_element,
    pub len: usize,
}

impl cityrp_event {
    pub(crate) fn new(kind: cityrp_event_kind) -> Self {
        Self {
            kind,
            status: CITYRP_OK,
            reason: CITYRP_REASON_OTHER,
            flag: false,
            entity: CITYRP_NONE,
            sender: CITYRP_NONE,
            key: 0,
            call: 0,
            number: 0,
            time: 0.0,
            name: c"".as_ptr(),
            text: c"".as_ptr(),
            value: NIL,
            old_value: NIL,
        }
    }

    /// `None` is the globals.
    pub(crate) fn on(kind: cityrp_event_kind, target: Option<Entity>) -> Self {
        Self { entity: target.map_or(CITYRP_GLOBALS, Entity::to_bits), ..Self::new(kind) }
    }
}

pub(crate) unsafe fn goodbye(reason: cityrp_reason, text: *const c_char) -> Result<Goodbye> {
    let (_, reason) = REASONS.iter().find(|(code, _)| *code == reason).ok_or_else(|| bad("reason", "it is unknown"))?;
    Ok(Goodbye::new(*reason, unsafe { text_or_null(text, "text") }?.unwrap_or_default()))
}

impl Lender<'_> {
    pub(crate) fn about(self, kind: cityrp_event_kind, target: Option<Entity>, var: &Var) -> cityrp_event {
        cityrp_event { key: var.name_hash(), name: self.text(var.name()), ..cityrp_event::on(kind, target) }
    }

    pub(crate) fn change(self, change: &Change) -> cityrp_event {
        let (new, old) = change.referents();
        cityrp_event {
            value: self.value(&change.new_value()).meaning(new),
            old_value: self.value(&change.old_value()).meaning(old),
            flag: change.is_predicted(),
            ..self.about(CITYRP_EVENT_CHANGED, change.entity(), change.var())
        }
    }

    pub(crate) fn notice(self, kind: cityrp_event_kind, notice: &Notice) -> cityrp_event {
        cityrp_event {
            sender: handle(notice.sender()),
            // A reference that did not resolve when it came is nil.
            value: self.value_or_nil(notice.get(notice.var())).meaning(notice.referent()),
            ..self.about(kind, notice.entity(), notice.var())
        }
    }

    pub(crate) fn farewell(self, kind: cityrp_event_kind, goodbye: &Goodbye) -> cityrp_event {
        let known = REASONS.iter().find(|(_, reason)| *reason == goodbye.reason());
        let reason = known.map_or(CITYRP_REASON_OTHER, |(code, _)| *code);
        cityrp_event { reason, text: self.text(goodbye.text()), ..cityrp_event::new(kind) }
    }

    pub(crate) fn events(self, events: impl IntoIterator<Item = cityrp_event>) -> cityrp_events {
        let (items, len) = self.array(events);
        cityrp_events { items, len }
    }

    pub(crate) fn elements(self, change: Option<&Change>, out: Option<&mut MaybeUninit<cityrp_elements>>) -> Result {
        let changes = change.and_then(|change| change.elements(change.var()));
        let changes =
            changes.ok_or_else(|| Error::new(CITYRP_ERROR_ROLE, "the last event was no change of a collection"))?;
        let element = |index: Value, new: Option<Value>, old: Option<Value>| cityrp_element {
            index: self.value(&index),
            has_value: new.is_some(),
            has_old_value: old.is_some(),
            value: self.value_or_nil(new),
            old_value: self.value_or_nil(old),
        };
        let (items, len) = self.array(changes.into_iter().filter_map(|change| match change {
            ElementChange::Added { index, new, .. } => Some(element(index, Some(new), None)),
            ElementChange::Removed { index, old, .. } => Some(element(index, None, Some(old))),
            ElementChange::Changed { index, new, old, .. } => Some(element(index, Some(new), Some(old))),
            _ => None,
        }));
        required(out)?(cityrp_elements { items, len })
    }
}
