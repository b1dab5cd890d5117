//! Three servers pass players and money among them, while they are killed and paused and the database restarts.
//!
//! `CITYRP_KILLS` says how many kills and pauses there are. There is a restart for every 20.
#![cfg(unix)]

#[path = "../store/place.rs"]
mod place;
mod teller;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use cityrp_store::{Reader, SavedRecord, Store};
use rustix::process::{Pid, Signal, kill_process};

use self::place::{Backend, Place};
use self::teller::{MONEY, PRICE};

const ACCOUNTS: i64 = 100;
const START: i64 = 1000;
const LEASE: Duration = Duration::from_secs(1);

/// The database itself notes every write of a mark, in the order of the commits.
const AUDIT: &str = r"
    CREATE TABLE audit (id bigserial, record bigint, mark text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO audit (record, mark) VALUES (NEW.record, encode(btrim(NEW.bits, '\x00'), 'escape')); RETURN NULL;
    END $$;
    CREATE TRIGGER note AFTER INSERT OR UPDATE ON cityrp_vars FOR EACH ROW WHEN (NEW.name = 'mark') EXECUTE FUNCTION note()";

struct Process {
    child: Child,
    paused_until: Option<Instant>,
}

impl Process {
    fn start(url: &Path, lines: &Sender<String>) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--ignored", "--nocapture"]).env("CITYRP_TELLER", url);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, lines) = (BufReader::new(child.stdout.take().unwrap()), lines.clone());
        thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| lines.send(line)));
        Self { child, paused_until: None }
    }

    fn pause(&mut self, length: Duration) {
        kill_process(Pid::from_child(&self.child), Signal::STOP).unwrap();
        self.paused_until = Some(Instant::now() + length);
    }

    fn tend(&mut self) {
        assert!(self.child.try_wait().unwrap().is_none(), "a server has ended by itself");
        if self.paused_until.take_if(|until| *until <= Instant::now()).is_some() {
            kill_process(Pid::from_child(&self.child), Signal::CONT).unwrap();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn let_run(servers: &mut [Process], length: Duration) {
    let start = Instant::now();
    while start.elapsed() < length {
        thread::sleep(Duration::from_millis(10));
        servers.iter_mut().for_each(Process::tend);
    }
}

fn restart_database(mode: &str) {
    let control = Path::new(&std::env::var_os("CITYRP_POSTGRES_FOLDER").unwrap()).join("control");
    assert!(Command::new(control).args(["restart", "--mode", mode]).status().unwrap().success());
}

/// How much more there is than at the start, in accounts and in things.
fn surplus(place: &Place) -> i64 {
    let (server, mut surplus) = (teller::server(), 0);
    let mut add = |record: SavedRecord| match record.id().namespace() {
        "account" => surplus += record.get(server.schema(), MONEY).unwrap() - START,
        _ => surplus += record.get(server.schema(), PRICE).unwrap(),
    };
    Reader::open(place).unwrap().for_each(|record| record.map(&mut add)).unwrap();
    surplus
}

/// Checks that each write follows from the one before. Returns the marks, and how often a record changed hands.
fn check_audit(audit: &str) -> (HashSet<&str>, usize) {
    let (mut latest, mut marks, mut moves) = (HashMap::new(), HashSet::new(), 0);
    for (record, mark) in audit.lines().map(|line| line.split_once('|').unwrap()) {
        let (own, base) = mark.split_once('<').unwrap();
        let (tenure, count) = own.split_once(':').unwrap();
        let before = latest.insert(record, own).unwrap_or_default();
        match before.split_once(':').filter(|&(earlier, _)| earlier == tenure) {
            Some((_, earlier)) => {
                assert!(earlier.parse::<u64>().unwrap() < count.parse().unwrap(), "{mark} follows {before}")
            }
            None => {
                assert_eq!(base, before, "record {record} was written by two, the later with {mark}");
                moves += 1;
            }
        }
        marks.insert(mark);
    }
    (marks, moves)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn money_on_postgres_outlasts_kills_pauses_and_restarts() {
    if let Some(url) = std::env::var_os("CITYRP_TELLER") {
        return teller::run(url.as_ref());
    }
    let blows: u32 = std::env::var("CITYRP_KILLS").map_or(20, |kills| kills.parse().unwrap());
    let (place, (sender, lines)) = (Backend::Postgres.create(), mpsc::channel());
    drop(Store::open(&place, &mut teller::server()).unwrap());
    place.psql(AUDIT);

    let mut servers = [(); 3].map(|()| Process::start(&place, &sender));
    let (mut random, mut tally) = (fastrand::Rng::with_seed(1), BTreeMap::<&str, usize>::new());
    let mut count = |what| *tally.entry(what).or_default() += 1;
    for blow in 0..blows {
        let_run(&mut servers, LEASE.mul_f32(0.3 + 0.7 * random.f32()));
        assert_eq!(surplus(&place), 0, "before blow {blow}");
        let victim = &mut servers[random.usize(..3)];
        if random.bool() {
            *victim = Process::start(&place, &sender);
            count("kills");
        } else {
            victim.pause(LEASE.mul_f32(2.5 * random.f32()));
            count("pauses");
        }
        if blow % 20 == 10 {
            restart_database(if blow % 40 == 10 { "immediate" } else { "fast" });
            count("restarts");
        }
    }
    // A short run may not have had these by chance.
    let mut said: Vec<String> = lines.try_iter().collect();
    for victim in (0..3).cycle().take(20) {
        if ["dropped", "refunded"].iter().all(|what| said.iter().any(|line| line == what)) {
            break;
        }
        servers[victim].pause(2 * LEASE);
        let_run(&mut servers, 3 * LEASE);
        said.extend(lines.try_iter());
    }
    drop((servers, sender));
    said.extend(lines);
    assert_eq!(surplus(&place), 0);

    let audit = place.psql("SELECT record, mark FROM audit ORDER BY id");
    let (marks, moves) = check_audit(&audit);
    for mark in said.iter().filter_map(|line| line.strip_prefix("confirmed ")) {
        assert!(marks.contains(mark), "{mark} was confirmed, and lost");
    }
    for what in ["confirmed", "dropped", "refunded", "resumed"] {
        tally.insert(what, said.iter().filter(|line| line.starts_with(what)).count());
    }
    tally.extend([("writes", marks.len()), ("moves", moves)]);
    println!("{tally:?}");
    assert!(
        ["confirmed", "dropped", "refunded", "moves"].iter().all(|what| tally[what] > 0),
        "too little has happened"
    );
}
