//! `cargo run -p cityrp-transport --example tcp_client [ADDRESS]`

mod game;

use std::time::Instant;

use cityrp_net::{Client, Me};
use cityrp_transport::TcpClient;

fn main() -> game::Result {
    let mut client = Client::new(game::schema()?);
    let mut tcp = TcpClient::connect(game::address())?;
    game::Visitor::set_greeting(&mut client, Me, "hello over TCP".into())?;

    let started = Instant::now();
    while !client.is_closed() {
        tcp.receive(&mut client);
        game::run_client(&mut client, started.elapsed());
        tcp.send(&mut client);
        std::thread::sleep(game::TICK);
    }
    Ok(())
}
