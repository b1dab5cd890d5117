//! What must hold at any time, and what must hold once all is quiet.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use cityrp_net::*;

use super::calls::Sent;
use super::display::Display;
use super::game::Game;
use super::model::{Due, GLOBALS, Kind, Model, On, Rule, Serial, Spec, VARS};
use super::setup::{FIRST_USER_ID, REPORTED, USER_ID_BITS, class_of, number, spec_of};

/// What one client has shown so far, and what it is still owed.
#[derive(Default)]
pub struct Watcher {
    pub serial: Serial,
    features: Features,
    /// Expected, if the next flush allows.
    pub candidate_events: BTreeSet<u32>,
    expected_events: BTreeSet<u32>,
    forbidden_events: BTreeSet<u32>,
    last_event: u32,
    drops_told: u64,
    last_tick: u64,
    pub sent: Sent,
    /// The world has changed, or the client has restarted.
    pub has_started_over: bool,
    /// It drops what is in flight then, and the server cannot count that.
    has_restarted: bool,
    spawned: BTreeSet<Entity>,
    identities: BTreeMap<Entity, Serial>,
    display: Display,
}

/// Whether a client can be held to the identity of this entity. An engine can confuse all but players.
pub fn is_exact(client: &Client, entity: Option<Entity>) -> bool {
    let is_managed = client.schema().lifecycle() == Lifecycle::Managed;
    is_managed || entity.is_none_or(|entity| client.schema().layout().is_player(entity.index()))
}

pub fn serial_of(client: &Client, entity: Entity) -> Option<Serial> {
    number(&client.get_or(entity, "e.serial", Value::Nil))
}

impl Watcher {
    pub fn new(serial: Serial, features: Features) -> Self {
        Self { serial, features, ..Self::default() }
    }

    pub fn start_over(&mut self, is_restart: bool) {
        self.expected_events.clear();
        (self.has_started_over, self.has_restarted) = (true, self.has_restarted || is_restart);
    }

    pub fn decide_event(&mut self, number: u32, is_allowed: bool) {
        match (self.candidate_events.remove(&number), is_allowed) {
            (true, true) => self.expected_events.insert(number),
            (_, false) => self.forbidden_events.insert(number),
            (false, true) => false,
        };
    }

    /// A value that says whose it is must be on that entity's handle, and be allowed.
    fn saw(&mut self, model: &Model, client: &Client, entity: Option<Entity>, var: &Spec, number: u32) {
        let owner = number / 8;
        assert!(model.could_ever_see(self.serial, owner, var), "{} of {owner} leaked to {}", var.name, self.serial);
        assert!(var.rule != Rule::Filter || number % 8 != 7, "{} leaked a seven", var.name);
        if is_exact(client, entity) {
            let identity = entity.map_or(GLOBALS, |entity| *self.identities.entry(entity).or_insert(owner));
            assert_eq!(identity, owner, "{} of {owner} showed on {identity}", var.name);
        }
    }

    /// A reference must name what the server once had it name.
    fn saw_link(&self, model: &Model, client: &Client, (holder, target): (Option<Entity>, Entity), var: &Spec) {
        let known = |entity: Option<Entity>| {
            entity.map_or(Some(GLOBALS), |entity| serial_of(client, entity)).filter(|_| is_exact(client, entity))
        };
        if let Some((holder, target)) = known(holder).zip(known(Some(target))) {
            assert!(model.history.contains(&(holder, var.name, target)), "{} of {holder} never was {target}", var.name);
        }
    }

    fn take_events(&mut self, model: &Model, client: &mut Client, flushes: &BTreeMap<u64, Duration>) {
        let events: Vec<ClientEvent> = std::iter::from_fn(|| client.poll_event()).collect();
        let is_same_world = !events.iter().any(|event| matches!(event, ClientEvent::Ready(_))) && client.is_ready();
        for event in events {
            match event {
                ClientEvent::Spawned(entity) => assert!(self.spawned.insert(entity)),
                ClientEvent::Despawned(entity) => self.take_departure(model, client, entity),
                ClientEvent::Event(notice) => self.take_event(model, client, &notice),
                ClientEvent::Changed(change) => {
                    assert!(
                        change.entity().is_none_or(|entity| self.spawned.contains(&entity)),
                        "{change:?} is out of place"
                    );
                    self.display.take(&change);
                    let var =
                        spec_of(change.var()).filter(|var| matches!(var.kind, Kind::Number | Kind::Text | Kind::Bag));
                    if let Some((var, new)) = var.zip(number(&change.new_value())) {
                        self.saw(model, client, change.entity(), var, new);
                    }
                }
                ClientEvent::Refused { var, reason, .. } => {
                    let names_nothing = ["p.typing.slow", "p.mood.slow", "p.command"].contains(&var.as_str());
                    assert!(
                        !names_nothing || reason == "six" || self.has_started_over || client.is_closed(),
                        "{var}: {reason}"
                    );
                    self.sent.refusals += usize::from(var == "p.report" || var == "e.knock");
                }
                ClientEvent::Answered(answer) => self.sent.take_answer(&answer, is_same_world.then_some(client)),
                ClientEvent::EventsDropped(count) => self.drops_told += count,
                ClientEvent::Tick(tick) => {
                    assert!(self.features.contains(Features::TICKS) && tick.number() > self.last_tick);
                    assert!(
                        flushes.get(&tick.number()).is_none_or(|time| time.as_micros() == tick.time().as_micros()),
                        "{tick:?}"
                    );
                    self.last_tick = tick.number();
                }
                ClientEvent::Closed(goodbye) => assert_eq!(goodbye.text(), "kicked"),
                _ => {}
            }
        }
    }

    fn take_departure(&mut self, model: &Model, client: &Client, entity: Entity) {
        assert!(self.spawned.remove(&entity));
        self.display.forget(|gone| gone == entity);
        let Some(&serial) = self.identities.get(&entity).filter(|_| !self.has_started_over) else { return };
        if client.schema().lifecycle() == Lifecycle::Managed {
            let is_player = client.schema().layout().is_player(entity.index());
            assert_eq!(client.class(entity), (!is_player).then(|| class_of(serial)));
            match client.is_out_of_view(entity) {
                true => assert!(model.ever_lacked.contains(&(self.serial, serial)), "{serial} was never hidden"),
                false => {
                    assert!(!self.features.contains(Features::CALLS) || !model.is_live(serial), "{serial} is not gone")
                }
            }
        }
    }

    fn take_event(&mut self, model: &Model, client: &Client, notice: &Notice) {
        let var = spec_of(notice.var()).unwrap();
        assert!(notice.entity().is_none_or(|entity| self.spawned.contains(&entity)), "{notice:?} is out of place");
        if var.kind == Kind::Pointing {
            let target = notice.get(Key::<Entity>::new(var.name));
            assert!(
                target.is_none_or(|target| self.spawned.contains(&target)),
                "{notice:?} came after its entity went"
            );
            return target.into_iter().for_each(|target| self.saw_link(model, client, (notice.entity(), target), var));
        }
        let value = notice.value().as_int().unwrap();
        self.saw(model, client, notice.entity(), var, value as u32);
        let (number, may_be_buffered) = ((value >> 32) as u32, client.schema().lifecycle() == Lifecycle::External);
        assert!(number > self.last_event || may_be_buffered, "event {number} came after {}", self.last_event);
        assert!(self.forbidden_events.insert(number), "event {number} came twice, or was not for this client");
        self.last_event = number;
        self.expected_events.remove(&number);
    }

    fn check_state(&mut self, model: &Model, client: &Client) {
        assert!(client.entities().eq(self.spawned.iter().copied()));
        self.display.check(client, |_| true);
        for entity in client.entities() {
            let Some(serial) = serial_of(client, entity) else { continue };
            assert!(serial == self.serial || model.ever_existed.contains(&(self.serial, serial)), "{serial} leaked");
            if is_exact(client, Some(entity)) {
                assert_eq!(*self.identities.entry(entity).or_insert(serial), serial);
            }
            if let Some(player) = client.player(entity.index()) {
                assert_eq!(client.user_id(player), Some((FIRST_USER_ID + serial) % (1 << USER_ID_BITS)));
            }
        }
        for entity in [None].into_iter().chain(client.entities().map(Some)) {
            for (var, value) in client.values(entity).filter_map(|(var, value)| Some((spec_of(var)?, value))) {
                if let Some(number) = number(&value) {
                    assert!(model.history.contains(&(number / 8, var.name, number)), "{} never was {number}", var.name);
                    self.saw(model, client, entity, var, number);
                } else if let Some(target) = client.get(entity, Key::<Entity>::new(var.name)).unwrap() {
                    self.saw_link(model, client, (entity, target), var);
                }
            }
        }
    }
}

/// Checks that a world has just the entities that exist for it, and gives each of its vars, with a link as a serial.
fn for_each_var(
    world: &World,
    model: &Model,
    exists: impl Fn(Serial) -> bool,
    mut check: impl FnMut(Serial, &'static Spec, Option<u32>),
) {
    let existing: Vec<_> =
        model.live.iter().filter(|(_, serial)| exists(**serial)).map(|(&index, &serial)| (index, serial)).collect();
    assert_eq!(
        world.entities().map(Entity::index).collect::<Vec<_>>(),
        existing.iter().map(|it| it.0).collect::<Vec<_>>()
    );
    for (entity, subject) in
        [(None, GLOBALS)].into_iter().chain(existing.iter().map(|&(index, serial)| (world.entity(index), serial)))
    {
        let values: BTreeMap<&str, Value> = world.values(entity).map(|(var, value)| (var.name(), value)).collect();
        for var in VARS.iter().filter(|var| !var.is_event() && (var.on == On::Globals) == entity.is_none()) {
            let held = values.get(var.name).and_then(|value| match value {
                Value::Entity(index) | Value::Player(index) => {
                    Some(*model.live.get(index).filter(|target| exists(**target)).expect("a link outlived its target"))
                }
                value => number(value),
            });
            check(subject, var, held);
        }
    }
}

impl Game {
    pub fn check_at_any_time(&mut self) {
        while let Some(event) = self.harness.server.poll_event() {
            match event {
                ServerEvent::Command(command) => self.take_command(&command),
                ServerEvent::Request(request) => self.take_request(request),
                ServerEvent::Changed(change) => self.display.take(&change),
                _ => {}
            }
        }
        self.display.forget(|entity| !self.harness.server.contains(entity));
        self.display.check(&self.harness.server, |var| REPORTED.contains(&var.name));
        for (&player, watcher) in &mut self.watchers {
            watcher.take_events(&self.referee.model, self.harness.client_mut(player), &self.flushes);
            watcher.check_state(&self.referee.model, self.harness.client(player));
        }
    }

    pub fn check_when_quiet(&mut self) {
        self.watchers.keys().for_each(|&player| self.harness.set_stalled(player, false));
        // The first round brings the calls to the game, and the second its answers. The rest time out.
        for elapsed in [0, 0, 11] {
            self.tick(Duration::from_secs(elapsed));
            self.harness.settle_with(&mut self.referee).unwrap();
            self.check_at_any_time();
        }

        let (server, model) = (&self.harness.server, &self.referee.model);
        for_each_var(
            server,
            model,
            |_| true,
            |subject, var, held| {
                assert_eq!(held, model.values.get(&(subject, var.name)).copied(), "{} on the server", var.name);
            },
        );
        for (&player, watcher) in &self.watchers {
            self.check_client(player, watcher);
            self.check_calls(player, watcher);
            self.check_nothing_is_lost(player);
        }

        let traffic = |game: &Self| -> Vec<_> {
            let links = game.watchers.keys().map(|&player| game.harness.server.connection(player).unwrap());
            links.map(|link| (link.bytes_sent, link.bytes_received)).collect()
        };
        let before = traffic(self);
        (0..2).for_each(|_| self.tick(Duration::from_secs(5)));
        assert_eq!(traffic(self), before, "traffic did not stop");
    }

    fn check_client(&self, player: Player, watcher: &Watcher) {
        let (client, model, viewer) = (self.harness.client(player), &self.referee.model, watcher.serial);
        assert!(client.is_bootstrapped());
        assert_eq!(client.features(), watcher.features);
        let check = |subject, var: &Spec, held: Option<u32>| match model.due(viewer, subject, var) {
            Due::Exactly(due) => assert_eq!(held, due, "{} of {subject} on {viewer}", var.name),
            Due::PerhapsOlder => {
                assert!(
                    held.is_none_or(|held| model.history.contains(&(subject, var.name, held))),
                    "{} of {subject}",
                    var.name
                );
            }
        };
        for_each_var(client, model, |subject| model.exists_for(viewer, subject), check);
        for entity in client.entities() {
            let subject = model.live[&entity.index()];
            let is_told = subject == viewer || watcher.features.contains(Features::CALLS);
            assert_eq!(client.owns(entity), is_told && model.owns(viewer, subject), "who owns {subject}");
        }
        if !self.is_external {
            assert!(watcher.has_restarted || client.groups_ignored() == 0);
            for class in ["even", "odd"] {
                let has_class = |entity: &Entity| {
                    !self.size.is_player(entity.index()) && class_of(model.live[&entity.index()]) == class
                };
                assert!(client.entities_of_class(class).eq(client.entities().filter(has_class)));
            }
        }
    }

    fn check_calls(&self, player: Player, watcher: &Watcher) {
        let (sent, model, viewer) = (&watcher.sent, &self.referee.model, watcher.serial);
        if watcher.has_started_over {
            return;
        }
        for (name, claimed) in &sent.last_claims {
            assert_eq!(self.referee.judged.get(&(viewer, name)), Some(claimed), "the last claim of {name} was lost");
        }
        assert!(sent.commands.is_empty(), "{:?} never arrived", sent.commands);
        if watcher.features.contains(Features::CALLS) {
            assert_eq!(watcher.drops_told, self.harness.server.connection(player).unwrap().events_dropped);
            assert_eq!(sent.aimed.len(), sent.refusals, "a command was lost in silence");
            let was_always_there =
                |&target: &Serial| model.is_live(target) && !model.ever_lacked.contains(&(viewer, target));
            assert!(
                self.is_external || !sent.aimed.values().any(was_always_there),
                "one of {:?} was refused for nothing",
                sent.aimed
            );
        }
    }

    pub fn check_nothing_is_lost(&self, player: Player) {
        let (watcher, dropped) =
            (&self.watchers[&player], self.harness.server.connection(player).unwrap().events_dropped);
        assert!(watcher.sent.open_requests.is_empty(), "a request never ended");
        let is_counted = watcher.expected_events.len() as u64 <= dropped;
        assert!(is_counted || self.is_external || watcher.has_restarted, "{:?} never arrived", watcher.expected_events);
    }
}
