//! A live client under a hostile server, with its game and engine at work.
#![no_main]

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use cityrp_cli::json;
use cityrp_net::{Client, ClientConfig, ClientEvent, Entity, Features, PeerError, Schema, Value, Var};

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| cityrp_fuzz::registry().seal().unwrap());

/// What the vars read as, by entity and name. Defaults are left out, and so are references, which the model checks.
#[derive(Debug, Default, PartialEq)]
struct Display(BTreeMap<(Option<Entity>, String), Value>);

impl Display {
    fn of(client: &Client) -> Self {
        let mut display = Self::default();
        for entity in [None].into_iter().chain(client.entities().map(Some)) {
            client.values(entity).for_each(|(var, value)| display.show(entity, var, value));
        }
        display
    }

    fn show(&mut self, entity: Option<Entity>, var: &Var, value: Value) {
        if var.is_reference() || value == var.default().unwrap_or_default() {
            self.0.remove(&(entity, var.name().into()));
        } else {
            self.0.insert((entity, var.name().into()), value);
        }
    }

    /// Takes the events of one call, and returns false if a manifest has changed what the vars are.
    fn follow(&mut self, client: &mut Client) -> bool {
        let mut has_same_schema = true;
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::Changed(change) => {
                    change.elements(change.var());
                    self.show(change.entity(), change.var(), change.new_value());
                }
                ClientEvent::Despawned(entity) => self.0.retain(|(holder, _), _| *holder != Some(entity)),
                ClientEvent::Ready(_) | ClientEvent::SchemaChanged => has_same_schema = false,
                _ => {}
            }
        }
        has_same_schema
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let local = if input.len().is_multiple_of(2) { SCHEMA.clone() } else { Schema::default() };
    let config = ClientConfig::default().report_all_changes(true).pending_bytes(2000).features(Features::ALL);
    let mut client = Client::with_config(local, config);
    client.set_has_datagrams(true);
    let mut now = Duration::ZERO;
    for (call, payload) in cityrp_fuzz::steps(input) {
        let [first, second] = [0, 1].map(|at| u32::from(payload.get(at).copied().unwrap_or(0)));
        let var = client.schema().vars().get(first as usize).cloned();
        let mut display = Display::of(&client);
        match (call % 12, var) {
            (1, _) => {
                now += Duration::from_millis(100) * first;
                client.flush(now);
            }
            (2, _) => drop(client.spawn_at(first)),
            (3, _) => drop(client.join_at(first, second)),
            (4, _) => drop(client.entity(first).map(|entity| client.despawn(entity))),
            (5, Some(var)) => drop(client.set(&var, Value::from(second))),
            (6, Some(var)) => drop(client.command(&var, var.codec().zero().unwrap_or_default())),
            (7, _) => client.reconnect(),
            _ => {
                let before = json::state(&client);
                if let Err(PeerError::Malformed { .. }) = client.receive(payload) {
                    assert_eq!(json::state(&client), before);
                }
            }
        }
        // Without a manifest, the client's own writes are on no entity.
        if display.follow(&mut client) && client.me().is_some() {
            assert_eq!(display, Display::of(&client));
        }
    }
});
