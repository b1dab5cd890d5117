//! Random games against a plain model. `CITYRP_SEEDS` says how many, and `CITYRP_FIRST_SEED` from which.

mod bags;
mod calls;
mod checks;
mod display;
mod existence;
mod game;
mod model;
mod setup;

use std::panic::catch_unwind;

use arbitrary::Unstructured;
use game::{Game, Mode};

fn for_each_seed(default_count: u64, test: fn(&[u8])) {
    let setting = |name, default| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    let first_seed = setting("CITYRP_FIRST_SEED", 0);
    let end = first_seed + setting("CITYRP_SEEDS", default_count);
    let run = |seed| {
        let mut bytes = vec![0; 1800];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        assert!(catch_unwind(|| test(&bytes)).is_ok(), "seed {seed}");
    };
    let threads = std::thread::available_parallelism().unwrap().get();
    std::thread::scope(|scope| {
        (first_seed..first_seed + threads as u64)
            .for_each(|first| _ = scope.spawn(move || (first..end).step_by(threads).for_each(run)));
    });
}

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
