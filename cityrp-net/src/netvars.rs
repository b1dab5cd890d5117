//! Structs of netvars, and what their derived accessors rest on.

use crate::handle::Locate;
use crate::marker::{ClientWritable, ServerOwned};
use crate::{Client, Key, Registry, Schema, SealError, Server, Target, VarError, VarErrorKind, VarKey, World};

/// A struct whose fields are netvars. Derive it.
pub trait NetVars: Sized {
    /// What the struct as a whole can be on.
    type On;

    /// Declares its vars.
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
    fn write(&self, server: &mut Server, target: impl Target<Self::On>) -> Result<(), VarError>;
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

/// For a whole-struct read, where one var must not cost the others.
pub fn read_field<K: VarKey>(world: &World, target: impl Locate, key: K) -> Result<Option<K::Value>, VarError> {
    world.read(target.locator(), key).or_else(|error| match error.kind() {
        VarErrorKind::StaleHandle => Err(error),
        _ => Ok(None),
    })
}

/// The first pass of a whole-struct write.
pub fn check_field<K: VarKey>(
    server: &mut Server,
    target: impl Locate,
    key: K,
    value: Option<&K::Value>,
) -> Result<(), VarError> {
    server.is_needless(target.locator(), key, value).map(drop)
}

/// The second pass of a whole-struct write.
pub fn write_field<K: VarKey>(
    server: &mut Server,
    target: impl Locate,
    key: K,
    value: Option<&K::Value>,
) -> Result<(), VarError> {
    if !server.is_needless(target.locator(), key, value)? {
        server.write(target.locator(), key, value)?;
    }
    Ok(())
}

/// What a field reads as when it has no value and no default.
pub fn zero<T, On, Role>(key: Key<T, On, Role>) -> Result<T, VarError> {
    key.zero()
        .ok_or_else(|| VarError::new(&key.label(), VarErrorKind::Unreadable, "it is unset, and its type has no zero"))
}
