//! The Rust implementation against `spec/vectors/compact.json` and the examples of `spec/compact.md`.

use cityrp_cli::decode::datagram::drop_name;
use cityrp_cli::decode::explain;
use cityrp_cli::json;
use cityrp_net::*;

use super::spec_datagrams::seconds;
use super::spec_features::{cases, client_under};
use super::spec_vectors::{bytes, take_step};
use super::*;

pub fn file() -> Json {
    serde_json::from_str(&spec("vectors/compact.json")).unwrap()
}

/// Gives the name of the fault, or of the reason why it was dropped.
fn take(client: &mut Client, step: &Json) -> Option<&'static str> {
    if step["datagram"].is_string() {
        return client.receive_datagram(&bytes(&step["datagram"]), seconds(&step["at"])).err().map(|it| drop_name(&it));
    }
    if step["receive"].is_null() {
        take_step(client, step);
        return None;
    }
    match client.receive(&bytes(&step["receive"])) {
        Err(PeerError::Malformed { error, .. }) => Some(error.fault().name()),
        result => result.map(|()| None).unwrap(),
    }
}

#[test]
fn connections() {
    let file = file();
    for case in cases(&file["connections"]).iter().chain(cases(&file["datagrams"])) {
        let (mut client, name) = (client_under(&file, &case["manifest"]), &case["name"]);
        for step in cases(&case["steps"]) {
            let (before, refusal) = (json::state(&client), take(&mut client, step));
            assert_eq!(refusal, step["fault"].as_str().or(step["dropped"].as_str()), "{step} in {name}");
            if let Some(state) = step.get("state").or(refusal.map(|_| &before)) {
                assert_eq!(&json::state(&client), state, "{step} in {name}");
            }
        }
    }
}

/// What the inspector shows of each step of a connection, as a block of the page.
fn explained(file: &Json, case: &Json) -> Vec<String> {
    let mut client = client_under(file, &case["manifest"]);
    let explain = |step: &Json| {
        let (hex, mut notes) = (step.get("receive").unwrap_or(&step["datagram"]), Vec::new());
        let (what, values) = match step["receive"].is_string() {
            true => ("message", client.inspect(&bytes(hex), Some(&mut notes)).values.into_owned()),
            false => ("state", client.inspect_datagram(&bytes(hex), Some(&mut notes)).values.into_owned()),
        };
        let mut block = format!("{what}\n{}\n", hex.as_str().unwrap()).into_bytes();
        explain::write_table(explain::fields(&values, &notes, Some(client.schema())), &mut block).unwrap();
        assert_eq!(take(&mut client, step), None);
        String::from_utf8(block).unwrap()
    };
    cases(&case["steps"]).iter().map(explain).collect()
}

#[test]
fn the_examples_are_what_the_inspector_shows() {
    let (file, page) = (file(), spec("compact.md"));
    let mut shown = explained(&file, &file["connections"][0]).split_off(1);
    shown.extend(explained(&file, &file["datagrams"][0]).pop());
    assert_eq!(page.split("```").skip(1).step_by(2).collect::<Vec<_>>(), shown);
}
