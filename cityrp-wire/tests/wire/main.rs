//! The bit reader and writer, the codecs, the derive and the frames of the features.

mod bit_io;
mod calls;
mod codecs;
mod derived;
mod patches;
mod rust_types;
mod steps;
mod word_edges;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Bytes for `arbitrary` to make codecs and values of.
fn entropy() -> impl proptest::strategy::Strategy<Value = Vec<u8>> {
    proptest::collection::vec(proptest::num::u8::ANY, 300)
}
