//! The time of day, and the traffic lights.

use anyhow::Result;
use cityrp_net::{Globals, Server};

use super::TICKS_PER_SECOND;
use super::vars::{City, Green};

const FIRST_MINUTE: u64 = 15 * 60;
const MINUTES_PER_SECOND: u64 = 2;

/// Only what changes is sent, so this sets both in every tick.
pub fn set(server: &mut Server, ticks: u64) -> Result<()> {
    let seconds = ticks / u64::from(TICKS_PER_SECOND);
    let minute = FIRST_MINUTE + ticks * MINUTES_PER_SECOND / u64::from(TICKS_PER_SECOND);
    City::set_minute(server, Globals, (minute % (24 * 60)) as u16)?;
    let green = match seconds % 24 {
        0..8 => Green::EastWest,
        12..20 => Green::NorthSouth,
        _ => Green::Nobody,
    };
    City::set_green(server, Globals, green)?;
    Ok(())
}
