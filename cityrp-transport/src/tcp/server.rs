//! A TCP listener and its connections.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::time::Duration;

use cityrp_net::{Goodbye, GoodbyeReason, Player, Server};
use socket2::SockRef;

use super::stream::Stream;
use crate::TransportConfig;
use crate::seat::{Seat, join_lowest_slot};

/// Of connections that wait for their handshake or linger after their end.
const MOST_WITHOUT_PLAYER: usize = 256;
const LISTEN_BACKLOG: i32 = 1024;
const READ_BYTES_PER_CALL: usize = 64 << 10;

/// Serves a [`Server`]'s clients over TCP, with no authentication and no encryption.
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
    listener: Option<TcpListener>,
    address: SocketAddr,
    config: TransportConfig,
    /// Oldest first.
    links: Vec<Link>,
    now: Duration,
}

#[derive(Debug)]
struct Link {
    peer: SocketAddr,
    stream: Stream,
    seat: Seat,
}

impl TcpServer {
    /// Listens, with the default limits. With port 0 the system picks one.
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        Self::with_config(address, TransportConfig::default())
    }

    /// As [`bind`](Self::bind), with other limits.
    pub fn with_config(address: impl ToSocketAddrs, config: TransportConfig) -> io::Result<Self> {
        let listener = TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        // The default is too short for a whole server that reconnects at once.
        SockRef::from(&listener).listen(LISTEN_BACKLOG)?;
        let address = listener.local_addr()?;
        Ok(Self { listener: Some(listener), address, config, links: Vec::new(), now: Duration::ZERO })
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
        self.now = now;
        self.accept();
        let mut turned_away = Vec::new();
        for Link { peer, stream, seat } in &mut self.links {
            stream.read(READ_BYTES_PER_CALL);
            let why = seat.receive(stream, server, now, &self.config, |server| admit(server, *peer));
            turned_away.extend(why.map(|why| (*peer, why)));
        }
        self.drop_excess(server, &mut turned_away);
        turned_away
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

    fn accept(&mut self) {
        let Some(listener) = &self.listener else { return };
        for _ in 0..MOST_WITHOUT_PLAYER {
            let (socket, peer) = match listener.accept() {
                Ok(accepted) => accepted,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => continue,
                // Nobody is waiting, or the process is out of descriptors and they have to wait for one.
                Err(_) => break,
            };
            // Left alone, the system buffers megabytes of old state for a client that has stopped reading.
            SockRef::from(&socket).set_send_buffer_size(self.config.send_buffer_bytes.min(i32::MAX as usize)).ok();
            // This fails only if the peer has gone already.
            if let Ok(stream) = Stream::new(socket, self.config.send_buffer_bytes) {
                self.links.push(Link { peer, stream, seat: Seat::new(self.now, &self.config) });
            }
        }
    }

    /// The oldest go, so that idle connections cannot keep new clients out.
    fn drop_excess(&mut self, server: &mut Server, turned_away: &mut Vec<(SocketAddr, Goodbye)>) {
        let without_player = self.links.iter().filter(|link| link.seat.player().is_none()).count();
        let excess = without_player.saturating_sub(MOST_WITHOUT_PLAYER);
        for mut link in self.links.extract_if(.., |link| link.seat.player().is_none()).take(excess) {
            let goodbye = Goodbye::new(GoodbyeReason::Timeout, "too many connections are waiting for a handshake");
            turned_away.extend(link.seat.close(server, goodbye).map(|why| (link.peer, why)));
            link.seat.send(&mut link.stream, server);
            link.stream.write();
        }
    }
}
