//! The client's end of a renet connection.

use std::time::Duration;

use cityrp_net::{Announcement, Client, Goodbye};
use renet::RenetClient;

use super::window::Window;
use crate::seat::{lost, stopped_reading};

/// Connects a [`Client`] to a server over one channel of a [`RenetClient`], and another for
/// [datagrams](Self::with_datagrams).
///
/// However the connection ends, the client reports it as closed. To quit, call [`shut_down`](Self::shut_down). To
/// connect again, call [`Client::reconnect`] and use a new `RenetClient`.
#[derive(Debug)]
pub struct RenetClientAdapter {
    channel: u8,
    datagram_channel: Option<u8>,
    window: Window,
    has_heard_goodbye: bool,
}

impl RenetClientAdapter {
    /// Uses this channel, which is the one that the [server](crate::RenetServerAdapter::new) uses.
    pub fn new(channel: impl Into<u8>) -> Self {
        Self { channel: channel.into(), datagram_channel: None, window: Window::default(), has_heard_goodbye: false }
    }

    /// Carries datagrams on this channel, as the [server](crate::RenetServerAdapter::with_datagrams) does. They need the
    /// time, so call [`receive_at`](Self::receive_at) in place of `receive`.
    #[must_use]
    pub fn with_datagrams(self, channel: impl Into<u8>) -> Self {
        Self { datagram_channel: Some(channel.into()), ..self }
    }

    /// Gives the client what has arrived.
    ///
    /// # Panics
    ///
    /// If the adapter [has datagrams](Self::with_datagrams).
    pub fn receive(&mut self, client: &mut Client, renet: &mut RenetClient) {
        assert!(self.datagram_channel.is_none(), "datagrams need the time: call `receive_at` in place of `receive`");
        self.receive_messages(client, renet);
    }

    /// Gives the client what has arrived, datagrams included. `now` is on the clock that [`Client::flush`] is given.
    pub fn receive_at(&mut self, client: &mut Client, renet: &mut RenetClient, now: Duration) {
        self.receive_messages(client, renet);
        while let Some(datagram) = self.datagram_channel.and_then(|channel| renet.receive_message(channel)) {
            // The client counts those that it drops.
            client.receive_datagram(&datagram, now).ok();
        }
    }

    fn receive_messages(&mut self, client: &mut Client, renet: &mut RenetClient) {
        while let Some(message) = renet.receive_message(self.channel) {
            self.has_heard_goodbye |= Goodbye::from_message(&message).is_some();
            // An error closes the client, which reports it.
            client.receive(&message).ok();
        }
        if let Some(reason) = renet.disconnect_reason() {
            client.close(lost(reason));
        }
    }

    /// Sends what the client has queued, or disconnects renet if the server has said Goodbye.
    ///
    /// With more undelivered than the channel holds, the server has stopped reading and the client is closed.
    pub fn send(&mut self, client: &mut Client, renet: &mut RenetClient) {
        client.set_has_datagrams(self.datagram_channel.is_some());
        let free_bytes = renet.channel_available_memory(self.channel);
        self.window.update(free_bytes);
        while let Some(message) = client.poll_message() {
            if Announcement::from_message(&message).is_ok() {
                *self = Self { datagram_channel: self.datagram_channel, ..Self::new(self.channel) };
                self.window.update(free_bytes);
            }
            self.window.push(message).unwrap_or_else(|why| client.close(why));
            if self.window.undelivered_bytes() > self.window.capacity() {
                client.close(stopped_reading());
            }
        }
        // Not in `receive`, after which the game still reads its other channels.
        if std::mem::take(&mut self.has_heard_goodbye) && client.is_closed() && renet.is_connected() {
            renet.disconnect();
        }
        while let Some(message) = self.window.pop() {
            renet.send_message(self.channel, message);
        }
        if let Some((channel, datagram)) = self.datagram_channel.zip(client.poll_datagram()) {
            renet.send_message(channel, datagram);
        }
    }

    /// Closes the client, and sends this Goodbye after all that it has queued.
    ///
    /// Go on ticking until renet is disconnected, which the server does once it has read everything, or for as long as
    /// you care to wait. If you disconnect first, the server's renet drops what it has not handed over yet.
    pub fn shut_down(&mut self, client: &mut Client, renet: &mut RenetClient, goodbye: &Goodbye) {
        client.close(goodbye.clone());
        self.send(client, renet);
    }
}
