//! One server with a player on each transport.

use std::time::Duration;

use cityrp_net::{Client, ServerConfig};
use cityrp_transport::*;
use renet::{ConnectionConfig, RenetClient, RenetServer};

use crate::net::{Adapter, eventually};
use crate::support::movers::Movers;
use crate::support::*;

#[test]
fn four_transports_share_a_world_and_each_gets_the_lane_that_it_has() {
    let mut game = Movers::new(50, ServerConfig::default());
    let mut channels = ConnectionConfig::default();
    add_renet_channels(&mut channels, 3, 4).unwrap();
    let (mut renet, mut renet_end) = (RenetServer::new(channels.clone()), RenetClient::new(channels));
    renet.add_connection(1);
    renet_end.set_connected();

    let (mut tcp, mut udp) = (TcpServer::bind("127.0.0.1:0").unwrap(), RenetServerAdapter::new(3).with_datagrams(4));
    let (mut web, mut quic) = (WebSocketServer::open(Default::default()), WebTransportServer::open(Default::default()));
    let (mut tcp_end, mut web_end, mut quic_end) =
        (TcpClient::connect(tcp.local_addr()).unwrap(), web.dial(), quic.dial());
    let mut udp_end = RenetClientAdapter::new(3).with_datagrams(4);
    let mut clients = [(); 4].map(|()| Client::new(game.schema.clone()));

    let (mut now, mut steps) = (Duration::ZERO, 0);
    let has_settled = eventually(|| {
        now += Duration::from_micros(250);
        if clients.iter().all(Client::is_bootstrapped) && steps < 30 {
            (steps, now) = (steps + 1, now + TICK);
            game.step();
        }
        let server = &mut game.server;
        tcp.receive(server, now);
        udp.receive(server, &mut renet, now);
        web.receive(server, now);
        quic.receive(server, now);
        server.flush(now, &mut ());
        tcp.send(server);
        udp.send(server, &mut renet);
        web.send(server);
        quic.send(server);

        let [on_tcp, on_renet, on_web, on_quic] = &mut clients;
        tcp_end.receive(on_tcp);
        on_tcp.flush(now);
        tcp_end.send(on_tcp);
        renet.get_packets_to_send(1).unwrap().iter().for_each(|packet| renet_end.process_packet(packet));
        udp_end.receive_at(on_renet, &mut renet_end, now);
        on_renet.flush(now);
        udp_end.send(on_renet, &mut renet_end);
        renet_end.get_packets_to_send().iter().for_each(|packet| renet.process_packet_from(packet, 1).unwrap());
        WebSocketServer::frame(&mut web_end, on_web, now);
        WebTransportServer::frame(&mut quic_end, on_quic, now);
        steps == 30 && have_converged(clients.iter(), server) && game.uses_datagrams(&clients[3])
    });
    assert!(has_settled && game.server.players().count() == 4);
    assert_eq!(clients.each_ref().map(|client| game.uses_datagrams(client)), [false, true, false, true]);
    let players = clients.each_ref().map(|client| game.player_of(client));
    assert_eq!(players.map(|player| web.peer_addr(player).is_some()), [false, false, true, false]);
    assert_eq!(players.map(|player| quic.peer_addr(player).is_some()), [false, false, false, true]);
}
