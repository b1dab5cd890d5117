//! A transport that leaves the carrying to the benchmark.

use std::time::Duration;

use bevy::prelude::*;
use cityrp_benches::game::Packet;
use cityrp_bevy::{Applied, ClientTransport, ServerTransport};
use cityrp_net::{Client, Goodbye, Player, Server};

#[derive(Default, Resource)]
pub struct Mail {
    pub arrived: Vec<Packet>,
    pub sent: Vec<Packet>,
}

/// All its clients join at once.
pub struct ServerEnd {
    clients: usize,
    players: Vec<Player>,
}

impl ServerEnd {
    pub fn new(clients: usize) -> Self {
        Self { clients, players: Vec::new() }
    }
}

impl ServerTransport for ServerEnd {
    fn receive(&mut self, world: &mut World, server: &mut Server, now: Duration, _: Option<&mut Vec<Applied>>) {
        self.players.resize_with(self.clients, || server.join().unwrap());
        world.resource_mut::<Mail>().arrived.drain(..).for_each(|it| it.give_to_server(server, &self.players, now));
    }

    fn send(&mut self, world: &mut World, server: &mut Server) {
        Packet::drain_server(server, &mut world.resource_mut::<Mail>().sent);
    }

    fn shut_down(&mut self, _: &mut Server, _: &Goodbye) {}

    fn connections(&self) -> usize {
        self.players.len()
    }
}

/// It has its client's number.
pub struct ClientEnd(pub usize);

impl ClientTransport for ClientEnd {
    fn receive(&mut self, world: &mut World, client: &mut Client, now: Duration) {
        client.set_has_datagrams(true);
        world.resource_mut::<Mail>().arrived.drain(..).for_each(|packet| packet.give_to_client(client, now));
    }

    fn send(&mut self, world: &mut World, client: &mut Client) {
        world.resource_mut::<Mail>().sent.extend(Packet::drain_client(client, self.0));
    }
}
