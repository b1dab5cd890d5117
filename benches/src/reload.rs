//! A reload that adds one var to a large schema.

use cityrp_net::{Globals, Schema, ServerConfig, Value};

use crate::stage::{Stage, registry_for};

const ADDED: &str = "added";

/// A server that is about to reload.
pub struct Reload {
    stage: Stage,
    next: Schema,
}

impl Reload {
    /// Connects the clients, and seals the next schema.
    pub fn new(clients: usize, vars: usize) -> Self {
        let mut registry = registry_for(clients, 0);
        (0..vars).for_each(|var| _ = registry.var(&format!("plugin{}.setting{var}", var / 40)).uint());
        let stage = Stage::new(&registry, ServerConfig::default(), clients);
        registry.var(ADDED).global().bool().default(true);
        Self { stage, next: registry.seal().unwrap() }
    }

    /// Reloads, flushes and takes every message.
    pub fn run(&mut self) {
        self.stage.server.reload(self.next.clone()).unwrap();
        self.stage.flush(&mut ());
    }

    /// Panics unless those messages give the clients the new var.
    pub fn check(mut self) {
        self.stage.deliver();
        assert!(self.stage.clients().all(|client| client.get(Globals, ADDED) == Ok(Some(Value::Bool(true)))));
    }
}
