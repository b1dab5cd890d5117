//! What players say. It goes to everyone, so each may say only so much.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use cityrp_net::{Globals, Player, Server};

use super::TICKS_PER_SECOND;
use super::vars::{City, Line, Person};

const TICKS_PER_LINE: u64 = TICKS_PER_SECOND as u64;
const LINES_AT_ONCE: u64 = 3;

#[derive(Default)]
pub struct Chat {
    /// By slot, so that it stays small and rejoining clears no debt: the tick by which all its lines are paid for.
    paid_by: HashMap<u32, u64>,
}

impl Chat {
    pub fn say(&mut self, server: &mut Server, speaker: Player, words: &str, tick: u64) -> Result<()> {
        let text = words.replace(char::is_control, " ").trim().to_owned();
        ensure!(!text.is_empty(), "Say something");
        let paid_by = self.paid_by.entry(speaker.index()).or_default();
        ensure!(*paid_by < tick + LINES_AT_ONCE * TICKS_PER_LINE, "You are talking too fast");
        *paid_by = tick.max(*paid_by) + TICKS_PER_LINE;
        server.emit(Globals, City::CHAT, Line { name: Person::get_name(server, speaker)?, text })?;
        Ok(())
    }
}
