//! A TCP listener and its connections.

use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use cityrp_net::{Goodbye, Player, Server};

use super::door::Door;
use crate::stream::{Framed, Links, server_methods};
use crate::{Admission, Applicant, Ticket, TransportConfig};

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
    door: Door,
    links: Links<Framed<TcpStream>>,
}

impl TcpServer {
    /// Listens, with the default limits. With port 0 the system picks one.
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        Self::with_config(address, TransportConfig::default())
    }

    /// As [`bind`](Self::bind), with other limits.
    pub fn with_config(address: impl ToSocketAddrs, config: TransportConfig) -> io::Result<Self> {
        Ok(Self { door: Door::bind(address)?, links: Links::new(config) })
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.door.address()
    }

    server_methods!();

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
        decide: impl FnMut(&mut Server, Applicant<SocketAddr>) -> Admission,
    ) -> Vec<(SocketAddr, Goodbye)> {
        let mut turned_away = self.door.accept(&mut self.links, server, Framed::new);
        turned_away.extend(self.links.receive(server, now, |_, _| {}, decide));
        turned_away
    }

    /// Stops listening, and ends every connection with this Goodbye.
    ///
    /// Go on ticking until [`connections`](Self::connections) is 0, which takes at most [`TransportConfig::linger`].
    pub fn shut_down(&mut self, server: &mut Server, goodbye: &Goodbye) {
        self.door.shut();
        self.links.shut_down(server, goodbye);
    }
}
