//! What happens in the game, tick by tick. The peers' programs include this file, so it names no library.

use std::collections::VecDeque;
use std::f32::consts::TAU;
use std::time::Duration;

use fastrand::Rng;

/// Sixty a second.
pub const TICK: Duration = Duration::from_nanos(16_666_667);
/// In metres. Something comes into view within the first, and goes beyond the second.
pub const RADII: [f32; 2] = [100.0, 120.0];
/// Coordinates are whole numbers of these steps.
pub const STEPS_A_METRE: f32 = 32.0;
/// And a yaw of these.
pub const STEPS_A_TURN: f32 = 1024.0;

/// It puts about 400 entities into a player's view.
const AREA_PER_THING: f32 = 95.0;
const STACKS: usize = 40;
/// Each way.
const LATENCY_TICKS: u64 = 3;
const LOSS: f32 = 0.02;

/// How large a game is. An eighth of the entities move in every tick, and so does every player.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    /// Each has a player.
    pub clients: usize,
    /// Not counting the players.
    pub entities: usize,
}

impl Size {
    /// The game of the comparison.
    pub const USUAL: Self = Self { clients: 128, entities: 8000 };

    fn things(self) -> usize {
        self.clients + self.entities
    }

    fn side(self) -> f32 {
        (self.things() as f32 * AREA_PER_THING).sqrt().max(3.0 * RADII[1])
    }
}

/// In steps. It takes 17 bits for each of `x` and `y`, 12 for `z` and 10 for `yaw`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Pose {
    pub x: u32,
    pub y: u32,
    pub z: u32,
    pub yaw: u32,
}

impl Pose {
    /// Where it is on the ground, in metres.
    pub fn position(self) -> [f32; 2] {
        [self.x, self.y].map(|steps| steps as f32 / STEPS_A_METRE)
    }

    /// In metres, on the ground.
    pub fn distance(self, other: Self) -> f32 {
        let ([x, y], [other_x, other_y]) = (self.position(), other.position());
        ((x - other_x).powi(2) + (y - other_y).powi(2)).sqrt()
    }
}

/// A player or an entity. The players come first.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Thing {
    pub pose: Pose,
    /// Of 10 bits.
    pub model: u16,
    /// Of 7 bits.
    pub health: u8,
    /// Only the police may see it.
    pub warrant: Option<u16>,
}

/// What only its own player may see.
#[derive(Clone, Debug)]
pub struct Purse {
    /// Of 24 bits. It changes in every tick.
    pub money: u32,
    /// Items and their counts.
    pub stacks: Vec<(u16, u16)>,
}

/// One in eight.
pub fn is_police(client: usize) -> bool {
    client.is_multiple_of(8)
}

/// The changes of one tick, besides everyone's money. Things go by their numbers.
#[derive(Debug, Default)]
pub struct Turn {
    /// Those with a new pose.
    pub moved: Vec<usize>,
    /// Those with another health.
    pub hurt: Vec<usize>,
    /// Those with another warrant.
    pub charged: Vec<usize>,
    /// Players, and the stack whose count has changed.
    pub restacked: Vec<(usize, usize)>,
    /// Events for whoever sees a thing.
    pub sounds: Vec<(usize, u8)>,
    /// An event for everyone.
    pub chat: Option<String>,
}

/// It goes straight or in a curve, and changes its mind about once a second.
#[derive(Debug)]
struct Mover {
    thing: usize,
    at: [f32; 2],
    heading: f32,
    /// In metres and radians a tick.
    speed: f32,
    turning: f32,
}

impl Mover {
    fn advance(&mut self, side: f32, margin: f32, rng: &mut Rng) {
        if rng.u8(..60) == 0 {
            self.speed = (4.0 + 12.0 * rng.f32()) / 60.0;
            self.turning = if rng.bool() { 0.0 } else { (rng.f32() - 0.5) * 3.0 / 60.0 };
        }
        self.heading = (self.heading + self.turning).rem_euclid(TAU);
        if self.at.iter().any(|axis| !(margin..side - margin).contains(axis)) {
            self.heading = (side / 2.0 - self.at[1]).atan2(side / 2.0 - self.at[0]).rem_euclid(TAU);
        }
        let (sine, cosine) = self.heading.sin_cos();
        self.at = [self.at[0] + self.speed * cosine, self.at[1] + self.speed * sine];
    }
}

fn pose([x, y]: [f32; 2], heading: f32) -> Pose {
    let z = 20.0 + 6.0 * ((x / 70.0).sin() + (y / 90.0).sin());
    let [x, y, z] = [x, y, z].map(|metres| (metres * STEPS_A_METRE) as u32);
    Pose { x, y, z, yaw: (heading / TAU * STEPS_A_TURN) as u32 % STEPS_A_TURN as u32 }
}

/// The game's true state.
#[derive(Debug)]
pub struct Plot {
    size: Size,
    things: Vec<Thing>,
    purses: Vec<Purse>,
    movers: Vec<Mover>,
    rng: Rng,
}

/// Players keep off the border, where the crowd would be thinner.
fn margin(size: Size, thing: usize) -> f32 {
    if thing < size.clients { RADII[1] } else { 1.0 }
}

impl Plot {
    /// Movers and warrants are scattered over the numbers.
    pub fn new(size: Size) -> Self {
        let (mut rng, mut things, mut movers) = (Rng::with_seed(1), Vec::new(), Vec::new());
        for thing in 0..size.things() {
            let margin = margin(size, thing);
            let (at, heading) = ([(); 2].map(|()| margin + rng.f32() * (size.side() - 2.0 * margin)), rng.f32() * TAU);
            let warrant = thing.is_multiple_of(17).then(|| rng.u16(..));
            things.push(Thing { pose: pose(at, heading), model: rng.u16(..1024), health: 100, warrant });
            if thing < size.clients || thing.is_multiple_of(8) {
                movers.push(Mover { thing, at, heading, speed: 0.1, turning: 0.0 });
            }
        }
        let purse = |_| Purse { money: 5000, stacks: (0..STACKS).map(|_| (rng.u16(..1024), rng.u16(..100))).collect() };
        Self { size, things, purses: (0..size.clients).map(purse).collect(), movers, rng }
    }

    /// By number.
    pub fn things(&self) -> &[Thing] {
        &self.things
    }

    /// By client.
    pub fn purses(&self) -> &[Purse] {
        &self.purses
    }

    /// What a client sends in each tick: its buttons, and its aim in 10 bits.
    pub fn input(&self, client: usize) -> (u8, u16) {
        (self.purses[client].money as u8, self.things[client].pose.yaw as u16)
    }

    /// Plays a tick.
    pub fn next_turn(&mut self) -> Turn {
        let Self { size, things, purses, movers, rng } = self;
        let (mut turn, count) = (Turn::default(), things.len());
        for mover in movers {
            mover.advance(size.side(), margin(*size, mover.thing), rng);
            things[mover.thing].pose = pose(mover.at, mover.heading);
            turn.moved.push(mover.thing);
        }
        turn.hurt.extend((0..count / 200).map(|_| rng.usize(..count)));
        turn.hurt.iter().for_each(|&thing| things[thing].health ^= rng.u8(1..16));
        turn.charged.extend((0..count.div_ceil(4096)).map(|_| 17 * rng.usize(..count / 17)));
        turn.charged.iter().for_each(|&thing| things[thing].warrant = Some(rng.u16(..)));
        for (client, purse) in purses.iter_mut().enumerate() {
            purse.money = (purse.money + rng.u32(1..20)) % (1 << 24);
            if rng.u8(..30) == 0 {
                let stack = rng.usize(..STACKS);
                purse.stacks[stack].1 ^= rng.u16(1..8);
                turn.restacked.push((client, stack));
            }
        }
        turn.sounds.extend((0..count.div_ceil(1024)).map(|_| (rng.usize(..count), rng.u8(..))));
        turn.chat = (rng.u8(..30) == 0).then(|| (0..rng.usize(10..60)).map(|_| rng.alphabetic()).collect());
        turn
    }
}

/// One direction of every client's link: 50 ms, and 2% of datagrams lost.
#[derive(Debug)]
pub struct Wire<T> {
    flying: VecDeque<(u64, T)>,
    tick: u64,
    rng: Rng,
}

impl<T> Wire<T> {
    /// The seed decides what is lost.
    pub fn new(seed: u64) -> Self {
        Self { flying: VecDeque::new(), tick: 0, rng: Rng::with_seed(seed) }
    }

    /// What is reliable is neither lost nor late.
    pub fn send(&mut self, packet: T, is_reliable: bool) {
        if is_reliable || self.rng.f32() >= LOSS {
            self.flying.push_back((self.tick + LATENCY_TICKS, packet));
        }
    }

    /// Loses what is on its way over a connection that has ended.
    pub fn cut(&mut self, is_on_it: impl Fn(&T) -> bool) {
        self.flying.retain(|(_, packet)| !is_on_it(packet));
    }

    /// Moves on by a tick, and gives what has arrived.
    pub fn advance(&mut self) -> Vec<T> {
        self.tick += 1;
        let arrived = self.flying.partition_point(|&(arrival, _)| arrival <= self.tick);
        self.flying.drain(..arrived).map(|(_, packet)| packet).collect()
    }
}
