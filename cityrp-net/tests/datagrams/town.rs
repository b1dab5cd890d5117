//! A game with movers, and a way to carry its datagrams by hand.

use std::time::Duration;

use cityrp_net::harness::{Harness, Link};
use cityrp_net::{Bytes, Client, ClientConfig, Entity, Features, Key, Player, Registry, Server, ServerConfig};

pub const TICK: Duration = Duration::from_nanos(16_666_667);

pub const fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub struct Vars {
    /// Movers hold the number of the tick that set it, so that a value tells its age.
    pub step: Key<u32>,
    pub heading: Key<u32>,
    pub sign: Key<u32>,
    pub cargo: Key<String>,
    pub paint: Key<u32>,
    pub stride: Key<u8>,
}

pub fn declare() -> (Registry, Vars) {
    let mut registry = Registry::new();
    let vars = Vars {
        step: registry.var("step").uinteger(32).unreliable().key(),
        heading: registry.var("heading").uinteger(20).unreliable().key(),
        sign: registry.var("sign").uinteger(8).unreliable().priority(0.01).key(),
        cargo: registry.var("cargo").string().unreliable().key(),
        paint: registry.var("paint").uinteger(8).key(),
        stride: registry.var("stride").player().uinteger(8).input().key(),
    };
    (registry, vars)
}

pub fn bad_link(loss: f64) -> Link {
    Link::default().latency(millis(50)).jitter(millis(10)).loss(loss).seed(7)
}

pub struct Town {
    pub harness: Harness,
    pub vars: Vars,
    pub player: Player,
    pub movers: Vec<Entity>,
    pub ticks: u32,
}

impl Town {
    pub fn new(features: Features, link: Link, movers: usize) -> Self {
        let (registry, vars) = declare();
        let mut harness = Harness::new(registry).unwrap();
        harness.set_client_config(ClientConfig::default().features(features));
        harness.set_link(None, link);
        let player = harness.join().unwrap();
        let movers = (0..movers).map(|_| harness.server.spawn().unwrap()).collect();
        harness.settle().unwrap();
        Self { harness, vars, player, movers, ticks: 0 }
    }

    /// Every mover moves, and the clients see what has arrived in each millisecond.
    pub fn tick(&mut self, mut each_millisecond: impl FnMut(&Self)) {
        self.ticks += 1;
        for (number, &mover) in (0..).zip(&self.movers) {
            self.harness.server.set(mover, self.vars.step, self.ticks).unwrap();
            // One that `compact` could foresee would leave no bytes for a budget to divide.
            let heading = fastrand::Rng::with_seed(u64::from(self.ticks) << 32 | number).u32(..1 << 20);
            self.harness.server.set(mover, self.vars.heading, heading).unwrap();
        }
        self.harness.tick(TICK - 16 * millis(1)).unwrap();
        for _ in 0..16 {
            self.harness.frame(millis(1)).unwrap();
            each_millisecond(self);
        }
    }

    /// The tick that the client has a mover as of.
    pub fn step_seen(&self, mover: Entity) -> u32 {
        let client = self.harness.client(self.player);
        client.get(client.entity(mover.index()).unwrap(), self.vars.step).unwrap().unwrap_or(0)
    }
}

/// A server and a client whose reliable messages arrive at once, and whose datagrams the test carries.
pub struct Pair {
    pub server: Server,
    pub client: Client,
    pub vars: Vars,
    pub player: Player,
    pub crate_: Entity,
    pub now: Duration,
}

impl Pair {
    pub fn new(config: ServerConfig) -> Self {
        let (registry, vars) = declare();
        let schema = registry.seal().unwrap();
        let mut server = Server::with_config(schema.clone(), config);
        let mut client = Client::with_config(schema, ClientConfig::default().features(Features::ALL));
        client.set_has_datagrams(true);
        let (player, crate_) = (server.join().unwrap(), server.spawn().unwrap());
        let mut pair = Self { server, client, vars, player, crate_, now: Duration::ZERO };
        pair.settle();
        pair
    }

    /// Returns the server's datagrams.
    pub fn flush(&mut self) -> Vec<Bytes> {
        self.now += TICK;
        while let Some(message) = self.client.poll_message() {
            self.server.receive(self.player, &message).unwrap();
        }
        self.server.flush(self.now, &mut ());
        while let Some(message) = self.server.poll_message(self.player) {
            self.client.receive(&message).unwrap();
        }
        self.server.drain_datagrams().map(|(_, datagram)| datagram).collect()
    }

    /// Sets the crate's step, and returns the one datagram that has it.
    pub fn step_to(&mut self, step: u32) -> Bytes {
        self.server.set(self.crate_, self.vars.step, step).unwrap();
        let [datagram] = self.flush().try_into().unwrap();
        datagram
    }

    pub fn ack(&mut self) -> Option<Bytes> {
        self.client.flush(self.now);
        self.client.poll_datagram()
    }

    pub fn deliver_ack(&mut self) {
        self.ack().into_iter().for_each(|ack| self.server.receive_datagram(self.player, &ack, self.now).unwrap());
    }

    pub fn settle(&mut self) {
        for _ in 0..200 {
            self.flush().iter().for_each(|datagram| self.client.receive_datagram(datagram, self.now).unwrap());
            self.deliver_ack();
            if self.server.next_wakeup().or(self.client.next_wakeup()).is_none() && self.client.is_bootstrapped() {
                return;
            }
        }
        panic!("it never went quiet");
    }

    pub fn step_seen(&self) -> Option<u32> {
        self.client.get(self.client.entity(self.crate_.index()).unwrap(), self.vars.step).unwrap()
    }
}
