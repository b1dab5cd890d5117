//! The server, and its tick.

mod commands;
mod components;
mod entities;
mod host;
mod inbound;
mod references;
mod rules;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bevy_app::{App, FixedLast, FixedPreUpdate, PostUpdate, PreUpdate};
use bevy_ecs::prelude::*;
use bevy_ecs::world::CommandQueue;
use bevy_time::{Fixed, Real, Time, Virtual};
use cityrp_net::{Goodbye, GoodbyeReason, Notice, Player, Server};

pub use self::commands::{Admit, ChangeWorld, Emit, Serve, StopServing, TurnAway};
pub(crate) use self::components::{watch, write_components, write_resource};
use self::entities::{Pending, catch_up};
use self::host::GameHost;
pub use self::host::Question;
use self::inbound::Roster;
use self::references::References;
use self::rules::AppliedRules;
pub use self::rules::{GridPosition, Groups, Hidden, OwnedBy, Owns, ShownTo, ShownToGroups, Viewer};
use crate::app::RequestKey;
use crate::fields::{self, Fields, Source};
use crate::lending::lend;
use crate::protocol::Protocol;
use crate::{Applied, Asked, EntityMap, Failed, Joined, Left, NetComponent, NetError, Payload, PlayerInput, Request};
use crate::{ServerTransport, Step, kind};

/// A server whose fixed ticks have stopped, as in a pause, still sends this often.
const LONGEST_SILENCE: Duration = Duration::from_millis(100);

pub(crate) fn plugin(app: &mut App) {
    let is_serving = resource_exists::<NetServer>;
    app.add_message::<Applied>()
        .add_message::<Joined>()
        .add_message::<Left>()
        .add_plugins((entities::plugin, rules::plugin))
        .configure_sets(PostUpdate, (Step::ServerTick.run_if(is_due), Step::Write.in_set(Step::ServerTick)))
        .add_systems(PreUpdate, inbound::receive.run_if(is_serving).in_set(Step::ServerReceive))
        .add_systems(FixedPreUpdate, inbound::poll_inputs)
        .add_systems(FixedLast, note_tick)
        .add_systems(PostUpdate, (prepare.before(Step::Write), flush.after(Step::Write)).in_set(Step::ServerTick));
}

/// The resource of an app that is [serving](Serve).
#[derive(Resource)]
pub struct NetServer {
    core: Server,
    protocol: Arc<Protocol>,
    map: EntityMap,
    /// Only so that the resource is `Sync`.
    transports: Mutex<Vec<Box<dyn ServerTransport>>>,
    roster: Roster,
    references: References,
    rules: AppliedRules,
    failures: Vec<Failed>,
    asks_first: bool,
    is_stopping: bool,
    has_ticked: bool,
}

impl NetServer {
    /// cityrp's server.
    pub fn core(&self) -> &Server {
        &self.core
    }

    /// cityrp's server, for what has no form in Bevy: a store, `invalidate`, sight, budgets. Leave its entities, its
    /// events and its flush to the plugin. A var that is a component's field is set again when that changes.
    pub fn core_mut(&mut self) -> &mut Server {
        &mut self.core
    }

    /// Its entities and Bevy's.
    pub fn entities(&self) -> &EntityMap {
        &self.map
    }

    /// cityrp's handle for a player's entity.
    pub fn player(&self, player: Entity) -> Result<Player, NetError> {
        let handle = self.map.handle(player).and_then(|handle| handle.as_player(self.core.schema().layout()));
        handle.ok_or(NetError::NotAPlayer(player))
    }

    /// Answers a request. The reply follows the changes of the same tick.
    pub fn reply<R: Request>(&mut self, asked: &Asked<R>, reply: R::Reply) -> Result<(), NetError> {
        Ok(self.core.reply(&asked.notice, self.protocol.key::<Asked<R>, RequestKey<R>>()?, reply)?)
    }

    /// Refuses a request, or a command before the next send.
    pub fn refuse(&mut self, call: &impl AsRef<Notice>, reason: impl Into<String>) -> Result<(), NetError> {
        Ok(self.core.refuse(call.as_ref(), reason)?)
    }

    /// Ends a player's connection, with a reason for its client. Despawning its entity does so without one.
    pub fn kick(&mut self, player: Entity, reason: impl Into<String>) -> Result<(), NetError> {
        Ok(self.core.close(self.player(player)?, Goodbye::new(GoodbyeReason::Other, reason))?)
    }

    /// Says that an entity's smooth fields jump in this tick, so that no client blends them across it.
    pub fn teleport(&mut self, entity: Entity) -> Result<(), NetError> {
        Ok(self.core.teleport(self.map.require(entity)?)?)
    }

    /// A component with its smooth fields as a player saw them when it made an input. Its others are as last sent.
    pub fn rewind<T: NetComponent>(&self, input: &PlayerInput<impl Payload>, entity: Entity) -> Option<T> {
        let (handle, source) = (self.map.handle(entity)?, Source::Rewound(&self.core, &self.map, &input.details));
        self.protocol.kind_of::<T>()?.is_set(&self.core, handle).then_some(())?;
        let mut whole = kind::read(source, handle)?;
        fields::fill(&mut whole, source, Some(handle), Fields::Smooth);
        Some(whole)
    }

    fn transports(&mut self) -> (&mut Server, &mut [Box<dyn ServerTransport>]) {
        (&mut self.core, self.transports.get_mut().unwrap_or_else(PoisonError::into_inner))
    }

    fn check<T>(&mut self, entity: Option<Entity>, result: Result<T, impl Into<NetError>>) -> Option<T> {
        result.map_err(|error| self.failures.push(Failed::new(entity, error))).ok()
    }
}

/// Lends the server, and then reports what has failed.
fn with_server(world: &mut World, work: impl FnOnce(&mut World, &mut NetServer, &mut CommandQueue)) {
    lend(world, |world, server: &mut NetServer, queue| {
        work(world, server, queue);
        server.failures.drain(..).for_each(|failed| queue.push(|world: &mut World| failed.report(world)));
    });
}

fn note_tick(server: Option<ResMut<NetServer>>) {
    server.into_iter().for_each(|mut server| server.has_ticked = true);
}

/// After a fixed tick, every system has had its turn at what was received, so an answer never overtakes its effects.
fn is_due(server: Option<Res<NetServer>>, time: If<Res<Time<Real>>>, game_time: If<Res<Time<Virtual>>>) -> bool {
    let is_overdue = |server: &NetServer| time.elapsed() >= server.core.tick().time() + LONGEST_SILENCE;
    server.is_some_and(|server| server.has_ticked || (game_time.effective_speed() < 1.0 && is_overdue(&server)))
}

fn prepare(world: &mut World) {
    inbound::poll(world);
    catch_up(world);
}

fn flush(world: &mut World) {
    // Another system may have hidden something since.
    catch_up(world);
    with_server(world, |world, server, queue| {
        server.forget_old_references(world);
        let mut now = world.resource::<Time<Real>>().elapsed();
        if std::mem::take(&mut server.has_ticked) {
            // The state is that of the last fixed tick, and clients blend by this time.
            now = now.saturating_sub(world.resource::<Time<Fixed>>().overstep().min(LONGEST_SILENCE));
        }
        let mut host = GameHost::new(world, &server.protocol, &server.map);
        server.core.flush(now.max(server.core.tick().time()), &mut host);
        for (kind, position, place) in host.into_claims() {
            let source = Source::Server(&server.core, &server.map);
            (server.protocol.kinds[kind].update)(world, source, place, Fields::These(&[position]), queue);
        }

        let (core, transports) = server.transports();
        transports.iter_mut().for_each(|transport| transport.send(world, core));
        let is_deserted = transports.iter().all(|transport| transport.connections() == 0);
        server.despawn_leavers(queue);
        if server.is_stopping && is_deserted {
            queue.push(commands::finish_stopping);
        }
    });
}
