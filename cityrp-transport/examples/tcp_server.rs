//! `cargo run -p cityrp-transport --example tcp_server [ADDRESS]`

mod game;

use std::time::Instant;

use cityrp_transport::TcpServer;

fn main() -> game::Result {
    let mut server = game::server()?;
    let mut tcp = TcpServer::bind(game::address())?;
    println!("listening on {}", tcp.local_addr());

    let started = Instant::now();
    loop {
        for (peer, why) in tcp.receive(&mut server, started.elapsed()) {
            println!("{peer} was turned away: {why}");
        }
        game::run_server(&mut server, started.elapsed())?;
        tcp.send(&mut server);
        std::thread::sleep(game::TICK);
    }
}
