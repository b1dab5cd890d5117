//! The store, as a game uses it.

mod bad_files;
mod fixture;
mod game;
mod records;
mod schemas;
mod worlds;
