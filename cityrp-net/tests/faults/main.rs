//! Kinds of mistake that a replication layer can make, a module for each.

mod changes;
mod endings;
mod game;
mod indexes;
mod limits;
mod restarts;
mod starvation;
