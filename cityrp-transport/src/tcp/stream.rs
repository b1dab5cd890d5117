//! A socket that never blocks, as a stream of messages.

use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use cityrp_net::wire::limits::MESSAGE_BYTES;
use cityrp_net::{Bytes, Goodbye, GoodbyeReason};
use tokio_util::bytes::{Buf, BytesMut};
use tokio_util::codec::{Decoder, Encoder, LengthDelimitedCodec};

use super::liveness;
use crate::seat::{Pipe, lost};

const CHUNK_BYTES: usize = 16 << 10;

pub(super) struct Stream {
    socket: TcpStream,
    codec: LengthDelimitedCodec,
    incoming: BytesMut,
    outgoing: BytesMut,
    most_outgoing: usize,
    /// Why nothing more will arrive. It is reported after the messages that came before it.
    read_end: Option<Goodbye>,
    /// Nothing that is written can arrive any more.
    is_broken: bool,
    is_misframed: bool,
}

/// The buffers can hold credentials.
impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("socket", &self.socket).field("read_end", &self.read_end).finish_non_exhaustive()
    }
}

impl Stream {
    pub(super) fn new(socket: TcpStream, most_outgoing: usize, stall_timeout: Duration) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        // macOS refuses options once the peer has gone, and what it sent must still be read. Old Windows lacks one.
        socket.set_nodelay(true).ok();
        liveness::watch(&socket, stall_timeout).ok();
        let codec = LengthDelimitedCodec::builder()
            .length_field_type::<u16>()
            .little_endian()
            .max_frame_length(MESSAGE_BYTES)
            .new_codec();
        let (incoming, outgoing) = Default::default();
        Ok(Self {
            socket,
            codec,
            incoming,
            outgoing,
            most_outgoing,
            read_end: None,
            is_broken: false,
            is_misframed: false,
        })
    }

    /// Reads what has arrived, up to about `most_bytes`, so that a fast peer cannot hold up the tick.
    pub(super) fn read(&mut self, most_bytes: usize) {
        let (mut chunk, mut total) = ([0; CHUNK_BYTES], 0);
        while total < most_bytes && self.read_end.is_none() {
            match self.socket.read(&mut chunk) {
                Ok(0) => self.read_end = Some(lost("the peer closed it")),
                Ok(length) => {
                    total += length;
                    if !self.is_misframed {
                        self.incoming.extend_from_slice(&chunk[..length]);
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => self.read_end = Some(lost(error)),
            }
        }
    }

    /// As `read`, for an end that wants nothing more but to see the peer close.
    pub(super) fn discard(&mut self, most_bytes: usize) {
        self.read(most_bytes);
        self.incoming.clear();
    }

    /// Writes what the socket takes. An error is left for `read` to meet, after the peer's last messages.
    pub(super) fn write(&mut self) {
        while !self.outgoing.is_empty() && !self.is_broken {
            match self.socket.write(&self.outgoing) {
                Ok(length @ 1..) => self.outgoing.advance(length),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => self.is_broken = true,
            }
        }
        if self.is_broken {
            self.outgoing.clear();
        }
    }

    /// Ends this direction once all is written, and returns whether the peer has ended the other too.
    ///
    /// Dropping a socket with unread data would reset the connection, and could cost the peer its Goodbye.
    pub(super) fn finish(&mut self) -> bool {
        if !self.outgoing.is_empty() {
            return false;
        }
        self.socket.shutdown(Shutdown::Write).ok();
        self.read_end.is_some()
    }

    fn misframed(&mut self, cause: String) -> Goodbye {
        (self.is_misframed, self.incoming) = (true, BytesMut::new());
        Goodbye::new(GoodbyeReason::Malformed, cause)
    }
}

impl Pipe for Stream {
    fn take(&mut self) -> Result<Option<Bytes>, Goodbye> {
        match self.codec.decode(&mut self.incoming) {
            Ok(Some(frame)) if frame.is_empty() => Err(self.misframed("a frame is empty".into())),
            Ok(Some(frame)) => Ok(Some(frame.freeze())),
            Ok(None) => self.read_end.clone().map_or(Ok(None), Err),
            Err(_) => Err(self.misframed(format!("a frame is longer than {MESSAGE_BYTES} bytes"))),
        }
    }

    fn has_room(&self) -> bool {
        self.outgoing.len() < self.most_outgoing
    }

    fn put(&mut self, message: Bytes) -> Result<(), Goodbye> {
        self.codec.encode(message, &mut self.outgoing).map_err(lost)?;
        if !self.has_room() {
            self.write();
        }
        Ok(())
    }
}
