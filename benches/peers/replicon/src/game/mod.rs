//! The game on bevy_replicon: a server app, and an app for each client.

mod components;
mod sight;

use std::time::Duration;

use bevy::prelude::*;
use bevy_replicon::bytes::Bytes;
use bevy_replicon::prelude::*;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::filters_mask::FilterBit;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use bevy_replicon::shared::replication::registry::ReplicationRegistry;
use bevy_replicon::shared::replication::visibility::{FilterScope, ScopeLifetime};
use bevy_replicon::shared::server_entity_map::ServerEntityMap;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};

use self::components::{Body, Chat, Controls, Heard, Looks, Money, Sound, Stacks, Warrant, new_app};
use self::sight::Sight;
use crate::plot::{Plot, RADII, Size, Turn, Wire, is_police};
use crate::timed;

/// A client's number, a channel and a message.
type Packet = (usize, usize, Bytes);

pub struct Game {
    plot: Plot,
    sight: Sight,
    server: App,
    clients: Vec<App>,
    /// The server's entity for each client's connection.
    links: Vec<Entity>,
    entities: Vec<Entity>,
    in_view: FilterBit,
    to_clients: Wire<Packet>,
    to_server: Wire<Packet>,
}

fn register_scope<S: FilterScope>(world: &mut World) -> FilterBit {
    world.resource_scope(|world, mut filters: Mut<FilterRegistry>| {
        world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
            filters.register_scope::<S>(world, &mut registry, ScopeLifetime::WhileVisible)
        })
    })
}

fn read_inputs(mut inputs: MessageReader<FromClient<Controls>>, mut heard: ResMut<Heard>) {
    heard.0 += inputs.read().count();
}

fn read_events(mut sounds: MessageReader<Sound>, mut chat: MessageReader<Chat>, mut heard: ResMut<Heard>) {
    heard.0 += sounds.read().count() + chat.read().count();
}

impl Game {
    pub fn new(size: Size) -> Self {
        let (plot, mut server) = (Plot::new(size), new_app());
        server.add_systems(Update, read_inputs).finish();
        let in_view = register_scope::<Entity>(server.world_mut());
        let mut clients: Vec<App> = (0..size.clients).map(|_| new_app()).collect();
        for client in &mut clients {
            client.add_systems(Update, read_events).finish();
            server.connect_client(client);
        }
        let links = clients.iter().map(|client| **client.world().resource::<TestClientEntity>()).collect();
        let (sight, to_clients, to_server) = (Sight::new(&plot), Wire::new(1), Wire::new(2));
        let mut game = Self { plot, sight, server, clients, links, entities: vec![], in_view, to_clients, to_server };
        game.spawn();
        let crossings = game.sight.update(&game.plot, [RADII[0]; 2]);
        game.cross(&crossings);
        (0..10).for_each(|_| _ = game.run(None));
        game
    }

    fn spawn(&mut self) {
        let world = self.server.world_mut();
        let for_police = register_scope::<SingleComponent<Warrant>>(world);
        let for_owner = register_scope::<(Money, Stacks)>(world);
        for (at, &thing) in self.plot.things().iter().enumerate() {
            let (mut entity, purse) =
                (world.spawn((Replicated, Body::from(thing.pose), Looks::from(thing))), self.plot.purses().get(at));
            thing.warrant.into_iter().for_each(|warrant| _ = entity.insert(Warrant(warrant)));
            purse.into_iter().for_each(|it| _ = entity.insert((Money(it.money), Stacks(it.stacks.clone()))));
            self.entities.push(entity.id());
            for (client, &link) in self.links.iter().enumerate() {
                let mut visibility = world.get_mut::<ClientVisibility>(link).unwrap();
                visibility.set(self.entities[at], for_police, thing.warrant.is_none() || is_police(client));
                visibility.set(self.entities[at], for_owner, purse.is_none() || client == at);
            }
        }
    }

    fn cross(&mut self, crossings: &[(usize, usize, bool)]) {
        for &(client, thing, is_seen) in crossings {
            let mut visibility = self.server.world_mut().get_mut::<ClientVisibility>(self.links[client]).unwrap();
            visibility.set(self.entities[thing], self.in_view, is_seen);
        }
    }

    fn apply(&mut self, turn: &Turn) {
        let (world, entities, things) = (self.server.world_mut(), &self.entities, self.plot.things());
        for &thing in &turn.moved {
            world.get_mut::<Body>(entities[thing]).unwrap().set_if_neq(things[thing].pose.into());
        }
        for &thing in &turn.hurt {
            *world.get_mut::<Looks>(entities[thing]).unwrap() = things[thing].into();
        }
        for &thing in &turn.charged {
            world.get_mut::<Warrant>(entities[thing]).unwrap().0 = things[thing].warrant.unwrap();
        }
        for (&player, purse) in entities.iter().zip(self.plot.purses()) {
            world.get_mut::<Money>(player).unwrap().0 = purse.money;
        }
        for &(client, at) in &turn.restacked {
            let count = self.plot.purses()[client].stacks[at].1;
            world.entity_mut(entities[client]).apply_diff::<Stacks>((at as u8, count)).unwrap();
        }
        for &(thing, sound) in &turn.sounds {
            for (_, &link) in self.links.iter().enumerate().filter(|&(client, _)| self.sight.sees(client, thing)) {
                let targets = SendTargets::Single(ClientId::Client(link));
                world.write_message(ToClients { targets, message: Sound(entities[thing], sound) });
            }
        }
        if let Some(line) = &turn.chat {
            world.write_message(ToClients { targets: SendTargets::CLIENTS_ONLY, message: Chat(line.clone()) });
        }
    }

    /// The server's time, the mean of the clients', and the bytes sent.
    pub fn tick(&mut self) -> (Duration, Duration, usize) {
        let turn = self.plot.next_turn();
        self.run(Some(&turn))
    }

    fn run(&mut self, turn: Option<&Turn>) -> (Duration, Duration, usize) {
        let (crossings, arrived, mut sent) = (self.sight.update(&self.plot, RADII), self.to_server.advance(), vec![]);
        let server = timed(|| {
            let mut messages = self.server.world_mut().resource_mut::<ServerMessages>();
            arrived
                .into_iter()
                .for_each(|(client, channel, it)| messages.insert_received(self.links[client], channel, it));
            self.cross(&crossings);
            turn.into_iter().for_each(|turn| self.apply(turn));
            self.server.update();
            sent.extend(self.server.world_mut().resource_mut::<ServerMessages>().drain_sent());
        });
        let (bytes, mut arrived) = (sent.iter().map(|(_, _, message)| message.len()).sum(), self.to_clients.advance());
        let channels = self.server.world().resource::<RepliconChannels>();
        for (link, channel, message) in sent {
            let client = self.links.iter().position(|&it| it == link).unwrap();
            let is_reliable = channels.server_channels()[channel] != Channel::Unreliable;
            self.to_clients.send((client, channel, Bytes::copy_from_slice(&message)), is_reliable);
        }
        arrived.sort_by_key(|&(client, ..)| client);
        let mut arrived = arrived.into_iter().peekable();
        let clients = timed(|| {
            for (number, client) in self.clients.iter_mut().enumerate() {
                let mut messages = client.world_mut().resource_mut::<ClientMessages>();
                while let Some((_, channel, message)) = arrived.next_if(|&(client, ..)| client == number) {
                    messages.insert_received(channel, message);
                }
                let (buttons, aim) = self.plot.input(number);
                client.world_mut().write_message(Controls(buttons, aim));
                client.update();
                for (channel, message) in client.world_mut().resource_mut::<ClientMessages>().drain_sent() {
                    let is_reliable = channels.client_channels()[channel] != Channel::Unreliable;
                    self.to_server.send((number, channel, message), is_reliable);
                }
            }
        });
        (server, clients / self.clients.len() as u32, bytes)
    }

    /// Lets everything arrive, and panics unless each client has just what it sees.
    pub fn check(&mut self) {
        (0..30).for_each(|_| _ = self.run(None));
        assert!(self.server.world().resource::<Heard>().0 > 0);
        for (number, world) in self.clients.iter().map(App::world).enumerate() {
            assert!(world.resource::<Heard>().0 > 0);
            let copies = world.resource::<ServerEntityMap>().to_client();
            for (at, &thing) in self.plot.things().iter().enumerate() {
                let copy = copies.get(&self.entities[at]).map(|&copy| world.entity(copy));
                assert_eq!(copy.is_some(), self.sight.sees(number, at), "client {number}, thing {at}");
                let Some(copy) = copy else { continue };
                assert_eq!((copy.get::<Body>(), copy.get::<Looks>()), (Some(&thing.pose.into()), Some(&thing.into())));
                assert_eq!(copy.get::<Warrant>().map(|it| it.0), thing.warrant.filter(|_| is_police(number)));
                let purse = (at == number).then(|| &self.plot.purses()[at]);
                assert_eq!(copy.get::<Money>().map(|it| it.0), purse.map(|it| it.money));
                assert_eq!(copy.get::<Stacks>().map(|it| &it.0), purse.map(|it| &it.stacks));
            }
        }
    }
}
