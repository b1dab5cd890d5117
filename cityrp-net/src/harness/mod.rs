//! A server and its clients in memory, on a virtual clock, for tests.
//!
//! ```
//! use cityrp_net::harness::Harness;
//! use cityrp_net::{Globals, Registry};
//!
//! let mut registry = Registry::new();
//! let hour = registry.var("city.hour").global().uinteger(5).key::<u8>();
//! let mut city = Harness::new(registry)?;
//! let player = city.join()?;
//! city.server.set(Globals, hour, 23)?;
//! city.settle()?;
//! assert_eq!(city.client(player).get(Globals, hour)?, Some(23));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod link;
mod op;
mod record;
mod seat;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::time::Duration;

pub use self::link::{Link, Path};
pub use self::op::{Op, OpError, Script};
pub use self::record::{Delivery, Packet};
use self::seat::Seat;
use crate::{Bytes, Client, ClientConfig, DroppedValue, Host, Player, Registry, Schema, Server, ServerConfig};

/// How far [`Harness::settle`] moves the clock when there is work at hand.
const TICK: Duration = Duration::from_millis(15);
const MOST_TICKS: usize = 1_000_000;

/// A server whose every player has a real client. Methods that take a player panic if it has left.
#[derive(Debug)]
pub struct Harness {
    /// Use it freely, but add players through the harness so that they get a client.
    pub server: Server,
    script: Script,
    local: Schema,
    seats: BTreeMap<u32, Seat>,
    /// For those who join from now on, with the latency of the engine's snapshots.
    network: (Link, Duration),
    client_config: ClientConfig,
    records: bool,
    now: Duration,
}

impl Harness {
    /// Seals `registry` for the server and the clients. There is no latency.
    pub fn new(registry: Registry) -> Result<Self, OpError> {
        Self::with_config(registry, ServerConfig::default())
    }

    /// As [`new`](Self::new), with other limits for the server.
    pub fn with_config(registry: Registry, config: ServerConfig) -> Result<Self, OpError> {
        let local = registry.seal()?;
        Ok(Self {
            server: Server::with_config(local.clone(), config),
            script: Script::new(registry),
            local,
            seats: BTreeMap::new(),
            network: Default::default(),
            client_config: ClientConfig::default(),
            records: false,
            now: Duration::ZERO,
        })
    }

    /// Adds a player whose client has the server's declarations. With no latency its handshake completes at once.
    pub fn join(&mut self) -> Result<Player, OpError> {
        self.join_with(self.new_client())
    }

    /// Adds a player with a client of your own.
    pub fn join_with(&mut self, client: Client) -> Result<Player, OpError> {
        let player = self.server.join()?;
        self.seat(player, client).map(|()| player)
    }

    /// Gives a client to a player that was added to the server directly.
    pub fn seat(&mut self, player: Player, client: Client) -> Result<(), OpError> {
        let mut seat = Seat::new(player, client, self.network, self.records);
        let result = seat.exchange(&mut self.server, self.now);
        self.seats.insert(player.index(), seat);
        result
    }

    /// Configures the clients that [`join`](Self::join) and [`Op::Join`] make from now on, as with features to offer.
    pub fn set_client_config(&mut self, config: ClientConfig) {
        self.client_config = config;
    }

    fn new_client(&self) -> Client {
        Client::with_config(self.local.clone(), self.client_config.clone())
    }

    fn seat_mut(&mut self, player: Player) -> &mut Seat {
        self.seats.get_mut(&player.index()).filter(|seat| seat.player == player).expect("the player has no client")
    }

    /// A player's client.
    pub fn client(&self, player: Player) -> &Client {
        &self.seats.get(&player.index()).filter(|seat| seat.player == player).expect("the player has no client").client
    }

    /// A player's client.
    pub fn client_mut(&mut self, player: Player) -> &mut Client {
        &mut self.seat_mut(player).client
    }

    /// Whether a player's client has exactly the server's entities and values, as it should if nothing is secret from
    /// it, out of its range or in flight.
    pub fn is_mirror(&self, player: Player) -> bool {
        let (mut ours, mut theirs) = (self.server.store().rows(), self.client(player).store().rows());
        ours.all(|(place, row)| {
            theirs.next().is_some_and(|(there, copy)| place == there && row.values().eq(copy.values()))
        }) && theirs.next().is_none()
    }

    /// The virtual time.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// How long messages take each way, and the engine's snapshots, for one player or for all who join from now on.
    pub fn set_latency(&mut self, player: Option<Player>, messages: Duration, snapshots: Duration) {
        match player.map(|player| self.seat_mut(player)) {
            Some(seat) => {
                seat.set_link(seat.link().latency(messages));
                seat.snapshot_latency = snapshots;
            }
            None => self.network = (self.network.0.latency(messages), snapshots),
        }
    }

    /// What the network does, for one player or for all who join from now on.
    pub fn set_link(&mut self, player: Option<Player>, link: Link) {
        match player {
            Some(player) => self.seat_mut(player).set_link(link),
            None => self.network.0 = link,
        }
    }

    /// Stops a client from reading, or lets it go on. The server sees its messages pile up.
    pub fn set_stalled(&mut self, player: Player, stalled: bool) {
        self.seat_mut(player).is_stalled = stalled;
    }

    /// Has a client start over on its connection, as after a reload of its scripts. Its engine announces all again.
    pub fn restart(&mut self, player: Player) {
        self.seat_mut(player).restart();
    }

    /// Whether clients that join from now on keep what they receive, for [`take_received`](Self::take_received).
    pub fn record(&mut self, records: bool) {
        self.records = records;
    }

    /// The reliable messages that a client has received since the last call, if it is recorded.
    pub fn take_received(&mut self, player: Player) -> Vec<Bytes> {
        let reliable = self.take_packets(player).into_iter().filter(|packet| packet.delivery == Delivery::Reliable);
        reliable.map(|packet| packet.bytes).collect()
    }

    /// As [`take_received`](Self::take_received), with times, datagrams, and those that were lost.
    #[doc(hidden)]
    pub fn take_packets(&mut self, player: Player) -> Vec<Packet> {
        self.seat_mut(player).take_packets()
    }

    /// As [`take_packets`](Self::take_packets), for a player who has left since the last tick, with all that is in flight.
    #[doc(hidden)]
    pub fn take_last_packets(&mut self, player: Player) -> Vec<Packet> {
        self.seat_mut(player).record_in_flight();
        self.take_packets(player)
    }

    /// Reloads the server. Clients keep their own declarations.
    pub fn reload(&mut self, registry: Registry) -> Result<Vec<DroppedValue>, OpError> {
        self.script.reload(&mut self.server, registry)
    }

    /// Applies one op.
    pub fn apply(&mut self, op: &Op) -> Result<(), OpError> {
        let player = |slot: &u32| {
            op::player(&self.server, *slot).and_then(|player| {
                self.seats
                    .get(slot)
                    .filter(|seat| seat.player == player)
                    .map(|_| player)
                    .ok_or(OpError::NoPlayer(*slot))
            })
        };
        match op {
            Op::Join { slot, user_id } => {
                let player = self.server.join_at(*slot, *user_id)?;
                self.seat(player, self.new_client())?;
            }
            Op::Hidden(_) => self.apply(op.unhidden()).and_then(|()| op.hide(&mut self.server))?,
            Op::Claim { slot, vars } => op::write(self.client_mut(player(slot)?), None, vars)?,
            Op::ClaimOn { slot, entity, vars } => op::write(self.client_mut(player(slot)?), Some(*entity), vars)?,
            Op::Latency { slot, messages, snapshots } => self.set_latency(Some(player(slot)?), *messages, *snapshots),
            Op::Stall { slot, stalled } => self.set_stalled(player(slot)?, *stalled),
            Op::Tick { time } => self.tick(time.checked_sub(self.now).ok_or(OpError::TimeGoesBack(self.now))?)?,
            _ => self.script.apply(&mut self.server, op)?,
        }
        Ok(())
    }

    /// Moves the clock on, flushes the clients and then the server, and delivers what is due.
    ///
    /// Filters answer as [`Op::Audience`] has said. Any message that is refused is an error.
    pub fn tick(&mut self, elapsed: Duration) -> Result<(), OpError> {
        self.step(elapsed, &mut Script::flush)
    }

    /// As [`tick`](Self::tick), with a host of your own.
    pub fn tick_with(&mut self, elapsed: Duration, host: &mut (impl Host + ?Sized)) -> Result<(), OpError> {
        self.step(elapsed, &mut |_, server, now| server.flush(now, host))
    }

    /// Moves the clock on between two ticks of the server, as a client's frame does. Only the clients flush.
    pub fn frame(&mut self, elapsed: Duration) -> Result<(), OpError> {
        self.now = self.now.saturating_add(elapsed);
        self.seats.retain(|_, seat| self.server.contains(seat.player));
        for seat in self.seats.values_mut() {
            seat.client.flush(self.now);
            seat.exchange(&mut self.server, self.now)?;
        }
        Ok(())
    }

    /// Moves the clock on between two ticks of the server, with a client's frame at each moment that has work for it.
    ///
    /// So things arrive at their true times, and are acknowledged at once.
    #[doc(hidden)]
    pub fn run_clients(&mut self, elapsed: Duration) -> Result<(), OpError> {
        let start = self.now;
        self.now = start.saturating_add(elapsed);
        self.seats.retain(|_, seat| self.server.contains(seat.player));
        self.seats.values_mut().try_for_each(|seat| seat.run(&mut self.server, start, self.now))
    }

    /// Ticks until nothing is queued, in flight or waiting for a timer, but for what a stalled client holds up and
    /// calls that the game has yet to answer.
    pub fn settle(&mut self) -> Result<(), OpError> {
        self.run_until_quiet(&mut Script::flush)
    }

    /// As [`settle`](Self::settle), with a host of your own.
    pub fn settle_with(&mut self, host: &mut (impl Host + ?Sized)) -> Result<(), OpError> {
        self.run_until_quiet(&mut |_, server, now| server.flush(now, host))
    }

    /// The time at which a tick would next do something, or `None` if all is quiet.
    pub fn next_wakeup(&self) -> Option<Duration> {
        let seats = self.seats.values().filter(|seat| self.server.contains(seat.player));
        seats.flat_map(Seat::wakeups).chain(self.server.next_wakeup()).min()
    }

    fn run_until_quiet(&mut self, flush: &mut dyn FnMut(&mut Script, &mut Server, Duration)) -> Result<(), OpError> {
        let mut wakeup = self.now;
        for _ in 0..MOST_TICKS {
            self.step(wakeup.saturating_sub(self.now).max(TICK), flush)?;
            let Some(next) = self.next_wakeup() else { return Ok(()) };
            wakeup = next;
        }
        Err(OpError::NeverQuiet)
    }

    fn step(
        &mut self,
        elapsed: Duration,
        flush: &mut dyn FnMut(&mut Script, &mut Server, Duration),
    ) -> Result<(), OpError> {
        self.frame(elapsed)?;
        flush(&mut self.script, &mut self.server, self.now);
        for seat in self.seats.values_mut() {
            seat.send_snapshot(&self.server, self.now);
            seat.exchange(&mut self.server, self.now)?;
        }
        Ok(())
    }
}
