//! A server's limits.

use core::time::Duration;

use crate::{Features, Session};

/// The limits of a [`Server`](crate::Server). Start from the default and chain what you change.
#[derive(Clone, Debug)]
pub struct ServerConfig {
    pub(super) session: Session,
    pub(super) features: Features,
    pub(super) reference_grace: Duration,
    pub(super) split_bytes: usize,
    pub(super) resync_bytes_per_player: usize,
    pub(super) resync_bytes_per_flush: usize,
    pub(super) backlog_bytes: usize,
    pub(super) backlog_event_bytes: usize,
    pub(super) inbound_messages_per_second: u32,
    pub(super) inbound_bytes_per_second: u32,
    pub(super) event_queue_bytes: usize,
    pub(super) bytes_per_second: usize,
    pub(super) datagram_bytes: usize,
    pub(super) inputs_per_second: Option<u32>,
    pub(super) first_count: u64,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            session: Session::default(),
            features: Features::ALL,
            reference_grace: Duration::from_secs(5),
            split_bytes: 16 << 10,
            resync_bytes_per_player: 16 << 10,
            resync_bytes_per_flush: 256 << 10,
            backlog_bytes: 128 << 10,
            backlog_event_bytes: 64 << 10,
            inbound_messages_per_second: 2000,
            inbound_bytes_per_second: 256 << 10,
            event_queue_bytes: 32 << 20,
            bytes_per_second: 256 << 10,
            datagram_bytes: 1200,
            inputs_per_second: None,
            first_count: 0,
        }
    }
}

impl ServerConfig {
    pub(super) const LEAST_BYTES_PER_SECOND: usize = 256;
    pub(super) const LEAST_DATAGRAM_BYTES: usize = 256;

    /// How many inputs a client makes in a second. By default it is one for each flush of the server.
    #[must_use]
    pub fn inputs_per_second(self, inputs_per_second: u32) -> Self {
        Self { inputs_per_second: Some(inputs_per_second), ..self }
    }

    /// Where the numbers of flushes and datagrams start, for tests of servers that have run for long.
    #[doc(hidden)]
    #[must_use]
    pub fn first_count(self, first_count: u64) -> Self {
        Self { first_count: first_count.min(1 << 62), ..self }
    }

    crate::setters! {
        /// The session of the first world. With the default, all zeros, clients cannot tell that the server restarted.
        session: Session,
        /// The optional parts of the format that it uses with clients that offer them, all by default.
        features: Features,
        /// For so long after a client was sent an index's removal, its claims and commands cannot name that index: they
        /// may mean the last occupant. 5 seconds by default. A client with `calls` says what it has read, and need not wait.
        reference_grace: Duration,
        /// Messages are split at this size, 16 KiB by default. One value, or one entity's resync, can exceed it.
        split_bytes: usize,
        /// How much of a join or resync one client gets in a flush, 16 KiB by default. The last entity can run over.
        resync_bytes_per_player: usize,
        /// The same for all clients together, 256 KiB by default. Those who go without are first the next time.
        resync_bytes_per_flush: usize,
        /// A client with more than this unpolled counts as backed up, 128 KiB by default. One flush can run over.
        backlog_bytes: usize,
        /// How much in events a client is sent while it is backed up, 64 KiB by default. More are dropped and counted.
        backlog_event_bytes: usize,
        /// 2,000 by default. A client can save up two seconds' worth; past that its connection is closed.
        inbound_messages_per_second: u32,
        /// 256 KiB by default. A client can save up two seconds' worth; past that its connection is closed.
        inbound_bytes_per_second: u32,
        /// How much memory unpolled events may take, 32 MiB by default. Past that the oldest are dropped and counted.
        event_queue_bytes: usize,
        /// Each client's [budget](crate::Server::set_bytes_per_second) at first: 256 KiB by default, and at least 256.
        bytes_per_second: usize,
        /// The most bytes of a datagram: 1,200 by default, and from 256 to 65,535.
        datagram_bytes: usize,
    }
}
