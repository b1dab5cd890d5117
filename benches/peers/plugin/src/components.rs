//! The game's state as components and messages.

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use cityrp_benches::game::plot::{Pose, Purse, Size, TICK, Thing};
use cityrp_benches::game::vars::{self, Controls, Spot, Stack};
use cityrp_benches::stage::layout_for;
use cityrp_bevy::prelude::*;

#[derive(Component, Debug, NetVars, PartialEq)]
pub struct Body {
    #[netvar(unreliable, smooth)]
    at: Spot,
    #[netvar(wrapping(min = 0, max = 360, bits = 10), unreliable, smooth)]
    yaw: f32,
}

impl From<Pose> for Body {
    fn from(pose: Pose) -> Self {
        let vars::Body { at, yaw } = pose.into();
        Self { at, yaw }
    }
}

#[derive(Component, Debug, NetVars, PartialEq)]
pub struct Looks {
    #[netvar(bits = 10)]
    pub model: u16,
    #[netvar(bits = 7)]
    pub health: u8,
    #[netvar(send = filter)]
    pub warrant: Option<u16>,
}

impl From<Thing> for Looks {
    fn from(Thing { model, health, warrant, .. }: Thing) -> Self {
        Self { model, health, warrant }
    }
}

#[derive(Component, NetVars)]
#[netvars(scope = local_player)]
pub struct Money {
    #[netvar(bits = 24)]
    pub amount: u32,
}

#[derive(Component, Debug, NetVars, PartialEq)]
#[netvars(scope = local_player)]
pub struct Pockets {
    #[netvar(max_len = 64)]
    pub stacks: Vec<Stack>,
}

impl From<&Purse> for Pockets {
    fn from(purse: &Purse) -> Self {
        Self { stacks: vars::Pockets::from(purse).stacks }
    }
}

#[derive(Component)]
pub struct Police;

#[derive(Clone, Codec)]
pub struct Sound(pub u8);

#[derive(Clone, Codec)]
pub struct Chat(#[codec(max_len = 200)] pub String);

/// How many inputs or events an app has read.
#[derive(Default, Resource)]
pub struct Heard(pub usize);

/// Each update has one fixed tick.
pub fn new_app(size: Size) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, NetPlugin))
        .insert_resource(Time::<Fixed>::from_duration(TICK))
        .insert_resource(TimeUpdateStrategy::FixedTimesteps(1))
        .init_resource::<Heard>()
        .replicate::<Body>()
        .replicate::<Looks>()
        .replicate::<Money>()
        .replicate::<Pockets>()
        .add_entity_event::<Sound>("sound")
        .add_server_event::<Chat>("chat")
        .add_input::<Controls>("controls")
        .add_filter(Looks::WARRANT, |question| question.world.entity(question.player).contains::<Police>())
        .netvars()
        .layout(layout_for(size.clients, size.entities));
    app
}
