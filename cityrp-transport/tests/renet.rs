//! The renet adapters, over loopback UDP through a relay that loses packets, on a simulated clock.
#![cfg(feature = "renet")]

mod support;

use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use cityrp_net::{Client, Globals, Goodbye, GoodbyeReason, Me, Server};
use cityrp_transport::{RenetClientAdapter, RenetServerAdapter};
use renet::{ConnectionConfig, DefaultChannel, RenetClient, RenetServer};
use renet_netcode::{
    ClientAuthentication, NetcodeClientTransport, NetcodeServerTransport, ServerAuthentication, ServerConfig,
};
use support::*;

const CHANNEL: DefaultChannel = DefaultChannel::ReliableOrdered;
/// Far less than renet's default, so that a test can exceed it quickly. renet disconnects a client that does.
const CHANNEL_BYTES: usize = 256 << 10;

fn channels() -> ConnectionConfig {
    let mut config = ConnectionConfig::default();
    config.server_channels_config.iter_mut().for_each(|channel| channel.max_memory_usage_bytes = CHANNEL_BYTES);
    config
}

fn socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    socket
}

/// Stands between one client and the server.
struct Relay {
    socket: UdpSocket,
    client: SocketAddr,
    server: SocketAddr,
    random: fastrand::Rng,
    loss_percent: u32,
    seen: u32,
    dropped: u32,
}

impl Relay {
    fn forward(&mut self) {
        let mut packet = [0; 2048];
        while let Ok((length, from)) = self.socket.recv_from(&mut packet) {
            self.seen += 1;
            if self.random.u32(..100) < self.loss_percent {
                self.dropped += 1;
            } else {
                let to = if from == self.server { self.client } else { self.server };
                // macOS fails when its buffers are full, which is one more lost packet.
                self.socket.send_to(&packet[..length], to).ok();
            }
        }
    }
}

struct Peer {
    client: Client,
    renet: RenetClient,
    netcode: NetcodeClientTransport,
    relay: Relay,
    /// Whether it speaks on the channel at all.
    adapter: Option<RenetClientAdapter>,
}

impl Peer {
    fn step(&mut self, now: Duration) {
        self.relay.forward();
        self.renet.update(TICK);
        // These fail only while renet is not connected, which the adapter reports.
        self.netcode.update(TICK, &mut self.renet).ok();
        if let Some(adapter) = &mut self.adapter {
            adapter.receive(&mut self.client, &mut self.renet);
            self.client.flush(now);
            adapter.send(&mut self.client, &mut self.renet);
        }
        self.netcode.send_packets(&mut self.renet).ok();
        self.relay.forward();
    }
}

struct Net {
    server: Server,
    renet: RenetServer,
    netcode: NetcodeServerTransport,
    adapter: RenetServerAdapter,
    peers: Vec<Peer>,
    commands: Vec<String>,
    reasons: Vec<Goodbye>,
    now: Duration,
}

impl Net {
    fn new(max_players: u32, clients: u64, loss_percent: u32) -> Self {
        let server_socket = socket();
        let (mut peers, mut public_addresses) = (Vec::new(), Vec::new());
        for client_id in 0..clients {
            let (relay_socket, client_socket) = (socket(), socket());
            let server_addr = relay_socket.local_addr().unwrap();
            public_addresses.push(server_addr);
            let relay = Relay {
                socket: relay_socket,
                client: client_socket.local_addr().unwrap(),
                server: server_socket.local_addr().unwrap(),
                random: fastrand::Rng::with_seed(client_id),
                loss_percent,
                seen: 0,
                dropped: 0,
            };
            let login = ClientAuthentication::Unsecure { protocol_id: 1, client_id, server_addr, user_data: None };
            peers.push(Peer {
                client: Client::new(schema(max_players)),
                renet: RenetClient::new(channels()),
                netcode: NetcodeClientTransport::new(Duration::ZERO, login, client_socket).unwrap(),
                relay,
                adapter: Some(RenetClientAdapter::new(CHANNEL)),
            });
        }
        let config = ServerConfig {
            current_time: Duration::ZERO,
            max_clients: 16,
            protocol_id: 1,
            public_addresses,
            authentication: ServerAuthentication::Unsecure,
        };
        Self {
            server: Server::new(schema(max_players)),
            renet: RenetServer::new(channels()),
            netcode: NetcodeServerTransport::new(config, server_socket).unwrap(),
            adapter: RenetServerAdapter::new(CHANNEL),
            peers,
            commands: Vec::new(),
            reasons: Vec::new(),
            now: Duration::ZERO,
        }
    }

    fn tick(&mut self) {
        self.now += TICK;
        self.renet.update(TICK);
        self.netcode.update(TICK, &mut self.renet).unwrap();
        let turned_away = self.adapter.receive(&mut self.server, &mut self.renet, self.now);
        self.reasons.extend(turned_away.into_iter().map(|(_, why)| why));
        poll_server(&mut self.server, &mut self.commands, &mut self.reasons);
        self.server.flush(self.now, &mut ());
        self.adapter.send(&mut self.server, &mut self.renet);
        self.netcode.send_packets(&mut self.renet);
        self.peers.iter_mut().for_each(|peer| peer.step(self.now));
    }

    #[track_caller]
    fn until(&mut self, is_done: impl Fn(&Self) -> bool) {
        for _ in 0..MOST_ROUNDS {
            self.tick();
            if is_done(self) {
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        panic!("it never happened; connections ended with {:?}", self.reasons);
    }

    #[track_caller]
    fn converge(&mut self) {
        self.until(|net| have_converged(net.peers.iter().map(|peer| &peer.client), &net.server));
    }
}

#[test]
fn clients_converge_when_a_tenth_of_the_packets_are_lost() {
    let mut net = Net::new(8, 4, 10);
    let mut entities = populate(&mut net.server, 1000);
    Person::set_status(&mut net.peers[0].client, Me, "still here".into()).unwrap();
    let mut random = fastrand::Rng::with_seed(4);
    for tick in 0..400 {
        entities.rotate_left(random.usize(..1000));
        stamp(&mut net.server, &entities[..10], 1_000_000 + tick);
        net.server.despawn(entities.pop().unwrap()).unwrap();
        entities.extend(populate(&mut net.server, 1));
        net.tick();
    }
    net.converge();

    let claimant = net.adapter.player(0).unwrap();
    assert_eq!(net.adapter.client_id(claimant), Some(0));
    assert_eq!(Person::get_status(&net.server, claimant).unwrap(), "still here");
    assert_eq!(net.reasons, []);
    for Peer { relay: Relay { seen, dropped, .. }, .. } in &net.peers {
        assert!(*seen > 500 && (7..=13).contains(&(100 * dropped / seen)), "{dropped} of {seen} were lost");
    }
}

#[test]
fn a_client_in_an_outage_holds_up_no_other() {
    let mut net = Net::new(8, 2, 0);
    let entities = populate(&mut net.server, 1000);
    net.converge();
    let (healthy, behind) = (net.adapter.player(0).unwrap(), net.adapter.player(1).unwrap());

    net.peers[1].relay.loss_percent = 100;
    for tick in 0..100 {
        stamp(&mut net.server, &entities, 1_000_000 + tick);
        net.tick();
        // Only Linux delivers over loopback before `send_to` returns.
        std::thread::sleep(Duration::from_millis(1));
    }
    let (healthy, behind) = (net.server.connection(healthy).unwrap(), net.server.connection(behind).unwrap());
    assert!(behind.is_backed_up && behind.bytes_sent < CHANNEL_BYTES as u64 / 2, "{behind:?}");
    assert!(healthy.bytes_sent > 2 * CHANNEL_BYTES as u64, "{healthy:?}");

    net.peers[1].relay.loss_percent = 0;
    net.converge();
    assert_eq!(net.reasons, []);
}

#[test]
fn a_quit_and_a_shutdown_arrive_after_what_came_before_them_despite_loss() {
    let mut net = Net::new(8, 3, 10);
    net.converge();
    let (quit, shutdown) = (Goodbye::new(GoodbyeReason::Other, "dinner"), Goodbye::new(GoodbyeReason::Shutdown, "bye"));
    let Peer { client, renet, adapter, .. } = &mut net.peers[0];
    let last_words = "x".repeat(30_000);
    client.command(Person::SAY, &last_words).unwrap();
    adapter.as_mut().unwrap().shut_down(client, renet, &quit);
    net.until(|net| net.adapter.connections() == 2);
    assert!(net.commands == [last_words] && net.reasons == [quit], "{:?}", net.reasons);

    net.server.emit(Globals, Town::NEWS, String::from("last")).unwrap();
    net.server.flush(net.now, &mut ());
    net.adapter.shut_down(&mut net.server, &shutdown);
    net.until(|net| net.adapter.connections() == 0);
    for peer in &mut net.peers[1..] {
        assert_eq!(heard_by_client(&mut peer.client), [Heard::Said("last".into()), Heard::Goodbye(shutdown.clone())]);
    }
}

#[test]
fn garbage_and_silence_are_disconnected_with_a_reason() {
    let mut net = Net::new(8, 3, 0);
    net.peers[0].adapter = None;
    net.until(|net| net.server.players().count() == 2);
    net.peers[1].renet.send_message(CHANNEL, vec![0xff; 40]);
    net.until(|net| net.peers[..2].iter().all(|peer| peer.renet.is_disconnected()));

    let reasons: Vec<_> = net.reasons.iter().map(Goodbye::reason).collect();
    assert_eq!(reasons, [GoodbyeReason::Malformed, GoodbyeReason::Timeout]);
    assert_eq!(goodbye_of(&mut net.peers[1].client).as_ref(), net.reasons.first());
    assert!(have_converged([&net.peers[2].client].into_iter(), &net.server) && net.server.players().count() == 1);
}

#[test]
fn a_full_server_says_so_despite_loss_and_a_lost_client_frees_its_slot() {
    let mut net = Net::new(1, 2, 10);
    net.until(|net| net.peers.iter().any(|peer| peer.renet.is_disconnected()));
    let refused = net.peers.iter().position(|peer| peer.renet.is_disconnected()).unwrap();
    assert_eq!(goodbye_of(&mut net.peers.remove(refused).client).unwrap().text(), "the server is full");
    net.converge();

    net.peers[0].relay.loss_percent = 100;
    net.until(|net| net.server.players().count() == 0 && net.peers[0].client.is_closed());
    assert!(net.reasons[1].text().contains("the connection was lost"), "{:?}", net.reasons);
}
