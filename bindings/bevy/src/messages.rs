//! What the plugin tells the game. Each is both triggered for observers and written as a message.

use bevy_ecs::prelude::*;
use cityrp_net::{Call, CallError, Continuity, Goodbye, Input, Notice, VarValue};
use cityrp_transport::Ticket;

/// What an event, a command, a request, a reply or an input can be: a type that derives `Codec` and `Clone`.
pub trait Payload: VarValue + Clone + Send + Sync + 'static {}

impl<T: VarValue + Clone + Send + Sync + 'static> Payload for T {}

/// What a client asks, and the server answers.
pub trait Request: Payload {
    /// The answer.
    type Reply: Payload;
}

pub(crate) fn deliver<M>(message: M) -> impl Command<Out = ()>
where
    M: Message + Clone + for<'a> Event<Trigger<'a>: Default>,
{
    move |world: &mut World| {
        world.write_message(message.clone());
        world.trigger(message);
    }
}

/// On a server that [asks first](crate::Serve::ask_first), a client waits to be [admitted](crate::Admit).
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct Applied {
    /// What to answer it by.
    pub ticket: Ticket,
    /// Its address, or its id over renet.
    pub peer: String,
    /// What it presents.
    pub credentials: Vec<u8>,
}

/// On a server, a client has got a player. An observer sees it before any client does.
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct Joined {
    /// The entity that the plugin has spawned for it.
    pub player: Entity,
    /// That of its [`Applied`], if it had to wait.
    pub ticket: Option<Ticket>,
}

/// On a server, a player's connection has ended. Its entity is despawned after the next fixed tick.
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct Left {
    /// Its entity.
    pub player: Entity,
    /// Why.
    pub goodbye: Goodbye,
}

/// On a server, a command. It is a claim, never a fact.
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct FromClient<C: Payload> {
    /// Who has sent it.
    pub player: Entity,
    /// What it is aimed at, which can be any entity that exists for the sender.
    pub entity: Entity,
    /// The command.
    pub command: C,
    pub(crate) notice: Notice,
}

/// On a server, a request. [Reply](crate::NetServer::reply) or [refuse](crate::NetServer::refuse), now or later.
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct Asked<R: Request> {
    /// Who has sent it.
    pub player: Entity,
    /// What it is aimed at, which can be any entity that exists for the sender.
    pub entity: Entity,
    /// The request.
    pub request: R,
    pub(crate) notice: Notice,
}

impl<C: Payload> AsRef<Notice> for FromClient<C> {
    fn as_ref(&self) -> &Notice {
        &self.notice
    }
}

impl<R: Request> AsRef<Notice> for Asked<R> {
    fn as_ref(&self) -> &Notice {
        &self.notice
    }
}

/// On a server, what a player did in one of its ticks. It comes in `FixedPreUpdate`.
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct PlayerInput<I: Payload> {
    /// The player.
    pub player: Entity,
    /// The input.
    pub input: I,
    /// Its number and its time.
    pub details: Input,
}

/// On a client, the server has started a world. It comes again for each new one.
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct Connected {
    /// How the world relates to the last.
    pub continuity: Continuity,
}

/// On a client, every entity of the world has arrived.
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct Bootstrapped;

/// On a client, the connection has ended. The entities that it was sent are despawned after the observers have run.
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct Disconnected {
    /// Why.
    pub goodbye: Goodbye,
}

/// On a client, an event.
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct FromServer<E: Payload> {
    /// What it is on, if that is an entity. One that went in the same tick is still there for an observer, except on a host.
    pub entity: Option<Entity>,
    /// The event.
    pub event: E,
}

/// On a client, a request has ended. Each does exactly once.
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct Answered<R: Request> {
    /// What [`NetClient::request`](crate::NetClient::request) returned.
    pub call: Call,
    /// What it was aimed at, unless that has gone.
    pub entity: Option<Entity>,
    /// The reply, or why there is none.
    pub reply: Result<R::Reply, CallError>,
}

/// On a client, a command was refused, or a claim was refused and undone.
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct Refused {
    /// The var's name.
    pub var: String,
    /// Why, for people. It may come from the server.
    pub reason: String,
}
