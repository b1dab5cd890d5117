//! WebTransport's sessions and datagrams, with wtransport's own endpoints and bare QUIC as peers.

use std::net::SocketAddr;
use std::time::Duration;

use cityrp_net::{Client, Goodbye, GoodbyeReason, Server, ServerConfig};
use cityrp_transport::{TransportConfig, WebTransportClient, WebTransportServer};
use tokio::runtime::Runtime;
use wtransport::endpoint::ConnectOptions;
use wtransport::proto::session::SessionRequest;
use wtransport::{ClientConfig, Connection, Endpoint, quinn};

use crate::net::{CERTIFICATE, PAUSE, announcement};
use crate::support::movers::Movers;
use crate::support::*;

type Net = crate::net::Net<WebTransportServer>;

const ANY_PORT: ([u8; 4], u16) = ([127, 0, 0, 1], 0);

fn run<T>(work: impl Future<Output = T>) -> T {
    run_on(&runtime(), work)
}

fn runtime() -> Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

fn run_on<T>(runtime: &Runtime, work: impl Future<Output = T>) -> T {
    runtime.block_on(async { tokio::time::timeout(Duration::from_secs(120), work).await.unwrap() })
}

fn trusting() -> ClientConfig {
    let hash = <[u8; 32]>::from(CERTIFICATE.hash()).into();
    ClientConfig::builder().with_bind_address(ANY_PORT.into()).with_server_certificate_hashes([hash]).build()
}

async fn session(address: SocketAddr, path: &str, origin: &str) -> Option<Connection> {
    let options = ConnectOptions::builder(format!("https://{address}{path}")).add_header("origin", origin);
    Endpoint::client(trusting()).unwrap().connect(options).await.ok()
}

/// Sends these bytes on the session's stream, and reads to its end.
async fn exchange(session: &Connection, bytes: &[u8]) -> Vec<u8> {
    let (mut send, mut receive) = session.open_bi().await.unwrap().await.unwrap();
    send.write_all(bytes).await.unwrap();
    receive.quic_stream_mut().read_to_end(1 << 20).await.unwrap()
}

/// A session whose client has announced itself, and been given a player.
async fn seated(net: &mut Net) -> (Connection, impl Sized + use<>) {
    let (session, before) =
        (session(net.adapter.local_addr(), "/wt", "http://localhost").await.unwrap(), net.server.players().count());
    let mut stream = session.open_bi().await.unwrap().await.unwrap();
    stream.0.write_all(&frame(&announcement())).await.unwrap();
    until_async(net, |net| net.server.players().count() > before).await;
    (session, stream)
}

/// `run` sets the limit.
async fn until_async(net: &mut Net, is_done: impl Fn(&Net) -> bool) {
    while !is_done(net) {
        tokio::time::sleep(PAUSE).await;
        net.tick(Duration::ZERO);
    }
}

async fn connect(endpoint: &quinn::Endpoint, address: SocketAddr) -> quinn::Connection {
    endpoint.connect_with(trusting().quic_config().clone(), address, "localhost").unwrap().await.unwrap()
}

/// Opens a stream and leaves its first frame unfinished.
async fn stall(endpoint: &quinn::Endpoint, address: SocketAddr) -> (quinn::Connection, impl Sized + use<>) {
    let connection = connect(endpoint, address).await;
    let mut stream = connection.open_bi().await.unwrap();
    stream.0.write_all(&[1]).await.unwrap();
    (connection, stream)
}

fn with_movers(count: usize) -> (Net, Movers) {
    let (mut net, mut game) = (Net::new(TransportConfig::default()), Movers::new(count, ServerConfig::default()));
    net.server = std::mem::replace(&mut game.server, Server::new(game.schema.clone()));
    net.join();
    (net, game)
}

#[test]
fn state_and_inputs_go_by_datagram() {
    let (mut net, game) = with_movers(400);
    let player = net.server.player(1).unwrap();
    for stride in 1..=30 {
        game.move_all(&mut net.server, stride.into());
        net.peers[0].client.send_input(game.stride, stride).unwrap();
        net.tick(TICK);
        net.until(|net| net.server.poll_input(player).is_some());
    }
    net.converge();
    let info = net.server.connection(player).unwrap().real_time;
    assert!(info.uses_datagrams && info.round_trip.is_some() && info.datagrams_sent >= 30, "{info:?}");
}

#[test]
fn wtransports_client_plays_by_datagram() {
    let (mut net, game) = with_movers(10);
    let (mut client, mut unread) = (Client::new(game.schema.clone()), Vec::new());
    client.set_has_datagrams(true);
    run(async {
        let session = session(net.adapter.local_addr(), "/wt", "http://localhost").await.unwrap();
        let (mut send, mut receive) = session.open_bi().await.unwrap().await.unwrap();
        let round_trip = |net: &Net| net.server.connection(net.server.player(2)?).ok()?.real_time.round_trip;
        while round_trip(&net).is_none() {
            game.move_all(&mut net.server, net.now.as_millis() as u64);
            net.tick(PAUSE);
            let mut chunk = [0; 4096];
            tokio::select! {
                length = receive.read(&mut chunk) => unread.extend(&chunk[..length.unwrap().unwrap()]),
                datagram = session.receive_datagram() => drop(client.receive_datagram(&datagram.unwrap(), net.now)),
                () = tokio::time::sleep(2 * PAUSE) => {}
            }
            while let Some((length, rest)) = unread.split_first_chunk()
                && let Some(message) = rest.get(..u16::from_le_bytes(*length).into())
            {
                client.receive(message).unwrap();
                unread.drain(..2 + message.len());
            }
            client.flush(net.now);
            while let Some(message) = client.poll_message() {
                send.write_all(&frame(&message)).await.unwrap();
            }
            client.poll_datagram().into_iter().for_each(|ack| session.send_datagram(ack).unwrap());
        }
    });
}

/// Chromium ends the request's stream, and keeps the connection until the server answers that.
#[test]
fn a_session_that_is_closed_frees_its_slot_though_the_connection_stays() {
    let mut net = Net::new(TransportConfig::default());
    run(async {
        let endpoint = quinn::Endpoint::client(ANY_PORT.into()).unwrap();
        let (connection, mut head) = (connect(&endpoint, net.adapter.local_addr()).await, Vec::new());
        SessionRequest::new("https://localhost/wt").unwrap().headers().generate_frame().write(&mut head).unwrap();
        let (mut request, mut messages) = (connection.open_bi().await.unwrap(), connection.open_bi().await.unwrap());
        request.0.write_all(&head).await.unwrap();
        messages.0.write_all(&[&[0x40, 0x41, 0][..], &frame(&announcement())].concat()).await.unwrap();
        until_async(&mut net, |net| net.server.players().count() == 1).await;
        request.0.finish().unwrap();
        until_async(&mut net, |net| net.server.players().count() == 0).await;
    });
    assert_eq!(net.reasons[0].text(), "the connection was lost: the peer closed it");
}

#[test]
fn a_request_is_checked_and_a_refusal_logged() {
    let mut net = Net::new(TransportConfig::default().allow_origin("https://game.example"));
    for (path, origin, words) in [
        ("/wt", "https://game.example", "a frame is empty"),
        ("/wt?x", "http://localhost:5173", "a frame is empty"),
        ("/wt", "https://other.example", "\"https://other.example\" is not allowed"),
        ("/", "https://game.example", "at /wt"),
    ] {
        let heard = net.during(move |address| {
            run(async { Some(exchange(&session(address, path, origin).await?, &[0, 0]).await) })
        });
        let logged = net.next_reason();
        assert!(logged.text().contains(words), "{logged}");
        assert_eq!(heard, words.contains("frame").then(|| frame(&logged.to_message())));
    }
    let url = format!("https://{}/ws", net.adapter.local_addr());
    assert!(net.failure_of(WebTransportClient::connect_by_hash(&url, CERTIFICATE.hash()).unwrap()).contains("404"));
    assert!(WebTransportClient::connect("ws://127.0.0.1/wt").unwrap_err().to_string().contains("must be like"));
}

#[test]
fn a_frame_that_is_too_long_gets_a_goodbye_and_datagrams_before_it_do_not() {
    let mut net = Net::new(TransportConfig::default());
    let heard = net.during(|address| {
        run(async {
            let session = session(address, "/wt", "http://localhost").await.unwrap();
            (0..100).for_each(|length| session.send_datagram(vec![0xff; length]).unwrap());
            exchange(&session, &[frame(&announcement()), vec![0xfe, 0xff]].concat()).await
        })
    });
    let why = Goodbye::new(GoodbyeReason::Malformed, "a frame is longer than 65533 bytes");
    assert!(heard.ends_with(&frame(&why.to_message())));
    assert_eq!(net.next_reason(), why);
}

#[test]
fn what_a_server_has_not_read_is_bounded() {
    let mut net = Net::new(TransportConfig::default());
    let (address, (flooded, has_flooded)) = (net.adapter.local_addr(), std::sync::mpsc::channel());
    let peer = std::thread::spawn(move || {
        run(async {
            let session = session(address, "/wt", "http://localhost").await.unwrap();
            let (mut send, _receive) = session.open_bi().await.unwrap().await.unwrap();
            let (bytes, mut taken) = (frame(&announcement()).into_iter().chain(frame(&[0; 60_000]).repeat(40)), 0);
            let (bytes, patience) = (bytes.collect::<Vec<_>>(), Duration::from_millis(500));
            while let Ok(Ok(length @ 1..)) = tokio::time::timeout(patience, send.write(&bytes[taken..])).await {
                taken += length;
            }
            let has_third_stream = tokio::time::timeout(patience, session.open_bi()).await.is_ok();
            flooded.send((taken, has_third_stream)).unwrap();
            session.closed().await;
        })
    });
    let (taken, has_third_stream) = has_flooded.recv().unwrap();
    assert!(taken <= 128 << 10 && !has_third_stream, "{taken}");
    assert_eq!(net.next_reason().reason(), GoodbyeReason::Malformed);
    drop(net);
    peer.join().unwrap();
}

#[test]
fn datagrams_that_a_server_has_not_read_are_bounded() {
    let mut net = Net::new(TransportConfig::default());
    run(async {
        let peer = seated(&mut net).await;
        for _ in 0..300 {
            peer.0.send_datagram([0xff; 1000]).unwrap();
            tokio::time::sleep(PAUSE).await;
        }
        net.tick(TICK);
        let dropped = net.server.connection(net.server.player(1).unwrap()).unwrap().real_time.datagrams_dropped;
        assert!((1..=40).contains(&dropped), "{dropped}");
    });
}

#[test]
fn a_client_that_acknowledges_no_datagram_and_reads_nothing_is_backed_up() {
    let (mut net, game) = with_movers(400);
    net.peers[0].is_stalled = true;
    let player = net.server.player(1).unwrap();
    net.until(|net| {
        game.move_all(&mut net.server, net.now.as_millis() as u64);
        net.now += Duration::from_millis(100);
        net.now > Duration::from_secs(60)
    });
    // With none acknowledged the state goes reliably, where a slow reader is backed up.
    assert!(net.server.connection(player).unwrap().is_backed_up);
    net.peers[0].is_stalled = false;
    net.until(|net| {
        net.now += TICK;
        have_converged([&net.peers[0].client].into_iter(), &net.server)
    });
}

#[test]
fn a_handshake_that_stalls_is_closed() {
    let mut net = Net::new(TransportConfig::default().handshake_timeout(Duration::from_secs(2)));
    let end = net.during(|address| {
        run(async { stall(&quinn::Endpoint::client(ANY_PORT.into()).unwrap(), address).await.0.closed().await })
    });
    assert!(matches!(end, quinn::ConnectionError::ApplicationClosed(_)), "{end}");
    assert_eq!(net.next_reason(), Goodbye::new(GoodbyeReason::Timeout, "no session was opened in time"));
}

#[test]
fn stalled_handshakes_cannot_keep_a_client_out() {
    let mut net = Net::new(TransportConfig::default().handshake_timeout(Duration::from_secs(600)));
    let address = net.adapter.local_addr();
    let oldest_end = run(async {
        let (endpoint, mut crowd) = (quinn::Endpoint::client(ANY_PORT.into()).unwrap(), Vec::new());
        for _ in 0..257 {
            crowd.push(stall(&endpoint, address).await);
        }
        let end = crowd[0].0.closed().await;
        assert!(crowd[1].0.close_reason().is_none());
        net.join();
        end
    });
    assert!(matches!(oldest_end, quinn::ConnectionError::ApplicationClosed(_)), "{oldest_end}");
    assert!(net.reasons[0].text().contains("too many connections"));
}

#[test]
fn a_peer_that_vanishes_is_dropped_and_one_that_is_idle_is_not() {
    let mut net = Net::new(TransportConfig::default().stall_timeout(Duration::from_secs(3)));
    net.join();
    net.peers[0].is_stalled = true;
    // Nothing drives this runtime afterwards, so its end of the session falls silent.
    let runtime = runtime();
    let _kept = run_on(&runtime, seated(&mut net));
    assert_eq!(net.next_reason().text(), "the connection was lost: timed out");
    net.peers[0].is_stalled = false;
    net.converge();
    assert_eq!(net.server.players().count(), 1);
}

#[test]
fn our_client_speaks_to_wtransports_server() {
    let (mut net, goodbye) = (Net::new(TransportConfig::default()), Goodbye::new(GoodbyeReason::Other, "hello"));
    let identity = wtransport::Identity::self_signed(["localhost"]).unwrap();
    let hash = (*identity.certificate_chain().as_slice()[0].hash().as_ref()).into();
    let socket = std::net::UdpSocket::bind(SocketAddr::from(ANY_PORT)).unwrap();
    let (url, reply) = (format!("https://{}/wt", socket.local_addr().unwrap()), frame(&goodbye.to_message()));
    let server = std::thread::spawn(move || {
        run(async {
            let config = wtransport::ServerConfig::builder().with_bind_socket(socket).with_identity(identity).build();
            let endpoint = Endpoint::server(config).unwrap();
            let session = endpoint.accept().await.await.unwrap().accept().await.unwrap();
            let (mut send, _receive) = session.accept_bi().await.unwrap();
            send.write_all(&reply).await.unwrap();
            send.finish().await.ok();
            session.closed().await;
        })
    });
    assert_eq!(net.failure_of(WebTransportClient::connect_by_hash(&url, hash).unwrap()), "hello");
    server.join().unwrap();
}
