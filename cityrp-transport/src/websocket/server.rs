//! A listener for WebSockets, and for the files of their page.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use cityrp_net::{Bytes, Goodbye, Player, Server};

use super::site::Site;
use super::visitor::Visitor;
use crate::stream::{Links, server_methods};
use crate::tcp::Door;
use crate::{Admission, Applicant, Ticket, TransportConfig};

/// Serves a [`Server`]'s clients over WebSocket at `/ws`, with no encryption, and a few files on the same port.
///
/// A page may connect if its origin is [allowed](TransportConfig::allow_origin).
///
/// ```
/// use std::time::Instant;
/// use cityrp_net::{Schema, Server};
/// use cityrp_transport::WebSocketServer;
///
/// let (mut server, started) = (Server::new(Schema::default()), Instant::now());
/// let mut web = WebSocketServer::bind("127.0.0.1:0")?;
/// web.set_file("/", "text/html; charset=utf-8", "<!doctype html><title>City</title>");
///
/// // Each tick:
/// web.receive(&mut server, started.elapsed());
/// server.flush(started.elapsed(), &mut ());
/// web.send(&mut server);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct WebSocketServer {
    door: Door,
    links: Links<Visitor>,
    site: Site,
}

impl WebSocketServer {
    /// Listens, with the default limits. With port 0 the system picks one.
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        Self::with_config(address, TransportConfig::default())
    }

    /// As [`bind`](Self::bind), with other limits.
    pub fn with_config(address: impl ToSocketAddrs, config: TransportConfig) -> io::Result<Self> {
        Ok(Self { door: Door::bind(address)?, links: Links::new(config), site: Site::default() })
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.door.address()
    }

    /// From now on, answers a GET of exactly this path, such as `/` or `/game.js`, with these bytes. Anyone may ask.
    ///
    /// A download must fit in the [`handshake_timeout`](TransportConfig::handshake_timeout). It is not reported by
    /// [`receive`](Self::receive).
    ///
    /// # Panics
    ///
    /// If `content_type` is not printable ASCII.
    pub fn set_file(&mut self, path: &str, content_type: &'static str, body: impl Into<Bytes>) {
        self.site.set(path, content_type, body.into());
    }

    server_methods!();

    /// As [`receive`](Self::receive), but `decide` sees each new client's credentials, once, and can answer later.
    pub fn receive_applicants(
        &mut self,
        server: &mut Server,
        now: Duration,
        decide: impl FnMut(&mut Server, Applicant<SocketAddr>) -> Admission,
    ) -> Vec<(SocketAddr, Goodbye)> {
        let mut turned_away = self.door.accept(&mut self.links, server, Visitor::new);
        let attend = |visitor: &mut Visitor, config: &_| visitor.attend(&self.site, config, now);
        turned_away.extend(self.links.receive(server, now, attend, decide));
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
