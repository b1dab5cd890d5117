//! Random games against a plain model. `CITYRP_SEEDS` says how many, and `CITYRP_FIRST_SEED` from which.

mod bags;
mod calls;
mod checks;
mod display;
mod existence;
mod game;
mod model;
mod seeds;
mod setup;
mod traffic;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arbitrary::Unstructured;
use cityrp_net::harness::{Delivery, Packet};
use game::{Game, Mode};
use seeds::for_each_seed;
use traffic::{Traffic, Variant};

#[test]
fn every_client_ends_with_what_is_due_to_it_and_no_secret() {
    for_each_seed(400, game::play_against_the_model);
}

#[test]
fn a_stranger_gets_the_same_bytes_whatever_the_secrets_and_hidden_entities_are() {
    for_each_seed(150, |bytes| {
        let received = |tampers| {
            let mut u = Unstructured::new(bytes);
            let mut game = Game::new(&mut u, Mode::Stranger { tampers });
            while !u.is_empty() {
                game.step(&mut u).unwrap();
            }
            game.finish_with_stranger()
        };
        let (honest, tampered) = (received(false), received(true));
        assert!(!honest.is_empty());
        assert_eq!(honest.len(), tampered.len());
        honest.iter().zip(&tampered).for_each(|(honest, tampered)| assert_eq!(honest, tampered));
    });
}

fn seed_of(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(*bytes.first_chunk().unwrap())
}

#[test]
fn with_compact_each_client_shows_the_same_after_every_tick_and_has_been_sent_no_more() {
    for_each_seed(24, |bytes| {
        let [compact, plain] =
            [Variant::Honest, Variant::Plain].map(|variant| Traffic::play(seed_of(bytes), variant, Traffic::sightings));
        for (tick, (compact, plain)) in compact.iter().zip(&plain).enumerate() {
            for ((shown, bytes), (due, plain_bytes)) in compact.iter().zip(plain) {
                assert_eq!(shown, due, "tick {tick}");
                assert!(bytes <= plain_bytes, "{bytes} bytes for {plain_bytes} by tick {tick}");
            }
        }
    });
}

#[test]
fn a_strangers_differences_and_codebooks_are_the_same_whatever_the_secrets_are() {
    static TAUGHT_ON_A_LANE: AtomicUsize = AtomicUsize::new(0);
    for_each_seed(24, |bytes| {
        let [honest, tampered] = [Variant::Honest, Variant::Tampered]
            .map(|variant| Traffic::play(seed_of(bytes), variant, Traffic::received_by_stranger));
        for (tick, (honest, tampered)) in honest.iter().zip(&tampered).enumerate() {
            assert_eq!(honest, tampered, "tick {tick}");
        }
        let packets = honest.concat();
        let is_codebook = |it: &Packet| it.delivery == Delivery::Reliable && it.bytes[0] & 0x7f == 0x7e;
        let has_both = packets.iter().any(is_codebook) && packets.iter().any(|it| it.delivery == Delivery::Datagram);
        TAUGHT_ON_A_LANE.fetch_add(has_both.into(), Relaxed);
    });
    assert!(TAUGHT_ON_A_LANE.load(Relaxed) != 0);
}
