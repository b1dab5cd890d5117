//! Collections: editing them in place, their patches, and their changes element by element.

mod editing;
mod events;
mod game;
mod sending;
