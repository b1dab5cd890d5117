//! What the adapters that own their connections share: all but renet's.

mod buffered;
mod framed;
mod links;
mod methods;
mod uplink;

use std::net::SocketAddr;

use cityrp_net::Goodbye;

#[cfg(feature = "websocket")]
pub(crate) use self::buffered::Buffered;
pub(crate) use self::buffered::Duct;
pub(crate) use self::framed::Framed;
#[cfg(feature = "webtransport")]
pub(crate) use self::links::too_many_strangers;
pub(crate) use self::links::{Links, MOST_STRANGERS};
pub(crate) use self::methods::server_methods;
pub(crate) use self::uplink::{MOST_UNSENT_BYTES, Uplink};
use crate::seat::Pipe;

/// The connections that ended before they had a player, and why.
pub(crate) type TurnedAway = Vec<(SocketAddr, Goodbye)>;

/// A pipe with buffers of its own. No call blocks.
pub(crate) trait Connection: Pipe {
    /// Reads what has arrived, up to about `most_bytes`, so that a fast peer cannot hold up the tick.
    fn read(&mut self, most_bytes: usize);

    /// Writes what the system takes. An error is left for `read` to meet, after the peer's last messages.
    fn write(&mut self);

    /// Ends this direction once all is written, and returns whether dropping the connection would now lose nothing.
    fn finish(&mut self) -> bool;

    /// Whether its end is worth a line in the log.
    fn is_client(&self) -> bool {
        true
    }
}
