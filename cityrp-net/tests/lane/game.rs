//! A game in which random things happen.

use std::collections::BTreeSet;
use std::time::Duration;

use arbitrary::{Result, Unstructured};
use cityrp_net::harness::Link;
use cityrp_net::{
    Bytes, Client, ClientConfig, Entity, Features, Host, Player, Query, Schema, Server, ServerConfig, Session, Value,
};

use super::model::{Model, PUBLIC, check_end, number, registry};
use super::seat::Seat;

/// Entities are at so many indexes from here. As many more after them are never shown to the first player.
const FIRST_INDEX: u32 = 300;
const INDEXES: u32 = 6;
const TICK: Duration = Duration::from_millis(16);
/// Each is just below a power of two at which a narrower counter would wrap.
const FIRST_COUNTS: [u64; 5] = [0, 240, 65_520, (1 << 32) - 16, (1 << 53) - 16];

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Open,
    /// Altered datagrams reach both ends of each link but the last.
    Forging,
    /// The first player owns nothing but itself. What it may not know changes only if the game `tampers`.
    Stranger {
        tampers: bool,
    },
}

/// It spares those with an odd index.
struct Sparing;

impl Host for Sparing {
    fn omits(&mut self, query: &Query<'_>) -> bool {
        query.viewer().index() % 2 == 1
    }
}

pub struct Game {
    mode: Mode,
    is_external: bool,
    server: Server,
    seats: Vec<Seat>,
    model: Model,
    /// Players, and the entities that they cannot see.
    unseen: BTreeSet<(Player, Entity)>,
    /// These change in every tick.
    movers: BTreeSet<u32>,
    serials: u64,
    editions: u32,
    now: Duration,
}

impl Game {
    /// Returns all that the server made for the first player.
    pub fn play(bytes: &[u8], mode: Mode) -> Vec<Bytes> {
        let mut u = Unstructured::new(bytes);
        let mut game = Self::new(&mut u, mode).unwrap();
        while !u.is_empty() {
            game.step(&mut u).unwrap();
        }
        while game.seats[0].made.is_empty() {
            game.tick(TICK);
        }
        let made = game.seats[0].made.clone();
        game.finish();
        made
    }

    fn new(u: &mut Unstructured<'_>, mode: Mode) -> Result<Self> {
        let (is_external, first_count) = (u.ratio(1, 5)?, *u.choose(&FIRST_COUNTS)?);
        let config = ServerConfig::default().first_count(first_count).datagram_bytes(*u.choose(&[1200, 256])?);
        let server = Server::with_config(registry(0, is_external).seal().unwrap(), config);
        let (seats, model, unseen, movers, serials, editions) = Default::default();
        let now = Duration::from_micros(first_count.min(1 << 40));
        let mut game = Self { mode, is_external, server, seats, model, unseen, movers, serials, editions, now };
        for _ in 0..u.int_in_range(2..=3)? {
            let features = Features::known(u.arbitrary::<u8>()?.into()) | Features::TICKS;
            let features = if u.ratio(3, 4)? { features | Features::DATAGRAMS } else { features };
            let config = ClientConfig::default().features(features).without_engine(true);
            let (player, mut client) = (game.server.join().unwrap(), Client::with_config(Schema::default(), config));
            client.set_has_datagrams(true);
            game.name(player.entity());
            game.seats.push(Seat::new(player, client));
            game.change_link(u, game.seats.len() - 1)?;
        }
        game.model.record(&game.server);
        Ok(game)
    }

    fn name(&mut self, entity: Entity) {
        self.serials += 1;
        self.server.set(entity, "serial", Value::from(self.serials)).unwrap();
    }

    fn change_link(&mut self, u: &mut Unstructured<'_>, seat: usize) -> Result<()> {
        let millis = |millis: &u64| Duration::from_millis(*millis);
        let link = Link::default()
            .latency(millis(u.choose(&[0, 10, 50, 200])?))
            .jitter(millis(u.choose(&[0, 10, 80])?))
            .loss(*u.choose(&[0.0, 0.05, 0.2, 0.5])?)
            .duplication(*u.choose(&[0.0, 0.3])?)
            .reordering(*u.choose(&[0.0, 0.3])?)
            .resend_time(millis(u.choose(&[20, 300])?))
            .seed(u.arbitrary::<u8>()?.into());
        self.seats[seat].set_link(link, [u.ratio(1, 8)?, u.ratio(1, 8)?]);
        Ok(())
    }

    fn step(&mut self, u: &mut Unstructured<'_>) -> Result<()> {
        let (op, seat, pick): (u8, usize, u8) = (u.arbitrary()?, u.choose_index(self.seats.len())?, u.arbitrary()?);
        let (player, is_on) = (self.seats[seat].player, pick & 128 != 0);
        let index = match u32::from(pick % 8) {
            at @ ..INDEXES => FIRST_INDEX + at,
            _ => player.index(),
        };
        let is_stranger = matches!(self.mode, Mode::Stranger { .. }) && seat == 0;
        match (op, self.server.entity(index)) {
            (..70, _) => (0..=pick % 3).for_each(|_| self.tick(TICK)),
            (70..73, _) => self.tick(Duration::from_millis(8) * u32::from(pick)),
            (73..80, _) => self.change_link(u, seat)?,
            (80..84, _) => self.server.set_backed_up(player, pick % 4 == 0).unwrap(),
            (84..87, _) => {
                self.server.set_bytes_per_second(player, [300, 1500, 1 << 18][usize::from(pick % 3)]).unwrap()
            }
            (87..102, _) => (0..=pick % 2).for_each(|_| self.seats[seat].send_input()),
            (102..106, _) => _ = self.server.set(None, "wind", Value::from(pick % 4)).unwrap(),
            (106, _) if pick < 160 => self.upheave(seat, pick),
            (107..125, _) if self.mode == Mode::Forging && seat + 1 < self.seats.len() => {
                self.seats[seat].forge(u, &mut self.server, self.now)?;
            }
            (107..125, _) => self.tamper(u, pick)?,
            (_, None) => {
                let entity = self.server.spawn_at(index, None).unwrap();
                self.name(entity);
                self.change(u, entity)?;
            }
            (125..129, Some(entity)) if index >= FIRST_INDEX => {
                self.model.record_one(&self.server, Some(entity));
                self.server.despawn(entity).unwrap();
            }
            (129..137, Some(entity)) if index >= FIRST_INDEX => {
                self.server.set_owner(entity, (pick % 3 != 0 && !is_stranger).then_some(player)).unwrap();
            }
            (137..141, Some(entity)) => self.server.set_hidden(entity, is_on).unwrap(),
            (141..147, Some(entity)) => self.server.set_shown(player, entity, pick % 3 != 0).unwrap(),
            (147..157, Some(entity)) => {
                self.server.set_visible(player, entity, is_on).unwrap();
                _ = if is_on { self.unseen.remove(&(player, entity)) } else { self.unseen.insert((player, entity)) };
            }
            (157..161, Some(entity)) => self.server.invalidate(Some(player), Some(entity), "spared").unwrap(),
            (161..164, Some(entity)) => self.server.teleport(entity).unwrap(),
            (164..167, Some(entity)) => _ = self.server.emit(entity, "honk", Value::from(1)).unwrap(),
            (167..170, Some(_)) => {
                let client = &mut self.seats[seat].client;
                client.entity(index).into_iter().for_each(|entity| client.request_resync(entity).unwrap());
            }
            (170..180, Some(_)) => _ = if is_on { self.movers.insert(index) } else { self.movers.remove(&index) },
            (_, Some(entity)) => self.change(u, entity)?,
        }
        Ok(())
    }

    /// Values are few, so that one often comes back.
    fn change(&mut self, u: &mut Unstructured<'_>, entity: Entity) -> Result<()> {
        let is_player = entity.index() < FIRST_INDEX;
        let name = *u.choose(&[&PUBLIC[..], &["x", "fuel", if is_player { "breath" } else { "fuel" }]].concat())?;
        let value = match (name, u.arbitrary::<u8>()?) {
            (_, ..30) => Value::Nil,
            ("cargo", pick) => Value::from(pick.to_string().repeat([1, 60, 150, 500][usize::from(pick % 4)])),
            ("y", pick) => Value::from(f64::from(pick % 8) / 4.0),
            (_, pick) => Value::from(u32::from(pick % 8) * 577),
        };
        self.server.set(entity, name, value).map(drop).unwrap();
        Ok(())
    }

    /// Changes only what the first player may not know.
    fn tamper(&mut self, u: &mut Unstructured<'_>, pick: u8) -> Result<()> {
        let (value, at) = (Value::from(u.arbitrary::<u8>()?), u32::from(pick) % INDEXES);
        if self.mode != (Mode::Stranger { tampers: true }) {
            return Ok(());
        }
        let (other, index) = (self.seats[1].player, FIRST_INDEX + INDEXES + at);
        match (pick / 8 % 6, self.server.entity(FIRST_INDEX + at), self.server.entity(index)) {
            (0, ..) => _ = self.server.set(other, "breath", value).unwrap(),
            (1 | 2, Some(public), _) => _ = self.server.set(public, "fuel", value).unwrap(),
            (3, _, Some(hidden)) if pick >= 128 => self.server.despawn(hidden).unwrap(),
            (3, _, Some(hidden)) => self.server.teleport(hidden).unwrap(),
            (_, _, Some(hidden)) => _ = self.server.set(hidden, "x", value).unwrap(),
            (_, _, None) => {
                let hidden = self.server.spawn_at(index, None).unwrap();
                // Those of public entities must not depend on it.
                let serial = 30_000 + self.server.tick().number() % 4000 * 8 + u64::from(at);
                self.server.set(hidden, "serial", Value::from(serial)).unwrap();
                self.server.set_hidden(hidden, true).unwrap();
                self.server.set_shown(other, hidden, true).unwrap();
            }
        }
        Ok(())
    }

    fn upheave(&mut self, seat: usize, pick: u8) {
        match pick % 4 {
            0 => self.seats[seat].restart(),
            1 => {
                self.server.change_world(Session::new(0, self.server.session().world() + 1)).unwrap();
                self.unseen.clear();
                (0..self.seats.len()).for_each(|seat| self.name(self.seats[seat].player.entity()));
            }
            changes => {
                self.editions += u32::from(changes == 2);
                self.server.reload(registry(self.editions, self.is_external).seal().unwrap()).unwrap();
            }
        }
    }

    fn tick(&mut self, elapsed: Duration) {
        self.now += elapsed;
        self.seats.iter_mut().for_each(|seat| seat.exchange(&mut self.server, &self.model, self.now));
        for &Seat { player, is_misled, .. } in &self.seats {
            while let Some(input) = self.server.poll_input(player) {
                let last = number(self.server.get(player, "walked").unwrap());
                let is_in_order = last < Some(input.number()) && number(Some(input.value())) == Some(input.number());
                assert!(is_in_order || is_misled);
                self.server.set(player, "walked", input.value()).unwrap();
            }
        }
        for entity in self.movers.iter().filter_map(|&index| self.server.entity(index)).collect::<Vec<_>>() {
            for (name, stride) in [("x", 3), ("seen", 1)] {
                let next = (number(self.server.get(entity, name).unwrap()).unwrap_or(0) + stride) % 4096;
                self.server.set(entity, name, Value::from(next)).unwrap();
            }
        }
        self.server.flush(self.now, &mut Sparing);
        while self.server.poll_event().is_some() {}
        self.model.record(&self.server);
        self.seats.iter_mut().for_each(|seat| seat.exchange(&mut self.server, &self.model, self.now));
    }

    /// The links stay as bad as they are, blackouts included.
    fn finish(&mut self) {
        self.movers.clear();
        for seat in self.seats.extract_if(.., |seat| seat.is_misled) {
            self.model.record_one(&self.server, Some(seat.player.entity()));
            self.server.leave(seat.player).unwrap();
        }
        self.seats.iter().for_each(|seat| self.server.set_backed_up(seat.player, false).unwrap());
        self.settle();
        for seat in &self.seats {
            let is_excused = |entity, name: &str| {
                (name == "spared" && seat.player.index() % 2 == 1)
                    || (name == "seen" && self.unseen.contains(&(seat.player, entity)))
            };
            check_end(&self.server, (seat.player, &seat.client), is_excused);
        }
        for (player, entity) in std::mem::take(&mut self.unseen) {
            self.server.set_visible(player, entity, true).ok();
        }
        self.server.invalidate(None, None, "spared").unwrap();
        self.settle();
        self.seats.iter().for_each(|seat| check_end(&self.server, (seat.player, &seat.client), |_, _| false));

        let traffic = |game: &Self| game.seats.iter().map(|seat| seat.traffic).sum::<usize>();
        let before = traffic(self);
        [TICK, Duration::from_secs(5), TICK].into_iter().for_each(|elapsed| self.tick(elapsed));
        assert_eq!(traffic(self), before, "it is not quiet");
    }

    fn settle(&mut self) {
        let mut wakeup = self.now;
        for _ in 0..3000 {
            self.tick(wakeup.saturating_sub(self.now).max(3 * TICK));
            let Some(next) = self.seats.iter().filter_map(Seat::next_wakeup).chain(self.server.next_wakeup()).min()
            else {
                return;
            };
            wakeup = next;
        }
        panic!("it never went quiet");
    }
}
