//! A server and its clients on either transport.

use std::net::SocketAddr;
use std::sync::LazyLock;
use std::time::Duration;

use cityrp_net::{Client, Goodbye, Player, Server};
use cityrp_transport::*;

use crate::support::*;

pub const PAUSE: Duration = Duration::from_millis(1);
pub static CERTIFICATE: LazyLock<Certificate> = LazyLock::new(|| Certificate::self_signed().unwrap());

pub trait Adapter: std::fmt::Debug {
    type Client: std::fmt::Debug;
    fn open(config: TransportConfig) -> Self;
    fn dial(&self) -> Self::Client;
    /// Returns whether it is finished.
    fn frame(end: &mut Self::Client, client: &mut Client, now: Duration) -> bool;

    fn address(&self) -> SocketAddr;
    fn take_in(&mut self, server: &mut Server, now: Duration, waiting: &mut Waiting) -> Vec<(SocketAddr, Goodbye)>;
    fn give_out(&mut self, server: &mut Server);
    fn answer(&mut self, server: &mut Server, ticket: Ticket, no: Option<Goodbye>) -> Result<Player, Goodbye>;
    fn stop(&mut self, server: &mut Server, goodbye: &Goodbye);
    fn count(&self) -> usize;
}

/// Those who present credentials are put off, and the others admitted at once.
pub type Waiting = Vec<Applicant<SocketAddr>>;

macro_rules! by_the_methods_of_every_server {
    () => {
        fn address(&self) -> SocketAddr {
            self.local_addr()
        }

        fn take_in(&mut self, server: &mut Server, now: Duration, waiting: &mut Waiting) -> Vec<(SocketAddr, Goodbye)> {
            self.receive_applicants(server, now, |server, applicant| {
                if applicant.credentials().is_empty() {
                    return Admission::Admit(server.join().unwrap());
                }
                waiting.push(applicant);
                Admission::Later
            })
        }

        fn give_out(&mut self, server: &mut Server) {
            self.send(server);
        }

        fn answer(&mut self, server: &mut Server, ticket: Ticket, no: Option<Goodbye>) -> Result<Player, Goodbye> {
            no.into_iter().for_each(|no| self.turn_away(server, ticket, no));
            self.admit(server, ticket)
        }

        fn stop(&mut self, server: &mut Server, goodbye: &Goodbye) {
            self.shut_down(server, goodbye);
        }

        fn count(&self) -> usize {
            self.connections()
        }
    };
}

impl Adapter for WebSocketServer {
    type Client = WebSocketClient;

    fn open(config: TransportConfig) -> Self {
        Self::with_config("127.0.0.1:0", config).unwrap()
    }

    fn dial(&self) -> WebSocketClient {
        let socket = std::net::TcpStream::connect(self.local_addr()).unwrap();
        // Left alone, some systems buffer megabytes for a client that has stalled.
        socket2::SockRef::from(&socket).set_recv_buffer_size(64 << 10).unwrap();
        WebSocketClient::from_stream(&format!("ws://{}/ws?ignored", self.local_addr()), socket).unwrap()
    }

    fn frame(end: &mut WebSocketClient, client: &mut Client, now: Duration) -> bool {
        end.receive(client);
        client.flush(now);
        end.send(client);
        end.is_finished()
    }

    by_the_methods_of_every_server!();
}

impl Adapter for WebTransportServer {
    type Client = WebTransportClient;

    fn open(config: TransportConfig) -> Self {
        Self::with_config("127.0.0.1:0", &CERTIFICATE, config).unwrap()
    }

    fn dial(&self) -> WebTransportClient {
        let url = format!("https://{}/wt?ignored", self.local_addr());
        WebTransportClient::connect_by_hash(&url, CERTIFICATE.hash()).unwrap()
    }

    fn frame(end: &mut WebTransportClient, client: &mut Client, now: Duration) -> bool {
        end.receive_at(client, now);
        client.flush(now);
        end.send(client);
        end.is_finished()
    }

    by_the_methods_of_every_server!();
}

pub struct Peer<A: Adapter> {
    pub client: Client,
    pub end: A::Client,
    pub is_stalled: bool,
    pub is_finished: bool,
}

pub struct Net<A: Adapter> {
    pub server: Server,
    pub adapter: A,
    pub peers: Vec<Peer<A>>,
    pub waiting: Waiting,
    pub commands: Vec<String>,
    /// Why each connection ended, with or without a player.
    pub reasons: Vec<Goodbye>,
    pub now: Duration,
}

impl<A: Adapter> Net<A> {
    pub fn new(config: TransportConfig) -> Self {
        #[cfg(unix)]
        raise_descriptor_limit();
        let (peers, waiting, commands, reasons, now) = Default::default();
        Self { server: Server::new(schema(8)), adapter: A::open(config), peers, waiting, commands, reasons, now }
    }

    pub fn add(&mut self, end: A::Client) -> &mut Client {
        let client = Client::new(self.server.schema().clone());
        self.peers.push(Peer { client, end, is_stalled: false, is_finished: false });
        &mut self.peers.last_mut().unwrap().client
    }

    pub fn join(&mut self) {
        self.add(self.adapter.dial());
        self.converge();
    }

    /// What a client that fails on this connection is told.
    pub fn failure_of(&mut self, end: A::Client) -> String {
        self.add(end);
        self.until(|net| net.peers.last().unwrap().is_finished);
        goodbye_of(&mut self.peers.pop().unwrap().client).unwrap().text().into()
    }

    pub fn tick(&mut self, elapsed: Duration) {
        self.now += elapsed;
        let ended = self.adapter.take_in(&mut self.server, self.now, &mut self.waiting);
        self.reasons.extend(ended.into_iter().map(|(_, why)| why));
        poll_server(&mut self.server, &mut self.commands, &mut self.reasons);
        self.server.flush(self.now, &mut ());
        self.adapter.give_out(&mut self.server);
        for peer in self.peers.iter_mut().filter(|peer| !peer.is_stalled) {
            peer.is_finished = A::frame(&mut peer.end, &mut peer.client, self.now);
        }
    }

    #[track_caller]
    pub fn until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let happened = eventually(|| {
            // Less than the pause, so that a slow machine never looks like a slow peer.
            self.tick(PAUSE / 4);
            is_done(self)
        });
        assert!(happened, "it never happened; connections ended with {:?}", self.reasons);
    }

    #[track_caller]
    pub fn converge(&mut self) {
        let awake = |peer: &&Peer<A>| !peer.is_stalled && !peer.is_finished;
        self.until(|net| have_converged(net.peers.iter().filter(awake).map(|peer| &peer.client), &net.server));
    }

    /// Ticks while a peer that blocks does its work.
    #[track_caller]
    pub fn during<T: Send + 'static>(&mut self, work: impl FnOnce(SocketAddr) -> T + Send + 'static) -> T {
        let address = self.adapter.address();
        let thread = std::thread::spawn(move || work(address));
        self.until(|_| thread.is_finished());
        thread.join().unwrap()
    }

    #[track_caller]
    pub fn next_reason(&mut self) -> Goodbye {
        self.until(|net| !net.reasons.is_empty());
        self.reasons.remove(0)
    }
}

pub fn eventually(mut is_done: impl FnMut() -> bool) -> bool {
    (0..MOST_ROUNDS).any(|_| {
        std::thread::sleep(PAUSE);
        is_done()
    })
}

pub fn announcement() -> Vec<u8> {
    Client::new(schema(1)).poll_message().unwrap().into()
}
