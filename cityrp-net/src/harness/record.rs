//! What is kept of a client's traffic, for the captures that `cityrp encode` writes. It may change in any release.

use core::time::Duration;

use crate::Bytes;

/// What became of something that the server sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Delivery {
    /// It came on the reliable lane.
    Reliable,
    /// It came as a datagram, whether or not the client had a use for it.
    Datagram,
    /// It was a datagram that the network lost.
    Lost,
}

/// One message or datagram from the server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Packet {
    /// What became of it.
    pub delivery: Delivery,
    /// When it arrived, or was lost.
    pub time: Duration,
    /// All of it.
    pub bytes: Bytes,
}
