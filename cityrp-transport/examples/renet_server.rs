//! `cargo run -p cityrp-transport --example renet_server [ADDRESS]`

mod game;

use std::net::UdpSocket;
use std::time::{Instant, SystemTime};

use cityrp_net::{Goodbye, GoodbyeReason, Player, Server};
use cityrp_transport::RenetServerAdapter;
use renet::{ClientId, RenetServer};
use renet_netcode::{NetcodeServerTransport, ServerAuthentication, ServerConfig};

const BANNED_ACCOUNTS: [ClientId; 1] = [13];

fn main() -> game::Result {
    let mut server = game::server()?;
    let socket = UdpSocket::bind(game::address())?;
    println!("listening on {}", socket.local_addr()?);
    let config = ServerConfig {
        current_time: SystemTime::UNIX_EPOCH.elapsed()?,
        max_clients: server.schema().layout().max_players() as usize,
        protocol_id: game::PROTOCOL,
        public_addresses: vec![socket.local_addr()?],
        // AUTHENTICATION GOES HERE. As it stands, a client can claim any id. A game uses `Secure { private_key }`, and
        // its login service, which has the same key, gives each player a `ConnectToken` that holds their account's id.
        authentication: ServerAuthentication::Unsecure,
    };
    let mut netcode = NetcodeServerTransport::new(config, socket)?;
    let mut renet = RenetServer::new(game::renet_config()?);
    let mut adapter = RenetServerAdapter::new(game::CHANNEL).with_datagrams(game::DATAGRAM_CHANNEL);

    let started = Instant::now();
    let mut last = started.elapsed();
    loop {
        let now = started.elapsed();
        let elapsed = now - std::mem::replace(&mut last, now);
        renet.update(elapsed);
        netcode.update(elapsed, &mut renet)?;
        // They are the game's to use, and pile up if nobody takes them.
        while renet.get_event().is_some() {}

        for (account, why) in adapter.receive_with(&mut server, &mut renet, now, admit) {
            println!("account {account} was turned away: {why}");
        }
        game::run_server(&mut server, now)?;
        adapter.send(&mut server, &mut renet);
        netcode.send_packets(&mut renet);
        std::thread::sleep(game::TICK);
    }
}

/// Decides who may play, before they are sent anything. This is also the place to load an account's saved vars.
fn admit(server: &mut Server, account: ClientId) -> Result<Player, Goodbye> {
    if BANNED_ACCOUNTS.contains(&account) {
        return Err(Goodbye::new(GoodbyeReason::Other, "you are banned"));
    }
    server.join().map_err(|_| Goodbye::new(GoodbyeReason::Other, "the server is full"))
}
