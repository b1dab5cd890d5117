//! Prints, as JSON Lines, each call on a Rust client and what came of it. `test/support/twin.ts` makes the same calls.

mod game;
mod recorder;
mod schema;
mod values;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use cityrp_net::Features;

use crate::game::Game;
use crate::recorder::Recorder;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [kind @ ("games" | "damaged"), first, count] => {
            (first.parse()?..).take(count.parse()?).try_for_each(|seed| Game::new(seed, kind == "damaged")?.play())
        }
        ["capture", path, every] => replay(&std::fs::read(path)?, every.parse()?),
        _ => bail!("usage: twin games FIRST COUNT | damaged FIRST COUNT | capture PATH STATE_EVERY"),
    }
}

/// Goes through a capture of version 2.
fn replay(capture: &[u8], state_every: u32) -> Result<()> {
    let mut rest = capture.strip_prefix(b"CITYRPC\x02").context("not a capture of version 2")?;
    let mut recorder = Recorder::new(0, Features::ALL, false, state_every);
    while let Some((&[lane, ref time @ .., low, high], after)) = rest.split_first_chunk::<11>() {
        let (bytes, after) = after.split_at_checked(u16::from_le_bytes([low, high]).into()).context("a cut record")?;
        recorder.now = Duration::from_micros(u64::from_le_bytes(*time));
        match lane {
            0 => recorder.receive(bytes),
            1 => recorder.receive_datagram(bytes),
            _ => {}
        }
        recorder.take_sent();
        rest = after;
    }
    recorder.finish(true);
    Ok(())
}
