//! The client's end of a TCP connection.

use std::io;
use std::net::{TcpStream, ToSocketAddrs};

use cityrp_net::Client;

use super::stream::Stream;
use crate::TransportConfig;
use crate::seat::{Pipe, stopped_reading};

const READ_BYTES_PER_CALL: usize = 1 << 20;
const MOST_UNSENT_BYTES: usize = 1 << 20;

/// Connects a [`Client`] to a server over TCP. However the connection ends, the client reports it as closed.
///
/// To quit, call [`Client::close`] and go on ticking until it [`is_finished`](Self::is_finished). To connect again, call
/// [`Client::reconnect`] and make a new one of these.
#[derive(Debug)]
pub struct TcpClient {
    stream: Stream,
    is_finished: bool,
}

impl TcpClient {
    /// Connects. This is the only call that blocks.
    pub fn connect(address: impl ToSocketAddrs) -> io::Result<Self> {
        Self::from_stream(TcpStream::connect(address)?)
    }

    /// Takes over a socket that is connected, such as one from [`TcpStream::connect_timeout`].
    pub fn from_stream(socket: TcpStream) -> io::Result<Self> {
        let stream = Stream::new(socket, MOST_UNSENT_BYTES, TransportConfig::default().stall_timeout)?;
        Ok(Self { stream, is_finished: false })
    }

    /// Gives the client what has arrived, up to about 1 MiB.
    pub fn receive(&mut self, client: &mut Client) {
        self.receive_with(client, |_, _| {});
    }

    /// As [`receive`](Self::receive), and calls `after_each` with every message once the client has had it.
    pub fn receive_with(&mut self, client: &mut Client, mut after_each: impl FnMut(&mut Client, &[u8])) {
        if client.is_closed() {
            return self.stream.discard(READ_BYTES_PER_CALL);
        }
        self.stream.read(READ_BYTES_PER_CALL);
        while !client.is_closed() {
            match self.stream.take() {
                Ok(Some(message)) => {
                    // An error closes the client, which reports it.
                    client.receive(&message).ok();
                    after_each(client, &message);
                }
                Ok(None) => break,
                Err(goodbye) => client.close(goodbye),
            }
        }
    }

    /// Sends what the client has queued. With 1 MiB unsent, the server has stopped reading and the client is closed.
    pub fn send(&mut self, client: &mut Client) {
        client.set_has_datagrams(false);
        while let Some(message) = client.poll_message() {
            // A closed client queues nothing more, so this is bounded without dropping what it has done.
            self.stream.put(message).unwrap_or_else(|goodbye| client.close(goodbye));
            if !self.stream.has_room() {
                client.close(stopped_reading());
            }
        }
        self.stream.write();
        self.is_finished = client.is_closed() && self.stream.finish();
    }

    /// Whether the client is closed, its last message is written, and the server has hung up.
    ///
    /// Dropping this any earlier can cost the server the client's last commands and its Goodbye. A server that has
    /// stalled may never hang up, so set a limit on the wait.
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }
}
