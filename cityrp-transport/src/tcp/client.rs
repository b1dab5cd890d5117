//! The client's end of a TCP connection.

use std::io;
use std::net::{TcpStream, ToSocketAddrs};

use cityrp_net::Client;

use super::socket::prepare;
use crate::TransportConfig;
use crate::stream::{Framed, MOST_UNSENT_BYTES, Uplink};

/// Connects a [`Client`] to a server over TCP. However the connection ends, the client reports it as closed.
///
/// To quit, call [`Client::close`] and go on ticking until it [`is_finished`](Self::is_finished). To connect again, call
/// [`Client::reconnect`] and make a new one of these.
#[derive(Debug)]
pub struct TcpClient {
    uplink: Uplink<Framed<TcpStream>>,
}

impl TcpClient {
    /// Connects. This is the only call that blocks.
    pub fn connect(address: impl ToSocketAddrs) -> io::Result<Self> {
        Self::from_stream(TcpStream::connect(address)?)
    }

    /// Takes over a socket that is connected, such as one from [`TcpStream::connect_timeout`].
    pub fn from_stream(socket: TcpStream) -> io::Result<Self> {
        prepare(&socket, TransportConfig::default().stall_timeout)?;
        Ok(Self { uplink: Uplink::new(Framed::new(socket, MOST_UNSENT_BYTES)) })
    }

    /// Gives the client what has arrived, up to about 1 MiB.
    pub fn receive(&mut self, client: &mut Client) {
        self.receive_with(client, |_, _| {});
    }

    /// As [`receive`](Self::receive), and calls `after_each` with every message once the client has had it.
    pub fn receive_with(&mut self, client: &mut Client, after_each: impl FnMut(&mut Client, &[u8])) {
        self.uplink.receive(client, after_each);
    }

    /// Sends what the client has queued. With 1 MiB unsent, the server has stopped reading and the client is closed.
    pub fn send(&mut self, client: &mut Client) {
        self.uplink.send(client);
    }

    /// Whether the client is closed, its last message is written, and the server has hung up.
    ///
    /// Dropping this any earlier can cost the server the client's last commands and its Goodbye. A server that has
    /// stalled may never hang up, so set a limit on the wait.
    pub fn is_finished(&self) -> bool {
        self.uplink.is_finished()
    }
}
