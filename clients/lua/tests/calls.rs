//! The two clients under the feature `calls`.

use std::collections::BTreeSet;

use cityrp_net::{Features, Lifecycle};
use cityrp_wire::frame::Kind;

use crate::host::Host;
use crate::mutation::outcome_under;
use crate::random;
use crate::simulation::Game;
use crate::twins::Call;

fn play(host: &Host, seed: u64, steps: usize) -> Game<'_> {
    let mut game =
        Game::offering(host, [Lifecycle::Managed, Lifecycle::External][seed as usize % 2], seed, Features::CALLS);
    for _ in 0..steps {
        game.step();
        game.use_calls();
    }
    game
}

fn is_answer(call: &Call) -> bool {
    matches!(call, Call::Receive(message) if Kind::of(message) == Some(Kind::Answer))
}

#[test]
fn the_clients_agree_on_games_full_of_calls() {
    let (host, mut types) = (Host::new(), BTreeSet::new());
    for seed in 0..6 {
        let mut game = play(&host, seed, 400);
        game.settle();
        for call in game.history.iter().filter(|call| is_answer(call)) {
            if let Call::Receive(message) = call {
                types.insert(message[0] >> 4 & 7);
            }
        }
    }
    assert!(types.is_superset(&[0, 1, 2, 3, 5].into()), "the answers had only the types {types:?}");
}

#[test]
fn damaged_answers_have_the_same_outcome() {
    let (host, mut outcomes) = (Host::new(), BTreeSet::new());
    for seed in 0..4 {
        let (mut rng, history) = (fastrand::Rng::with_seed(seed), play(&host, seed, 150).history);
        for (at, call) in history.iter().enumerate().filter(|(_, call)| is_answer(call)).take(4) {
            let Call::Receive(message) = call else { continue };
            for _ in 0..15 {
                let mut damaged = message.clone();
                random::damage(&mut rng, &mut damaged);
                outcomes.insert(outcome_under(Features::CALLS, &host, &history[..at], &damaged, seed));
            }
        }
    }
    assert!(outcomes.contains("taken") && outcomes.len() > 4, "the damage caused only {outcomes:?}");
}
