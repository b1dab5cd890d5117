//! Random games with movement, on terrible links. `CITYRP_SEEDS` says how many, and `CITYRP_FIRST_SEED` from which.

mod game;
mod model;
mod seat;
#[path = "../simulation/seeds.rs"]
mod seeds;

use game::{Game, Mode};
use seeds::for_each_seed;

/// About 250 steps, and 130 ticks.
const STEPS_BYTES: usize = 900;

#[test]
fn no_value_steps_back_and_every_client_ends_exact_and_quiet() {
    for_each_seed(120, |bytes| _ = Game::play(&bytes[..STEPS_BYTES], Mode::Open));
}

#[test]
fn a_forged_datagram_changes_nothing_if_it_is_refused_and_harms_no_other_client_if_not() {
    for_each_seed(40, |bytes| _ = Game::play(&bytes[..STEPS_BYTES], Mode::Forging));
}

#[test]
fn a_stranger_gets_the_same_datagrams_whatever_the_secrets_are() {
    for_each_seed(40, |bytes| {
        let [honest, tampered] =
            [false, true].map(|tampers| Game::play(&bytes[..STEPS_BYTES], Mode::Stranger { tampers }));
        assert_eq!(honest.len(), tampered.len());
        honest.iter().zip(&tampered).for_each(|(honest, tampered)| assert_eq!(honest, tampered));
    });
}
