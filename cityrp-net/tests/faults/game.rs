//! A server and its clients, with each delivery in the test's hands.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use cityrp_net::*;

pub const TICK: Duration = Duration::from_millis(15);
pub const SECOND: Duration = Duration::from_secs(1);

pub struct Game {
    pub server: Server,
    pub now: Duration,
    clients: BTreeMap<Player, Client>,
}

pub fn schema(declare: impl FnOnce(&mut Registry)) -> Schema {
    let mut registry = Registry::new();
    declare(&mut registry);
    registry.seal().unwrap()
}

pub fn int(number: i32) -> Value {
    number.into()
}

pub fn goodbye() -> Goodbye {
    Goodbye::new(GoodbyeReason::Other, "farewell")
}

impl Game {
    pub fn new(declare: impl FnOnce(&mut Registry)) -> Self {
        Self::with_config(ServerConfig::default(), declare)
    }

    pub fn with_config(config: ServerConfig, declare: impl FnOnce(&mut Registry)) -> Self {
        let server = Server::with_config(schema(declare), config.session(Session::new(1, 1)));
        Self { server, now: Duration::ZERO, clients: BTreeMap::new() }
    }

    pub fn new_client(&self) -> Client {
        Client::new(self.server.schema().clone())
    }

    /// Adds a player whose client has yet to speak.
    pub fn seat(&mut self, client: Client) -> Player {
        let player = self.server.join().unwrap();
        self.clients.insert(player, client);
        player
    }

    /// Adds a player, brings it up to date, and forgets what everyone has reported so far.
    pub fn join(&mut self) -> Player {
        let player = self.seat(self.new_client());
        self.settle();
        self.forget();
        player
    }

    pub fn leave(&mut self, player: Player) -> Client {
        self.server.leave(player).unwrap();
        self.clients.remove(&player).unwrap()
    }

    pub fn set(&mut self, target: impl Target<marker::Unchecked>, name: &str, value: impl Into<Value>) {
        self.server.set(target, name, value.into()).unwrap();
    }

    pub fn upload(&mut self, player: Player) {
        while let Some(message) = self[player].poll_message() {
            assert!(matches!(self.server.receive(player, &message), Ok(()) | Err(PeerError::Closed)));
        }
    }

    pub fn download(&mut self, player: Player) {
        while let Some(message) = self.server.poll_message(player) {
            assert!(matches!(self[player].receive(&message), Ok(()) | Err(PeerError::Closed)));
        }
    }

    /// Moves the clock on and flushes the server. Nothing is delivered.
    pub fn flush_after(&mut self, elapsed: Duration) {
        self.now += elapsed;
        self.server.flush(self.now, &mut ());
    }

    pub fn tick(&mut self) {
        self.tick_with(&mut ());
    }

    pub fn tick_with(&mut self, host: &mut dyn Host) {
        self.now += TICK;
        let (players, now): (Vec<_>, _) = (self.clients.keys().copied().collect(), self.now);
        for &player in &players {
            self[player].flush(now);
            self.upload(player);
        }
        self.server.flush(now, host);
        players.into_iter().for_each(|player| self.download(player));
    }

    pub fn settle(&mut self) {
        self.settle_with(&mut ());
    }

    /// Ticks until the server has had nothing to do for a few round trips.
    pub fn settle_with(&mut self, host: &mut dyn Host) {
        let mut quiet_ticks = 0;
        for _ in 0..1000 {
            self.tick_with(host);
            quiet_ticks = if self.server.next_wakeup().is_none() { quiet_ticks + 1 } else { 0 };
            if quiet_ticks == 4 {
                return;
            }
        }
        panic!("it never went quiet");
    }

    pub fn run_for(&mut self, time: Duration) {
        (0..time.as_millis() / TICK.as_millis()).for_each(|_| self.tick());
    }

    pub fn forget(&mut self) {
        self.reports();
        self.clients.values_mut().for_each(|client| while client.poll_event().is_some() {});
    }

    pub fn reports(&mut self) -> Vec<ServerEvent> {
        std::iter::from_fn(|| self.server.poll_event()).collect()
    }

    pub fn events(&mut self, player: Player) -> Vec<ClientEvent> {
        std::iter::from_fn(|| self[player].poll_event()).collect()
    }

    /// What each command since the last call carries.
    pub fn commands(&mut self) -> Vec<Value> {
        let value = |report| if let ServerEvent::Command(command) = report { Some(command.value()) } else { None };
        self.reports().into_iter().filter_map(value).collect()
    }

    /// A client's events, refusals and end since the last call, in short.
    pub fn story(&mut self, player: Player) -> Vec<String> {
        let line = |event| match event {
            ClientEvent::Event(notice) => Some(notice.var().name().to_owned()),
            ClientEvent::Refused { var, .. } => Some(format!("refused {var}")),
            ClientEvent::Closed(_) => Some("closed".to_owned()),
            _ => None,
        };
        self.events(player).into_iter().filter_map(line).collect()
    }

    /// A var as a client reads it, on its own entity at that index.
    pub fn seen(&self, viewer: Player, entity: impl Into<Entity>, name: &str) -> Value {
        let copy = self[viewer].entity(entity.into().index()).unwrap();
        self[viewer].get(copy, name).unwrap().unwrap_or_default()
    }

    pub fn connection(&self, player: Player) -> ConnectionInfo {
        self.server.connection(player).unwrap()
    }
}

impl Index<Player> for Game {
    type Output = Client;

    fn index(&self, player: Player) -> &Client {
        &self.clients[&player]
    }
}

impl IndexMut<Player> for Game {
    fn index_mut(&mut self, player: Player) -> &mut Client {
        self.clients.get_mut(&player).unwrap()
    }
}
