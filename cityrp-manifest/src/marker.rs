//! What the type of a [`Key`] says about its var, so that misuse fails to compile.

use cityrp_wire::Value;

use crate::{Key, VarKey, VarValue};

macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub enum $name {}
    )*};
}

markers! {
    /// The key says nothing, and each use is checked at run time.
    Unchecked,
    /// The var is a global.
    OnGlobals,
    /// The var is on any entity.
    OnEntity,
    /// The var is on a player.
    OnPlayer,
    /// The var is stored, and only the server sets it.
    ServerOwned,
    /// The var is stored, and its player's client may claim or predict it.
    ClientWritable,
    /// The var is an event from the server.
    Emitted,
    /// The var is an event from a client.
    Command,
    /// The var is what a client sends once a tick.
    Input,
}

/// The var is an event from a client, which the server answers with an `R`.
#[derive(Debug)]
pub struct Request<R>(core::marker::PhantomData<fn() -> R>);

/// The var has a value to get and set.
#[diagnostic::on_unimplemented(
    message = "an event or command has no value to get or set",
    note = "use `Server::emit` for an event and `Client::command` for a command"
)]
pub trait IsStored {}
impl IsStored for Unchecked {}
impl IsStored for ServerOwned {}
impl IsStored for ClientWritable {}

/// A client may set the var.
#[diagnostic::on_unimplemented(
    message = "a client cannot set this var",
    note = "declare it `client_owned` or `predictable`, or send a `command` and let the server set it"
)]
pub trait IsClientWritable {}
impl IsClientWritable for Unchecked {}
impl IsClientWritable for ClientWritable {}

/// The server may emit the var.
#[diagnostic::on_unimplemented(message = "this var is not an event", note = "declare it `event`, or use `set`")]
pub trait IsEmitted {}
impl IsEmitted for Unchecked {}
impl IsEmitted for Emitted {}

/// A client may send the var as a command.
#[diagnostic::on_unimplemented(message = "this var is not a command", note = "declare it `command`")]
pub trait IsCommand {}
impl IsCommand for Unchecked {}
impl IsCommand for Command {}

/// A client may send the var as its input.
#[diagnostic::on_unimplemented(message = "this var is not the input", note = "declare it `input`")]
pub trait IsInput {}
impl IsInput for Unchecked {}
impl IsInput for Input {}

/// A client may send the var as a request.
#[diagnostic::on_unimplemented(message = "this var is not a request", note = "declare it `request(Reply)`")]
pub trait IsRequest {
    /// What the server answers with.
    type Reply;

    /// What reads and writes that. It is given the reply's var, so its own name does not matter.
    #[doc(hidden)]
    fn key() -> impl VarKey<Value = Self::Reply>;

    /// The reply that its key reads as no value.
    #[doc(hidden)]
    fn nil() -> Option<Self::Reply> {
        None
    }
}

impl IsRequest for Unchecked {
    type Reply = Value;

    fn key() -> impl VarKey<Value = Value> {
        "reply"
    }

    fn nil() -> Option<Value> {
        Some(Value::Nil)
    }
}

impl<R: VarValue> IsRequest for Request<R> {
    type Reply = R;

    fn key() -> impl VarKey<Value = R> {
        Key::<R>::new("reply")
    }
}
