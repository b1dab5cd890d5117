//! Messages over one channel of a renet connection that the game owns.

use std::collections::BTreeMap;
use std::time::Duration;

use cityrp_net::wire::limits::MESSAGE_BYTES;
use cityrp_net::{Bytes, Client, Goodbye, GoodbyeReason, Player, Server};
use renet::{ClientId, RenetClient, RenetServer};

use crate::TransportConfig;
use crate::seat::{Pipe, Seat, join_lowest_slot, lost};

/// Serves a [`Server`]'s clients over one channel of a [`RenetServer`].
///
/// The game keeps renet's other channels and its events, and updates its transport before
/// [`receive`](Self::receive) and sends its packets after [`send`](Self::send). When a connection ends here, it is
/// disconnected in renet too.
#[derive(Debug)]
pub struct RenetServerAdapter {
    channel: u8,
    config: TransportConfig,
    links: BTreeMap<ClientId, Link>,
    now: Duration,
}

#[derive(Debug)]
struct Link {
    seat: Seat,
    /// The channel's free memory while nothing is in flight. renet does not tell what is.
    capacity: usize,
}

struct Channel<'r> {
    renet: &'r mut RenetServer,
    client: ClientId,
    id: u8,
    /// With less free memory than this, the client is backed up.
    least_free: usize,
}

impl RenetServerAdapter {
    /// Uses this channel, with the default limits.
    ///
    /// The channel must exist both ways, be reliable and ordered, have at least 64 KiB of memory and carry nothing
    /// else. `DefaultChannel::ReliableOrdered` will do. renet panics on a channel that does not exist.
    pub fn new(channel: impl Into<u8>) -> Self {
        Self::with_config(channel, TransportConfig::default())
    }

    /// As [`new`](Self::new), with other limits.
    pub fn with_config(channel: impl Into<u8>, config: TransportConfig) -> Self {
        Self { channel: channel.into(), config, links: BTreeMap::new(), now: Duration::ZERO }
    }

    /// The player of one of renet's clients, once it has announced itself.
    pub fn player(&self, client: ClientId) -> Option<Player> {
        self.links.get(&client)?.seat.player()
    }

    /// renet's id for a player's client, or `None` if the player did not come through here.
    pub fn client_id(&self, player: Player) -> Option<ClientId> {
        self.links.iter().find(|(_, link)| link.seat.player() == Some(player)).map(|(&client, _)| client)
    }

    /// Gives the server what has arrived. A new client gets the lowest free slot.
    ///
    /// `now` is the time since any fixed moment. Returns the connections that ended before they had a player, and why.
    pub fn receive(&mut self, server: &mut Server, renet: &mut RenetServer, now: Duration) -> Vec<(ClientId, Goodbye)> {
        self.receive_with(server, renet, now, |server, _| join_lowest_slot(server))
    }

    /// As [`receive`](Self::receive), but `admit` adds the player of each new client, or turns the client away.
    pub fn receive_with(
        &mut self,
        server: &mut Server,
        renet: &mut RenetServer,
        now: Duration,
        mut admit: impl FnMut(&mut Server, ClientId) -> Result<Player, Goodbye>,
    ) -> Vec<(ClientId, Goodbye)> {
        self.now = now;
        for client in renet.clients_id_iter() {
            let capacity = renet.channel_available_memory(client, self.channel);
            self.links.entry(client).or_insert_with(|| Link { seat: Seat::new(now, &self.config), capacity });
        }
        let mut turned_away = Vec::new();
        for (&client, link) in &mut self.links {
            let mut channel = Channel { renet, client, id: self.channel, least_free: link.least_free(&self.config) };
            let why = link.seat.receive(&mut channel, server, now, &self.config, |server| admit(server, client));
            turned_away.extend(why.map(|why| (client, why)));
        }
        turned_away
    }

    /// Sends what the server has queued, tells it who is backed up, and removes the players whose connection has ended.
    pub fn send(&mut self, server: &mut Server, renet: &mut RenetServer) {
        self.links.retain(|&client, link| {
            let mut channel = Channel { renet, client, id: self.channel, least_free: link.least_free(&self.config) };
            link.seat.send(&mut channel, server);
            let is_delivered = link.seat.is_finished() && channel.free() == link.capacity;
            let is_lost = link.seat.player().is_none() && !renet.is_connected(client);
            let is_over = is_delivered || is_lost || link.seat.has_expired(self.now);
            if is_over {
                renet.disconnect(client);
            }
            !is_over
        });
    }
}

impl Link {
    fn least_free(&self, config: &TransportConfig) -> usize {
        (self.capacity.saturating_sub(config.send_buffer_bytes) + 1).max(MESSAGE_BYTES)
    }
}

impl Channel<'_> {
    fn free(&self) -> usize {
        self.renet.channel_available_memory(self.client, self.id)
    }
}

impl Pipe for Channel<'_> {
    fn take(&mut self) -> Result<Option<Bytes>, Goodbye> {
        if !self.renet.is_connected(self.client) {
            return Err(self.renet.disconnect_reason(self.client).map_or_else(|| lost("renet dropped it"), lost));
        }
        Ok(self.renet.receive_message(self.client, self.id))
    }

    fn has_room(&self) -> bool {
        self.renet.is_connected(self.client) && self.free() >= self.least_free
    }

    fn put(&mut self, message: Bytes) -> Result<(), Goodbye> {
        self.renet.send_message(self.client, self.id, message);
        Ok(())
    }
}

/// Connects a [`Client`] to a server over one channel of a [`RenetClient`].
///
/// However the connection ends, the client reports it as closed. To connect again, call [`Client::reconnect`] and use
/// a new `RenetClient`.
#[derive(Debug)]
pub struct RenetClientAdapter {
    channel: u8,
}

impl RenetClientAdapter {
    /// Uses this channel, which is the one that the [server](RenetServerAdapter::new) uses.
    pub fn new(channel: impl Into<u8>) -> Self {
        Self { channel: channel.into() }
    }

    /// Gives the client what has arrived.
    pub fn receive(&mut self, client: &mut Client, renet: &mut RenetClient) {
        while let Some(message) = renet.receive_message(self.channel) {
            // An error closes the client, which reports it.
            client.receive(&message).ok();
        }
        if let Some(reason) = renet.disconnect_reason() {
            client.close(lost(reason));
        }
    }

    /// Sends what the client has queued. If the channel is full, the server has stopped reading and the client is closed.
    pub fn send(&mut self, client: &mut Client, renet: &mut RenetClient) {
        while let Some(message) = client.poll_message() {
            match renet.can_send_message(self.channel, message.len()) {
                true => renet.send_message(self.channel, message),
                false => client.close(Goodbye::new(GoodbyeReason::Timeout, "the server has stopped reading")),
            }
        }
    }
}
