//! The game's state as components and messages. What changes together is one component, packed as tightly as ours.

use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::plot::{Pose, Thing};

#[derive(Component, Debug, Deserialize, PartialEq, Serialize)]
pub struct Body([u8; 7]);

impl From<Pose> for Body {
    fn from(Pose { x, y, z, yaw }: Pose) -> Self {
        let [bytes @ .., _] =
            (u64::from(x) | u64::from(y) << 17 | u64::from(z) << 34 | u64::from(yaw) << 46).to_le_bytes();
        Self(bytes)
    }
}

#[derive(Component, Debug, Deserialize, PartialEq, Serialize)]
pub struct Looks {
    model: u16,
    health: u8,
}

impl From<Thing> for Looks {
    fn from(Thing { model, health, .. }: Thing) -> Self {
        Self { model, health }
    }
}

#[derive(Component, Deserialize, Serialize)]
pub struct Warrant(pub u16);

#[derive(Component, Deserialize, Serialize)]
pub struct Money(pub u32);

#[derive(Component, Deserialize, Serialize)]
pub struct Stacks(pub Vec<(u16, u16)>);

impl Diffable for Stacks {
    /// A position, and its new count.
    type Diff = (u8, u16);

    fn apply_diff(&mut self, &(at, count): &Self::Diff) -> Result<()> {
        self.0[usize::from(at)].1 = count;
        Ok(())
    }
}

#[derive(Deserialize, MapEntities, Message, Serialize)]
pub struct Sound(
    #[entities]
    #[serde(with = "bevy_replicon::compact_entity")]
    pub Entity,
    pub u8,
);

#[derive(Deserialize, Message, Serialize)]
pub struct Chat(pub String);

#[derive(Deserialize, Message, Serialize)]
pub struct Controls(pub u8, pub u16);

/// How many inputs or events an app has read.
#[derive(Default, Resource)]
pub struct Heard(pub usize);

pub fn new_app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, StatesPlugin, RepliconPlugins.set(ServerPlugin::new(PostUpdate))))
        .init_resource::<Heard>()
        .replicate::<Body>()
        .replicate::<Looks>()
        .replicate::<Warrant>()
        .replicate::<Money>()
        .replicate_diff::<Stacks>()
        .add_mapped_server_message::<Sound>(Channel::Ordered)
        .add_server_message::<Chat>(Channel::Ordered)
        .add_client_message::<Controls>(Channel::Unreliable);
    app
}
