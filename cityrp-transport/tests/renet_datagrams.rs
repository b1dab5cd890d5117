//! The lane over renet, with both ends in memory.
#![cfg(feature = "renet")]

mod support;

use std::time::Duration;

use cityrp_net::{Client, ServerConfig};
use cityrp_transport::{Admission, RenetClientAdapter, RenetServerAdapter, add_renet_channels, renet_channel};
use renet::{ConnectionConfig, DefaultChannel, RenetClient, RenetServer};
use support::movers::Movers;
use support::*;

const MESSAGES: u8 = 3;
const DATAGRAMS: u8 = 4;

fn channels(has_datagrams: bool) -> ConnectionConfig {
    let mut config = ConnectionConfig::default();
    if has_datagrams {
        add_renet_channels(&mut config, MESSAGES, DATAGRAMS).unwrap();
    } else {
        config.server_channels_config = vec![renet_channel(MESSAGES)];
        config.client_channels_config = vec![renet_channel(MESSAGES)];
    }
    config
}

struct Net {
    game: Movers,
    server: (RenetServer, RenetServerAdapter),
    client: Client,
    link: (RenetClient, RenetClientAdapter),
    admits_later: bool,
    /// The kind of each of the server's packets: its first byte.
    kinds: Vec<u8>,
    /// The share of packets that is lost, each way.
    loss: f64,
    random: fastrand::Rng,
    now: Duration,
}

impl Net {
    fn new(on_server: bool, on_client: bool) -> Self {
        let mut server = (RenetServer::new(channels(on_server)), RenetServerAdapter::new(MESSAGES));
        let mut link = (RenetClient::new(channels(on_client)), RenetClientAdapter::new(MESSAGES));
        if on_server {
            server.1 = server.1.with_datagrams(DATAGRAMS);
        }
        if on_client {
            link.1 = link.1.with_datagrams(DATAGRAMS);
        }
        server.0.add_connection(1);
        link.0.set_connected();
        let game = Movers::new(400, ServerConfig::default().datagram_bytes(9000));
        let client = Client::new(game.schema.clone());
        Self {
            game,
            server,
            client,
            link,
            admits_later: false,
            kinds: Vec::new(),
            loss: 0.0,
            random: fastrand::Rng::with_seed(5),
            now: Duration::ZERO,
        }
    }

    fn tick(&mut self) {
        let ((renet, adapter), (client_renet, client_adapter)) = (&mut self.server, &mut self.link);
        let (server, mut waiting) = (&mut self.game.server, None);
        self.now += TICK;
        renet.update(TICK);
        adapter.receive_applicants(server, renet, self.now, |server, applicant| {
            waiting = self.admits_later.then(|| applicant.ticket());
            if self.admits_later { Admission::Later } else { Admission::Admit(server.join().unwrap()) }
        });
        waiting.into_iter().for_each(|ticket| adapter.admit(server, renet, ticket).map(drop).unwrap());
        server.flush(self.now, &mut ());
        adapter.send(server, renet);
        client_renet.update(TICK);
        let mut arrives = |_: &Vec<u8>| self.random.f64() >= self.loss;
        for packet in renet.get_packets_to_send(1).unwrap().into_iter().filter(&mut arrives) {
            self.kinds.push(packet[0]);
            client_renet.process_packet(&packet);
        }
        client_adapter.receive_at(&mut self.client, client_renet, self.now);
        self.client.flush(self.now);
        client_adapter.send(&mut self.client, client_renet);
        for packet in client_renet.get_packets_to_send().into_iter().filter(arrives) {
            renet.process_packet_from(&packet, 1).unwrap();
        }
    }

    fn play(&mut self, mut each_tick: impl FnMut(&mut Self)) {
        for _ in 0..30 {
            self.game.step();
            each_tick(self);
            self.tick();
        }
        (0..10).for_each(|_| self.tick());
        assert!(have_converged([&self.client].into_iter(), &self.game.server));
    }
}

#[test]
fn the_lane_is_used_only_if_the_client_has_a_channel_for_it() {
    for (on_server, on_client) in [(true, true), (true, false), (false, false)] {
        let mut net = Net::new(on_server, on_client);
        net.play(|_| {});
        assert_eq!(net.game.uses_datagrams(&net.client), on_client);
    }
}

#[test]
fn no_datagram_is_sliced() {
    let (whole, slice) = (1, 3);
    for admits_later in [false, true] {
        let mut net = Net { admits_later, ..Net::new(true, true) };
        net.play(|_| {});
        assert!(net.kinds.contains(&whole) && !net.kinds.contains(&slice));
    }
}

#[test]
fn unreliable_values_larger_than_a_packet_converge() {
    for loss in [0.0, 0.05] {
        let mut net = Net { loss, ..Net::new(true, true) };
        (0..30).for_each(|_| net.tick());
        for round in 0..5 {
            let movers: Vec<_> = net.game.server.entities().filter(|entity| entity.index() > 200).take(3).collect();
            for (&mover, length) in movers.iter().zip([1000, 20_000, 64_000]) {
                let text: String = std::iter::repeat_with(|| net.random.alphanumeric()).take(length).collect();
                net.game.server.set(mover, net.game.poster, text).unwrap();
            }
            let has_converged = (0..200).any(|_| {
                net.tick();
                have_converged([&net.client].into_iter(), &net.game.server)
            });
            assert!(movers.len() == 3 && has_converged, "round {round} at {loss}");
        }
        assert!(net.game.uses_datagrams(&net.client));
    }
}

#[test]
fn a_download_on_the_games_own_channel_costs_no_datagram() {
    let mut net = Net::new(true, true);
    net.play(|_| {});
    net.play(|net| {
        net.server.0.send_message(1, DefaultChannel::ReliableOrdered, vec![0; 70_000]);
        while net.link.0.receive_message(DefaultChannel::ReliableOrdered).is_some() {}
    });
    let info = net.game.server.connection(net.game.player_of(&net.client)).unwrap().real_time;
    assert!(info.datagrams_sent > 60 && info.datagrams_lost == 0, "{info:?}");
}

#[test]
fn a_bad_datagram_is_counted_and_ends_nothing() {
    let mut net = Net::new(true, true);
    net.play(|_| {});
    net.play(|net| {
        net.server.0.send_message(1, DATAGRAMS, vec![0xff; 40]);
        net.link.0.send_message(DATAGRAMS, Vec::new());
    });
    let info = net.game.server.connection(net.game.player_of(&net.client)).unwrap().real_time;
    assert_eq!((info.datagrams_dropped, net.client.datagrams_dropped()), (30, 30));
}

#[test]
fn channels_that_would_not_work_are_refused_and_not_added() {
    for (messages, datagrams, available_bytes_per_tick, cause) in
        [(3, 0, 60_000, "2 times"), (2, 4, 60_000, "2 times"), (3, 3, 60_000, "2 times"), (3, 4, 39_535, "needs 39536")]
    {
        let mut config = ConnectionConfig { available_bytes_per_tick, ..ConnectionConfig::default() };
        let error = add_renet_channels(&mut config, messages, datagrams).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!((config.server_channels_config.len(), config.client_channels_config.len()), (3, 3));
    }
}

#[test]
#[should_panic = "call `receive_at`"]
fn datagrams_need_the_time() {
    let Net { mut client, link: (mut renet, mut adapter), .. } = Net::new(true, true);
    adapter.receive(&mut client, &mut renet);
}
