//! A server's connections, and the limits on how many of each kind it keeps.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use cityrp_net::{Goodbye, GoodbyeReason, Player, Server};

use super::{Connection, TurnedAway};
use crate::admission::{crowded_out, not_waiting, too_many_waiting};
use crate::seat::Seat;
use crate::{Admission, Applicant, Ticket, TransportConfig};

/// Of connections that have never had a player, and are not waiting to be admitted.
pub(crate) const MOST_STRANGERS: usize = 256;
const READ_BYTES_PER_CALL: usize = 64 << 10;

#[derive(Debug)]
pub(crate) struct Links<C> {
    config: TransportConfig,
    /// Oldest first.
    links: Vec<Link<C>>,
    /// They get a seat at the next `receive`.
    newcomers: Vec<(SocketAddr, C)>,
    now: Duration,
}

#[derive(Debug)]
struct Link<C> {
    peer: SocketAddr,
    connection: C,
    seat: Seat,
    has_had_player: bool,
}

impl<C: Connection> Link<C> {
    fn report(&self, why: Option<Goodbye>) -> Option<(SocketAddr, Goodbye)> {
        why.filter(|_| self.connection.is_client()).map(|why| (self.peer, why))
    }

    /// Ends a connection that has no player, at once. Returns the reason, unless it had ended already.
    fn evict(mut self, server: &mut Server, goodbye: Goodbye) -> Option<(SocketAddr, Goodbye)> {
        let why = self.seat.close(server, goodbye);
        self.seat.send(&mut self.connection, server);
        self.connection.write();
        // Unread data would reset the connection.
        self.connection.read(READ_BYTES_PER_CALL);
        self.report(why)
    }
}

impl<C: Connection> Links<C> {
    pub(crate) fn new(config: TransportConfig) -> Self {
        Self { config, links: Vec::new(), newcomers: Vec::new(), now: Duration::ZERO }
    }

    pub(crate) fn config(&self) -> &TransportConfig {
        &self.config
    }

    pub(crate) fn count(&self) -> usize {
        self.links.len()
    }

    pub(crate) fn peer_addr(&self, player: Player) -> Option<SocketAddr> {
        self.links.iter().find(|link| link.seat.player() == Some(player)).map(|link| link.peer)
    }

    pub(crate) fn add(&mut self, peer: SocketAddr, connection: C) {
        self.newcomers.push((peer, connection));
    }

    fn link(&self, (peer, connection): (SocketAddr, C)) -> Link<C> {
        Link { peer, connection, seat: Seat::new(self.now, &self.config), has_had_player: false }
    }

    /// Ends the oldest connection that has no player, or else one that was just added. Returns whose it was.
    pub(crate) fn make_room(
        &mut self,
        server: &mut Server,
        goodbye: Goodbye,
        has_just_added: bool,
    ) -> Option<SocketAddr> {
        let evicted = match self.links.iter().position(|link| link.seat.player().is_none()) {
            Some(position) => self.links.remove(position),
            // These have not been read yet. The next tick tells which of them are idle.
            None if self.newcomers.len() > 1 || !has_just_added => return None,
            None => self.newcomers.pop().map(|newcomer| self.link(newcomer))?,
        };
        let peer = evicted.peer;
        evicted.evict(server, goodbye);
        Some(peer)
    }

    /// `attend` sees each connection when it has been read, before its messages are taken.
    pub(crate) fn receive(
        &mut self,
        server: &mut Server,
        now: Duration,
        mut attend: impl FnMut(&mut C, &TransportConfig),
        mut decide: impl FnMut(&mut Server, Applicant<SocketAddr>) -> Admission,
    ) -> TurnedAway {
        self.now = now;
        for newcomer in std::mem::take(&mut self.newcomers) {
            self.links.push(self.link(newcomer));
        }
        let mut turned_away = Vec::new();
        for link in &mut self.links {
            link.connection.read(READ_BYTES_PER_CALL);
            attend(&mut link.connection, &self.config);
            let why = link.seat.receive(&mut link.connection, server, now, &self.config, |server, ticket, said| {
                decide(server, Applicant::new(link.peer, ticket, said))
            });
            turned_away.extend(link.report(why));
            link.has_had_player |= link.seat.player().is_some();
        }
        self.drop_crowded_out(server, &mut turned_away);
        let is_stranger = |link: &Link<C>| !link.has_had_player && link.seat.ticket().is_none();
        self.drop_oldest(is_stranger, MOST_STRANGERS, server, &mut turned_away);
        // All players can leave at once, and each still gets its last messages.
        let most_leavers = MOST_STRANGERS.max(server.schema().layout().max_players() as usize);
        let has_left = |link: &Link<C>| link.has_had_player && link.seat.player().is_none();
        self.drop_oldest(has_left, most_leavers, server, &mut turned_away);
        turned_away
    }

    pub(crate) fn answer(
        &mut self,
        server: &mut Server,
        ticket: Ticket,
        join: impl FnOnce(&mut Server) -> Result<Player, Goodbye>,
    ) -> Result<Player, Goodbye> {
        let link = self.links.iter_mut().find(|link| link.seat.ticket() == Some(ticket)).ok_or_else(not_waiting)?;
        link.seat.answer(server, self.now, &self.config, join)
    }

    pub(crate) fn is_waiting(&self, ticket: Ticket) -> bool {
        self.links.iter().any(|link| link.seat.ticket() == Some(ticket))
    }

    pub(crate) fn send(&mut self, server: &mut Server) {
        self.links.retain_mut(|Link { connection, seat, .. }| {
            connection.write();
            seat.send(connection, server);
            connection.write();
            !(seat.has_expired(self.now) || (seat.is_finished() && connection.finish()))
        });
    }

    pub(crate) fn shut_down(&mut self, server: &mut Server, goodbye: &Goodbye) {
        for link in &mut self.links {
            link.seat.close(server, goodbye.clone());
            link.seat.expire_by(self.now.saturating_add(self.config.linger));
        }
    }

    fn drop_crowded_out(&mut self, server: &mut Server, turned_away: &mut TurnedAway) {
        let waiting = self.links.iter().filter_map(|link| Some((link.seat.ticket()?, source(link.peer))));
        let tickets = crowded_out(waiting, self.config.most_waiting);
        let must_go =
            |link: &mut Link<C>| link.seat.ticket().is_some_and(|ticket| tickets.binary_search(&ticket).is_ok());
        turned_away
            .extend(self.links.extract_if(.., must_go).filter_map(|link| link.evict(server, too_many_waiting())));
    }

    /// Keeps the newest `most` of a kind of connection, so that idle ones cannot keep new clients out.
    fn drop_oldest(
        &mut self,
        is_of_kind: impl Fn(&Link<C>) -> bool,
        most: usize,
        server: &mut Server,
        turned_away: &mut TurnedAway,
    ) {
        let excess = self.links.iter().filter(|link| is_of_kind(link)).count().saturating_sub(most);
        for link in self.links.extract_if(.., |link| is_of_kind(link)).take(excess) {
            turned_away.extend(link.evict(server, too_many_strangers()));
        }
    }
}

pub(crate) fn too_many_strangers() -> Goodbye {
    Goodbye::new(GoodbyeReason::Timeout, "too many connections are waiting for a handshake")
}

/// What one subscriber has: an IPv4 address, or the first half of an IPv6 one.
fn source(peer: SocketAddr) -> IpAddr {
    match peer.ip().to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}
