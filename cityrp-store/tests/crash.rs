//! Kills a server at random moments. `CITYRP_KILLS` says how often.
//!
//! Each step of the child moves money between accounts, buys or refunds, and counts itself. The steps follow from
//! their numbers, so the count in the file says exactly what the rest of the file must hold.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use cityrp_net::{Globals, Key, Player, Registry, Server, ServerConfig, Session};
use cityrp_store::{RecordId, Store, StoreConfig, StoreErrorKind, StoreEvent};

const ACCOUNTS: usize = 16;
const START: i64 = 1000;
const STEP: Key<u64> = Key::new("step");
const MONEY: Key<i64> = Key::new("money");
/// Large, so that a save spans many pages and the log is checkpointed often.
const RECEIPT: Key<String> = Key::new("receipt");
const PRICE: Key<i64> = Key::new("price");
/// What was paid for things and not yet refunded.
const SPENT: Key<i64> = Key::new("spent");

struct Bank {
    server: Server,
    store: Store,
    players: Vec<Player>,
}

fn server() -> Server {
    let mut registry = Registry::new();
    registry.var("step").global().uint64().default(0).persist();
    registry.var("spent").global().int64().default(0).persist();
    registry.var("money").player().int64().default(START).persist();
    registry.var("receipt").player().string().default("").persist();
    registry.var("price").int64().persist();
    Server::with_config(registry.seal().unwrap(), ServerConfig::default().session(Session::start()))
}

fn open(path: &Path) -> Bank {
    let mut server = server();
    let mut store =
        Store::with_config(path, &mut server, StoreConfig::default().save_interval(Duration::ZERO)).unwrap();
    let players: Vec<Player> = (0..ACCOUNTS).map(|_| server.join().unwrap()).collect();
    for player in &players {
        store.bind(&mut server, *player, RecordId::new("account", player.index().to_string())).unwrap();
    }
    store.bind(&mut server, Globals, RecordId::new("bank", "")).unwrap();
    store.find_leftovers(&mut server, "bought", "").unwrap();
    store.sync(&mut server).unwrap();
    Bank { server, store, players }
}

/// The payer, the payee and the amount.
fn transfer(step: u64) -> (usize, usize, i64) {
    let mut random = fastrand::Rng::with_seed(step);
    (random.usize(..ACCOUNTS), random.usize(..ACCOUNTS), random.i64(1..100))
}

fn receipt(step: u64) -> String {
    format!("{step:09} ").repeat(1000)
}

fn spend(server: &mut Server, amount: i64) -> Result<(), cityrp_net::VarError> {
    server.set(Globals, SPENT, server.get_or(Globals, SPENT, 0) + amount).map(drop)
}

/// Its steps are bounded, so that it ends by itself if its parent dies.
fn run_child(path: &Path) {
    println!("\nstarting");
    let Bank { mut server, mut store, players } = open(path);
    let first = server.get_or(Globals, STEP, 0) + 1;
    for step in first..first + 20_000 {
        let (payer, payee, amount) = transfer(step);
        for (player, change) in [(players[payer], -amount), (players[payee], amount)] {
            server.set(player, MONEY, server.get_or(player, MONEY, 0) + change).unwrap();
        }
        server.set(players[payee], RECEIPT, receipt(step)).unwrap();
        server.set(Globals, STEP, step).unwrap();
        if step % 7 == 0 {
            let thing = server.spawn().unwrap();
            store.create(&mut server, thing, "bought", "").unwrap();
            server.set(thing, PRICE, amount).unwrap();
            spend(&mut server, amount).unwrap();
        }
        for event in store.update(&mut server) {
            if let StoreEvent::Leftover(thing) = event {
                let price = thing.get(server.schema(), PRICE).unwrap();
                assert!(store.refund(&mut server, &thing, |server| spend(server, -price)).unwrap());
            }
        }
        if step % 5 == 0 {
            store.sync(&mut server).unwrap();
            println!("saved {step}");
        }
    }
}

/// Returns the last step that the child was told is saved.
fn run_and_kill(path: &Path, waits_for_a_save: bool) -> u64 {
    let mut child = Command::new(std::env::current_exe().unwrap())
        .arg("--nocapture")
        .env("CITYRP_CRASH_CHILD", path)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let acknowledged = |line: String| line.strip_prefix("saved ")?.parse::<u64>().ok();
    lines.find(|line| line == "starting").expect("the child starts");
    let first = waits_for_a_save.then(|| lines.find_map(acknowledged).expect("the child saves"));
    if waits_for_a_save {
        assert_eq!(Store::open(path, &mut server()).unwrap_err().kind(), StoreErrorKind::Locked);
    }
    std::thread::sleep(Duration::from_micros(fastrand::u64(..if waits_for_a_save { 150_000 } else { 15_000 })));
    assert!(child.try_wait().unwrap().is_none(), "the child ended by itself");
    child.kill().unwrap();
    child.wait().unwrap();
    lines.filter_map(acknowledged).last().or(first).unwrap_or(0)
}

#[test]
fn kills_lose_no_acknowledged_save_and_tear_none() {
    if let Some(path) = std::env::var_os("CITYRP_CRASH_CHILD") {
        return run_child(path.as_ref());
    }
    let kills: u32 = std::env::var("CITYRP_KILLS").map_or(12, |kills| kills.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bank.db");
    let (mut last_step, mut accounts) = (0, vec![(START, String::new()); ACCOUNTS]);
    for kill in 0..kills {
        // Every fourth lands while the child creates, opens or loads the file.
        let acknowledged = run_and_kill(&path, kill % 4 != 0);
        let Bank { mut server, mut store, players } = open(&path);
        let step = server.get_or(Globals, STEP, 0);
        assert!(step >= acknowledged.max(last_step), "kill {kill} went back to step {step}, from {acknowledged}");
        for step in last_step + 1..=step {
            let (payer, payee, amount) = transfer(step);
            accounts[payer].0 -= amount;
            accounts[payee] = (accounts[payee].0 + amount, receipt(step));
        }
        last_step = step;
        let read = |&player| (server.get_or(player, MONEY, 0), server.get_or(player, RECEIPT, String::new()));
        assert!(players.iter().map(read).eq(accounts.iter().cloned()), "kill {kill} tore step {step}");

        let events = store.update(&mut server);
        let price =
            |event| if let StoreEvent::Leftover(thing) = event { thing.get(server.schema(), PRICE) } else { None };
        let owed: i64 = events.into_iter().filter_map(price).sum();
        assert_eq!(owed, server.get_or(Globals, SPENT, 0), "kill {kill} tore a purchase or a refund");
    }
    let file = rusqlite::Connection::open(&path).unwrap();
    assert_eq!(file.pragma_query_value(None, "integrity_check", |row| row.get::<_, String>(0)).unwrap(), "ok");
    println!("{kills} kills, {last_step} steps");
}
