//! Smooth vars: declaring, sampling and rewinding them.

mod blends;
mod declaring;
mod reports;
mod rig;
mod sampling;
mod stillness;
