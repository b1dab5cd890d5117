//! Sequences of operations against the simulation's model.
#![no_main]
// The secrecy test uses the rest.
#![allow(dead_code)]

#[path = "../../cityrp-net/tests/simulation/bags.rs"]
mod bags;
#[path = "../../cityrp-net/tests/simulation/calls.rs"]
mod calls;
#[path = "../../cityrp-net/tests/simulation/checks.rs"]
mod checks;
#[path = "../../cityrp-net/tests/simulation/display.rs"]
mod display;
#[path = "../../cityrp-net/tests/simulation/existence.rs"]
mod existence;
#[path = "../../cityrp-net/tests/simulation/game.rs"]
mod game;
#[path = "../../cityrp-net/tests/simulation/model.rs"]
mod model;
#[path = "../../cityrp-net/tests/simulation/setup.rs"]
mod setup;

/// Where the input chooses its world. With 255 that has 70 clients, which is too slow here; the seeded test has it.
const SIZE_BYTE: usize = 5;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if input.get(SIZE_BYTE) != Some(&255) {
        // Much longer, and the 10-bit UserIDs of its players could repeat.
        game::play_against_the_model(&input[..input.len().min(1000)]);
    }
});
