//! Replication, one behaviour at a time.

mod audiences;
mod bad_input;
mod claims;
mod debounce;
mod events;
mod external;
mod joining;
mod splicing;
mod typed;
mod values;

use std::time::Duration;

use cityrp_net::harness::{Harness, Op};
use cityrp_net::*;

const TICK: Duration = Duration::from_millis(15);

fn harness(declare: impl FnOnce(&mut Registry)) -> Harness {
    harness_with(ServerConfig::default(), declare)
}

fn harness_with(config: ServerConfig, declare: impl FnOnce(&mut Registry)) -> Harness {
    let mut registry = Registry::new();
    declare(&mut registry);
    let mut harness = Harness::with_config(registry, config).unwrap();
    harness.record(true);
    harness
}

fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn set(harness: &mut Harness, target: impl Target<marker::Unchecked>, name: &str, value: impl Into<Value>) -> Outcome {
    harness.server.set(target, name, value.into()).unwrap()
}

/// A var as a player's client reads it, on the client's own entity at that index.
fn seen(harness: &Harness, viewer: Player, entity: impl Into<Entity>, name: &str) -> Value {
    let client = harness.client(viewer);
    client.get(client.entity(entity.into().index()).unwrap(), name).unwrap().unwrap_or_default()
}

fn audience(harness: &mut Harness, entity: Entity, var: &str, players: &[Player]) {
    let slots = players.iter().map(|player| player.index()).collect();
    harness.apply(&Op::Audience { entity: Some(entity.index()), var: var.into(), slots }).unwrap();
}

fn events(harness: &mut Harness, player: Player) -> Vec<ClientEvent> {
    std::iter::from_fn(|| harness.client_mut(player).poll_event()).collect()
}

fn server_events(server: &mut Server) -> Vec<ServerEvent> {
    std::iter::from_fn(|| server.poll_event()).collect()
}

/// The new value of each change since the last call.
fn changes(harness: &mut Harness, player: Player) -> Vec<Value> {
    let new_value = |event| if let ClientEvent::Changed(change) = event { Some(change.new_value()) } else { None };
    events(harness, player).into_iter().filter_map(new_value).collect()
}

fn ints<const N: usize>(numbers: [i32; N]) -> [Value; N] {
    numbers.map(Value::from)
}

fn assert_silent(harness: &mut Harness) {
    let traffic = |harness: &Harness| -> Vec<_> {
        let links = harness.server.players().map(|player| harness.server.connection(player).unwrap());
        links.map(|link| (link.bytes_sent, link.bytes_received)).collect()
    };
    let before = traffic(harness);
    (0..20).for_each(|_| harness.tick(millis(500)).unwrap());
    assert_eq!(traffic(harness), before);
}
