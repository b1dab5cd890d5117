//! The client, and its frame.

mod claims;
mod mirror;
mod smoothing;

use std::sync::{Arc, Mutex, PoisonError};

use bevy_app::{App, PostUpdate, PreUpdate};
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use cityrp_net::marker::IsClientWritable;
use cityrp_net::{Call, Client, ClientConfig, Features, Goodbye, GoodbyeReason, Key};

pub(crate) use self::claims::claim;
pub use self::smoothing::Smoothed;
pub(crate) use self::smoothing::{smooth, stop_smoothing};
use crate::app::RequestKey;
use crate::entities::Handle;
use crate::fields::Source;
use crate::lending::lend;
use crate::protocol::{Declarations, Protocol};
use crate::{
    Asked, Bootstrapped, ClientTransport, Connected, Disconnected, EntityMap, FromClient, NetComponent, NetError,
};
use crate::{NetServer, Payload, PlayerInput, Refused, Request, Step, kind};

pub(crate) fn plugin(app: &mut App) {
    let is_playing = resource_exists::<NetClient>;
    // Until its values have come, a field that differs from its var need not be the game's doing.
    let can_claim = |client: Option<Res<NetClient>>| client.is_some_and(|it| !it.is_local && it.core.is_bootstrapped());
    app.add_message::<Connected>()
        .add_message::<Bootstrapped>()
        .add_message::<Disconnected>()
        .add_message::<Refused>()
        .configure_sets(PreUpdate, (Step::ClientReceive, Step::Smooth).run_if(is_playing))
        .configure_sets(PostUpdate, (Step::Claim.run_if(can_claim), Step::ClientSend.run_if(is_playing)))
        .add_systems(PreUpdate, receive.in_set(Step::ClientReceive))
        .add_systems(PostUpdate, send.in_set(Step::ClientSend));
}

/// The resource of an app that has been told to [`Connect`], or that [hosts a player](crate::Serve::with_local_player).
///
/// It stays once the connection has ended.
#[derive(Resource)]
pub struct NetClient {
    core: Client,
    protocol: Arc<Protocol>,
    map: EntityMap,
    /// Only so that the resource is `Sync`.
    transport: Mutex<Box<dyn ClientTransport>>,
    /// Its entities are those of this app's server, so it spawns and changes none.
    is_local: bool,
    /// How many events it is known to have lost.
    lost_events: u64,
}

impl NetClient {
    fn new(protocol: Arc<Protocol>, core: Client, transport: Box<dyn ClientTransport>, is_local: bool) -> Self {
        let lost_events = core.unpolled_events_dropped();
        Self { core, protocol, map: EntityMap::default(), transport: Mutex::new(transport), is_local, lost_events }
    }

    /// cityrp's client: for its state, its clock and its round trip.
    pub fn core(&self) -> &Client {
        &self.core
    }

    /// cityrp's client. Leave its events and its flush to the plugin.
    pub fn core_mut(&mut self) -> &mut Client {
        &mut self.core
    }

    /// Its entities and Bevy's.
    pub fn entities(&self) -> &EntityMap {
        &self.map
    }

    /// Sends a command that is aimed at its own player. Until it is connected, the command waits.
    pub fn command<C: Payload>(&mut self, command: C) -> Result<(), NetError> {
        Ok(self.core.command(self.protocol.key::<FromClient<C>, Key<C>>()?, command).map(drop)?)
    }

    /// Sends a command that is aimed at an entity.
    pub fn call<C: Payload>(&mut self, entity: Entity, command: C) -> Result<Call, NetError> {
        Ok(self.core.call(self.map.require(entity)?, self.protocol.key::<FromClient<C>, Key<C>>()?, command)?)
    }

    /// Makes a request of an entity, or of its own player. It ends in exactly one [`Answered`](crate::Answered).
    pub fn request<R: Request>(&mut self, entity: Entity, request: R) -> Result<Call, NetError> {
        Ok(self.core.request(self.map.require(entity)?, self.protocol.key::<Asked<R>, RequestKey<R>>()?, request)?)
    }

    /// Guesses what a call will do to a `predictable` field of something that it owns. The component shows that from the
    /// next frame, until the call has ended. On a host, the component shows only what the server does.
    pub fn predict<T, On, Role: IsClientWritable>(
        &mut self,
        call: Call,
        entity: Entity,
        key: Key<T, On, Role>,
        value: T,
    ) -> Result<(), NetError> {
        Ok(self.core.predict(call, self.map.require(entity)?, key.unchecked(), value).map(drop)?)
    }

    /// Queues what the player does in this fixed tick, and returns its number. It fails until the client is connected.
    pub fn send_input<I: Payload>(&mut self, input: I) -> Result<u64, NetError> {
        Ok(self.core.send_input(self.protocol.key::<PlayerInput<I>, Key<I>>()?, input)?)
    }

    /// The inputs that [`confirmed`](Self::confirmed) does not show yet, in order. To predict, apply them to that.
    pub fn unapplied_inputs<I: Payload>(&self) -> impl Iterator<Item = I> {
        self.protocol.key::<PlayerInput<I>, Key<I>>().into_iter().flat_map(|key| self.core.unapplied_inputs(key))
    }

    /// A component as this client was last sent it, with its claims and guesses, whatever else the game has done to it.
    pub fn confirmed<T: NetComponent>(&self, entity: Entity) -> Option<T> {
        let handle = self.map.handle(entity)?;
        self.protocol.kind_of::<T>()?.is_set(&self.core, handle).then(|| self.read(handle))?
    }

    /// Ends the connection, after what has been queued.
    pub fn disconnect(&mut self, reason: impl Into<String>) {
        self.core.close(Goodbye::new(GoodbyeReason::Other, reason));
    }

    fn read<T: NetComponent>(&self, entity: Handle) -> Option<T> {
        kind::read(Source::Client(&self.core, &self.map), entity)
    }

    fn transport(&mut self) -> (&mut Client, &mut dyn ClientTransport) {
        (&mut self.core, &mut **self.transport.get_mut().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Starts a client, in place of any that the app has. It fails if the declarations are wrong, or the app is serving.
#[must_use]
pub struct Connect {
    transport: Box<dyn ClientTransport>,
    credentials: Vec<u8>,
    config: Option<ClientConfig>,
}

impl Connect {
    /// Over this transport.
    pub fn new(transport: impl ClientTransport) -> Self {
        Self { transport: Box::new(transport), credentials: Vec::new(), config: None }
    }

    /// What to present in order to be admitted.
    pub fn credentials(self, credentials: impl Into<Vec<u8>>) -> Self {
        Self { credentials: credentials.into(), ..self }
    }

    /// Changes the limits, which start with every feature. The client then forgets which world it was last in.
    pub fn config(self, configure: impl FnOnce(ClientConfig) -> ClientConfig) -> Self {
        Self { config: Some(configure(default_config())), ..self }
    }
}

fn default_config() -> ClientConfig {
    ClientConfig::default().features(Features::ALL)
}

impl Command for Connect {
    type Out = Result<(), NetError>;

    fn apply(self, world: &mut World) -> Self::Out {
        if world.contains_resource::<NetServer>() {
            return Err(NetError::Misuse("the app is serving: use `Serve::with_local_player`".into()));
        }
        let protocol = Arc::new(Declarations::seal(world)?);
        let (protocol, mut core) = match retire(world).filter(|last| !last.is_local && self.config.is_none()) {
            Some(last) => (last.protocol, last.core),
            None => {
                let config = self.config.unwrap_or_else(default_config).report_all_changes(true).report_presence(true);
                (protocol.clone(), Client::with_config(protocol.schema.clone(), config))
            }
        };
        if !self.credentials.is_empty() || core.is_closed() {
            core.set_credentials(self.credentials);
            core.reconnect();
        }
        // The transport says so again if it has them.
        core.set_has_datagrams(false);
        world.insert_resource(NetClient::new(protocol, core, self.transport, false));
        Ok(())
    }
}

pub(crate) fn start_local(world: &mut World, protocol: Arc<Protocol>, transport: impl ClientTransport) {
    let core = Client::with_config(
        protocol.schema.clone(),
        ClientConfig::default().features(Features::CALLS | Features::TICKS),
    );
    world.insert_resource(NetClient::new(protocol, core, Box::new(transport), true));
}

/// Ends and removes the app's client, if it has one.
pub(crate) fn retire(world: &mut World) -> Option<NetClient> {
    lend::<NetClient>(world, |world, client, queue| {
        client.disconnect("it has started over");
        let (core, transport) = client.transport();
        transport.send(world, core);
        client.mirror(world, queue);
    });
    world.remove_resource()
}

fn receive(world: &mut World) {
    lend::<NetClient>(world, |world, client, queue| {
        let (now, (core, transport)) = (world.resource::<Time<Real>>().elapsed(), client.transport());
        transport.receive(world, core, now);
        client.mirror(world, queue);
    });
}

fn send(world: &mut World) {
    lend::<NetClient>(world, |world, client, _| {
        let (core, transport) = client.transport();
        core.flush(world.resource::<Time<Real>>().elapsed());
        transport.send(world, core);
    });
}
