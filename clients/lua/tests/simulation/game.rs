//! A seeded game: a Rust server, the twins as one player's client, a slow link each way, and a lagging engine.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use cityrp_net::{
    Entity, Features, Lifecycle, Player, Query, Server, ServerConfig, ServerEvent, Session, Value, Var, Verdict,
};
use fastrand::Rng;

use super::schema::{CLASSES, Plan};
use crate::host::Host;
use crate::random;
use crate::twins::{Call, Twins};

struct Judge {
    refuses: bool,
}

impl cityrp_net::Host for Judge {
    fn judge(&mut self, _: &Query<'_>) -> Verdict {
        if self.refuses { Verdict::Refuse("no".into()) } else { Verdict::Accept }
    }
}

pub struct Game<'h> {
    pub rng: Rng,
    pub server: Server,
    pub player: Player,
    pub twins: Twins<'h>,
    /// Every call that the twins have had.
    pub history: Vec<Call>,
    /// The commands that the server has taken.
    pub commands: Vec<(String, Value)>,
    plan: Plan,
    now: Duration,
    to_server: VecDeque<Vec<u8>>,
    to_client: VecDeque<Vec<u8>>,
    /// The server's entities that the client's engine shows.
    engine: BTreeMap<u32, Entity>,
}

impl<'h> Game<'h> {
    pub fn new(host: &'h Host, lifecycle: Lifecycle, seed: u64) -> Self {
        Self::offering(host, lifecycle, seed, Features::NONE)
    }

    pub fn offering(host: &'h Host, lifecycle: Lifecycle, seed: u64, features: Features) -> Self {
        let mut rng = Rng::with_seed(seed);
        let plan = Plan::new(&mut rng, lifecycle, features);
        let config = ServerConfig::default()
            .session(Session::new(rng.u64(..), rng.u64(..)))
            .split_bytes([100, 16_384][rng.usize(..2)])
            .resync_bytes_per_player([30, 16_384][rng.usize(..2)]);
        let mut server = Server::with_config(plan.seal(), config);
        let player = server.join_at(rng.u32(1..=2), u32::MAX - rng.u32(..8)).unwrap();
        let twins = Twins::offering(host, format!("{lifecycle:?}, {features}, seed {seed}"), features);
        let (history, commands, now, to_server, to_client, engine) = Default::default();
        let mut game = Self { rng, server, player, twins, history, commands, plan, now, to_server, to_client, engine };
        game.call(Call::Flush(now));
        game
    }

    /// Makes a call on both clients and compares them. Only the Lua client's messages go to the server.
    pub fn call(&mut self, call: Call) -> bool {
        let is_taken = self.twins.call(&call);
        self.history.push(call);
        self.to_server.extend(self.twins.compare_output());
        self.twins.compare_state();
        self.twins.compare_reads();
        is_taken
    }

    pub fn random_value(&mut self, var: &Var) -> Value {
        if self.rng.u8(..8) == 0 { Value::Nil } else { random::value(&mut self.rng, var.codec(), var.layout()) }
    }

    fn indexes(&self) -> std::ops::Range<u32> {
        0..1 << self.server.schema().layout().entity_bits()
    }

    fn deliver_to_server(&mut self, most: usize) {
        for message in self.to_server.drain(..most.min(self.to_server.len())) {
            self.server.receive(self.player, &message).expect("the server takes what the Lua client sends");
        }
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Command(notice) => self.commands.push((notice.var().name().into(), notice.value())),
                // A reload may have ended it, and some get no answer.
                ServerEvent::Request(request) => match self.rng.u8(..4) {
                    0 => {}
                    1 => _ = self.server.refuse(&request, "not today"),
                    reply => _ = self.server.reply(&request, request.var().name(), Value::from(reply)),
                },
                _ => {}
            }
        }
    }

    fn deliver_to_client(&mut self, most: usize) {
        for message in self.to_client.drain(..most.min(self.to_client.len())).collect::<Vec<_>>() {
            assert!(self.call(Call::Receive(message)), "the clients take what the server sends");
        }
    }

    /// Times are whole quarters of a second, which doubles hold exactly.
    fn tick(&mut self, refuses: bool) {
        self.now += Duration::from_millis(250);
        self.server.flush(self.now, &mut Judge { refuses });
        self.to_client.extend(std::iter::from_fn(|| self.server.poll_message(self.player)).map(|sent| sent.to_vec()));
        self.call(Call::Flush(self.now));
    }

    /// Brings the engine up to date at one index, which may be before or after the messages are.
    fn update_engine(&mut self, index: u32) {
        let current = self.server.entity(index);
        if self.server.schema().lifecycle() == Lifecycle::Managed || self.engine.get(&index) == current.as_ref() {
            return;
        }
        if self.engine.remove(&index).is_some() {
            self.call(Call::Despawn(index));
        }
        let Some(entity) = current else { return };
        let user_id = self.server.player(index).and_then(|player| self.server.user_id(player));
        assert!(self.call(user_id.map_or(Call::Spawn(index), |user_id| Call::Join { index, user_id })));
        self.engine.insert(index, entity);
    }

    fn toggle_entity(&mut self, index: u32) {
        match self.server.entity(index) {
            Some(entity) if entity == self.player.entity() => {}
            Some(entity) => self.server.despawn(entity).unwrap(),
            None if self.server.schema().layout().is_player(index) => drop(self.server.join().unwrap()),
            None => {
                let class = self
                    .rng
                    .choice(CLASSES)
                    .filter(|&class| self.server.schema().classes().iter().any(|known| known == class));
                self.server.spawn_at(index, class).unwrap();
            }
        }
    }

    /// Some of these are refused, for a wrong scope or a reference to nothing, and change nothing.
    fn write_on_server(&mut self) {
        let var = self.rng.choice(self.server.schema().vars()).unwrap().clone();
        let value = self.random_value(&var);
        let places: Vec<_> = self.server.entities().map(Some).chain([None]).collect();
        for place in self.rng.choose_multiple(places, 3) {
            let _ = if var.is_no_sync() {
                self.server.emit(place, &var, &value)
            } else {
                self.server.set(place, &var, &value)
            };
        }
    }

    /// Changes a part of some var everywhere. Most of the calls do not suit it, and are refused.
    pub fn edit_on_server(&mut self) {
        let var = self.rng.choice(self.server.schema().vars()).unwrap().clone();
        let mut elements: Vec<(Value, Value)> = match self.random_value(&var) {
            Value::List(items) => (0..).map(Value::Int).zip(items).collect(),
            Value::Table(table) => table.iter().map(|(key, item)| (key.clone(), item.clone())).collect(),
            _ => return,
        };
        elements.truncate(2);
        for place in self.server.entities().map(Some).chain([None]).collect::<Vec<_>>() {
            let Ok(mut editor) = self.server.edit(place, &var) else { continue };
            for (index, item) in elements.iter().cloned() {
                let _ = match self.rng.u8(..4) {
                    0 => editor.remove(index),
                    1 => editor.put(index, item),
                    _ => editor.insert(self.rng.usize(..=editor.len()), item),
                };
            }
        }
    }

    fn write_on_client(&mut self) {
        let Some(var) = self.rng.choice(self.twins.rust.schema().vars()).cloned() else { return };
        let (name, value) = (var.name().into(), self.random_value(&var));
        self.call(if var.is_no_sync() { Call::Command(name, value) } else { Call::Set(name, value) });
    }

    /// Hides an entity or gives it away, or has the client aim at one. Most of the client's calls are refused.
    pub fn use_calls(&mut self) {
        let (index, coin) = (self.rng.u32(self.indexes()), self.rng.bool());
        match (self.rng.u8(..8), self.server.entity(index)) {
            (0, Some(entity)) => _ = self.server.set_owner(entity, (self.rng.u8(..4) != 0).then_some(self.player)),
            (1, Some(entity)) if self.server.schema().lifecycle() == Lifecycle::Managed => {
                self.server.set_hidden(entity, coin).unwrap()
            }
            _ => {
                let Some(var) = self.rng.choice(self.twins.rust.schema().vars()).cloned() else { return };
                let index =
                    self.rng.choice(self.twins.rust.entities().collect::<Vec<_>>()).map_or(index, Entity::index);
                let methods = if var.is_no_sync() { ["call", "request"] } else { ["set_on", "predict"] };
                let (method, value) = (methods[usize::from(coin)], self.random_value(&var));
                self.call(Call::On { method, index, name: var.name().into(), value });
            }
        }
    }

    pub fn step(&mut self) {
        let (index, count, coin) = (self.rng.u32(self.indexes()), self.rng.usize(1..8), self.rng.bool());
        match self.rng.u8(..200) {
            0 => self.server.change_world(self.server.session().next_world()).unwrap(),
            1..3 => {
                (0..count).for_each(|_| self.plan.change(&mut self.rng));
                self.server.reload(self.plan.seal()).unwrap();
            }
            3..6 => {
                for var in self.server.schema().vars().to_vec().iter().filter(|var| var.is_predictable()) {
                    self.server.settle(self.player, var).unwrap();
                }
            }
            6..10 => {
                if let Some(entity) = self.server.entity(index) {
                    self.server.set_visible(self.player, entity, coin).unwrap();
                }
            }
            10..30 => self.toggle_entity(index),
            30..50 => self.update_engine(index),
            50..75 => self.write_on_client(),
            75..100 => self.tick(count == 1),
            100..120 => self.deliver_to_server(count),
            120..150 => self.deliver_to_client(count),
            _ => self.write_on_server(),
        }
    }

    /// Lets everything arrive and every prediction end. After that the twins must agree on converted vars too.
    pub fn settle(&mut self) {
        for entity in self.server.entities().collect::<Vec<_>>() {
            self.server.set_visible(self.player, entity, true).unwrap();
        }
        self.indexes().for_each(|index| self.update_engine(index));
        for _ in 0..30 {
            self.deliver_to_server(usize::MAX);
            self.tick(false);
            self.deliver_to_client(usize::MAX);
        }
        self.twins.converted.clear();
        self.twins.compare_state();
    }
}
