//! Every case of `spec/vectors`.

use crate::host::{Host, ROOT};

fn run(name: &str) {
    let text = std::fs::read_to_string(format!("{ROOT}/../../spec/vectors/{name}.json")).unwrap();
    let file: serde_json::Value = serde_json::from_str(&text).unwrap();
    let host = Host::new();
    let passed: usize = host.call("vectors", name, host.json(&file));
    assert_ne!(passed, 0);
    assert_eq!(passed, file[name].as_array().unwrap().len());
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
fn patches() {
    run("patches");
}

#[test]
fn connections() {
    run("connections");
}
