//! What the type of a [`Key`](crate::Key) says about its var, so that misuse fails to compile.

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
}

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
