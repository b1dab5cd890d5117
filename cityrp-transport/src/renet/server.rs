//! A renet server's clients.

use std::collections::BTreeMap;
use std::time::Duration;

use cityrp_net::wire::limits::MESSAGE_BYTES;
use cityrp_net::{Goodbye, GoodbyeReason, Player, Server};
use renet::{ClientId, RenetServer};

use super::link::Link;
use crate::TransportConfig;
use crate::seat::{Seat, join_lowest_slot};

/// Serves a [`Server`]'s clients over one channel of a [`RenetServer`].
///
/// The game keeps renet's other channels and its events, and updates its transport before
/// [`receive`](Self::receive) and sends its packets after [`send`](Self::send). When a connection ends here, it is
/// disconnected in renet too: by whoever reads the Goodbye, or else after [`TransportConfig::linger`].
#[derive(Debug)]
pub struct RenetServerAdapter {
    channel: u8,
    config: TransportConfig,
    clients: BTreeMap<ClientId, (Link, Seat)>,
    now: Duration,
    /// Once it has shut down: what to tell newcomers, and when the last must be gone.
    shutdown: Option<(Goodbye, Option<Duration>)>,
}

impl RenetServerAdapter {
    /// Uses this channel, with the default limits.
    ///
    /// The channel must carry nothing else, and pass [`check_renet_channel`](crate::check_renet_channel), as
    /// [`renet_channel`](crate::renet_channel) and `DefaultChannel::ReliableOrdered` do. renet panics on a channel that
    /// does not exist.
    pub fn new(channel: impl Into<u8>) -> Self {
        Self::with_config(channel, TransportConfig::default())
    }

    /// As [`new`](Self::new), with other limits.
    pub fn with_config(channel: impl Into<u8>, config: TransportConfig) -> Self {
        Self { channel: channel.into(), config, clients: BTreeMap::new(), now: Duration::ZERO, shutdown: None }
    }

    /// The player of one of renet's clients, once it has announced itself.
    pub fn player(&self, client: ClientId) -> Option<Player> {
        self.clients.get(&client).and_then(|(_, seat)| seat.player())
    }

    /// renet's id for a player's client, or `None` if the player did not come through here.
    pub fn client_id(&self, player: Player) -> Option<ClientId> {
        self.clients.iter().find(|(_, (_, seat))| seat.player() == Some(player)).map(|(&client, _)| client)
    }

    /// How many connections are open, counting those that have no player yet or have none any more.
    pub fn connections(&self) -> usize {
        self.clients.len()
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
        let config = &self.config;
        if let Some((_, end)) = &mut self.shutdown {
            // From here, since the game may have spent any time on saving since its last tick.
            end.get_or_insert(now.saturating_add(config.linger));
        }
        for client in renet.clients_id_iter() {
            let open = || (Link::new(client, self.channel, config.send_buffer_bytes), Seat::new(now, config));
            self.clients.entry(client).or_insert_with(open);
        }
        let mut turned_away = Vec::new();
        for (&client, (link, seat)) in &mut self.clients {
            link.look_for_replacement(renet, seat.is_confirmed(server));
            // The old player leaves first, and frees its slot and its saved record.
            if link.is_replaced() && seat.player().is_none() {
                link.follow_replacement();
                *seat = Seat::new(now, config);
            }
            let mut pipe = link.pipe(renet);
            let capacity = pipe.capacity();
            let why = seat.receive(&mut pipe, server, now, config, |server| match &self.shutdown {
                Some((goodbye, _)) => Err(goodbye.clone()),
                None if capacity < MESSAGE_BYTES => Err(too_small(capacity)),
                None => admit(server, client),
            });
            turned_away.extend(why.map(|why| (client, why)));
        }
        turned_away
    }

    /// Sends what the server has queued, tells it who is backed up, and removes the players whose connection has ended.
    pub fn send(&mut self, server: &mut Server, renet: &mut RenetServer) {
        let is_past_shutdown = self.shutdown.as_ref().and_then(|(_, end)| *end).is_some_and(|end| self.now >= end);
        self.clients.retain(|&client, (link, seat)| {
            let mut pipe = link.pipe(renet);
            pipe.transmit();
            seat.send(&mut pipe, server);
            // An acknowledgement would not do: renet drops what it has acknowledged, if that is unread at a disconnect.
            let has_ended = !link.is_replaced() && (seat.is_deserted() || seat.has_expired(self.now));
            let is_over = seat.player().is_none() && (has_ended || is_past_shutdown || !renet.is_connected(client));
            if is_over {
                renet.disconnect(client);
            }
            !is_over
        });
    }

    /// Ends every connection with this Goodbye, and turns new clients away with it.
    ///
    /// Go on ticking until [`connections`](Self::connections) is 0, which takes at most [`TransportConfig::linger`].
    pub fn shut_down(&mut self, server: &mut Server, goodbye: &Goodbye) {
        self.shutdown = Some((goodbye.clone(), None));
        for (_, seat) in self.clients.values_mut() {
            seat.close(server, goodbye.clone());
        }
    }
}

fn too_small(capacity: usize) -> Goodbye {
    Goodbye::new(GoodbyeReason::Other, format!("the server's renet channel has only {capacity} bytes of memory"))
}
