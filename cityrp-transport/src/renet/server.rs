//! A renet server's clients.

use std::collections::BTreeMap;
use std::time::Duration;

use cityrp_net::wire::limits::MESSAGE_BYTES;
use cityrp_net::{Goodbye, GoodbyeReason, Player, Server};
use renet::{ClientId, RenetServer};

use super::link::{Link, replaced};
use crate::admission::{crowded_out, not_waiting, too_many_waiting};
use crate::seat::{Seat, join_lowest_slot};
use crate::{Admission, Applicant, Ticket, TransportConfig};

/// Serves a [`Server`]'s clients over one channel of a [`RenetServer`], and another for [datagrams](Self::with_datagrams).
///
/// The game keeps renet's other channels and its events, and updates its transport before
/// [`receive`](Self::receive) and sends its packets after [`send`](Self::send). When a connection ends here, it is
/// disconnected in renet too: by whoever reads the Goodbye, or else after [`TransportConfig::linger`].
#[derive(Debug)]
pub struct RenetServerAdapter {
    channel: u8,
    datagram_channel: Option<u8>,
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
        let (channel, clients) = (channel.into(), BTreeMap::new());
        Self { channel, datagram_channel: None, config, clients, now: Duration::ZERO, shutdown: None }
    }

    /// Carries datagrams on this channel, which [`add_renet_channels`](crate::add_renet_channels) has made.
    ///
    /// A client that offers none is sent nothing on it, so its own configuration need not have it.
    #[must_use]
    pub fn with_datagrams(self, channel: impl Into<u8>) -> Self {
        Self { datagram_channel: Some(channel.into()), ..self }
    }

    /// The player of one of renet's clients, once it is admitted.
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
        self.receive_applicants(server, renet, now, |server, applicant| admit(server, applicant.peer()).into())
    }

    /// As [`receive`](Self::receive), but `decide` sees each new client's credentials, once, and can answer later.
    pub fn receive_applicants(
        &mut self,
        server: &mut Server,
        renet: &mut RenetServer,
        now: Duration,
        mut decide: impl FnMut(&mut Server, Applicant<ClientId>) -> Admission,
    ) -> Vec<(ClientId, Goodbye)> {
        self.now = now;
        let config = &self.config;
        if let Some((_, end)) = &mut self.shutdown {
            // From here, since the game may have spent any time on saving since its last tick.
            end.get_or_insert(now.saturating_add(config.linger));
        }
        for client in renet.clients_id_iter() {
            let link = || Link::new(client, self.channel, self.datagram_channel, config.send_buffer_bytes);
            self.clients.entry(client).or_insert_with(|| (link(), Seat::new(now, config)));
        }
        let mut turned_away = Vec::new();
        for (&client, (link, seat)) in &mut self.clients {
            link.look_for_replacement(renet, seat, server, Some(now));
            // The old player leaves first, and frees its slot and its saved record.
            if link.is_replaced() && seat.player().is_none() {
                turned_away.extend(seat.ticket().map(|_| (client, replaced())));
                link.follow_replacement();
                *seat = Seat::new(now, config);
                link.look_for_replacement(renet, seat, server, Some(now));
            }
            let mut pipe = link.pipe(renet);
            let capacity = pipe.capacity();
            let ask = |server: &mut Server, ticket, announcement| match &self.shutdown {
                Some((goodbye, _)) => Admission::TurnAway(goodbye.clone()),
                None if capacity < MESSAGE_BYTES => Admission::TurnAway(too_small(capacity)),
                None => decide(server, Applicant::new(client, ticket, announcement)),
            };
            turned_away.extend(seat.receive(&mut pipe, server, now, config, ask).map(|why| (client, why)));
        }
        self.turn_away_crowded_out(server, &mut turned_away);
        turned_away
    }

    fn turn_away_crowded_out(&mut self, server: &mut Server, turned_away: &mut Vec<(ClientId, Goodbye)>) {
        let waiting = self.clients.iter().filter_map(|(client, (_, seat))| Some((seat.ticket()?, client)));
        let tickets = crowded_out(waiting, self.config.most_waiting);
        for (&client, (_, seat)) in &mut self.clients {
            if seat.ticket().is_some_and(|ticket| tickets.binary_search(&ticket).is_ok()) {
                let why = seat.answer(server, self.now, &self.config, |_| Err(too_many_waiting())).err();
                turned_away.extend(why.map(|why| (client, why)));
            }
        }
    }

    /// Gives the lowest free slot to a client that is waiting, or turns it away if the server is full.
    ///
    /// It is also an error if the client no longer waits. Nothing has changed then.
    pub fn admit(&mut self, server: &mut Server, renet: &mut RenetServer, ticket: Ticket) -> Result<Player, Goodbye> {
        self.admit_with(server, renet, ticket, join_lowest_slot)
    }

    /// Ends a client's wait with this Goodbye. If it no longer waits, nothing happens.
    pub fn turn_away(&mut self, server: &mut Server, renet: &mut RenetServer, ticket: Ticket, goodbye: Goodbye) {
        self.admit_with(server, renet, ticket, |_| Err(goodbye)).ok();
    }

    /// As [`admit`](Self::admit), but `join` adds the player or gives a Goodbye. It is called only if the client waits.
    pub fn admit_with(
        &mut self,
        server: &mut Server,
        renet: &mut RenetServer,
        ticket: Ticket,
        join: impl FnOnce(&mut Server) -> Result<Player, Goodbye>,
    ) -> Result<Player, Goodbye> {
        let waiting = self.clients.values_mut().find(|(_, seat)| seat.ticket() == Some(ticket));
        let (link, seat) = waiting.ok_or_else(not_waiting)?;
        // renet may have been updated since `receive`.
        link.look_for_replacement(renet, seat, server, None);
        if !link.pipe(renet).is_open() {
            return Err(not_waiting());
        }
        seat.answer(server, self.now, &self.config, join)
    }

    /// Whether this client was still waiting at the last `receive`, so that its answer is worth asking for.
    pub fn is_waiting(&self, ticket: Ticket) -> bool {
        self.clients.values().any(|(_, seat)| seat.ticket() == Some(ticket))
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
