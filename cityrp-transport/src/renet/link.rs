//! One of a renet server's clients, as a pipe.

use cityrp_net::{Announcement, Bytes, Goodbye};
use renet::{ClientId, RenetServer};

use super::window::Window;
use crate::seat::{Pipe, lost};

/// In seconds. renet's average of a round trip that was longer than this does not fall to zero in a tick.
const LEAST_MEASURED_RTT: f64 = 1e-6;

/// What is known of the connection that renet has under one id.
#[derive(Debug)]
pub(super) struct Link {
    client: ClientId,
    channel: u8,
    send_buffer_bytes: usize,
    window: Window,
    /// Taken from renet to be looked at, and still to be handed over.
    next_message: Option<Bytes>,
    has_spoken: bool,
    last_rtt: f64,
    /// The id now stands for a newer connection, which must get nothing that was meant for this one.
    is_replaced: bool,
}

pub(super) struct LinkPipe<'a> {
    link: &'a mut Link,
    renet: &'a mut RenetServer,
}

impl Link {
    pub(super) fn new(client: ClientId, channel: u8, send_buffer_bytes: usize) -> Self {
        let (window, next_message, has_spoken, last_rtt, is_replaced) = Default::default();
        Self { client, channel, send_buffer_bytes, window, next_message, has_spoken, last_rtt, is_replaced }
    }

    pub(super) fn is_replaced(&self) -> bool {
        self.is_replaced
    }

    /// Starts on the connection that has replaced this one.
    pub(super) fn follow_replacement(&mut self) {
        let next_message = self.next_message.take();
        *self = Self { next_message, ..Self::new(self.client, self.channel, self.send_buffer_bytes) };
    }

    /// Looks for a new connection under this id. renet tells of one only in its events, which are the game's.
    ///
    /// A new one has measured no round trip yet, or else it opens with an announcement.
    pub(super) fn look_for_replacement(&mut self, renet: &mut RenetServer, is_confirmed: bool) {
        if self.is_replaced || !renet.is_connected(self.client) {
            return;
        }
        self.window.update(renet.channel_available_memory(self.client, self.channel));
        self.next_message = self.next_message.take().or_else(|| renet.receive_message(self.client, self.channel));
        let announces = self.next_message.as_ref().is_some_and(|next| Announcement::from_message(next).is_ok());
        // A client may announce itself twice while the manifest is on its way.
        let may_repeat = !is_confirmed && self.window.undelivered_bytes() > 0;
        let rtt = renet.rtt(self.client);
        let has_forgotten_rtt = std::mem::replace(&mut self.last_rtt, rtt) > LEAST_MEASURED_RTT && rtt == 0.0;
        self.is_replaced = has_forgotten_rtt || (announces && self.has_spoken && !may_repeat);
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
            return Err(lost("its client has connected again"));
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
}
