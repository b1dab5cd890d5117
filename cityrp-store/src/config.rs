//! A store's settings.

use std::time::Duration;

/// The settings of a [`Store`](crate::Store). Start from the default and chain what you change.
#[derive(Clone, Debug)]
pub struct StoreConfig {
    pub(crate) save_interval: Duration,
    pub(crate) lock_timeout: Duration,
    pub(crate) max_bytes: Option<u64>,
}

impl Default for StoreConfig {
    fn default() -> Self {
        Self { save_interval: Duration::from_secs(1), lock_timeout: Duration::from_secs(2), max_bytes: None }
    }
}

impl StoreConfig {
    /// How long changes gather before they are saved, and so about how much a crash can lose. One second by default.
    #[must_use]
    pub fn save_interval(self, save_interval: Duration) -> Self {
        Self { save_interval, ..self }
    }

    /// How long to wait for another program that is writing to the file. Two seconds by default, and a day at most.
    #[must_use]
    pub fn lock_timeout(self, lock_timeout: Duration) -> Self {
        Self { lock_timeout: lock_timeout.min(Duration::from_secs(86_400)), ..self }
    }

    /// The size past which a save fails as on a full disk, its write-ahead log aside. By default there is none.
    #[must_use]
    pub fn max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes: Some(max_bytes), ..self }
    }
}
