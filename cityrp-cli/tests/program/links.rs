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
