//! The Rust implementation against `spec/vectors/patches.json`, and patches in the program.

use cityrp_cli::{decode::list, json};
use cityrp_net::wire::frame::{Fields, Span};
use cityrp_net::wire::{BitWriter, patch};
use cityrp_net::*;
use serde_json::json;

use super::encode::ENCODE;
use super::spec_features::client_under;
use super::spec_vectors::{bytes, codec, take_step, vectors};
use super::*;

fn bits(text: &Json) -> BitWriter<Vec<u8>> {
    let mut writer = BitWriter::growing();
    text.as_str().unwrap().chars().for_each(|bit| writer.write_bool(bit == '1').unwrap());
    writer
}

#[test]
fn patches() {
    for case in vectors("patches").1 {
        let (codec, old, patch, mut new) =
            (codec(&case), bits(&case["old"]), bits(&case["patch"]), BitWriter::growing());
        assert_eq!(case["codec"], codec.to_string());
        let (mut fields, span) =
            (Fields::new(&[], Layout::DEFAULT, None), Span { start: 0, end: patch.bit_len() as u32 });
        fields.reader = patch.as_bit_str().reader(Layout::DEFAULT);
        let read = patch::read(&codec, &mut fields, &mut |_, _| Ok(()));
        match read.and_then(|()| patch::apply(&codec, old.as_bit_str(), (patch.as_bytes(), span), &mut new)) {
            Ok(()) => {
                assert_eq!((json!(new.as_bit_str().to_string()), fields.reader.remaining()), (case["new"].clone(), 0))
            }
            Err(error) => assert_eq!(case["fault"], error.fault().name(), "{case}"),
        }
    }
}

#[test]
fn connections() {
    let file = vectors("patches").0;
    for case in file["connections"].as_array().unwrap() {
        let mut client = client_under(&file, &case["manifest"]);
        for step in case["steps"].as_array().unwrap() {
            let before = json::state(&client);
            if step["fault"].is_null() {
                take_step(&mut client, step);
            } else {
                let Err(PeerError::Malformed { error, .. }) = client.receive(&bytes(&step["receive"])) else {
                    panic!("{step}")
                };
                assert_eq!(step["fault"], error.fault().name(), "{}", case["name"]);
            }
            assert_eq!(&json::state(&client), step.get("state").unwrap_or(&before), "{}", case["name"]);
            if let Some(means) = step.get("means") {
                assert_eq!(&json!(list::to_client(client.schema(), &bytes(&step["receive"])).unwrap()), means);
            }
        }
    }
}

#[test]
fn decode_lists_a_patch_explains_each_bit_and_charges_it_to_its_var() {
    let log = |lines: std::ops::Range<u32>| {
        let lines: Vec<String> = lines.map(|line| format!("line {line}")).collect();
        format!("{}\n{}\n", json!({ "op": "set", "vars": { "log": lines } }), json!({ "op": "tick", "time": 1 }))
    };
    let desk = Desk::new();
    desk.write(
        "schema",
        r#"var = [{ name = "log", scope = "global", codec = { kind = "list", max = 9, of = "string" } }]"#,
    );
    let join = json!({ "op": "join", "slot": 1, "userid": 1 });
    let charged = [log(0..9), log(0..9) + &log(1..10)].map(|ops| {
        desk.write("trace", format!("{join}\n{}\n{ops}", json!({ "op": "tick", "time": 0 })));
        desk.ok(&format!("{ENCODE} --features patches"));
        desk.json("decode capture --stats --json")["vars"]["log"]["bytes"].as_u64().unwrap()
    });
    // The line with its NUL, and 18 bits of ops.
    assert_eq!(charged[1] - charged[0], 9);
    let listed = "  patch globals log\n    remove [0], count 1\n    insert [8] = \"line 9\"\n";
    assert!(desk.ok("decode capture").ends_with(listed));

    let explained = json_lines(&desk.ok("decode capture --explain --json")).pop().unwrap();
    let fields = explained["fields"].as_array().unwrap();
    let bits: u64 = fields.iter().map(|field| field["width"].as_u64().unwrap()).sum();
    assert_eq!((&explained["kind"], bits), (&json!("Patch"), 8 * explained["bytes"].as_u64().unwrap()));
    assert!(fields.iter().any(|field| field["field"] == "new value" && field["meaning"] == "line 9"));
}
