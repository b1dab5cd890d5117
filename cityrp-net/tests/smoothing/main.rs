//! Smooth vars: declaring, sampling and rewinding them.

mod declaring;
mod stillness;
