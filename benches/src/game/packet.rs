//! What travels between the game's server and its clients.

use std::time::Duration;

use cityrp_net::{Bytes, Client, Player, Server};

use super::plot::Wire;

/// A message or a datagram, and its client's number.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Packet {
    pub client: usize,
    pub is_reliable: bool,
    pub bytes: Bytes,
}

/// Players take their indexes in order, and a new one takes that of the last to leave.
pub(super) fn client_of(player: Player) -> usize {
    player.index() as usize - 1
}

impl Packet {
    /// Adds all that a server has to send.
    pub fn drain_server(server: &mut Server, sent: &mut Vec<Self>) {
        let packet = |is_reliable| move |(player, bytes)| Self { client: client_of(player), is_reliable, bytes };
        sent.extend(server.drain_messages().map(packet(true)));
        sent.extend(server.drain_datagrams().map(packet(false)));
    }

    /// All that the client of some number has to send.
    pub fn drain_client(client: &mut Client, number: usize) -> impl Iterator<Item = Self> {
        let packet = move |is_reliable| move |bytes| Self { client: number, is_reliable, bytes };
        let datagram = client.poll_datagram().map(packet(false));
        std::iter::from_fn(|| client.poll_message()).map(packet(true)).chain(datagram)
    }

    /// It sends a copy, as a socket does.
    pub fn post(self, wire: &mut Wire<Self>) {
        wire.send(Self { bytes: Bytes::copy_from_slice(&self.bytes), ..self }, self.is_reliable);
    }

    /// `players` go by their clients' numbers.
    pub fn give_to_server(&self, server: &mut Server, players: &[Player], now: Duration) {
        match self.is_reliable {
            true => server.receive(players[self.client], &self.bytes).unwrap(),
            false => _ = server.receive_datagram(players[self.client], &self.bytes, now),
        }
    }

    /// A datagram may be refused, as one from before a reload is.
    pub fn give_to_client(&self, client: &mut Client, now: Duration) {
        match self.is_reliable {
            true => client.receive(&self.bytes).unwrap(),
            false => _ = client.receive_datagram(&self.bytes, now),
        }
    }
}
