//! The Rust implementation against `spec/vectors/compact.json` and the examples of `spec/compact.md`.

use cityrp_cli::decode::explain;
use cityrp_cli::json;
use cityrp_net::*;
use serde_json::json;

use super::spec_features::{cases, client_under};
use super::spec_vectors::{bytes, take_step};
use super::*;

pub fn file() -> Json {
    serde_json::from_str(&spec("vectors/compact.json")).unwrap()
}

#[test]
fn connections() {
    let file = file();
    for case in cases(&file["connections"]) {
        let (mut client, name) = (client_under(&file, &case["manifest"]), &case["name"]);
        for step in cases(&case["steps"]) {
            let before = json::state(&client);
            if step["fault"].is_string() {
                let Err(PeerError::Malformed { error, .. }) = client.receive(&bytes(&step["receive"])) else {
                    panic!("{step} in {name}")
                };
                assert_eq!((&json!(error.fault().name()), json::state(&client)), (&step["fault"], before), "{name}");
            } else {
                take_step(&mut client, step);
                step.get("state").into_iter().for_each(|state| assert_eq!(&json::state(&client), state, "{name}"));
            }
        }
    }
}

/// Each builds on those before it.
#[test]
fn the_examples_are_what_the_inspector_shows() {
    let (file, page) = (file(), spec("compact.md"));
    let (mut client, mut shown) = (client_under(&file, &"managed".into()), Vec::new());
    let [creation, steps @ ..] = cases(&file["connections"][0]["steps"]) else { panic!() };
    take_step(&mut client, creation);
    for step in steps {
        let (message, mut notes) = (bytes(&step["receive"]), Vec::new());
        let values = client.inspect(&message, Some(&mut notes)).values;
        let mut block = format!("message\n{}\n", hex::encode(&message)).into_bytes();
        explain::write_table(explain::fields(&values, &notes, Some(client.schema())), &mut block).unwrap();
        shown.push(String::from_utf8(block).unwrap());
        take_step(&mut client, step);
    }
    assert_eq!(page.split("```").skip(1).step_by(2).collect::<Vec<_>>(), shown);
}
