//! One entity with as many vars as there can be.

use std::time::{Duration, Instant};

use cityrp_net::{Client, Entity, Registry, Schema, Server, Value};
use mlua::{ObjectLike, Table};

use crate::host::Host;

struct Game<'h> {
    host: &'h Host,
    server: Server,
    client: Table,
    target: Entity,
}

impl<'h> Game<'h> {
    fn new(host: &'h Host, vars: usize) -> Self {
        let mut registry = Registry::new();
        for number in 0..vars {
            registry.var(&format!("reference{number}")).entity_ref();
        }
        let mut server = Server::new(registry.seal().unwrap());
        let (player, target) = (server.join().unwrap(), server.spawn().unwrap());
        server.receive(player, &Client::new(Schema::default()).poll_message().unwrap()).unwrap();
        let mut game = Self { host, server, client: host.call("support", "connect", ()), target };
        game.deliver();
        game
    }

    /// Returns the time that the client took.
    fn deliver(&mut self) -> Duration {
        let mut taken = Duration::ZERO;
        for _ in 0..20 {
            self.server.flush(Duration::ZERO, &mut ());
            for (_, message) in self.server.drain_messages() {
                let started = Instant::now();
                assert!(self.client.call_method::<bool>("receive", self.host.bytes(&message)).unwrap());
                taken += started.elapsed();
            }
        }
        taken
    }

    fn count_set(&self, entity: Entity) -> usize {
        let set: Table = self.client.call_method("vars", entity.index()).unwrap();
        set.pairs::<mlua::Value, mlua::Value>().count()
    }

    /// A new entity with every var set.
    fn fill(&mut self) -> Entity {
        let (entity, vars) = (self.server.spawn().unwrap(), self.server.schema().vars().to_vec());
        for var in &vars {
            self.server.set(entity, var, Value::Entity(self.target.index())).unwrap();
        }
        self.deliver();
        assert_eq!(self.count_set(entity), vars.len());
        entity
    }

    /// Clears all but the first var of a new entity, and returns the time that the client took for that.
    fn fill_and_clear(&mut self) -> Duration {
        let (entity, vars) = (self.fill(), self.server.schema().vars().to_vec());
        for var in &vars[1..] {
            self.server.set(entity, var, Value::Nil).unwrap();
        }
        let taken = self.deliver();
        assert_eq!(self.count_set(entity), 1);
        taken
    }

    fn fill_and_despawn(&mut self) -> Duration {
        let entity = self.fill();
        self.server.despawn(entity).unwrap();
        self.deliver()
    }
}

#[test]
fn cleared_vars_give_their_memory_back() {
    let host = Host::new();
    let used = || {
        (0..2).for_each(|_| host.lua.gc_collect().unwrap());
        host.lua.used_memory()
    };
    let mut game = Game::new(&host, 2000);
    game.fill_and_clear();
    let before = used();
    for _ in 0..10 {
        game.fill_and_clear();
    }
    // Room for 2,000 vars is 48 KB, in each of two tables of each entity.
    let grown = used().saturating_sub(before);
    assert!(grown < 200_000, "{grown} bytes");
}

#[test]
#[ignore = "a measurement: run it with --ignored --nocapture"]
fn time_to_clear_ten_times_the_vars() {
    let host = Host::new();
    for (name, run) in [("clears", Game::fill_and_clear as fn(&mut _) -> _), ("a despawn", Game::fill_and_despawn)] {
        let [few, many] = [1_600, 16_000].map(|vars| {
            let mut game = Game::new(&host, vars);
            (0..5).map(|_| run(&mut game)).min().unwrap()
        });
        println!("{name}: {few:?} and {many:?}, {:.1} times", many.as_secs_f64() / few.as_secs_f64());
    }
}
