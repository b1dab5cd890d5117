//! Tells one load of a map from the next, and one run of the game from the next.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use cityrp_net::Session;

fn unix_seconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// The world id is the second of the load, or one past the last world's. The process id is random, since servers that
/// share a database may well start in the same second.
pub fn next() -> Session {
    static LAST_WORLD: AtomicU64 = AtomicU64::new(0);
    let world = unix_seconds().max(LAST_WORLD.load(Ordering::Relaxed) + 1);
    LAST_WORLD.store(world, Ordering::Relaxed);
    Session::new(Session::start().process(), world)
}

/// The second at which the game started. It is worked out once, as two clocks would round differently each time.
pub fn process_start(uptime: f64) -> u64 {
    static START: OnceLock<u64> = OnceLock::new();
    *START.get_or_init(|| unix_seconds().saturating_sub(uptime as u64))
}
