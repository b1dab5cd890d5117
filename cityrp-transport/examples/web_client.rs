//! `cargo run -p cityrp-transport --example web_client URL [HASH]`, with a line that `web_server` has printed.

mod game;

use std::time::Instant;

use cityrp_net::{Client, Me};
use cityrp_transport::{WebSocketClient, WebTransportClient};

enum Link {
    Socket(WebSocketClient),
    Session(WebTransportClient),
}

fn main() -> game::Result {
    let url = std::env::args().nth(1).ok_or("give one of the lines that web_server has printed")?;
    let mut link = match std::env::args().nth(2) {
        Some(hash) => Link::Session(WebTransportClient::connect_by_hash(&url, hash.parse()?)?),
        None if url.starts_with("https:") => Link::Session(WebTransportClient::connect(&url)?),
        None => Link::Socket(WebSocketClient::connect(&url)?),
    };
    let mut client = Client::new(game::schema()?);
    game::Visitor::set_greeting(&mut client, Me, "hello over the web".into())?;

    let started = Instant::now();
    while !client.is_closed() {
        match &mut link {
            Link::Socket(socket) => socket.receive(&mut client),
            Link::Session(session) => session.receive_at(&mut client, started.elapsed()),
        }
        game::run_client(&mut client, started.elapsed());
        match &mut link {
            Link::Socket(socket) => socket.send(&mut client),
            Link::Session(session) => session.send(&mut client),
        }
        std::thread::sleep(game::TICK);
    }
    Ok(())
}
