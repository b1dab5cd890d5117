//! A typical game struct: ten fields, with a name of about 12 bytes.
#![allow(missing_docs)]

use cityrp_net::Codec;
use fastrand::Rng;

#[derive(Clone, Codec, Debug, PartialEq)]
pub struct Player {
    #[codec(bits = 13)]
    pub id: u16,
    #[codec(max_len = 31)]
    pub name: String,
    pub position: [f32; 3],
    pub yaw: f32,
    #[codec(bits = 7)]
    pub health: u8,
    #[codec(bits = 7)]
    pub armor: u8,
    #[codec(bits = 24)]
    pub money: u32,
    #[codec(bits = 4)]
    pub job: u8,
    pub alive: bool,
    pub wanted: bool,
}

/// Many players as one message.
#[derive(Clone, Codec, Debug, PartialEq)]
pub struct Roster(#[codec(max_len = 1023)] pub Vec<Player>);

/// A thousand players. One name in 16 is not ASCII.
pub fn players() -> Vec<Player> {
    let mut rng = Rng::with_seed(4);
    let player = |_| {
        let mut name: String = (0..rng.u8(6..=18)).map(|_| rng.alphabetic()).collect();
        name.extend((rng.u8(..16) == 0).then_some('é'));
        Player {
            id: rng.u16(..1 << 13),
            name,
            position: [(); 3].map(|()| rng.f32() * 32_768.0 - 16_384.0),
            yaw: rng.f32() * 360.0,
            health: rng.u8(..=100),
            armor: rng.u8(..=100),
            money: rng.u32(..1_000_000),
            job: rng.u8(..16),
            alive: rng.bool(),
            wanted: rng.bool(),
        }
    };
    (0..1000).map(player).collect()
}
