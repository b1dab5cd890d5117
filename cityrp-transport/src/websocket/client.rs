//! The client's end of a WebSocket.

use std::fmt;
use std::io::{self, ErrorKind};
use std::net::TcpStream;

use cityrp_net::{Bytes, Client, Goodbye, GoodbyeReason};
use tungstenite::Message;
use tungstenite::client::IntoClientRequest;
use tungstenite::handshake::client::{Request, Response, generate_request};
use tungstenite::handshake::derive_accept_key;
use tungstenite::http::{StatusCode, header};
use tungstenite::protocol::Role;

use super::frames::{Frames, Socket};
use super::take_head;
use crate::TransportConfig;
use crate::seat::Pipe;
use crate::stream::{Connection, MOST_UNSENT_BYTES, Uplink};
use crate::tcp::prepare;

/// Connects a [`Client`] to a server over WebSocket, with no encryption. It is used as a [`TcpClient`](crate::TcpClient)
/// is.
///
/// However the connection ends, the client reports it as closed. That includes a request that the server refuses.
#[derive(Debug)]
pub struct WebSocketClient(Uplink<Caller>);

fn request_for(url: &str) -> io::Result<Request> {
    let invalid = |cause: &dyn fmt::Display| {
        io::Error::new(ErrorKind::InvalidInput, format!("the URL must be like ws://HOST:PORT/ws: {cause}"))
    };
    let request = url.into_client_request().map_err(|error| invalid(&error))?;
    match request.uri().scheme_str() {
        Some("ws") => Ok(request),
        Some("wss") => Err(invalid(&"this client has no TLS, which WebTransport does")),
        _ => Err(invalid(&"it has another scheme")),
    }
}

impl WebSocketClient {
    /// Connects to a URL such as `ws://127.0.0.1:7745/ws`. This is the only call that blocks, and only for TCP.
    pub fn connect(url: &str) -> io::Result<Self> {
        let uri = request_for(url)?.into_parts().0.uri;
        let address = format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(80));
        Self::from_stream(url, TcpStream::connect(address)?)
    }

    /// Asks for this URL on a socket that is connected, such as one from [`TcpStream::connect_timeout`].
    pub fn from_stream(url: &str, socket: TcpStream) -> io::Result<Self> {
        let (head, key) = generate_request(request_for(url)?).map_err(io::Error::other)?;
        prepare(&socket, TransportConfig::default().stall_timeout)?;
        let mut socket = Socket::new(socket, MOST_UNSENT_BYTES);
        socket.outgoing().extend_from_slice(&head);
        socket.write();
        let asking = Some(Asking { accept_key: derive_accept_key(key.as_bytes()), held: Vec::new() });
        Ok(Self(Uplink::new(Caller { socket, frames: Frames::new(Role::Client), asking })))
    }

    /// Gives the client what has arrived, up to about 1 MiB. Call it also while loading, since it answers the pings.
    pub fn receive(&mut self, client: &mut Client) {
        self.0.receive(client, |_, _| {});
    }

    /// Sends what the client has queued. With 1 MiB unsent, the server has stopped reading and the client is closed.
    pub fn send(&mut self, client: &mut Client) {
        self.0.send(client);
    }

    /// As [`TcpClient::is_finished`](crate::TcpClient::is_finished).
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }
}

#[derive(Debug)]
struct Caller {
    socket: Socket,
    frames: Frames,
    /// Until the server has answered.
    asking: Option<Asking>,
}

struct Asking {
    accept_key: String,
    /// No frame may go before the answer. Until a manifest, a client only announces itself and leaves.
    held: Vec<Bytes>,
}

/// What is held has the credentials.
impl fmt::Debug for Asking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Asking").finish_non_exhaustive()
    }
}

impl Asking {
    fn check(&self, response: &Response) -> Result<(), Goodbye> {
        let (status, key) = (response.status(), response.headers().get(header::SEC_WEBSOCKET_ACCEPT));
        let problem = match status {
            StatusCode::SWITCHING_PROTOCOLS if key.is_some_and(|key| *key == self.accept_key) => return Ok(()),
            StatusCode::SWITCHING_PROTOCOLS => "the wrong key".into(),
            _ => status.to_string(),
        };
        Err(Goodbye::new(GoodbyeReason::Other, format!("the server answered the WebSocket's request with {problem}")))
    }
}

impl Caller {
    fn take_answer(&mut self) {
        let Some(asking) = self.asking.take() else { return };
        let verdict = match take_head(self.socket.incoming()) {
            Ok(None) if self.socket.starved().is_ok() => {
                self.asking = Some(asking);
                return;
            }
            Ok(None) => self.socket.starved().map(drop),
            Ok(Some(response)) => asking.check(&response),
            Err(why) => Err(why),
        };
        match verdict {
            Ok(()) => asking.held.into_iter().for_each(|held| self.frames.put(&mut self.socket, Message::Binary(held))),
            Err(why) => self.frames.end(&mut self.socket, why),
        }
    }
}

impl Connection for Caller {
    fn read(&mut self, most_bytes: usize) {
        self.socket.read(most_bytes);
        self.take_answer();
    }

    fn write(&mut self) {
        self.socket.write();
    }

    fn finish(&mut self) -> bool {
        self.asking.is_none() && self.frames.finish(&mut self.socket)
    }
}

impl Pipe for Caller {
    fn take(&mut self) -> Result<Option<Bytes>, Goodbye> {
        if self.asking.is_some() {
            return Ok(None);
        }
        let taken = self.frames.take(&mut self.socket);
        if !matches!(taken, Ok(Some(_))) {
            // The pongs, for a game that is loading and does not send.
            self.socket.write();
        }
        taken
    }

    fn has_room(&self) -> bool {
        self.socket.has_room()
    }

    fn put(&mut self, message: Bytes) -> Result<(), Goodbye> {
        match &mut self.asking {
            Some(asking) => asking.held.push(message),
            None => self.frames.put(&mut self.socket, Message::Binary(message)),
        }
        Ok(())
    }
}
