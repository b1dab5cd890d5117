//! Real apps in one process, on a clock that the tests move.

mod components;
mod hosting;
mod messages;
mod movement;
mod rules;
mod transports;

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time, TimePlugin, TimeUpdateStrategy};
use cityrp_bevy::prelude::*;
use cityrp_bevy::{Failed, MemoryServer};

const TICK: Duration = Duration::from_millis(20);

fn app(declare: fn(&mut App)) -> App {
    let mut app = App::new();
    app.add_plugins((TimePlugin, NetPlugin))
        .insert_resource(TimeUpdateStrategy::ManualDuration(TICK))
        .insert_resource(Time::<Fixed>::from_duration(TICK));
    record::<Failed>(&mut app);
    declare(&mut app);
    app
}

#[derive(Resource)]
struct Heard<E: Event>(Vec<E>);

fn record<E: Event + Clone>(app: &mut App) {
    app.insert_resource(Heard::<E>(Vec::new()));
    app.add_observer(|event: On<E>, mut heard: ResMut<Heard<E>>| heard.0.push(event.event().clone()));
}

fn heard<E: Event>(app: &mut App) -> Vec<E> {
    std::mem::take(&mut app.world_mut().resource_mut::<Heard<E>>().0)
}

fn all<C: Component>(app: &mut App) -> Vec<Entity> {
    let world = app.world_mut();
    world.query_filtered::<Entity, With<C>>().iter(world).collect()
}

fn one<C: Component>(app: &mut App) -> Entity {
    let all = all::<C>(app);
    assert_eq!(all.len(), 1, "entities with {}", std::any::type_name::<C>());
    all[0]
}

fn client(app: &mut App) -> Mut<'_, NetClient> {
    app.world_mut().resource_mut()
}

struct City {
    declare: fn(&mut App),
    memory: MemoryServer,
    server: App,
    clients: Vec<App>,
}

impl City {
    fn new(declare: fn(&mut App)) -> Self {
        Self::serving(declare, |serve| serve)
    }

    fn serving(declare: fn(&mut App), configure: fn(Serve) -> Serve) -> Self {
        let (memory, mut server) = (MemoryServer::default(), app(declare));
        record::<Joined>(&mut server);
        configure(Serve::new(memory.clone())).apply(server.world_mut()).unwrap();
        let mut city = Self { declare, memory, server, clients: Vec::new() };
        city.settle();
        city
    }

    /// Returns its player's entity on the server.
    fn join(&mut self) -> Entity {
        self.join_with(app(self.declare), |connect| connect)
    }

    fn join_with(&mut self, mut app: App, configure: fn(Connect) -> Connect) -> Entity {
        configure(Connect::new(self.memory.connect())).apply(app.world_mut()).unwrap();
        self.clients.push(app);
        self.settle();
        heard::<Joined>(&mut self.server).pop().unwrap().player
    }

    fn frame(&mut self) {
        self.server.update();
        self.clients.iter_mut().for_each(App::update);
    }

    fn settle(&mut self) {
        (0..6).for_each(|_| self.frame());
    }

    fn world(&mut self) -> &mut World {
        self.server.world_mut()
    }

    fn net(&mut self) -> Mut<'_, NetServer> {
        self.world().resource_mut()
    }

    fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world().spawn((Replicated, bundle)).id()
    }

    /// A client's entity for one of the server's.
    fn seen(&self, client: usize, entity: Entity) -> Option<Entity> {
        let index = self.server.world().resource::<NetServer>().entities().handle(entity)?.index();
        let client = self.clients[client].world().resource::<NetClient>();
        client.entities().entity(client.core().entity(index)?)
    }

    fn get<C: Component>(&self, client: usize, entity: Entity) -> Option<&C> {
        self.clients[client].world().get(self.seen(client, entity)?)
    }

    fn get_mut<C: Component<Mutability = bevy_ecs::component::Mutable>>(
        &mut self,
        client: usize,
        entity: Entity,
    ) -> Mut<'_, C> {
        let seen = self.seen(client, entity).unwrap();
        self.clients[client].world_mut().get_mut(seen).unwrap()
    }
}

impl Drop for City {
    fn drop(&mut self) {
        for app in self.clients.iter_mut().chain([&mut self.server]).filter(|_| !std::thread::panicking()) {
            let failures = heard::<Failed>(app);
            assert!(failures.is_empty(), "{failures:?}");
        }
    }
}
