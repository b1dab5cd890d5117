//! What the entities that a client does not have add to its join, and to its ticks.

use cityrp_benches::clock::{median, timed};
use cityrp_benches::stage::{Stage, registry_for};
use cityrp_net::{Client, Entity, Registry, Server, ServerConfig, Value, Viewpoint};

const ROUNDS: usize = 101;
const VARS: [&str; 4] = ["x", "y", "health", "model"];
const IN_VIEW: usize = 50;

const RADIUS: f32 = 100.0;
const AREA_PER_ENTITY: f32 = 500.0;
/// How far something moves in a tick, at most, along each axis.
const STEP: f32 = 1.0;

fn registry(players: usize, entities: usize) -> Registry {
    let mut registry = registry_for(players, entities);
    VARS.into_iter().for_each(|name| _ = registry.var(name).uint());
    registry
}

fn spawn_hidden(server: &mut Server, seed: usize) -> Entity {
    let entity = server.spawn().unwrap();
    server.set_hidden(entity, true).unwrap();
    VARS.into_iter().for_each(|name| _ = server.set(entity, name, Value::from(seed as u32)).unwrap());
    entity
}

/// A server, and the entities that a newcomer is shown. They are scattered over the indexes.
struct Lobby {
    stage: Stage,
    shown: Vec<Entity>,
}

impl Lobby {
    fn new(entities: usize) -> Self {
        let (mut stage, stride) = (Stage::new(&registry(16, 8000), ServerConfig::default(), 1), entities / IN_VIEW);
        let all: Vec<_> = (0..entities).map(|at| spawn_hidden(&mut stage.server, at / stride)).collect();
        stage.settle(&mut ());
        Self { stage, shown: all.into_iter().step_by(stride).collect() }
    }

    /// The time that a join takes on both sides together, and its bytes.
    fn join(&mut self) -> (f64, u64) {
        let server = &mut self.stage.server;
        let (mut client, mut player) = (Client::new(server.schema().clone()), None);
        let time = timed(|| {
            let player = *player.insert(server.join().unwrap());
            self.shown.iter().for_each(|&entity| server.set_shown(player, entity, true).unwrap());
            while !client.is_bootstrapped() {
                std::iter::from_fn(|| client.poll_message()).for_each(|it| server.receive(player, &it).unwrap());
                server.flush(server.tick().time(), &mut ());
                std::iter::from_fn(|| server.poll_message(player)).for_each(|it| client.receive(&it).unwrap());
            }
        });
        assert_eq!(client.entities().count(), IN_VIEW + 2);
        for (seed, entity) in (0u32..).zip(&self.shown) {
            assert_eq!(client.get(client.entity(entity.index()).unwrap(), "model"), Ok(Some(seed.into())));
        }
        let bytes = server.connection(player.unwrap()).unwrap().bytes_sent;
        server.leave(player.unwrap()).unwrap();
        self.stage.settle(&mut ());
        (time, bytes)
    }
}

/// A square that grows with its entities. Everything is hidden but for the grid.
struct Plain {
    stage: Stage,
    /// The players come first.
    things: Vec<(Entity, [f32; 2])>,
    random: fastrand::Rng,
}

impl Plain {
    fn new(players: usize, entities: usize) -> Self {
        let mut stage = Stage::new(&registry(players, entities), ServerConfig::default(), players);
        let (side, mut random) = ((entities as f32 * AREA_PER_ENTITY).sqrt(), fastrand::Rng::with_seed(1));
        let mut spot = |margin: f32| [(); 2].map(|()| margin + random.f32() * (side - 2.0 * margin));
        // Away from the border, where the crowd would be thinner.
        let mut things: Vec<_> = stage.players().iter().map(|player| (player.entity(), spot(RADIUS))).collect();
        things.extend((0..entities).map(|at| (spawn_hidden(&mut stage.server, at), spot(0.0))));
        for &(entity, position) in &things {
            stage.server.set_hidden(entity, true).unwrap();
            stage.server.set_position(entity, Some(position)).unwrap();
        }
        let mut plain = Self { stage, things, random };
        plain.tick();
        plain.stage.settle(&mut ());
        plain
    }

    /// Every player moves, and a tenth of the other entities. Gives the server's time for each client.
    fn tick(&mut self) -> f64 {
        let players = self.stage.players().to_vec();
        let is_moving = |&at: &usize| at < players.len() || self.random.u8(..10) == 0;
        let moving: Vec<usize> = (0..self.things.len()).filter(is_moving).collect();
        for &at in &moving {
            self.things[at].1 = self.things[at].1.map(|axis| axis + STEP * (2.0 * self.random.f32() - 1.0));
        }
        let time = timed(|| {
            let server = &mut self.stage.server;
            for (entity, position) in moving.iter().map(|&at| self.things[at]) {
                server.set_position(entity, Some(position)).unwrap();
                for (name, axis) in VARS.into_iter().zip(position) {
                    server.set(entity, name, Value::from((axis * 32.0) as u32)).unwrap();
                }
            }
            for (&player, &(_, position)) in players.iter().zip(&self.things) {
                server.set_viewpoint(player, Some(Viewpoint::new(position, RADIUS))).unwrap();
            }
            self.stage.flush(&mut ());
        });
        self.stage.deliver();
        time / players.len() as f64
    }

    /// Checks the real clients, and gives how many entities a player has on average.
    fn crowd(&self) -> f64 {
        let (server, players) = (&self.stage.server, self.stage.players());
        let near = |player| self.things.iter().map(|thing| thing.0).filter(move |&it| server.exists_for(player, it));
        for client in self.stage.clients() {
            let player = server.player(client.me().unwrap().index()).unwrap();
            assert_eq!(client.entities().count(), near(player).count());
            for entity in near(player) {
                assert_eq!(client.get(client.entity(entity.index()).unwrap(), "x"), server.get(entity, "x"));
            }
        }
        players.iter().map(|&player| near(player).count()).sum::<usize>() as f64 / players.len() as f64
    }
}

pub fn run() {
    let mut lobbies = [IN_VIEW, 8000].map(Lobby::new);
    let joins: Vec<_> = (0..ROUNDS).map(|_| lobbies.each_mut().map(Lobby::join)).collect();
    let costs = [0, 1].map(|at| (median(joins.iter().map(|join| join[at].0).collect()), joins[0][at].1 as f64));
    println!("| a join with 50 entities in view | time | ratio | bytes | ratio |\n|---|--:|--:|--:|--:|");
    for (name, (time, bytes)) in ["of 50", "of 8,000"].into_iter().zip(costs) {
        println!("| {name} | {:.1} µs | {:.2} | {bytes} | {:.2} |", time / 1e3, time / costs[0].0, bytes / costs[0].1);
    }

    let mut plains = [(100, 2000), (1000, 20_000)].map(|(players, entities)| Plain::new(players, entities));
    let ticks: Vec<_> = (0..ROUNDS).map(|_| plains.each_mut().map(Plain::tick)).collect();
    let times = [0, 1].map(|at| median(ticks.iter().map(|tick| tick[at]).collect()));
    println!("\n| a tick on the grid | entities in view | time for each client | ratio |\n|---|--:|--:|--:|");
    for (at, name) in ["100 players, 2,000 entities", "1,000 players, 20,000 entities"].into_iter().enumerate() {
        println!("| {name} | {:.0} | {:.1} µs | {:.2} |", plains[at].crowd(), times[at] / 1e3, times[at] / times[0]);
    }
}
