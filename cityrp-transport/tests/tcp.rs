//! The TCP adapters, over loopback and on a simulated clock.
#![cfg(feature = "tcp")]

mod support;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use cityrp_net::{Client, ClientEvent, Continuity, Globals, Goodbye, GoodbyeReason, Me, Server};
use cityrp_transport::{TcpClient, TcpServer};
use socket2::SockRef;
use support::*;

const PAUSE: Duration = Duration::from_millis(1);

struct Peer {
    client: Client,
    tcp: TcpClient,
    is_stalled: bool,
}

impl Peer {
    fn step(&mut self, now: Duration) {
        if !self.is_stalled {
            self.tcp.receive(&mut self.client);
            self.client.flush(now);
            self.tcp.send(&mut self.client);
        }
    }
}

struct Net {
    server: Server,
    tcp: TcpServer,
    peers: Vec<Peer>,
    commands: Vec<String>,
    /// Why each connection ended, with or without a player.
    reasons: Vec<Goodbye>,
    now: Duration,
}

impl Net {
    fn new(max_players: u32) -> Self {
        #[cfg(unix)]
        raise_descriptor_limit();
        let (server, tcp) = (Server::new(schema(max_players)), TcpServer::bind("127.0.0.1:0").unwrap());
        Self { server, tcp, peers: Vec::new(), commands: Vec::new(), reasons: Vec::new(), now: Duration::ZERO }
    }

    fn connect(&mut self) {
        let socket = self.raw(&[]);
        // Left alone, some systems buffer megabytes for a client that has stalled.
        SockRef::from(&socket).set_recv_buffer_size(64 << 10).unwrap();
        let tcp = TcpClient::from_stream(socket).unwrap();
        self.peers.push(Peer { client: Client::new(self.server.schema().clone()), tcp, is_stalled: false });
    }

    fn connect_and_converge(&mut self) {
        self.connect();
        self.converge();
    }

    /// A connection that sends these bytes and nothing else.
    fn raw(&self, bytes: &[u8]) -> TcpStream {
        let mut socket = TcpStream::connect(self.tcp.local_addr()).unwrap();
        // Now, since macOS refuses options once the peer has gone.
        socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        socket.write_all(bytes).unwrap();
        socket
    }

    fn tick(&mut self, elapsed: Duration) {
        self.now += elapsed;
        self.reasons.extend(self.tcp.receive(&mut self.server, self.now).into_iter().map(|(_, why)| why));
        poll_server(&mut self.server, &mut self.commands, &mut self.reasons);
        self.server.flush(self.now, &mut ());
        self.tcp.send(&mut self.server);
        self.peers.iter_mut().for_each(|peer| peer.step(self.now));
    }

    #[track_caller]
    fn until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        for _ in 0..MOST_ROUNDS {
            // Less than the pause, so that a slow machine never looks like a slow peer.
            self.tick(PAUSE / 4);
            if is_done(self) {
                return;
            }
            std::thread::sleep(PAUSE);
        }
        panic!("it never happened; connections ended with {:?}", self.reasons);
    }

    #[track_caller]
    fn converge(&mut self) {
        self.until(|net| have_converged(net.peers.iter().map(|peer| &peer.client), &net.server));
    }
}

fn sync() -> Vec<u8> {
    frame(&Client::new(schema(1)).poll_message().unwrap())
}

/// Reads to the end of a connection, with framing of its own, and gives the last message's Goodbye.
fn last_words(mut socket: TcpStream) -> Goodbye {
    let (mut bytes, mut client) = (Vec::new(), Client::new(schema(1)));
    socket.read_to_end(&mut bytes).unwrap();
    let mut rest = bytes.as_slice();
    while let Some((length, after)) = rest.split_first_chunk() {
        let message;
        (message, rest) = after.split_at(u16::from_le_bytes(*length).into());
        client.receive(message).unwrap();
    }
    goodbye_of(&mut client).expect("no Goodbye came")
}

#[test]
fn a_full_server_joins_at_once_while_values_change() {
    let mut net = Net::new(128);
    let entities = populate(&mut net.server, 6000);
    for _ in 0..128 {
        net.connect();
        // macOS holds no more than 128 connections for a listener, whatever that asks for.
        net.tcp.receive(&mut net.server, net.now);
    }

    let (mut random, mut rounds) = (fastrand::Rng::with_seed(6), 0);
    net.until(|net| {
        rounds += 1;
        let changed: Vec<_> = (0..50).map(|_| entities[random.usize(..entities.len())]).collect();
        stamp(&mut net.server, &changed, 1_000_000 + rounds);
        net.peers.iter().all(|peer| peer.client.is_bootstrapped())
    });
    assert!(rounds > 10, "the joins were over before the values could change");
    net.converge();
    assert_eq!((net.server.players().count(), net.server.entities().count()), (128, 6128));
    assert_eq!(net.reasons, []);
}

#[test]
fn a_client_that_stops_reading_falls_behind_alone_and_catches_up() {
    let mut net = Net::new(8);
    let entities = populate(&mut net.server, 300);
    net.connect_and_converge();
    net.connect_and_converge();
    let (healthy, stalled) = (net.server.player(1).unwrap(), net.server.player(2).unwrap());
    net.peers[1].is_stalled = true;

    for tick in 1..=2000 {
        stamp(&mut net.server, &entities, 1_000_000 + tick);
        net.tick(TICK);
        // No further flush: this tick's values must be on their way already.
        let Peer { client, tcp, .. } = &mut net.peers[0];
        let has_arrived = (0..MOST_ROUNDS).any(|round| {
            std::thread::sleep(PAUSE * round.min(1));
            tcp.receive(client);
            Thing::get_stamp(client, client.entity(entities[299].index()).unwrap()) == Ok(1_000_000 + tick)
        });
        assert!(has_arrived, "tick {tick} was held up");
    }
    let (healthy, behind) = (net.server.connection(healthy).unwrap(), net.server.connection(stalled).unwrap());
    assert!(behind.is_backed_up && !behind.is_closed);
    // All that was ever made for it, so it covers the server's queue, the adapter's and both sockets.
    assert!(behind.bytes_sent < 1 << 20 && healthy.bytes_sent > 4 << 20, "{behind:?} {healthy:?}");
    assert!(behind.queued_bytes < 16 << 10, "{behind:?}");

    net.peers[1].is_stalled = false;
    net.converge();
    assert_eq!(net.reasons, []);
}

#[test]
fn bad_clients_are_dropped_with_a_reason_and_the_others_are_served() {
    use GoodbyeReason::{Flood, Malformed};
    let mut net = Net::new(8);
    let entities = populate(&mut net.server, 10);
    net.connect_and_converge();

    let cases = [
        (frame(&[0xff; 40]), Malformed, "not a Sync"),
        (frame(&Client::new(schema(1)).poll_message().unwrap()[..3]), Malformed, "bad message"),
        ([sync(), frame(&[0xff; 40])].concat(), Malformed, "bad message"),
        (vec![0xfe, 0xff], Malformed, "longer than 65533"),
        ([sync(), vec![0xff, 0xff]].concat(), Malformed, "longer than 65533"),
        (vec![0, 0], Malformed, "empty"),
        (sync().repeat(5000), Flood, "too many"),
    ];
    for (round, (bytes, reason, words)) in (1..).zip(cases) {
        let socket = net.raw(&bytes);
        net.until(|net| !net.reasons.is_empty());
        let logged = net.reasons.remove(0);
        assert!(logged.reason() == reason && logged.text().contains(words), "{logged}");

        stamp(&mut net.server, &entities, 1000 + round);
        net.converge();
        assert_eq!(last_words(socket), logged);
        assert_eq!((net.server.players().count(), net.reasons.len()), (1, 0));
    }
}

#[test]
fn an_unfinished_handshake_times_out() {
    let mut net = Net::new(8);
    net.connect_and_converge();
    let sockets = [net.raw(&[]), net.raw(&[9, 0, 1]), net.raw(&sync())];
    // Only the one that announced itself has a slot.
    net.until(|net| net.tcp.connections() == 4 && net.server.players().count() == 2);
    assert_eq!(net.reasons, []);

    net.tick(Duration::from_secs(10));
    assert_eq!((net.reasons.len(), net.server.players().count()), (2, 2), "that one may be loading");
    net.tick(Duration::from_secs(109));
    assert_eq!(net.reasons.len(), 2);
    net.tick(Duration::from_secs(1));
    assert_eq!(net.reasons.iter().map(Goodbye::reason).collect::<Vec<_>>(), [GoodbyeReason::Timeout; 3]);
    // They never close their end, and still do not stay.
    net.tick(Duration::from_secs(2));
    assert_eq!((net.tcp.connections(), net.server.players().count()), (1, 1));
    sockets.into_iter().for_each(|socket| assert_eq!(last_words(socket).reason(), GoodbyeReason::Timeout));
    net.converge();
}

#[test]
fn idle_connections_cannot_keep_a_client_out() {
    let mut net = Net::new(8);
    let mut idle = Vec::new();
    for _ in 0..260 {
        idle.push(net.raw(&[]));
        net.tick(Duration::ZERO);
    }
    net.connect_and_converge();
    assert!(net.tcp.connections() <= 257 && net.reasons.len() >= 4);
    assert!(last_words(idle.remove(0)).text().contains("too many connections"));
}

#[test]
fn frames_may_arrive_a_byte_at_a_time() {
    let mut net = Net::new(8);
    let mut socket = net.raw(&[]);
    socket.set_nodelay(true).unwrap();
    for byte in sync() {
        assert_eq!(net.server.players().count(), 0);
        socket.write_all(&[byte]).unwrap();
        net.tick(TICK);
    }
    net.until(|net| net.server.players().count() == 1);
    assert_eq!(net.tcp.peer_addr(net.server.player(1).unwrap()), socket.local_addr().ok());
}

#[test]
fn a_full_server_says_so_and_a_freed_slot_is_taken() {
    let mut net = Net::new(1);
    net.connect_and_converge();
    net.connect();
    net.until(|net| net.peers[1].client.is_closed());
    assert_eq!(goodbye_of(&mut net.peers[1].client).unwrap().text(), "the server is full");

    net.peers.clear();
    net.until(|net| net.tcp.connections() == 0);
    assert!(net.reasons[1].text().contains("the connection was lost"), "{:?}", net.reasons);
    net.connect_and_converge();
}

#[test]
fn a_claim_travels_and_a_client_can_say_goodbye_and_come_back() {
    let mut net = Net::new(8);
    net.connect();
    Person::set_status(&mut net.peers[0].client, Me, "hello".into()).unwrap();
    net.until(|net| net.server.player(1).is_some_and(|me| Person::get_status(&net.server, me).unwrap() == "hello"));

    let goodbye = Goodbye::new(GoodbyeReason::Other, "dinner");
    net.peers[0].client.close(goodbye.clone());
    net.until(|net| net.tcp.connections() == 0);
    assert_eq!(net.reasons, [goodbye]);

    while net.peers[0].client.poll_event().is_some() {}
    net.peers[0].client.reconnect();
    net.peers[0].tcp = TcpClient::connect(net.tcp.local_addr()).unwrap();
    net.converge();
    let mut events = std::iter::from_fn(|| net.peers[0].client.poll_event());
    assert!(events.any(|event| matches!(event, ClientEvent::Ready(Continuity::SameWorld))));
}

#[test]
fn a_kick_a_removal_and_a_shutdown_each_reach_the_client() {
    let mut net = Net::new(8);
    (0..3).for_each(|_| net.connect_and_converge());
    let (kick, shutdown) = (Goodbye::new(GoodbyeReason::Other, "cheat"), Goodbye::new(GoodbyeReason::Shutdown, "bye"));
    net.server.close(net.server.player(1).unwrap(), kick.clone()).unwrap();
    net.server.leave(net.server.player(2).unwrap()).unwrap();
    net.until(|net| net.tcp.connections() == 1);
    net.tcp.shut_down(&mut net.server, &shutdown);
    net.until(|net| net.tcp.connections() == 0);

    let heard: Vec<_> = net.peers.iter_mut().map(|peer| goodbye_of(&mut peer.client).unwrap()).collect();
    assert_eq!(heard, [kick, Goodbye::new(GoodbyeReason::Other, "the player was removed"), shutdown]);
    assert_eq!(net.server.players().count(), 0);
}

#[test]
fn a_game_that_removes_closed_players_itself_costs_them_no_goodbye_and_adds_none() {
    let mut net = Net::new(8);
    let sockets = [net.raw(&sync()), net.raw(&sync())];
    net.until(|net| net.server.players().count() == 2);
    let kick = Goodbye::new(GoodbyeReason::Other, "cheat");
    let players: Vec<_> = net.server.players().collect();

    net.server.close(players[0], kick.clone()).unwrap();
    net.tcp.send(&mut net.server);
    net.server.leave(players[0]).unwrap();
    net.server.close(players[1], kick.clone()).unwrap();
    net.tcp.receive(&mut net.server, net.now);
    net.server.leave(players[1]).unwrap();
    net.tcp.send(&mut net.server);
    sockets.into_iter().for_each(|socket| assert_eq!(last_words(socket), kick));
}

#[test]
fn a_client_refuses_an_oversized_frame() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let tcp = TcpClient::connect(listener.local_addr().unwrap()).unwrap();
    let mut peer = Peer { client: Client::new(schema(1)), tcp, is_stalled: false };
    let (mut socket, _) = listener.accept().unwrap();
    socket.write_all(&[0xff, 0xff]).unwrap();
    assert!((0..MOST_ROUNDS).any(|_| {
        std::thread::sleep(PAUSE);
        peer.step(Duration::ZERO);
        peer.client.is_closed()
    }));
    assert_eq!(goodbye_of(&mut peer.client).unwrap().reason(), GoodbyeReason::Malformed);
}

#[test]
fn a_client_that_quits_with_much_unread_is_heard_to_the_end() {
    let mut net = Net::new(8);
    net.connect_and_converge();
    net.peers[0].is_stalled = true;
    for letter in ["a", "b", "c", "d", "e"] {
        Town::set_notice(&mut net.server, Globals, letter.repeat(60_000)).unwrap();
        net.tick(TICK);
    }
    let (commands, goodbye) = (vec!["x".repeat(60_000); 6], Goodbye::new(GoodbyeReason::Other, "dinner"));
    commands.iter().for_each(|command| net.peers[0].client.command(Person::SAY, command).map(drop).unwrap());
    net.peers[0].client.close(goodbye.clone());
    net.peers[0].is_stalled = false;
    net.until(|net| net.peers[0].tcp.is_finished());
    assert!(net.commands == commands && net.reasons == [goodbye], "{:?}", net.reasons);
}

#[test]
fn a_client_that_is_closed_for_its_backlog_still_sends_all_of_it() {
    let mut net = Net::new(8);
    net.server = Server::with_config(schema(8), cityrp_net::ServerConfig::default().inbound_bytes_per_second(u32::MAX));
    net.connect_and_converge();
    let Peer { client, tcp, .. } = &mut net.peers[0];
    let mut commands = Vec::new();
    while !client.is_closed() && commands.len() < 2000 {
        commands.push(format!("{:-<60000}", commands.len()));
        client.command(Person::SAY, commands.last().unwrap()).unwrap();
        tcp.send(client);
    }
    let why = goodbye_of(client).unwrap();
    net.until(|net| !net.reasons.is_empty());
    assert!(net.commands == commands && net.reasons == [why], "{:?}", net.reasons);
}

#[test]
fn more_players_than_may_wait_for_a_handshake_can_linger_at_once() {
    let mut net = Net::new(300);
    let mut sockets = Vec::new();
    for count in 1..=270 {
        sockets.push(net.raw(&sync()));
        net.until(|net| net.server.players().count() == count);
    }
    let goodbye = Goodbye::new(GoodbyeReason::Shutdown, "bye");
    net.tcp.shut_down(&mut net.server, &goodbye);
    (0..3).for_each(|_| net.tick(TICK));
    assert_eq!((net.tcp.connections(), net.server.players().count()), (270, 0));
    assert_eq!(last_words(sockets.remove(0)), goodbye);
}

#[test]
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn the_system_is_asked_to_notice_a_vanished_peer_within_minutes() {
    let net = Net::new(1);
    let socket = net.raw(&[]);
    let _tcp = TcpClient::from_stream(socket.try_clone().unwrap()).unwrap();
    let socket = SockRef::from(&socket);
    let probing = socket.tcp_keepalive_interval().unwrap() * socket.tcp_keepalive_retries().unwrap();
    assert!(socket.keepalive().unwrap());
    assert_eq!(socket.tcp_keepalive_time().unwrap() + probing, Duration::from_secs(60));
    #[cfg(target_os = "linux")]
    assert_eq!(socket.tcp_user_timeout().unwrap(), Some(Duration::from_secs(120)));
}
