//! The script's world as Bevy apps.

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::shared::server_entity_map::ServerEntityMap;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
use serde::{Deserialize, Serialize};

use crate::script::{Script, Set, Shape, coordinate};

/// How an entity's vars are divided among components.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Only what has changed is sent.
    Apart,
    /// There is less to visit.
    Grouped,
}

macro_rules! vars {
    ($($number:tt $name:ident($type:ty) = $convert:expr;)*) => {
        $(
            #[derive(Component, Deserialize, PartialEq, Serialize)]
            struct $name($type);
        )*

        #[derive(Component, Deserialize, PartialEq, Serialize)]
        struct Group($($type),*);

        fn register(app: &mut App, layout: Layout) {
            match layout {
                Layout::Apart => app$(.replicate::<$name>())*,
                Layout::Grouped => app.replicate::<Group>(),
            };
        }

        fn spawn(world: &mut World, layout: Layout, spot: Spot, value: impl Fn(usize) -> u32) -> Entity {
            match layout {
                Layout::Apart => world.spawn((Replicated, spot, $($name($convert(value($number))),)*)).id(),
                Layout::Grouped => world.spawn((Replicated, spot, Group($($convert(value($number))),*))).id(),
            }
        }

        fn set(world: &mut World, layout: Layout, entity: Entity, var: usize, value: u32) {
            match (layout, var) {
                $((Layout::Apart, $number) => world.get_mut::<$name>(entity).unwrap().0 = $convert(value),)*
                $((Layout::Grouped, $number) => world.get_mut::<Group>(entity).unwrap().$number = $convert(value),)*
                _ => panic!("there is no var {var}"),
            }
        }

        fn holds(world: &World, entity: Entity, value: impl Fn(usize) -> u32) -> bool {
            $(world.get::<$name>(entity) == Some(&$name($convert(value($number)))))&&*
                || world.get::<Group>(entity) == Some(&Group($($convert(value($number))),*))
        }
    };
}

vars! {
    0 X(f32) = coordinate;
    1 Y(f32) = coordinate;
    2 Z(f32) = coordinate;
    3 Yaw(u16) = |value| value as u16;
    4 Health(u8) = |value| value as u8;
    5 Money(u32) = u32::from;
    6 Job(u8) = |value| value as u8;
    7 Flag(bool) = |value| value == 1;
}

/// An entity's number in the script.
#[derive(Component)]
#[component(immutable)]
struct Spot(usize);

/// A client's number in the script.
#[derive(Component)]
#[component(immutable)]
struct Viewer(usize, Shape);

impl VisibilityFilter for Spot {
    type ClientComponent = Viewer;
    type Scope = Entity;

    fn is_visible(&self, _client: Entity, viewer: Option<&Viewer>) -> bool {
        viewer.is_some_and(|Viewer(number, shape)| shape.sees(*number, self.0))
    }
}

pub fn new_app(shape: Shape, layout: Layout) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, RepliconPlugins.set(ServerPlugin::new(PostUpdate))));
    register(&mut app, layout);
    if shape.quartered {
        app.add_visibility_filter::<Spot>();
    }
    app.finish();
    app
}

pub struct Host {
    pub app: App,
    shape: Shape,
    layout: Layout,
    entities: Vec<Entity>,
}

impl Host {
    pub fn new(shape: Shape, layout: Layout, script: &Script) -> Self {
        let mut app = new_app(shape, layout);
        app.world_mut().resource_mut::<NextState<ServerState>>().set(ServerState::Running);
        let spawn = |at: usize| spawn(app.world_mut(), layout, Spot(at), |var| script.value(at, var));
        let entities = (0..shape.entities).map(spawn).collect();
        app.update();
        Self { app, shape, layout, entities }
    }

    pub fn connect(&mut self, number: usize) -> App {
        let mut client = new_app(self.shape, self.layout);
        self.app.connect_client(&mut client);
        let link = **client.world().resource::<TestClientEntity>();
        self.app.world_mut().entity_mut(link).insert(Viewer(number, self.shape));
        client
    }

    pub fn set(&mut self, Set { entity, var, value }: Set) {
        set(self.app.world_mut(), self.layout, self.entities[entity], var, value);
    }

    pub fn sent_bytes(&self) -> usize {
        self.app.world().resource::<ServerMessages>().iter_sent().map(|(_, _, message)| message.len()).sum()
    }

    /// Panics unless the client has just the entities that it sees, with the script's values.
    pub fn check(&self, number: usize, client: &App, script: &Script) {
        let copies = client.world().resource::<ServerEntityMap>().to_client();
        for (at, entity) in self.entities.iter().enumerate() {
            let is_right = copies.get(entity).map(|&copy| holds(client.world(), copy, |var| script.value(at, var)));
            assert_eq!(is_right, self.shape.sees(number, at).then_some(true), "client {number}, entity {at}");
        }
    }
}
