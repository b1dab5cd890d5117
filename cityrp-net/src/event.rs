//! What both sides report to their host: changes, and events or commands that arrive.

use alloc::vec::Vec;

use cityrp_wire::BitStr;

use crate::world::Payload;
use crate::{Collection, ElementChange, Entity, Player, Value, Var, VarKey};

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
            self.entity?.as_player(self.var.layout())
        }
    };
}

/// What a var reads as has changed. Only vars declared `on_change` report this.
#[derive(Clone, Debug)]
pub struct Change {
    var: Var,
    /// The var as it was, which is another after a reload.
    old_var: Var,
    entity: Option<Entity>,
    new: Option<Payload>,
    old: Option<Payload>,
    predicted: bool,
}

impl Change {
    /// `None` if the two read alike.
    pub(crate) fn between(
        entity: Option<Entity>,
        (old_var, old): (&Var, Option<Payload>),
        (var, new): (&Var, Option<Payload>),
    ) -> Option<Self> {
        let (before, after) = (Payload::or_default(old.as_ref(), old_var), Payload::or_default(new.as_ref(), var));
        let is_alike = match (before, after) {
            (Some(before), Some(after)) if old_var.fingerprint() != var.fingerprint() => {
                (old_var.decode(before.0), before.1) == (var.decode(after.0), after.1)
            }
            _ => before == after,
        };
        (!is_alike).then(|| Self { var: var.clone(), old_var: old_var.clone(), entity, new, old, predicted: false })
    }

    /// The var has been set to its default, or unset from it.
    pub(crate) fn of_presence(entity: Option<Entity>, var: &Var, old: Option<Payload>, new: Option<Payload>) -> Self {
        Self { var: var.clone(), old_var: var.clone(), entity, new, old, predicted: false }
    }

    pub(crate) fn predicted(self, predicted: bool) -> Self {
        Self { predicted, ..self }
    }

    subject!();

    /// The new value and the old, if this is about the var of `key` and they are of its type.
    ///
    /// An unset var reads as its default, or else as `None`.
    #[allow(clippy::type_complexity)]
    pub fn get<K: VarKey>(&self, key: K) -> Option<(Option<K::Value>, Option<K::Value>)> {
        let read = |var: &Var, payload: &Option<Payload>| match Payload::or_default(payload.as_ref(), var) {
            Some((bits, referent)) => key.read(var, bits, |_| referent).ok(),
            None => Some(None),
        };
        self.is(key).then(|| read(&self.var, &self.new).zip(read(&self.old_var, &self.old)))?
    }

    /// What became of each element, if this is about the var of `key` and its values are of that type.
    ///
    /// Made in order on the old value, the changes give the new one. They come from comparing the two, so they are the
    /// same whether a patch or a whole value arrived. An unset var reads as its default, or else as empty.
    pub fn elements<C: Collection>(
        &self,
        key: impl VarKey<Value = C>,
    ) -> Option<Vec<ElementChange<C::Index, C::Item>>> {
        let bits = |payload, var| Payload::or_default(payload, var).map(|(bits, _)| bits);
        let (old, new) = (bits(self.old.as_ref(), &self.old_var), bits(self.new.as_ref(), &self.var));
        self.is(key).then(|| crate::elements::between(key, (&self.old_var, old), (&self.var, new)))?
    }

    /// The new value. A reference is its bare index, or nil while it does not resolve.
    pub fn new_value(&self) -> Value {
        dynamic(&self.var, Payload::or_default(self.new.as_ref(), &self.var).map(|(bits, _)| bits))
    }

    /// The old value, in the same form.
    pub fn old_value(&self) -> Value {
        dynamic(&self.old_var, Payload::or_default(self.old.as_ref(), &self.old_var).map(|(bits, _)| bits))
    }

    /// The entities that the new value and the old meant, if they are references. Either may have gone since.
    pub fn referents(&self) -> (Option<Entity>, Option<Entity>) {
        let referent = |payload: &Option<Payload>, var| payload.as_ref()?.entity(var);
        (referent(&self.new, &self.var), referent(&self.old, &self.old_var))
    }

    /// Whether this client made the change itself, and the server has yet to decide.
    pub fn is_predicted(&self) -> bool {
        self.predicted
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        Payload::heap_bytes(self.new.as_ref()) + Payload::heap_bytes(self.old.as_ref())
    }
}

/// Which call of which connection a command or a request is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub(crate) sender: Player,
    /// It changes when the client starts over, or the world does.
    pub(crate) epoch: u32,
    /// A client without `calls` numbers none, and is told nothing.
    pub(crate) call: Option<u64>,
}

/// An event from the server, or a command or a request from a client.
#[derive(Clone, Debug)]
pub struct Notice {
    var: Var,
    entity: Option<Entity>,
    value: Option<Payload>,
    origin: Option<Origin>,
}

impl Notice {
    pub(crate) fn new(var: &Var, entity: Option<Entity>, value: Option<Payload>) -> Self {
        Self { var: var.clone(), entity, value, origin: None }
    }

    pub(crate) fn sent_by(self, origin: Origin) -> Self {
        Self { origin: Some(origin), ..self }
    }

    pub(crate) fn origin(&self) -> Option<Origin> {
        self.origin
    }

    /// The player whose client sent it, or `None` for an event from the server.
    ///
    /// A player's var is always on its sender. An entity's var can be aimed at any entity that exists for the sender.
    pub fn sender(&self) -> Option<Player> {
        self.origin.map(|origin| origin.sender)
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        Payload::heap_bytes(self.value.as_ref())
    }

    subject!();

    /// What it carries, if this is about the var of `key` and it carries a value of that type.
    pub fn get<K: VarKey>(&self, key: K) -> Option<K::Value> {
        // A type that takes no bits, such as `()`, travels as nil.
        let (bits, referent) =
            self.value.as_ref().map(|value| (value.bits.as_bit_str(), value.referent)).unwrap_or_default();
        self.is(key).then(|| key.read(&self.var, bits, |_| referent).ok())??
    }

    /// The entity that its value meant, if that is a reference. It may have gone since.
    pub fn referent(&self) -> Option<Entity> {
        self.value.as_ref()?.entity(&self.var)
    }

    /// What it carries. A reference is its bare index.
    pub fn value(&self) -> Value {
        dynamic(&self.var, self.value.as_ref().map(|value| value.bits.as_bit_str()))
    }
}
