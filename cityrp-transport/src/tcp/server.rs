//! A TCP listener and its connections.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use cityrp_net::{Goodbye, GoodbyeReason, Player, Server};
use socket2::SockRef;

use super::listener::{Arrival, Listener};
use super::stream::Stream;
use crate::admission::{crowded_out, not_waiting, too_many_waiting};
use crate::seat::{Seat, join_lowest_slot};
use crate::{Admission, Applicant, Ticket, TransportConfig};

/// Of connections that have never had a player, and are not waiting to be admitted.
const MOST_STRANGERS: usize = 256;
const READ_BYTES_PER_CALL: usize = 64 << 10;

/// Serves a [`Server`]'s clients over TCP, with no encryption.
///
/// ```
/// use std::time::Instant;
/// use cityrp_net::{Schema, Server, ServerEvent};
/// use cityrp_transport::TcpServer;
///
/// let (mut server, started) = (Server::new(Schema::default()), Instant::now());
/// let mut tcp = TcpServer::bind("127.0.0.1:0")?;
///
/// // Each tick:
/// tcp.receive(&mut server, started.elapsed());
/// while let Some(event) = server.poll_event() {
///     if let ServerEvent::Closed(player, why) = event {
///         println!("player {} has left: {why}", player.index());
///     }
/// }
/// server.flush(started.elapsed(), &mut ());
/// tcp.send(&mut server);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct TcpServer {
    /// `None` once it has shut down.
    listener: Option<Listener>,
    address: SocketAddr,
    config: TransportConfig,
    /// Oldest first.
    links: Vec<Link>,
    now: Duration,
    /// So that the log gets one line for a failure that lasts.
    is_failing_to_accept: bool,
}

#[derive(Debug)]
struct Link {
    peer: SocketAddr,
    stream: Stream,
    seat: Seat,
    has_had_player: bool,
}

impl Link {
    /// Ends a connection that has no player, at once. Returns the reason, unless it had ended already.
    fn evict(mut self, server: &mut Server, goodbye: Goodbye) -> Option<(SocketAddr, Goodbye)> {
        let why = self.seat.close(server, goodbye);
        self.seat.send(&mut self.stream, server);
        self.stream.write();
        // Unread data would reset the connection.
        self.stream.discard(READ_BYTES_PER_CALL);
        why.map(|why| (self.peer, why))
    }
}

impl TcpServer {
    /// Listens, with the default limits. With port 0 the system picks one.
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        Self::with_config(address, TransportConfig::default())
    }

    /// As [`bind`](Self::bind), with other limits.
    pub fn with_config(address: impl ToSocketAddrs, config: TransportConfig) -> io::Result<Self> {
        let listener = Listener::bind(address)?;
        let address = listener.local_addr()?;
        Ok(Self {
            listener: Some(listener),
            address,
            config,
            links: Vec::new(),
            now: Duration::ZERO,
            is_failing_to_accept: false,
        })
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// The address of a player's client, or `None` if the player did not come through here.
    pub fn peer_addr(&self, player: Player) -> Option<SocketAddr> {
        self.links.iter().find(|link| link.seat.player() == Some(player)).map(|link| link.peer)
    }

    /// How many sockets are open, counting those that have no player yet or have none any more.
    pub fn connections(&self) -> usize {
        self.links.len()
    }

    /// Accepts connections and gives the server what has arrived. A new client gets the lowest free slot.
    ///
    /// `now` is the time since any fixed moment. Returns the connections that ended before they had a player, and why.
    /// If no connection can be accepted at all, that is returned once, with the server's own address.
    pub fn receive(&mut self, server: &mut Server, now: Duration) -> Vec<(SocketAddr, Goodbye)> {
        self.receive_with(server, now, |server, _| join_lowest_slot(server))
    }

    /// As [`receive`](Self::receive), but `admit` adds the player of each new client, or turns the client away.
    pub fn receive_with(
        &mut self,
        server: &mut Server,
        now: Duration,
        mut admit: impl FnMut(&mut Server, SocketAddr) -> Result<Player, Goodbye>,
    ) -> Vec<(SocketAddr, Goodbye)> {
        self.receive_applicants(server, now, |server, applicant| admit(server, applicant.peer()).into())
    }

    /// As [`receive`](Self::receive), but `decide` sees each new client's credentials, once, and can answer later.
    ///
    /// ```
    /// # use std::{sync::mpsc, time::Duration};
    /// # use cityrp_net::{Goodbye, GoodbyeReason, Schema, Server};
    /// # use cityrp_transport::{Admission, TcpServer};
    /// # let (mut server, now) = (Server::new(Schema::default()), Duration::ZERO);
    /// # let mut tcp = TcpServer::bind("127.0.0.1:0")?;
    /// # let (questions, _service) = mpsc::sync_channel(256);
    /// # let (_answerer, answers) = mpsc::channel::<(cityrp_transport::Ticket, bool)>();
    /// tcp.receive_applicants(&mut server, now, |_, applicant| match questions.try_send(applicant) {
    ///     Ok(()) => Admission::Later,
    ///     Err(_) => Admission::TurnAway(Goodbye::new(GoodbyeReason::Other, "try again soon")),
    /// });
    /// for (ticket, is_known) in answers.try_iter() {
    ///     if !is_known {
    ///         tcp.turn_away(&mut server, ticket, Goodbye::new(GoodbyeReason::Other, "unknown account"));
    ///     } else if let Ok(player) = tcp.admit(&mut server, ticket) {
    ///         println!("player {} has logged in", player.index());
    ///     }
    /// }
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn receive_applicants(
        &mut self,
        server: &mut Server,
        now: Duration,
        mut decide: impl FnMut(&mut Server, Applicant<SocketAddr>) -> Admission,
    ) -> Vec<(SocketAddr, Goodbye)> {
        self.now = now;
        let mut turned_away = Vec::new();
        self.accept(server, &mut turned_away);
        for Link { peer, stream, seat, has_had_player } in &mut self.links {
            stream.read(READ_BYTES_PER_CALL);
            let why = seat.receive(stream, server, now, &self.config, |server, ticket, announcement| {
                decide(server, Applicant::new(*peer, ticket, announcement))
            });
            turned_away.extend(why.map(|why| (*peer, why)));
            *has_had_player |= seat.player().is_some();
        }
        self.drop_crowded_out(server, &mut turned_away);
        let is_stranger = |link: &Link| !link.has_had_player && link.seat.ticket().is_none();
        self.drop_oldest(is_stranger, MOST_STRANGERS, server, &mut turned_away);
        // All players can leave at once, and each still gets its last messages.
        let most_leavers = MOST_STRANGERS.max(server.schema().layout().max_players() as usize);
        let has_left = |link: &Link| link.has_had_player && link.seat.player().is_none();
        self.drop_oldest(has_left, most_leavers, server, &mut turned_away);
        turned_away
    }

    /// Gives the lowest free slot to a client that is waiting, or turns it away if the server is full.
    ///
    /// It is also an error if the client no longer waits. Nothing has changed then.
    pub fn admit(&mut self, server: &mut Server, ticket: Ticket) -> Result<Player, Goodbye> {
        self.admit_with(server, ticket, join_lowest_slot)
    }

    /// Ends a client's wait with this Goodbye. If it no longer waits, nothing happens.
    pub fn turn_away(&mut self, server: &mut Server, ticket: Ticket, goodbye: Goodbye) {
        self.admit_with(server, ticket, |_| Err(goodbye)).ok();
    }

    /// As [`admit`](Self::admit), but `join` adds the player or gives a Goodbye. It is called only if the client waits.
    pub fn admit_with(
        &mut self,
        server: &mut Server,
        ticket: Ticket,
        join: impl FnOnce(&mut Server) -> Result<Player, Goodbye>,
    ) -> Result<Player, Goodbye> {
        let link = self.links.iter_mut().find(|link| link.seat.ticket() == Some(ticket)).ok_or_else(not_waiting)?;
        link.seat.answer(server, self.now, &self.config, join)
    }

    /// Whether this client was still waiting at the last `receive`, so that its answer is worth asking for.
    pub fn is_waiting(&self, ticket: Ticket) -> bool {
        self.links.iter().any(|link| link.seat.ticket() == Some(ticket))
    }

    /// Sends what the server has queued, tells it who is backed up, and removes the players whose connection has ended.
    pub fn send(&mut self, server: &mut Server) {
        self.links.retain_mut(|Link { stream, seat, .. }| {
            stream.write();
            seat.send(stream, server);
            stream.write();
            !(seat.has_expired(self.now) || (seat.is_finished() && stream.finish()))
        });
    }

    /// Stops listening, and ends every connection with this Goodbye.
    ///
    /// Go on ticking until [`connections`](Self::connections) is 0, which takes at most [`TransportConfig::linger`].
    pub fn shut_down(&mut self, server: &mut Server, goodbye: &Goodbye) {
        self.listener = None;
        for link in &mut self.links {
            link.seat.close(server, goodbye.clone());
            link.seat.expire_by(self.now.saturating_add(self.config.linger));
        }
    }

    fn accept(&mut self, server: &mut Server, turned_away: &mut Vec<(SocketAddr, Goodbye)>) {
        let mut arrivals = Vec::new();
        for _ in 0..MOST_STRANGERS {
            let Some(listener) = &mut self.listener else { break };
            let accepted = match listener.accept() {
                Err(error) if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => {
                    continue;
                }
                accepted => accepted,
            };
            let was_failing = std::mem::replace(&mut self.is_failing_to_accept, accepted.is_err());
            let (newcomer, shortage) = match accepted {
                Ok(None) => break,
                Ok(Some(mut arrival)) => {
                    let shortage = arrival.shortage.take();
                    (self.open(arrival), shortage)
                }
                Err(error) => {
                    turned_away.extend((!was_failing).then(|| (self.address, cannot_accept(&error))));
                    (None, Some(error))
                }
            };
            let Some(shortage) = shortage else {
                arrivals.extend(newcomer);
                continue;
            };
            let oldest_idle = self.links.iter().position(|link| link.seat.player().is_none());
            let (evicted, kept) = match oldest_idle {
                Some(position) => (Some(self.links.remove(position)), newcomer),
                // These have not been read yet. The next tick tells which of them are idle.
                None if !arrivals.is_empty() => (None, newcomer),
                None => (newcomer, None),
            };
            arrivals.extend(kept);
            let Some(evicted) = evicted else { break };
            turned_away.push((evicted.peer, cannot_accept(&shortage)));
            evicted.evict(server, cannot_accept(&shortage));
        }
        self.links.append(&mut arrivals);
    }

    fn open(&self, Arrival { socket, peer, .. }: Arrival) -> Option<Link> {
        // Left alone, the system buffers megabytes of old state for a client that has stopped reading.
        SockRef::from(&socket).set_send_buffer_size(self.config.send_buffer_bytes.min(i32::MAX as usize)).ok();
        // This fails only if the peer has gone already.
        let stream = Stream::new(socket, self.config.send_buffer_bytes, self.config.stall_timeout).ok()?;
        Some(Link { peer, stream, seat: Seat::new(self.now, &self.config), has_had_player: false })
    }

    fn drop_crowded_out(&mut self, server: &mut Server, turned_away: &mut Vec<(SocketAddr, Goodbye)>) {
        let waiting = self.links.iter().filter_map(|link| Some((link.seat.ticket()?, source(link.peer))));
        let tickets = crowded_out(waiting, self.config.most_waiting);
        let must_go = |link: &mut Link| link.seat.ticket().is_some_and(|ticket| tickets.binary_search(&ticket).is_ok());
        turned_away
            .extend(self.links.extract_if(.., must_go).filter_map(|link| link.evict(server, too_many_waiting())));
    }

    /// Keeps the newest `most` of a kind of connection, so that idle ones cannot keep new clients out.
    fn drop_oldest(
        &mut self,
        is_of_kind: impl Fn(&Link) -> bool,
        most: usize,
        server: &mut Server,
        turned_away: &mut Vec<(SocketAddr, Goodbye)>,
    ) {
        let excess = self.links.iter().filter(|link| is_of_kind(link)).count().saturating_sub(most);
        for link in self.links.extract_if(.., |link| is_of_kind(link)).take(excess) {
            let goodbye = Goodbye::new(GoodbyeReason::Timeout, "too many connections are waiting for a handshake");
            turned_away.extend(link.evict(server, goodbye));
        }
    }
}

/// What one subscriber has: an IPv4 address, or the first half of an IPv6 one.
fn source(peer: SocketAddr) -> IpAddr {
    match peer.ip().to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

fn cannot_accept(cause: &io::Error) -> Goodbye {
    Goodbye::new(GoodbyeReason::Other, format!("the server cannot take more connections: {cause}"))
}
