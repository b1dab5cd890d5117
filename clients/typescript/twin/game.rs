//! A random game between a server and one recorded client, over a bad link.

use std::time::Duration;

use anyhow::Result;
use cityrp_net::harness::{Link, Path};
use cityrp_net::{
    Client, Entity, Features, Globals, Host, Lifecycle, Player, Query, Scope, Server, ServerConfig, ServerEvent,
    Session, Value, Var, Verdict,
};
use fastrand::Rng;
use serde_json::json;

use crate::recorder::Recorder;
use crate::schema::{CLASSES, GROUP, Plan};
use crate::values;

/// Long enough for every resend, resync and debounce.
const QUIET_TICKS: u32 = 25;
const QUIET_TICK: Duration = Duration::from_millis(250);

/// The entities that an engine's snapshot has, with the players' UserIDs.
type Snapshot = Vec<(u32, Option<u32>)>;

struct Judge(Rng);

impl Host for Judge {
    fn judge(&mut self, _: &Query<'_>) -> Verdict {
        if self.0.u8(..4) == 0 { Verdict::Refuse("no".into()) } else { Verdict::Accept }
    }
}

pub struct Game {
    rng: Rng,
    plan: Plan,
    server: Server,
    player: Player,
    recorder: Recorder,
    up: Path<Vec<u8>>,
    down: Path<Vec<u8>>,
    engine: Option<(Path<Snapshot>, Snapshot)>,
    /// Some of what the server sends has a bit flipped or its end cut off.
    is_damaged: bool,
}

impl Game {
    pub fn new(seed: u64, is_damaged: bool) -> Result<Self> {
        let mut rng = Rng::with_seed(seed);
        let plan = Plan::new(&mut rng)?;
        let config = ServerConfig::default()
            .session(Session::new(seed, 1))
            .split_bytes(rng.choice([64, 16_384]).unwrap_or(64))
            .resync_bytes_per_player(rng.choice([128, 16_384]).unwrap_or(128))
            .datagram_bytes(rng.usize(256..1200));
        let mut server = Server::with_config(plan.seal()?, config);
        let player = server.join()?;
        let millis = |rng: &mut Rng, most| Duration::from_millis(rng.u64(..most));
        let link = Link::default().latency(millis(&mut rng, 80)).jitter(millis(&mut rng, 40)).seed(seed);
        let link =
            link.loss(0.02 + rng.f64() * 0.2).duplication(0.05).reordering(0.05).resend_time(millis(&mut rng, 200));
        let optional = [
            Features::TICKS | Features::DATAGRAMS,
            Features::DATAGRAMS,
            Features::CALLS,
            Features::PATCHES,
            Features::COMPACT,
        ];
        let features = Features::ALL.without(optional.get(rng.usize(..20)).copied().unwrap_or(Features::NONE));
        let has_engine = server.schema().lifecycle() == Lifecycle::External && rng.u8(..4) != 0;
        Ok(Self {
            recorder: Recorder::new(seed, features, has_engine, 1),
            up: Path::new(link, 0),
            down: Path::new(link, 1),
            engine: has_engine.then(|| (Path::new(link, 2), Vec::new())),
            rng,
            plan,
            server,
            player,
            is_damaged,
        })
    }

    pub fn play(mut self) -> Result<()> {
        let ticks = if self.rng.u8(..8) == 0 { 300 } else { self.rng.u32(30..90) };
        let period = self.rng.u64(15..70);
        for _ in 0..ticks {
            self.change_the_world()?;
            for _ in 0..self.rng.u8(..12) {
                self.set_something();
            }
            if self.rng.u8(..3) == 0 {
                self.write_something();
            }
            let elapsed = Duration::from_millis(period + self.rng.u64(..2));
            if !self.tick(elapsed) {
                self.recorder.finish(false);
                return Ok(());
            }
        }
        self.server.set_backed_up(self.player, false)?;
        let is_settled = (0..QUIET_TICKS).all(|_| self.tick(QUIET_TICK));
        self.recorder.finish(is_settled && !self.is_damaged);
        Ok(())
    }

    /// Whether the client is still connected.
    fn tick(&mut self, elapsed: Duration) -> bool {
        self.recorder.now += elapsed;
        self.run_server();
        self.run_engine();
        let now = self.recorder.now;
        while let Some(message) = self.down.take_reliable(now) {
            let message = self.damaged(message);
            self.recorder.receive(&message);
            if self.recorder.client().is_closed() {
                return false;
            }
        }
        while let Some(datagram) = self.down.take_datagram(now) {
            let datagram = self.damaged(datagram);
            self.recorder.receive_datagram(&datagram);
        }
        self.recorder.flush();
        let sent = self.recorder.take_sent();
        sent.messages.into_iter().for_each(|message| self.up.send_reliable(now, message));
        sent.datagrams.into_iter().for_each(|datagram| self.up.send_datagram(now, datagram));
        true
    }

    fn damaged(&mut self, mut bytes: Vec<u8>) -> Vec<u8> {
        if self.is_damaged && self.rng.u8(..24) == 0 {
            let at = self.rng.usize(..bytes.len());
            match self.rng.u8(..8) {
                0 => bytes.truncate(at),
                _ => bytes[at] ^= 1 << self.rng.u8(..8),
            }
        }
        bytes
    }

    // The server turns down much of what is asked at random, here and below. That is part of the game.
    fn run_server(&mut self) {
        let (now, player) = (self.recorder.now, self.player);
        while let Some(message) = self.up.take_reliable(now) {
            let _ = self.server.receive(player, &message);
        }
        while let Some(datagram) = self.up.take_datagram(now) {
            let _ = self.server.receive_datagram(player, &datagram, now);
        }
        while self.server.poll_input(player).is_some() {}
        while let Some(event) = self.server.poll_event() {
            let _ = match (event, self.rng.u8(..8)) {
                (ServerEvent::Request(call) | ServerEvent::Command(call), 0 | 1) => self.server.refuse(&call, "nö"),
                (ServerEvent::Request(call), 3..) => {
                    let reply = self.server.schema().var(format!("{}.reply", call.var().name()).as_str()).cloned();
                    let value = reply.map(|var| self.value_of(&var)).unwrap_or_default();
                    self.server.reply(&call, call.var().name(), value)
                }
                _ => Ok(()),
            };
        }
        self.server.flush(now, &mut Judge(self.rng.fork()));
        while let Some(message) = self.server.poll_message(player) {
            self.down.send_reliable(now, message.into());
        }
        while let Some(datagram) = self.server.poll_datagram(player) {
            self.down.send_datagram(now, datagram.into());
        }
    }

    fn run_engine(&mut self) {
        let (server, recorder) = (&self.server, &mut self.recorder);
        let Some((path, shown)) = &mut self.engine else { return };
        let seen = server
            .entities()
            .filter(|&entity| server.exists_for(self.player, entity) && entity != self.player.entity());
        let user_id = |index| server.player(index).and_then(|player| server.user_id(player));
        path.send_reliable(recorder.now, seen.map(|entity| (entity.index(), user_id(entity.index()))).collect());
        while let Some(snapshot) = path.take_reliable(recorder.now) {
            for &(index, _) in shown.iter().filter(|entity| !snapshot.contains(entity)) {
                if let Some(entity) = recorder.client().entity(index) {
                    recorder.attempt(json!({ "call": "despawn", "entity": index }), |client| client.despawn(entity));
                }
            }
            for &(index, user_id) in snapshot.iter().filter(|entity| !shown.contains(entity)) {
                recorder.attempt(
                    json!({ "call": "spawn", "entity": index, "userId": user_id }),
                    |client| match user_id {
                        Some(user_id) => client.join_at(index, user_id).map(Entity::from),
                        None => client.spawn_at(index),
                    },
                );
            }
            *shown = snapshot;
        }
    }

    fn change_the_world(&mut self) -> Result<()> {
        let (rng, server, player) = (&mut self.rng, &mut self.server, self.player);
        let entity = rng.choice(server.entities().collect::<Vec<_>>()).unwrap_or(player.entity());
        let other = server.player(entity.index()).filter(|&other| other != player);
        let _ = match rng.u8(..100) {
            0..20 if server.entities().count() < 8 => {
                let index = rng.u32(..16);
                server.spawn_at(index, CLASSES.get(rng.usize(..3)).copied()).map(drop)
            }
            20..24 if server.player(entity.index()).is_none() => server.despawn(entity),
            24..28 => other.map_or(Ok(()), |other| server.leave(other)),
            28..31 => server.join().map(drop),
            31..37 => server.set_hidden(entity, rng.bool()),
            37..42 => server.set_shown(player, entity, rng.bool()),
            42..52 => server.set_owner(entity, Some(player).filter(|_| rng.u8(..3) != 0)),
            52..55 => server.set_member(GROUP, player, rng.bool()),
            55..59 => server.set_visible(player, entity, rng.bool()),
            59..62 => server.teleport(entity),
            62..68 => server.set_backed_up(player, rng.u8(..6) == 0),
            68 => {
                self.plan.change(rng);
                server.reload(self.plan.seal()?)?;
                Ok(())
            }
            69 if rng.u8(..4) == 0 => server.change_world(server.session().next_world()),
            _ => Ok(()),
        };
        Ok(())
    }

    /// References mostly name an entity that exists.
    fn value_of(&mut self, var: &Var) -> Value {
        let index = self.rng.choice(self.server.entities().map(Entity::index).collect::<Vec<_>>()).unwrap_or(0);
        match values::value(&mut self.rng, var.codec(), self.server.schema().layout()) {
            Value::Entity(_) => Value::Entity(index),
            Value::Player(_) if self.server.player(index).is_some() => Value::Player(index),
            value => value,
        }
    }

    fn set_something(&mut self) {
        let Some(var) = self.rng.choice(self.server.schema().vars()).cloned() else { return };
        let entity = self.rng.choice(self.server.entities().collect::<Vec<_>>()).unwrap_or(self.player.entity());
        let fresh = self.value_of(&var);
        let (rng, server, name) = (&mut self.rng, &mut self.server, var.name());
        let is_global = var.scope() == Scope::Global;
        let old = if is_global { server.get(Globals, name) } else { server.get(entity, name) };
        let value = match (old, rng.u8(..16)) {
            (_, 0) => Value::Nil,
            (Ok(Some(old)), 3..) => values::nudged(rng, old, fresh),
            _ => fresh,
        };
        let _ = match (var.is_no_sync(), is_global) {
            (true, true) => server.emit(Globals, name, value),
            (true, false) => server.emit(entity, name, value),
            (false, true) => server.set(Globals, name, value),
            (false, false) => server.set(entity, name, value),
        };
        if var.is_predictable() && rng.bool() {
            let _ = server.settle_on(entity, name);
        }
    }

    fn write_something(&mut self) {
        let client = self.recorder.client();
        let writable =
            |keep: fn(&&Var) -> bool| client.schema().vars().iter().filter(keep).cloned().collect::<Vec<_>>();
        let var = self.rng.choice(writable(|var| var.is_client_owned() || var.is_predictable()));
        let guessed = self.rng.choice(writable(|var| var.is_predictable()));
        let me = client.me().map(Entity::from);
        let target = self.rng.choice(client.entities().collect::<Vec<_>>()).filter(|_| self.rng.bool()).or(me);
        let (Some(var), Some(target), Some(me)) = (var, target, me) else { return };
        let has_calls = client.features().contains(Features::CALLS);

        let (name, value) = (var.name(), self.value_of(&var));
        let line = |call| json!({ "call": call, "entity": target.index(), "name": name, "value": value });
        let call = if var.is_input() {
            self.recorder.attempt(line("input"), |client: &mut Client| client.send_input(name, &value)).and(None)
        } else if !var.is_no_sync() {
            self.recorder.attempt(line("set"), |client| client.set_on(target, name, &value)).and(None)
        } else if var.is_request() {
            self.recorder.attempt(line("request"), |client| client.request(target, name, &value))
        } else if has_calls {
            self.recorder.attempt(line("command"), |client| client.call(target, name, &value))
        } else if target == me {
            self.recorder.attempt(line("command"), |client| client.command(name, &value)).and(None)
        } else {
            None
        };
        if let Some((call, var)) = call.zip(guessed) {
            let (name, value) = (var.name(), self.value_of(&var));
            let line = json!({ "call": "predict", "entity": me.index(), "name": name, "value": value });
            self.recorder.attempt(line, |client| client.predict(call, me, name, &value));
        }
    }
}
