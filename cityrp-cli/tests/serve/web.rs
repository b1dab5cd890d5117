//! `serve --web`, short of a browser.

use cityrp_net::{Client, Schema};
use cityrp_transport::WebSocketClient;

use super::*;

fn start(arguments: &[&str]) -> (Served, String) {
    let served = Served::start(&[&["--web", "127.0.0.1:0"], arguments].concat());
    let address = served.server.out.expect("http://").split('/').nth(2).unwrap().into();
    (served, address)
}

fn status(address: &str, path: &str, headers: &str) -> String {
    let (mut stream, mut line) = (TcpStream::connect(address).unwrap(), String::new());
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nHost: {address}\r\n{headers}\r\n").unwrap();
    BufReader::new(stream).read_line(&mut line).unwrap();
    line.split(' ').nth(1).unwrap().into()
}

#[test]
fn it_serves_its_page_and_lets_only_allowed_pages_connect() {
    let (_served, address) = start(&["--allow-origin", "https://city.example"]);
    let statuses = ["/", "/main.js", "/style.css", "/city.toml"].map(|path| status(&address, path, ""));
    assert_eq!(statuses, ["200", "200", "200", "404"]);

    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
        Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
    let statuses = [&format!("http://{address}"), "https://city.example", "https://other.example"]
        .map(|origin| status(&address, "/ws", &format!("{upgrade}Origin: {origin}\r\n")));
    assert_eq!(statuses, ["101", "101", "403"]);
}

#[test]
fn a_client_on_the_websocket_is_a_player_like_one_on_tcp() {
    let (mut served, address) = start(&["--schema", "city.toml"]);
    let (mut socket, mut client) =
        (WebSocketClient::connect(&format!("ws://{address}/ws")).unwrap(), Client::new(Schema::default()));
    let mut run_until = |is_done: fn(&Client) -> bool| {
        let started = Instant::now();
        while !is_done(&client) {
            assert!(started.elapsed() < PATIENCE);
            socket.receive(&mut client);
            socket.send(&mut client);
            std::thread::sleep(Duration::from_millis(5));
        }
    };
    run_until(Client::is_bootstrapped);
    let watcher = served.watch(&[]);
    assert_eq!(watcher.out.op("bootstrapped")["state"]["entities"], json!({ "2": {}, "3": {} }));

    served.send(br#"{"op":"leave","slot":3}"#);
    run_until(Client::is_closed);
    assert_eq!(watcher.out.op("leave")["slot"], 3);
}
