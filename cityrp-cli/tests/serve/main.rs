//! `cityrp serve` and `cityrp watch`, as processes that talk over loopback.

mod owners;
mod replay;
#[cfg(unix)]
mod stopping;
mod token;
mod web;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};
use tempfile::TempDir;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const ROOT: &str = "include = [\"parts/doors.toml\"]\n[layout]\nmax_players = 3\n\n\
    [[var]]\nname = \"motd\"\nscope = \"global\"\ncodec = \"string\"\n\n\
    [[var]]\nname = \"typing\"\nscope = \"player\"\ncodec = \"bool\"\nclient_owned = true\ndebounce = 0.1\n";
const DOORS: &str = "[[var]]\nname = \"door.price\"\ncodec = \"ushort\"\n";
const TRACE: &str = r#"{"op":"join","slot":1,"userid":7}
{"op":"spawn","entity":90,"class":"door"}
{"op":"set","entity":90,"vars":{"door.price":300}}
{"op":"tick","time":0.05}
{"op":"claim","slot":1,"vars":{"typing":true}}
"#;

struct Lines(Receiver<String>);

impl Lines {
    fn of(pipe: impl Read + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || BufReader::new(pipe).lines().map_while(Result::ok).try_for_each(|l| sender.send(l)));
        Self(lines)
    }

    /// The next line that has these words in it.
    #[track_caller]
    fn expect(&self, words: &str) -> String {
        let (deadline, mut passed) = (Instant::now() + PATIENCE, Vec::new());
        while let Ok(line) = self.0.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            if line.contains(words) {
                return line;
            }
            passed.push(line);
        }
        panic!("no line has {words:?}: {passed:#?}");
    }

    #[track_caller]
    fn op(&self, name: &str) -> Json {
        serde_json::from_str(&self.expect(&format!("{{\"op\":\"{name}\""))).unwrap()
    }
}

/// Killed when the test ends, however it does.
struct Process(Child);

impl Process {
    fn start(folder: &Path, arguments: &[&str]) -> Self {
        Self::spawn(
            Command::new(env!("CARGO_BIN_EXE_cityrp")).env_remove("CITYRP_TOKEN").current_dir(folder).args(arguments),
        )
    }

    fn spawn(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    fn exit(&mut self) -> ExitStatus {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            if let Some(status) = self.0.try_wait().unwrap() {
                return status;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        panic!("the process did not end");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

struct Program {
    process: Process,
    out: Lines,
    log: Lines,
}

impl Program {
    fn start(folder: &Path, arguments: &[&str]) -> Self {
        Self::of(Process::start(folder, arguments))
    }

    fn of(mut process: Process) -> Self {
        let (out, log) = (process.0.stdout.take().unwrap(), process.0.stderr.take().unwrap());
        Self { process, out: Lines::of(out), log: Lines::of(log) }
    }
}

struct Served {
    server: Program,
    address: String,
    folder: TempDir,
}

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("parts")).unwrap();
    for (name, text) in [("city.toml", ROOT), ("parts/doors.toml", DOORS), ("trace.jsonl", TRACE)] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

impl Served {
    fn start(arguments: &[&str]) -> Self {
        Self::start_in(folder(), arguments)
    }

    fn start_in(folder: TempDir, arguments: &[&str]) -> Self {
        let server = Program::start(folder.path(), &[&["serve", "--listen", "127.0.0.1:0"], arguments].concat());
        let address = server.out.expect("listening on ").rsplit(' ').next().unwrap().into();
        Self { server, address, folder }
    }

    /// A server that has played the whole trace, and watches its schema.
    fn city() -> Self {
        let mut served = Self::start(&["--schema", "city.toml", "--trace", "trace.jsonl", "--watch"]);
        served.server.log.expect("the trace has ended");
        // Ops are applied in order, so the complaint about this one follows the trace's last.
        served.send(br#"{"op":"despawn","entity":999}"#);
        served.server.log.expect("stdin:1: there is no entity 999");
        served
    }

    fn watch(&self, arguments: &[&str]) -> Program {
        Program::start(self.folder.path(), &[&["watch", &self.address], arguments].concat())
    }

    fn watch_until_bootstrapped(&self) -> Program {
        let watcher = self.watch(&[]);
        watcher.out.op("bootstrapped");
        watcher
    }

    fn send(&mut self, line: &[u8]) {
        self.server.process.0.stdin.as_mut().unwrap().write_all(&[line, b"\n"].concat()).unwrap();
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    fn save_by_rename(&self, name: &str, text: &str) {
        self.write("draft", text);
        fs::rename(self.folder.path().join("draft"), self.folder.path().join(name)).unwrap();
    }
}

fn with_var(text: &str, name: &str) -> String {
    format!("{text}\n[[var]]\nname = \"{name}\"\n")
}

#[test]
fn with_no_schema_it_serves_a_living_city() {
    let served = Served::start(&[]);
    let watcher = served.watch(&[]);
    let state = watcher.out.op("bootstrapped")["state"].to_string();
    assert!(state.contains("\"Baker\"") && !state.contains("4711"), "{state}");
    assert!(watcher.out.expect("locked").starts_with(r#"{"op":"set","entity":"#));
}

#[test]
fn a_trace_is_played_by_bots_and_stays_when_the_input_ends() {
    let mut served = Served::city();
    drop(served.server.process.0.stdin.take());
    let watcher = served.watch(&[]);
    assert_eq!(watcher.out.op("ready")["slot"], 3);
    assert_eq!(watcher.out.op("spawn"), json!({ "op": "spawn", "entity": 90, "class": "door" }));
    let entities = json!({ "1": { "typing": true }, "3": {}, "90": { "door.price": 300 } });
    assert_eq!(watcher.out.op("bootstrapped")["state"], json!({ "globals": {}, "entities": entities }));
}

#[test]
fn a_tick_holds_back_the_ops_after_it() {
    let mut served = Served::start(&["--schema", "city.toml"]);
    served.send(br#"{"op":"set","vars":{"motd":"now"}}"#);
    served.send(br#"{"op":"tick","time":100000}"#);
    served.send(br#"{"op":"set","vars":{"motd":"tomorrow"}}"#);
    served.watch(&[]).out.expect(r#""motd":"now""#);
    assert_eq!(served.watch(&[]).out.op("bootstrapped")["state"]["globals"], json!({ "motd": "now" }));
}

#[test]
fn bad_lines_are_reported_and_serving_goes_on() {
    let mut served = Served::city();
    let watcher = served.watch_until_bootstrapped();
    let bad: [(&[u8], &str); 5] = [
        (b"not json", "stdin:2: expected"),
        (b"\xff\xfe", "stdin:3: the line is not UTF-8"),
        (&vec![b'x'; 5 << 20], "stdin:4: the line is longer"),
        (br#"{"op":"set","entity":90,"vars":{"door.price":-1}}"#, "stdin:5: var \"door.price\""),
        (br#"{"op":"claim","slot":3,"vars":{"typing":true}}"#, "stdin:6: slot 3 has a real client"),
    ];
    for (line, complaint) in bad {
        served.send(line);
        served.server.log.expect(complaint);
    }
    served.send(br#"{"op":"set","vars":{"motd":"\u001b[2J\u009b\u202e"}}"#);
    assert_eq!(watcher.out.expect("motd"), r#"{"op":"set","vars":{"motd":"\u001b[2J\u009b\u202e"}}"#);
    served.send(br#"{"op":"set","vars":{"motd":null}}"#);
    assert_eq!(watcher.out.op("set"), json!({ "op": "set", "vars": { "motd": null } }));
}

#[test]
fn a_full_server_turns_a_watcher_away_and_a_bot_gets_its_slot() {
    let mut served = Served::city();
    let (mut third, second) = (served.watch_until_bootstrapped(), served.watch_until_bootstrapped());
    let mut extra = served.watch(&[]);
    extra.log.expect("the server is full");
    assert!(!extra.process.exit().success());
    served.server.log.expect("was turned away: Other: \"the server is full\"");

    served.send(br#"{"op":"join","slot":3,"userid":8}"#);
    assert_eq!(third.out.op("goodbye")["text"], "the server needs the slot for a bot");
    assert!(!third.process.exit().success());
    assert_eq!(second.out.op("join"), json!({ "op": "join", "slot": 3, "userid": 8 }));
}

#[test]
fn bad_clients_are_logged_and_the_others_are_served() {
    let mut served = Served::city();
    let watcher = served.watch_until_bootstrapped();
    let sync = cityrp_net::Client::new(Default::default()).poll_message().unwrap();
    let flood = [&[sync.len() as u8, 0], &sync[..]].concat().repeat(20_000);
    let cases: [(&[u8], &str); 4] = [
        (b"\x04\x00\xff\xff\xff\xff", "was turned away: Malformed: \"the first message is not a Sync\""),
        (b"\xff\xff", "was turned away: Malformed: \"a frame is longer than 65533 bytes\""),
        (&flood, "has left slot 2: Flood"),
        (b"", "was turned away: Timeout"),
    ];
    for (bytes, reason) in cases {
        let mut socket = TcpStream::connect(&served.address).unwrap();
        socket.write_all(bytes).unwrap();
        served.server.log.expect(&format!("{} {reason}", socket.local_addr().unwrap()));
    }
    served.send(br#"{"op":"set","vars":{"motd":"still here"}}"#);
    assert_eq!(watcher.out.op("set")["vars"]["motd"], "still here");
}

#[test]
fn an_edit_reaches_a_watcher_with_the_values_kept() {
    let served = Served::city();
    let watcher = served.watch_until_bootstrapped();
    let mut delays = Vec::new();
    for round in 0..12 {
        let (name, text) = [("city.toml", ROOT), ("parts/doors.toml", DOORS)][round % 2];
        let (var, started) = (format!("added.{round}"), Instant::now());
        [Served::write, Served::save_by_rename][round / 2 % 2](&served, name, &with_var(text, &var));
        let reload: Json = serde_json::from_str(&watcher.out.expect(&format!("\"{var}\""))).unwrap();
        delays.push(started.elapsed());
        assert_eq!(reload["op"], "reload");
        assert_eq!(reload["state"]["entities"]["90"], json!({ "door.price": 300 }));
    }
    delays.sort();
    println!("from the save to the watcher's line: {delays:.0?}");
    assert!(served.watch(&[]).out.op("ready")["schema"].get("added.11").is_some());
}

#[test]
fn a_broken_schema_is_reported_and_the_old_one_keeps_serving() {
    let mut served = Served::city();
    let watcher = served.watch_until_bootstrapped();
    let broken = [
        ("parts/doors.toml", DOORS.replace("ushort", "ushrot"), "doors.toml:3: "),
        ("parts/doors.toml", format!("{DOORS}default = -1\n"), "doors.toml:2: "),
        ("parts/doors.toml", String::new(), "doors.toml: the file is empty"),
        ("city.toml", ROOT.replace("= 3", "= 4").replace("doors", "gates"), "city.toml:1: cannot include"),
        ("parts/gates.toml", DOORS.into(), "the layout cannot change"),
        ("city.toml", ROOT.replace("parts/", "new/folder/"), "city.toml:1: cannot include"),
    ];
    for (price, (name, text, complaint)) in broken.into_iter().enumerate() {
        served.write(name, &text);
        served.server.log.expect(complaint);
        served.server.log.expect("the old one keeps serving");
        served
            .send(json!({ "op": "set", "entity": 90, "vars": { "door.price": 1000 + price } }).to_string().as_bytes());
        assert_eq!(watcher.out.op("set")["vars"]["door.price"], 1000 + price);
    }

    fs::create_dir_all(served.folder.path().join("new/folder")).unwrap();
    served.write("new/folder/doors.toml", &DOORS.replace("ushort", "ubyte"));
    served.server.log.expect("1005 was dropped from entity 90: var \"door.price\"");
    assert_eq!(watcher.out.op("reload")["state"]["entities"]["90"], json!({}));
}

#[cfg(unix)]
#[test]
fn a_link_or_folder_that_is_swapped_on_the_way_to_a_file_reloads_the_schema() {
    use std::os::unix::fs::symlink;
    let folder = folder();
    let top = folder.path().to_owned();
    let path = |name: &str| top.join(name);
    let release = |name: &str, text: &str| {
        fs::create_dir_all(path(name).join("etc")).unwrap();
        fs::write(path(name).join("etc/city.toml"), with_var(text, name)).unwrap();
    };
    let point = |link: &str, target: &str| {
        symlink(path(target), path("draft")).unwrap();
        fs::rename(path("draft"), path(link)).unwrap();
    };
    let includer = "include = [\"../../parts/plugin/etc/city.toml\"]";
    ["first", "second", "third"].into_iter().for_each(|name| release(name, includer));
    ["old_plugin", "new_plugin"].into_iter().for_each(|name| release(name, ""));
    point("live", "first");
    point("parts/plugin", "old_plugin");
    let served = Served::start_in(folder, &["--schema", "live/etc/city.toml", "--watch"]);
    let watcher = served.watch_until_bootstrapped();

    point("live", "second");
    watcher.out.expect("\"second\"");
    point("parts/plugin", "new_plugin");
    watcher.out.expect("\"new_plugin\"");
    fs::rename(path("second"), path("retired")).unwrap();
    fs::rename(path("third"), path("second")).unwrap();
    watcher.out.expect("\"third\"");
    fs::write(path("live/etc/city.toml"), with_var(includer, "edited")).unwrap();
    watcher.out.expect("\"edited\"");
}

#[test]
fn an_older_recording_stays_until_a_server_admits_the_watcher() {
    let served = Served::city();
    let (first, _second) = (served.watch_until_bootstrapped(), served.watch_until_bootstrapped());
    let (path, older) = (served.folder.path().join("day.capture"), "older".repeat(1000));
    served.write("day.capture", &older);
    assert!(!served.watch(&["--record", "day.capture"]).process.exit().success());
    assert_eq!(fs::read_to_string(&path).unwrap(), older);

    let mut command = Command::new(env!("CARGO_BIN_EXE_cityrp"));
    command.args(["watch", &served.address, "--record"]).arg(&path);
    let output = command.stdout(fs::File::options().append(true).open(&path).unwrap()).output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("it is standard output too"));
    assert_eq!(fs::read_to_string(&path).unwrap(), older);

    drop(first);
    served.server.log.expect("has left slot 3");
    let mut recorder = served.watch(&["--record", "day.capture"]);
    recorder.out.op("bootstrapped");
    let Served { server, folder, .. } = served;
    drop(server);
    recorder.process.exit();
    let mut decoded = Program::start(folder.path(), &["decode", "day.capture", "--state"]);
    decoded.out.expect("door.price = 300");
    assert!(decoded.process.exit().success());
}

#[test]
fn what_cannot_start_says_why() {
    let served = Served::start(&[]);
    let cases: [(&[&str], &str); 4] = [
        (&["serve", "--listen", &served.address], "error: cannot listen on 127.0.0.1:"),
        (&["serve", "--listen", "127.0.0.1:0", "--schema", "none.toml", "--watch"], "error: none.toml: "),
        (&["serve", "--listen", "127.0.0.1:0", "--schema", "city.toml", "--trace", "none"], "error: cannot open none"),
        (&["watch", "no port"], "error: cannot connect to no port"),
    ];
    for (arguments, complaint) in cases {
        let mut program = Program::start(served.folder.path(), arguments);
        program.log.expect(complaint);
        assert!(!program.process.exit().success());
    }
}

#[test]
fn a_watcher_that_offers_features_is_told_of_each_tick() {
    let mut served = Served::city();
    let (plain, watcher) = (served.watch_until_bootstrapped(), served.watch(&["--features", "all"]));
    watcher.out.op("bootstrapped");
    let ticks = [301, 302].map(|price| {
        let set = json!({ "op": "set", "entity": 90, "vars": { "door.price": price } });
        served.send(set.to_string().as_bytes());
        assert_eq!(watcher.out.op("set"), set);
        let tick = watcher.out.op("tick");
        (tick["number"].as_u64().unwrap(), tick["time"].as_f64().unwrap())
    });
    assert!(ticks[0].0 < ticks[1].0 && ticks[0].1 < ticks[1].1, "{ticks:?}");
    plain.out.op("set");
    assert!(plain.out.expect("").contains(r#""door.price":302"#), "one that offers none gets no tick in between");
}
