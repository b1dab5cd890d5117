//! The tests that are written in Lua.

use std::time::Duration;

use cityrp_net::{Client, Registry, Schema, Server};
use mlua::Function;
use serde_json::Value as Json;

use crate::host::{Host, ROOT};

/// In hex: a predictable var for each codec that takes a game's own values, named after it.
fn manifest_of_game_values() -> String {
    let mut registry = Registry::new();
    registry.var("vector").local_player().predictable().vector();
    registry.var("normal").local_player().predictable().normal();
    registry.var("angle").local_player().predictable().angle();
    registry.var("color").local_player().predictable().color();
    registry.var("auto").local_player().predictable().auto();
    let mut server = Server::new(registry.seal().unwrap());
    let player = server.join().unwrap();
    server.receive(player, &Client::new(Schema::default()).poll_message().unwrap()).unwrap();
    server.flush(Duration::ZERO, &mut ());
    hex::encode(server.poll_message(player).unwrap())
}

/// Runs each function of a module. They get the manifests of `messages.json`, and `game_values`.
fn run(module: &str) {
    let text = std::fs::read_to_string(format!("{ROOT}/../../spec/vectors/messages.json")).unwrap();
    let mut file: Json = serde_json::from_str(&text).unwrap();
    file["manifests"]["game_values"] = manifest_of_game_values().into();
    let host = Host::new();
    host.lua.globals().set("CLIENT_ROOT", ROOT).unwrap();
    let tests: Vec<(String, Function)> = host.module(module).pairs().map(Result::unwrap).collect();
    assert!(!tests.is_empty());
    let failure = |(name, test): (String, Function)| {
        test.call::<()>(host.json(&file["manifests"])).err().map(|error| format!("{name}: {error}"))
    };
    let failures: Vec<_> = tests.into_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_client_as_a_game_uses_it() {
    run("client_test");
}

#[test]
fn the_binding_against_a_mock_of_garrys_mod() {
    run("gmod_test");
}
