//! A server whose players are a few among many records.
//!
//! It times by hand, since the tick's worst case matters and the disk's work must finish between samples.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};

use cityrp_net::{Layout, NetVars, Player, Registry, Server, Session};
use cityrp_store::{Reader, RecordId, SavedRecord, Store, StoreConfig, StoreError};

#[derive(NetVars)]
#[netvars(scope = local_player)]
struct Citizen {
    #[netvar(persist)]
    money: u32,
    #[netvar(persist)]
    playtime: u32,
    #[netvar(persist, max_len = 32)]
    clan: String,
    #[netvar(persist, max_len = 64, key(max_len = 32))]
    inventory: BTreeMap<String, u16>,
}

pub struct City {
    server: Server,
    store: Store,
    players: Vec<Player>,
    round: u32,
}

fn account(number: u32) -> RecordId {
    RecordId::new("account", format!("{number:017}"))
}

/// Saves one citizen, and imports copies of it.
pub fn fill(path: &Path, records: u32) {
    let mut city = City::open(path, &[0]);
    let inventory = (0..8).map(|item| (format!("item {item}"), item)).collect();
    let citizen = Citizen { money: 1, playtime: 1, clan: "The Reds".into(), inventory };
    citizen.write(&mut city.server, city.players[0]).unwrap();
    city.store.sync(&mut city.server).unwrap();
    drop(city);
    let first = Reader::open(path).unwrap().record(&account(0)).unwrap().unwrap();
    let copy = |number| SavedRecord::new(account(number), Session::default(), first.values().into(), Vec::new());
    let copies = (1..records).map(|number| Ok::<_, StoreError>((number, copy(number)?)));
    cityrp_store::import(path, &BTreeSet::new(), copies).unwrap();
}

impl City {
    /// The players are spread over the records, as those of a real evening are.
    pub fn with_players(path: &Path, records: u32, online: usize) -> Self {
        let mut accounts: Vec<u32> = (0..records).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut accounts);
        Self::open(path, &accounts[..online])
    }

    fn open(path: &Path, accounts: &[u32]) -> Self {
        let mut registry = Registry::new();
        Citizen::register(registry.layout(Layout::new(1024, 13).unwrap()));
        let mut server = Server::new(registry.seal().unwrap());
        let config = StoreConfig::default().save_interval(Duration::ZERO);
        let mut store = Store::with_config(path, &mut server, config).unwrap();
        let players: Vec<_> = accounts.iter().map(|_| server.join().unwrap()).collect();
        for (&player, &number) in players.iter().zip(accounts) {
            store.bind(&mut server, player, account(number)).unwrap();
        }
        store.sync(&mut server).unwrap();
        drop(store.update(&mut server));
        Self { server, store, players, round: 0 }
    }

    fn change(&mut self, players: usize) {
        self.round += 1;
        for &player in &self.players[..players] {
            Citizen::set_money(&mut self.server, player, self.round + 1).unwrap();
            Citizen::set_playtime(&mut self.server, player, self.round + 1).unwrap();
        }
    }

    pub fn time_save(&mut self, players: usize) -> Duration {
        self.change(players);
        let start = Instant::now();
        self.store.sync(&mut self.server).unwrap();
        start.elapsed()
    }

    /// The sets count too, since that is where changes are logged.
    pub fn time_tick(&mut self, clock: impl Fn() -> Duration) -> Duration {
        let start = clock();
        self.change(128);
        assert!(self.store.update(&mut self.server).is_empty());
        let elapsed = clock() - start;
        self.store.sync(&mut self.server).unwrap();
        self.server.flush(Duration::ZERO, &mut ());
        elapsed
    }
}

pub fn milliseconds(samples: &mut [Duration], percentile: usize) -> f64 {
    samples.sort_unstable();
    samples[(samples.len() - 1) * percentile / 100].as_secs_f64() * 1000.0
}
