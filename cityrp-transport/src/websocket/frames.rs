//! WebSocket's frames, between two buffers.

use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;

use cityrp_net::wire::limits::MESSAGE_BYTES;
use cityrp_net::{Bytes, Goodbye};
use tokio_util::bytes::Buf;
use tungstenite::protocol::frame::coding::CloseCode;
use tungstenite::protocol::{CloseFrame, Role, WebSocketConfig, WebSocketContext};
use tungstenite::{Error, Message};

use crate::seat::lost;
use crate::stream::Buffered;

pub(super) type Socket = Buffered<TcpStream>;

/// tungstenite never sees the socket, so that one rule bounds what waits, and a tick's messages take one write.
pub(super) struct Frames {
    context: Box<WebSocketContext>,
    /// Why no more can be read.
    end: Option<Goodbye>,
}

/// The context can hold credentials.
impl fmt::Debug for Frames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frames").field("end", &self.end).finish_non_exhaustive()
    }
}

struct Buffers<'a> {
    socket: &'a mut Socket,
    /// tungstenite writes whole frames, so dropping a write leaves the stream sound.
    keeps_writes: bool,
}

impl<'a> Buffers<'a> {
    fn of(socket: &'a mut Socket) -> Self {
        Self { socket, keeps_writes: true }
    }
}

impl Read for Buffers<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let incoming = self.socket.incoming();
        if incoming.is_empty() { Err(ErrorKind::WouldBlock.into()) } else { incoming.reader().read(out) }
    }
}

impl Write for Buffers<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.keeps_writes {
            self.socket.outgoing().extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Frames {
    pub(super) fn new(role: Role) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(4 << 10)
            .write_buffer_size(0)
            .max_frame_size(Some(MESSAGE_BYTES))
            .max_message_size(Some(MESSAGE_BYTES));
        Self { context: Box::new(WebSocketContext::new(role, Some(config))), end: None }
    }

    pub(super) fn take(&mut self, socket: &mut Socket) -> Result<Option<Bytes>, Goodbye> {
        while self.end.is_none() {
            // A peer that pings and does not read gets no more pongs than there is room for.
            let keeps_writes = socket.has_room();
            let end = match self.context.read(&mut Buffers { socket, keeps_writes }) {
                Ok(Message::Binary(message)) if message.is_empty() => socket.misframed("a frame is empty"),
                Ok(Message::Binary(message)) => return Ok(Some(message)),
                Ok(Message::Text(_)) => socket.misframed("a frame is text, and must be binary"),
                Ok(Message::Ping(_) | Message::Pong(_) | Message::Frame(_)) => continue,
                Ok(Message::Close(_)) | Err(Error::ConnectionClosed | Error::AlreadyClosed) => {
                    lost("the peer closed it")
                }
                Err(Error::Io(_)) => return socket.starved(),
                Err(Error::Capacity(_)) => socket.misframed(format!("a frame is longer than {MESSAGE_BYTES} bytes")),
                Err(error) => socket.misframed(error.to_string()),
            };
            self.end(socket, end);
        }
        self.end.clone().map_or(Ok(None), Err)
    }

    pub(super) fn end(&mut self, socket: &mut Socket, why: Goodbye) {
        socket.stop_listening();
        self.end.get_or_insert(why);
    }

    /// It fails only after a Close frame, which `take` reports.
    pub(super) fn put(&mut self, socket: &mut Socket, message: Message) {
        self.context.write(&mut Buffers::of(socket), message).ok();
        socket.write_if_full();
    }

    /// Sends a Close frame, or answers the peer's, once.
    pub(super) fn finish(&mut self, socket: &mut Socket) -> bool {
        let normal = CloseFrame { code: CloseCode::Normal, reason: "".into() };
        self.context.close(&mut Buffers::of(socket), Some(normal)).ok();
        socket.write();
        socket.finish()
    }
}
