//! Turning random bytes into a game, and playing it on the harness and the model at once.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use arbitrary::{Result, Unstructured};
use cityrp_net::harness::{Harness, Link, Op};
use cityrp_net::*;

use super::bags::bag;
use super::checks::Watcher;
use super::display::Display;
use super::existence::{may_be_strangers, put};
use super::model::{GLOBALS, Kind, On, Rule, Serial, Spec, VARS};
use super::setup::{FIRST_USER_ID, Referee, Size, class_of, registry};

const STRANGER: u32 = 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Plain,
    /// The first player may see no secret, and is shown no *ghost*. With `tampers`, secrets get other values or none, and
    /// the server never hears of the ghosts.
    Stranger {
        tampers: bool,
    },
}

pub struct Game {
    pub harness: Harness,
    pub referee: Referee,
    pub watchers: BTreeMap<Player, Watcher>,
    pub size: Size,
    pub is_external: bool,
    pub mode: Mode,
    pub ghosts: BTreeSet<Serial>,
    pub last_number: u32,
    /// What each aimed call was meant for.
    pub aims: BTreeMap<u32, Serial>,
    /// Those that the game has yet to answer.
    pub requests: Vec<Notice>,
    /// The server's own.
    pub display: Display,
    /// The time of each flush, by its number.
    pub flushes: BTreeMap<u64, Duration>,
    is_padded: bool,
    /// Bags are slow to check, so most games have none, and the rest have many.
    has_bags: bool,
    /// The events since the last flush, which decides who gets them: subject, var and number.
    events: Vec<(Serial, &'static Spec, u32)>,
    /// Viewer and subject, for the entities that have gone since then.
    witnesses: BTreeSet<(Serial, Serial)>,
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
        let size = Size::choose(u).unwrap();
        let pick = |is_small: bool, small: usize| if is_small { small } else { 1 << 20 };
        let least_resync = if size.populated == 0 { 1 } else { 200 };
        let config = ServerConfig::default()
            .split_bytes(pick(small_messages, 40))
            .resync_bytes_per_player(pick(slow_resync, least_resync))
            .resync_bytes_per_flush(pick(
                shared_budget && mode == Mode::Plain,
                least_resync * (1 + size.clients as usize),
            ))
            .backlog_bytes(pick(short_backlog, 10))
            .backlog_event_bytes(200);
        let mut harness = Harness::with_config(registry(size, is_external, false, false), config).unwrap();
        harness.record(mode != Mode::Plain);
        let (referee, watchers, ghosts, aims, requests, display, flushes, events, witnesses) = Default::default();
        let (last_number, is_padded, has_bags) = (0, false, u.ratio(1, 4).unwrap() && size.populated == 0);
        let mut game = Self {
            harness,
            referee,
            watchers,
            size,
            is_external,
            mode,
            ghosts,
            last_number,
            aims,
            requests,
            display,
            flushes,
            is_padded,
            has_bags,
            events,
            witnesses,
        };
        game.add(STRANGER, false, Some(u)).unwrap();
        game.referee.model.stranger = (mode != Mode::Plain).then_some(game.referee.model.last_serial);
        game.populate();
        game
    }

    /// It takes no bytes from the game's own.
    fn populate(&mut self) {
        for index in STRANGER + 1..=self.size.populated {
            let bytes = (u64::from(index) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).to_be_bytes().repeat(8);
            let u = &mut Unstructured::new(&bytes);
            self.add(index, index % 3 == 0, (index <= self.size.clients).then_some(&mut Unstructured::new(&bytes)))
                .unwrap();
            self.set(u, index).unwrap();
            self.change_existence(u, self.harness.server.player(STRANGER), index).unwrap();
        }
    }

    pub fn step(&mut self, u: &mut Unstructured<'_>) -> Result<()> {
        let (index, choice) = (self.size.index(u)?, usize::from(u.arbitrary::<u8>()?));
        let player = self.watchers.keys().copied().nth(choice % self.watchers.len().max(1));
        // Secrets do slow down those who may see them, and so shift the timing of what they send.
        let sender = player.filter(|player| self.mode == Mode::Plain || player.index() == STRANGER);
        match (u.int_in_range(0..=127)?, player, sender) {
            (0..12, ..) => self.toggle(u, index)?,
            (12..30, ..) if self.has_bags => self.churn_bags(u, index)?,
            (12..48, ..) => self.set(u, index)?,
            (48..55, ..) => self.choose_audience(u, index)?,
            (55..59, Some(player), _) => self.set_sight(player.index(), index, u.arbitrary()?),
            (59..75, ..) => self.change_existence(u, player, index)?,
            (75..88, _, Some(sender)) => self.write_as_client(u, sender, index)?,
            (88..91, Some(player), _) => self.apply(Op::Stall { slot: player.index(), stalled: u.arbitrary()? }),
            (91..93, Some(player), _) => self.change_link(u, Some(player))?,
            (93, Some(player), _) => {
                let client = self.harness.client_mut(player);
                if let Some(entity) = client.entity(index) {
                    client.request_resync(entity).unwrap();
                }
            }
            (94, ..) => self
                .harness
                .server
                .entity(index)
                .into_iter()
                .for_each(|it| self.harness.server.settle_on(it, "e.fuel").unwrap()),
            (95, Some(player), _) => self.harness.server.settle(player, "p.money").unwrap(),
            (96..99, ..) => self.answer(u.arbitrary()?),
            (99, ..) if u.ratio(3, 4)? => self.reload(u.arbitrary()?, u.arbitrary()?),
            (100, ..) if u.ratio(1, 3)? => self.change_world(),
            (101, _, Some(sender)) if u.ratio(1, 3)? => {
                self.check_at_any_time();
                self.harness.restart(sender);
                self.watchers.get_mut(&sender).unwrap().start_over(true);
            }
            (102, ..) if self.mode == Mode::Plain => self.check_when_quiet(),
            _ => self.tick(Duration::from_millis(u.int_in_range(0..=40)?)),
        }
        Ok(())
    }

    fn apply(&mut self, op: Op) {
        self.harness.apply(&op).unwrap();
    }

    pub fn apply_on(&mut self, subject: Serial, op: Op) {
        if !self.is_left_out(subject) {
            self.apply(op);
        }
    }

    fn viewers(&self) -> Vec<Serial> {
        self.watchers.values().map(|watcher| watcher.serial).collect()
    }

    /// What the next flush, or a close, will decide.
    fn foresee(&mut self) {
        let (viewers, model) = (self.viewers(), &mut self.referee.model);
        model.live.clone().into_values().for_each(|subject| model.look_at(subject, &viewers));
        for (subject, var, number) in self.events.drain(..) {
            for watcher in self.watchers.values_mut() {
                let viewer = watcher.serial;
                let exists = if model.is_live(subject) {
                    model.exists_for(viewer, subject)
                } else {
                    self.witnesses.contains(&(viewer, subject))
                };
                let is_allowed =
                    exists && (var.rule != Rule::Filter || model.audience.contains(&(viewer, subject, var.name)));
                watcher.decide_event(number, is_allowed);
            }
        }
    }

    pub fn tick(&mut self, elapsed: Duration) {
        self.foresee();
        self.harness.tick_with(elapsed, &mut self.referee).unwrap();
        self.flushes.insert(self.harness.server.tick().number(), self.harness.now());
        self.check_at_any_time();
    }

    /// Adds an entity or player at `index`, or removes the one that is there.
    fn toggle(&mut self, u: &mut Unstructured<'_>, index: u32) -> Result<()> {
        let [is_replaced, is_hidden, is_kicked] = [u.arbitrary()?, u.ratio(1, 3)?, u.ratio(1, 4)?];
        if let Some(&subject) = self.referee.model.live.get(&index) {
            if index == STRANGER && self.mode != Mode::Plain {
                return Ok(());
            }
            self.check_at_any_time();
            if let Some(&player) = self.watchers.keys().find(|player| player.index() == index)
                && is_kicked
                && self.mode == Mode::Plain
            {
                self.kick(player);
            }
            let (viewers, model) = (self.viewers(), &mut self.referee.model);
            model.look_at(subject, &viewers);
            self.witnesses
                .extend(viewers.iter().map(|&viewer| (viewer, subject)).filter(|it| model.exists_for(it.0, it.1)));
            model.despawn(index);
            self.watchers.retain(|player, _| player.index() != index);
            self.apply_on(
                subject,
                if self.size.is_player(index) { Op::Leave { slot: index } } else { Op::Despawn { entity: index } },
            );
            // The index is often taken again within the tick.
            if !is_replaced {
                return Ok(());
            }
        }
        self.add(index, is_hidden, Some(u))
    }

    /// What came before a kick arrives before it. The tick ends first, as a close knows only the grid of the last.
    fn kick(&mut self, player: Player) {
        self.tick(Duration::ZERO);
        self.emit(VARS.iter().find(|var| var.name == "g.news").unwrap(), None, GLOBALS);
        self.harness.server.close(player, Goodbye::new(GoodbyeReason::Other, "kicked")).unwrap();
        self.harness.set_stalled(player, false);
        assert!((0..200).any(|_| {
            self.tick(Duration::from_millis(25));
            self.harness.client(player).is_closed()
        }));
        self.check_nothing_is_lost(player);
    }

    /// A player gets a client if there are bytes to choose one from.
    fn add(&mut self, index: u32, is_hidden: bool, u: Option<&mut Unstructured<'_>>) -> Result<()> {
        let serial = self.referee.model.spawn(index);
        let is_ghost = is_hidden && self.mode != Mode::Plain && !serial.is_multiple_of(3);
        put(&mut self.ghosts, serial, is_ghost);
        put(&mut self.referee.model.hidden, serial, is_hidden);
        put(&mut self.referee.model.players, serial, self.size.is_player(index));
        if self.is_left_out(serial) {
            return Ok(());
        }
        let entity = if self.size.is_player(index) {
            let player = self.harness.server.join_at(index, FIRST_USER_ID + serial).unwrap();
            u.filter(|_| !is_ghost).map(|u| self.connect(u, player, serial)).transpose()?;
            player.entity()
        } else {
            self.harness.server.spawn_at(index, Some(class_of(serial))).unwrap()
        };
        self.referee.serials.insert(entity, serial);
        self.harness.server.set_hidden(entity, is_hidden).unwrap();
        self.harness.server.set(entity, "e.serial", Value::from(serial)).unwrap();
        Ok(())
    }

    /// Its features are any set, so the client that offers none is always among them.
    fn connect(&mut self, u: &mut Unstructured<'_>, player: Player, serial: Serial) -> Result<()> {
        let local = if u.arbitrary()? { self.harness.server.schema().clone() } else { Schema::default() };
        let features = Features::known(u.arbitrary::<u8>()?.into());
        let features = if features.contains(Features::DATAGRAMS) { features | Features::TICKS } else { features };
        self.change_link(u, None)?;
        let config = ClientConfig::default().report_all_changes(true).features(features);
        self.harness.seat(player, Client::with_config(local, config)).unwrap();
        self.watchers.insert(player, Watcher::new(serial, features));
        Ok(())
    }

    fn change_link(&mut self, u: &mut Unstructured<'_>, player: Option<Player>) -> Result<()> {
        let (messages, snapshots, seed) = (latency(u)?, latency(u)?, u.arbitrary::<u8>()?);
        let bad = Link::default().jitter(Duration::from_millis(30)).loss(0.2).duplication(0.2).reordering(0.2);
        let link =
            if seed % 4 == 0 { bad.resend_time(Duration::from_millis(50)).seed(seed.into()) } else { Link::default() };
        self.harness.set_link(player, link);
        self.harness.set_latency(player, messages, snapshots);
        Ok(())
    }

    /// A var, and the index and serial of what it is on, if that exists.
    fn pick_var(&self, u: &mut Unstructured<'_>, index: u32) -> Result<Option<(&'static Spec, Option<u32>, Serial)>> {
        let is_bag = self.has_bags && u.arbitrary()?;
        let var = *u.choose(&VARS.iter().filter(|var| (var.kind == Kind::Bag) == is_bag).collect::<Vec<_>>())?;
        Ok(match var.on {
            On::Globals => Some((var, None, GLOBALS)),
            On::Player if !self.size.is_player(index) => None,
            _ => self.referee.model.live.get(&index).map(|&serial| (var, Some(index), serial)),
        })
    }

    fn set(&mut self, u: &mut Unstructured<'_>, index: u32) -> Result<()> {
        self.pick_var(u, index)?.map_or(Ok(()), |picked| self.set_var(u, picked))
    }

    pub fn set_var(&mut self, u: &mut Unstructured<'_>, picked: (&'static Spec, Option<u32>, Serial)) -> Result<()> {
        let (var, entity, subject) = picked;
        let (mut small, is_clear, is_dropped) = (u.int_in_range(0..=7)?, u.ratio(1, 5)?, u.arbitrary::<bool>()?);
        let is_strangers_own = var.rule == Rule::Owner
            && (entity == Some(STRANGER) || (var.on == On::Entity && may_be_strangers(subject)));
        if self.mode == (Mode::Stranger { tampers: true }) && var.is_secret() && !is_strangers_own {
            if is_dropped {
                self.last_number += u32::from(var.kind == Kind::Event);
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
            Kind::EntityLink | Kind::PlayerLink | Kind::ClaimedLink | Kind::Pointing => {
                let to = self.size.target(small, var.kind == Kind::PlayerLink);
                let Some(&target) = self.referee.model.live.get(&to) else { return Ok(()) };
                // A set opens a debounce window, and a clear of nothing does not: those would be two different games.
                if var.name.ends_with(".slow") && self.ghosts.contains(&target) {
                    return Ok(());
                }
                (if self.is_left_out(target) { Value::Nil } else { to.into() }, Some(target))
            }
            Kind::Bag
                if is_dropped && !self.is_left_out(subject) && self.edit_bag(entity, var, subject * 8 + small) =>
            {
                self.referee.model.set(subject, var.name, Some(subject * 8 + small));
                return Ok(());
            }
            Kind::Bag => (bag(var.name, subject * 8 + small), Some(subject * 8 + small)),
            Kind::Text => {
                (format!("{:1$}", subject * 8 + small, 12 * small as usize).into(), Some(subject * 8 + small))
            }
            _ => ((subject * 8 + small).into(), Some(subject * 8 + small)),
        };
        self.apply_on(subject, Op::Set { entity, vars: vec![(var.name.into(), value)] });
        self.referee.model.set(subject, var.name, number);
        Ok(())
    }

    fn emit(&mut self, var: &'static Spec, entity: Option<u32>, subject: Serial) {
        self.last_number += 1;
        let number = self.last_number;
        let value = u64::from(number) << 32 | u64::from(subject * 8);
        self.apply_on(subject, Op::Set { entity, vars: vec![(var.name.into(), value.into())] });
        for (&player, watcher) in &mut self.watchers {
            if var.rule == Rule::InRange && self.referee.model.out_of_range.contains(&(watcher.serial, subject)) {
                watcher.decide_event(number, false);
            } else if self.harness.server.connection(player).unwrap().is_ready {
                watcher.candidate_events.insert(number);
            }
        }
        self.events.push((subject, var, number));
    }

    fn choose_audience(&mut self, u: &mut Unstructured<'_>, index: u32) -> Result<()> {
        let picked = self
            .pick_var(u, index)?
            .filter(|(var, ..)| matches!(var.rule, Rule::Filter | Rule::Omit | Rule::Police | Rule::Fickle));
        let (Some((var, entity, subject)), chosen) = (picked, u.arbitrary::<u8>()?) else { return Ok(()) };
        let model = &mut self.referee.model;
        let mut slots = Vec::new();
        for (position, (player, &Watcher { serial, .. })) in self.watchers.iter().enumerate() {
            let is_in = chosen >> (position % 8) & 1 == 1 && !(model.stranger == Some(serial) && var.is_secret());
            slots.extend(is_in.then_some(player.index()));
            if var.rule == Rule::Police {
                put(&mut model.police, serial, is_in);
                model.ever_police.extend(&model.police);
            } else {
                put(&mut model.audience, (serial, subject, var.name), is_in);
                model.ever_in_audience.extend(is_in.then_some((serial, subject, var.name)));
            }
        }
        match var.rule {
            Rule::Police => self.apply(Op::Audience { entity: None, var: "g.police".into(), slots }),
            _ => self.apply_on(subject, Op::Audience { entity, var: var.name.into(), slots }),
        }
        Ok(())
    }

    fn set_sight(&mut self, slot: u32, entity: u32, visible: bool) {
        let model = &mut self.referee.model;
        let Some(pair) = model.live.get(&entity).map(|&subject| (model.live[&slot], subject)) else { return };
        put(&mut model.out_of_range, pair, !visible);
        self.apply_on(pair.1, Op::Sight { slot, entity, visible });
    }

    fn reload(&mut self, moves_ids: bool, fickle_is_secret: bool) {
        self.is_padded ^= moves_ids;
        self.referee.model.fickle_is_secret = fickle_is_secret;
        let dropped =
            self.harness.reload(registry(self.size, self.is_external, self.is_padded, fickle_is_secret)).unwrap();
        assert!(dropped.is_empty(), "{dropped:?}");
    }

    fn change_world(&mut self) {
        let server = &mut self.harness.server;
        server.change_world(server.session().next_world()).unwrap();
        self.referee.model.change_world();
        self.events.clear();
        for player in server.players().collect::<Vec<_>>() {
            server.set(player, "e.serial", Value::from(self.referee.serials[&player.entity()])).unwrap();
        }
        self.watchers.values_mut().for_each(|watcher| watcher.start_over(false));
    }

    /// Runs on for a fixed time, since how long it takes to go quiet does depend on secrets.
    pub fn finish_with_stranger(mut self) -> Vec<Bytes> {
        self.apply(Op::Stall { slot: STRANGER, stalled: false });
        (0..30).for_each(|_| self.tick(Duration::from_millis(50)));
        self.harness.take_received(self.harness.server.player(STRANGER).unwrap())
    }
}

fn latency(u: &mut Unstructured<'_>) -> Result<Duration> {
    u.choose(&[0, 0, 20, 100]).map(|&millis| Duration::from_millis(millis))
}
