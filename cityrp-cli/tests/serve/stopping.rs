//! Signals, and readers that go or stall.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustix::process::{Pid, Signal, kill_process};

use super::*;

const SAVED: &str = "[[var]]\nname = \"tax\"\nscope = \"global\"\npersist = true\n";
const SERVE_SAVED: [&str; 7] = ["serve", "--listen", "127.0.0.1:0", "--schema", "saved.toml", "--store", "city.db"];

impl Process {
    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }
}

/// If these tests run under `nohup`, their children would ignore SIGHUP too. They do not inherit a handler.
fn let_children_hear_hangups() {
    signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::<AtomicBool>::default()).unwrap();
}

/// Nobody reads the log of this server.
fn with_a_store(start: impl FnOnce(&Path) -> Process) -> Served {
    let folder = folder();
    fs::write(folder.path().join("saved.toml"), SAVED).unwrap();
    let mut process = start(folder.path());
    let out = Lines::of(process.0.stdout.take().unwrap());
    let address = out.expect("listening on ").rsplit(' ').next().unwrap().into();
    Served { server: Program { process, out, log: Lines::of(std::io::empty()) }, address, folder }
}

fn set_tax_and_see_it(served: &mut Served, tax: u32) {
    served.send(json!({ "op": "set", "vars": { "tax": tax } }).to_string().as_bytes());
    served.watch(&[]).out.expect(&format!("\"tax\":{tax}"));
}

fn assert_stops_with_tax_saved(mut served: Served, tax: u32) {
    assert!(served.server.process.exit().success());
    Program::start(served.folder.path(), &["store", "export", "city.db"]).out.expect(&format!("\"tax\":{tax}"));
}

#[test]
fn signals_stop_both_cleanly_and_leave_a_whole_capture() {
    let_children_hear_hangups();
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let mut served = Served::city();
        let mut recorder = served.watch(&["--record", "out.capture"]);
        let state = recorder.out.op("bootstrapped")["state"].take();
        recorder.process.signal(signal);
        assert!(recorder.process.exit().success());
        served.server.log.expect("has left slot 3: Shutdown");
        let decoded = Program::start(served.folder.path(), &["decode", "out.capture", "--state", "--json"]);
        assert_eq!(decoded.out.expect("globals"), state.to_string());

        let mut watcher = served.watch_until_bootstrapped();
        served.server.process.signal(signal);
        assert_eq!(watcher.out.op("goodbye")["reason"], "Shutdown");
        assert!(served.server.process.exit().success() && watcher.process.exit().success());
    }
}

#[test]
fn watch_ends_quietly_when_its_reader_goes_even_with_nothing_to_print() {
    let served = Served::city();
    let mut watcher = Process::start(served.folder.path(), &["watch", &served.address]);
    let mut lines = BufReader::new(watcher.0.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("bootstrapped")));
    drop(lines);
    assert!(watcher.exit().success());
    assert_eq!(std::io::read_to_string(watcher.0.stderr.take().unwrap()).unwrap(), "");
}

#[test]
fn the_signals_of_a_logout_leave_time_for_the_last_save() {
    let_children_hear_hangups();
    for signals in [[Signal::HUP, Signal::HUP], [Signal::HUP, Signal::TERM], [Signal::TERM, Signal::HUP]] {
        let mut served = with_a_store(|folder| Process::start(folder, &SERVE_SAVED));
        set_tax_and_see_it(&mut served, 12);
        signals.into_iter().for_each(|signal| served.server.process.signal(signal));
        assert_stops_with_tax_saved(served, 12);
    }
}

#[test]
fn a_server_under_nohup_outlives_a_hangup() {
    let mut nohup = Command::new("/bin/sh");
    nohup.args(["-c", r#"trap '' HUP; exec "$0" "$@""#, env!("CARGO_BIN_EXE_cityrp")]).args(SERVE_SAVED);
    let mut served = with_a_store(|folder| Process::spawn(nohup.current_dir(folder)));
    served.server.process.signal(Signal::HUP);
    (1..=2).for_each(|tax| set_tax_and_see_it(&mut served, tax));
    served.server.process.signal(Signal::TERM);
    assert_stops_with_tax_saved(served, 2);
}

#[test]
fn a_server_whose_log_is_not_read_serves_saves_and_stops() {
    let mut served = with_a_store(|folder| Process::start(folder, &SERVE_SAVED));
    // Each complaint quotes the name.
    let unknown = json!({ "op": "x".repeat(100_000) }).to_string();
    (0..10).for_each(|_| served.send(unknown.as_bytes()));
    set_tax_and_see_it(&mut served, 12);
    served.server.process.signal(Signal::TERM);
    assert_stops_with_tax_saved(served, 12);
}

#[test]
fn a_log_that_falls_far_behind_counts_what_it_drops() {
    let mut served = with_a_store(|folder| Process::start(folder, &SERVE_SAVED));
    let unknown = json!({ "op": "x".repeat(1 << 20) }).to_string();
    (0..7).for_each(|_| served.send(unknown.as_bytes()));
    set_tax_and_see_it(&mut served, 12);
    let log = Lines::of(served.server.process.0.stderr.take().unwrap());
    served.server.process.signal(Signal::TERM);
    log.expect("lines were dropped, since the log was not read");
}

#[test]
fn a_watcher_on_a_full_pipe_stops_with_a_goodbye_and_a_whole_capture() {
    let mut served = Served::city();
    let mut stalled = Process::start(served.folder.path(), &["watch", &served.address, "-o", "out.capture"]);
    served.server.log.expect("has joined in slot 3");
    let reading = served.watch_until_bootstrapped();
    for round in 0..10 {
        let motd = format!("{round}{}", "x".repeat(50_000));
        served.send(json!({ "op": "set", "vars": { "motd": motd } }).to_string().as_bytes());
        reading.out.op("set");
    }
    stalled.signal(Signal::TERM);
    assert!(stalled.exit().success());
    served.server.log.expect("has left slot 3: Shutdown");
    assert!(Program::start(served.folder.path(), &["decode", "out.capture"]).process.exit().success());
}
