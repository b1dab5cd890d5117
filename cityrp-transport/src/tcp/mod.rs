//! Messages over TCP, each after its length.

mod client;
mod door;
mod listener;
mod server;
mod socket;

pub use self::client::TcpClient;
pub use self::server::TcpServer;
#[cfg(feature = "websocket")]
pub(crate) use self::{door::Door, socket::prepare};
