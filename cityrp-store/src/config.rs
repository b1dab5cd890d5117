//! A store's settings.

use std::time::Duration;

const DAY: Duration = Duration::from_secs(86_400);
const MOMENT: Duration = Duration::from_millis(100);

/// The settings of a [`Store`](crate::Store). Start from the default and chain what you change.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "postgres"), allow(dead_code))]
pub struct StoreConfig {
    pub(crate) save_interval: Duration,
    pub(crate) lock_timeout: Duration,
    pub(crate) max_bytes: Option<u64>,
    pub(crate) server_name: Option<String>,
    pub(crate) lease: Duration,
    pub(crate) record_wait: Duration,
    pub(crate) network_timeout: Duration,
    pub(crate) max_unsaved_records: usize,
}

impl Default for StoreConfig {
    fn default() -> Self {
        Self {
            save_interval: Duration::from_secs(1),
            lock_timeout: Duration::from_secs(2),
            max_bytes: None,
            server_name: None,
            lease: Duration::from_secs(25),
            record_wait: Duration::from_secs(3),
            network_timeout: Duration::from_secs(10),
            max_unsaved_records: 100_000,
        }
    }
}

impl StoreConfig {
    /// How long changes gather before they are saved, and so about how much a crash can lose. One second by default.
    #[must_use]
    pub fn save_interval(self, save_interval: Duration) -> Self {
        Self { save_interval, ..self }
    }

    /// How long to wait for another program that is writing. Two seconds by default, and a day at most.
    #[must_use]
    pub fn lock_timeout(self, lock_timeout: Duration) -> Self {
        Self { lock_timeout: lock_timeout.min(DAY), ..self }
    }

    /// The size of a file past which a save fails as on a full disk, its log aside. By default there is none.
    #[must_use]
    pub fn max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes: Some(max_bytes), ..self }
    }
}

/// These matter only for a database that servers share.
impl StoreConfig {
    /// What other servers are told of one that holds a record. By default, its process id and address.
    #[must_use]
    pub fn server_name(self, server_name: impl Into<String>) -> Self {
        Self { server_name: Some(server_name.into()), ..self }
    }

    /// How long the server can be silent before others may take its records. 25 seconds by default, and from a tenth of
    /// a second to a day.
    #[must_use]
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease: lease.clamp(MOMENT, DAY), ..self }
    }

    /// How long a load waits for a record that another server holds, before it fails. Three seconds by default, which is
    /// ample for a player who moves. More than the lease outwaits a server that has crashed.
    #[must_use]
    pub fn record_wait(self, record_wait: Duration) -> Self {
        Self { record_wait, ..self }
    }

    /// How long the database may take to answer, before the connection is given up. Ten seconds by default, and from a
    /// tenth of a second to a day.
    #[must_use]
    pub fn network_timeout(self, network_timeout: Duration) -> Self {
        Self { network_timeout: network_timeout.clamp(MOMENT, DAY), ..self }
    }

    /// How many records can wait while saves fail, before `create` and `delete` are refused. 100,000 by default.
    #[must_use]
    pub fn max_unsaved_records(self, max_unsaved_records: usize) -> Self {
        Self { max_unsaved_records, ..self }
    }
}
