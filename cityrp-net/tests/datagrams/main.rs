//! The unreliable lane and inputs, on the harness's clock.

mod budget;
mod faults;
mod freshness;
mod inputs;
mod town;
