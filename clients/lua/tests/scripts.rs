//! The tests that are written in Lua.

use mlua::Function;
use serde_json::Value as Json;

use crate::host::{Host, ROOT};

/// Runs each function of a module. They get the manifests of `messages.json`.
fn run(module: &str) {
    let text = std::fs::read_to_string(format!("{ROOT}/../../spec/vectors/messages.json")).unwrap();
    let file: Json = serde_json::from_str(&text).unwrap();
    let host = Host::new();
    host.lua.globals().set("CLIENT_ROOT", ROOT).unwrap();
    let tests: Vec<(String, Function)> = host.module(module).pairs().map(Result::unwrap).collect();
    assert!(!tests.is_empty());
    for (name, test) in tests {
        test.call::<()>(host.json(&file["manifests"])).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
fn the_client_as_a_game_uses_it() {
    run("client_test");
}

#[test]
fn the_binding_against_a_mock_of_garrys_mod() {
    run("gmod_test");
}
