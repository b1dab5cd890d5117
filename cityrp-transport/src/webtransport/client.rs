//! The client's end of a WebTransport session.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use cityrp_net::{Bytes, Client};
use tokio::sync::oneshot::error::TryRecvError;
use tokio::sync::{Semaphore, oneshot};
use url::Url;
use wtransport::proto::session::SessionRequest;
use wtransport::quinn::{self, crypto::rustls::QuicClientConfig};
use wtransport::tls::client::{ServerHashVerification, build_default_tls_config};
use wtransport::tls::rustls::{self, RootCertStore};

use super::http3::{self, Failure};
use super::session::{DATAGRAM_BYTES, Session, limits};
use super::worker::Worker;
use crate::stream::{Duct, Framed, MOST_UNSENT_BYTES, Uplink};
use crate::{CertificateHash, TransportConfig};

const READ_BYTES: u32 = 512 << 10;

/// Connects a [`Client`] to a server over WebTransport, encrypted and with datagrams.
///
/// It is used as a [`TcpClient`](crate::TcpClient) is, and runs QUIC on a thread of its own. However the connection ends,
/// the client reports it as closed. That includes a certificate that it does not trust, and no session in 10 seconds.
#[derive(Debug)]
pub struct WebTransportClient {
    uplink: Uplink<Framed<Line>>,
    _worker: Worker,
}

impl WebTransportClient {
    /// Connects to a URL such as `https://game.example:7746/wt`, if the system trusts the server's certificate.
    ///
    /// It blocks to read the system's certificates and to look the name up. Of a name's addresses it prefers IPv4.
    pub fn connect(url: &str) -> io::Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Self::open(url, build_default_tls_config(roots.into(), None))
    }

    /// As [`connect`](Self::connect), but trusts only the certificate with this hash, by the rules of a browser.
    pub fn connect_by_hash(url: &str, hash: CertificateHash) -> io::Result<Self> {
        let verifier = Arc::new(ServerHashVerification::new([<[u8; 32]>::from(hash).into()]));
        Self::open(url, build_default_tls_config(RootCertStore::empty().into(), Some(verifier)))
    }

    fn open(url: &str, tls: rustls::ClientConfig) -> io::Result<Self> {
        let invalid = |cause: String| {
            io::Error::new(ErrorKind::InvalidInput, format!("the URL must be like https://HOST:PORT/wt: {cause}"))
        };
        let request = SessionRequest::new(url).map_err(|error| invalid(error.to_string()))?;
        let url = Url::parse(url).map_err(|error| invalid(error.to_string()))?;
        let address = url.socket_addrs(|| None)?.into_iter().min_by_key(SocketAddr::is_ipv6);
        let address = address.ok_or_else(|| invalid("the name has no address".into()))?;
        let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();

        let defaults = TransportConfig::default();
        let mut config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).map_err(io::Error::other)?));
        config.transport_config(limits(&defaults, READ_BYTES).into());
        let worker = Worker::start(UdpSocket::bind((own_address(address.ip()), 0))?)?;
        let (endpoint, (opened, opening)) = (worker.endpoint().clone(), oneshot::channel());
        worker.spawn(async move {
            let handshake =
                async { http3::request(endpoint.connect_with(config, address, &name)?.await?, request).await };
            let result = tokio::time::timeout(defaults.handshake_timeout, handshake).await;
            let result = result.unwrap_or_else(|_| Err("the server did not answer in time".into()));
            opened.send(result.map(|opened| Session::start(opened, Arc::new(Semaphore::new(1))))).ok();
        });
        Ok(Self { uplink: Uplink::new(Framed::new(Line::Opening(opening), MOST_UNSENT_BYTES)), _worker: worker })
    }

    /// Gives the client what has arrived, datagrams included. `now` is on the clock that [`Client::flush`] is given.
    pub fn receive_at(&mut self, client: &mut Client, now: Duration) {
        self.uplink.receive(client, |_, _| {});
        self.uplink.receive_datagrams(client, now);
    }

    /// Sends what the client has queued. With 1 MiB unsent, the server has stopped reading and the client is closed.
    pub fn send(&mut self, client: &mut Client) {
        self.uplink.send(client);
    }

    /// As [`TcpClient::is_finished`](crate::TcpClient::is_finished).
    pub fn is_finished(&self) -> bool {
        self.uplink.is_finished()
    }
}

/// For a server on this machine, the socket is not open to the network.
fn own_address(server: IpAddr) -> IpAddr {
    match (server.is_ipv4(), server.is_loopback()) {
        (true, true) => Ipv4Addr::LOCALHOST.into(),
        (true, false) => Ipv4Addr::UNSPECIFIED.into(),
        (false, true) => Ipv6Addr::LOCALHOST.into(),
        (false, false) => Ipv6Addr::UNSPECIFIED.into(),
    }
}

/// A session that may not be open yet.
#[derive(Debug)]
enum Line {
    Opening(oneshot::Receiver<Result<Session, Failure>>),
    Open(Session),
    Failed(String),
}

impl Line {
    fn session(&mut self) -> io::Result<&mut Session> {
        if let Self::Opening(opening) = self {
            match opening.try_recv() {
                Ok(Ok(session)) => *self = Self::Open(session),
                Ok(Err(cause)) => *self = Self::Failed(cause.to_string()),
                Err(TryRecvError::Closed) => *self = Self::Failed("the handshake broke off".into()),
                Err(TryRecvError::Empty) => {}
            }
        }
        match self {
            Self::Opening(_) => Err(ErrorKind::WouldBlock.into()),
            Self::Open(session) => Ok(session),
            Self::Failed(cause) => Err(io::Error::other(format!("no session was opened: {cause}"))),
        }
    }
}

impl Read for Line {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.session()?.read(out)
    }
}

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.session()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Duct for Line {
    fn end_writing(&mut self, has_peer_ended: bool) -> bool {
        self.session().map_or(has_peer_ended, |session| session.end_writing(has_peer_ended))
    }

    /// The announcement, which offers them, is made before the session is open.
    fn datagram_bytes(&self) -> Option<usize> {
        Some(DATAGRAM_BYTES)
    }

    fn take_datagram(&mut self) -> Option<Bytes> {
        self.session().ok()?.take_datagram()
    }

    fn put_datagram(&mut self, datagram: Bytes) {
        if let Ok(session) = self.session() {
            session.put_datagram(datagram);
        }
    }
}
