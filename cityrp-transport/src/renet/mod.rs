//! Messages over one channel of a renet connection that the game owns.

mod channel;
mod client;
mod identity;
mod link;
mod server;
mod window;

pub use self::channel::{RenetChannelError, check_renet_channel, renet_channel};
pub use self::client::RenetClientAdapter;
pub use self::server::RenetServerAdapter;
