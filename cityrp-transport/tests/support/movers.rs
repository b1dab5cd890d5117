//! A game whose vars go by datagram, where there is a lane.

use cityrp_net::{Client, Entity, Key, Player, Registry, Schema, Server, ServerConfig};

pub struct Movers {
    pub schema: Schema,
    pub server: Server,
    pub stride: Key<u8>,
    pub poster: Key<String>,
    step: Key<u32>,
    entities: Vec<Entity>,
    steps: u64,
}

impl Movers {
    pub fn new(count: usize, config: ServerConfig) -> Self {
        let mut registry = Registry::new();
        let step = registry.var("step").uinteger(32).unreliable().key();
        let poster = registry.var("poster").string().unreliable().key();
        let stride = registry.var("stride").player().uinteger(8).input().key();
        let schema = registry.seal().unwrap();
        let mut server = Server::with_config(schema.clone(), config);
        let entities = (0..count).map(|_| server.spawn().unwrap()).collect();
        Self { schema, server, stride, poster, step, entities, steps: 0 }
    }

    pub fn step(&mut self) {
        self.steps += 1;
        scatter(&mut self.server, &self.entities, self.step, self.steps);
    }

    /// As `step`, for a test that has taken the server.
    pub fn move_all(&self, server: &mut Server, seed: u64) {
        scatter(server, &self.entities, self.step, seed);
    }

    pub fn player_of(&self, client: &Client) -> Player {
        self.server.player(client.me().unwrap().index()).unwrap()
    }

    /// Whether datagrams have gone to this client, and been acknowledged.
    pub fn uses_datagrams(&self, client: &Client) -> bool {
        let info = self.server.connection(self.player_of(client)).unwrap().real_time;
        info.uses_datagrams && info.round_trip.is_some()
    }
}

/// Gives each a value that no coding can shorten much.
fn scatter(server: &mut Server, movers: &[Entity], step: Key<u32>, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    movers.iter().for_each(|&mover| server.set(mover, step, random.u32(..)).map(drop).unwrap());
}
