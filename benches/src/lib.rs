//! The seeded workloads that the benchmarks, the comparison with peers and the budget tests share.

pub mod city;
pub mod clock;
pub mod fields;
pub mod game;
pub mod players;
pub mod reload;
pub mod script;
pub mod stage;
