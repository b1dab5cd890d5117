//! One of a renet server's clients, as a pipe.

use std::fmt;
use std::time::Duration;

use cityrp_net::{Announcement, Bytes, Goodbye, Server};
use renet::{ClientId, RenetServer};

use super::channel::DATAGRAM_BYTES;
use super::identity::{Identity, Progress};
use super::window::Window;
use crate::seat::{Pipe, Seat, lost};

/// What is known of the connection that renet has under one id.
pub(super) struct Link {
    client: ClientId,
    channel: u8,
    datagram_channel: Option<u8>,
    send_buffer_bytes: usize,
    window: Window,
    /// Taken from renet to be looked at, and still to be handed over.
    next_message: Option<Bytes>,
    has_spoken: bool,
    identity: Identity,
    /// The id now stands for a newer connection, which must get nothing that was meant for this one.
    is_replaced: bool,
}

pub(super) struct LinkPipe<'a> {
    link: &'a mut Link,
    renet: &'a mut RenetServer,
}

/// The next message can hold credentials.
impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Link")
            .field("window", &self.window)
            .field("is_replaced", &self.is_replaced)
            .finish_non_exhaustive()
    }
}

pub(super) fn replaced() -> Goodbye {
    lost("its client has connected again")
}

impl Link {
    pub(super) fn new(client: ClientId, channel: u8, datagram_channel: Option<u8>, send_buffer_bytes: usize) -> Self {
        let (window, next_message, has_spoken, identity, is_replaced) = Default::default();
        Self {
            client,
            channel,
            datagram_channel,
            send_buffer_bytes,
            window,
            next_message,
            has_spoken,
            identity,
            is_replaced,
        }
    }

    pub(super) fn is_replaced(&self) -> bool {
        self.is_replaced
    }

    /// Starts on the connection that has replaced this one.
    pub(super) fn follow_replacement(&mut self) {
        let next_message = self.next_message.take();
        *self = Self {
            next_message,
            ..Self::new(self.client, self.channel, self.datagram_channel, self.send_buffer_bytes)
        };
    }

    /// Looks for a new connection under this id. `now` is known only in `receive`.
    pub(super) fn look_for_replacement(
        &mut self,
        renet: &mut RenetServer,
        seat: &Seat,
        server: &Server,
        now: Option<Duration>,
    ) {
        if self.is_replaced || !renet.is_connected(self.client) {
            return;
        }
        let Ok(figures) = renet.network_info(self.client) else { return };
        self.window.update(renet.channel_available_memory(self.client, self.channel));
        self.next_message = self.next_message.take().or_else(|| renet.receive_message(self.client, self.channel));
        let next = self.next_message.as_ref().and_then(|next| Announcement::from_message(next).ok());
        self.is_replaced = self.identity.has_changed(&figures, next.as_ref(), self.progress(seat, server), now);
    }

    fn progress(&self, seat: &Seat, server: &Server) -> Progress {
        let open = seat.player().and_then(|player| server.connection(player).ok()).filter(|info| !info.is_closed);
        match open {
            _ if !self.has_spoken => Progress::Silent,
            Some(info) if !info.is_confirmed && self.window.undelivered_bytes() > 0 => Progress::AwaitingManifest,
            Some(_) => Progress::Playing,
            None if seat.ticket().is_some() => Progress::Applying,
            None => Progress::Ended,
        }
    }

    pub(super) fn pipe<'a>(&'a mut self, renet: &'a mut RenetServer) -> LinkPipe<'a> {
        self.window.update(renet.channel_available_memory(self.client, self.channel));
        LinkPipe { link: self, renet }
    }
}

impl LinkPipe<'_> {
    pub(super) fn is_open(&self) -> bool {
        !self.link.is_replaced && self.renet.is_connected(self.link.client)
    }

    pub(super) fn capacity(&self) -> usize {
        self.link.window.capacity()
    }

    /// Gives renet the messages that the client has room for.
    pub(super) fn transmit(&mut self) {
        while self.is_open()
            && let Some(message) = self.link.window.pop()
        {
            self.renet.send_message(self.link.client, self.link.channel, message);
        }
    }
}

impl Pipe for LinkPipe<'_> {
    fn take(&mut self) -> Result<Option<Bytes>, Goodbye> {
        let Self { link, renet } = self;
        if link.is_replaced {
            return Err(replaced());
        }
        if !renet.is_connected(link.client) {
            return Err(renet.disconnect_reason(link.client).map_or_else(|| lost("renet dropped it"), lost));
        }
        let message = link.next_message.take().or_else(|| renet.receive_message(link.client, link.channel));
        link.has_spoken |= message.is_some();
        Ok(message)
    }

    fn has_room(&self) -> bool {
        let window = &self.link.window;
        self.is_open() && !window.is_full() && window.undelivered_bytes() < self.link.send_buffer_bytes
    }

    fn put(&mut self, message: Bytes) -> Result<(), Goodbye> {
        self.link.window.push(message)?;
        self.transmit();
        Ok(())
    }

    fn datagram_bytes(&self) -> Option<usize> {
        self.link.datagram_channel.map(|_| DATAGRAM_BYTES)
    }

    fn take_datagram(&mut self) -> Option<Bytes> {
        let channel = self.link.datagram_channel.filter(|_| self.is_open())?;
        self.renet.receive_message(self.link.client, channel)
    }

    fn put_datagram(&mut self, datagram: Bytes) {
        if let Some(channel) = self.link.datagram_channel.filter(|_| self.is_open()) {
            self.renet.send_message(self.link.client, channel, datagram);
        }
    }
}
