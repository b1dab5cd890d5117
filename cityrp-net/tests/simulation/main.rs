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

use arbitrary::Unstructured;
use game::{Game, Mode};
use seeds::for_each_seed;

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
