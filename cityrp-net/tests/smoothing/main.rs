//! Smooth vars: declaring, sampling and rewinding them.

mod blends;
mod curve;
mod declaring;
mod prediction;
mod reports;
mod rewind;
mod rig;
mod sampling;
mod stillness;
