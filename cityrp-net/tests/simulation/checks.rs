//! What must hold at any time, and what must hold once all is quiet.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use cityrp_net::*;

use super::game::{FIRST_USER_ID, Game, class_of, number, spec_of};
use super::model::{Due, GLOBALS, Kind, Model, On, Serial, Spec, VARS};

/// What one client has shown so far, and what it is still owed.
#[derive(Default)]
pub struct Watcher {
    pub serial: Serial,
    pub expected_events: BTreeSet<u32>,
    /// Expected, if the filter allows at the next flush.
    pub candidate_events: BTreeSet<u32>,
    pub forbidden_events: BTreeSet<u32>,
    pub commands_in_flight: VecDeque<u32>,
    pub last_claims: BTreeMap<&'static str, Option<u32>>,
    pub has_changed_world: bool,
    last_event: u32,
    spawned: BTreeSet<Entity>,
    identities: BTreeMap<Entity, Serial>,
    /// The state as the change events tell it.
    mirror: BTreeMap<(Option<Entity>, &'static str), u32>,
}

/// Whether a client can be held to the identity of this entity. An engine can confuse all but players.
fn is_exact(client: &Client, entity: Option<Entity>) -> bool {
    let is_managed = client.schema().lifecycle() == Lifecycle::Managed;
    is_managed || entity.is_none_or(|entity| client.schema().layout().is_player(entity.index()))
}

impl Watcher {
    pub fn new(serial: Serial) -> Self {
        Self { serial, ..Self::default() }
    }

    /// A value that says whose it is must be on that entity's handle, and be allowed.
    fn saw(&mut self, model: &Model, client: &Client, entity: Option<Entity>, var: &Spec, number: u32) {
        let owner = number / 8;
        assert!(model.could_ever_see(self.serial, owner, var), "{} of {owner} leaked to {}", var.name, self.serial);
        assert!(
            !var.is_secret() || var.rule != super::model::Rule::Filter || number % 8 != 7,
            "{} leaked a seven",
            var.name
        );
        if is_exact(client, entity) {
            let identity = entity.map_or(GLOBALS, |entity| *self.identities.entry(entity).or_insert(owner));
            assert_eq!(identity, owner, "{} of {owner} showed on {identity}", var.name);
        }
    }

    fn take_events(&mut self, model: &Model, client: &mut Client, has_reloaded: bool) {
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::Spawned(entity) => assert!(self.spawned.insert(entity)),
                ClientEvent::Despawned(entity) => assert!(self.spawned.remove(&entity)),
                ClientEvent::Event(notice) => {
                    assert!(
                        notice.entity().is_none_or(|entity| self.spawned.contains(&entity)),
                        "{notice:?} is out of place"
                    );
                    let value = notice.value().as_int().unwrap();
                    self.saw(model, client, notice.entity(), spec_of(notice.var()).unwrap(), value as u32);
                    let number = (value >> 32) as u32;
                    let may_be_buffered = client.schema().lifecycle() == Lifecycle::External;
                    assert!(
                        number > self.last_event || may_be_buffered,
                        "event {number} came after {}",
                        self.last_event
                    );
                    assert!(self.forbidden_events.insert(number), "event {number} came twice, or from out of range");
                    self.last_event = number;
                    self.expected_events.remove(&number);
                }
                ClientEvent::Changed(change) => self.take_change(model, client, &change, has_reloaded),
                ClientEvent::Refused { reason, .. } => assert_eq!(reason, "six"),
                ClientEvent::Closed(goodbye) => panic!("{goodbye}"),
                _ => {}
            }
        }
    }

    fn take_change(&mut self, model: &Model, client: &Client, change: &Change, has_reloaded: bool) {
        let Some(var) = spec_of(change.var()).filter(|var| matches!(var.kind, Kind::Number | Kind::Text)) else {
            return;
        };
        let (key, new, old) = ((change.entity(), var.name), number(&change.new_value()), number(&change.old_value()));
        assert_ne!(new, old, "{change:?}");
        let mirrored = self.mirror.remove(&key);
        assert!(has_reloaded || mirrored == old, "{change:?} follows {mirrored:?}");
        if let Some(new) = new {
            self.saw(model, client, change.entity(), var, new);
            self.mirror.insert(key, new);
        }
    }

    fn check_state(&mut self, model: &Model, client: &Client) {
        let serial_of =
            |entity: Entity| client.get_or(entity, "e.serial", Value::Nil).as_int().map(|serial| serial as u32);
        for entity in client.entities().filter(|&entity| is_exact(client, Some(entity))) {
            let Some(serial) = serial_of(entity) else { continue };
            assert_eq!(*self.identities.entry(entity).or_insert(serial), serial);
            if let Some(player) = client.player(entity.index()) {
                assert_eq!(client.user_id(player), Some((FIRST_USER_ID + serial) % 256));
            }
        }
        for entity in [None].into_iter().chain(client.entities().map(Some)) {
            for (var, value) in client.values(entity).filter_map(|(var, value)| Some((spec_of(var)?, value))) {
                if let Some(number) = number(&value) {
                    assert!(model.history.contains(&(number / 8, var.name, number)), "{} never was {number}", var.name);
                    self.saw(model, client, entity, var, number);
                } else if let Some(target) = client.get(entity, Key::<Entity>::new(var.name)).unwrap() {
                    let known = |entity: Option<Entity>| {
                        entity.map_or(Some(GLOBALS), serial_of).filter(|_| is_exact(client, entity))
                    };
                    if let Some((holder, target)) = known(entity).zip(known(Some(target))) {
                        assert!(
                            model.history.contains(&(holder, var.name, target)),
                            "{} of {holder} never was {target}",
                            var.name
                        );
                    }
                }
            }
        }
    }
}

/// A var as a world holds it, with a link as its target's serial.
fn held(world: &World, model: &Model, entity: Option<Entity>, var: &Spec) -> Option<u32> {
    match world.values(entity).find(|(held, _)| held.name() == var.name)?.1 {
        Value::Entity(index) | Value::Player(index) => {
            Some(*model.live.get(&index).expect("a link outlived its target"))
        }
        value => number(&value),
    }
}

fn for_each_var(world: &World, model: &Model, mut check: impl FnMut(Serial, Option<Entity>, &'static Spec)) {
    assert!(world.entities().map(Entity::index).eq(model.live.keys().copied()));
    for var in VARS.iter().filter(|var| var.kind != Kind::Event) {
        match var.on {
            On::Globals => check(GLOBALS, None, var),
            _ => model.live.iter().for_each(|(&index, &serial)| check(serial, world.entity(index), var)),
        }
    }
}

impl Game {
    pub fn check_at_any_time(&mut self) {
        while let Some(event) = self.harness.server.poll_event() {
            let ServerEvent::Command(command) = event else { continue };
            let in_flight = &mut self.watchers.get_mut(&command.player().unwrap()).unwrap().commands_in_flight;
            let position = in_flight.iter().position(|&sent| Some(sent) == number(&command.value()));
            assert!(
                position == Some(0) || (self.has_reloaded && position.is_some()),
                "{command:?} is not next of {in_flight:?}"
            );
            in_flight.drain(..=position.unwrap());
        }
        for (&player, watcher) in &mut self.watchers {
            watcher.take_events(&self.referee.model, self.harness.client_mut(player), self.has_reloaded);
            watcher.check_state(&self.referee.model, self.harness.client(player));
        }
    }

    pub fn check_when_quiet(&mut self) {
        self.watchers.keys().for_each(|&player| self.harness.set_stalled(player, false));
        self.tick(Duration::ZERO);
        self.harness.settle_with(&mut self.referee).unwrap();
        self.check_at_any_time();

        let (server, model) = (&self.harness.server, &self.referee.model);
        for_each_var(server, model, |subject, entity, var| {
            assert_eq!(
                held(server, model, entity, var),
                model.values.get(&(subject, var.name)).copied(),
                "{} on the server",
                var.name
            );
        });
        self.watchers.iter().for_each(|(&player, watcher)| self.check_client(player, watcher));

        let traffic = |game: &Self| -> Vec<_> {
            let links = game.watchers.keys().map(|&player| game.harness.server.connection(player).unwrap());
            links.map(|link| (link.bytes_sent, link.bytes_received)).collect()
        };
        let before = traffic(self);
        (0..3).for_each(|_| self.tick(Duration::from_secs(5)));
        assert_eq!(traffic(self), before, "traffic did not stop");
    }

    fn check_client(&self, player: Player, watcher: &Watcher) {
        let (client, model, viewer) = (self.harness.client(player), &self.referee.model, watcher.serial);
        assert!(client.is_bootstrapped());
        for_each_var(client, model, |subject, entity, var| {
            let held = held(client, model, entity, var);
            match model.due(viewer, subject, var) {
                Due::Exactly(due) => assert_eq!(held, due, "{} of {subject} on {viewer}", var.name),
                Due::PerhapsOlder => {
                    assert!(
                        held.is_none_or(|held| model.history.contains(&(subject, var.name, held))),
                        "{} of {subject}",
                        var.name
                    );
                }
            }
            if matches!(var.kind, Kind::Number | Kind::Text) && !self.has_reloaded {
                assert_eq!(
                    watcher.mirror.get(&(entity, var.name)).copied(),
                    held,
                    "a change of {} went unreported",
                    var.name
                );
            }
        });
        for (name, claimed) in watcher.last_claims.iter().filter(|_| !watcher.has_changed_world) {
            assert_eq!(self.referee.judged.get(&(viewer, name)), Some(claimed), "the last claim of {name} was lost");
        }
        assert!(self.has_reloaded || watcher.commands_in_flight.is_empty());
        if !self.is_external {
            assert_eq!(client.groups_ignored(), 0);
            let dropped = self.harness.server.connection(player).unwrap().events_dropped;
            assert!(
                watcher.expected_events.len() as u64 <= dropped,
                "{:?} never reached {viewer}",
                watcher.expected_events
            );
            for entity in client.entities().filter(|entity| client.player(entity.index()).is_none()) {
                assert_eq!(client.class(entity), Some(class_of(model.live[&entity.index()])));
            }
        }
    }
}
