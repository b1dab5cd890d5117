//! A server and its clients that play a [`Script`].

use std::time::Duration;

use cityrp_net::{Audience, Bytes, Client, Entity, Host, Key, Layout, Player, Registry, Schema, Server, World};

use crate::script::{Script, Set, Shape, VAR_BITS, coordinate};

const TICK: Duration = Duration::from_millis(15);

#[derive(Clone, Copy)]
enum TypedKey {
    Coordinate(Key<f32>),
    Yaw(Key<u16>),
    Health(Key<u8>),
    Money(Key<u32>),
    Job(Key<u8>),
    Flag(Key<bool>),
}

/// The server's side of a scripted world.
pub struct City {
    /// The server.
    pub server: Server,
    /// What the last flushes gave, until it is delivered or dropped.
    pub sent: Vec<(Player, Bytes)>,
    shape: Shape,
    keys: Vec<TypedKey>,
    entities: Vec<Entity>,
    now: Duration,
}

impl City {
    /// Spawns the entities with the script's values.
    pub fn new(shape: Shape, script: &Script) -> Self {
        Self::with_vars(shape, script, Registry::new())
    }

    /// As [`new`](Self::new), with the vars of `registry` beside the script's.
    pub fn with_vars(shape: Shape, script: &Script, registry: Registry) -> Self {
        let (schema, keys) = declare(shape, registry);
        let mut server = Server::new(schema);
        let entities = (0..shape.entities).map(|_| server.spawn().unwrap()).collect();
        let mut city = Self { server, sent: Vec::new(), shape, keys, entities, now: Duration::ZERO };
        for entity in 0..shape.entities {
            (0..shape.vars).for_each(|var| city.set(Set { entity, var, value: script.value(entity, var) }));
        }
        city.flush();
        city
    }

    /// Sets one var through its typed key.
    #[inline]
    pub fn set(&mut self, Set { entity, var, value }: Set) {
        let (server, entity) = (&mut self.server, self.entities[entity]);
        match self.keys[var] {
            TypedKey::Coordinate(key) => server.set(entity, key, coordinate(value)),
            TypedKey::Yaw(key) => server.set(entity, key, value as u16),
            TypedKey::Health(key) | TypedKey::Job(key) => server.set(entity, key, value as u8),
            TypedKey::Money(key) => server.set(entity, key, value),
            TypedKey::Flag(key) => server.set(entity, key, value == 1),
        }
        .unwrap();
    }

    /// Flushes, and moves every message to [`sent`](Self::sent).
    pub fn flush(&mut self) {
        self.flush_with(&mut ());
    }

    /// As [`flush`](Self::flush), with a host.
    pub fn flush_with(&mut self, host: &mut impl Host) {
        self.now += TICK;
        self.server.flush(self.now, host);
        self.sent.extend(self.server.drain_messages());
    }

    /// All that a server does in a tick.
    pub fn tick(&mut self, sets: &[Set]) {
        sets.iter().for_each(|&set| self.set(set));
        self.flush();
    }

    /// A client with the server's declarations, and its first message.
    pub fn new_client(&self) -> (Client, Bytes) {
        let mut client = Client::new(self.server.schema().clone());
        let greeting = client.poll_message().unwrap();
        (client, greeting)
    }

    /// Adds a player, and flushes until it has been sent the whole world.
    pub fn admit(&mut self, greeting: &[u8]) -> Player {
        let player = self.server.join().unwrap();
        self.server.receive(player, greeting).unwrap();
        while self.server.next_wakeup().is_some() {
            self.flush();
        }
        while self.server.poll_event().is_some() {}
        player
    }

    /// Connects the shape's clients, and returns the first `kept`. The server treats the others just the same.
    pub fn fill(&mut self, kept: usize) -> Vec<Client> {
        let (mut clients, (_, greeting)) = (Vec::new(), self.new_client());
        for number in 0..self.shape.clients {
            let player = self.admit(&greeting);
            clients.extend((number < kept).then(|| self.new_client().0));
            self.deliver(&mut clients);
            for (_, &entity) in self.entities.iter().enumerate().filter(|&(at, _)| !self.shape.sees(number, at)) {
                self.server.set_visible(player, entity, false).unwrap();
            }
        }
        clients
    }

    /// Has the entities that a client does not see cease to exist for it.
    pub fn hide_the_unseen(&mut self, clients: &mut [Client]) {
        let players: Vec<Player> = self.server.players().collect();
        for (at, &entity) in self.entities.iter().enumerate() {
            self.server.set_hidden(entity, true).unwrap();
            for (number, &player) in players.iter().enumerate() {
                self.server.set_shown(player, entity, self.shape.sees(number, at)).unwrap();
            }
        }
        self.flush();
        self.deliver(clients);
    }

    /// The size of [`sent`](Self::sent).
    pub fn sent_bytes(&self) -> usize {
        self.sent.iter().map(|(_, message)| message.len()).sum()
    }

    /// Empties [`sent`](Self::sent) into the clients, which stand in the order of their players.
    pub fn deliver(&mut self, clients: &mut [Client]) {
        for (player, message) in self.sent.drain(..) {
            if let Some(client) = clients.get_mut(player.index() as usize - 1) {
                client.receive(&message).unwrap();
                while client.poll_event().is_some() {}
            }
        }
    }

    /// Panics unless each client holds the script's value of every var that it sees.
    pub fn check(&self, clients: &[Client], script: &Script) {
        for (number, client) in clients.iter().enumerate() {
            for (at, entity) in self.entities.iter().enumerate().filter(|&(at, _)| self.shape.sees(number, at)) {
                let copy = client.entity(entity.index()).unwrap();
                for (var, &key) in self.keys.iter().enumerate() {
                    assert!(holds(client, copy, key, script.value(at, var)), "client {number}, entity {at}, var {var}");
                }
            }
        }
    }
}

fn declare(shape: Shape, mut registry: Registry) -> (Schema, Vec<TypedKey>) {
    let players = shape.clients.max(128) as u32;
    let entity_bits = (u32::BITS - (players + shape.entities as u32).leading_zeros()).max(13);
    registry.layout(Layout::new(players, entity_bits).unwrap());
    let declare_var = |var: usize| {
        let audience = if shape.quartered { Audience::Pvs } else { Audience::Broadcast };
        let builder = registry.var(&format!("thing.{var:03}")).send(audience);
        match var % 8 {
            0..3 => TypedKey::Coordinate(builder.float().key()),
            3 => TypedKey::Yaw(builder.ushort().key()),
            4 => TypedKey::Health(builder.uinteger(VAR_BITS[4]).key()),
            5 => TypedKey::Money(builder.uinteger(VAR_BITS[5]).key()),
            6 => TypedKey::Job(builder.uinteger(VAR_BITS[6]).key()),
            _ => TypedKey::Flag(builder.bool().key()),
        }
    };
    let keys = (0..shape.vars).map(declare_var).collect();
    (registry.seal().unwrap(), keys)
}

fn holds(world: &World, entity: Entity, key: TypedKey, value: u32) -> bool {
    match key {
        TypedKey::Coordinate(key) => world.get(entity, key).unwrap() == Some(coordinate(value)),
        TypedKey::Yaw(key) => world.get(entity, key).unwrap() == Some(value as u16),
        TypedKey::Health(key) | TypedKey::Job(key) => world.get(entity, key).unwrap() == Some(value as u8),
        TypedKey::Money(key) => world.get(entity, key).unwrap() == Some(value),
        TypedKey::Flag(key) => world.get(entity, key).unwrap() == Some(value == 1),
    }
}
