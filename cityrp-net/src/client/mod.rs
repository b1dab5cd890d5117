//! The side that receives the vars.

mod answer;
mod apply;
mod calls;
mod config;
mod covers;
mod datagrams;
mod external;
mod handshake;
mod inputs;
mod lane;
mod open_calls;
mod outbox;
mod patches;
mod pending;
mod reports;
mod smoothing;
mod unpacking;
mod writes;

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::ops::Deref;
use core::time::Duration;

use cityrp_wire::frame::{self, Item, Kind, Place, StampClock, ToClient};
use cityrp_wire::{BitWriter, Bytes};

pub use self::answer::{Answer, Call, CallError};
pub use self::config::ClientConfig;
use self::covers::Covers;
use self::datagrams::Datagrams;
pub use self::handshake::Continuity;
use self::inputs::Inputs;
use self::open_calls::OpenCalls;
use self::outbox::Outbox;
use self::pending::Pending;
pub use self::reports::ClientEvent;
use self::smoothing::Smoothing;
use self::unpacking::Unpacking;
use self::writes::Writes;
use crate::handle::Locator;
use crate::queue::EventQueue;
use crate::world::Writer;
use crate::{Entity, Features, Goodbye, LifecycleError, PeerError, Player, Schema, Session, Tick, World};

/// The steps of a larger message than this do not keep their room.
const MOST_KEPT_STEPS: usize = 1 << 15;

/// Keeps a copy of the vars that one player may see. It derefs to a [`World`] for reading.
///
/// Each frame, in this order:
///
/// 1. [`receive`](Self::receive) what the server sent, and [`poll_event`](Self::poll_event).
/// 2. Run the game: read vars, [`set`](Self::set) its own, send a [`command`](Self::command).
/// 3. [`flush`](Self::flush).
/// 4. Send what [`poll_message`](Self::poll_message) gives. The first message announces the client.
#[derive(Debug)]
pub struct Client {
    config: ClientConfig,
    /// This program's own declarations, which each manifest is bound to.
    local: Schema,
    /// In the last announcement.
    offered: Features,
    world: World,
    /// Places with cleared cells.
    untidy: Vec<Place>,
    /// Under the external lifecycle, who is in each player's slot as of the last message.
    streamed_users: Option<BTreeMap<Place, u32>>,
    phase: Phase,
    /// It has started over on one connection, so what follows its manifest may build on messages that it dropped.
    has_missed_messages: bool,
    /// The session of the last manifest, on this connection or an earlier one.
    last_session: Option<Session>,
    server_clock: Duration,
    stamps: StampClock,
    last_tick: Option<Tick>,
    smoothing: Option<Box<Smoothing>>,
    unpacking: Option<Box<Unpacking>>,
    datagrams: Datagrams,
    inputs: Inputs,
    manifest_bytes: Vec<u8>,
    covers: Covers,
    calls: OpenCalls,
    writes: Writes,
    pending: Pending,
    requests: BTreeSet<u32>,
    /// Groups that were for nobody here.
    ignored: u64,
    now: Duration,
    outbox: Outbox,
    events: EventQueue<ClientEvent>,
    items: Vec<Item>,
    scratch: Writer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Announced,
    Bootstrapping,
    Live,
    Closed,
}

impl Client {
    /// A client with these declarations of its own, which need not match the server's.
    ///
    /// With `Schema::default()` it declares nothing, and reads every var by name.
    pub fn new(local: Schema) -> Self {
        Self::with_config(local, ClientConfig::default())
    }

    /// As [`new`](Self::new), with other limits.
    pub fn with_config(local: Schema, config: ClientConfig) -> Self {
        let mut client = Self {
            world: World::new(local.clone(), Session::default(), 2),
            offered: Features::NONE,
            untidy: Vec::new(),
            streamed_users: None,
            phase: Phase::Announced,
            has_missed_messages: false,
            last_session: None,
            server_clock: Duration::ZERO,
            stamps: StampClock::default(),
            last_tick: None,
            smoothing: None,
            unpacking: None,
            datagrams: Datagrams::default(),
            inputs: Inputs::default(),
            manifest_bytes: Vec::new(),
            covers: Covers::default(),
            calls: OpenCalls::default(),
            writes: Writes::default(),
            pending: Pending::default(),
            requests: BTreeSet::new(),
            ignored: 0,
            now: Duration::ZERO,
            outbox: Outbox::default(),
            events: EventQueue::new(config.event_queue_bytes),
            items: Vec::new(),
            scratch: BitWriter::growing().with_layout(local.layout()),
            local,
            config,
        };
        client.world.set_me(Place::GLOBALS);
        client.announce_self();
        client
    }

    /// Takes one message from the server. It is checked whole before any of it is applied.
    ///
    /// After an error the connection is over: a Goodbye is queued, and [`ClientEvent::Closed`] is reported.
    pub fn receive(&mut self, message: &[u8]) -> Result<(), PeerError> {
        self.world.departed().close();
        let mut items = core::mem::take(&mut self.items);
        let result = self.take_message(message, &mut items);
        self.tidy();
        if items.capacity() <= MOST_KEPT_STEPS {
            self.items = items;
        }
        result.inspect_err(|error| self.abort(Goodbye::because_of(error)))
    }

    fn take_message(&mut self, message: &[u8], items: &mut Vec<Item>) -> Result<(), PeerError> {
        let needs_manifest = || {
            matches!(
                Kind::of(message),
                Some(
                    Kind::Update
                        | Kind::Resync
                        | Kind::Batch
                        | Kind::Settled
                        | Kind::Answer
                        | Kind::Live
                        | Kind::Patch
                        | Kind::Packed
                )
            )
        };
        match self.phase {
            Phase::Closed => return Err(PeerError::Closed),
            // The bootstrap will have whatever this says.
            Phase::Announced if needs_manifest() => return Ok(()),
            _ => {}
        }
        let read = match self.can_unpack(message) {
            true => self.read_packed(message, items),
            false => ToClient::read(self.world.schema().format(), message, items, None),
        };
        let read = read.map_err(|error| PeerError::malformed(error, self.world.schema()))?;
        self.record_message(items);
        match read {
            ToClient::Live(live) => self.take_live(live),
            ToClient::Manifest { last, part } => self.take_manifest_part(part, last)?,
            ToClient::Settled(settled) => self.settle(settled),
            ToClient::Answer(answer) => self.take_answer(answer, message),
            ToClient::Patch { .. } => self.take_patches(message, items)?,
            ToClient::Packed => self.take_packed(items)?,
            ToClient::Codebook => {
                self.take_packed(items)?;
                self.datagrams.record_codebook();
            }
            ToClient::Goodbye(goodbye) => {
                self.end(Goodbye::received(goodbye));
            }
            ToClient::Resync { bootstrap_end: true } if self.phase == Phase::Bootstrapping => {
                self.apply(message, items)?;
                self.phase = Phase::Live;
                self.report(ClientEvent::Bootstrapped);
            }
            ToClient::Update | ToClient::Resync { .. } | ToClient::Batch { .. } => self.apply(message, items)?,
        }
        self.smoothing.iter_mut().for_each(|smoothing| smoothing.take_steps(&self.world, items));
        self.take_stamp(message, items);
        self.unpacking.iter_mut().for_each(|unpacking| unpacking.finish_message(message, items));
        self.check_size()
    }

    /// Sends the claims and requests since the last flush, and ends what has timed out.
    ///
    /// `now` is the time since any fixed moment; it is taken not to go back.
    pub fn flush(&mut self, now: Duration) {
        self.now = self.now.max(now);
        self.smoothing.iter_mut().for_each(|smoothing| smoothing.advance(self.now));
        self.world.departed().close();
        self.pending.expire(self.now, self.config.pending_ttl);
        self.expire_predictions();
        self.expire_calls();
        self.tidy();
        if self.is_ready() {
            self.send_claims();
            let indexes: Vec<u32> = core::mem::take(&mut self.requests).into_iter().collect();
            frame::resync_requests(self.world.schema().format(), &indexes, |message| self.outbox.push(message));
            self.send_inputs();
            self.send_ack();
        }
    }

    /// The time by which a flush has something to do, or `None` if it waits for the game or the server.
    pub fn next_wakeup(&self) -> Option<Duration> {
        self.next_work().into_iter().chain(self.calls.next_timeout(self.now)).min()
    }

    /// The same, but for the timeouts of calls, which only the server's game can prevent.
    pub(crate) fn next_work(&self) -> Option<Duration> {
        let requests =
            (self.is_ready() && (!self.requests.is_empty() || self.datagrams.is_ack_due())).then_some(self.now);
        let inputs = self.inputs.next_due(self.now, self.datagrams.has_lane()).filter(|_| self.is_ready());
        let covers = self.covers.next_due(self.now, self.is_ready());
        [requests, inputs, covers, self.pending.next_due(self.now)].into_iter().flatten().min()
    }

    /// The next message for the server.
    pub fn poll_message(&mut self) -> Option<Bytes> {
        self.outbox.pop()
    }

    /// Asks for an entity's whole state, in one request with the others of this frame.
    pub fn request_resync(&mut self, entity: impl Into<Entity>) -> Result<(), LifecycleError> {
        let entity = entity.into();
        self.contains(entity).then(|| self.requests.extend([entity.index])).ok_or(LifecycleError::StaleHandle)
    }

    /// Ends the connection. Claims that wait for a flush are queued, and then the reason. The vars can still be read.
    pub fn close(&mut self, goodbye: Goodbye) {
        if self.is_ready() {
            self.send_claims();
        }
        self.abort(goodbye);
    }

    fn abort(&mut self, goodbye: Goodbye) {
        if !self.is_closed() {
            self.outbox.push(goodbye.to_message());
            self.end(goodbye);
        }
    }

    fn end(&mut self, goodbye: Goodbye) {
        self.phase = Phase::Closed;
        self.close_lane();
        self.drop_held_commands();
        self.lose_calls();
        self.tidy();
        self.report(ClientEvent::Closed(goodbye));
    }

    /// This client's own player, once the manifest has arrived.
    pub fn me(&self) -> Option<Player> {
        self.store().entity(self.own_place()).map(Player)
    }

    /// That of the globals while there is no player.
    #[inline]
    fn own_place(&self) -> Place {
        self.world.place(Locator::Me).unwrap_or_default()
    }

    /// The optional parts of the format that are in use: those that were offered, and that the server knows.
    pub fn features(&self) -> Features {
        self.schema().format().features
    }

    /// The last flush that has arrived whole. One that had nothing for this client sends no word of itself.
    ///
    /// It needs [`Features::TICKS`].
    pub fn tick(&self) -> Option<Tick> {
        self.last_tick
    }

    /// Whether the manifest has arrived, and the connection has not ended.
    pub fn is_ready(&self) -> bool {
        matches!(self.phase, Phase::Bootstrapping | Phase::Live)
    }

    /// Whether every entity of the world has arrived, and the connection has not ended.
    pub fn is_bootstrapped(&self) -> bool {
        self.phase == Phase::Live
    }

    /// Whether the connection has ended.
    pub fn is_closed(&self) -> bool {
        self.phase == Phase::Closed
    }

    /// The time of the server's last flush before it sent the latest manifest.
    pub fn server_clock(&self) -> Duration {
        self.server_clock
    }

    /// How many groups of values were dropped because their entity was unknown, or the pending buffer was full.
    pub fn groups_ignored(&self) -> u64 {
        self.ignored
    }
}

impl Deref for Client {
    type Target = World;

    #[inline]
    fn deref(&self) -> &World {
        &self.world
    }
}
