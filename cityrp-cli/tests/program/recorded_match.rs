//! A real match. It is someone else's data, so it is not in the repository.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::time::Duration;

use cityrp_cli::encode::{Recorded, record_client};
use cityrp_cli::input::{self, Lines};
use cityrp_net::{Descriptor, Features};
use serde_json::Map;

use super::compact::sent_bytes;
use super::*;

/// What the Source engine spent on the same entity updates.
const ENGINE_BYTES: u64 = 1_418_011;
/// What `docs/performance.md` states. A change that saves bytes lowers both.
const COMPACT_BYTES: u64 = 607_735;
const DATAGRAM_BYTES: u64 = 820_232;

/// The trace's last values, worked out from its JSON alone.
fn final_state(trace: impl BufRead) -> BTreeMap<String, Map<String, Json>> {
    let mut entities = BTreeMap::new();
    for line in trace.lines() {
        let op: Json = serde_json::from_str(&line.unwrap()).unwrap();
        let index = op.get("entity").unwrap_or(&op["slot"]).to_string();
        match op["op"].as_str().unwrap() {
            "spawn" | "join" => drop(entities.insert(index, Map::new())),
            "despawn" | "leave" => drop(entities.remove(&index)),
            "set" => entities.get_mut(&index).unwrap().extend(op["vars"].as_object().unwrap().clone()),
            _ => {}
        }
    }
    entities
}

fn is_close(codec: &Descriptor, read: &Json, set: &Json) -> bool {
    let each = |codec: &Descriptor| {
        let (read, set) = (read.as_array().unwrap(), set.as_array().unwrap());
        read.len() == set.len() && read.iter().zip(set).all(|(read, set)| is_close(codec, read, set))
    };
    match codec {
        Descriptor::Quantized { min, max, bits } => {
            (read.as_f64().unwrap() - set.as_f64().unwrap()).abs()
                <= (max - min) / (2f64.powi(*bits as i32) - 1.0) / 2.0
        }
        Descriptor::Float => read.as_f64().unwrap() == f64::from(set.as_f64().unwrap() as f32),
        Descriptor::Vector => each(&Descriptor::Float),
        Descriptor::Array { of, .. } | Descriptor::List { of, .. } => each(of),
        _ => read == set,
    }
}

/// Plays the match, checks what its client is left with, and gives the bytes that the server sent but for the manifest.
fn play(recorded: Recorded, is_unreliable: bool) -> u64 {
    let (folder, desk) = (path_from("CITYRP_TRACES"), Desk::new());
    let trace = || input::open(&folder.join("hl2dm.jsonl.gz"), false).unwrap();
    let text = std::fs::read_to_string(folder.join("hl2dm.toml")).unwrap();
    desk.write("schema", text.replace("[[var]]", &format!("[[var]]\nunreliable = {is_unreliable}")));
    let (registry, schema) = input::load_schema(&desk.path("schema")).unwrap();
    let (mut capture, mut ticks) = (Vec::new(), 0);
    record_client(registry, Lines::new("hl2dm", trace()), &recorded, &mut capture, |harness| {
        assert!(is_unreliable || harness.is_mirror(harness.server.player(1).unwrap()), "tick {ticks}");
        ticks += 1;
    })
    .unwrap();
    assert_eq!(ticks, 15_010);
    desk.write("match", capture);

    let (state, expected) = (desk.json("decode match --state --json"), final_state(trace()));
    assert_eq!(state["entities"].as_object().unwrap().len(), expected.len());
    for (index, vars) in expected {
        let read = state["entities"][&index].as_object().unwrap();
        assert_eq!(read.len(), vars.len());
        for (name, set) in &vars {
            assert!(
                is_close(schema.var(name).unwrap().codec(), &read[name], set),
                "{index} {name}: {} for {set}",
                read[name]
            );
        }
    }
    sent_bytes(&desk.json("decode match --stats --json"))
}

#[test]
#[ignore = "needs CITYRP_TRACES"]
fn the_client_equals_the_server_after_every_tick_in_fewer_bytes_than_the_engine_sent() {
    let bytes = play(Recorded::default(), false);
    assert!(100 * bytes <= 95 * ENGINE_BYTES, "{bytes} bytes");
}

#[test]
#[ignore = "needs CITYRP_TRACES"]
fn with_every_feature_the_bytes_do_not_grow() {
    let bytes = play(Recorded { features: Features::ALL, ..Recorded::default() }, false);
    assert!(bytes <= COMPACT_BYTES && 100 * bytes <= 45 * ENGINE_BYTES, "{bytes} bytes");
}

#[test]
#[ignore = "needs CITYRP_TRACES"]
fn with_every_var_unreliable_on_a_lossy_link_the_bytes_do_not_grow() {
    let mut recorded = Recorded { features: Features::ALL, ..Recorded::default() };
    (recorded.link.latency, recorded.link.loss) = (Some(Duration::from_millis(50)), Some(0.05));
    let bytes = play(recorded, true);
    assert!(bytes <= DATAGRAM_BYTES && 100 * bytes <= 65 * ENGINE_BYTES, "{bytes} bytes");
}
