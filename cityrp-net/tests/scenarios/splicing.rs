//! The server lists the first client's Batch entry by entry, and splices the next ones from shared parts.
//! Clients in the same position must not be able to tell.

use std::time::Duration;

use cityrp_net::harness::Harness;
use cityrp_net::{Audience, Entity, Player, Registry, ServerConfig, Value};
use fastrand::Rng;

fn play(seed: u64, split_bytes: usize) {
    let (mut registry, mut rng) = (Registry::new(), Rng::with_seed(seed));
    let names = ["a.seen", "b.public", "c.heard", "d.seen"];
    for (name, audience) in names.into_iter().zip([Audience::Pvs, Audience::Broadcast, Audience::Pas, Audience::Pvs]) {
        registry.var(name).auto().send(audience);
    }
    let mut city = Harness::with_config(registry, ServerConfig::default().split_bytes(split_bytes)).unwrap();
    city.record(true);
    let players: [Player; 3] = [(); 3].map(|()| city.join().unwrap());
    let mut entities: Vec<Entity> = (0..20).map(|_| city.server.spawn().unwrap()).collect();
    city.settle().unwrap();
    players.iter().for_each(|&player| drop(city.take_received(player)));

    let mut messages = 0;
    for _ in 0..100 {
        for _ in 0..rng.usize(..30) {
            let (at, name, in_range) = (rng.usize(..entities.len()), names[rng.usize(..names.len())], rng.bool());
            let (server, entity) = (&mut city.server, entities[at]);
            match rng.u8(..20) {
                0 => entities[at] = server.despawn(entity).and_then(|()| server.spawn()).unwrap(),
                1..3 => players.iter().for_each(|&player| server.set_visible(player, entity, in_range).unwrap()),
                3..5 => players.iter().for_each(|&player| server.set_audible(player, entity, in_range).unwrap()),
                5..7 => _ = server.clear(entity, name).unwrap(),
                7..9 => _ = server.set(entity, name, Value::from("x".repeat(rng.usize(..40)).as_str())).unwrap(),
                _ => _ = server.set(entity, name, Value::from(rng.i32(..))).unwrap(),
            }
        }
        city.tick(Duration::from_millis(15)).unwrap();
        let [listed, spliced, spliced_again] = players.map(|player| city.take_received(player));
        assert_eq!((&listed, &listed), (&spliced, &spliced_again), "seed {seed}, split at {split_bytes}");
        messages += listed.len();
    }
    assert!(messages > 50);
}

#[test]
fn clients_in_the_same_position_get_the_same_bytes() {
    for seed in 0..8 {
        [1, 60, 200, 16 << 10].into_iter().for_each(|split_bytes| play(seed, split_bytes));
    }
}
