use serde_json::json;

use super::*;

fn check_engine_vectors(text: &str) -> usize {
    let (desk, mut vectors) = (Desk::new(), json_lines(text));
    let packed = json_lines(&desk.write("stdin", text).ok("pack"));
    let expected: Vec<_> =
        vectors.iter().map(|line| json!({ "bit_len": line["bit_len"], "hex": line["hex"] })).collect();
    assert_eq!(packed, expected);

    let mut shapes = String::new();
    for line in &mut vectors {
        let mut ops = Vec::new();
        for op in line["ops"].as_array_mut().unwrap().iter_mut().map(|op| op.as_object_mut().unwrap()) {
            if op["op"] == "data" {
                op.insert("len".into(), (op["hex"].as_str().unwrap().len() / 2).into());
            }
            op.remove("read").map(|read| op.insert("bits_hex".into(), read));
            ops.push(json!({ "op": op["op"], "bits": op.get("bits"), "len": op.get("len") }));
        }
        shapes += &format!("{}\n", json!({ "hex": line["hex"], "ops": ops }));
    }
    let unpacked = json_lines(&desk.write("stdin", shapes).ok("pack --decode"));
    assert_eq!(unpacked, vectors.iter().map(|line| json!({ "ops": line["ops"] })).collect::<Vec<_>>());
    vectors.len()
}

#[test]
fn a_sample_of_the_engines_vectors_matches_written_and_read() {
    assert_eq!(check_engine_vectors(include_str!("../data/engine-sample.jsonl")), 80);
}

#[test]
#[ignore = "needs CITYRP_ENGINE_VECTORS"]
fn all_of_the_engines_vectors_match_written_and_read() {
    assert_eq!(check_engine_vectors(&std::fs::read_to_string(path_from("CITYRP_ENGINE_VECTORS")).unwrap()), 400);
}

#[test]
fn a_bad_line_is_named_with_its_cause() {
    let desk = Desk::new();
    desk.write("stdin", "\n{\"ops\":[{\"op\":\"bit\",\"value\":1},{\"op\":\"uint\",\"bits\":4,\"value\":17}]}");
    desk.fails("pack", &["stdin:2", "op 2", "out of range"]);
    desk.write("stdin", r#"{"hex":"0100","ops":[{"op":"bit"}]}"#).fails("pack --decode", &["trailing data at bit 1"]);
    desk.write("stdin", r#"{"hex":"01","ops":[{"op":"data","len":99999999999}]}"#)
        .fails("pack --decode", &["ended early"]);
}
