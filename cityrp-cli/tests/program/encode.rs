use serde_json::json;

use super::*;

pub const SCHEMA: &str = r#"
var = [
    { name = "any", scope = "global" },
    { name = "chat", scope = "player", codec = "string", no_sync = true },
    { name = "code", codec = "ushort", send = "filter" },
    { name = "id", codec = "uint64" },
    { name = "locked", codec = "bool", send = "pvs" },
    { name = "money", scope = "local_player", codec = "uint" },
    { name = "name", codec = "string" },
    { name = "spot", codec = "vector" },
    { name = "typing", scope = "player", codec = "bool", client_owned = true, debounce = 60 },
]
"#;

pub const TRACE: &str = r#"{"op":"join","slot":1,"userid":7}
{"op":"join","slot":2,"userid":8}
{"op":"spawn","entity":200,"class":"safe"}
{"op":"set","vars":{"any":{"list":[1,2.5,"x"],"at":{"$vector":[1,2,3]}}}}
{"op":"set","entity":200,"vars":{"code":4711,"id":"18446744073709551615","locked":true,"name":"\u001b[2J\u009b","spot":[1,0.5,-3]}}
{"op":"set","entity":1,"vars":{"money":5,"chat":"hello","name":"gone"}}
{"op":"audience","entity":200,"var":"code","slots":[2]}
{"op":"claim","slot":1,"vars":{"typing":false}}
{"op":"tick","time":0.015}
{"op":"sight","slot":2,"entity":200,"visible":false}
{"op":"set","entity":200,"vars":{"locked":false}}
{"op":"set","entity":1,"vars":{"name":null}}
{"op":"claim","slot":1,"vars":{"typing":true}}
"#;

pub const ENCODE: &str = "encode --schema schema trace -o capture";

pub fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("schema", SCHEMA).write("trace", TRACE).ok(ENCODE);
    desk
}

#[test]
fn each_client_gets_its_own_view_once_nothing_is_pending() {
    let desk = desk();
    let mut expected = json!({
        "globals": { "any": { "at": { "$vector": [1.0, 2.0, 3.0] }, "list": [1, 2.5, "x"] } },
        "entities": {
            "1": { "money": 5, "typing": true },
            "2": {},
            "200": { "id": "18446744073709551615", "locked": false, "name": "\u{1b}[2J\u{9b}", "spot": [1.0, 0.5, -3.0] },
        },
    });
    assert_eq!(desk.json("decode capture --state --json"), expected);

    desk.ok(&format!("{ENCODE} --as 2"));
    expected["entities"]["1"] = json!({ "typing": true });
    (expected["entities"]["200"]["code"], expected["entities"]["200"]["locked"]) = (4711.into(), true.into());
    assert_eq!(desk.json("decode capture --state --json"), expected);
    desk.fails(&format!("{ENCODE} --as 3"), &["nobody joins slot 3"]);
}

#[test]
fn files_as_people_save_them_give_the_same_capture() {
    let desk = desk();
    let expected = desk.read("capture");
    let messy = |text: &str| format!("\u{feff}{}", text.trim().replace('\n', "\r\n \r\n"));
    desk.write("schema", messy(SCHEMA)).write("stdin", messy(TRACE)).ok("encode --schema schema - -o capture");
    assert_eq!(desk.read("capture"), expected);
}

#[test]
fn a_bad_line_names_its_file_line_var_and_cause_and_the_old_output_stays() {
    let desk = desk();
    let before = desk.read("capture");
    for (line, words) in [
        (r#"{"op":"set","entity":200,"vars":{"code":65536}}"#, &["\"code\"", "out of range", "uinteger(16)"][..]),
        (r#"{"op":"set","entity":200,"vars":{"cdoe":1}}"#, &["\"cdoe\"", "no such var"]),
        (r#"{"op":"set","entity":200,"vars":{"money":1}}"#, &["\"money\"", "local_player"]),
        (r#"{"op":"set","entity":200,"vars":{"code":1,"code":2}}"#, &["\"code\"", "twice"]),
        (r#"{"op":"set","vars":{"any":{"$vecotr":[]}}}"#, &["\"any\"", "not a tag"]),
        (r#"{"op":"set","entity":201,"vars":{}}"#, &["no entity 201"]),
        (r#"{"op":"set","slot":1,"vars":{}}"#, &["another op"]),
        (r#"{"op":"claim","slot":1,"vars":{"money":9}}"#, &["\"money\"", "does not let clients"]),
        (r#"{"op":"spawn","entity":200}"#, &["taken"]),
        (r#"{"op":"spawn","entity":5}"#, &["player's slot"]),
        (r#"{"op":"join","slot":3}"#, &["userid"]),
        (r#"{"op":"tick","time":0.01}"#, &["goes back"]),
        (r#"{"op":"tick","time":-1}"#, &["out of range"]),
        (r#"{"op":"tock"}"#, &["unknown op"]),
        (r#"{"op":"tick","time":1"#, &["column"]),
    ] {
        desk.write("trace", format!("{TRACE}{line}\n")).fails(ENCODE, &[&["trace:14: "], words].concat());
    }
    desk.write("trace", [TRACE.as_bytes(), b"\xff"].concat()).fails(ENCODE, &["trace:14: ", "UTF-8"]);
    assert_eq!((desk.read("capture"), std::fs::read_dir(desk.path("")).unwrap().count()), (before, 3));
}

#[test]
fn no_input_is_replaced_under_any_of_its_names() {
    let desk = desk();
    desk.write("top", "include = ['schema']").write("stdin", TRACE);
    std::fs::hard_link(desk.path("trace"), desk.path("twin")).unwrap();
    let refuses = |arguments: &str, words| desk.fails(&format!("encode --schema top {arguments}"), &[words]);
    for arguments in ["trace -o trace", "trace -o ./trace", "trace -o twin", "- -o stdin"] {
        refuses(arguments, "it is the trace");
    }
    for arguments in ["trace -o top", "trace -o schema"] {
        refuses(arguments, "it is a file of the schema");
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("trace", desk.path("link")).unwrap();
        refuses("trace -o link", "it is the trace");
        refuses("link -o trace", "it is the trace");
    }
    assert_eq!(["trace", "stdin", "schema"].map(|name| desk.read(name)), [TRACE, TRACE, SCHEMA].map(str::as_bytes));
}
