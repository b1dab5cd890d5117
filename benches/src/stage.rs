//! A server of any schema with many connections, of which the first and the last have a real client.

use std::time::Duration;

use cityrp_net::{Bytes, Client, ClientEvent, Host, Layout, Player, Registry, Server, ServerConfig};

const TICK: Duration = Duration::from_millis(15);

/// The server treats the connections without a client just the same.
pub struct Stage {
    /// The server.
    pub server: Server,
    players: Vec<Player>,
    clients: Vec<(Player, Client)>,
    sent: Vec<(Player, Bytes)>,
    now: Duration,
}

/// It has room for so many players and other entities.
pub fn layout_for(players: usize, entities: usize) -> Layout {
    Layout::new(players as u32, usize::BITS - (players + entities).leading_zeros()).unwrap()
}

/// A registry with room for so many players and other entities.
pub fn registry_for(players: usize, entities: usize) -> Registry {
    let mut registry = Registry::new();
    registry.layout(layout_for(players, entities));
    registry
}

impl Stage {
    /// Connects the players, and sends them each other.
    pub fn new(registry: &Registry, config: ServerConfig, players: usize) -> Self {
        let schema = registry.seal().unwrap();
        let mut server = Server::with_config(schema.clone(), config);
        let players: Vec<_> = (0..players).map(|_| server.join().unwrap()).collect();
        let greeting = Client::new(schema.clone()).poll_message().unwrap();
        players.iter().for_each(|&player| server.receive(player, &greeting).unwrap());
        let watched = players.iter().step_by((players.len() - 1).max(1));
        let clients = watched.map(|&player| (player, Client::new(schema.clone()))).collect();
        let mut stage = Self { server, players, clients, sent: Vec::new(), now: Duration::ZERO };
        stage.settle(&mut ());
        stage
    }

    /// All the players.
    pub fn players(&self) -> &[Player] {
        &self.players
    }

    /// The real clients.
    pub fn clients(&self) -> impl Iterator<Item = &Client> {
        self.clients.iter().map(|(_, client)| client)
    }

    /// Flushes, and takes every message.
    pub fn flush(&mut self, host: &mut impl Host) {
        self.now += TICK;
        self.server.flush(self.now, host);
        self.sent.extend(self.server.drain_messages());
    }

    /// Gives the real clients their messages and drops the rest. Returns how many events they have had together.
    pub fn deliver(&mut self) -> usize {
        let mut events = 0;
        for (player, message) in self.sent.drain(..) {
            if let Some((_, client)) = self.clients.iter_mut().find(|(watched, _)| *watched == player) {
                client.receive(&message).unwrap();
                let reports = std::iter::from_fn(|| client.poll_event());
                events += reports.filter(|report| matches!(report, ClientEvent::Event(_))).count();
            }
        }
        while self.server.poll_event().is_some() {}
        events
    }

    /// Flushes and delivers until the server has nothing more to do.
    pub fn settle(&mut self, host: &mut impl Host) {
        while self.server.next_wakeup().is_some() {
            self.flush(host);
            self.deliver();
        }
    }
}
