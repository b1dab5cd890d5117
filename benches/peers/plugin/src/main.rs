//! Plays a tick of the game for each line of standard input, and answers as the program `replicon` does.

mod components;
mod mail;

use std::io::stdin;

use bevy::prelude::*;
use cityrp_benches::clock::timed;
use cityrp_benches::game::plot::{Plot, RADII, Size, Turn, Wire, is_police};
use cityrp_benches::game::vars::Controls;
use cityrp_benches::game::{Cost, Packet, viewpoint};
use cityrp_bevy::prelude::*;
use cityrp_bevy::{GridPosition, NetId, Viewer};
use cityrp_net::Features;

use self::components::{Body, Chat, Heard, Looks, Money, Pockets, Police, Sound, new_app};
use self::mail::{ClientEnd, Mail, ServerEnd};

fn main() {
    let mut game = Game::new(Size::USUAL);
    for _ in stdin().lines() {
        let turn = game.plot.next_turn();
        let Cost { server, client, bytes } = game.run(Some(&turn));
        println!("{server} {client} {bytes}");
    }
    game.check();
}

struct Game {
    plot: Plot,
    server: App,
    clients: Vec<App>,
    entities: Vec<Entity>,
    to_clients: Wire<Packet>,
    to_server: Wire<Packet>,
}

fn read_inputs(mut inputs: MessageReader<PlayerInput<Controls>>, mut heard: ResMut<Heard>) {
    heard.0 += inputs.read().count();
}

fn read_events(
    mut sounds: MessageReader<FromServer<Sound>>,
    mut chat: MessageReader<FromServer<Chat>>,
    mut heard: ResMut<Heard>,
) {
    heard.0 += sounds.read().count() + chat.read().count();
}

impl Game {
    fn new(size: Size) -> Self {
        let mut server = new_app(size);
        server.init_resource::<Mail>().add_systems(Update, read_inputs).finish();
        server.world_mut().commands().queue(Serve::new(ServerEnd::new(size.clients)));
        let new_client = |number| {
            let mut client = new_app(size);
            client.init_resource::<Mail>().add_systems(Update, read_events).finish();
            let connect = Connect::new(ClientEnd(number)).config(|config| config.features(Features::ALL));
            client.world_mut().commands().queue(connect);
            client
        };
        let (plot, clients) = (Plot::new(size), (0..size.clients).map(new_client).collect());
        let mut game =
            Self { plot, server, clients, entities: vec![], to_clients: Wire::new(1), to_server: Wire::new(2) };
        while !game
            .clients
            .iter()
            .all(|it| it.world().get_resource::<NetClient>().is_some_and(|it| it.core().is_bootstrapped()))
        {
            game.run(None);
        }
        // A player has an entity only once its client has connected.
        game.spawn();
        (0..10).for_each(|_| _ = game.run(None));
        game
    }

    fn spawn(&mut self) {
        let world = self.server.world_mut();
        let mut players: Vec<_> = world.query_filtered::<(Entity, &NetId), With<NetPlayer>>().iter(world).collect();
        players.sort_by_key(|(_, id)| id.handle().index());
        self.entities = players.into_iter().map(|(player, _)| player).collect();
        assert_eq!(self.entities.len(), self.clients.len());
        for (client, (&player, purse)) in self.entities.iter().zip(self.plot.purses()).enumerate() {
            let (mut player, pose) = (world.entity_mut(player), self.plot.things()[client].pose);
            player.insert((Money { amount: purse.money }, Pockets::from(purse), Viewer(viewpoint(pose))));
            is_police(client).then(|| player.insert(Police));
        }
        self.entities.resize_with(self.plot.things().len(), || world.spawn(Replicated).id());
        for (&entity, &thing) in self.entities.iter().zip(self.plot.things()) {
            let position = GridPosition(thing.pose.position());
            world.entity_mut(entity).insert((Hidden, position, Body::from(thing.pose), Looks::from(thing)));
        }
    }

    fn apply(&mut self, turn: &Turn) {
        let (world, entities, things) = (self.server.world_mut(), &self.entities, self.plot.things());
        for &thing in &turn.moved {
            let (mut entity, pose) = (world.entity_mut(entities[thing]), things[thing].pose);
            entity.get_mut::<Body>().unwrap().set_if_neq(pose.into());
            entity.get_mut::<GridPosition>().unwrap().0 = pose.position();
        }
        for &thing in turn.hurt.iter().chain(&turn.charged) {
            *world.get_mut::<Looks>(entities[thing]).unwrap() = things[thing].into();
        }
        for ((&player, purse), thing) in entities.iter().zip(self.plot.purses()).zip(things) {
            world.get_mut::<Money>(player).unwrap().amount = purse.money;
            world.get_mut::<Viewer>(player).unwrap().0 = viewpoint(thing.pose);
        }
        for &(client, at) in &turn.restacked {
            world.get_mut::<Pockets>(entities[client]).unwrap().stacks[at].count =
                self.plot.purses()[client].stacks[at].1;
        }
        let mut commands = world.commands();
        turn.sounds.iter().for_each(|&(thing, sound)| commands.queue(Emit::new(Sound(sound)).on(entities[thing])));
        turn.chat.iter().for_each(|line| commands.queue(Emit::new(Chat(line.clone()))));
    }

    fn run(&mut self, turn: Option<&Turn>) -> Cost {
        self.server.world_mut().resource_mut::<Mail>().arrived = self.to_server.advance();
        let server = timed(|| {
            turn.into_iter().for_each(|turn| self.apply(turn));
            self.server.update();
        });
        for packet in self.to_clients.advance() {
            self.clients[packet.client].world_mut().resource_mut::<Mail>().arrived.push(packet);
        }
        let sent = std::mem::take(&mut self.server.world_mut().resource_mut::<Mail>().sent);
        let bytes = sent.iter().map(|packet| packet.bytes.len()).sum();
        sent.into_iter().for_each(|packet| packet.post(&mut self.to_clients));
        let clients = timed(|| {
            for (number, client) in self.clients.iter_mut().enumerate() {
                if turn.is_some() {
                    let (buttons, aim) = self.plot.input(number);
                    client.world_mut().resource_mut::<NetClient>().send_input(Controls { buttons, aim }).unwrap();
                }
                client.update();
                client.world_mut().resource_mut::<Mail>().sent.drain(..).for_each(|it| it.post(&mut self.to_server));
            }
        });
        Cost { server, client: clients / self.clients.len() as f64, bytes }
    }

    /// Lets everything arrive, and panics unless each client has just what it sees.
    fn check(&mut self) {
        (0..120).for_each(|_| _ = self.run(None));
        assert!(self.server.world().resource::<Heard>().0 > 0);
        for (number, world) in self.clients.iter().map(App::world).enumerate() {
            assert!(world.resource::<Heard>().0 > 0);
            let client = world.resource::<NetClient>();
            for (at, &thing) in self.plot.things().iter().enumerate() {
                let index = self.server.world().get::<NetId>(self.entities[at]).unwrap().handle().index();
                let distance = thing.pose.distance(self.plot.things()[number].pose);
                let Some(copy) = client.core().entity(index).and_then(|it| client.entities().entity(it)) else {
                    assert!(distance > RADII[0] - 0.01, "client {number} lacks {at}");
                    continue;
                };
                assert!(distance < RADII[1] + 0.01, "client {number} has {at}");
                let looks = Looks { warrant: thing.warrant.filter(|_| is_police(number)), ..thing.into() };
                assert_eq!(
                    (world.get::<Body>(copy), world.get::<Looks>(copy)),
                    (Some(&thing.pose.into()), Some(&looks))
                );
                let purse = (at == number).then(|| &self.plot.purses()[at]);
                assert_eq!(world.get::<Money>(copy).map(|it| it.amount), purse.map(|it| it.money));
                assert_eq!(world.get::<Pockets>(copy), purse.map(Pockets::from).as_ref());
            }
        }
    }
}
