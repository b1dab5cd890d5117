//! The game's server, through cityrp's own API.

use std::time::Duration;

use cityrp_net::{Entity, Globals, NetVars, Player, Query, Schema, Server, Viewpoint};

use super::packet::{Packet, client_of};
use super::plot::{Plot, Pose, RADII, Size, Turn, is_police};
use super::vars::{Body, Hands, Looks, Pockets, Town};
use crate::stage::registry_for;

/// Of a player with this pose.
pub fn viewpoint(pose: Pose) -> Viewpoint {
    Viewpoint::new(pose.position(), RADII[0]).leaving_radius(RADII[1])
}

/// Each `edition` has other var ids.
pub fn schema(size: Size, edition: usize) -> Schema {
    let mut registry = registry_for(size.clients, size.entities);
    (0..edition % 3).for_each(|number| _ = registry.var(&format!("added{number}")).bool());
    [Body::register, Looks::register, Pockets::register, Hands::register, Town::register]
        .into_iter()
        .for_each(|register| register(&mut registry));
    registry.seal().unwrap()
}

/// A server that follows a plot.
pub struct Host {
    server: Server,
    players: Vec<Player>,
    /// By the plot's numbers, so the players' come first.
    entities: Vec<Entity>,
    inputs: usize,
}

impl Host {
    /// Everything is hidden but for the grid.
    pub fn new(size: Size, plot: &Plot) -> Self {
        let mut server = Server::new(schema(size, 0));
        let players: Vec<Player> = (0..size.clients).map(|_| server.join().unwrap()).collect();
        let others = (0..size.entities).map(|_| server.spawn().unwrap());
        let entities = players.iter().map(|player| player.entity()).chain(others).collect();
        let mut host = Self { server, players, entities, inputs: 0 };
        (0..plot.things().len()).for_each(|thing| host.furnish(plot, thing));
        host
    }

    fn furnish(&mut self, plot: &Plot, thing: usize) {
        let entity = self.entities[thing];
        self.server.set_hidden(entity, true).unwrap();
        Looks::from(plot.things()[thing]).write(&mut self.server, entity).unwrap();
        if let Some(&player) = self.players.get(thing) {
            Pockets::from(&plot.purses()[thing]).write(&mut self.server, player).unwrap();
        }
        self.place(plot, thing);
    }

    #[inline]
    fn place(&mut self, plot: &Plot, thing: usize) {
        let (server, entity, pose) = (&mut self.server, self.entities[thing], plot.things()[thing].pose);
        let Body { at, yaw } = pose.into();
        Body::set_at(server, entity, at).unwrap();
        Body::set_yaw(server, entity, yaw).unwrap();
        server.set_position(entity, Some(pose.position())).unwrap();
        if let Some(&player) = self.players.get(thing) {
            server.set_viewpoint(player, Some(viewpoint(pose))).unwrap();
        }
    }

    /// A client's player leaves, and a new one takes its place.
    pub fn replace(&mut self, plot: &Plot, client: usize) {
        self.server.leave(self.players[client]).unwrap();
        self.players[client] = self.server.join().unwrap();
        self.entities[client] = self.players[client].entity();
        self.furnish(plot, client);
    }

    /// Under connected clients.
    pub fn reload(&mut self, schema: Schema) {
        self.server.reload(schema).unwrap();
    }

    /// The index that clients know a thing by.
    pub fn index(&self, thing: usize) -> u32 {
        self.entities[thing].index()
    }

    /// How many have been applied.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// All that the server does in a tick, from the packets that have come to those that go.
    pub fn tick(&mut self, change: Option<(&Plot, &Turn)>, now: Duration, packets: &[Packet], sent: &mut Vec<Packet>) {
        packets.iter().for_each(|packet| packet.give_to_server(&mut self.server, &self.players, now));
        for &player in &self.players {
            self.inputs += std::iter::from_fn(|| self.server.poll_input(player)?.get(Hands::CONTROLS)).count();
        }
        change.into_iter().for_each(|(plot, turn)| self.apply(plot, turn));

        self.server.flush(now, &mut |query: &Query<'_>| is_police(client_of(query.viewer())));
        Packet::drain_server(&mut self.server, sent);
        while self.server.poll_event().is_some() {}
    }

    fn apply(&mut self, plot: &Plot, turn: &Turn) {
        turn.moved.iter().for_each(|&thing| self.place(plot, thing));
        let (server, entities, things, purses) = (&mut self.server, &self.entities, plot.things(), plot.purses());
        for &thing in &turn.hurt {
            Looks::set_health(server, entities[thing], things[thing].health).unwrap();
        }
        for &thing in &turn.charged {
            Looks::set_warrant(server, entities[thing], things[thing].warrant).unwrap();
        }
        for (&player, purse) in self.players.iter().zip(purses) {
            Pockets::set_money(server, player, purse.money).unwrap();
        }
        for &(client, at) in &turn.restacked {
            let mut stacks = server.edit(self.players[client], Pockets::STACKS).unwrap();
            stacks.update(at, |stack| stack.count = purses[client].stacks[at].1).unwrap();
        }
        for &(thing, sound) in &turn.sounds {
            server.emit(entities[thing], Looks::SOUND, sound).unwrap();
        }
        if let Some(line) = &turn.chat {
            server.emit(Globals, Town::CHAT, line.clone()).unwrap();
        }
    }
}
