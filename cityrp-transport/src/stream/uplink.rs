//! A client's connection.

use cityrp_net::Client;

use super::Connection;
use crate::seat::stopped_reading;

const READ_BYTES_PER_CALL: usize = 1 << 20;
pub(crate) const MOST_UNSENT_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(crate) struct Uplink<C> {
    connection: C,
    is_finished: bool,
}

impl<C: Connection> Uplink<C> {
    pub(crate) fn new(connection: C) -> Self {
        Self { connection, is_finished: false }
    }

    pub(crate) fn receive(&mut self, client: &mut Client, mut after_each: impl FnMut(&mut Client, &[u8])) {
        self.connection.read(READ_BYTES_PER_CALL);
        // A closed client wants nothing more but to see the server hang up.
        while let Some(taken) = self.connection.take().transpose() {
            match taken {
                Ok(_) if client.is_closed() => {}
                Ok(message) => {
                    // An error closes the client, which reports it.
                    client.receive(&message).ok();
                    after_each(client, &message);
                }
                Err(_) if client.is_closed() => return,
                Err(goodbye) => return client.close(goodbye),
            }
        }
    }

    #[cfg(feature = "webtransport")]
    pub(crate) fn receive_datagrams(&mut self, client: &mut Client, now: std::time::Duration) {
        while let Some(datagram) = self.connection.take_datagram() {
            // The client counts those that it drops.
            client.receive_datagram(&datagram, now).ok();
        }
    }

    pub(crate) fn send(&mut self, client: &mut Client) {
        client.set_has_datagrams(self.connection.datagram_bytes().is_some());
        while let Some(message) = client.poll_message() {
            // A closed client queues nothing more, so this is bounded without dropping what it has done.
            self.connection.put(message).unwrap_or_else(|goodbye| client.close(goodbye));
            if !self.connection.has_room() {
                client.close(stopped_reading());
            }
        }
        self.connection.write();
        if let Some(datagram) = client.poll_datagram() {
            self.connection.put_datagram(datagram);
        }
        self.is_finished = client.is_closed() && self.connection.finish();
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.is_finished
    }
}
