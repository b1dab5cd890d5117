//! Priorities within a client's bytes, and backing off.

use std::collections::VecDeque;
use std::time::Duration;

use cityrp_net::harness::Link;
use cityrp_net::{Features, Host, Query, ServerConfig, Viewpoint};

use crate::town::{Pair, TICK, Town, bad_link, millis};

const PLAIN: Features = Features::ALL.without(Features::COMPACT);

/// By both lanes.
fn bytes_sent(town: &Town) -> u64 {
    let connection = town.harness.server.connection(town.player).unwrap();
    connection.bytes_sent + connection.real_time.bytes_sent
}

fn bytes_in_a_second(town: &mut Town) -> u64 {
    let before = bytes_sent(town);
    (0..60).for_each(|_| town.tick(|_| {}));
    bytes_sent(town) - before
}

#[test]
fn a_quarter_of_the_bytes_goes_first_to_what_is_near() {
    for features in [PLAIN, Features::ALL] {
        let mut town = Town::new(features, bad_link(0.05), 200);
        town.harness.server.set_viewpoint(town.player, Some(Viewpoint::new([0.0, 0.0], 200.0))).unwrap();
        for (&mover, distance) in town.movers.iter().zip(0u8..) {
            town.harness.server.set_position(mover, Some([f32::from(distance), 0.0])).unwrap();
        }
        (0..5).for_each(|_| _ = bytes_in_a_second(&mut town));
        let budget = bytes_in_a_second(&mut town) / 4;
        town.harness.server.set_bytes_per_second(town.player, budget as usize).unwrap();

        let (mut totals, mut ages, mut oldest) = (vec![bytes_sent(&town)], [0; 2], 0);
        for _ in 0..1200 {
            let passer = town.harness.server.spawn().unwrap();
            town.harness.server.set(passer, town.vars.paint, 1).unwrap();
            town.tick(|_| {});
            totals.push(bytes_sent(&town));
            for (at, &mover) in town.movers.iter().enumerate() {
                let age = town.ticks - town.step_seen(mover);
                ages[0] += if at < 50 { age } else { 0 };
                ages[1] += if at >= 150 { age } else { 0 };
                oldest = oldest.max(age);
            }
        }
        let busiest = totals.windows(62).map(|second| second[61] - second[0]).max().unwrap();
        let [near, far] = ages.map(|sum| TICK * sum / (50 * 1200));
        println!(
            "{features}: budget {budget}, busiest second {busiest}, near {near:.0?}, far {far:.0?}, {oldest} ticks"
        );
        assert!(busiest <= budget + 1200);
        assert!(totals[1200] - totals[0] >= 17 * budget, "it leaves its budget unused");
        assert!(near * 5 / 4 < far);
        assert!(oldest < 90);
        town.harness.settle().unwrap();
        assert!(town.harness.is_mirror(town.player));
    }
}

#[test]
fn a_sign_gets_through_cars_that_fill_the_budget() {
    let mut town = Town::new(PLAIN, bad_link(0.05), 100);
    let post = town.harness.server.spawn().unwrap();
    town.harness.settle().unwrap();
    town.harness.server.set_bytes_per_second(town.player, 16_000).unwrap();
    bytes_in_a_second(&mut town);
    town.harness.server.set(post, town.vars.sign, 9).unwrap();
    let ticks = (1..2000).find(|_| {
        town.tick(|_| {});
        let client = town.harness.client(town.player);
        client.get(client.entity(post.index()).unwrap(), town.vars.sign).unwrap() == Some(9)
    });
    // A car's turn comes about every fourth tick, and the sign has a hundredth of its priority.
    assert!(ticks.is_some_and(|ticks| (100..600).contains(&ticks)), "{ticks:?}");
}

#[test]
fn the_host_scales_a_priority_but_cannot_starve_an_entity() {
    struct Favour(u32);
    impl Host for Favour {
        fn priority(&mut self, query: &Query<'_>) -> f32 {
            [8.0, 0.0, f32::NAN, -1.0].get((query.subject().unwrap().index() - self.0) as usize).copied().unwrap_or(1.0)
        }
    }
    let mut town = Town::new(PLAIN, Link::default(), 20);
    town.harness.server.set_bytes_per_second(town.player, 1800).unwrap();
    let (mut host, mut updates, mut last) = (Favour(town.movers[0].index()), [0; 5], [0; 5]);
    for tick in 1..8000 {
        town.movers.iter().for_each(|&mover| _ = town.harness.server.set(mover, town.vars.step, tick).unwrap());
        town.harness.tick_with(TICK, &mut host).unwrap();
        for at in 0..5 {
            updates[at] += u32::from(std::mem::replace(&mut last[at], town.step_seen(town.movers[at])) != last[at]);
        }
    }
    assert!(updates[0] > 2 * updates[4] && updates.iter().all(|&count| count > 0), "{updates:?}");
}

#[test]
fn heavy_loss_lowers_the_rate_until_it_passes() {
    let mut town = Town::new(PLAIN, bad_link(0.05), 200);
    let wanted = bytes_in_a_second(&mut town);
    town.harness.set_link(Some(town.player), bad_link(0.5));
    (0..5).for_each(|_| _ = bytes_in_a_second(&mut town));
    assert!(bytes_in_a_second(&mut town) < wanted / 3);
    town.harness.set_link(Some(town.player), bad_link(0.05));
    (0..8).for_each(|_| _ = bytes_in_a_second(&mut town));
    assert!(bytes_in_a_second(&mut town) > wanted * 9 / 10);
}

#[test]
fn a_narrow_link_with_a_deep_queue_is_not_kept_full() {
    const LINK_BYTES_PER_SECOND: u32 = 30_000;
    let mut pair = Pair::new(ServerConfig::default().features(PLAIN));
    let movers: Vec<_> = (0..200).map(|_| pair.server.spawn().unwrap()).collect();
    pair.settle();
    let (mut queue, mut free_at, mut waits) = (VecDeque::new(), Duration::ZERO, Vec::new());
    for tick in 0..3600 {
        movers.iter().for_each(|&mover| _ = pair.server.set(mover, pair.vars.step, tick).unwrap());
        for datagram in pair.flush() {
            free_at = free_at.max(pair.now) + Duration::from_secs(datagram.len() as u64) / LINK_BYTES_PER_SECOND;
            queue.push_back((free_at + millis(50), datagram));
        }
        waits.push(free_at.saturating_sub(pair.now));
        while queue.front().is_some_and(|(arrival, _)| *arrival <= pair.now) {
            pair.client.receive_datagram(&queue.pop_front().unwrap().1, pair.now).unwrap();
        }
        pair.deliver_ack();
    }
    let longest = waits[600..].iter().max().unwrap();
    let sent = pair.server.connection(pair.player).unwrap().real_time.bytes_sent;
    println!("longest wait {longest:?}, {} bytes a second", sent / 60);
    assert!(*longest < millis(400));
    assert!(sent / 60 > u64::from(LINK_BYTES_PER_SECOND) / 2);
}

#[test]
fn what_a_pause_saves_up_does_not_show_whether_a_secret_changed_in_it() {
    let [at_rest, in_motion] = [0, 1].map(|speed| {
        let mut town = Town::new(PLAIN, Link::default(), 200);
        let spy = town.harness.server.spawn().unwrap();
        town.harness.server.set_hidden(spy, true).unwrap();
        town.harness.server.set_bytes_per_second(town.player, 10_000).unwrap();
        town.harness.settle().unwrap();
        for tick in 0..30 {
            town.harness.server.set(spy, town.vars.step, speed * tick).unwrap();
            town.harness.tick(TICK).unwrap();
        }
        town.tick(|_| {});
        bytes_sent(&town)
    });
    assert_eq!(at_rest, in_motion);
}
