//! Every case of `spec/vectors`.

use crate::host::{Host, ROOT};

fn run(name: &str) {
    run_list(name, name);
}

fn run_list(name: &str, list: &str) {
    let text = std::fs::read_to_string(format!("{ROOT}/../../spec/vectors/{name}.json")).unwrap();
    let file: serde_json::Value = serde_json::from_str(&text).unwrap();
    let host = Host::new();
    let passed: usize = host.call("vectors", name, host.json(&file));
    assert_ne!(passed, 0);
    assert_eq!(passed, file[list].as_array().unwrap().len());
}

#[test]
fn values() {
    run("values");
}

#[test]
fn messages() {
    run("messages");
}

#[test]
fn refusals() {
    run("refusals");
}

#[test]
fn calls() {
    run_list("features", "numbers");
}

#[test]
fn patches() {
    run("patches");
}

#[test]
fn connections() {
    run("connections");
}
