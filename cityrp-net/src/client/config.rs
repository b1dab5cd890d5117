//! A client's limits.

use core::time::Duration;

use cityrp_wire::frame::credentials::Credentials;

use crate::Features;

/// The limits of a [`Client`](crate::Client). Start from the default and chain what you change.
#[derive(Clone, Debug)]
pub struct ClientConfig {
    pub(super) credentials: Credentials,
    pub(super) features: Option<Features>,
    pub(super) call_timeout: Duration,
    pub(super) report_all_changes: bool,
    pub(super) report_presence: bool,
    pub(super) without_engine: bool,
    pub(super) prediction_timeout: Duration,
    pub(super) pending_ttl: Duration,
    pub(super) pending_bytes: usize,
    pub(super) state_bytes: usize,
    pub(super) event_queue_bytes: usize,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            credentials: Credentials::default(),
            features: None,
            call_timeout: Duration::from_secs(10),
            report_all_changes: false,
            report_presence: false,
            without_engine: false,
            prediction_timeout: Duration::from_secs(2),
            pending_ttl: Duration::from_secs(10),
            pending_bytes: 8 << 20,
            state_bytes: 256 << 20,
            event_queue_bytes: 32 << 20,
        }
    }
}

impl ClientConfig {
    /// What to present to the server in order to be admitted, such as a token. There is nothing by default.
    ///
    /// With more than 4,096 bytes the client does not announce itself, and reports that it is closed and why.
    #[must_use]
    pub fn credentials(self, credentials: impl AsRef<[u8]>) -> Self {
        Self { credentials: Credentials::new(credentials.as_ref()), ..self }
    }

    /// The optional parts of the format to offer the server.
    ///
    /// By default they are those that the client's own declarations need: `calls` if it has a request, or an entity's var
    /// that goes to its owner or that a client writes, `ticks` if it has a smooth var or an input, and `datagrams` if
    /// it has an unreliable var or an input. `datagrams` is never offered unless the transport
    /// [has datagrams](crate::Client::set_has_datagrams).
    #[must_use]
    pub fn features(self, features: Features) -> Self {
        Self { features: Some(features), ..self }
    }

    crate::setters! {
        /// How long a request waits for its answer, and a prediction for its call, 10 seconds by default.
        call_timeout: Duration,
        /// Whether every var reports its changes, and not just those that this client declares `on_change`.
        report_all_changes: bool,
        /// Whether a reported var also counts as changed when it is set to its default, or unset from it. A manifest,
        /// which can change any var at once, reports only those that read differently.
        report_presence: bool,
        /// Whether to take entities from the server's messages even under the external lifecycle, as a tool must.
        without_engine: bool,
        /// How long a prediction stands if the server says nothing, 2 seconds by default.
        prediction_timeout: Duration,
        /// How long values wait for the engine to announce their entity, 10 seconds by default.
        pending_ttl: Duration,
        /// How much memory those values may take, 8 MiB by default. More are dropped, and asked for later.
        pending_bytes: usize,
        /// How much memory all values may take, 256 MiB by default. Past that the connection is closed.
        state_bytes: usize,
        /// How much memory unpolled events may take, 32 MiB by default. Past that the oldest are dropped and counted.
        event_queue_bytes: usize,
    }
}
