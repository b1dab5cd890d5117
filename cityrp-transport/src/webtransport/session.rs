//! A session as the game's thread uses it. QUIC's own buffers are the only queues between the two threads.

use std::error::Error;
use std::io::{self, ErrorKind, Read, Write};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use cityrp_net::Bytes;
use tokio::sync::{Semaphore, oneshot};
use wtransport::quinn::{self, Connection, ConnectionError, IdleTimeout, RecvStream, SendStream, VarInt};

use super::http3::{NO_ERROR, Opened, unwrap_datagram, wrap_datagram};
use crate::TransportConfig;
use crate::stream::Duct;

/// What Chromium sends, and what fits QUIC's smallest packet.
pub(super) const DATAGRAM_BYTES: usize = 1024;
/// The format allows a flush 32 datagrams. QUIC counts its own record of each too.
const FLUSH_BYTES: usize = 32 * (DATAGRAM_BYTES + 64);
/// How long one that was dropped early, to make room, may go on sending its Goodbye.
const PARTING: Duration = Duration::from_secs(1);

/// What one connection can hold. `read_bytes` of messages can wait to be read, and a quarter as much of datagrams.
pub(super) fn limits(config: &TransportConfig, read_bytes: u32) -> quinn::TransportConfig {
    let mut limits = quinn::TransportConfig::default();
    limits
        // The request and the messages, and HTTP/3's three with some to spare.
        .max_concurrent_bidi_streams(2_u8.into())
        .max_concurrent_uni_streams(8_u8.into())
        .stream_receive_window(read_bytes.into())
        .receive_window(read_bytes.into())
        .send_window(config.send_buffer_bytes.max(DATAGRAM_BYTES) as u64)
        .datagram_receive_buffer_size(Some(read_bytes as usize / 4))
        .datagram_send_buffer_size(FLUSH_BYTES);
    let mut keep_alive = Duration::from_secs(5);
    if !config.stall_timeout.is_zero() {
        limits.max_idle_timeout(Some(IdleTimeout::try_from(config.stall_timeout).unwrap_or(VarInt::MAX.into())));
        keep_alive = keep_alive.min(config.stall_timeout / 4);
    }
    limits.keep_alive_interval(Some(keep_alive));
    limits
}

#[derive(Debug)]
pub(super) struct Session {
    connection: Connection,
    send: SendStream,
    receive: RecvStream,
    /// What is left to take before the next `None`.
    datagrams_in_turn: usize,
    _in_use: oneshot::Sender<()>,
}

/// The next tick asks again, so nothing needs waking.
fn poll_once<T>(poll: impl FnOnce(&mut Context<'_>) -> Poll<T>) -> Option<T> {
    if let Poll::Ready(value) = poll(&mut Context::from_waker(Waker::noop())) { Some(value) } else { None }
}

fn failure(cause: impl Error + 'static) -> io::Error {
    let cause = cause.source().unwrap_or(&cause);
    match cause.downcast_ref() {
        // This end closes a session that is in use only in answer to the peer.
        Some(ConnectionError::LocallyClosed) => io::Error::other("the peer closed it"),
        _ => io::Error::other(cause.to_string()),
    }
}

impl Session {
    /// A client that has stalled can have this many waiting, if they are small.
    const DATAGRAMS_PER_TURN: usize = 1024;

    /// On the worker's thread. Each session that outlives its use takes one of the `partings`.
    pub(super) fn start(Opened { connection, send, receive, mut upkeep }: Opened, partings: Arc<Semaphore>) -> Self {
        let ((in_use, dropped), delivered, closing) = (oneshot::channel(), send.stopped(), connection.clone());
        tokio::spawn(async move {
            let parting = async {
                dropped.await.ok();
                if let Ok(_permit) = partings.try_acquire() {
                    tokio::time::timeout(PARTING, delivered).await.ok();
                }
            };
            tokio::select! {
                () = parting => {}
                () = upkeep.ended() => {}
            }
            // Closing again would replace the reason.
            if closing.close_reason().is_none() {
                closing.close(NO_ERROR, b"");
            }
        });
        Self { connection, send, receive, datagrams_in_turn: Self::DATAGRAMS_PER_TURN, _in_use: in_use }
    }
}

impl Read for Session {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        poll_once(|cx| self.receive.poll_read(cx, out)).ok_or(ErrorKind::WouldBlock)?.map_err(failure)
    }
}

impl Write for Session {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        poll_once(|cx| Pin::new(&mut self.send).poll_write(cx, bytes)).ok_or(ErrorKind::WouldBlock)?.map_err(failure)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Duct for Session {
    fn end_writing(&mut self, has_peer_ended: bool) -> bool {
        self.send.finish().ok();
        let is_over = has_peer_ended && poll_once(|cx| pin!(self.send.stopped()).poll(cx)).is_some();
        if is_over {
            self.connection.close(NO_ERROR, b"");
        }
        is_over
    }

    fn datagram_bytes(&self) -> Option<usize> {
        let header_bytes = wrap_datagram(&[]).len();
        self.connection.max_datagram_size().map(|bytes| bytes.saturating_sub(header_bytes).min(DATAGRAM_BYTES))
    }

    fn take_datagram(&mut self) -> Option<Bytes> {
        let next = || poll_once(|cx| pin!(self.connection.read_datagram()).poll(cx))?.ok();
        let datagram = (self.datagrams_in_turn > 0).then(next).flatten();
        self.datagrams_in_turn = if datagram.is_some() { self.datagrams_in_turn - 1 } else { Self::DATAGRAMS_PER_TURN };
        datagram.map(|datagram| unwrap_datagram(&datagram).into())
    }

    fn put_datagram(&mut self, datagram: Bytes) {
        // A full queue drops its oldest.
        self.connection.send_datagram(wrap_datagram(&datagram).into()).ok();
    }
}
