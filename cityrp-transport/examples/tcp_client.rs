//! `cargo run -p cityrp-transport --example tcp_client [ADDRESS]`

mod game;

use std::time::Instant;

use cityrp_net::{Client, Me};
use cityrp_transport::TcpClient;

fn main() -> game::Result {
    let mut client = Client::new(game::schema()?);
    let mut tcp = TcpClient::connect(game::address())?;
    game::Visitor::set_greeting(&mut client, Me, "hello over TCP".into())?;

    let (quit_requests, started) = (game::quit_requests(), Instant::now());
    let mut last_open = started;
    // After a quit the server hangs up, once it has read everything. Doing so first could lose the last messages.
    while !tcp.is_finished() && last_open.elapsed() < game::PATIENCE {
        tcp.receive(&mut client);
        game::run_client(&mut client, started.elapsed());
        if let Ok(goodbye) = quit_requests.try_recv() {
            client.close(goodbye);
        }
        tcp.send(&mut client);
        if !client.is_closed() {
            last_open = Instant::now();
        }
        std::thread::sleep(game::TICK);
    }
    Ok(())
}
