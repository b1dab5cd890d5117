//! What the feature `compact` saves, and for whom. The simulations check that it changes nothing else.

mod datagrams;
mod limits;
mod messages;
mod town;
