//! The bytes that wait on each side of a stream.

use std::fmt;
use std::io::{ErrorKind, Read, Write};

use cityrp_net::{Bytes, Goodbye, GoodbyeReason};
use tokio_util::bytes::{Buf, BytesMut};

use crate::seat::lost;

const CHUNK_BYTES: usize = 16 << 10;

/// A stream of bytes that never blocks, and the datagrams beside it. Those are as in [`Pipe`](crate::seat::Pipe).
pub(crate) trait Duct: Read + Write {
    /// Ends the sending direction, and returns whether what was written would outlast a drop.
    fn end_writing(&mut self, has_peer_ended: bool) -> bool;

    fn datagram_bytes(&self) -> Option<usize> {
        None
    }

    fn take_datagram(&mut self) -> Option<Bytes> {
        None
    }

    fn put_datagram(&mut self, _: Bytes) {}
}

pub(crate) struct Buffered<D> {
    duct: D,
    incoming: BytesMut,
    outgoing: BytesMut,
    most_outgoing: usize,
    /// Why nothing more will arrive.
    read_end: Option<Goodbye>,
    /// Nothing that is written can arrive any more.
    is_broken: bool,
    is_deaf: bool,
}

/// The buffers can hold credentials.
impl<D: fmt::Debug> fmt::Debug for Buffered<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffered").field("duct", &self.duct).field("read_end", &self.read_end).finish_non_exhaustive()
    }
}

impl<D: Duct> Buffered<D> {
    pub(crate) fn new(duct: D, most_outgoing: usize) -> Self {
        let (incoming, outgoing) = Default::default();
        Self { duct, incoming, outgoing, most_outgoing, read_end: None, is_broken: false, is_deaf: false }
    }

    pub(crate) fn duct(&self) -> &D {
        &self.duct
    }

    pub(crate) fn duct_mut(&mut self) -> &mut D {
        &mut self.duct
    }

    pub(crate) fn incoming(&mut self) -> &mut BytesMut {
        &mut self.incoming
    }

    pub(crate) fn outgoing(&mut self) -> &mut BytesMut {
        &mut self.outgoing
    }

    pub(crate) fn has_room(&self) -> bool {
        self.outgoing.len() < self.most_outgoing
    }

    /// What to report when no whole message is left.
    pub(crate) fn starved(&self) -> Result<Option<Bytes>, Goodbye> {
        self.read_end.clone().map_or(Ok(None), Err)
    }

    /// Drops what has arrived, and all that will.
    pub(crate) fn stop_listening(&mut self) {
        (self.is_deaf, self.incoming) = (true, BytesMut::new());
    }

    pub(crate) fn misframed(&mut self, cause: impl Into<String>) -> Goodbye {
        self.stop_listening();
        Goodbye::new(GoodbyeReason::Malformed, cause.into())
    }

    /// Returns how many bytes came.
    pub(crate) fn read(&mut self, most_bytes: usize) -> usize {
        let (mut chunk, mut total) = ([0; CHUNK_BYTES], 0);
        while total < most_bytes && self.read_end.is_none() {
            match self.duct.read(&mut chunk) {
                Ok(0) => self.read_end = Some(lost("the peer closed it")),
                Ok(length) => {
                    total += length;
                    if !self.is_deaf {
                        self.incoming.extend_from_slice(&chunk[..length]);
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => self.read_end = Some(lost(error)),
            }
        }
        total
    }

    pub(crate) fn write(&mut self) {
        while !self.outgoing.is_empty() && !self.is_broken {
            match self.duct.write(&self.outgoing) {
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

    /// So that only what the system will not take counts against the room.
    pub(crate) fn write_if_full(&mut self) {
        if !self.has_room() {
            self.write();
        }
    }

    pub(crate) fn finish(&mut self) -> bool {
        self.outgoing.is_empty() && self.duct.end_writing(self.read_end.is_some())
    }
}
