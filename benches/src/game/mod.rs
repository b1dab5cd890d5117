//! A whole game: movers on a grid, inputs, secrets, inventories and events, over a link with latency and loss.

mod host;
mod packet;
pub mod plot;
pub mod vars;

use std::time::Duration;

use cityrp_net::{Client, ClientConfig, ClientEvent, Features, Me, NetVars};

pub use self::host::viewpoint;
use self::host::{Host, schema};
pub use self::packet::Packet;
use self::plot::{Plot, RADII, Size, TICK, Turn, Wire, is_police};
use self::vars::{Body, Controls, Hands, Looks, Pockets};
use crate::clock::timed;

/// What a tick has cost.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// In nanoseconds.
    pub server: f64,
    /// The mean of the clients, in nanoseconds.
    pub client: f64,
    /// To all clients together, lost datagrams included.
    pub bytes: usize,
}

/// The server and all its clients.
pub struct Game {
    size: Size,
    plot: Plot,
    host: Host,
    clients: Vec<Client>,
    to_clients: Wire<Packet>,
    to_server: Wire<Packet>,
    now: Duration,
    reloads: usize,
    events: usize,
}

fn new_client(size: Size) -> Client {
    let mut client = Client::with_config(schema(size, 0), ClientConfig::default().features(Features::ALL));
    client.set_has_datagrams(true);
    client
}

impl Game {
    /// It has run until every client has joined.
    pub fn new(size: Size) -> Self {
        let plot = Plot::new(size);
        let (host, clients) = (Host::new(size, &plot), (0..size.clients).map(|_| new_client(size)).collect());
        let (to_clients, to_server, now) = (Wire::new(1), Wire::new(2), Duration::ZERO);
        let mut game = Self { size, plot, host, clients, to_clients, to_server, now, reloads: 0, events: 0 };
        while !game.clients.iter().all(Client::is_bootstrapped) {
            game.run(None);
        }
        game
    }

    /// Plays one tick.
    pub fn tick(&mut self) -> Cost {
        let turn = self.plot.next_turn();
        self.run(Some(&turn))
    }

    fn run(&mut self, turn: Option<&Turn>) -> Cost {
        self.now += TICK;
        let (arrived, mut sent) = (self.to_server.advance(), Vec::with_capacity(4 * self.size.clients));
        let server = timed(|| self.host.tick(turn.map(|turn| (&self.plot, turn)), self.now, &arrived, &mut sent));
        let (bytes, mut arrived) = (sent.iter().map(|packet| packet.bytes.len()).sum(), self.to_clients.advance());
        sent.into_iter().for_each(|packet| packet.post(&mut self.to_clients));
        arrived.sort_by_key(|packet| packet.client);
        let client = timed(|| {
            let mut rest = &arrived[..];
            for client in 0..self.size.clients {
                let packets;
                (packets, rest) = rest.split_at(rest.partition_point(|packet| packet.client == client));
                self.run_client(client, packets, turn.is_some());
            }
        });
        Cost { server, client: client / self.size.clients as f64, bytes }
    }

    fn run_client(&mut self, number: usize, packets: &[Packet], has_input: bool) {
        let client = &mut self.clients[number];
        packets.iter().for_each(|packet| packet.give_to_client(client, self.now));
        let reports = std::iter::from_fn(|| client.poll_event());
        self.events += reports.filter(|report| matches!(report, ClientEvent::Event(_))).count();
        if has_input && client.is_bootstrapped() {
            let (buttons, aim) = self.plot.input(number);
            client.send_input(Hands::CONTROLS, Controls { buttons, aim }).unwrap();
        }
        client.flush(self.now);
        Packet::drain_client(client, number).for_each(|packet| packet.post(&mut self.to_server));
    }

    /// A client leaves, and a new one joins in its place.
    pub fn replace(&mut self, client: usize) {
        self.host.replace(&self.plot, client);
        self.clients[client] = new_client(self.size);
        [&mut self.to_clients, &mut self.to_server].into_iter().for_each(|wire| wire.cut(|it| it.client == client));
    }

    /// Changes the server's schema under its clients.
    pub fn reload(&mut self) {
        self.reloads += 1;
        self.host.reload(schema(self.size, self.reloads));
    }

    /// Lets everything arrive, and panics unless each client has just what it sees. Gives the mean of how much that is.
    pub fn check(&mut self) -> f64 {
        (0..120).for_each(|_| _ = self.run(None));
        assert!(self.events > 0 && self.host.inputs() > 0);
        for (number, client) in self.clients.iter().enumerate() {
            assert_eq!(Pockets::read(client, Me), Ok((&self.plot.purses()[number]).into()));
            for (at, &thing) in self.plot.things().iter().enumerate() {
                let distance = thing.pose.distance(self.plot.things()[number].pose);
                let Some(copy) = client.entity(self.host.index(at)) else {
                    assert!(distance > RADII[0] - 0.01, "client {number} lacks {at}");
                    continue;
                };
                assert!(distance < RADII[1] + 0.01, "client {number} has {at}");
                assert_eq!(Body::read(client, copy), Ok(thing.pose.into()));
                let warrant = thing.warrant.filter(|_| is_police(number));
                assert_eq!(Looks::read(client, copy), Ok(Looks { warrant, ..thing.into() }));
            }
        }
        self.clients.iter().map(|client| client.entities().count()).sum::<usize>() as f64 / self.size.clients as f64
    }

    /// Drops the clients and the link, so that only the server's memory is left.
    pub fn into_server(self) -> impl Sized {
        self.host
    }
}
