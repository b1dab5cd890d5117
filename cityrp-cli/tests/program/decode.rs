use std::io::Read;

use super::encode::{ENCODE, TRACE, desk};
use super::*;

#[test]
fn the_listing_and_the_statistics_account_for_every_message() {
    let desk = desk();
    let (messages, stats) = (json_lines(&desk.ok("decode capture --json")), desk.json("decode capture --stats --json"));
    let bytes = |kind: Option<&str>| -> u64 {
        messages
            .iter()
            .filter(|m| kind.is_none_or(|kind| m["kind"] == kind))
            .map(|m| m["bytes"].as_u64().unwrap())
            .sum()
    };
    assert_eq!(
        [&stats["messages"], &stats["bytes"], &stats["manifest_bytes"]],
        [messages.len() as u64, bytes(None), bytes(Some("Manifest"))]
    );
    assert_eq!(desk.read("capture").len() as u64, 8 + 2 * messages.len() as u64 + bytes(None));
    assert_eq!(stats["vars"]["chat"], serde_json::json!({ "count": 1, "bytes": 6 }));

    let listing = desk.ok("decode capture");
    assert!(
        ["spawn 200, class \"safe\"", "  emit 1\n    chat = \"hello\"", "var \"typing\""]
            .iter()
            .all(|line| listing.contains(line)),
        "{listing}"
    );
    assert!(!desk.ok("decode capture --stats").contains('█'));
}

#[test]
fn a_players_text_never_drives_the_terminal() {
    let desk = desk();
    for flags in ["", " --json", " --state", " --state --json", " --explain"] {
        let out = desk.ok(&format!("decode capture{flags}"));
        assert!(out.contains(r"\u001b[2J\u009b") && !out.contains(|c: char| c.is_control() && c != '\n'), "{flags}");
    }
}

#[test]
fn explain_covers_every_bit_and_shows_what_was_read_before_a_fault() {
    let desk = desk();
    for message in json_lines(&desk.ok("decode capture --explain --json")) {
        let end = message["fields"].as_array().unwrap().iter().fold(0, |offset, field| {
            assert!(field["offset"] == offset && field["width"] == field["bits"].as_str().unwrap().len(), "{field}");
            offset + field["width"].as_u64().unwrap()
        });
        assert_eq!(message["bytes"].as_u64().unwrap() * 8, end);
    }
    // A Batch that sets `any` to the spare tag 31.
    desk.write("capture", [desk.read("capture"), vec![3, 0, 0xd7, 0xe6, 0x03]].concat());
    let out = desk.fails("decode capture --explain", &["capture: message ", "tag is unknown at bit 13", "\"any\""]);
    assert!(out.ends_with("var: \"any\"\n"), "{out}");
}

#[test]
fn a_file_that_is_not_a_whole_capture_is_refused() {
    let desk = desk();
    let whole = desk.read("capture");
    const GOODBYE: [u8; 5] = [3, 0, 0x49, 0, 0];
    desk.write("turned-away", [&whole[..8], &GOODBYE].concat()).ok("decode turned-away");
    for (content, words) in [
        (&b"{\"op\":\"tick\"}"[..], "not a capture"),
        (b"", "too short"),
        (b"CITYRPC\x03", "version 3"),
        (b"CITYRPC\x02\0\0\0", "ended early"),
        (b"CITYRPC\x02\x03\0\0\0\0\0\0\0\0\0\0", "its lane, 3, is unknown"),
        (b"CITYRPC\x02\x01\x09\0\0\0\0\0\0\0\0\0\x01\x08\0\0\0\0\0\0\0\0\0", "message 2: its time goes back"),
        (&whole[..8], "before the end of its manifest"),
        (&whole[..whole.len() - 1], "ended early"),
        (&[&whole[..], &[0, 0]].concat(), "ended early"),
        (&[&whole[..], &[0xfe, 0xff], &[7; 65_534]].concat(), "exceeds its limit"),
        (&[&whole[..8], &GOODBYE, &GOODBYE].concat(), "message 2: "),
    ] {
        assert_eq!(desk.write("bad", content).fails("decode bad --state", &["bad: ", words]), "");
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let desk = desk();
    let ticks =
        (1..3000).map(|n| format!("{{\"op\":\"set\",\"vars\":{{\"any\":{n}}}}}\n{{\"op\":\"tick\",\"time\":{n}}}\n"));
    desk.write("trace", TRACE.to_string() + &ticks.collect::<String>()).ok(ENCODE);
    let mut child =
        desk.command("decode capture --explain").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
