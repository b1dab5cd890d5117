//! Datagrams that are late, repeated, foreign, broken, forged or too large.

use std::time::Duration;

use cityrp_net::harness::Link;
use cityrp_net::wire::frame::datagram::{Ack, Receipt, tag_of};
use cityrp_net::{Client, ClientConfig, DatagramError, Features, Goodbye, GoodbyeReason, ServerConfig, Session};

use crate::town::{Pair, Town, bad_link, declare, millis};

#[test]
fn a_datagram_that_was_overtaken_is_neither_applied_nor_built_on() {
    let mut pair = Pair::new(ServerConfig::default());
    pair.server.set(pair.crate_, pair.vars.heading, 70).unwrap();
    let [seven, _, _, ten] = [7, 8, 9, 10].map(|step| pair.step_to(step));
    pair.client.receive_datagram(&ten, pair.now).unwrap();
    assert_eq!(pair.client.receive_datagram(&seven, pair.now), Err(DatagramError::Stale));
    assert_eq!(pair.client.receive_datagram(&ten, pair.now), Err(DatagramError::Duplicate));
    let copy = pair.client.entity(pair.crate_.index()).unwrap();
    assert_eq!((pair.step_seen(), pair.client.get(copy, pair.vars.heading).unwrap()), (Some(10), Some(70)));
    pair.deliver_ack();
    let eleven = pair.step_to(11);
    pair.client.receive_datagram(&eleven, pair.now).unwrap();
    assert_eq!((pair.step_seen(), pair.client.datagrams_dropped()), (Some(11), 2));
}

#[test]
fn a_late_datagram_does_not_undo_a_resync_or_reach_the_next_occupant() {
    let mut pair = Pair::new(ServerConfig::default());
    let old = pair.step_to(1);
    pair.client.request_resync(pair.client.entity(pair.crate_.index()).unwrap()).unwrap();
    pair.client.flush(pair.now);
    pair.server.set(pair.crate_, pair.vars.step, 2).unwrap();
    pair.flush();
    pair.client.receive_datagram(&old, pair.now).unwrap();
    assert_eq!(pair.step_seen(), Some(2));

    pair.settle();
    let old = pair.step_to(3);
    pair.server.despawn(pair.crate_).unwrap();
    pair.crate_ = pair.server.spawn_at(pair.crate_.index(), None).unwrap();
    pair.flush();
    pair.client.receive_datagram(&old, pair.now).unwrap();
    assert_eq!(pair.step_seen(), None);
}

#[test]
fn a_long_rest_or_a_high_count_confuses_nothing() {
    for first_count in [0, 250, 65_530, (1 << 32) - 5, (1 << 53) - 5] {
        let mut pair = Pair::new(ServerConfig::default().first_count(first_count));
        for (step, idle_flushes) in (1..).zip([0, 0, 0, 0, 0, 0, 200, 40_000, 70_000]) {
            for _ in 0..idle_flushes {
                pair.now += Duration::from_secs(60);
                assert!(pair.flush().is_empty());
            }
            let datagram = pair.step_to(step);
            pair.client.receive_datagram(&datagram, pair.now).unwrap();
            assert_eq!(pair.step_seen(), Some(step));
            pair.settle();
        }
    }
}

#[test]
fn values_of_any_size_converge() {
    for loss in [0.0, 0.05] {
        let mut town = Town::new(Features::ALL, bad_link(loss), 4);
        for round in 0..5 {
            for (&mover, bytes) in town.movers.iter().zip([1_000, 1_190, 20_000, 64_000]) {
                town.harness.server.set(mover, town.vars.cargo, round.to_string().repeat(bytes)).unwrap();
            }
            (0..round * 5 + 1).for_each(|_| town.tick(|_| {}));
        }
        town.harness.settle().unwrap();
        assert!(town.harness.is_mirror(town.player));
    }
}

#[test]
fn nothing_outlives_its_manifest() {
    let upheavals: [fn(&mut Pair); 3] = [
        |pair| pair.client.reconnect(),
        |pair| {
            let (mut registry, _) = declare();
            registry.var("another").uinteger(1).unreliable();
            pair.server.reload(registry.seal().unwrap()).unwrap();
        },
        |pair| {
            pair.server.change_world(Session::new(0, 1)).unwrap();
            pair.crate_ = pair.server.spawn_at(pair.crate_.index(), None).unwrap();
            pair.server.set(pair.crate_, pair.vars.step, 500).unwrap();
        },
    ];
    for upheave in upheavals {
        let mut pair = Pair::new(ServerConfig::default());
        let first = pair.step_to(499);
        pair.client.receive_datagram(&first, pair.now).unwrap();
        let (ack, unseen) = (pair.ack().unwrap(), pair.step_to(500));
        upheave(&mut pair);
        pair.settle();
        assert_eq!(pair.step_seen(), Some(500));
        assert_eq!(pair.client.receive_datagram(&unseen, pair.now), Err(DatagramError::Foreign));
        assert_eq!(pair.server.receive_datagram(pair.player, &ack, pair.now), Err(DatagramError::Foreign));
        let next = pair.step_to(501);
        pair.client.receive_datagram(&next, pair.now).unwrap();
        assert_eq!(pair.step_seen(), Some(501));
    }
}

#[test]
fn a_datagram_that_is_cut_short_is_counted_and_ends_nothing() {
    let mut pair = Pair::new(ServerConfig::default());
    let datagram = pair.step_to(1);
    (0..datagram.len()).for_each(|len| assert!(pair.client.receive_datagram(&datagram[..len], pair.now).is_err()));
    assert_eq!((pair.step_seen(), pair.client.datagrams_dropped()), (None, datagram.len() as u64));
    pair.client.receive_datagram(&datagram, pair.now).unwrap();

    let ack = pair.ack().unwrap();
    (0..ack.len()).for_each(|len| assert!(pair.server.receive_datagram(pair.player, &ack[..len], pair.now).is_err()));
    let connection = pair.server.connection(pair.player).unwrap();
    assert_eq!((connection.is_closed, connection.real_time.datagrams_dropped), (false, ack.len() as u64));
}

#[test]
fn acknowledging_what_was_never_sent_gains_nothing() {
    let mut pair = Pair::new(ServerConfig::default().first_count(100));
    let tag = tag_of(&pair.step_to(1)).unwrap();
    let receipt = |newest, window| Some(Receipt { newest, window, held_micros: 0 });
    for (messages, receipt) in
        [(99, None), (0, receipt(101, 1)), (0, receipt(100, 3)), (0, receipt(100, 0)), (0, receipt(5, 1))]
    {
        let forged = Ack { tag, messages, receipt, inputs: &[][..] }.write();
        assert_eq!(pair.server.receive_datagram(pair.player, &forged, pair.now), Err(DatagramError::NeverSent));
    }
    pair.settle();
    assert_eq!(pair.step_seen(), Some(1));
}

#[test]
fn state_and_inputs_go_reliably_while_no_datagram_gets_through() {
    let mut pair = Pair::new(ServerConfig::default());
    let mut last_input = 0;
    for step in 0..300 {
        pair.server.set(pair.crate_, pair.vars.step, step).unwrap();
        pair.client.send_input(pair.vars.stride, 1).unwrap();
        pair.ack();
        while let Some(input) = pair.server.poll_input(pair.player) {
            last_input = input.number();
        }
        pair.flush();
    }
    assert_eq!((pair.step_seen(), pair.client.last_applied_input()), (Some(299), last_input));
    assert!(last_input > 230);
    assert!(!pair.server.connection(pair.player).unwrap().real_time.uses_datagrams);

    for step in 300..400 {
        pair.server.set(pair.crate_, pair.vars.step, step).unwrap();
        pair.flush().iter().for_each(|datagram| pair.client.receive_datagram(datagram, pair.now).unwrap());
        pair.deliver_ack();
    }
    assert!(pair.server.connection(pair.player).unwrap().real_time.uses_datagrams);
    assert_eq!(pair.step_seen(), Some(399));
}

#[test]
fn a_backed_up_reliable_lane_holds_up_no_mover() {
    let mut town = Town::new(Features::ALL, Link::default().latency(millis(20)), 3);
    town.harness.server.set_backed_up(town.player, true).unwrap();
    for paint in 0..100 {
        town.harness.server.set(town.movers[0], town.vars.paint, paint).unwrap();
        town.tick(|_| {});
    }
    assert_eq!(town.step_seen(town.movers[0]), 99);
}

#[test]
fn a_goodbye_follows_the_last_unreliable_values() {
    let mut pair = Pair::new(ServerConfig::default());
    pair.step_to(1);
    pair.server.set(pair.crate_, pair.vars.heading, 2).unwrap();
    pair.server.close(pair.player, Goodbye::new(GoodbyeReason::Other, "bye")).unwrap();
    assert!(pair.flush().is_empty() && pair.client.is_closed());
    let copy = pair.client.entity(pair.crate_.index()).unwrap();
    assert_eq!((pair.step_seen(), pair.client.get(copy, pair.vars.heading).unwrap()), (Some(1), Some(2)));
}

#[test]
fn datagrams_are_offered_only_on_a_transport_that_has_them() {
    let mut pair = Pair::new(ServerConfig::default());
    assert!(pair.client.features().contains(Features::DATAGRAMS));
    pair.client = Client::with_config(declare().0.seal().unwrap(), ClientConfig::default().features(Features::ALL));
    pair.settle();
    pair.server.set(pair.crate_, pair.vars.step, 4).unwrap();
    assert!(pair.flush().is_empty());
    assert_eq!((pair.client.features(), pair.step_seen()), (Features::ALL.without(Features::DATAGRAMS), Some(4)));
}

#[test]
fn a_blackout_is_noticed_although_a_small_budget_sends_seldom() {
    let mut pair = Pair::new(ServerConfig::default().bytes_per_second(300));
    pair.server.set(pair.crate_, pair.vars.step, 1).unwrap();
    pair.settle();
    pair.server.set(pair.crate_, pair.vars.cargo, "x".repeat(900)).unwrap();
    (0..30 * 60).for_each(|_| _ = pair.flush());
    let seen = pair.client.entity(pair.crate_.index()).unwrap();
    assert_eq!(pair.client.get(seen, pair.vars.cargo).unwrap().map(|cargo| cargo.len()), Some(900));
}
