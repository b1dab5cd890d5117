//! `serve --store`, `store export` and `import`, and records in traces.
#![cfg(unix)]

#[path = "../../cityrp-store/tests/store/place.rs"]
mod place;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use self::place::Backend;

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
fn a_hidden_player_or_entity_has_its_record() {
    let folder = city(24);
    let ops = [
        json!({ "op": "join", "slot": 1, "userid": 1, "record": "account/7", "hidden": true }),
        set(1, json!({ "money": 5 })),
        json!({ "op": "spawn", "entity": 200, "record": "door/1", "hidden": true }),
        set(200, json!({ "locked": true })),
    ];
    assert_eq!(serve(folder.path(), &ops, |_| {}), "stopped");
    let records = export(folder.path());
    assert_eq!([&records[0]["vars"], &records[1]["vars"]], [&json!({ "money": 5 }), &json!({ "locked": true })]);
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

fn import(database: &Path, export: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("export.jsonl"), export).unwrap();
    let input = fs::File::open(folder.path().join("export.jsonl")).unwrap();
    cityrp(folder.path(), "store import").arg(database).stdin(input).output().unwrap()
}

fn export_text(database: &Path) -> String {
    let output = cityrp(".".as_ref(), "store export").arg(database).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn line(key: &str, value: Json, codec: &str) -> Json {
    let session = json!({ "process": "1", "world": "2" });
    json!({ "namespace": "a", "key": key, "session": session, "vars": { "it": value }, "codecs": { "it": codec } })
}

fn moves_exports_unchanged(backend: Backend) {
    // In text this field's name would end at its colon.
    let mut inexact = line("\0", json!({ "a:b": true }), "struct(a:b: bool)");
    let codec = cityrp_net::Descriptor::structure([("a:b", cityrp_net::Descriptor::Bool)]);
    inexact["exact"] = json!({ "it": format!("{}:01", hex::encode(codec.to_bytes().unwrap())) });
    inexact["migrations"] = json!(["cents"]);
    for export in [include_str!("data/release/printed/export.jsonl"), &format!("{inexact}\n")] {
        let database = backend.create();
        let output = import(&database, export);
        assert!(output.status.success(), "{output:?}");
        assert_eq!(export_text(&database), export);
    }
}

fn names_bad_lines(backend: Backend) {
    let (database, good) = (backend.create(), line("good", json!(1), "uinteger(8)"));
    let with = |field: &str, value| {
        let mut line = line("bad", json!(1), "uinteger(8)");
        line[field] = value;
        line.to_string()
    };
    for (bad, words) in [
        (good.to_string(), "comes twice"),
        (good.to_string()[..40].into(), "EOF"),
        (with("vars", json!({ "it": 256 })), "var \"it\": the value is not one of uinteger(8)"),
        (with("vars", json!({ "other": 1 })), "var \"other\" has no codec"),
        (with("vars", json!({ "it": 1, "IT": 2 })).replace("IT", "it"), "var \"it\" comes twice"),
        (with("codecs", json!({ "it": "uinteger(8" })), "the codec cannot be read"),
        (with("exact", json!({ "it": "0302:02" })), "says otherwise"),
        (with("key", json!("k".repeat(1025))), "1024 bytes"),
        (with("migrations", json!(["cents"])), "not those of the first line"),
        (with("set_asde", json!([])), "unknown field"),
        (line("bad", json!("long"), "string(2, truncate)").to_string(), "too long"),
        (line("bad", json!(null), "auto").to_string(), "nil"),
    ] {
        let log = failure(import(&database, &format!("{good}\n\n{bad}\n")));
        assert!(log.contains("stdin:3") && log.contains(words), "{log}");
    }
    assert!(failure(import(&database, "")).contains("empty"));
    assert_eq!(export_text(&database), "");
}

#[test]
fn an_export_moves_into_a_file_unchanged() {
    moves_exports_unchanged(Backend::Sqlite);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_export_moves_into_postgres_unchanged() {
    moves_exports_unchanged(Backend::Postgres);
}

#[test]
fn a_bad_line_is_named_and_a_file_gets_nothing() {
    names_bad_lines(Backend::Sqlite);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_bad_line_is_named_and_postgres_gets_nothing() {
    names_bad_lines(Backend::Postgres);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_servers_share_players_on_postgres_and_keep_their_own_globals() {
    let (folder, database) = (city(24), Backend::Postgres.create());
    let serve = |name: &str| {
        cityrp(folder.path(), &format!("{} --server-name {name}", SERVE.replace("city.db", database.to_str().unwrap())))
    };
    let tax = |tax: u8| json!({ "op": "set", "vars": { "tax": tax } });
    let first_ops = [
        tax(1),
        join(1, "moves"),
        set(1, json!({ "money": 7 })),
        json!({ "op": "leave", "slot": 1 }),
        join(2, "stays"),
    ];
    run_server(serve("downtown"), &first_ops, |_| {
        let log = run_server(
            serve("docks"),
            &[tax(2), join(1, "moves"), set(1, json!({ "clan": "reds" })), join(2, "stays")],
            |_| {},
        );
        assert!(log.contains(r#"stdin:4: record "player"/"stays" is live on server "downtown""#), "{log}");
        assert!(!log.contains("hunter"), "{log}");
    });
    let summary = |line| serde_json::from_str(line).map(|record: Json| json!([record["key"], record["vars"]])).unwrap();
    let expected = json!([["docks", { "tax": 2 }], ["downtown", { "tax": 1 }], ["moves", { "clan": "reds", "money": 7 }], ["stays", {}]]);
    assert_eq!(export_text(&database).lines().map(summary).collect::<Json>(), expected);
}
