//! A real match. It is someone else's data, so it is not in the repository.

use std::collections::BTreeMap;
use std::io::BufRead;

use cityrp_cli::input::{self, Lines};
use cityrp_net::Descriptor;
use serde_json::Map;

use super::*;

/// What the Source engine spent on the same entity updates.
const ENGINE_BYTES: u64 = 1_418_011;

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

#[test]
#[ignore = "needs CITYRP_TRACES"]
fn the_client_equals_the_server_after_every_tick_in_fewer_bytes_than_the_engine_sent() {
    let (folder, desk) = (path_from("CITYRP_TRACES"), Desk::new());
    let trace = || input::open(&folder.join("hl2dm.jsonl.gz"), false).unwrap();
    let (registry, schema) = input::load_schema(&folder.join("hl2dm.toml")).unwrap();
    let (mut capture, mut ticks) = (Vec::new(), 0);
    cityrp_cli::encode::record(registry, Lines::new("hl2dm", trace()), None, &mut capture, |harness| {
        assert!(harness.is_mirror(harness.server.player(1).unwrap()), "tick {ticks}");
        ticks += 1;
    })
    .unwrap();
    assert_eq!(ticks, 15_010);

    let stats = desk.write("match", capture).json("decode match --stats --json");
    let bytes = stats["bytes"].as_u64().unwrap() - stats["manifest_bytes"].as_u64().unwrap();
    assert!(100 * bytes <= 95 * ENGINE_BYTES, "{bytes} bytes");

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
}
