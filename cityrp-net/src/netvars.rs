//! Structs of netvars, and what their derived accessors rest on.

pub(crate) mod field;
pub(crate) mod field_type;
pub(crate) mod whole;

use crate::marker::{ClientWritable, ServerOwned};
use crate::{Client, FieldVisitor, Registry, Schema, SealError, Server, Target, VarError, VarKey, World};

/// A struct whose fields are netvars. Derive it.
pub trait NetVars: Sized {
    /// What the struct as a whole can be on.
    type On;

    /// The classes of the entities that have these vars. It is spawned as the first.
    const CLASSES: &'static [&'static str] = &[];

    /// What goes before the dot in the names of its vars.
    const PREFIX: &'static str = "";

    /// Declares its vars and its classes.
    fn register(registry: &mut Registry);

    /// A schema of its vars alone, with the default layout.
    fn schema() -> Result<Schema, SealError> {
        let mut registry = Registry::new();
        Self::register(&mut registry);
        registry.seal()
    }

    /// Reads every field, from a [`Server`] or a [`Client`].
    ///
    /// A var that this side may not see, or cannot read because the two ends disagree, gives its default.
    fn read(world: &World, target: impl Target<Self::On>) -> Result<Self, VarError>;

    /// Sets every field but the events, or none if one is refused. Only those that changed travel.
    ///
    /// A var can hold more than its field does, as when a plugin has widened it. What differs from
    /// [`read`](Self::read) is then set and the rest is kept; a change that would lose the rest is refused.
    fn write(&self, server: &mut Server, target: impl Target<Self::On>) -> Result<(), VarError>;

    /// Shows each field that is a stored var to `visitor`, for a binding that keeps such structs in step with their vars.
    fn visit_fields(_visitor: &mut impl FieldVisitor<Self>) {}
}

/// What became of a set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub(crate) changed: bool,
    pub(crate) deferred: bool,
    pub(crate) truncated: bool,
}

impl Outcome {
    /// Whether the var now has another value than before.
    pub fn changed(self) -> bool {
        self.changed
    }

    /// Whether the value waits, for a debounce window to close or for the manifest to arrive.
    pub fn deferred(self) -> bool {
        self.deferred
    }

    /// Whether text was cut to fit.
    pub fn truncated(self) -> bool {
        self.truncated
    }
}

/// A side that may set vars of this `Role`: the [`Server`], or a [`Client`] for its own claims and predictions.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot set this var",
    note = "a client sets only vars declared `client_owned` or `predictable`; otherwise send a `command`"
)]
pub trait Setter<Role> {
    #[doc(hidden)]
    fn set_or_clear<K: VarKey<Role = Role>>(
        &mut self,
        target: impl Target<K::On>,
        key: K,
        value: Option<&K::Value>,
    ) -> Result<Outcome, VarError>;
}

macro_rules! setters {
    ($($side:ty: $role:ty;)*) => {$(
        impl Setter<$role> for $side {
            #[inline(always)]
            fn set_or_clear<K: VarKey<Role = $role>>(
                &mut self,
                target: impl Target<K::On>,
                key: K,
                value: Option<&K::Value>,
            ) -> Result<Outcome, VarError> {
                self.write(target.locator(), key, value)
            }
        }
    )*};
}

setters! {
    Server: ServerOwned;
    Server: ClientWritable;
    Client: ClientWritable;
}
