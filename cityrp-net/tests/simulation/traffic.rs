//! Busy games for `compact`: values move on every tick, so that tracks get warm and codebooks are learned.
//!
//! A seed is played twice, with one thing changed, and the two must agree after every tick.

use std::time::Duration;

use cityrp_net::harness::{Harness, Op, Packet};
use cityrp_net::*;
use fastrand::Rng;

const TICKS: u32 = 150;
/// The first is the stranger, and the last is hidden.
const SLOTS: [u32; 4] = [1, 2, 3, 4];
/// They lie on both sides of the words of a bit set.
const INDEXES: [u32; 7] = [10, 11, 62, 63, 64, 127, 200];
const OPEN: [&str; 12] =
    ["aim", "big", "heard", "link", "maybe", "name", "pose", "position", "seen", "spared", "tint", "typed"];
const SECRET: [&str; 3] = ["filtered", "fuel", "wanted"];

#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Honest,
    /// No client has `compact`.
    Plain,
    /// All that the stranger may not know is otherwise, or never was.
    Tampered,
}

/// `unreliable` has a bit for each var that can be so.
fn registry((is_external, unreliable): (bool, u16), is_padded: bool, is_widened: bool) -> Registry {
    let mut registry = Registry::new();
    registry.layout(Layout::new(4, 8).unwrap());
    registry.lifecycle(if is_external { Lifecycle::External } else { Lifecycle::Managed });
    let stance = Descriptor::enumeration(["stand", "crouch", "lie"]);
    let pose = [("stance", stance), ("lean", Descriptor::Double), ("is_armed", Descriptor::Bool)];
    registry.var("bang").bool().no_sync();
    registry.var("filtered").float().filter();
    registry.var("link").entity_ref();
    registry.var("typed").uinteger(12).client_owned().debounce(0.01);
    registry.var("wanted").uinteger(16).group("police");
    let vars = [
        ("aim", Descriptor::Normal, Audience::Broadcast),
        ("big", Descriptor::Int64, Audience::Broadcast),
        ("clock", Descriptor::UInteger(12), Audience::Broadcast),
        ("fuel", Descriptor::UInteger(16), Audience::Owner),
        ("heard", Descriptor::UInteger(if is_widened { 14 } else { 12 }), Audience::Pas),
        ("maybe", Descriptor::optional(Descriptor::Float), Audience::Broadcast),
        ("name", Descriptor::String, Audience::Broadcast),
        ("pose", Descriptor::structure(pose), Audience::Broadcast),
        ("position", Descriptor::Vector, Audience::Broadcast),
        ("seen", Descriptor::array(Descriptor::UInteger(12), 2), Audience::Pvs),
        ("spared", Descriptor::UInteger(12), Audience::Omit),
        ("tint", Descriptor::Color, Audience::Broadcast),
    ];
    for (bit, (name, codec, audience)) in vars.into_iter().enumerate() {
        let scope = if name == "clock" { Scope::Global } else { Scope::Entity };
        let var = registry.var(name).scope(scope).codec(codec).send(audience);
        (unreliable >> bit & 1 == 1).then(|| var.unreliable());
    }
    if is_padded {
        registry.var("a.padding").bool();
    }
    registry
}

/// What a var is at a point on its course.
fn value(name: &str, at: u32) -> Value {
    let (turn, small) = (at as f32 / 20.0, at * 7 % 4096);
    match name {
        "aim" => Vector::from([turn.sin(), turn.cos(), if at.is_multiple_of(17) { 1.5 } else { 0.0 }]).into(),
        "big" => (i64::MAX - 900).wrapping_add(i64::from(at) * 9).into(),
        "filtered" | "maybe" => (turn.sin() * 50.0).into(),
        "name" => "x".repeat(at as usize % 80).into(),
        "pose" => {
            let stance = ["stand", "crouch", "lie"][at as usize / 5 % 3];
            let fields =
                [("stance", Value::from(stance)), ("lean", turn.cos().into()), ("is_armed", (at % 9 < 4).into())];
            fields.into_iter().collect::<Table>().into()
        }
        "position" => Vector::from([turn.sin() * 300.0, at as f32 - 60.0, (at % 2) as f32 / 2.0]).into(),
        "seen" => vec![Value::from(small), (at * at % 4096).into()].into(),
        "tint" => Color::from([at as u8, 3, (at / 4) as u8, 255]).into(),
        _ => small.into(),
    }
}

#[derive(Clone, Copy, Default)]
struct Thing {
    is_live: bool,
    /// It is hidden for good. Unless it is, it may be so for a while.
    is_ghost: bool,
    is_hidden: bool,
    /// Which vars move, as bits, and how far along it is.
    moving: u16,
    at: u32,
}

pub struct Traffic {
    harness: Harness,
    rng: Rng,
    variant: Variant,
    is_external: bool,
    unreliable: u16,
    /// By index.
    things: [Thing; 256],
}

/// What one client shows, and how many bytes it has been sent.
pub type Sighting = (Vec<(Option<u32>, String, Value)>, u64);

impl Traffic {
    /// Plays a whole game, and returns what `look` finds after each tick.
    pub fn play<T>(seed: u64, variant: Variant, mut look: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut rng = Rng::with_seed(seed);
        let (is_external, unreliable) = (rng.u8(..4) == 0, if rng.bool() { rng.u16(..) | rng.u16(..) } else { 0 });
        let config = ServerConfig::default().split_bytes(*rng.choice(&[60, 150, 1 << 14, 1 << 14]).unwrap());
        let mut harness = Harness::with_config(registry((is_external, unreliable), false, false), config).unwrap();
        harness.record(true);
        let mut game = Self { harness, rng, variant, is_external, unreliable, things: [Thing::default(); 256] };
        INDEXES.into_iter().for_each(|index| game.replace(index));
        let arrivals = SLOTS.map(|_| game.rng.u32(..80).saturating_sub(40));
        let tick = |tick| {
            SLOTS.into_iter().zip(arrivals).filter(|&(_, due)| due == tick).for_each(|(slot, _)| game.join(slot));
            (0..game.rng.u8(..3)).for_each(|_| game.upset());
            SLOTS.into_iter().chain(INDEXES).for_each(|index| game.move_on(index));
            game.harness.apply(&Op::Set { entity: None, vars: vec![("clock".into(), tick.into())] }).unwrap();
            game.harness.tick(Duration::from_millis(20)).unwrap();
            look(&mut game)
        };
        (0..TICKS).map(tick).collect()
    }

    pub fn sightings(&mut self) -> Vec<Sighting> {
        let sighting = |player| {
            let client = self.harness.client(player);
            assert!(!client.is_closed());
            let places = [None].into_iter().chain(client.entities().map(Some));
            let values = places.flat_map(|place| {
                client.values(place).map(move |(var, value)| (place.map(Entity::index), var.name().into(), value))
            });
            let connection = self.harness.server.connection(player).unwrap();
            (values.collect(), connection.bytes_sent + connection.real_time.bytes_sent)
        };
        self.harness.server.players().map(sighting).collect()
    }

    pub fn received_by_stranger(&mut self) -> Vec<Packet> {
        self.harness.server.player(SLOTS[0]).map(|player| self.harness.take_packets(player)).unwrap_or_default()
    }

    fn is_left_out(&self, index: u32) -> bool {
        self.variant == Variant::Tampered && self.things[index as usize].is_ghost
    }

    fn is_there(&self, index: u32) -> bool {
        self.things[index as usize].is_live && !self.is_left_out(index)
    }

    /// Applies an op if all that it names is there.
    fn apply(&mut self, named: &[u32], op: Op) {
        if named.iter().all(|&index| self.is_there(index)) {
            self.harness.apply(&op).unwrap();
        }
    }

    fn join(&mut self, slot: u32) {
        let is_ghost = slot == SLOTS[3];
        self.things[slot as usize] =
            Thing { is_live: true, is_ghost, is_hidden: is_ghost, moving: self.rng.u16(..), at: 0 };
        let others = [Features::NONE, Features::TICKS | Features::DATAGRAMS, Features::ALL.without(Features::COMPACT)];
        let (others, lag) = (self.rng.choice(others).unwrap(), self.rng.choice([0, 0, 30]).unwrap());
        let features = if self.variant == Variant::Plain { others } else { others | Features::COMPACT };
        self.harness.set_client_config(ClientConfig::default().features(features));
        let join = Op::Join { slot, user_id: slot };
        self.apply(&[slot], if is_ghost { Op::Hidden(join.into()) } else { join });
        let (messages, snapshots) = (Duration::from_millis(lag), Duration::from_millis(self.rng.u64(..60)));
        self.apply(&[slot], Op::Latency { slot, messages, snapshots });
    }

    fn replace(&mut self, entity: u32) {
        self.apply(&[entity], Op::Despawn { entity });
        let (is_ghost, moving, at) = (self.rng.u8(..4) == 0, self.rng.u16(..) & self.rng.u16(..), self.rng.u32(..500));
        self.things[entity as usize] = Thing { is_live: true, is_ghost, is_hidden: is_ghost, moving, at };
        let spawn = Op::Spawn { entity, class: None };
        self.apply(&[entity], if is_ghost { Op::Hidden(spawn.into()) } else { spawn });
    }

    fn set(&mut self, entity: u32, name: &str, value: Value) {
        self.apply(&[entity], Op::Set { entity: Some(entity), vars: vec![(name.into(), value)] });
    }

    fn move_on(&mut self, index: u32) {
        let thing = &mut self.things[index as usize];
        thing.at += 1;
        let (Thing { moving, at, is_hidden, .. }, is_tampered) = (*thing, self.variant == Variant::Tampered);
        let (moving, target) =
            (moving ^ self.rng.u16(..) & self.rng.u16(..) & self.rng.u16(..) & self.rng.u16(..), self.any());
        for (bit, name) in OPEN.into_iter().chain(SECRET).enumerate() {
            let is_secret = is_hidden || (SECRET.contains(&name) && (name, index) != ("fuel", SLOTS[0]));
            // A debounce would carry a secret past the time when its entity is shown.
            let is_otherwise = is_tampered && is_secret && name != "typed";
            match name {
                _ if is_otherwise && (at + bit as u32).is_multiple_of(3) => {}
                _ if moving >> bit & 1 == 0 && !is_otherwise => {}
                "link" if self.things[target as usize].is_live => {
                    self.set(index, name, if self.is_there(target) { target.into() } else { Value::Nil });
                }
                "link" => {}
                _ => self.set(index, name, value(name, if is_otherwise { at * at % 1000 } else { at })),
            }
        }
    }

    fn any(&mut self) -> u32 {
        self.rng.choice([&SLOTS[..], &INDEXES].concat()).unwrap()
    }

    /// It comes out of hiding with the same values, whatever it did there.
    fn toggle_hidden(&mut self, index: u32) {
        let thing = &mut self.things[index as usize];
        if thing.is_live && !thing.is_ghost {
            thing.is_hidden ^= true;
            let Thing { at, is_hidden, .. } = *thing;
            let entity = self.harness.server.entity(index).unwrap();
            self.harness.server.set_hidden(entity, is_hidden).unwrap();
            for name in OPEN.into_iter().filter(|&name| !is_hidden && name != "typed") {
                self.set(index, name, if name == "link" { Value::Nil } else { value(name, at) });
            }
        }
    }

    fn upset(&mut self) {
        let (entity, index, slot) = (self.rng.choice(INDEXES).unwrap(), self.any(), self.rng.choice(SLOTS).unwrap());
        let (insider, is_on, name) = (self.rng.u32(2..=3), self.rng.u8(..3) != 0, self.rng.choice(OPEN).unwrap());
        let insiders = Vec::from_iter([insider].into_iter().filter(|&slot| is_on && self.is_there(slot)));
        let audience = |entity, var: &str| Op::Audience { entity, var: var.into(), slots: insiders.clone() };
        match self.rng.u8(..64) {
            0..3 => self.replace(entity),
            3..6 => {
                self.set(entity, "bang", true.into());
                self.set(index, "bang", true.into());
                self.replace(entity);
            }
            6..11 => self.toggle_hidden(entity),
            11..15 => self.apply(&[insider, entity], Op::Show { slot: insider, entity, shown: is_on }),
            15..23 => self.apply(&[slot, index], Op::Sight { slot, entity: index, visible: is_on }),
            // A stall loses datagrams, and the rate that follows a loss depends on their sizes.
            23..29 if self.unreliable != 0 && self.is_there(slot) => {
                let server = &mut self.harness.server;
                server.set_backed_up(server.player(slot).unwrap(), !is_on).unwrap();
            }
            23..29 => self.apply(&[slot], Op::Stall { slot, stalled: !is_on }),
            29..36 => self.apply(&[insider, entity], Op::Own { entity, slot: is_on.then_some(insider) }),
            36..40 => self.apply(&[index], audience(Some(index), "filtered")),
            40..42 => self.apply(&[index], audience(Some(index), "spared")),
            42..44 => self.apply(&[index], audience(Some(index), "wanted")),
            44..48 => self.set(index, name, Value::Nil),
            48..52 => self.things[index as usize].moving = self.rng.u16(..) & self.rng.u16(..),
            52..57 if self.is_there(slot) && slot != SLOTS[3] => {
                let me = self.harness.server.player(slot).unwrap();
                self.harness.client_mut(me).set("typed", value("typed", entity)).unwrap();
            }
            57 if !is_on => drop(
                self.harness.reload(registry((self.is_external, self.unreliable), insider == 2, slot == 1)).unwrap(),
            ),
            58 if !is_on && self.is_there(slot) => self.harness.restart(self.harness.server.player(slot).unwrap()),
            _ => {}
        }
    }
}
