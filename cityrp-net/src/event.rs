//! What both sides report to their host: changes, and events or commands that arrive.

use alloc::collections::VecDeque;

use cityrp_wire::Bits;

use crate::world::Payload;
use crate::{Entity, Player, Value, Var, VarError, VarKey};

fn read<K: VarKey>(key: K, var: &Var, payload: Option<&Payload>) -> Result<Option<K::Value>, VarError> {
    let Some(Payload { bits, referent }) = payload else { return Ok(None) };
    key.read(var, bits.as_bit_str(), |_| *referent).map_err(|error| VarError::unreadable(var, error))
}

macro_rules! subject {
    () => {
        /// The var.
        pub fn var(&self) -> &Var {
            &self.var
        }

        /// Whether this is about the var of `key`.
        pub fn is(&self, key: impl VarKey) -> bool {
            key.name_hash() == self.var.name_hash()
        }

        /// The entity that the var is on, or `None` for a global.
        pub fn entity(&self) -> Option<Entity> {
            self.entity
        }

        /// The entity that the var is on, if that is a player.
        pub fn player(&self) -> Option<Player> {
            self.entity.filter(|entity| self.var.layout().is_player(entity.index)).map(Player)
        }
    };
}

/// What a var reads as has changed. Only vars declared `on_change` report this.
#[derive(Clone, Debug)]
pub struct Change {
    pub(crate) var: Var,
    pub(crate) entity: Option<Entity>,
    pub(crate) new: Option<Payload>,
    pub(crate) old: Option<Payload>,
    pub(crate) predicted: bool,
}

impl Change {
    subject!();

    /// The new value and the old, if this is about the var of `key` and they are of its type.
    ///
    /// An unset var reads as its default, or else as `None`.
    #[allow(clippy::type_complexity)]
    pub fn get<K: VarKey>(&self, key: K) -> Option<(Option<K::Value>, Option<K::Value>)> {
        let read = |payload: &Option<Payload>| read(key, &self.var, payload.as_ref()).ok();
        self.is(key).then(|| read(&self.new).zip(read(&self.old)))?
    }

    /// The new value. A reference is its bare index.
    pub fn new_value(&self) -> Value {
        Payload::value(self.new.as_ref(), &self.var)
    }

    /// The old value. A reference is its bare index.
    pub fn old_value(&self) -> Value {
        Payload::value(self.old.as_ref(), &self.var)
    }

    /// Whether this client made the change itself, and the server has yet to decide.
    pub fn is_predicted(&self) -> bool {
        self.predicted
    }

    pub(crate) fn weight(&self) -> usize {
        Payload::weight(self.new.as_ref()) + Payload::weight(self.old.as_ref())
    }
}

/// An event from the server, or a command from a client, which is then its [`player`](Self::player).
#[derive(Clone, Debug)]
pub struct Notice {
    pub(crate) var: Var,
    pub(crate) entity: Option<Entity>,
    pub(crate) value: Option<Payload>,
}

impl Notice {
    subject!();

    /// What it carries, if this is about the var of `key` and it carries a value of that type.
    pub fn get<K: VarKey>(&self, key: K) -> Option<K::Value> {
        // A type that takes no bits, such as `()`, travels as nil.
        let nothing = || Payload { bits: Bits::default(), referent: None };
        self.is(key).then(|| read(key, &self.var, Some(&self.value.clone().unwrap_or_else(nothing))).ok())??
    }

    /// What it carries. A reference is its bare index.
    pub fn value(&self) -> Value {
        Payload::value(self.value.as_ref(), &self.var)
    }
}

/// Events that wait for the host. If it never polls, the oldest go.
#[derive(Debug)]
pub(crate) struct EventQueue<E> {
    events: VecDeque<(E, usize)>,
    bytes: usize,
    most_bytes: usize,
    pub(crate) dropped: u64,
}

impl<E> EventQueue<E> {
    pub(crate) fn new(most_bytes: usize) -> Self {
        Self { events: VecDeque::new(), bytes: 0, most_bytes, dropped: 0 }
    }

    pub(crate) fn push(&mut self, event: E) {
        self.push_weighing(event, 0);
    }

    /// `extra_bytes` is what the event holds beyond its own size.
    pub(crate) fn push_weighing(&mut self, event: E, extra_bytes: usize) {
        let bytes = size_of::<(E, usize)>() + extra_bytes;
        while self.bytes + bytes > self.most_bytes && self.pop().is_some() {
            self.dropped += 1;
        }
        self.bytes += bytes;
        self.events.push_back((event, bytes));
    }

    pub(crate) fn pop(&mut self) -> Option<E> {
        let (event, bytes) = self.events.pop_front()?;
        self.bytes -= bytes;
        Some(event)
    }
}
