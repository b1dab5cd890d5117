//! What the first release wrote reads as it did then. `data/README.md` says how each file was made.

use std::collections::BTreeSet;
use std::io::read_to_string;

use cityrp_cli::{input, json};
use cityrp_net::{Entity, Registry, Server};
use cityrp_store::{RecordId, Store};

use super::*;

fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/data/release").join(name)
}

fn printed(name: &str) -> String {
    read_to_string(input::open(&fixture("printed").join(name), false).unwrap()).unwrap()
}

fn desk_with(names: &[&str]) -> Desk {
    let desk = Desk::new();
    names.iter().for_each(|name| _ = desk.write(name, std::fs::read(fixture(name)).unwrap()));
    desk
}

#[test]
fn its_captures_print_the_same() {
    let desk = desk_with(&["managed.capture", "external.capture", "served.capture.gz"]);
    for (arguments, name) in [
        ("managed.capture", "managed.txt"),
        ("managed.capture --json", "managed.jsonl"),
        ("managed.capture --state", "managed.state.txt"),
        ("managed.capture --state --json", "managed.state.jsonl"),
        ("managed.capture --stats", "managed.stats.txt"),
        ("managed.capture --stats --json", "managed.stats.jsonl"),
        ("managed.capture --explain", "managed.explain.txt.gz"),
        ("managed.capture --explain --json", "managed.explain.jsonl.gz"),
        ("external.capture --json", "external.jsonl"),
        ("external.capture --state --json", "external.state.jsonl"),
        ("served.capture.gz --json", "served.jsonl.gz"),
        ("served.capture.gz --state --json", "served.state.jsonl"),
    ] {
        assert_eq!(desk.ok(&format!("decode {arguments}")), printed(name), "{name}");
    }
}

#[test]
fn its_captures_hold_every_codec_and_every_kind_of_message_to_a_client() {
    let distinct = |listing: &str, name: &str, key: &str| -> BTreeSet<String> {
        let messages = json_lines(&printed(listing));
        let fields = messages.iter().flat_map(|message| message["fields"].as_array().unwrap());
        fields.filter(|field| field["field"] == name).map(|field| field[key].to_string()).collect()
    };
    let explained = "managed.explain.jsonl.gz";
    assert_eq!(distinct(explained, "codec", "meaning"), (0..28).map(|id| id.to_string()).collect());
    let carried = distinct(explained, "var", "meaning");
    let schema = Registry::load(fixture("schema.toml")).unwrap().seal().unwrap();
    assert_eq!(carried, schema.vars().iter().map(|var| format!("{:?}", var.name())).collect());

    let messages = json_lines(&(printed("managed.jsonl") + &printed("served.jsonl.gz")));
    let kinds: BTreeSet<_> = messages.iter().map(|message| message["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["Batch", "Goodbye", "Manifest", "Resync", "Settled", "Update"].into());
}

#[test]
fn its_schema_and_trace_lead_to_the_same_state() {
    let desk = desk_with(&["schema.toml", "trace.jsonl"]);
    desk.ok("encode --schema schema.toml trace.jsonl --as 1 -o capture");
    assert_eq!(desk.ok("decode capture --state --json"), printed("managed.state.jsonl"));
}

#[test]
fn its_database_exports_the_same() {
    assert_eq!(desk_with(&["saved.db"]).ok("store export saved.db"), printed("export.jsonl"));
}

#[test]
fn its_database_loads_whole_and_keeps_what_was_set_aside() {
    let (desk, records) = (desk_with(&["saved.db"]), json_lines(&printed("export.jsonl")));
    let mut server = Server::new(Registry::load(fixture("schema.toml")).unwrap().seal().unwrap());
    let mut store = Store::open(desk.path("saved.db"), &mut server).unwrap();
    assert_eq!(records.len(), 4);
    for record in &records {
        let [namespace, key] = ["namespace", "key"].map(|part| record[part].as_str().unwrap());
        let target: Option<Entity> = match namespace {
            "globals" => None,
            "account" => Some(server.join().unwrap().into()),
            _ => Some(server.spawn().unwrap()),
        };
        store.bind(&mut server, target, RecordId::new(namespace, key)).unwrap();
        store.sync(&mut server).unwrap();
        // As text, so that the sign of zero counts.
        assert_eq!(Json::from(json::vars(&server, target)).to_string(), record["vars"].to_string());
    }
    drop(store);
    let contents = |records: &[Json]| -> Vec<_> {
        records.iter().map(|record| ["vars", "set_aside"].map(|part| record[part].clone())).collect()
    };
    assert_eq!(contents(&json_lines(&desk.ok("store export saved.db"))), contents(&records));
}
