//! A live client under a hostile server, with its game and engine at work.
#![no_main]

use std::sync::LazyLock;
use std::time::Duration;

use cityrp_cli::json;
use cityrp_net::{Client, ClientConfig, ClientEvent, PeerError, Schema, Value};

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| cityrp_fuzz::registry().seal().unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let local = if input.len().is_multiple_of(2) { SCHEMA.clone() } else { Schema::default() };
    let mut client = Client::with_config(local, ClientConfig::default().report_all_changes(true).pending_bytes(2000));
    let mut now = Duration::ZERO;
    for (call, payload) in cityrp_fuzz::steps(input) {
        let [first, second] = [0, 1].map(|at| u32::from(payload.get(at).copied().unwrap_or(0)));
        let var = client.schema().vars().get(first as usize).cloned();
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
        while let Some(event) = client.poll_event() {
            if let ClientEvent::Changed(change) = event {
                assert!(change.get(change.var()).is_some());
            }
        }
    }
});
