//! `cargo run -p cityrp-transport --example renet_client [ADDRESS]`

mod game;

use std::net::{SocketAddr, UdpSocket};
use std::time::{Instant, SystemTime};

use cityrp_net::{Client, Me};
use cityrp_transport::RenetClientAdapter;
use renet::{ConnectionConfig, DefaultChannel, RenetClient};
use renet_netcode::{ClientAuthentication, NetcodeClientTransport};

fn main() -> game::Result {
    let mut client = Client::new(game::schema()?);
    game::Visitor::set_greeting(&mut client, Me, "hello over UDP".into())?;

    let server_addr: SocketAddr = game::address().parse()?;
    // A game uses `Secure { connect_token }`, with a token from its login service.
    let authentication = ClientAuthentication::Unsecure {
        protocol_id: game::PROTOCOL,
        client_id: std::process::id().into(),
        server_addr,
        user_data: None,
    };
    let socket = UdpSocket::bind(if server_addr.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" })?;
    let mut netcode = NetcodeClientTransport::new(SystemTime::UNIX_EPOCH.elapsed()?, authentication, socket)?;
    let mut renet = RenetClient::new(ConnectionConfig::default());
    let mut adapter = RenetClientAdapter::new(DefaultChannel::ReliableOrdered);

    let started = Instant::now();
    let mut last = started.elapsed();
    while !client.is_closed() {
        let now = started.elapsed();
        let elapsed = now - std::mem::replace(&mut last, now);
        renet.update(elapsed);
        netcode.update(elapsed, &mut renet)?;

        adapter.receive(&mut client, &mut renet);
        game::run_client(&mut client, now);
        adapter.send(&mut client, &mut renet);
        if renet.is_connected() {
            netcode.send_packets(&mut renet)?;
        }
        std::thread::sleep(game::TICK);
    }
    netcode.disconnect();
    Ok(())
}
