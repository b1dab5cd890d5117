//! A game with a collection of each kind.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use cityrp_net::harness::Harness;
use cityrp_net::*;

pub const TICK: Duration = Duration::from_millis(15);

#[derive(Codec, Clone, Copy, Debug, Default, PartialEq)]
pub struct Stack {
    pub item: u16,
    pub count: u16,
}

#[derive(Codec, Clone, Copy, Debug, Default, PartialEq)]
pub struct Score {
    pub kills: u16,
    pub deaths: u16,
    pub ping: u8,
}

#[derive(NetVars)]
pub struct Chest {
    #[netvar(max_len = 2000, on_change)]
    pub stacks: Vec<Stack>,
    #[netvar(max_len = 3, each(bits = 5))]
    pub dials: Vec<u8>,
    #[netvar(on_change)]
    pub ammo: [u16; 32],
    #[netvar(max_len = 200, debounce = 1.0)]
    pub slow: Vec<Stack>,
}

#[derive(NetVars)]
#[netvars(scope = global)]
pub struct Match {
    #[netvar(max_len = 128, on_change)]
    pub scores: BTreeMap<u64, Score>,
    #[netvar(max_len = 100, each(max_len = 100, truncate), on_change)]
    pub log: VecDeque<String>,
}

pub fn stacks(count: u16) -> Vec<Stack> {
    (0..count).map(|item| Stack { item, count: 1 }).collect()
}

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    Chest::register(&mut registry);
    Match::register(&mut registry);
    registry.var("notes").on_change();
    registry
}

pub fn join(game: &mut Harness, features: Features) -> Player {
    let client = Client::with_config(game.server.schema().clone(), ClientConfig::default().features(features));
    game.join_with(client).unwrap()
}

/// A game with one client, and an entity that it has.
pub fn start(registry: Registry, features: Features) -> (Harness, Player, Entity) {
    let mut game = Harness::new(registry).unwrap();
    game.record(true);
    let (player, entity) = (join(&mut game, features), game.server.spawn().unwrap());
    game.settle().unwrap();
    (game, player, entity)
}

/// Runs a tick, and gives what it sent a client.
pub fn tick(game: &mut Harness, player: Player) -> Vec<Bytes> {
    game.take_received(player);
    game.tick(TICK).unwrap();
    game.take_received(player)
}

pub fn changes(game: &mut Harness, player: Player) -> Vec<Change> {
    let events = std::iter::from_fn(|| game.client_mut(player).poll_event());
    events.filter_map(|event| if let ClientEvent::Changed(change) = event { Some(change) } else { None }).collect()
}
