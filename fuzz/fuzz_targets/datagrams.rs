//! The simulation of the unreliable lane, with the fuzzer choosing its steps and forging datagrams to both sides.
#![no_main]

// The secrecy test uses the rest.
#[allow(dead_code)]
#[path = "../../cityrp-net/tests/lane"]
mod lane {
    pub mod game;
    pub mod model;
    pub mod seat;
}

use lane::game::{Game, Mode};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    _ = Game::play(&input[..input.len().min(2000)], Mode::Forging);
});
