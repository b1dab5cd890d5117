//! A server with a store, and little else.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cityrp_net::marker::Unchecked;
use cityrp_net::{Player, Registry, Server, ServerConfig, Session, Target, Value, VarErrorKind};
use cityrp_store::{Reader, RecordId, SavedRecord, Store, StoreConfig, StoreEvent};
use tempfile::TempDir;

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.var("money").local_player().uinteger(24).default(500).persist();
    registry.var("clan").player().string().persist();
    registry.var("status").player().bounded_string(32).client_owned().debounce(60.0).persist();
    registry.var("health").player().ubyte();
    registry.var("price").uint().persist();
    registry.var("misc").auto().server_only().persist();
    registry.var("tax").global().ubyte().persist();
    registry
}

pub fn account(key: &str) -> RecordId {
    RecordId::new("account", key)
}

pub fn server(registry: &Registry) -> Server {
    Server::with_config(registry.seal().unwrap(), ServerConfig::default().session(Session::start()))
}

/// The path is good for as long as the folder is kept.
pub fn new_file() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("city.db");
    (folder, path)
}

pub fn record(path: &Path, id: &RecordId) -> Option<SavedRecord> {
    Reader::open(path).unwrap().record(id).unwrap()
}

/// What the file has of a var, or nil.
pub fn saved(path: &Path, id: &RecordId, name: &str) -> Value {
    let value = |record: SavedRecord| record.values().iter().find(|saved| saved.name() == name).map(|it| it.value());
    record(path, id).and_then(value).into()
}

pub struct Game {
    pub server: Server,
    pub store: Store,
}

impl Game {
    pub fn open(path: &Path) -> Self {
        Self::with_vars(path, &registry())
    }

    pub fn with_vars(path: &Path, registry: &Registry) -> Self {
        Self::with_config(path, registry, StoreConfig::default().save_interval(Duration::MAX))
    }

    pub fn with_config(path: &Path, registry: &Registry, config: StoreConfig) -> Self {
        let mut server = server(registry);
        Self { store: Store::with_config(path, &mut server, config).unwrap(), server }
    }

    /// Joins and binds, without waiting for the load.
    pub fn connect(&mut self, key: &str) -> Player {
        let player = self.server.join().unwrap();
        self.bind(player, account(key));
        player
    }

    pub fn log_in(&mut self, key: &str) -> Player {
        let player = self.connect(key);
        self.store.sync(&mut self.server).unwrap();
        player
    }

    pub fn bind(&mut self, target: impl Target<Unchecked>, record: RecordId) {
        self.store.bind(&mut self.server, target, record).unwrap();
    }

    pub fn set(&mut self, target: impl Target<Unchecked>, name: &str, value: impl Into<Value>) {
        self.server.set(target, name, value.into()).unwrap();
    }

    pub fn refusal(&mut self, target: impl Target<Unchecked>, name: &str, value: impl Into<Value>) -> VarErrorKind {
        self.server.set(target, name, value.into()).unwrap_err().kind()
    }

    pub fn get(&self, target: impl Target<Unchecked>, name: &str) -> Value {
        self.server.get(target, name).unwrap().into()
    }

    pub fn update(&mut self) -> Vec<StoreEvent> {
        self.store.update(&mut self.server)
    }

    /// Returns the events so far.
    pub fn sync(&mut self) -> Vec<StoreEvent> {
        self.store.sync(&mut self.server).unwrap();
        self.update()
    }

    /// Ticks, and never syncs. The deadline only keeps a broken test from hanging.
    pub fn update_until(&mut self, mut is_done: impl FnMut(&Self, &[StoreEvent]) -> bool) -> Vec<StoreEvent> {
        let (start, mut events) = (Instant::now(), self.update());
        while !is_done(self, &events) {
            assert!(start.elapsed() < Duration::from_secs(120), "still waiting after {events:?}");
            std::thread::sleep(Duration::from_millis(1));
            events.extend(self.update());
        }
        events
    }

    pub fn await_load(&mut self, player: Player) -> Vec<StoreEvent> {
        self.update_until(|game, _| game.store.loaded(&game.server, player).is_some())
    }
}
