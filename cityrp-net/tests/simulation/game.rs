//! Turning random bytes into a game, and playing it on the harness and the model at once.

use std::collections::BTreeMap;
use std::time::Duration;

use arbitrary::{Result, Unstructured};
use cityrp_net::harness::{Harness, Op};
use cityrp_net::*;

use super::checks::Watcher;
use super::model::{GLOBALS, Kind, Model, On, Rule, Serial, Spec, VARS};

pub const PLAYERS: u32 = 3;
const LAST_INDEX: u32 = 6;
const STRANGER: u32 = 1;
/// Close to the wrap of the 8-bit UserIDs.
pub const FIRST_USER_ID: u32 = 250;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Plain,
    /// The first player may see no secret. With `tampers`, secrets get other values or none.
    Stranger {
        tampers: bool,
    },
}

pub struct Game {
    pub harness: Harness,
    pub referee: Referee,
    pub watchers: BTreeMap<Player, Watcher>,
    pub is_external: bool,
    /// A manifest has been replaced, which may lose commands and drop values without a change event.
    pub has_reloaded: bool,
    mode: Mode,
    is_padded: bool,
    last_number: u32,
    /// Events whose filter is asked at the next flush: subject, var and number.
    whispers: Vec<(Serial, &'static str, u32)>,
}

/// The host: it answers from the model, and tells it of the claims that it lets through.
#[derive(Default)]
pub struct Referee {
    pub model: Model,
    pub serials: BTreeMap<Entity, Serial>,
    /// The last claim that reached the host, for each player and var.
    pub judged: BTreeMap<(Serial, &'static str), Option<u32>>,
}

pub fn spec_of(var: &Var) -> Option<&'static Spec> {
    VARS.iter().find(|spec| spec.name == var.name())
}

/// The number in a value that is not a link.
pub fn number(value: &Value) -> Option<u32> {
    value.as_int().map(|number| number as u32).or_else(|| value.as_str()?.trim().parse().ok())
}

impl Referee {
    fn access(&self, query: &Query<'_>) -> (Serial, Serial, &'static str) {
        let subject = query.subject().map_or(GLOBALS, |entity| self.serials[&entity]);
        (self.serials[&query.viewer().entity()], subject, spec_of(query.var()).unwrap().name)
    }
}

impl Host for Referee {
    fn may_see(&mut self, query: &Query<'_>) -> bool {
        let small = query.value(query.var()).as_ref().and_then(number).map(|number| number % 8);
        self.model.passes_filter(self.access(query), small)
    }

    fn omits(&mut self, query: &Query<'_>) -> bool {
        self.model.audience.contains(&self.access(query))
    }

    fn judge(&mut self, claim: &Query<'_>) -> Verdict {
        let ((player, _, name), value) = (self.access(claim), claim.value(claim.var()).as_ref().and_then(number));
        self.judged.insert((player, name), value);
        let (verdict, outcome) = match value {
            Some(value) if value % 8 == 6 => return Verdict::Refuse("six".into()),
            Some(value) if value % 8 == 5 => (Verdict::Rewrite((value - 1).into()), Some(value - 1)),
            _ => (Verdict::Accept, value),
        };
        self.model.set(player, name, outcome);
        verdict
    }
}

fn registry(is_external: bool, is_padded: bool, fickle_is_secret: bool) -> Registry {
    let mut registry = Registry::new();
    registry.layout(Layout::new(PLAYERS, 3).unwrap().with_user_id_bits(8).unwrap()).class("even").class("odd");
    registry.lifecycle(if is_external { Lifecycle::External } else { Lifecycle::Managed });
    registry.var("e.serial").uinteger(16);
    registry.var("p.command").player().uinteger(32).no_sync().client_owned();
    if is_padded {
        registry.class("also").var("a.padding").bool();
    }
    for spec in VARS {
        let var = registry.var(spec.name).scope(match (spec.on, spec.rule) {
            (On::Globals, _) => Scope::Global,
            (On::Entity, _) => Scope::Entity,
            (On::Player, Rule::Owner) => Scope::LocalPlayer,
            (On::Player, _) => Scope::Player,
        });
        let var = match spec.rule {
            Rule::InRange if spec.name == "e.heard" => var.pas(),
            Rule::InRange => var.pvs(),
            Rule::Omit => var.omit(),
            Rule::Filter => var.filter(),
            Rule::Fickle if fickle_is_secret => var.filter(),
            Rule::Police => var.group("police"),
            Rule::Nobody => var.server_only(),
            Rule::Everyone | Rule::Owner | Rule::Fickle => var,
        };
        let var = match spec.kind {
            Kind::Number => var.uinteger(if is_padded && spec.name == "e.seen" { 24 } else { 20 }),
            Kind::Text => var.bounded_string(100),
            Kind::EntityLink => var.entity_ref(),
            Kind::PlayerLink => var.player_ref(),
            Kind::Claimed => var.uinteger(20).client_owned(),
            Kind::Predicted => var.uinteger(20).predictable(),
            Kind::Event => var.uint64().no_sync(),
        };
        if spec.name.ends_with(".slow") {
            var.debounce(0.05).debounce_ceiling(0.2);
        }
    }
    registry
}

pub fn play_against_the_model(bytes: &[u8]) {
    let mut u = Unstructured::new(bytes);
    let mut game = Game::new(&mut u, Mode::Plain);
    while !u.is_empty() {
        game.step(&mut u).unwrap();
    }
    game.check_when_quiet();
}

impl Game {
    pub fn new(u: &mut Unstructured<'_>, mode: Mode) -> Self {
        let [is_external, small_messages, slow_resync, shared_budget, short_backlog] = u.arbitrary().unwrap();
        let pick = |is_small: bool, small: usize| if is_small { small } else { 1 << 20 };
        let config = ServerConfig::default()
            .split_bytes(pick(small_messages, 40))
            .resync_bytes_per_player(pick(slow_resync, 1))
            .resync_bytes_per_flush(pick(shared_budget && mode == Mode::Plain, 1))
            .backlog_bytes(pick(short_backlog, 10))
            .backlog_event_bytes(200);
        let mut harness = Harness::with_config(registry(is_external, false, false), config).unwrap();
        harness.record(mode != Mode::Plain);
        let mut game = Self {
            harness,
            referee: Referee::default(),
            watchers: BTreeMap::new(),
            is_external,
            has_reloaded: false,
            mode,
            is_padded: false,
            last_number: 0,
            whispers: Vec::new(),
        };
        game.toggle(u, STRANGER).unwrap();
        game
    }

    pub fn step(&mut self, u: &mut Unstructured<'_>) -> Result<()> {
        let (index, slot) = (u.int_in_range(0..=LAST_INDEX)?, u.int_in_range(1..=PLAYERS)?);
        let player = self.harness.server.player(slot);
        match (u.int_in_range(0..=99)?, player) {
            (0..12, _) => self.toggle(u, index)?,
            (12..48, _) => self.set(u, index)?,
            (48..57, _) => self.choose_audience(u, index)?,
            (57..62, Some(_)) => self.set_sight(slot, index, u.arbitrary()?),
            // Secrets do slow down those who may see them, and so shift the timing of their claims.
            (62..69, Some(player)) if self.mode == Mode::Plain || slot == STRANGER => {
                self.write_as_client(u, player)?
            }
            (69..72, Some(_)) => self.apply(Op::Stall { slot, stalled: u.arbitrary()? }),
            (72..74, Some(_)) => self.apply(Op::Latency { slot, messages: latency(u)?, snapshots: latency(u)? }),
            (74, Some(player)) => {
                let client = self.harness.client_mut(player);
                if let Some(entity) = client.entity(index) {
                    client.request_resync(entity).unwrap();
                }
            }
            (75, Some(player)) => self.harness.server.settle(player, "p.money").unwrap(),
            (76, _) if u.arbitrary()? => self.reload(u.arbitrary()?, u.arbitrary()?),
            (77, _) if u.ratio(1, 4)? => self.change_world(),
            (78, _) if self.mode == Mode::Plain => self.check_when_quiet(),
            _ => self.tick(Duration::from_millis(u.int_in_range(0..=40)?)),
        }
        Ok(())
    }

    fn apply(&mut self, op: Op) {
        self.harness.apply(&op).unwrap();
    }

    pub fn tick(&mut self, elapsed: Duration) {
        for (subject, name, number) in self.whispers.drain(..) {
            for watcher in self.watchers.values_mut().filter(|watcher| watcher.candidate_events.contains(&number)) {
                if self.referee.model.audience.contains(&(watcher.serial, subject, name)) {
                    watcher.expected_events.insert(number);
                }
            }
        }
        self.harness.tick_with(elapsed, &mut self.referee).unwrap();
        self.check_at_any_time();
    }

    /// Adds an entity or player at `index`, or removes the one that is there.
    fn toggle(&mut self, u: &mut Unstructured<'_>, index: u32) -> Result<()> {
        let is_player = (1..=PLAYERS).contains(&index);
        if self.referee.model.live.contains_key(&index) {
            if index == STRANGER && self.mode != Mode::Plain {
                return Ok(());
            }
            self.check_at_any_time();
            self.watchers.retain(|player, _| player.index() != index);
            self.apply(if is_player { Op::Leave { slot: index } } else { Op::Despawn { entity: index } });
            self.referee.model.despawn(index);
            // The slot is often taken again within the tick.
            if u.arbitrary()? {
                return Ok(());
            }
        }
        let serial = self.referee.model.spawn(index);
        let entity = if is_player {
            let player = self.harness.server.join_at(index, FIRST_USER_ID + serial).unwrap();
            let local = if u.arbitrary()? { self.harness.server.schema().clone() } else { Schema::default() };
            self.harness.set_latency(None, latency(u)?, latency(u)?);
            self.harness
                .seat(player, Client::with_config(local, ClientConfig::default().report_all_changes(true)))
                .unwrap();
            self.watchers.insert(player, Watcher::new(serial));
            player.entity()
        } else {
            self.harness.server.spawn_at(index, Some(class_of(serial))).unwrap()
        };
        self.referee.serials.insert(entity, serial);
        self.harness.server.set(entity, "e.serial", Value::from(serial)).unwrap();
        Ok(())
    }

    /// A var, and the index and serial of what it is on, if that exists.
    fn pick_var(&self, u: &mut Unstructured<'_>, index: u32) -> Result<Option<(&'static Spec, Option<u32>, Serial)>> {
        let var = u.choose(VARS)?;
        Ok(match var.on {
            On::Globals => Some((var, None, GLOBALS)),
            On::Player if !(1..=PLAYERS).contains(&index) => None,
            _ => self.referee.model.live.get(&index).map(|&serial| (var, Some(index), serial)),
        })
    }

    fn set(&mut self, u: &mut Unstructured<'_>, index: u32) -> Result<()> {
        let Some((var, entity, subject)) = self.pick_var(u, index)? else { return Ok(()) };
        let (mut small, is_clear, is_dropped) = (u.int_in_range(0..=7)?, u.ratio(1, 5)?, u.arbitrary::<bool>()?);
        self.last_number += 1;
        let is_strangers_own = var.rule == Rule::Owner && index == STRANGER;
        if self.mode == (Mode::Stranger { tampers: true }) && var.is_secret() && !is_strangers_own {
            if is_dropped {
                return Ok(());
            }
            small = (small + 3) % 8;
        }
        let (value, number) = match var.kind {
            Kind::Event => {
                self.emit(var, entity, subject);
                return Ok(());
            }
            _ if is_clear => (Value::Nil, None),
            Kind::EntityLink | Kind::PlayerLink => {
                let to = if var.kind == Kind::PlayerLink { small % PLAYERS + 1 } else { small };
                let Some(&target) = self.referee.model.live.get(&to) else { return Ok(()) };
                (to.into(), Some(target))
            }
            Kind::Text => {
                (format!("{:1$}", subject * 8 + small, 12 * small as usize).into(), Some(subject * 8 + small))
            }
            _ => ((subject * 8 + small).into(), Some(subject * 8 + small)),
        };
        self.apply(Op::Set { entity, vars: vec![(var.name.into(), value)] });
        self.referee.model.set(subject, var.name, number);
        Ok(())
    }

    fn emit(&mut self, var: &'static Spec, entity: Option<u32>, subject: Serial) {
        let number = self.last_number;
        let value = u64::from(number) << 32 | u64::from(subject * 8);
        self.apply(Op::Set { entity, vars: vec![(var.name.into(), value.into())] });
        for (&player, watcher) in &mut self.watchers {
            if var.rule == Rule::InRange && self.referee.model.out_of_range.contains(&(watcher.serial, subject)) {
                watcher.forbidden_events.insert(number);
            } else if self.harness.server.connection(player).unwrap().is_ready {
                let events =
                    if var.rule == Rule::Filter { &mut watcher.candidate_events } else { &mut watcher.expected_events };
                events.insert(number);
            }
        }
        self.whispers.extend((var.rule == Rule::Filter).then_some((subject, var.name, number)));
    }

    fn choose_audience(&mut self, u: &mut Unstructured<'_>, index: u32) -> Result<()> {
        let picked = self
            .pick_var(u, index)?
            .filter(|(var, ..)| matches!(var.rule, Rule::Filter | Rule::Omit | Rule::Police | Rule::Fickle));
        let (Some((var, entity, subject)), chosen) = (picked, u.arbitrary::<u8>()?) else { return Ok(()) };
        let model = &mut self.referee.model;
        let mut slots = Vec::new();
        for (player, &Watcher { serial, .. }) in &self.watchers {
            let is_barred = player.index() == STRANGER && self.mode != Mode::Plain && var.is_secret();
            let is_in = chosen >> player.index() & 1 == 1 && !is_barred;
            slots.extend(is_in.then_some(player.index()));
            if var.rule == Rule::Police {
                model.police.remove(&serial);
                model.police.extend(is_in.then_some(serial));
                model.ever_police.extend(&model.police);
            } else {
                model.audience.remove(&(serial, subject, var.name));
                model.audience.extend(is_in.then_some((serial, subject, var.name)));
                model.ever_in_audience.extend(is_in.then_some((serial, subject, var.name)));
            }
        }
        self.apply(Op::Audience { entity, var: var.name.into(), slots });
        Ok(())
    }

    fn set_sight(&mut self, slot: u32, entity: u32, visible: bool) {
        let model = &mut self.referee.model;
        let Some(pair) = model.live.get(&entity).map(|&subject| (model.live[&slot], subject)) else { return };
        model.out_of_range.remove(&pair);
        model.out_of_range.extend((!visible).then_some(pair));
        self.apply(Op::Sight { slot, entity, visible });
    }

    fn write_as_client(&mut self, u: &mut Unstructured<'_>, player: Player) -> Result<()> {
        let (watcher, client) = (self.watchers.get_mut(&player).unwrap(), self.harness.client_mut(player));
        let name = *u.choose(&["p.typing.slow", "p.mood.slow", "p.money", "p.command"])?;
        let value = Some(watcher.serial * 8 + u.int_in_range(0..=8)?).filter(|&value| value < watcher.serial * 8 + 8);
        if name == "p.command" {
            self.last_number += 1;
            watcher.commands_in_flight.push_back(self.last_number);
            client.command(name, Value::from(self.last_number)).unwrap();
        } else {
            let outcome = client.set(name, Value::from(value)).unwrap();
            self.referee.model.history.extend(value.map(|value| (watcher.serial, name, value)));
            if name != "p.money" && (client.is_unsettled(name) || outcome.deferred()) {
                watcher.last_claims.insert(name, value);
            }
        }
        Ok(())
    }

    fn reload(&mut self, moves_ids: bool, fickle_is_secret: bool) {
        self.is_padded ^= moves_ids;
        (self.referee.model.fickle_is_secret, self.has_reloaded) = (fickle_is_secret, self.has_reloaded || moves_ids);
        let dropped = self.harness.reload(registry(self.is_external, self.is_padded, fickle_is_secret)).unwrap();
        assert!(dropped.is_empty(), "{dropped:?}");
    }

    fn change_world(&mut self) {
        let (server, model) = (&mut self.harness.server, &mut self.referee.model);
        server.change_world(server.session().next_world()).unwrap();
        model.live.retain(|index, _| (1..=PLAYERS).contains(index));
        (model.values, model.police, model.out_of_range, self.whispers) = Default::default();
        for (&player, watcher) in &mut self.watchers {
            server.set(player, "e.serial", Value::from(watcher.serial)).unwrap();
            (watcher.expected_events, watcher.has_changed_world) = (Default::default(), true);
        }
        self.has_reloaded = true;
    }

    /// Runs on for a fixed time, since how long it takes to go quiet does depend on secrets.
    pub fn finish_with_stranger(mut self) -> Vec<Bytes> {
        self.apply(Op::Stall { slot: STRANGER, stalled: false });
        (0..30).for_each(|_| self.tick(Duration::from_millis(50)));
        self.harness.take_received(self.harness.server.player(STRANGER).unwrap())
    }
}

pub fn class_of(serial: Serial) -> &'static str {
    ["even", "odd"][serial as usize % 2]
}

fn latency(u: &mut Unstructured<'_>) -> Result<Duration> {
    u.choose(&[0, 0, 20, 100]).map(|&millis| Duration::from_millis(millis))
}
