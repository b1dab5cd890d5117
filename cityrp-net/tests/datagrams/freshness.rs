//! How old a mover is on a bad link. `--nocapture` prints the manual's table.

use std::collections::VecDeque;
use std::time::Duration;

use cityrp_net::Features;

use crate::town::{Town, bad_link, millis};

const MOVERS: usize = 200;

/// The median and the 99th percentile, over 30 seconds in which an entity spawns on every tick.
fn ages(features: Features, loss: f64) -> [Duration; 2] {
    let mut town = Town::new(features, bad_link(loss), MOVERS);
    let (mut set_at, mut ages, mut passers) = (vec![town.harness.now()], Vec::new(), VecDeque::new());
    for _ in 0..1800 {
        let passer = town.harness.server.spawn().unwrap();
        town.harness.server.set(passer, town.vars.step, 1).unwrap();
        passers.push_back(passer);
        if passers.len() > 60 {
            town.harness.server.despawn(passers.pop_front().unwrap()).unwrap();
        }
        let mut turn = town.ticks as usize * 16;
        town.tick(|town| {
            set_at.resize(town.ticks as usize + 1, town.harness.server.tick().time());
            turn += 1;
            let mover = town.movers[turn * 7 % MOVERS];
            ages.push(town.harness.now() - set_at[town.step_seen(mover) as usize]);
        });
    }
    ages.sort();
    let ages = [ages[ages.len() / 2], ages[ages.len() * 99 / 100]];
    println!("{features} at {loss} loss: median {:.0?}, 99th percentile {:.0?}", ages[0], ages[1]);
    ages
}

#[test]
fn a_mover_stays_fresh_under_loss() {
    assert!(ages(Features::ALL, 0.05)[1] <= millis(110));
    assert!(ages(Features::ALL, 0.10)[1] <= millis(130));
}

#[test]
fn on_the_reliable_lane_it_waits_for_every_resend() {
    assert!(ages(Features::TICKS, 0.05)[1] > millis(300));
    assert!(ages(Features::TICKS, 0.10)[1] > millis(300));
}

#[test]
fn both_ends_know_the_round_trip() {
    let mut town = Town::new(Features::ALL, bad_link(0.05), 5);
    (0..200).for_each(|_| town.tick(|_| {}));
    let of_server = town.harness.server.connection(town.player).unwrap().real_time.round_trip;
    for round_trip in [of_server, town.harness.client(town.player).round_trip()] {
        assert!((millis(98)..millis(125)).contains(&round_trip.unwrap()), "{round_trip:?}");
    }
}
