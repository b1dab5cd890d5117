//! A world of moving entities, and what it means for a client to have caught up with it.
#![allow(dead_code)]

pub mod movers;

use std::time::Duration;

use cityrp_net::{
    Client, ClientEvent, Entity, Goodbye, Layout, NetVars, Registry, Schema, Server, ServerEvent, Value, World,
};

pub const TICK: Duration = Duration::from_millis(15);
/// Waiting loops pause for a millisecond each time round, so this is ample on a busy machine.
pub const MOST_ROUNDS: u32 = 30_000;

#[derive(NetVars)]
pub struct Thing {
    pub stamp: u64,
    #[netvar(max_len = 16)]
    pub label: String,
}

#[derive(NetVars)]
#[netvars(scope = player)]
pub struct Person {
    #[netvar(max_len = 16, client_owned, debounce = 0.1)]
    pub status: String,
    #[netvar(max_len = 64_900, command)]
    pub say: String,
}

#[derive(NetVars)]
#[netvars(scope = global)]
pub struct Town {
    #[netvar(max_len = 64_900)]
    pub notice: String,
    #[netvar(max_len = 16, no_sync)]
    pub news: String,
}

pub fn schema(max_players: u32) -> Schema {
    let mut registry = Registry::new();
    registry.layout(Layout::new(max_players, 13).unwrap());
    Thing::register(&mut registry);
    Person::register(&mut registry);
    Town::register(&mut registry);
    registry.seal().unwrap()
}

pub fn populate(server: &mut Server, count: u64) -> Vec<Entity> {
    let spawn = |number: u64| {
        let entity = server.spawn().unwrap();
        Thing { stamp: number + 1, label: format!("thing {number}") }.write(server, entity).unwrap();
        entity
    };
    (0..count).map(spawn).collect()
}

pub fn stamp(server: &mut Server, entities: &[Entity], stamp: u64) {
    entities.iter().for_each(|&entity| Thing::set_stamp(server, entity, stamp).map(drop).unwrap());
}

type Values = Vec<(Option<u16>, Value)>;

/// Every entity's index, with its values by id.
fn snapshot(world: &World) -> Vec<(u32, Values)> {
    let values = |entity: Entity| world.values(entity).map(|(var, value)| (var.id(), value)).collect();
    world.entities().map(|entity| (entity.index(), values(entity))).collect()
}

/// Whether each client has finished its handshake, and holds exactly what the server does.
pub fn have_converged<'c>(mut clients: impl Iterator<Item = &'c Client> + Clone, server: &Server) -> bool {
    let is_settled = |client: &Client| {
        let link = client.me().and_then(|me| server.connection(server.player(me.index())?).ok());
        client.is_bootstrapped() && link.is_some_and(|link| link.is_confirmed && link.queued_entities == 0)
    };
    clients.clone().all(is_settled) && {
        let expected = snapshot(server);
        clients.all(|client| snapshot(client) == expected)
    }
}

pub fn poll_server(server: &mut Server, commands: &mut Vec<String>, reasons: &mut Vec<Goodbye>) {
    for heard in heard_by_server(server) {
        match heard {
            Heard::Said(command) => commands.push(command),
            Heard::Goodbye(why) => reasons.push(why),
        }
    }
}

pub fn goodbye_of(client: &mut Client) -> Option<Goodbye> {
    std::iter::from_fn(|| client.poll_event())
        .find_map(|event| if let ClientEvent::Closed(goodbye) = event { Some(goodbye) } else { None })
}

/// A command or an event, or the end of a connection.
#[derive(Debug, PartialEq)]
pub enum Heard {
    Said(String),
    Goodbye(Goodbye),
}

/// A player whose connection has ended must still be there to be saved.
pub fn heard_by_server(server: &mut Server) -> Vec<Heard> {
    let events: Vec<_> = std::iter::from_fn(|| server.poll_event()).collect();
    let heard = events.into_iter().filter_map(|event| match event {
        ServerEvent::Command(command) => command.get(Person::SAY).map(Heard::Said),
        ServerEvent::Closed(player, why) => {
            assert!(server.contains(player));
            Some(Heard::Goodbye(why))
        }
        _ => None,
    });
    heard.collect()
}

pub fn heard_by_client(client: &mut Client) -> Vec<Heard> {
    let heard = std::iter::from_fn(|| client.poll_event()).filter_map(|event| match event {
        ClientEvent::Event(event) => event.get(Town::NEWS).map(Heard::Said),
        ClientEvent::Closed(why) => Some(Heard::Goodbye(why)),
        _ => None,
    });
    heard.collect()
}

/// These tests run side by side and hold both ends of each connection. macOS allows 256 unless asked.
#[cfg(unix)]
pub fn raise_descriptor_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|current| current.max(4096).min(limit.maximum.unwrap_or(u64::MAX)));
    setrlimit(Resource::Nofile, Rlimit { current, ..limit }).unwrap();
}

pub fn frame(message: &[u8]) -> Vec<u8> {
    [&u16::try_from(message.len()).unwrap().to_le_bytes(), message].concat()
}
