//! Carries the messages of a `cityrp_net` server and its clients over a real network.
//!
//! Each adapter has a `receive` for the start of a tick and a `send` for its end. They never block, start no thread
//! and need no async runtime.
//!
//! A server's adapter adds a player when a client is admitted, and tells the server when that client is backed
//! up, so that it falls behind and catches up. When the connection ends the server reports
//! [`ServerEvent::Closed`](cityrp_net::ServerEvent::Closed). The player can still be read while the game polls that
//! event between `receive` and `send`; `send` then removes it.

#[cfg(any(feature = "renet", feature = "tcp"))]
mod admission;
#[cfg(any(feature = "renet", feature = "tcp"))]
mod config;
#[cfg(feature = "renet")]
mod renet;
#[cfg(any(feature = "renet", feature = "tcp"))]
mod seat;
#[cfg(feature = "tcp")]
mod tcp;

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
