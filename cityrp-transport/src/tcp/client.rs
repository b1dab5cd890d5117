//! The client's end of a TCP connection.

use std::io;
use std::net::{TcpStream, ToSocketAddrs};

use cityrp_net::{Client, Goodbye, GoodbyeReason};

use super::stream::Stream;
use crate::seat::Pipe;

const READ_BYTES_PER_CALL: usize = 1 << 20;
const MOST_UNSENT_BYTES: usize = 1 << 20;

/// Connects a [`Client`] to a server over TCP. However the connection ends, the client reports it as closed.
///
/// To connect again, call [`Client::reconnect`] and make a new one of these.
#[derive(Debug)]
pub struct TcpClient {
    stream: Stream,
}

impl TcpClient {
    /// Connects. This is the only call that blocks.
    pub fn connect(address: impl ToSocketAddrs) -> io::Result<Self> {
        Self::from_stream(TcpStream::connect(address)?)
    }

    /// Takes over a socket that is connected, such as one from [`TcpStream::connect_timeout`].
    pub fn from_stream(socket: TcpStream) -> io::Result<Self> {
        Stream::new(socket, MOST_UNSENT_BYTES).map(|stream| Self { stream })
    }

    /// Gives the client what has arrived, up to about 1 MiB.
    pub fn receive(&mut self, client: &mut Client) {
        self.receive_with(client, |_, _| {});
    }

    /// As [`receive`](Self::receive), and calls `after_each` with every message once the client has had it.
    pub fn receive_with(&mut self, client: &mut Client, mut after_each: impl FnMut(&mut Client, &[u8])) {
        if !client.is_closed() {
            self.stream.read(READ_BYTES_PER_CALL);
        }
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
        while let Some(message) = client.poll_message() {
            let sent = match self.stream.has_room() {
                true => self.stream.put(message),
                false => Err(Goodbye::new(GoodbyeReason::Timeout, "the server has stopped reading")),
            };
            sent.unwrap_or_else(|goodbye| client.close(goodbye));
        }
        self.stream.write();
        if client.is_closed() {
            self.stream.finish();
        }
    }
}
