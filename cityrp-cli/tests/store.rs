//! `serve --store`, `store export`, and records in traces.
#![cfg(unix)]

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

fn city(money_bits: u32) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_schema(folder.path(), money_bits);
    folder
}

fn write_schema(folder: &Path, money_bits: u32) {
    let schema = format!(
        r#"var = [
            {{ name = "money", scope = "player", codec = {{ kind = "uinteger", bits = {money_bits} }}, persist = true }},
            {{ name = "clan", scope = "player", codec = "string", persist = true }},
            {{ name = "health", scope = "player" }},
            {{ name = "locked", codec = "bool", persist = true }},
            {{ name = "tax", scope = "global", persist = true }},
        ]"#
    );
    fs::write(folder.join("city.toml"), schema).unwrap();
}

fn cityrp(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cityrp"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

const SERVE: &str = "serve --schema city.toml --store city.db --listen 127.0.0.1:0";

/// Serves until the ops are applied and `meanwhile` has run with the address, and returns the log.
fn serve(folder: &Path, ops: &[Json], meanwhile: impl FnOnce(&str)) -> String {
    run_server(cityrp(folder, SERVE), ops, meanwhile)
}

fn run_server(mut command: Command, ops: &[Json], meanwhile: impl FnOnce(&str)) -> String {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stdin, mut stdout) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let listening = stdout.next().unwrap().unwrap();
    // This op is refused in its turn, which shows that the others are done.
    let last = json!({ "op": "despawn", "entity": 4242 });
    ops.iter().chain([&last]).for_each(|op| writeln!(stdin, "{op}").unwrap());
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut log: Vec<String> = lines.by_ref().take_while(|line| !line.contains("no entity 4242")).collect();
    let outcome =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| meanwhile(listening.rsplit(' ').next().unwrap())));
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    log.extend(lines);
    assert!(child.wait().unwrap().success() && outcome.is_ok(), "{log:?}");
    log.join("\n")
}

fn export(folder: &Path) -> Vec<Json> {
    let output = cityrp(folder, "store export city.db").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn failure(output: Output) -> String {
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

fn join(slot: u32, record: &str) -> Json {
    json!({ "op": "join", "slot": slot, "userid": slot, "record": record })
}

fn set(entity: u32, vars: Json) -> Json {
    json!({ "op": "set", "entity": entity, "vars": vars })
}

#[test]
fn records_are_saved_exported_and_served_again() {
    let folder = city(24);
    let ops = [
        join(1, "account/7"),
        set(1, json!({ "money": 1234, "clan": "\u{9b}2J", "health": 9 })),
        json!({ "op": "join", "slot": 2, "userid": 2 }),
        set(2, json!({ "money": 1 })),
        json!({ "op": "spawn", "entity": 200, "record": { "namespace": "door", "key": "downtown/7" } }),
        set(200, json!({ "locked": true })),
        json!({ "op": "set", "vars": { "tax": 12 } }),
    ];
    assert_eq!(serve(folder.path(), &ops, |_| {}), "stopped");
    let records = export(folder.path());
    let summary: Json =
        records.iter().map(|record| json!([record["namespace"], record["key"], record["vars"]])).collect();
    let expected = json!([
        ["account", "7", { "clan": "\u{9b}2J", "money": 1234 }],
        ["door", "downtown/7", { "locked": true }],
        ["globals", "", { "tax": 12 }],
    ]);
    assert_eq!(summary, expected);
    assert_eq!(records[0]["codecs"]["money"], "uinteger(24)");

    serve(folder.path(), &[join(5, "account/7")], |address| {
        let mut watch = cityrp(folder.path(), &format!("watch {address}")).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.take(100).any(|line| line.contains("money") && line.contains("1234")));
        watch.kill().unwrap();
        watch.wait().unwrap();

        let later = export(folder.path());
        assert_ne!(later[0]["session"], records[0]["session"]);
        assert_eq!(later[1]["session"], records[1]["session"]);
        assert!(failure(cityrp(folder.path(), SERVE).output().unwrap()).contains("another server has locked"));
    });
}

#[test]
fn a_value_that_no_longer_fits_is_reported_and_exported() {
    let folder = city(24);
    serve(folder.path(), &[join(1, "7"), set(1, json!({ "money": 1234 }))], |_| {});
    write_schema(folder.path(), 8);
    let log = serve(folder.path(), &[join(1, "player/7"), set(1, json!({ "money": 5 })), join(2, "7")], |_| {});
    assert!(log.contains(r#"record "player"/"7": var "money" is kept but not loaded"#), "{log}");
    assert!(log.contains(r#"stdin:3: record "player"/"7" is bound to entity 1"#), "{log}");
    let record = &export(folder.path())[1];
    assert_eq!(record["vars"], json!({ "money": 5 }));
    assert_eq!(record["set_aside"], json!([{ "var": "money", "value": 1234, "codec": "uinteger(24)" }]));
}

#[test]
fn a_missing_or_foreign_file_is_an_error() {
    let folder = city(24);
    let run = |arguments| failure(cityrp(folder.path(), arguments).output().unwrap());
    assert!(run("store export city.db").contains(r#"cannot open "city.db""#));
    assert!(!folder.path().join("city.db").exists());
    fs::write(folder.path().join("city.db"), "notes").unwrap();
    assert!(run("store export city.db").contains("not a cityrp store"));
    assert!(run(SERVE).contains("not a cityrp store"));
    assert_eq!(fs::read(folder.path().join("city.db")).unwrap(), b"notes");
}

#[test]
fn encode_checks_records_and_ignores_them() {
    let folder = city(24);
    let encode = |op: Json| {
        fs::write(folder.path().join("day.jsonl"), format!("{op}\n{}", set(1, json!({ "money": 3 })))).unwrap();
        cityrp(folder.path(), "encode --schema city.toml day.jsonl -o day.capture").output().unwrap()
    };
    let capture =
        |op| encode(op).status.success().then(|| fs::read(folder.path().join("day.capture")).unwrap()).unwrap();
    assert_eq!(capture(join(1, "account/7")), capture(json!({ "op": "join", "slot": 1, "userid": 1 })));
    assert!(failure(encode(json!({ "op": "join", "slot": 1, "userid": 1, "record": 7 }))).contains("NAMESPACE/KEY"));
    assert!(failure(encode(json!({ "op": "leave", "slot": 1, "record": "7" }))).contains("another op"));
}

#[test]
fn files_that_another_user_has_left_do_not_stop_a_server() {
    use std::os::unix::fs::{PermissionsExt, chown};
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65534;

    let folder = city(24);
    serve(folder.path(), &[join(1, "7"), set(1, json!({ "money": 5 }))], |_| {});
    let mut command = cityrp(folder.path(), SERVE);
    // No file is read-only to the superuser, and its build may be out of reach for others.
    if rustix::process::getuid().is_root() {
        let program = folder.path().join("cityrp");
        assert!(Command::new("cp").arg(command.get_program()).arg(&program).status().unwrap().success());
        ["", "city.db"].iter().for_each(|name| chown(folder.path().join(name), Some(NOBODY), None).unwrap());
        command = Command::new(program);
        command.current_dir(folder.path()).args(SERVE.split(' ')).uid(NOBODY);
    }
    for (name, bytes) in [("city.db-wal", 0), ("city.db-shm", 32_768), ("city.db-lock", 0)] {
        fs::write(folder.path().join(name), vec![0; bytes]).unwrap();
        fs::set_permissions(folder.path().join(name), fs::Permissions::from_mode(0o444)).unwrap();
    }
    assert_eq!(run_server(command, &[join(1, "7"), set(1, json!({ "clan": "reds" }))], |_| {}), "stopped");
    assert_eq!(export(folder.path())[1]["vars"], json!({ "clan": "reds", "money": 5 }));
}
