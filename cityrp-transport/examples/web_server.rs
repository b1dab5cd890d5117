//! `cargo run -p cityrp-transport --example web_server [ADDRESS [CHAIN.pem KEY.pem]]`
//!
//! One world on two transports: WebSocket on the TCP port, and WebTransport on the UDP port of the same number.

mod game;

use std::fs;
use std::time::Instant;

use cityrp_transport::{Certificate, WebSocketServer, WebTransportServer};

fn main() -> game::Result {
    let certificate = match std::env::args().nth(2).zip(std::env::args().nth(3)) {
        Some((chain, key)) => Certificate::from_pem(fs::read(chain)?, fs::read(key)?)?,
        None => Certificate::self_signed()?,
    };
    let mut server = game::server()?;
    let mut web = WebSocketServer::bind(game::address())?;
    let mut quic = WebTransportServer::bind(web.local_addr(), &certificate)?;
    // A page fetches this before it opens a session.
    web.set_file("/hash", "text/plain", certificate.hash().to_string());
    println!("ws://{0}/ws\nhttps://{0}/wt {1}", web.local_addr(), certificate.hash());

    let started = Instant::now();
    loop {
        let now = started.elapsed();
        for (peer, why) in [web.receive(&mut server, now), quic.receive(&mut server, now)].concat() {
            println!("{peer} was turned away: {why}");
        }
        game::run_server(&mut server, now)?;
        web.send(&mut server);
        quic.send(&mut server);
        std::thread::sleep(game::TICK);
    }
}
