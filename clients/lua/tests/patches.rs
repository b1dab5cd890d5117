//! The two clients under the feature `patches`.

use std::collections::BTreeSet;

use cityrp_cli::json;
use cityrp_net::{Features, Lifecycle};
use cityrp_wire::frame::Kind;

use crate::host::Host;
use crate::mutation::outcome_under;
use crate::random;
use crate::simulation::Game;
use crate::twins::Call;

fn play(host: &Host, seed: u64, steps: usize) -> Game<'_> {
    let lifecycle = [Lifecycle::Managed, Lifecycle::External][seed as usize % 2];
    let mut game = Game::offering(host, lifecycle, seed, Features::PATCHES);
    for _ in 0..steps {
        game.step();
        game.edit_on_server();
    }
    game
}

/// Each with its position.
fn patches(history: &[Call]) -> impl Iterator<Item = (usize, &Vec<u8>)> {
    history.iter().enumerate().filter_map(|(at, call)| match call {
        Call::Receive(message) if Kind::of(message) == Some(Kind::Patch) => Some((at, message)),
        _ => None,
    })
}

#[test]
fn the_clients_agree_on_games_full_of_edits() {
    let (host, mut count) = (Host::new(), 0);
    for seed in 0..6 {
        let mut game = play(&host, seed, 250);
        game.settle();
        assert_eq!(json::vars(&game.twins.rust, None), json::vars(&game.server, None), "seed {seed}");
        count += patches(&game.history).count();
    }
    assert!(count > 100, "only {count} messages of patches");
}

#[test]
fn damaged_patches_have_the_same_outcome() {
    let (host, mut outcomes) = (Host::new(), BTreeSet::new());
    for seed in 0..8 {
        let (mut rng, history) = (fastrand::Rng::with_seed(seed), play(&host, seed, 100).history);
        for (at, message) in patches(&history).take(3) {
            for _ in 0..15 {
                let mut damaged = message.clone();
                random::damage(&mut rng, &mut damaged);
                outcomes.insert(outcome_under(Features::PATCHES, &host, &history[..at], &damaged, seed));
            }
        }
    }
    let missing: Vec<_> = ["taken", "no_base", "bad_index"].into_iter().filter(|it| !outcomes.contains(it)).collect();
    assert!(missing.is_empty(), "the damage never caused {missing:?}");
}
