//! The limits of a server's adapter.

use std::time::Duration;

/// The limits of a server's adapter. Start from the default and chain what you change.
#[derive(Clone, Debug)]
pub struct TransportConfig {
    pub(crate) handshake_timeout: Duration,
    pub(crate) admission_timeout: Duration,
    pub(crate) most_waiting: usize,
    pub(crate) loading_timeout: Duration,
    #[cfg_attr(not(feature = "tcp"), allow(dead_code))]
    pub(crate) stall_timeout: Duration,
    pub(crate) linger: Duration,
    pub(crate) send_buffer_bytes: usize,
    #[cfg(any(feature = "websocket", feature = "webtransport"))]
    pub(crate) origins: crate::origin::Origins,
}

impl Default for TransportConfig {
    fn default() -> Self {
        Self {
            handshake_timeout: Duration::from_secs(10),
            admission_timeout: Duration::from_secs(30),
            most_waiting: 256,
            loading_timeout: Duration::from_secs(120),
            stall_timeout: Duration::from_secs(120),
            linger: Duration::from_secs(2),
            send_buffer_bytes: 64 << 10,
            #[cfg(any(feature = "websocket", feature = "webtransport"))]
            origins: Default::default(),
        }
    }
}

impl TransportConfig {
    /// How long a new connection has to announce itself, 10 seconds by default.
    #[must_use]
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// How long a client waits for an answer that is [put off](crate::Admission::Later), 30 seconds by default.
    #[must_use]
    pub fn admission_timeout(self, admission_timeout: Duration) -> Self {
        Self { admission_timeout, ..self }
    }

    /// How many clients may wait for such an answer, 256 by default. Past that the oldest are turned away.
    #[must_use]
    pub fn most_waiting(self, most_waiting: usize) -> Self {
        Self { most_waiting: most_waiting.max(1), ..self }
    }

    /// How long a client has to confirm the manifest, once it holds a slot: 2 minutes by default, and never less than
    /// the [`handshake_timeout`](Self::handshake_timeout).
    #[must_use]
    pub fn loading_timeout(self, loading_timeout: Duration) -> Self {
        Self { loading_timeout, ..self }
    }

    /// Over TCP on Linux, how long a client may answer no probe, or take none of what is sent, 2 minutes by default.
    ///
    /// A client that has stopped reading counts too, once its buffers are full. Zero leaves it to the system.
    ///
    /// Over WebSocket on any system, it is also how long a client may answer no ping. Over WebTransport it is how
    /// long nothing at all may come, unless the client asks for less.
    #[must_use]
    pub fn stall_timeout(self, stall_timeout: Duration) -> Self {
        Self { stall_timeout, ..self }
    }

    /// How long a connection that has ended is kept so that its Goodbye can arrive, 2 seconds by default.
    #[must_use]
    pub fn linger(self, linger: Duration) -> Self {
        Self { linger, ..self }
    }

    /// How much may be on its way to a client before that is backed up, 64 KiB by default. One message can run over.
    ///
    /// A client gets about this much in a round trip. Over TCP, the socket's own buffer is set to the same size.
    #[must_use]
    pub fn send_buffer_bytes(self, send_buffer_bytes: usize) -> Self {
        Self { send_buffer_bytes: send_buffer_bytes.max(1), ..self }
    }

    /// Lets the pages of this origin connect, such as `https://game.example`, or with `*` any page.
    ///
    /// Clients that are not browsers may always connect. So may a page that comes from the IP address that it connects
    /// to, or that has `localhost` or a loopback address for both.
    #[cfg(any(feature = "websocket", feature = "webtransport"))]
    #[must_use]
    pub fn allow_origin(mut self, origin: &str) -> Self {
        self.origins.allow(origin);
        self
    }
}
