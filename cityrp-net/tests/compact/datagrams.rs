//! Differences on the unreliable lane.

use std::time::Duration;

use cityrp_net::harness::{Delivery, Link, Packet};
use cityrp_net::*;

use super::town::*;

fn slow_link() -> Link {
    Link::default().latency(Duration::from_millis(50))
}

fn a_joiners_packets() -> Vec<Packet> {
    let mut town = Town::on_link(slow_link(), 20, (stepped(), Audience::Broadcast), LANE);
    town.harness.record(true);
    let player = join(&mut town.harness, LANE | Features::COMPACT);
    town.drive(100);
    town.harness.take_packets(player)
}

/// For what another client was sent.
fn listener() -> Client {
    let mut client = Client::with_config(Schema::default(), ClientConfig::default().features(Features::ALL));
    client.set_has_datagrams(true);
    client
}

#[test]
fn ten_seconds_of_smooth_motion_take_less_than_45_percent_of_whole_values_on_the_reliable_lane() {
    let mut percents = Vec::new();
    for link in [Link::default(), slow_link().loss(0.05)] {
        for codec in [stepped(), Descriptor::Vector] {
            let mut town = Town::on_link(link, 30, (codec, Audience::Broadcast), Features::NONE);
            percents.push(town.percent(|town| town.drive(TEN_SECONDS)));
        }
    }
    assert!(percents.iter().all(|&percent| percent < 45), "{percents:?}");
}

#[test]
fn no_game_takes_more_at_any_time_however_short_still_or_random() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (cars, one_in) in [(1, 1), (1, 20), (3, 2), (20, 1), (40, 300)] {
        for name in ["noise", "odometer"] {
            let mut town = Town::on_link(slow_link(), cars, (stepped(), Audience::Broadcast), LANE);
            let before = [town.compact, town.plain].map(|player| town.sent(player));
            for _ in 0..100 {
                town.stir(name, one_in, &mut rng);
                let (compact, plain) = (town.sent(town.compact) - before[0], town.sent(town.plain) - before[1]);
                assert!(compact <= plain, "{compact} for {plain}: {cars} cars, {name}, tick {}", town.ticks);
            }
        }
    }
}

#[test]
fn an_owners_vars_go_as_differences_and_teach_no_code() {
    let mut town = Town::on_link(slow_link(), 20, (stepped(), Audience::Owner), LANE);
    town.harness.record(true);
    let (owner, cars) = (join(&mut town.harness, LANE | Features::COMPACT), town.cars.clone());
    let [compact, plain] = [owner, town.plain].map(|player| {
        cars.iter().for_each(|&car| town.harness.server.set_owner(car, Some(player)).unwrap());
        let before = town.sent(player);
        town.drive(100);
        town.sent(player) - before
    });
    assert!(2 * compact < plain, "{compact} for {plain}");
    assert!(!town.harness.take_received(owner).iter().any(|message| is_codebook(message)));
}

#[test]
fn a_codebook_is_used_only_once_it_is_acknowledged() {
    let mut town = Town::on_link(slow_link(), 20, (stepped(), Audience::Broadcast), LANE);
    town.harness.record(true);
    town.harness.set_link(None, slow_link().loss(0.2));
    let player = join(&mut town.harness, LANE | Features::COMPACT);
    town.drive(TEN_SECONDS);
    let mut client = listener();
    let (mut codebooks, mut uses) = (0, 0);
    for packet in town.harness.take_packets(player) {
        if packet.delivery == Delivery::Reliable {
            codebooks += usize::from(is_codebook(&packet.bytes));
            client.receive(&packet.bytes).unwrap();
        } else if packet.delivery == Delivery::Datagram {
            let mut notes = Vec::new();
            client.inspect_datagram(&packet.bytes, Some(&mut notes));
            uses += notes.iter().filter(|note| (note.name, note.number) == ("has codebook", 1)).count();
            // The reliable lane is held up by loss, and datagrams are not.
            assert_eq!(client.receive_datagram(&packet.bytes, packet.time), Ok(()));
        }
    }
    assert!(codebooks >= 3 && uses >= 50, "{codebooks} codebooks, used by {uses} datagrams");
}

/// Its basis is ahead of the client's, so reading it moves on what later differences build on.
#[test]
fn a_datagram_that_is_inspected_or_refused_leaves_no_trace() {
    let [mut client, mut twin] = [listener(), listener()];
    let (packets, mut malformed) = (a_joiners_packets(), 0);
    for (at, packet) in packets.iter().enumerate() {
        if packet.delivery == Delivery::Reliable {
            [&mut client, &mut twin].into_iter().for_each(|client| client.receive(&packet.bytes).unwrap());
            continue;
        }
        for later in packets[at..].iter().filter(|later| later.delivery == Delivery::Datagram).take(4) {
            let refusal = client.receive_datagram(&later.bytes[..later.bytes.len() - 1], packet.time).unwrap_err();
            malformed += usize::from(matches!(refusal, DatagramError::Malformed(_)));
            client.inspect_datagram(&later.bytes, None);
        }
        let [got, expected] = [&mut client, &mut twin].map(|client| {
            let values = client.inspect_datagram(&packet.bytes, None).values.into_owned();
            (values, client.receive_datagram(&packet.bytes, packet.time))
        });
        assert_eq!((got, Ok(())), (expected.clone(), expected.1));
    }
    assert!(malformed > 100, "{malformed}");
}

#[test]
fn a_flood_of_malformed_datagrams_has_older_ones_dropped_and_not_replayed_without_end() {
    let (packets, mut client) = (a_joiners_packets(), listener());
    let datagrams: Vec<_> = packets.iter().filter(|packet| packet.delivery == Delivery::Datagram).collect();
    let [.., older, newer] = datagrams[..datagrams.len() - 10] else { panic!("too few datagrams") };
    for packet in packets.iter().take_while(|packet| packet.bytes != older.bytes) {
        match packet.delivery {
            Delivery::Reliable => client.receive(&packet.bytes).unwrap(),
            _ => client.receive_datagram(&packet.bytes, packet.time).unwrap(),
        }
    }
    for _ in 0..17 {
        let refusal = client.receive_datagram(&newer.bytes[..newer.bytes.len() - 1], newer.time);
        assert!(matches!(refusal, Err(DatagramError::Malformed(_))), "{refusal:?}");
    }
    assert_eq!(client.receive_datagram(&older.bytes, older.time), Err(DatagramError::Stale));
    assert_eq!(client.receive_datagram(&newer.bytes, newer.time), Ok(()));
}

/// Neither receipts nor the history reach as far back as the last datagram that was acknowledged.
#[test]
fn differences_go_on_after_a_blackout_of_any_length() {
    for ticks in [3, 19, 30, 70, 140] {
        let mut town = Town::on_link(slow_link(), 8, (stepped(), Audience::Broadcast), LANE);
        town.drive(20);
        town.harness.set_link(Some(town.compact), slow_link().loss(1.0).resend_time(Duration::ZERO));
        town.drive(ticks);
        town.harness.set_link(Some(town.compact), slow_link());
        town.drive(60);
        let percent = town.percent(|town| town.drive(20));
        assert!(percent <= 45, "{percent}% after {ticks} ticks");
    }
}

#[test]
fn a_client_out_of_range_gets_exact_values_and_then_differences_again() {
    let mut town = Town::on_link(slow_link().loss(0.1), 8, (stepped(), Audience::Pvs), LANE);
    for away_ticks in [40, 5, 40] {
        for (is_visible, ticks) in [(false, away_ticks), (true, 40)] {
            town.cars.iter().for_each(|&car| town.harness.server.set_visible(town.compact, car, is_visible).unwrap());
            town.drive(ticks);
        }
        let percent = town.percent(|town| town.drive(20));
        assert!(percent <= 45, "{percent}%");
    }
}
