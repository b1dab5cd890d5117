//! One server. It takes players at random, moves their money, buys, sells and refunds, until its input is closed.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use cityrp_net::{Entity, Key, Player, Registry, Server, ServerConfig, Session};
use cityrp_store::{RecordId, Store, StoreConfig, StoreErrorKind, StoreEvent};

use crate::{ACCOUNTS, LEASE, START};

pub const MONEY: Key<i64> = Key::new("money");
pub const PRICE: Key<i64> = Key::new("price");
/// `TENURE:COUNT<BASE`: which load this write follows from, how many have, and the mark that the load found.
const MARK: Key<String> = Key::new("mark");
const MOST_PLAYERS: usize = 30;
const MOST_THINGS: usize = 10;

struct Tenure {
    name: u64,
    count: u64,
    base: String,
}

struct Teller {
    server: Server,
    store: Store,
    /// Loaded or not.
    players: Vec<Player>,
    tenures: HashMap<Entity, Tenure>,
    things: Vec<(Entity, RecordId)>,
}

pub fn server() -> Server {
    let mut registry = Registry::new();
    registry.var("money").player().int64().default(START).persist();
    registry.var("mark").player().string().default("").persist();
    registry.var("price").int64().persist();
    Server::with_config(registry.seal().unwrap(), ServerConfig::default().session(Session::start()))
}

pub fn run(url: &Path) {
    let parent = std::thread::spawn(|| std::io::stdin().lines().count());
    let config = StoreConfig::default().lease(LEASE).save_interval(LEASE / 20).record_wait(LEASE / 10);
    let mut server = server();
    let store = loop {
        match Store::with_config(url, &mut server, config.clone()) {
            Ok(store) => break store,
            Err(error) => assert_eq!(error.kind(), StoreErrorKind::Connection, "{error}"),
        }
        if parent.is_finished() {
            return;
        }
        std::thread::sleep(LEASE / 10);
    };
    let mut teller = Teller { server, store, players: Vec::new(), tenures: HashMap::new(), things: Vec::new() };
    while !parent.is_finished() {
        teller.tick();
        std::thread::sleep(Duration::from_millis(5));
    }
}

impl Teller {
    fn tick(&mut self) {
        let loaded: Vec<Player> =
            self.players.iter().copied().filter(|it| self.tenures.contains_key(&it.entity())).collect();
        if let (Some(&one), Some(&other)) = (fastrand::choice(&loaded), fastrand::choice(&loaded)) {
            let amount = fastrand::i64(1..100);
            self.pay(one, -amount);
            self.pay(other, amount);
            match fastrand::u8(..30) {
                0 => self.trade(one),
                1..=4 => self.remove(one.entity()),
                5 => self.store.find_leftovers(&mut self.server, "bought", "").unwrap(),
                6 | 7 => self.confirm(),
                _ => {}
            }
        }
        if self.players.len() < MOST_PLAYERS && fastrand::u8(..2) == 0 {
            self.admit();
        }
        let events = self.store.update(&mut self.server);
        events.iter().for_each(|event| self.follow(event));
        // The events can be those of a sync too, so only now is it known who is loaded.
        events.iter().for_each(|event| self.refund(event));
        self.server.flush(Duration::ZERO, &mut ());
    }

    fn admit(&mut self) {
        let player = self.server.join().unwrap();
        self.players.push(player);
        let account = RecordId::new("account", fastrand::i64(0..ACCOUNTS).to_string());
        if self.store.bind(&mut self.server, player, account).is_err() {
            self.remove(player.entity());
        }
    }

    fn remove(&mut self, entity: Entity) {
        self.tenures.remove(&entity);
        self.things.retain(|(thing, _)| *thing != entity);
        match self.players.iter().position(|player| player.entity() == entity) {
            Some(at) => self.server.leave(self.players.swap_remove(at)).unwrap(),
            // It can be gone already.
            None => drop(self.server.despawn(entity)),
        }
    }

    fn pay(&mut self, player: Player, amount: i64) {
        pay(&mut self.server, self.tenures.get_mut(&player.entity()).unwrap(), player, amount);
    }

    fn trade(&mut self, player: Player) {
        if self.things.len() < MOST_THINGS {
            let (thing, price) = (self.server.spawn().unwrap(), fastrand::i64(1..100));
            self.things.push((thing, self.store.create(&mut self.server, thing, "bought", "").unwrap()));
            self.server.set(thing, PRICE, price).unwrap();
            return self.pay(player, -price);
        }
        let (thing, record) = self.things[0].clone();
        self.pay(player, self.server.get_or(thing, PRICE, 0));
        self.remove(thing);
        self.store.delete(&mut self.server, &record).unwrap();
    }

    fn confirm(&mut self) {
        let marks: Vec<String> =
            self.tenures.keys().map(|&player| self.server.get_or(player, MARK, String::new())).collect();
        // That error is a load's, so the save has succeeded.
        if self.store.sync(&mut self.server).err().is_none_or(|error| error.holder().is_some()) {
            marks.iter().filter(|mark| !mark.is_empty()).for_each(|mark| println!("confirmed {mark}"));
        }
    }

    fn follow(&mut self, event: &StoreEvent) {
        match *event {
            StoreEvent::Loaded { entity: Some(entity), .. } => {
                let mark = self.server.get_or(entity, MARK, String::new());
                let base = mark.split('<').next().unwrap().into();
                self.tenures.insert(entity, Tenure { name: Session::start().world(), count: 0, base });
            }
            StoreEvent::LoadFailed { entity: Some(entity), .. } | StoreEvent::Lost { entity: Some(entity), .. } => {
                self.remove(entity)
            }
            StoreEvent::SaveDropped { .. } => println!("dropped"),
            StoreEvent::SaveResumed => println!("resumed"),
            _ => {}
        }
    }

    fn refund(&mut self, event: &StoreEvent) {
        let StoreEvent::Leftover(thing) = event else { return };
        let Some(&player) = self.players.iter().find(|player| self.tenures.contains_key(&player.entity())) else {
            return;
        };
        let (price, tenure) =
            (thing.get(self.server.schema(), PRICE).unwrap(), self.tenures.get_mut(&player.entity()).unwrap());
        let pay_back = |server: &mut Server| {
            pay(server, tenure, player, price);
            Ok::<_, ()>(())
        };
        if self.store.refund(&mut self.server, thing, pay_back) == Ok(true) {
            println!("refunded");
        }
    }
}

fn pay(server: &mut Server, tenure: &mut Tenure, player: Player, amount: i64) {
    tenure.count += 1;
    server.set(player, MONEY, server.get_or(player, MONEY, 0) + amount).unwrap();
    server.set(player, MARK, format!("{:x}:{}<{}", tenure.name, tenure.count, tenure.base)).unwrap();
}
