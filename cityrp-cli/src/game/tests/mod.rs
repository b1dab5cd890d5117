//! The game with real clients, in memory.

mod page;
mod rules;

use std::time::Duration;

use cityrp_net::harness::Harness;
use cityrp_net::marker::OnEntity;
use cityrp_net::{Client, ClientConfig, ClientEvent, Entity, Features, NetVars, Player, ServerConfig};

use super::motion::{Controls, Pace, Point, distance};
use super::vars::{Body, Citizen, registry};
use super::{Game, TICKS_PER_SECOND, grid};

struct Town {
    harness: Harness,
    game: Game,
}

impl Town {
    fn new() -> Self {
        let config = ServerConfig::default().inputs_per_second(TICKS_PER_SECOND);
        let mut harness = Harness::with_config(registry(), config).unwrap();
        Self { game: Game::new(&mut harness.server).unwrap(), harness }
    }

    fn join(&mut self, token: u8) -> Player {
        let player = self.game.join(&mut self.harness.server, &[token; 16]).unwrap();
        let config = ClientConfig::default().features(Features::ALL);
        self.harness.seat(player, Client::with_config(registry().seal().unwrap(), config)).unwrap();
        self.run(3);
        player
    }

    fn run(&mut self, ticks: u32) {
        for _ in 0..ticks {
            self.game.tick(&mut self.harness.server).unwrap();
            self.harness.tick(Duration::from_secs(1) / TICKS_PER_SECOND).unwrap();
        }
    }

    fn go(&mut self, player: Player, heading: u16, ticks: u32) {
        for _ in 0..ticks {
            let controls = Controls { heading, pace: Pace::Ahead };
            self.harness.client_mut(player).send_input(Citizen::CONTROLS, controls).unwrap();
            self.run(1);
        }
        self.run(4);
    }

    fn at(&self, entity: impl Into<Entity>) -> Point {
        Body::get_at(&self.harness.server, entity.into()).unwrap()
    }

    fn put(&mut self, player: Player, at: Point) {
        grid::place_player(&mut self.harness.server, player, Body { at, ..Body::default() }).unwrap();
        self.run(3);
    }

    /// The server's entity of this kind that is nearest to a player, among those that `place` gives a place.
    fn nearest<T: NetVars<On = OnEntity>>(&self, player: Player, place: impl Fn(Entity) -> Option<Point>) -> Entity {
        let placed = self.harness.server.entities_of::<T>().filter_map(|entity| Some((entity, place(entity)?)));
        placed.min_by_key(|&(_, at)| distance(at, self.at(player)) as u32).unwrap().0
    }

    fn answers(&mut self, player: Player) -> Vec<cityrp_net::Answer> {
        self.run(3);
        let events = std::iter::from_fn(|| self.harness.client_mut(player).poll_event());
        events.filter_map(|event| if let ClientEvent::Answered(answer) = event { Some(answer) } else { None }).collect()
    }
}
