//! `serve --replay`, and real-time vars over TCP.

use super::*;

const SCHEMA: &str = r#"
var = [
    { name = "bell", codec = "string", no_sync = true },
    { name = "buy", scope = "player", codec = "ubyte", reply = "bool" },
    { name = "driver", codec = "player" },
    { name = "hour", scope = "global", codec = "ubyte", default = 8 },
    { name = "load", codec = { kind = "list", of = "ushort", max = 50 } },
    { name = "money", scope = "local_player", codec = "uint", predictable = true },
    { name = "steer", scope = "player", codec = "byte", input = true },
    { name = "x", codec = "float", unreliable = true, smooth = true, priority = 2 },
]
layout = { max_players = 4 }
"#;

/// It takes half a second. The recorded player has the slot that a client of `serve` would get.
fn trace() -> Vec<Json> {
    let mut ops = vec![
        json!({ "op": "join", "slot": 4, "userid": 7 }),
        json!({ "op": "set", "entity": 4, "vars": { "money": 5 } }),
        json!({ "op": "spawn", "entity": 90, "class": "van" }),
        json!({ "op": "spawn", "entity": 91 }),
    ];
    for tick in 1..=25 {
        let vars = json!({ "x": tick, "load": (0..tick).collect::<Vec<_>>() });
        ops.extend([
            json!({ "op": "set", "entity": 90, "vars": vars }),
            json!({ "op": "tick", "time": 0.02 * tick as f64 }),
        ]);
    }
    ops.extend([
        json!({ "op": "join", "slot": 1, "userid": 8 }),
        json!({ "op": "set", "entity": 90, "vars": { "driver": 1, "bell": "ring" } }),
        json!({ "op": "despawn", "entity": 91 }),
        json!({ "op": "set", "vars": { "hour": 9 } }),
    ]);
    ops
}

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("schema"), SCHEMA).unwrap();
    fs::write(folder.path().join("trace"), trace().iter().map(|op| format!("{op}\n")).collect::<String>()).unwrap();
    folder
}

fn run(folder: &TempDir, arguments: &str) -> Program {
    let mut program = Program::start(folder.path(), &arguments.split(' ').collect::<Vec<_>>());
    assert!(program.process.exit().success(), "{arguments}");
    program
}

fn replay(flags: &str) -> Served {
    let folder = folder();
    run(&folder, format!("encode --schema schema trace -o capture {flags}").trim_end());
    Served::start_in(folder, &["--replay", "capture"])
}

/// What a client that joins now is sent. It tries again while the last changes are still on their way.
fn expect_state(served: &Served, expected: &Json) {
    let (deadline, mut state) = (Instant::now() + PATIENCE, Json::Null);
    while Instant::now() < deadline {
        let watcher = served.watch(&[]);
        state = watcher.out.op("bootstrapped")["state"].take();
        state["entities"].as_object_mut().unwrap().retain(|index, _| !["2", "3"].contains(&index.as_str()));
        if state == *expected {
            return;
        }
        drop(watcher);
        served.server.log.expect("has left slot");
    }
    panic!("{state} is not {expected}");
}

#[test]
fn a_capture_of_any_kind_plays_to_a_client_of_any_kind() {
    for (flags, features) in
        [("", "all"), ("--features all", "none"), ("--features all --latency 20 --loss 0.1", "all")]
    {
        let served = replay(flags);
        let recorded = run(&served.folder, "decode capture --state --json").out.expect("entities");
        served.server.log.expect("once a client has joined");
        let watcher = served.watch(&["--features", features]);
        assert_eq!(watcher.out.op("ready")["slot"], 3);
        assert_eq!(watcher.out.op("spawn"), json!({ "op": "spawn", "entity": 90, "class": "van" }));
        assert_eq!(watcher.out.op("emit"), json!({ "op": "emit", "entity": 90, "vars": { "bell": "ring" } }));
        let ended = served.server.log.0.iter().find(|line| line.contains("error") || line.contains("has ended"));
        assert_eq!(ended.unwrap(), "the capture has ended, and the server keeps serving");
        expect_state(&served, &serde_json::from_str(&recorded).unwrap());
    }
}

#[test]
fn it_is_not_played_faster_than_it_was_recorded() {
    let (served, started) = (replay("--features ticks"), Instant::now());
    served.watch(&[]).out.op("emit");
    assert!(started.elapsed() >= Duration::from_millis(500));
}

#[test]
fn a_capture_that_goes_on_in_another_world_starts_afresh() {
    let folder = folder();
    run(&folder, "encode --schema schema trace -o capture");
    let other = Served::start_in(self::folder(), &["--schema", "schema"]);
    let mut watcher = other.watch(&["--record", "other"]);
    watcher.out.op("bootstrapped");
    // It is flushed before the watcher next sleeps.
    while fs::read(other.folder.path().join("other")).unwrap().len() <= 8 {
        std::thread::sleep(Duration::from_millis(5));
    }
    watcher.process.0.kill().unwrap();
    let [first, second] =
        [folder.path().join("capture"), other.folder.path().join("other")].map(|it| fs::read(it).unwrap());
    fs::write(folder.path().join("both"), [&first[..], &second[8..]].concat()).unwrap();

    let served = Served::start_in(folder, &["--replay", "both"]);
    let _viewer = served.watch(&[]);
    served.server.log.expect("the capture has ended");
    expect_state(&served, &json!({ "globals": {}, "entities": { "4": {} } }));
}

#[test]
fn a_bad_capture_is_refused_or_played_as_far_as_it_goes() {
    let folder = folder();
    run(&folder, "encode --schema schema trace -o capture --features all");
    let whole = fs::read(folder.path().join("capture")).unwrap();
    for (content, words) in
        [(&b"{\"op\":\"tick\"}"[..], "bad: this is not a capture"), (&whole[..8], "has no manifest")]
    {
        fs::write(folder.path().join("bad"), content).unwrap();
        let mut server = Program::start(folder.path(), &["serve", "--listen", "127.0.0.1:0", "--replay", "bad"]);
        server.log.expect(words);
        assert_eq!(server.process.exit().code(), Some(1));
    }
    fs::write(folder.path().join("cut"), &whole[..whole.len() - 1]).unwrap();
    let served = Served::start_in(folder, &["--replay", "cut"]);
    served.watch(&[]).out.expect(r#""x":20"#);
    served.server.log.expect("ended early");
}

#[test]
fn real_time_vars_come_reliably_over_tcp_and_are_recorded_with_their_times() {
    let mut served = Served::start_in(folder(), &["--schema", "schema"]);
    let watcher = served.watch(&["--features", "all", "--record", "capture"]);
    watcher.out.op("bootstrapped");
    served.send(br#"{"op":"spawn","entity":90}"#);
    for x in ["1.5", "2.5", "3.5"] {
        served.send(format!(r#"{{"op":"set","entity":90,"vars":{{"x":{x}}}}}"#).as_bytes());
        watcher.out.expect(&format!(r#""x":{x}"#));
        // The second says that it has stopped.
        (0..2).for_each(|_| drop(watcher.out.op("tick")));
    }
    let mut watcher = watcher;
    drop(served.server);
    watcher.process.exit();

    let listing = run(&served.folder, "decode capture --json");
    let first: Json = serde_json::from_str(&listing.out.expect(r#""x":1.5"#)).unwrap();
    let state = run(&served.folder, &format!("decode capture --state --json --at {}", first["at"]));
    state.out.expect(r#""90":{"x":1.5}"#);
}
