//! `cargo run -p cityrp-transport --example renet_client [ADDRESS]`

mod game;

use std::net::{SocketAddr, UdpSocket};
use std::time::{Instant, SystemTime};

use cityrp_net::{Client, Me};
use cityrp_transport::RenetClientAdapter;
use renet::RenetClient;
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
    let mut renet = RenetClient::new(game::renet_config()?);
    let mut adapter = RenetClientAdapter::new(game::CHANNEL).with_datagrams(game::DATAGRAM_CHANNEL);

    let (quit_requests, started) = (game::quit_requests(), Instant::now());
    let (mut last, mut last_open) = (started.elapsed(), started.elapsed());
    // After a quit the server hangs up, once it has read everything. Doing so first would lose the last messages.
    while !renet.is_disconnected() && started.elapsed() - last_open < game::PATIENCE {
        let now = started.elapsed();
        let elapsed = now - std::mem::replace(&mut last, now);
        renet.update(elapsed);
        // No `?`: an error can come along with the last messages, and the adapter reports a connection that is lost.
        netcode.update(elapsed, &mut renet).unwrap_or_else(|error| println!("netcode: {error}"));

        adapter.receive_at(&mut client, &mut renet, now);
        game::run_client(&mut client, now);
        if let Ok(goodbye) = quit_requests.try_recv() {
            adapter.shut_down(&mut client, &mut renet, &goodbye);
        }
        adapter.send(&mut client, &mut renet);
        if renet.is_connected() {
            netcode.send_packets(&mut renet).unwrap_or_else(|error| println!("netcode: {error}"));
        }
        if !client.is_closed() {
            last_open = now;
        }
        std::thread::sleep(game::TICK);
    }
    netcode.disconnect();
    Ok(())
}
