//! The feature `compact` in the program, on a game that is made up here.

use serde_json::json;

use super::links::encode;
use super::*;

const SCHEMA: &str = r#"
var = [
    { name = "health", codec = { kind = "uinteger", bits = 7 } },
    { name = "name", codec = "string" },
    { name = "position", codec = { kind = "array", len = 2, of = { kind = "integer", bits = 20 } } },
    { name = "speed", codec = "float" },
]
"#;
const LOSSY: &str = "--latency 50 --loss 0.05";

/// Ten seconds of twelve cars that swing about their homes, rest now and then, and are hurt at random.
fn desk(is_unreliable: bool) -> Desk {
    let mut ops = vec![json!({ "op": "join", "slot": 1, "userid": 1 })];
    let mut cars: Vec<_> = (200..212).map(|entity| (entity, [entity * 300, 0], [0, entity * 7])).collect();
    ops.extend(cars.iter().map(|(entity, ..)| json!({ "op": "spawn", "entity": entity })));
    for tick in 1..=200 {
        for (entity, position, velocity) in cars.iter_mut().filter(|(entity, ..)| (tick + 9 * entity) % 100 < 80) {
            for axis in 0..2 {
                velocity[axis] -= position[axis] / 400;
                position[axis] += velocity[axis];
            }
            let (mut vars, luck) = (json!({ "position": position, "speed": velocity[0] }), tick * *entity * 7919 % 101);
            match luck {
                0 => vars["name"] = format!("car {tick}").into(),
                1..10 => vars["health"] = (100 - 3 * luck).into(),
                _ => {}
            }
            ops.push(json!({ "op": "set", "entity": entity, "vars": vars }));
        }
        ops.push(json!({ "op": "tick", "time": f64::from(tick) / 20.0 }));
    }
    let desk = Desk::new();
    desk.write("schema", SCHEMA.replace("{ name", &format!("{{ unreliable = {is_unreliable}, name")));
    desk.write("trace", ops.iter().map(|op| format!("{op}\n")).collect::<String>());
    desk
}

/// All that the server sent but the manifest, by what `decode --stats --json` says.
pub fn sent_bytes(stats: &Json) -> u64 {
    stats.get("sent_bytes").unwrap_or(&stats["bytes"]).as_u64().unwrap() - stats["manifest_bytes"].as_u64().unwrap()
}

#[test]
fn the_bytes_of_a_game_do_not_grow_on_either_lane() {
    let games = [(false, "none".into()), (false, "all".into()), (true, "all".into()), (true, format!("all {LOSSY}"))];
    let results = games.map(|(is_unreliable, flags): (_, String)| {
        let desk = desk(is_unreliable);
        encode(&desk, &format!("--features {flags}"));
        (sent_bytes(&desk.json("decode capture --stats --json")), desk.json("decode capture --state --json"))
    });
    assert!(results.iter().all(|(_, state)| *state == results[0].1));
    let bytes = results.map(|(bytes, _)| bytes);
    assert!(bytes.iter().zip([22_102, 9_477, 11_072, 13_249]).all(|(&bytes, most)| bytes <= most), "{bytes:?}");
}

#[test]
fn decode_explains_each_bit_and_charges_each_difference_and_code_to_its_var() {
    for (is_unreliable, flags) in [(false, "--features all".into()), (true, format!("--features all {LOSSY}"))] {
        let (desk, mut bits, mut codebook_bytes) = (desk(is_unreliable), 0, 0);
        encode(&desk, &flags);
        for message in json_lines(&desk.ok("decode capture --explain --json")) {
            let (mut end, mut differences, mut is_its_code, mut is_its_value) = (0, 0, false, false);
            let mut charged = 0;
            let fields = message["fields"].as_array().unwrap();
            for field in fields {
                let (width, meaning) = (field["width"].as_u64().unwrap(), &field["meaning"]);
                assert_eq!(field["offset"], std::mem::replace(&mut end, field["offset"].as_u64().unwrap() + width));
                match field["field"].as_str().unwrap() {
                    "code for" | "end of list" => {
                        is_its_code = meaning.as_str().is_some_and(|it| it.starts_with("position"))
                    }
                    "difference" => differences += width,
                    "becomes" if meaning["var"] == "position" => charged += std::mem::take(&mut differences),
                    "becomes" => differences = 0,
                    "value" => is_its_value = meaning.is_array(),
                    _ => {}
                }
                charged += if is_its_code || std::mem::take(&mut is_its_value) { width } else { 0 };
            }
            assert_eq!(end, 8 * message["bytes"].as_u64().unwrap(), "{message}");
            bits += if message["kind"].as_str().unwrap().ends_with("(lost)") { 0 } else { charged };
            codebook_bytes += if fields.iter().any(|field| field["field"] == "code for") { end / 8 } else { 0 };
        }
        let stats = desk.json("decode capture --stats --json");
        assert_eq!([&stats["vars"]["position"]["bytes"], &stats["codebook_bytes"]], [bits.div_ceil(8), codebook_bytes]);
        // A listing has the values that differences lead to.
        let last = &desk.json("decode capture --state --json")["entities"]["200"]["position"];
        assert!(desk.ok("decode capture").contains(&format!("position = {last}")));
    }
}
