//! `encode` on a link, and the captures with times that it writes.

use cityrp_cli::capture::CaptureReader;
use cityrp_net::harness::Delivery;
use serde_json::json;

use super::*;

pub const SCHEMA: &str = r#"
var = [
    { name = "name", codec = "string" },
    { name = "typing", scope = "player", codec = "bool", client_owned = true, debounce = 0.1 },
    { name = "x", codec = "ushort", unreliable = true, smooth = true, priority = 2 },
]
"#;
pub const TICKS: u32 = 200;
pub const BAD_LINK: &str = "--features ticks,datagrams --latency 50 --jitter 10 --loss 0.2";

/// Two entities whose `x` is the number of the tick. Ticks are 20 ms apart.
pub fn trace() -> String {
    let mut ops = vec![
        json!({ "op": "join", "slot": 1, "userid": 7 }),
        json!({ "op": "claim", "slot": 1, "vars": { "typing": true } }),
        json!({ "op": "spawn", "entity": 200 }),
        json!({ "op": "spawn", "entity": 201 }),
        json!({ "op": "set", "entity": 200, "vars": { "name": "van" } }),
    ];
    for tick in 1..=TICKS {
        ops.extend([200, 201].map(|entity| json!({ "op": "set", "entity": entity, "vars": { "x": tick } })));
        ops.push(json!({ "op": "tick", "time": f64::from(tick) / 50.0 }));
    }
    ops.iter().map(|op| format!("{op}\n")).collect()
}

pub fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("schema", SCHEMA).write("trace", trace());
    desk
}

/// Gives the capture, and what `encode` says of it.
pub fn encode(desk: &Desk, flags: &str) -> (Vec<u8>, String) {
    let (code, out, errors) = desk.run(format!("{} {flags}", encode::ENCODE).trim_end());
    assert_eq!((code, out.as_str()), (Some(0), ""), "{flags}: {errors}");
    (desk.read("capture"), errors)
}

/// Each record's delivery, milliseconds and length.
fn records(capture: &[u8]) -> Vec<(Delivery, f64, usize)> {
    let mut capture = CaptureReader::new(capture).unwrap();
    let mut next = || {
        capture
            .read_record()
            .unwrap()
            .map(|it| (it.delivery, it.time.unwrap().as_micros() as f64 / 1e3, it.bytes.len()))
    };
    std::iter::from_fn(&mut next).collect()
}

#[test]
fn every_link_ends_in_the_same_state() {
    let desk = desk();
    let entities = json!({ "1": { "typing": true }, "200": { "name": "van", "x": TICKS }, "201": { "x": TICKS } });
    let worst = "--features all --latency 200 --jitter 300 --loss 0.6";
    for flags in ["", "--features all", "--latency 50 --loss 0.2", "--features ticks --jitter 90", BAD_LINK, worst] {
        let (capture, _) = encode(&desk, flags);
        assert_eq!(capture[7], if flags.contains("--features") { 2 } else { 1 }, "{flags}");
        assert_eq!(desk.json("decode capture --state --json")["entities"], entities, "{flags}");
    }
}

#[test]
fn all_follows_from_the_seed() {
    let desk = desk();
    let [first, again, other] = [1, 1, 2].map(|seed| encode(&desk, &format!("{BAD_LINK} --seed {seed}")));
    assert!(first == again && first.0 != other.0);
}

#[test]
fn datagrams_take_the_latency_and_jitter_and_the_lost_ones_are_reported() {
    let (capture, report) = encode(&desk(), BAD_LINK);
    let records = records(&capture);
    let of = |delivery| records.iter().filter(move |record| record.0 == delivery);
    // The server ticks at other times once the trace has ended.
    let jitters: Vec<_> = of(Delivery::Datagram).filter(|it| it.1 < 4e3).map(|it| (it.1 - 50.0) % 20.0).collect();
    assert!(jitters.iter().all(|&jitter| jitter <= 10.0) && jitters.iter().any(|&jitter| jitter > 8.0), "{jitters:?}");

    let [messages, arrived, lost] = [Delivery::Reliable, Delivery::Datagram, Delivery::Lost]
        .map(|delivery| (of(delivery).map(|record| record.2).sum::<usize>(), of(delivery).count()));
    assert!((10..30).contains(&(100 * lost.1 / (lost.1 + arrived.1))), "{lost:?} of {arrived:?}");
    let sent =
        format!("the server sent {} bytes: {} in {} messages", messages.0 + arrived.0 + lost.0, messages.0, messages.1);
    assert!(report.starts_with(&sent) && report.ends_with(&format!("{} in {} that were lost\n", lost.0, lost.1)));
}

#[test]
fn a_player_that_leaves_still_gets_what_was_in_flight() {
    let desk = desk();
    desk.write("trace", trace() + r#"{"op":"leave","slot":1}"#);
    encode(&desk, "--features all --latency 100");
    assert_eq!(desk.json("decode capture --state --json")["entities"]["201"]["x"], TICKS);

    desk.write("trace", "{\"op\":\"join\",\"slot\":1,\"userid\":7}\n{\"op\":\"leave\",\"slot\":1}");
    desk.fails(&format!("{} --latency 100", encode::ENCODE), &["leaves before the server hears"]);
}

#[test]
fn a_link_that_cannot_be_is_refused() {
    let desk = desk();
    for (flag, words) in [
        ("--loss 1", "below 1"),
        ("--loss 5", "0.05 is for 5%"),
        ("--loss nan", "below 1"),
        ("--latency -1", "milliseconds from 0"),
        ("--jitter inf", "milliseconds from 0"),
        ("--seed -1", "--seed"),
    ] {
        let (code, _, errors) = desk.run(&format!("{} {flag}", encode::ENCODE));
        assert!(code == Some(2) && errors.contains(words), "{flag}: {errors}");
    }
}

#[test]
fn at_gives_what_had_arrived_by_then() {
    let desk = desk();
    let state_at = |seconds: &str| desk.json(&format!("decode capture --state --json --at {seconds}"));
    for features in ["ticks", "all"] {
        encode(&desk, &format!("--features {features} --latency 50"));
        assert_eq!(state_at("0"), json!({ "globals": {}, "entities": {} }));
        let xs = ["1.0499", "1.05", "1.069", "1e9"].map(|seconds| state_at(seconds)["entities"]["200"]["x"].take());
        assert_eq!(xs, [49, 50, 50, TICKS], "{features}");
    }
    assert_eq!(json_lines(&desk.ok("decode capture --json --at 2.06")).pop().unwrap()["at"], 2.05);
    for seconds in ["-1", "nan", "soon"] {
        let (code, _, errors) = desk.run(&format!("decode capture --at {seconds}"));
        assert!(code == Some(2) && errors.contains("a number of seconds"), "{errors}");
    }
    encode(&desk, "--latency 50");
    desk.fails("decode capture --state --at 1", &["needs a capture with times", "--features"]);
}

/// Its jitter is longer than a tick, so some datagrams are overtaken.
const UNRULY_LINK: &str = "--features ticks,datagrams --latency 50 --jitter 40 --loss 0.2";

#[test]
fn the_listing_says_what_became_of_each_datagram() {
    let desk = desk();
    let (capture, _) = encode(&desk, UNRULY_LINK);
    let (lines, records) = (json_lines(&desk.ok("decode capture --json")), records(&capture));
    assert_eq!(lines.len(), records.len());
    for (line, (delivery, _, bytes)) in lines.iter().zip(records) {
        let found = (line["kind"] == "State", line["lost"] == true, line["bytes"].as_u64().unwrap() as usize);
        assert_eq!(found, (delivery != Delivery::Reliable, delivery == Delivery::Lost, bytes), "{line}");
    }
    let moves = lines
        .iter()
        .filter(|line| line["kind"] == "State" && line["tick"].is_u64() && line["ops"][0]["moving"] == true);
    let ages = moves.map(|line| {
        assert_eq!(line["ops"][0]["vars"]["x"], line["tick"], "{line}");
        line["at"].as_f64().unwrap() - line["time"].as_f64().unwrap()
    });
    assert!(ages.inspect(|age| assert!((0.0499..0.0901).contains(age), "{age}")).count() > 80);

    let (text, explained) = (desk.ok("decode capture"), desk.ok("decode capture --explain"));
    for words in [", lost\n", ", dropped \"stale\"\n", "  set 200, moving\n    x = "] {
        assert!(text.contains(words), "{words}");
    }
    for words in [" State (lost), ", " State (dropped as stale), ", "state of: \"entity 201\"\n", "var: \"x\"\n"] {
        assert!(explained.contains(words), "{words}");
    }
    for line in json_lines(&desk.ok("decode capture --explain --json")) {
        // One that overtakes the manifest cannot be read.
        if line["kind"] == "State (dropped as foreign)" {
            continue;
        }
        let bits: u64 = line["fields"].as_array().unwrap().iter().map(|field| field["width"].as_u64().unwrap()).sum();
        assert_eq!(line["bytes"], bits / 8, "{line}");
    }
}

#[test]
fn stats_charge_datagrams_to_vars_and_tell_sent_from_arrived() {
    let desk = desk();
    let (_, report) = encode(&desk, UNRULY_LINK);
    let (lines, stats) = (json_lines(&desk.ok("decode capture --json")), desk.json("decode capture --stats --json"));
    let arrived: Vec<_> = lines.iter().filter(|line| line["lost"] != true).collect();
    let (bytes, at) = (|line: &Json| line["bytes"].as_u64().unwrap(), |line: &Json| line["at"].as_f64().unwrap());
    assert_eq!(stats["sent_bytes"], lines.iter().map(bytes).sum::<u64>());
    assert_eq!(stats["bytes"], arrived.iter().copied().map(bytes).sum::<u64>());
    assert_eq!(stats["lost_datagrams"]["count"], lines.len() - arrived.len());
    assert_eq!(stats["dropped_datagrams"], lines.iter().filter(|line| line["dropped"].is_string()).count());
    assert_eq!(stats["datagrams"], stats["kinds"]["State"]);

    let steps = arrived.iter().filter_map(|line| line["ops"].as_array()).flatten();
    let values = steps.filter(|step| step["vars"]["x"].is_u64()).count();
    assert!(values > 200);
    assert_eq!(stats["vars"]["x"], json!({ "count": values, "bytes": 2 * values }));

    let millis = |line: &Json| (at(line) * 1e6).round() as u64 / 1000;
    let second_from = |start| arrived.iter().filter(move |line| (start..start + 1000).contains(&millis(line)));
    let peak = arrived.iter().map(|line| second_from(millis(line)).copied().map(bytes).sum::<u64>()).max().unwrap();
    let mean = (bytes(&stats) as f64 / (at(arrived[arrived.len() - 1]) - at(arrived[0]))).round() as u64;
    assert_eq!([&stats["mean_bytes_per_second"], &stats["peak_bytes_per_second"]], [mean, peak]);
    let text = desk.ok("decode capture --stats");
    assert!(text.contains(&report) && text.contains(&format!("{mean} bytes a second at the mean, {peak} at the peak")));
}

#[test]
fn a_spoiled_datagram_is_dropped_and_the_capture_goes_on() {
    let desk = desk();
    let (capture, _) = encode(&desk, BAD_LINK);
    let lane = json_lines(&desk.ok("decode capture --json")).into_iter().find(|line| line["type"] == "lane").unwrap();
    let (tag, expected) = (lane["tag"].as_u64().unwrap() as u16, desk.ok("decode capture --state"));
    for (datagram, why) in
        [(&tag.to_le_bytes()[..], "ended_early"), (&(!tag).to_le_bytes(), "foreign"), (&[], "foreign")]
    {
        desk.write("spoiled", [&capture[..], &[1], &[0xff; 8], &[datagram.len() as u8, 0], datagram].concat());
        assert_eq!(json_lines(&desk.ok("decode spoiled --json")).pop().unwrap()["dropped"], why);
        assert_eq!(desk.ok("decode spoiled --state"), expected);
        ["--stats", "--explain"].into_iter().for_each(|report| drop(desk.ok(&format!("decode spoiled {report}"))));
    }
}
