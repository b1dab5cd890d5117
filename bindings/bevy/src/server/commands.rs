//! What a game tells its server, through `Commands::queue`.

use std::sync::{Arc, Mutex};

use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time};
use cityrp_net::{Goodbye, GoodbyeReason, Key, Server, ServerConfig, Session};
use cityrp_transport::Ticket;

use super::entities::{Pending, catch_up, replicate_all};
use super::{NetServer, inbound, with_server};
use crate::protocol::Declarations;
use crate::{
    Bot, Failed, FromServer, MemoryServer, NetClient, NetError, NetId, NetPlayer, Payload, ServerTransport, client,
};

/// Starts a server. It fails if the declarations are wrong, or the app is serving or connected already.
#[derive(Default)]
#[must_use]
pub struct Serve {
    transports: Vec<Box<dyn ServerTransport>>,
    configure: Option<Box<dyn FnOnce(ServerConfig) -> ServerConfig + Send>>,
    asks_first: bool,
    has_local_player: bool,
}

impl Serve {
    /// Over this transport. `Serve::default()` has none, as for a single player.
    pub fn new(transport: impl ServerTransport) -> Self {
        Self::default().and(transport)
    }

    /// Over another transport too.
    pub fn and(mut self, transport: impl ServerTransport) -> Self {
        self.transports.push(Box::new(transport));
        self
    }

    /// Changes the limits. They start with a new session, and with one input for each fixed tick.
    pub fn config(self, configure: impl FnOnce(ServerConfig) -> ServerConfig + Send + 'static) -> Self {
        Self { configure: Some(Box::new(configure)), ..self }
    }

    /// Has each new client wait as an [`Applied`](crate::Applied), until you [`Admit`] it or [`TurnAway`].
    pub fn ask_first(self) -> Self {
        Self { asks_first: true, ..self }
    }

    /// Makes this app a player too. It gets a [`NetClient`], and shares the server's entities.
    pub fn with_local_player(self) -> Self {
        Self { has_local_player: true, ..self }
    }
}

impl Command for Serve {
    type Out = Result<(), NetError>;

    fn apply(mut self, world: &mut World) -> Self::Out {
        let is_connected = world.get_resource::<NetClient>().is_some_and(|client| !client.core().is_closed());
        if is_connected || world.contains_resource::<NetServer>() {
            return Err(NetError::Misuse("the app is serving or connected already".into()));
        }
        let protocol = Arc::new(Declarations::seal(world)?);
        let ticks_per_second = world.resource::<Time<Fixed>>().timestep().as_secs_f64().recip().round().max(1.0);
        let config = ServerConfig::default().session(Session::start()).inputs_per_second(ticks_per_second as u32);
        let config = self.configure.map_or(config.clone(), |configure| configure(config));

        client::retire(world);
        if self.has_local_player {
            let memory = MemoryServer::default();
            client::start_local(world, protocol.clone(), memory.connect());
            self.transports.push(Box::new(memory));
        }
        world.init_resource::<Pending>();
        world.insert_resource(NetServer {
            core: Server::with_config(protocol.schema.clone(), config),
            protocol,
            map: Default::default(),
            transports: Mutex::new(self.transports),
            roster: Default::default(),
            references: Default::default(),
            rules: Default::default(),
            failures: Vec::new(),
            asks_first: self.asks_first,
            is_stopping: false,
            has_ticked: false,
        });
        replicate_all(world);
        Ok(())
    }
}

/// Ends every connection with this text. [`NetServer`] is removed once they have closed; the game's entities stay.
#[derive(Clone, Debug, Default)]
pub struct StopServing(pub String);

impl Command for StopServing {
    type Out = ();

    fn apply(self, world: &mut World) {
        let Some(mut server) = world.get_resource_mut::<NetServer>() else { return };
        server.is_stopping = true;
        let (goodbye, (core, transports)) = (Goodbye::new(GoodbyeReason::Shutdown, self.0), server.transports());
        transports.iter_mut().for_each(|transport| transport.shut_down(core, &goodbye));
    }
}

pub(super) fn finish_stopping(world: &mut World) {
    inbound::poll(world);
    world.remove_resource::<Pending>();
    for (_, entity) in world.remove_resource::<NetServer>().iter().flat_map(|server| server.map.sorted()) {
        match world.get_entity_mut(entity) {
            Ok(entity) if entity.contains::<NetPlayer>() && !entity.contains::<Bot>() => entity.despawn(),
            Ok(mut entity) => _ = entity.remove::<(NetId, NetPlayer)>(),
            Err(_) => {}
        }
    }
}

/// Starts a new world for clients, who drop the old one. Whatever is still [`Replicated`](crate::Replicated) is in it.
#[derive(Clone, Copy, Debug)]
pub struct ChangeWorld;

impl Command for ChangeWorld {
    type Out = ();

    fn apply(self, world: &mut World) {
        catch_up(world);
        with_server(world, |_, server, _| {
            let changed = server.core.change_world(server.core.session().next_world());
            server.check(None, changed);
            server.rules = Default::default();
            for (handle, _) in server.map.sorted() {
                if handle.as_player(server.core.schema().layout()).is_none() {
                    server.map.remove(handle);
                }
            }
        });
        replicate_all(world);
    }
}

/// Gives a player to a client that waits. If it has gone, or the server is full, there is no [`Joined`](crate::Joined).
#[derive(Clone, Copy, Debug)]
pub struct Admit(pub Ticket);

/// Ends a client's wait with this text.
#[derive(Clone, Debug)]
pub struct TurnAway(pub Ticket, pub String);

fn answer(world: &mut World, ticket: Ticket, refusal: Option<Goodbye>) {
    with_server(world, |world, server, queue| {
        let (core, transports) = server.transports();
        if let Some(player) = transports.iter_mut().find_map(|it| it.answer(world, core, ticket, refusal.clone())) {
            server.welcome(world, player, Some(ticket), queue);
        }
    });
}

impl Command for Admit {
    type Out = ();

    fn apply(self, world: &mut World) {
        answer(world, self.0, None);
    }
}

impl Command for TurnAway {
    type Out = ();

    fn apply(self, world: &mut World) {
        answer(world, self.0, Some(Goodbye::new(GoodbyeReason::Other, self.1)));
    }
}

/// Sends an event to its var's audience. If that cannot be done, it is reported as [`Failed`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Emit<E> {
    event: E,
    entity: Option<Entity>,
    players: Option<Vec<Entity>>,
}

impl<E: Payload> Emit<E> {
    /// On no entity, and for everyone.
    pub fn new(event: E) -> Self {
        Self { event, entity: None, players: None }
    }

    /// On an entity. The event arrives even if that is despawned in the same tick, and brings its components.
    pub fn on(self, entity: Entity) -> Self {
        Self { entity: Some(entity), ..self }
    }

    /// Only for these players. Any that have left are skipped.
    pub fn to(self, players: impl IntoIterator<Item = Entity>) -> Self {
        Self { players: Some(players.into_iter().collect()), ..self }
    }

    fn send(self, server: &mut NetServer) -> Result<(), NetError> {
        let key: Key<E> = server.protocol.key::<FromServer<E>, _>()?;
        let target = self.entity.map(|entity| server.map.require(entity)).transpose()?;
        match self.players {
            Some(players) => {
                let players: Vec<_> = players.into_iter().filter_map(|player| server.player(player).ok()).collect();
                server.core.emit_to(players, target, key, self.event)?
            }
            None => server.core.emit(target, key, self.event)?,
        };
        Ok(())
    }
}

impl<E: Payload> Command for Emit<E> {
    type Out = ();

    fn apply(self, world: &mut World) {
        let entity = self.entity;
        catch_up(world);
        if let Some(entity) = entity {
            with_server(world, |world, server, _| server.write_entity(world, entity));
        }
        let sent = match world.get_resource_mut::<NetServer>() {
            Some(mut server) => self.send(&mut server),
            None => Err(NetError::Misuse("an event was emitted, but the app is not serving".into())),
        };
        sent.unwrap_or_else(|error| Failed::new(entity, error).report(world));
    }
}
