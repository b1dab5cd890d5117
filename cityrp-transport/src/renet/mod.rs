//! Messages and datagrams over channels of a renet connection that the game owns.

mod channel;
mod client;
mod identity;
mod link;
mod server;
mod window;

pub use self::channel::{RenetChannelError, add_renet_channels, check_renet_channel, renet_channel};
pub use self::client::RenetClientAdapter;
pub use self::server::RenetServerAdapter;
