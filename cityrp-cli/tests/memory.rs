//! `decode` prints far more than it reads, and must not hold what it prints.

use std::io::{self, Write};

use cityrp_cli::capture::CaptureWriter;
use cityrp_cli::decode::{Report, write_report};
use cityrp_cli::encode::record;
use cityrp_cli::input::Lines;
use cityrp_net::harness::Harness;
use cityrp_net::{Descriptor, Registry, ServerEvent, Value};
use serde_json::{Value as Json, json};

const REPORTS: [Report; 4] = [Report::List, Report::State, Report::Stats { bars: false }, Report::Explain];

/// One player sees `entities` spawn, each with `vars`.
fn capture(registry: Registry, entities: u32, vars: Json) -> Vec<u8> {
    let mut trace = vec![json!({ "op": "join", "slot": 1, "userid": 1 }), json!({ "op": "tick", "time": 0.1 })];
    for entity in 200..200 + entities {
        trace.push(json!({ "op": "spawn", "entity": entity }));
        trace.push(json!({ "op": "set", "entity": entity, "vars": vars }));
    }
    let (trace, mut capture) = (trace.iter().map(Json::to_string).collect::<Vec<_>>().join("\n"), Vec::new());
    record(registry, Lines::new("trace", trace.as_bytes()), None, &mut capture, |_| {}).unwrap();
    capture
}

struct Counter(u64);

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Checks what each report holds at its peak, and returns the most bytes that one printed.
#[track_caller]
fn assert_peaks_below(most_bytes: u64, capture: &[u8], reports: &[Report]) -> u64 {
    let mut most_printed = 0;
    for (&report, as_json) in reports.iter().flat_map(|report| [(report, false), (report, true)]) {
        let mut printed = Counter(0);
        let peak =
            allocation_counter::measure(|| write_report(capture, report, as_json, &mut printed).unwrap()).bytes_max;
        assert!(peak < most_bytes, "{report:?}, JSON {as_json}: {peak} bytes");
        most_printed = most_printed.max(printed.0);
    }
    most_printed
}

fn walls(name: &str, len: u32) -> (Registry, Json) {
    let mut registry = Registry::new();
    registry.var("walls").codec(Descriptor::array(Descriptor::structure([(name, Descriptor::Bool)]), len));
    (registry, json!({ "walls": vec![json!({ name: true }); len as usize] }))
}

#[test]
fn many_values_in_one_message_are_held_one_at_a_time() {
    let (registry, vars) = walls(&"w".repeat(100), 200);
    assert!(assert_peaks_below(300_000, &capture(registry, 60, vars), &REPORTS) > 1_000_000);
}

#[test]
fn one_value_is_printed_part_by_part() {
    let (registry, vars) = walls(&"w".repeat(255), 5000);
    assert!(assert_peaks_below(100_000, &capture(registry, 1, vars), &REPORTS) > 1_000_000);
}

#[test]
fn many_steps_and_a_long_manifest_cost_little_beyond_the_client() {
    let mut registry = Registry::new();
    (0..2000).for_each(|id| _ = registry.var(&format!("v{id}")).codec(Descriptor::Bool));
    assert_peaks_below(3_000_000, &capture(registry, 5000, json!({ "v7": true })), &REPORTS);
}

#[test]
fn a_reply_is_printed_part_by_part() {
    let (name, mut registry) = ("w".repeat(255), Registry::new());
    let walls = Descriptor::array(Descriptor::structure([(name.as_str(), Descriptor::Bool)]), 5000);
    registry.var("survey").codec(Descriptor::Bool).request(walls);
    let mut harness = Harness::new(registry).unwrap();
    harness.record(true);
    let player = harness.join().unwrap();
    harness.settle().unwrap();
    let client = harness.client_mut(player);
    client.request(client.me().unwrap(), "survey", Value::from(true)).unwrap();
    harness.settle().unwrap();
    while let Some(event) = harness.server.poll_event() {
        if let ServerEvent::Request(request) = event {
            let reply: Value = serde_json::from_value(json!(vec![json!({ &name: true }); 5000])).unwrap();
            harness.server.reply(&request, "survey", reply).unwrap();
        }
    }
    harness.settle().unwrap();
    let mut capture = Vec::new();
    let mut writer = CaptureWriter::new(&mut capture).unwrap();
    harness.take_received(player).iter().for_each(|message| writer.write(message).unwrap());
    assert!(assert_peaks_below(100_000, &capture, &[Report::List]) > 1_000_000);
}
