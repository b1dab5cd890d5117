//! Messages over TCP, each after its length.

mod client;
mod listener;
mod liveness;
mod server;
mod stream;

pub use self::client::TcpClient;
pub use self::server::TcpServer;
