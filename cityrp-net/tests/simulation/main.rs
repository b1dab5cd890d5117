//! Random games against a plain model. `CITYRP_SEEDS=100000` runs more of them than the default.

mod checks;
mod game;
mod model;

use std::panic::catch_unwind;

use arbitrary::Unstructured;
use game::{Game, Mode};

fn for_each_seed(default_count: u64, test: fn(&[u8])) {
    let count = std::env::var("CITYRP_SEEDS").map_or(default_count, |count| count.parse().unwrap());
    let run = |seed| {
        let mut bytes = vec![0; 1200];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        assert!(catch_unwind(|| test(&bytes)).is_ok(), "seed {seed}");
    };
    let threads = std::thread::available_parallelism().unwrap().get();
    std::thread::scope(|scope| {
        (0..threads as u64).for_each(|first| _ = scope.spawn(move || (first..count).step_by(threads).for_each(run)));
    });
}

#[test]
fn every_client_ends_with_what_is_due_to_it_and_no_secret() {
    for_each_seed(400, game::play_against_the_model);
}

#[test]
fn a_stranger_gets_the_same_bytes_whatever_the_secrets_are() {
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
