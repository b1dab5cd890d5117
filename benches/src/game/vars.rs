//! The game's declarations, and the plot's state in their terms.
#![allow(missing_docs)]

use cityrp_net::{Codec, NetVars};

use super::plot::{Pose, Purse, STEPS_A_METRE, STEPS_A_TURN, Thing};

#[derive(Clone, Codec, Copy, Debug, PartialEq)]
pub struct Spot {
    #[codec(quantized(min = 0, max = 4095, step = 0.03125))]
    pub x: f32,
    #[codec(quantized(min = 0, max = 4095, step = 0.03125))]
    pub y: f32,
    #[codec(quantized(min = 0, max = 127, step = 0.03125))]
    pub z: f32,
}

#[derive(Clone, Debug, NetVars, PartialEq)]
pub struct Body {
    #[netvar(unreliable, smooth)]
    pub at: Spot,
    #[netvar(wrapping(min = 0, max = 360, bits = 10), unreliable, smooth)]
    pub yaw: f32,
}

#[derive(Clone, Debug, NetVars, PartialEq)]
pub struct Looks {
    #[netvar(bits = 10)]
    pub model: u16,
    #[netvar(bits = 7)]
    pub health: u8,
    #[netvar(send = filter)]
    pub warrant: Option<u16>,
    #[netvar(event)]
    pub sound: u8,
}

#[derive(Clone, Codec, Copy, Debug, PartialEq)]
pub struct Stack {
    #[codec(bits = 10)]
    pub item: u16,
    #[codec(bits = 10)]
    pub count: u16,
}

#[derive(Clone, Debug, NetVars, PartialEq)]
#[netvars(scope = local_player)]
pub struct Pockets {
    #[netvar(bits = 24)]
    pub money: u32,
    #[netvar(max_len = 64)]
    pub stacks: Vec<Stack>,
}

#[derive(Clone, Codec, Copy, Debug, PartialEq)]
pub struct Controls {
    pub buttons: u8,
    #[codec(bits = 10)]
    pub aim: u16,
}

#[derive(NetVars)]
#[netvars(scope = player)]
pub struct Hands {
    #[netvar(input)]
    pub controls: Controls,
}

#[derive(NetVars)]
#[netvars(scope = global)]
pub struct Town {
    #[netvar(max_len = 200, event)]
    pub chat: String,
}

impl From<Pose> for Body {
    #[inline]
    fn from(Pose { x, y, z, yaw }: Pose) -> Self {
        let [x, y, z] = [x, y, z].map(|steps| steps as f32 / STEPS_A_METRE);
        Self { at: Spot { x, y, z }, yaw: yaw as f32 * 360.0 / STEPS_A_TURN }
    }
}

impl From<Thing> for Looks {
    fn from(Thing { model, health, warrant, .. }: Thing) -> Self {
        Self { model, health, warrant, sound: 0 }
    }
}

impl From<&Purse> for Pockets {
    fn from(Purse { money, stacks }: &Purse) -> Self {
        Self { money: *money, stacks: stacks.iter().map(|&(item, count)| Stack { item, count }).collect() }
    }
}
