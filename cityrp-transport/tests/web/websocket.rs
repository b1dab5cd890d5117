//! WebSocket's requests, frames and pings, with peers that are not our client.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use cityrp_net::{Goodbye, GoodbyeReason};
use cityrp_transport::{TransportConfig, WebSocketClient, WebSocketServer};
use tungstenite::protocol::frame::Frame;
use tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};
use tungstenite::{Message, WebSocket};

use crate::net::announcement;

type Net = crate::net::Net<WebSocketServer>;

fn socket(address: SocketAddr) -> TcpStream {
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    socket
}

fn open(address: SocketAddr) -> WebSocket<TcpStream> {
    tungstenite::client(format!("ws://{address}/ws"), socket(address)).unwrap().0
}

/// All that is answered, for a client that sends nothing more.
fn ask(net: &mut Net, request: String) -> String {
    net.during(move |address| {
        let (mut socket, mut answer) = (socket(address), Vec::new());
        socket.write_all(request.as_bytes()).unwrap();
        while !answer.starts_with(b"HTTP/1.1 101") || !answer.ends_with(b"\r\n\r\n") {
            let mut chunk = [0; 8192];
            let length @ 1.. = socket.read(&mut chunk).unwrap() else { break };
            answer.extend(&chunk[..length]);
        }
        String::from_utf8(answer).unwrap()
    })
}

/// With the key of RFC 6455's example.
fn upgrade(path: &str, origin: &str) -> String {
    let fixed = "Upgrade: websocket\r\nConnection: keep-alive, Upgrade\r\nSec-WebSocket-Version: 13";
    let key = "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==";
    format!("GET {path} HTTP/1.1\r\nHost: 127.0.0.1:1\r\nOrigin: {origin}\r\n{fixed}\r\n{key}\r\n\r\n")
}

fn fragments(parts: &[&[u8]]) -> Vec<Message> {
    let kind = |place| OpCode::Data(if place == 0 { Data::Binary } else { Data::Continue });
    let frame = |place: usize| Frame::message(parts[place].to_vec(), kind(place), place + 1 == parts.len());
    (0..parts.len()).map(frame).map(Message::Frame).collect()
}

/// The Goodbye, which must be followed by a normal Close frame.
fn last_words(mut socket: WebSocket<TcpStream>) -> Goodbye {
    let mut messages = std::iter::from_fn(|| socket.read().ok());
    let goodbye = messages.find_map(|message| Goodbye::from_message(&message.into_data())).unwrap();
    assert!(matches!(messages.next(), Some(Message::Close(Some(frame))) if frame.code == CloseCode::Normal));
    goodbye
}

#[test]
fn files_are_served_whole_beside_the_socket_and_not_logged() {
    let mut net = Net::new(TransportConfig::default());
    let script = "0123456789".repeat(150_000);
    net.adapter.set_file("/", "text/html", "old");
    net.adapter.set_file("/", "text/html", "<p>new");
    net.adapter.set_file("/game.js", "text/javascript", script.clone());
    net.join();
    let mut get = |path: &str| ask(&mut net, format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n"));

    let page = get("/?name=x");
    assert!(page.starts_with("HTTP/1.1 200") && page.ends_with("\r\n\r\n<p>new"), "{page}");
    assert!(page.contains("content-type: text/html\r\n") && page.contains("content-length: 6\r\n"), "{page}");
    assert!(get("/game.js").split_once("\r\n\r\n").unwrap().1 == script);
    for path in ["/favicon.ico", "/../Cargo.toml", "/game.js/"] {
        assert!(get(path).starts_with("HTTP/1.1 404"));
    }
    net.until(|net| net.adapter.connections() == 1);
    assert_eq!(net.reasons, []);
}

#[test]
fn downloads_that_are_not_read_share_the_file_and_time_out() {
    let mut net = Net::new(TransportConfig::default());
    net.adapter.set_file("/", "text/plain", vec![b'x'; 32 << 20]);
    let mut readers: Vec<_> = (0..4).map(|_| socket(net.adapter.local_addr())).collect();
    readers.iter_mut().for_each(|reader| reader.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap());
    let heap = allocation_counter::measure(|| net.until(|net| net.now > Duration::from_millis(25)));
    assert!(heap.bytes_max < 2 << 20 && net.adapter.connections() == 4, "{heap:?}");
    [10, 2].into_iter().for_each(|seconds| net.tick(Duration::from_secs(seconds)));
    assert_eq!(net.adapter.connections(), 0);
}

#[test]
fn a_request_is_checked_and_a_refusal_logged() {
    let mut net = Net::new(TransportConfig::default().allow_origin("https://game.example"));
    for origin in ["https://game.example", "http://localhost:5173"] {
        assert!(ask(&mut net, upgrade("/ws", origin)).contains("s3pPLMBiTxaQ9kYGzzhZRbK+xOo="));
        assert!(net.next_reason().text().contains("lost"));
    }
    for (request, status, words) in [
        (upgrade("/ws", "https://other.example"), "403", "\"https://other.example\" is not allowed"),
        (upgrade("/ws", "https://g\u{e4}me.example"), "403", "is not allowed"),
        (upgrade("/", "https://game.example"), "404", "at /ws"),
        ("GET /ws HTTP/1.1\r\n\r\n".into(), "400", "upgrade"),
        ("POST / HTTP/1.1\r\n\r\n".into(), "400", "GET"),
        ("\x16\x03\x01".into(), "400", "bad HTTP"),
        (format!("GET / HTTP/1.1\r\nCookie: {}", "c".repeat(20_000)), "400", "longer than 16384"),
    ] {
        let (answer, logged) = (ask(&mut net, request), net.next_reason());
        assert!(answer[9..].starts_with(status) && answer.contains(words), "{answer}");
        assert!(logged.text().contains(words), "{logged}");
    }
}

#[test]
fn our_client_says_what_is_wrong_with_a_url() {
    let mut net = Net::new(TransportConfig::default());
    let address = net.adapter.local_addr();
    assert!(net.failure_of(WebSocketClient::connect(&format!("ws://{address}")).unwrap()).contains("404 Not Found"));
    for (scheme, words) in [("wss://", "no TLS"), ("http://", "another scheme"), ("", "must be like")] {
        let error = WebSocketClient::connect(&format!("{scheme}{address}/ws")).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_message_may_come_in_fragments() {
    let mut net = Net::new(TransportConfig::default());
    let manifest = net.during(|address| {
        let (mut socket, message) = (open(address), announcement());
        fragments(&message.chunks(1).collect::<Vec<_>>()).into_iter().for_each(|frame| socket.send(frame).unwrap());
        socket.read().unwrap().into_data()
    });
    let mut client = cityrp_net::Client::new(net.server.schema().clone());
    assert!(client.receive(&manifest).is_ok() && client.me().is_some());
}

#[test]
fn a_bad_frame_gets_a_goodbye() {
    let mut net = Net::new(TransportConfig::default());
    net.join();
    for (frames, words) in [
        (vec![Message::text("hello")], "must be binary"),
        (fragments(&[&[]]), "empty"),
        (fragments(&[&[0; 65_534]]), "longer than 65533"),
        (fragments(&[&[0; 40_000], &[0; 40_000]]), "longer than 65533"),
        (fragments(&[&[0xff; 65_533]]), "not a Sync"),
    ] {
        let heard = net.during(|address| {
            let mut socket = open(address);
            frames.into_iter().for_each(|frame| socket.send(frame).unwrap());
            last_words(socket)
        });
        assert!(heard.reason() == GoodbyeReason::Malformed && heard.text().contains(words), "{heard}");
        assert_eq!(net.next_reason(), heard);
    }
    net.converge();
}

#[test]
fn handshakes_are_bounded_in_time_and_number() {
    let mut net = Net::new(TransportConfig::default());
    let mut idle = Vec::new();
    for _ in 0..270 {
        idle.push(socket(net.adapter.local_addr()));
        idle.last_mut().unwrap().write_all(b"GET /ws HT").unwrap();
        net.tick(Duration::ZERO);
    }
    let silent = net.during(open);
    net.join();
    assert!(net.adapter.connections() <= 257 && net.reasons[0].text().contains("too many connections"));
    [10, 2].into_iter().for_each(|seconds| net.tick(Duration::from_secs(seconds)));
    assert_eq!((net.adapter.connections(), last_words(silent).reason()), (1, GoodbyeReason::Timeout));
}

#[test]
fn a_client_that_answers_no_ping_is_told_why_it_is_closed() {
    let mut net = Net::new(TransportConfig::default());
    (0..2).for_each(|_| net.join());
    net.peers[1].is_stalled = true;
    // The server's own pause is held against nobody.
    for seconds in [1000, 60, 59] {
        net.tick(Duration::from_secs(seconds));
        let later = net.now + Duration::from_millis(10);
        net.until(|net| net.now > later);
        assert_eq!(net.reasons, []);
    }
    net.tick(Duration::from_secs(1));
    assert_eq!(net.reasons, [Goodbye::new(GoodbyeReason::Timeout, "no ping was answered in time")]);
    net.peers[1].is_stalled = false;
    net.until(|net| net.peers[1].is_finished);
    assert_eq!(crate::support::goodbye_of(&mut net.peers[1].client).as_ref(), net.reasons.first());
    assert!(!net.peers[0].client.is_closed());
}

#[test]
fn pongs_that_are_not_read_do_not_pile_up() {
    let mut net = Net::new(TransportConfig::default());
    let mut socket = net.during(open);
    socket2::SockRef::from(socket.get_ref()).set_recv_buffer_size(64 << 10).unwrap();
    let heap = allocation_counter::measure(|| {
        let _unread = net.during(move |_| {
            let ping = [&[0x89, 0x80 | 125, 0, 0, 0, 0][..], &[7; 125]].concat();
            socket.get_mut().write_all(&ping.repeat(30_000)).unwrap();
            socket.send(Message::binary(announcement())).unwrap();
            socket
        });
        net.until(|net| net.server.players().count() == 1);
    });
    assert!(heap.bytes_max < 1 << 20, "{heap:?}");
}

#[test]
fn debug_does_not_show_credentials() {
    let mut net = Net::new(TransportConfig::default());
    let client = net.add(crate::net::Adapter::dial(&net.adapter));
    // This byte is the same when shifted by half of one.
    client.set_credentials([b'U'; 40]);
    client.reconnect();
    let peer = &mut net.peers[0];
    peer.end.send(&mut peer.client);
    let mut shown = format!("{:?}", peer.end);
    net.until(|net| !net.waiting.is_empty());
    shown += &format!("{:?} {:?}", net.adapter, net.peers[0].end);
    assert!(!shown.contains("UUU") && !shown.contains("85, 85"), "{shown}");
}
