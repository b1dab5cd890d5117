//! The renet adapters on a seeded link in memory, with delay and loss, where a test decides when each side runs.
#![cfg(feature = "renet")]

mod support;

use std::collections::VecDeque;
use std::time::Duration;

use cityrp_net::{Client, Globals, Goodbye, GoodbyeReason, Player, Server};
use cityrp_transport::{RenetClientAdapter, RenetServerAdapter, check_renet_channel, renet_channel};
use renet::{ClientId, ConnectionConfig, DefaultChannel, RenetClient, RenetServer};
use support::*;

const CHANNEL: DefaultChannel = DefaultChannel::ReliableOrdered;
const ID: ClientId = 7;
const ONE_WAY: Duration = Duration::from_millis(45);

fn channels_of(bytes: usize) -> ConnectionConfig {
    let mut config = ConnectionConfig::default();
    let both_ways = config.server_channels_config.iter_mut().chain(&mut config.client_channels_config);
    both_ways.for_each(|channel| channel.max_memory_usage_bytes = bytes);
    config
}

fn connected(config: &ConnectionConfig) -> RenetClient {
    let mut renet = RenetClient::new(config.clone());
    renet.set_connected();
    renet
}

#[derive(Default)]
struct Lane(VecDeque<(Duration, Vec<u8>)>);

impl Lane {
    fn arrived(&mut self, now: Duration) -> Vec<Vec<u8>> {
        let count = self.0.partition_point(|(sent, _)| *sent + ONE_WAY <= now);
        self.0.drain(..count).map(|(_, packet)| packet).collect()
    }
}

struct Net {
    config: ConnectionConfig,
    server: Server,
    renet: RenetServer,
    adapter: RenetServerAdapter,
    client: Client,
    client_renet: RenetClient,
    client_adapter: RenetClientAdapter,
    /// While a side is paused its renet is still updated, as by a game that is loading.
    is_server_paused: bool,
    is_client_paused: bool,
    up: Lane,
    down: Lane,
    random: fastrand::Rng,
    loss_percent: u32,
    admitted: Vec<Player>,
    log: Vec<Heard>,
    now: Duration,
}

impl Net {
    fn new(config: ConnectionConfig) -> Self {
        let mut renet = RenetServer::new(config.clone());
        renet.add_connection(ID);
        Self {
            server: Server::new(schema(1)),
            renet,
            adapter: RenetServerAdapter::new(CHANNEL),
            client: Client::new(schema(1)),
            client_renet: connected(&config),
            client_adapter: RenetClientAdapter::new(CHANNEL),
            config,
            is_server_paused: false,
            is_client_paused: false,
            up: Lane::default(),
            down: Lane::default(),
            random: fastrand::Rng::with_seed(1),
            loss_percent: 0,
            admitted: Vec::new(),
            log: Vec::new(),
            now: Duration::ZERO,
        }
    }

    fn joined(config: ConnectionConfig) -> Self {
        let mut net = Self::new(config);
        net.converge();
        net
    }

    fn run_server(&mut self) {
        let turned_away = self.adapter.receive_with(&mut self.server, &mut self.renet, self.now, |server, _| {
            let player = server.join().map_err(|_| Goodbye::new(GoodbyeReason::Other, "full"))?;
            self.admitted.push(player);
            Ok(player)
        });
        self.log.extend(turned_away.into_iter().map(|(_, why)| Heard::Goodbye(why)));
        self.log.extend(heard_by_server(&mut self.server));
        self.server.flush(self.now, &mut ());
        self.adapter.send(&mut self.server, &mut self.renet);
    }

    fn tick(&mut self) {
        self.now += TICK;
        self.renet.update(TICK);
        self.client_renet.update(TICK);
        for packet in self.up.arrived(self.now) {
            self.renet.process_packet_from(&packet, ID).ok();
        }
        self.down.arrived(self.now).iter().for_each(|packet| self.client_renet.process_packet(packet));
        // As with netcode: when one side hangs up, what the other has not taken is gone.
        if self.client_renet.is_disconnected() || !self.renet.is_connected(ID) {
            self.renet.remove_connection(ID);
            self.client_renet.disconnect_due_to_transport();
        }
        if !self.is_server_paused {
            self.run_server();
        }
        if !self.is_client_paused {
            self.client_adapter.receive(&mut self.client, &mut self.client_renet);
            self.client.flush(self.now);
            self.client_adapter.send(&mut self.client, &mut self.client_renet);
        }
        let down = self.renet.get_packets_to_send(ID).unwrap_or_default();
        for (lane, packets) in [(&mut self.down, down), (&mut self.up, self.client_renet.get_packets_to_send())] {
            let kept = packets.into_iter().filter(|_| self.random.u32(..100) >= self.loss_percent);
            lane.0.extend(kept.map(|packet| (self.now, packet)));
        }
    }

    fn run_for(&mut self, seconds: f64) {
        (0..(seconds / TICK.as_secs_f64()) as u32).for_each(|_| self.tick());
    }

    #[track_caller]
    fn until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let happened = (0..2000).any(|_| {
            self.tick();
            is_done(self)
        });
        assert!(happened, "it never happened; the server heard {:?}", self.log);
    }

    #[track_caller]
    fn converge(&mut self) {
        self.until(|net| have_converged([&net.client].into_iter(), &net.server));
    }

    fn replace_connection(&mut self) {
        self.renet.remove_connection(ID);
        self.renet.add_connection(ID);
        (self.up, self.down) = Default::default();
        self.client_renet = connected(&self.config);
        self.client.reconnect();
    }

    /// Changes a value on every tick for ten seconds, and gives the share of the changes that the client saw.
    fn stream(&mut self, bytes_per_second: usize) -> f64 {
        const TICKS: u32 = 667;
        let length = bytes_per_second * 10 / TICKS as usize;
        let before = self.server.connection(self.admitted[0]).unwrap().messages_sent;
        for tick in 0..TICKS {
            Town::set_notice(&mut self.server, Globals, format!("{tick:-<length$}")).unwrap();
            self.tick();
        }
        assert_eq!(self.log, []);
        let sent = self.server.connection(self.admitted[0]).unwrap().messages_sent - before;
        self.until(|net| Town::get_notice(&net.client, Globals) == Town::get_notice(&net.server, Globals));
        sent as f64 / f64::from(TICKS)
    }
}

#[test]
fn a_small_channel_carries_more_than_a_message_in_a_round_trip() {
    assert_eq!(Net::joined(channels_of(64 << 10)).stream(40_000), 1.0);
}

#[test]
fn the_recommended_channel_keeps_up_despite_loss_and_takes_the_longest_values() {
    let channels = vec![renet_channel(CHANNEL)];
    let config = ConnectionConfig {
        server_channels_config: channels.clone(),
        client_channels_config: channels,
        ..ConnectionConfig::default()
    };
    check_renet_channel(&config, CHANNEL).unwrap();
    let mut net = Net::joined(config);
    net.loss_percent = 2;
    assert_eq!(net.stream(400_000), 1.0);

    let longest = "x".repeat(64_900);
    Town::set_notice(&mut net.server, Globals, longest.clone()).unwrap();
    net.client.command(Person::SAY, &longest).unwrap();
    net.converge();
    net.run_for(1.0);
    assert!(Town::get_notice(&net.client, Globals).unwrap() == longest && net.log == [Heard::Said(longest)]);
}

#[test]
fn the_least_channel_that_passes_the_check_takes_the_longest_values() {
    check_renet_channel(&channels_of(66_000), CHANNEL).unwrap();
    let mut net = Net::joined(channels_of(66_000));
    net.loss_percent = 5;
    for letter in ["a", "b", "c"] {
        Town::set_notice(&mut net.server, Globals, letter.repeat(64_900)).unwrap();
        net.tick();
    }
    net.until(|net| Town::get_notice(&net.client, Globals).unwrap().starts_with('c'));
    assert_eq!(net.log, []);
}

#[test]
fn the_check_names_what_is_wrong_with_a_channel() {
    let default = ConnectionConfig::default;
    let twice = [DefaultChannel::config(), vec![renet_channel(CHANNEL)]].concat();
    let cases = [
        (channels_of(65_999), 2, "65999 bytes of memory in server_channels_config, and needs 66000"),
        (default(), 1, "not ReliableOrdered"),
        (default(), 9, "0 times in server_channels_config"),
        (ConnectionConfig { client_channels_config: Vec::new(), ..default() }, 2, "0 times in client_channels_config"),
        (ConnectionConfig { client_channels_config: twice, ..default() }, 2, "2 times"),
        (ConnectionConfig { available_bytes_per_tick: 1199, ..default() }, 2, "available_bytes_per_tick"),
    ];
    for (config, id, words) in cases {
        let error = check_renet_channel(&config, id).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    check_renet_channel(&default(), CHANNEL).unwrap();
}

#[test]
fn a_client_in_an_outage_falls_behind_and_catches_up() {
    let mut net = Net::joined(channels_of(256 << 10));
    let entities = populate(&mut net.server, 1000);
    net.converge();
    net.loss_percent = 100;
    for tick in 0..100 {
        stamp(&mut net.server, &entities, 1_000_000 + tick);
        net.tick();
    }
    let behind = net.server.connection(net.admitted[0]).unwrap();
    assert!(behind.is_backed_up && behind.bytes_sent < 128 << 10, "{behind:?}");
    net.loss_percent = 0;
    net.converge();
    assert_eq!(net.log, []);
}

#[test]
fn a_quit_waits_for_a_server_that_has_acknowledged_it_but_not_read_it() {
    let mut net = Net::joined(ConnectionConfig::default());
    let goodbye = Goodbye::new(GoodbyeReason::Other, "dinner");
    net.is_server_paused = true;
    net.client.command(Person::SAY, String::from("last")).unwrap();
    net.client_adapter.shut_down(&mut net.client, &mut net.client_renet, &goodbye);
    net.run_for(1.0);
    net.is_server_paused = false;
    net.run_for(0.1);
    assert_eq!(net.log, [Heard::Said("last".into()), Heard::Goodbye(goodbye)]);
    assert!(net.client_renet.is_disconnected());
}

#[test]
fn a_shutdown_turns_newcomers_away_and_waits_no_longer_than_the_linger() {
    let mut net = Net::new(ConnectionConfig::default());
    let goodbye = Goodbye::new(GoodbyeReason::Shutdown, "bye");
    net.adapter.shut_down(&mut net.server, &goodbye);
    net.run_for(1.0);
    assert_eq!((goodbye_of(&mut net.client), net.adapter.connections()), (Some(goodbye), 0));

    net.renet.add_connection(ID + 1);
    net.run_for(0.9);
    assert_eq!(net.adapter.connections(), 1);
    net.run_for(0.2);
    assert_eq!((net.adapter.connections(), net.renet.connected_clients(), net.admitted), (0, 0, vec![]));
}

#[test]
fn what_waits_behind_a_lost_packet_never_overflows_the_receiver() {
    for (channel_bytes, loss_percent) in [(128 << 10, 2), (64 << 10, 2), (128 << 10, 20)] {
        let mut net = Net::joined(channels_of(channel_bytes));
        net.loss_percent = loss_percent;
        assert!(net.stream(400_000) > 0.1);
    }
}

#[test]
fn commands_behind_a_lost_packet_never_overflow_the_server() {
    let mut net = Net::joined(channels_of(64 << 10));
    net.loss_percent = 10;
    // Just over one slice, so that renet reserves twice their length.
    let commands: Vec<_> = (0..400).map(|number| format!("{number:-<1250}")).collect();
    for command in &commands {
        net.client.command(Person::SAY, command).unwrap();
        net.tick();
    }
    net.run_for(10.0);
    assert!(net.log.iter().eq(&commands.into_iter().map(Heard::Said).collect::<Vec<_>>()), "{}", net.log.len());
}

#[test]
fn a_message_that_the_channel_cannot_hold_ends_the_connection_with_the_cause() {
    let mut net = Net::joined(channels_of(64 << 10));
    Town::set_notice(&mut net.server, Globals, "x".repeat(64_900)).unwrap();
    net.server.flush(net.now, &mut ());
    net.server.emit(Globals, Town::NEWS, String::from("after the gap")).unwrap();
    net.until(|net| net.client.is_closed() && !net.log.is_empty());
    assert!(matches!(&net.log[..], [Heard::Goodbye(why)] if why.text().contains("66000")), "{:?}", net.log);
    assert_eq!(heard_by_client(&mut net.client), net.log);
}

#[test]
fn a_client_sends_nothing_after_a_command_that_the_channel_cannot_hold() {
    let mut net = Net::joined(channels_of(64 << 10));
    for command in ["before".into(), "x".repeat(64_900), "after".into()] {
        net.client.command(Person::SAY, command).unwrap();
    }
    net.until(|net| net.server.players().count() == 0);
    let why = goodbye_of(&mut net.client).unwrap();
    assert!(why.text().contains("66000"), "{why}");
    assert_eq!(net.log, [Heard::Said("before".into()), Heard::Goodbye(why)]);
}

#[test]
fn a_client_that_fills_its_channel_is_closed_and_leaves_no_gap() {
    let mut net = Net::joined(channels_of(64 << 10));
    let commands = ["a".repeat(40_000), "b".repeat(40_000), "c".into()];
    commands.iter().for_each(|command| net.client.command(Person::SAY, command).map(drop).unwrap());
    net.until(|net| net.server.players().count() == 0);
    let why = goodbye_of(&mut net.client).unwrap();
    assert_eq!(why.reason(), GoodbyeReason::Timeout);
    assert!(net.log.into_iter().eq(commands.into_iter().map(Heard::Said).chain([Heard::Goodbye(why)])));
}

#[test]
fn a_channel_that_is_too_small_for_a_server_turns_clients_away_with_the_cause() {
    let mut net = Net::new(channels_of(16 << 10));
    net.until(|net| net.client.is_closed());
    assert!(matches!(&net.log[..], [Heard::Goodbye(why)] if why.text().contains("16384")), "{:?}", net.log);
    assert_eq!((heard_by_client(&mut net.client), net.admitted), (net.log, vec![]));
}

#[test]
fn a_kick_waits_for_a_client_that_has_acknowledged_it_but_not_read_it() {
    let mut net = Net::joined(ConnectionConfig::default());
    let kick = Goodbye::new(GoodbyeReason::Other, "cheat");
    net.is_client_paused = true;
    net.server.emit(Globals, Town::NEWS, String::from("last")).unwrap();
    net.server.flush(net.now, &mut ());
    net.server.close(net.admitted[0], kick.clone()).unwrap();
    net.run_for(1.0);
    net.is_client_paused = false;
    net.run_for(0.1);
    assert_eq!(heard_by_client(&mut net.client), [Heard::Said("last".into()), Heard::Goodbye(kick)]);
    assert!(!net.renet.has_connections(), "the client hangs up before the time is over");
}

#[test]
fn a_client_may_load_for_a_minute_but_not_for_ever() {
    for (seconds, stays) in [(60.0, true), (121.0, false)] {
        let mut net = Net::new(ConnectionConfig::default());
        net.tick();
        net.is_client_paused = true;
        net.run_for(seconds);
        net.is_client_paused = false;
        net.run_for(1.0);
        assert_eq!((net.client.is_bootstrapped(), net.log.is_empty()), (stays, stays), "{:?}", net.log);
    }
}

#[test]
fn a_new_connection_under_the_same_id_is_a_new_player() {
    // The server sees the new connection before its announcement, or with it, and the old one may be in any stage.
    for (ticks_joined, is_kicked, ticks_unseen) in
        [(40, false, 0), (40, false, 30), (40, true, 0), (40, true, 30), (5, false, 0), (5, false, 30)]
    {
        let mut net = Net::new(ConnectionConfig::default());
        populate(&mut net.server, 5);
        (0..ticks_joined).for_each(|_| net.tick());
        if is_kicked {
            net.server.close(net.admitted[0], Goodbye::new(GoodbyeReason::Other, "cheat")).unwrap();
        }
        net.replace_connection();
        net.is_server_paused = true;
        (0..ticks_unseen).for_each(|_| net.tick());
        net.is_server_paused = false;
        net.converge();
        net.run_for(3.0);

        let case = format!("{ticks_joined} {is_kicked} {ticks_unseen}: {:?}", net.log);
        assert!(net.admitted.len() == 2 && net.log.len() == 1 && net.client.is_bootstrapped(), "{case}");
        assert_eq!(net.adapter.player(ID), Some(net.admitted[1]), "{case}");
    }
}

#[test]
fn an_announcement_that_is_sent_twice_makes_one_player() {
    let mut net = Net::new(ConnectionConfig::default());
    net.tick();
    net.client.reconnect();
    net.converge();
    assert_eq!((net.admitted.len(), net.log), (1, vec![]));
}
