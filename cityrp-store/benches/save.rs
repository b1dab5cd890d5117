//! What a save costs, by how much has changed and how much is stored, and how much of that the tick pays.
//!
//! It times by hand, since the tick's worst case matters and the disk's work must finish between samples.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use cityrp_net::{Layout, NetVars, Player, Registry, Server};
use cityrp_store::{RecordId, Store, StoreConfig};

const ONLINE: u32 = 1024;
const SAVES: usize = 101;
const TICKS: usize = 1001;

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

struct City {
    server: Server,
    store: Store,
    players: Vec<Player>,
    round: u32,
}

impl City {
    /// The players are spread over the file, as those of a real evening are.
    fn with_records(path: &Path, records: u32) -> Self {
        let mut registry = Registry::new();
        Citizen::register(registry.layout(Layout::new(ONLINE, 13).unwrap()));
        let mut server = Server::new(registry.seal().unwrap());
        let store = Store::with_config(path, &mut server, StoreConfig::default().save_interval(Duration::ZERO));
        let players = (0..ONLINE).map(|_| server.join().unwrap()).collect();
        let mut city = Self { server, store: store.unwrap(), players, round: 0 };
        let inventory = (0..8).map(|item| (format!("item {item}"), item)).collect();
        let citizen = Citizen { money: 1, playtime: 1, clan: "The Reds".into(), inventory };
        let mut accounts: Vec<u32> = (0..records).collect();
        for batch in accounts.chunks(ONLINE as usize) {
            city.log_in(batch);
            city.players.iter().take(batch.len()).for_each(|&player| citizen.write(&mut city.server, player).unwrap());
        }
        fastrand::Rng::with_seed(1).shuffle(&mut accounts);
        city.log_in(&accounts[..ONLINE as usize]);
        city
    }

    fn log_in(&mut self, accounts: &[u32]) {
        self.players.iter().for_each(|&player| self.store.unbind(&mut self.server, player).unwrap());
        for (&player, account) in self.players.iter().zip(accounts) {
            self.store.bind(&mut self.server, player, RecordId::new("account", format!("{account:017}"))).unwrap();
        }
        self.store.sync(&mut self.server).unwrap();
        drop(self.store.update(&mut self.server));
    }

    fn change(&mut self, players: usize) {
        self.round += 1;
        for &player in &self.players[..players] {
            Citizen::set_money(&mut self.server, player, self.round + 1).unwrap();
            Citizen::set_playtime(&mut self.server, player, self.round + 1).unwrap();
        }
    }

    fn time_save(&mut self, players: usize) -> Duration {
        self.change(players);
        let start = Instant::now();
        self.store.sync(&mut self.server).unwrap();
        start.elapsed()
    }

    /// The sets count too, since that is where changes are logged.
    fn time_tick(&mut self) -> Duration {
        let start = Instant::now();
        self.change(128);
        assert!(self.store.update(&mut self.server).is_empty());
        let elapsed = start.elapsed();
        self.store.sync(&mut self.server).unwrap();
        self.server.flush(Duration::ZERO, &mut ());
        elapsed
    }
}

fn milliseconds(samples: &mut [Duration], percentile: usize) -> f64 {
    samples.sort_unstable();
    samples[(samples.len() - 1) * percentile / 100].as_secs_f64() * 1000.0
}

fn main() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut small = City::with_records(&folder.path().join("small.db"), ONLINE);
    let mut large = City::with_records(&folder.path().join("large.db"), 100_000);

    println!("median ms until a save is on the disk\nchanged players  1,024 records  100,000 records  ratio");
    let mut save_of_128 = 0.0;
    for players in [0, 1, 16, 128, 1024] {
        // In turns, so that a busy moment falls on both.
        let (mut few, mut many): (Vec<_>, Vec<_>) =
            (0..SAVES).map(|_| (small.time_save(players), large.time_save(players))).unzip();
        let (few, many) = (milliseconds(&mut few, 50), milliseconds(&mut many, 50));
        println!("{players:15}  {few:13.4}  {many:15.4}  {:5.2}", many / few);
        save_of_128 = if players == 128 { many } else { save_of_128 };
    }
    let mut ticks: Vec<Duration> = (0..TICKS).map(|_| large.time_tick()).collect();
    let [median, high, worst] = [50, 99, 100].map(|percentile| milliseconds(&mut ticks, percentile));
    println!("\nthe tick's share for 128 changed players, 100,000 records");
    println!("median {median:.3} ms, 99th percentile {high:.3} ms, worst {worst:.3} ms");
    println!("the median is {:.1}% of the whole save", 100.0 * median / save_of_128);
}
