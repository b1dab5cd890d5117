//! Damaged messages, which both clients must take or refuse alike.

use std::collections::BTreeSet;

use cityrp_net::{Features, Lifecycle};
use cityrp_wire::frame::{self, Kind};
use cityrp_wire::limits;

use crate::host::Host;
use crate::random;
use crate::simulation::Game;
use crate::twins::{Call, Twins};

/// Gives the twins a message after `history`, and returns the fault that both name.
fn outcome(host: &Host, history: &[Call], message: &[u8], seed: u64) -> &'static str {
    outcome_under(Features::NONE, host, history, message, seed)
}

pub fn outcome_under(features: Features, host: &Host, history: &[Call], message: &[u8], seed: u64) -> &'static str {
    let label = format!("seed {seed}, after {} calls, {}", history.len(), hex::encode(message));
    let mut twins = Twins::offering(host, label, features);
    for call in history {
        twins.call(call);
        // Reports are read by the current manifest, so they cannot wait for the next.
        if matches!(call, Call::Receive(_)) {
            twins.compare_output();
        }
    }
    let fault = twins.receive(message);
    twins.compare_output();
    twins.compare_state();
    fault.unwrap_or("taken")
}

/// The calls of a short game, and the positions of its messages among them.
fn short_game(host: &Host, seed: u64) -> (Vec<Call>, Vec<(usize, Vec<u8>)>) {
    let mut game = Game::new(host, [Lifecycle::Managed, Lifecycle::External][seed as usize % 2], seed);
    (0..120).for_each(|_| game.step());
    let message =
        |(at, call): (usize, &Call)| if let Call::Receive(bytes) = call { Some((at, bytes.clone())) } else { None };
    let messages = game.history.iter().enumerate().filter_map(message).collect();
    (game.history, messages)
}

#[test]
fn damaged_messages_have_the_same_outcome() {
    let (host, mut outcomes) = (Host::new(), BTreeSet::new());
    for seed in 0..12 {
        let (mut rng, (history, messages)) = (fastrand::Rng::with_seed(seed), short_game(&host, seed));
        for (at, message) in messages {
            let is_manifest = Kind::of(&message) == Some(Kind::Manifest);
            for _ in 0..if is_manifest { 40 } else { 6 } {
                let mut damaged = message.clone();
                random::damage(&mut rng, &mut damaged);
                // Sometimes it comes after the sound one, so that a manifest is a reload.
                outcomes.insert(outcome(&host, &history[..at + rng.usize(..2)], &damaged, seed));
            }
        }
    }
    let expected = "taken ended_early trailing_data too_long out_of_range unknown_kind unknown_var unknown_codec \
        wrong_scope wrong_role bad_codec bad_manifest unsupported_version not_utf8";
    let missing: Vec<_> = expected.split(' ').filter(|name| !outcomes.contains(name)).collect();
    assert!(missing.is_empty(), "the damage never caused {missing:?}");
}

#[test]
fn a_message_or_a_manifest_that_is_cut_short_has_the_same_fault() {
    let (host, mut cuts) = (Host::new(), 0);
    for seed in 0..2 {
        let (history, messages) = short_game(&host, seed);
        for (at, message) in messages {
            for length in 0..message.len().min(40) {
                cuts += usize::from(outcome(&host, &history[..at], &message[..length], seed) == "ended_early");
            }
            let is_manifest = Kind::of(&message) == Some(Kind::Manifest);
            for length in (3..message.len()).filter(|_| is_manifest) {
                frame::manifest_parts(&message[3..length], limits::MESSAGE_BYTES, |cut| {
                    assert_ne!(outcome(&host, &history[..at], &cut, seed), "taken");
                });
            }
        }
    }
    assert!(cuts > 40, "only {cuts} cuts");
}

#[test]
fn the_limits_on_size_are_the_same() {
    let host = Host::new();
    let (history, _) = short_game(&host, 0);
    let oversized_batch = vec![7; limits::MESSAGE_BYTES + 1];
    assert_eq!(outcome(&host, &[], &oversized_batch, 0), "taken");
    assert_eq!(outcome(&host, &history, &oversized_batch, 0), "too_long");

    let mut twins = Twins::new(&host, "a manifest with no end".into());
    let part = [&[0x02, 0x00, 0x80][..], &[0; 0x8000]].concat();
    (0..limits::MANIFEST_BYTES / 0x8000).for_each(|_| assert_eq!(twins.receive(&part), None));
    assert_eq!(twins.receive(&[0x02, 0x01, 0x00, 0x00]), Some("too_long"));
}
