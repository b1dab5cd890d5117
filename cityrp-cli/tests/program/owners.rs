//! Hidden entities, owners and requests, through `encode` and `decode`.

use serde_json::json;

use super::encode::ENCODE;
use super::*;

const SCHEMA: &str = r#"
var = [
    { name = "buy", codec = "bool", reply = "bool" },
    { name = "fuel", codec = "ubyte", send = "owner" },
    { name = "lights", codec = "bool", client_owned = true, debounce = 0.1 },
    { name = "loaves", codec = "ubyte" },
]
"#;

const TRACE: &str = r#"{"op":"join","slot":1,"userid":7}
{"op":"join","slot":2,"userid":8,"hidden":true}
{"op":"spawn","entity":200,"class":"stash","hidden":true}
{"op":"spawn","entity":201,"class":"car","hidden":false}
{"op":"set","entity":200,"vars":{"loaves":12}}
{"op":"set","entity":201,"vars":{"fuel":40}}
{"op":"show","slot":1,"entity":200,"shown":true}
{"op":"own","entity":201,"slot":1}
{"op":"tick","time":0.015}
"#;

fn desk(more: &[&str]) -> Desk {
    let desk = Desk::new();
    desk.write("schema", SCHEMA).write("trace", format!("{TRACE}{}", more.join("\n")));
    desk
}

fn entities(desk: &Desk, flags: &str) -> Json {
    desk.ok(&format!("{ENCODE} {flags}"));
    desk.json("decode capture --state --json")["entities"].take()
}

/// The messages of the last capture that have this `type`.
fn answers(desk: &Desk, kind: &str) -> Vec<Json> {
    json_lines(&desk.ok("decode capture --json")).into_iter().filter(|message| message["type"] == kind).collect()
}

#[test]
fn a_client_has_what_it_is_shown_and_the_vars_of_what_it_owns() {
    let desk = desk(&[]);
    for features in ["none", "ticks", "calls", "all"] {
        let seen_by = |slot| entities(&desk, &format!("--features {features} --as {slot}"));
        assert_eq!(seen_by(1), json!({ "1": {}, "200": { "loaves": 12 }, "201": { "fuel": 40 } }), "{features}");
        assert_eq!(seen_by(2), json!({ "1": {}, "2": {}, "201": {} }), "{features}");
    }
}

#[test]
fn only_a_client_with_features_is_told_of_hiding_ownership_and_ticks() {
    let desk = desk(&[r#"{"op":"show","slot":1,"entity":200,"shown":false}"#, r#"{"op":"own","entity":201}"#]);
    let ownership =
        || answers(&desk, "ownership").iter().map(|it| json!([it["entity"], it["owned"]])).collect::<Json>();

    assert_eq!(entities(&desk, "--as 1"), json!({ "1": {}, "201": {} }));
    let listing = desk.ok("decode capture");
    assert!(listing.contains("  despawn 200") && !listing.contains(", tick "), "{listing}");
    assert_eq!(ownership(), json!([]));

    assert_eq!(entities(&desk, "--features ticks,calls"), json!({ "1": {}, "201": {} }));
    let listing = desk.ok("decode capture");
    assert!(listing.contains("  hide 200") && listing.contains(", time 0.015"), "{listing}");
    assert_eq!(ownership(), json!([[201, true], [201, false]]));
    assert!(
        desk.ok("decode capture --stats").contains("Answer") && desk.ok("decode capture --explain").contains("Answer")
    );
}

#[test]
fn with_calls_a_claim_on_an_owned_entity_is_set_and_a_request_is_refused() {
    let desk = desk(&[r#"{"op":"claim","slot":1,"entity":201,"vars":{"lights":true,"buy":true}}"#]);
    assert_eq!(entities(&desk, "--features calls")["201"], json!({ "fuel": 40, "lights": true }));
    assert_eq!(answers(&desk, "accepted").len(), 1);
    let reasons: Json = answers(&desk, "refused").iter().map(|answer| answer["reason"].clone()).collect();
    assert_eq!(reasons, json!(["this server answers no requests"]));
    desk.fails(ENCODE, &["trace:10: ", "needs --features calls"]);
}

#[test]
fn a_bad_op_or_feature_is_named() {
    for (line, words) in [
        (r#"{"op":"show","slot":1,"entity":200}"#, "needs the key \"shown\""),
        (r#"{"op":"show","slot":3,"entity":200,"shown":true}"#, "no player in slot 3"),
        (r#"{"op":"show","slot":1,"entity":300,"shown":true}"#, "no entity 300"),
        (r#"{"op":"own","slot":1}"#, "needs the key \"entity\""),
        (r#"{"op":"own","entity":201,"slot":3}"#, "no player in slot 3"),
        (r#"{"op":"own","entity":2,"slot":1}"#, "player"),
        (r#"{"op":"despawn","entity":200,"hidden":true}"#, "another op"),
        (r#"{"op":"claim","slot":2,"entity":200,"vars":{"lights":true}}"#, "no entity 200"),
        (r#"{"op":"claim","slot":2,"entity":201,"vars":{"lights":true}}"#, "own"),
    ] {
        desk(&[line]).fails(&format!("{ENCODE} --features all"), &["trace:10: ", words]);
    }
    let (code, _, errors) = desk(&[]).run(&format!("{ENCODE} --features tocks"));
    assert!(code == Some(2) && errors.contains("\"tocks\" is not a feature"), "{errors}");
}
