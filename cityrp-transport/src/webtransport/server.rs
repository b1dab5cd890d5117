//! A UDP socket, and the WebTransport sessions on it.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use cityrp_net::{Goodbye, Player, Server};
use tokio::sync::mpsc;
use wtransport::quinn;

use super::lobby::{Arrival, Lobby};
use super::session::{Session, limits};
use super::worker::Worker;
use crate::stream::{Framed, Links, MOST_STRANGERS, server_methods};
use crate::{Admission, Applicant, Certificate, Ticket, TransportConfig};

const READ_BYTES: u32 = 128 << 10;

/// Serves a [`Server`]'s clients over WebTransport at `/wt`, encrypted and with datagrams.
///
/// It runs QUIC on a thread of its own, which ends when it is dropped. A page may connect if its origin is
/// [allowed](TransportConfig::allow_origin).
///
/// ```
/// use std::time::Instant;
/// use cityrp_net::{Schema, Server};
/// use cityrp_transport::{Certificate, WebTransportServer};
///
/// let (mut server, started) = (Server::new(Schema::default()), Instant::now());
/// let certificate = Certificate::self_signed()?;
/// let mut quic = WebTransportServer::bind("127.0.0.1:0", &certificate)?;
/// println!("https://{}/wt has the hash {}", quic.local_addr(), certificate.hash());
///
/// // Each tick:
/// quic.receive(&mut server, started.elapsed());
/// server.flush(started.elapsed(), &mut ());
/// quic.send(&mut server);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct WebTransportServer {
    links: Links<Framed<Session>>,
    /// `None` once it has shut down.
    arrivals: Option<mpsc::Receiver<Arrival>>,
    address: SocketAddr,
    worker: Worker,
}

impl WebTransportServer {
    /// Listens on UDP, with the default limits. With port 0 the system picks one.
    pub fn bind(address: impl ToSocketAddrs, certificate: &Certificate) -> io::Result<Self> {
        Self::with_config(address, certificate, TransportConfig::default())
    }

    /// As [`bind`](Self::bind), with other limits.
    pub fn with_config(
        address: impl ToSocketAddrs,
        certificate: &Certificate,
        config: TransportConfig,
    ) -> io::Result<Self> {
        let socket = UdpSocket::bind(address)?;
        let (address, worker) = (socket.local_addr()?, Worker::start(socket)?);
        let (lobby, arrivals) = Lobby::new(config.clone());
        worker.spawn(lobby.run(worker.endpoint().clone()));
        let mut server = Self { links: Links::new(config), arrivals: Some(arrivals), address, worker };
        server.set_certificate(certificate);
        Ok(server)
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Shows this certificate to new clients. Those that are connected go on.
    pub fn set_certificate(&mut self, certificate: &Certificate) {
        let mut config = quinn::ServerConfig::with_crypto(certificate.tls());
        config
            .transport_config(limits(self.links.config(), READ_BYTES).into())
            .max_incoming(4 * MOST_STRANGERS)
            .incoming_buffer_size(16 << 10);
        self.worker.endpoint().set_server_config(self.arrivals.is_some().then_some(config));
    }

    server_methods!();

    /// As [`receive`](Self::receive), but `decide` sees each new client's credentials, once, and can answer later.
    pub fn receive_applicants(
        &mut self,
        server: &mut Server,
        now: Duration,
        decide: impl FnMut(&mut Server, Applicant<SocketAddr>) -> Admission,
    ) -> Vec<(SocketAddr, Goodbye)> {
        let mut turned_away = Vec::new();
        for (peer, arrival) in std::iter::from_fn(|| self.arrivals.as_mut()?.try_recv().ok()).take(MOST_STRANGERS) {
            match arrival {
                Ok(session) => self.links.add(peer, Framed::new(session, self.links.config().send_buffer_bytes)),
                Err(why) => turned_away.push((peer, why)),
            }
        }
        turned_away.extend(self.links.receive(server, now, |_, _| {}, decide));
        turned_away
    }

    /// Takes no more sessions, and ends every connection with this Goodbye.
    ///
    /// Go on ticking until [`connections`](Self::connections) is 0, which takes at most [`TransportConfig::linger`].
    pub fn shut_down(&mut self, server: &mut Server, goodbye: &Goodbye) {
        self.arrivals = None;
        self.worker.endpoint().set_server_config(None);
        self.links.shut_down(server, goodbye);
    }
}
