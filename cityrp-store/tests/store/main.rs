//! The store, as a game uses it.

mod bad_files;
mod fixture;
mod game;
#[cfg(unix)]
mod moved_files;
mod readers;
mod records;
mod schemas;
mod worlds;
