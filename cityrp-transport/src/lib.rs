//! Carries the messages of a `cityrp_net` server and its clients over a real network.
//!
//! Each adapter has a `receive` for the start of a tick and a `send` for its end. They never block, and the game needs
//! no async runtime. Only WebTransport starts a thread.
//!
//! A server's adapter adds a player when a client is admitted, and tells the server when that client is backed
//! up, so that it falls behind and catches up. When the connection ends the server reports
//! [`ServerEvent::Closed`](cityrp_net::ServerEvent::Closed). The player can still be read while the game polls that
//! event between `receive` and `send`; `send` then removes it.

#[cfg(any(feature = "renet", feature = "tcp"))]
mod admission;
#[cfg(any(feature = "renet", feature = "tcp"))]
mod config;
#[cfg(any(feature = "websocket", feature = "webtransport"))]
mod origin;
#[cfg(feature = "renet")]
mod renet;
#[cfg(any(feature = "renet", feature = "tcp"))]
mod seat;
#[cfg(feature = "tcp")]
mod stream;
#[cfg(feature = "tcp")]
mod tcp;
#[cfg(feature = "websocket")]
mod websocket;
#[cfg(feature = "webtransport")]
mod webtransport;

#[cfg(any(feature = "renet", feature = "tcp"))]
pub use self::admission::{Admission, Applicant, Ticket};
#[cfg(any(feature = "renet", feature = "tcp"))]
pub use self::config::TransportConfig;
#[cfg(feature = "renet")]
pub use self::renet::{
    RenetChannelError, RenetClientAdapter, RenetServerAdapter, add_renet_channels, check_renet_channel, renet_channel,
};
#[cfg(feature = "tcp")]
pub use self::tcp::{TcpClient, TcpServer};
#[cfg(feature = "websocket")]
pub use self::websocket::{WebSocketClient, WebSocketServer};
#[cfg(feature = "webtransport")]
pub use self::webtransport::{Certificate, CertificateHash, WebTransportClient, WebTransportServer};
