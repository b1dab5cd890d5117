//! What both sides report to their host: changes, and events or commands that arrive.

use alloc::collections::VecDeque;

use cityrp_wire::BitStr;

use crate::world::Payload;
use crate::{Entity, Player, Value, Var, VarKey};

fn dynamic(var: &Var, bits: Option<BitStr<'_>>) -> Value {
    bits.and_then(|bits| var.decode(bits)).unwrap_or_default()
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
        let read = |payload: &Option<Payload>| match Payload::or_default(payload.as_ref(), &self.var) {
            Some((bits, referent)) => key.read(&self.var, bits, |_| referent).ok(),
            None => Some(None),
        };
        self.is(key).then(|| read(&self.new).zip(read(&self.old)))?
    }

    /// The new value. A reference is its bare index.
    pub fn new_value(&self) -> Value {
        dynamic(&self.var, Payload::or_default(self.new.as_ref(), &self.var).map(|(bits, _)| bits))
    }

    /// The old value. A reference is its bare index.
    pub fn old_value(&self) -> Value {
        dynamic(&self.var, Payload::or_default(self.old.as_ref(), &self.var).map(|(bits, _)| bits))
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
        let (bits, referent) =
            self.value.as_ref().map(|value| (value.bits.as_bit_str(), value.referent)).unwrap_or_default();
        self.is(key).then(|| key.read(&self.var, bits, |_| referent).ok())??
    }

    /// What it carries. A reference is its bare index.
    pub fn value(&self) -> Value {
        dynamic(&self.var, self.value.as_ref().map(|value| value.bits.as_bit_str()))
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
