//! Telling one world load from another.

/// One load of a world, in one run of a server.
///
/// Both ids are plain numbers of the host's choosing. A reload of the schema changes neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Session {
    process: u64,
    world: u64,
}

impl Session {
    /// `process` is new each time that the server starts, and `world` on each load of a level.
    pub const fn new(process: u64, world: u64) -> Self {
        Self { process, world }
    }

    /// The session of a server that has just started. The process id is random, and the same at every call in this
    /// process. The world id is random at each call.
    #[cfg(feature = "std")]
    pub fn start() -> Self {
        use std::hash::{BuildHasher, RandomState};
        static PROCESS: std::sync::OnceLock<u64> = std::sync::OnceLock::new();
        let random = || RandomState::new().hash_one(std::time::SystemTime::now());
        Self::new(*PROCESS.get_or_init(random), random())
    }

    /// The session of the next level in the same process.
    pub const fn next_world(self) -> Self {
        Self::new(self.process, self.world.wrapping_add(1))
    }

    /// The id of this run of the server.
    pub const fn process(self) -> u64 {
        self.process
    }

    /// The id of this load of the world.
    pub const fn world(self) -> u64 {
        self.world
    }
}
