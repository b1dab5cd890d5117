//! The game that these tests play.

use std::time::Duration;

use cityrp_net::harness::{Harness, Link};
use cityrp_net::*;

pub const TICK: Duration = Duration::from_millis(50);
pub const TEN_SECONDS: u32 = 200;
/// `ticks` and `datagrams`.
pub const LANE: Features = Features::known(17);

/// Cars that drive in circles, and one client with `compact` beside one without.
pub struct Town {
    pub harness: Harness,
    pub cars: Vec<Entity>,
    pub compact: Player,
    pub plain: Player,
    pub ticks: u32,
}

pub fn join(harness: &mut Harness, features: Features) -> Player {
    harness.set_client_config(ClientConfig::default().features(features));
    harness.join().unwrap()
}

pub fn stepped() -> Descriptor {
    Descriptor::array(Descriptor::Quantized { min: -16384.0, max: 16384.0, bits: 20 }, 3)
}

fn registry(position: Descriptor, audience: Audience, is_unreliable: bool) -> Registry {
    let mut registry = Registry::new();
    for (name, codec, audience) in [
        ("position", position, audience.clone()),
        ("yaw", Descriptor::Quantized { min: 0.0, max: 360.0, bits: 12 }, audience),
        ("noise", Descriptor::UInteger(8), Audience::Broadcast),
        ("odometer", Descriptor::UInteger(24), Audience::Broadcast),
    ] {
        let var = registry.var(name).codec(codec).send(audience);
        is_unreliable.then(|| var.unreliable());
    }
    registry
}

impl Town {
    pub fn new(cars: usize, position: Descriptor, audience: Audience) -> Self {
        Self::start(cars, registry(position, audience, false), [Features::COMPACT, Features::NONE], Link::default())
    }

    /// Every var is unreliable, and the client without `compact` has the features `plain`.
    pub fn on_link(link: Link, cars: usize, (position, audience): (Descriptor, Audience), plain: Features) -> Self {
        Self::start(cars, registry(position, audience, true), [LANE | Features::COMPACT, plain], link)
    }

    fn start(cars: usize, registry: Registry, features: [Features; 2], link: Link) -> Self {
        let mut harness = Harness::new(registry).unwrap();
        harness.set_link(None, link);
        let [compact, plain] = features.map(|features| join(&mut harness, features));
        harness.settle().unwrap();
        let cars = (0..cars).map(|_| harness.server.spawn().unwrap()).collect();
        Self { harness, cars, compact, plain, ticks: 0 }
    }

    pub fn tick(&mut self) {
        self.ticks += 1;
        self.harness.run_clients(TICK).unwrap();
        self.harness.tick(Duration::ZERO).unwrap();
    }

    pub fn drive(&mut self, ticks: u32) {
        for _ in 0..ticks {
            for (number, &car) in (0..).zip(&self.cars) {
                let turn = f64::from(self.ticks) * (0.015 + 0.004 * f64::from(number % 9)) + f64::from(number);
                let position = [37.0 * f64::from(number) + 300.0 * turn.cos(), 300.0 * turn.sin(), 40.0 + turn.sin()];
                self.harness.server.set(car, "position", Value::List(position.map(Value::from).into())).unwrap();
                self.harness.server.set(car, "yaw", Value::from(turn.to_degrees() % 360.0)).unwrap();
            }
            self.tick();
        }
    }

    pub fn sent(&self, player: Player) -> u64 {
        let connection = self.harness.server.connection(player).unwrap();
        connection.bytes_sent + connection.real_time.bytes_sent
    }

    /// The bytes that `play` costs a player, for each 100 that it costs the client without `compact`.
    pub fn percent_for(&mut self, player: Player, play: impl FnOnce(&mut Self)) -> u64 {
        let before = [player, self.plain].map(|player| self.sent(player));
        play(self);
        (100 * (self.sent(player) - before[0])).div_ceil(self.sent(self.plain) - before[1])
    }

    pub fn percent(&mut self, play: impl FnOnce(&mut Self)) -> u64 {
        let percent = self.percent_for(self.compact, play);
        self.harness.settle().unwrap();
        assert!(self.harness.is_mirror(self.compact));
        percent
    }

    /// One car in `one_in` gets a value that is random if `name` is `noise`, and else steady.
    pub fn stir(&mut self, name: &str, one_in: u32, rng: &mut fastrand::Rng) {
        for &car in &self.cars {
            let value = if name == "noise" { rng.u32(..256) } else { self.ticks * 3 + rng.u32(..2) };
            if rng.u32(..one_in) == 0 {
                self.harness.server.set(car, name, Value::from(value)).unwrap();
            }
        }
        self.tick();
    }
}

pub fn is_codebook(message: &[u8]) -> bool {
    message[0] & 0x7f == 0x7e
}
