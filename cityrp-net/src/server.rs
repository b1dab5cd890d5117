//! The side that owns the vars. This file only hands each call to the parts; `docs/architecture.md` describes those.

mod acks;
mod config;
mod dump;
mod editor;
mod encode;
mod events;
mod flush;
mod host;
mod inbound;
mod interest;
mod peer;
mod persist;
mod plan;
mod reload;
mod replies;
mod sets;
mod state;

use alloc::string::String;
use alloc::vec::Vec;
use core::borrow::Borrow;
use core::ops::Deref;
use core::time::Duration;

use cityrp_wire::{BitWriter, Bytes};

pub use self::config::ServerConfig;
pub use self::editor::Editor;
pub use self::events::ServerEvent;
use self::flush::Sender;
use self::host::Lent;
pub use self::host::{Host, Query, Verdict};
use self::inbound::{Inbound, judge_claims};
pub use self::interest::Viewpoint;
use self::interest::{HEARING, Interest, SIGHT, Senses};
pub use self::peer::{ConnectionInfo, Input, RealTimeInfo};
use self::peer::{Ending, Peer, Peers, Ticket};
use self::persist::Bindings;
pub use self::persist::Saving;
pub use self::reload::{DroppedValue, ReloadError};
use self::sets::{Setter, locate_stored};
pub use self::state::DebounceWindow;
use self::state::State;
use crate::handle::Locator;
use crate::marker::{IsClientWritable, IsEmitted, IsRequest, IsStored, OnEntity, Unchecked};
use crate::world::Writer;
use crate::{
    Collection, DatagramError, Entity, Goodbye, LifecycleError, NetVars, Notice, Outcome, PeerError, Player, Schema,
    Session, SpawnError, Target, Tick, VarError, VarErrorKind, VarKey, World,
};

/// Holds the vars, and works out what each client is owed. It derefs to a [`World`] for reading.
///
/// Each tick, in this order:
///
/// 1. [`receive`](Self::receive) what the clients sent, and [`poll_event`](Self::poll_event).
/// 2. Run the game: [`join`](Self::join), [`spawn`](Self::spawn), [`set`](Self::set), [`emit`](Self::emit).
/// 3. [`flush`](Self::flush), which is the only call that is told the time or asks the [`Host`].
/// 4. Send what [`poll_message`](Self::poll_message) or [`drain_messages`](Self::drain_messages) gives.
///
/// The same calls always give the same bytes.
#[derive(Debug)]
pub struct Server {
    config: ServerConfig,
    state: State,
    interest: Interest,
    peers: Peers,
    sender: Sender,
    bindings: Bindings,
    scratch: Writer,
    /// A connection has been closed since the messages were last drained.
    has_farewells: bool,
}

impl Deref for Server {
    type Target = World;

    #[inline]
    fn deref(&self) -> &World {
        self.state.world()
    }
}

/// The tick.
impl Server {
    /// A server with the default limits and no entities.
    pub fn new(schema: Schema) -> Self {
        Self::with_config(schema, ServerConfig::default())
    }

    /// A server with no entities.
    pub fn with_config(schema: Schema, config: ServerConfig) -> Self {
        let scratch = BitWriter::growing().with_layout(schema.layout());
        let state = State::new(schema, config.session, config.event_queue_bytes, config.first_count);
        let (interest, sender) = (Interest::new(state.world()), Sender::new(state.world(), &config));
        Self {
            config,
            state,
            interest,
            peers: Peers::default(),
            sender,
            bindings: Bindings::default(),
            scratch,
            has_farewells: false,
        }
    }

    /// Takes one message from a player's client.
    ///
    /// After an error the connection is over: a Goodbye is queued, and [`ServerEvent::Closed`] is reported. Messages
    /// beyond the inbound budget wait for the next flush, which takes them or closes the connection.
    pub fn receive(&mut self, player: Player, message: &[u8]) -> Result<(), PeerError> {
        let (mut inbound, peers) = self.inbound();
        let peer = peers.get_mut(player).map_err(|_| PeerError::Closed)?;
        if inbound.receive(peer, message)? {
            let peer = self.peers.get_mut(player).map_err(|_| PeerError::Closed)?;
            self.sender.send_manifest(peer, &self.state, &self.config);
        }
        Ok(())
    }

    /// The next thing to report.
    pub fn poll_event(&mut self) -> Option<ServerEvent> {
        let event = self.state.poll_report()?;
        if let (ServerEvent::Command(_), Some(origin)) = (&event, event.origin()) {
            self.peers.get_mut(origin.sender).into_iter().for_each(|peer| peer.answers_mut().note_polled(origin));
        }
        Some(event)
    }

    /// Turns all that has happened since the last flush into messages.
    ///
    /// `now` is the time since any fixed moment; it is taken not to go back. `host` answers filters and judges claims,
    /// and can be a `&mut dyn Host`.
    pub fn flush(&mut self, now: Duration, host: &mut (impl Host + ?Sized)) {
        self.flush_with(now, &mut Lent(host));
    }

    fn flush_with(&mut self, now: Duration, host: &mut dyn Host) {
        let elapsed = self.state.start_tick(now);
        let (mut inbound, peers) = self.inbound();
        let mut has_claims = false;
        for peer in peers.iter_mut() {
            inbound.catch_up(peer, elapsed);
            has_claims |= peer.claims().has_unjudged();
        }
        replies::refuse_lost_calls(&mut self.state, &mut self.peers);
        if has_claims {
            let mut setter = Setter::new(&mut self.state, &mut self.bindings, &mut self.scratch);
            self.peers.iter_mut().for_each(|peer| judge_claims(peer, &mut setter, host));
        }
        self.sender.flush((&mut self.state, &mut self.interest, &mut self.peers), &self.config, host);
    }

    /// The next message for a player's client.
    pub fn poll_message(&mut self, player: Player) -> Option<Bytes> {
        let peer = self.peers.get_mut(player).ok()?;
        if peer.last_events().is_some() {
            self.sender.bid_farewell((&mut self.state, &mut self.interest, peer), &self.config, true);
        }
        peer.poll_message()
    }

    /// Every queued message, with the player that it is for. What is not taken stays queued.
    pub fn drain_messages(&mut self) -> impl Iterator<Item = (Player, Bytes)> {
        if core::mem::take(&mut self.has_farewells) {
            for peer in self.peers.iter_mut().filter(|peer| peer.last_events().is_some()) {
                self.sender.bid_farewell((&mut self.state, &mut self.interest, peer), &self.config, true);
            }
        }
        self.peers.iter_mut().flat_map(|peer| core::iter::from_fn(|| Some((peer.player(), peer.poll_message()?))))
    }

    /// The time by which a flush has something to do, or `None` if it waits for the game or a client.
    ///
    /// A host that flushes every tick has no need of it.
    pub fn next_wakeup(&self) -> Option<Duration> {
        let is_waiting = |peer: &Peer| peer.is_waiting_for_flush(&self.state, &self.config);
        let has_work = self.interest.has_news() || self.peers.iter().any(is_waiting);
        let movement = self.peers.iter().filter_map(|peer| peer.next_movement(self.state.now(), &self.config));
        if has_work { Some(self.state.now()) } else { movement.chain(self.state.next_due()).min() }
    }

    /// The last flush: its number and its time.
    pub fn tick(&self) -> Tick {
        self.state.tick()
    }

    /// What a client sent before its end still counts.
    fn take_held(&mut self, player: Player) -> Result<(), LifecycleError> {
        let (mut inbound, peers) = self.inbound();
        peers.get_mut(player).map(|peer| inbound.take_held(peer))
    }

    fn inbound(&mut self) -> (Inbound<'_>, &mut Peers) {
        let Self { config, state, interest, peers, sender, scratch, .. } = self;
        (Inbound { state, interest, edition: sender.edition(), config, scratch }, peers)
    }
}

/// Movement. `docs/movement.md` is the guide.
impl Server {
    /// Takes one datagram from a player's client. `now` is on the clock that [`flush`](Self::flush) is given.
    ///
    /// One that is refused changes nothing, and is counted. The connection goes on, so the error is only for a log.
    pub fn receive_datagram(&mut self, player: Player, datagram: &[u8], now: Duration) -> Result<(), DatagramError> {
        let peer = self.peers.get_mut(player).map_err(|_| DatagramError::Foreign)?;
        acks::receive_datagram(peer, (self.state.world(), &mut self.scratch), datagram, now)
            .inspect_err(|_| peer.real_time_mut().count_dropped())
    }

    /// The next datagram for a player's client. Send it at once, or not at all.
    pub fn poll_datagram(&mut self, player: Player) -> Option<Bytes> {
        self.peers.get_mut(player).ok()?.poll_datagram()
    }

    /// Every queued datagram, with the player that it is for.
    pub fn drain_datagrams(&mut self) -> impl Iterator<Item = (Player, Bytes)> {
        self.peers.iter_mut().flat_map(|peer| core::iter::from_fn(|| Some((peer.player(), peer.poll_datagram()?))))
    }

    /// A player's next input, if its time has come. Take all that there are in each tick, and apply them before the flush.
    ///
    /// So that no client runs faster than the game, it earns the right to one input with each flush, or at
    /// [a set rate](ServerConfig::inputs_per_second), and can save up 64.
    pub fn poll_input(&mut self, player: Player) -> Option<Input> {
        self.peers.get_mut(player).ok()?.poll_input()
    }

    /// Says that an entity's smooth vars jump in this tick, so that no client blends them across it.
    pub fn teleport(&mut self, entity: impl Into<Entity>) -> Result<(), LifecycleError> {
        let entity = entity.into();
        self.check_live([entity]).map(|()| self.state.teleport(entity.place()))
    }

    /// A `smooth` var as the player was sampling it when it made `input`, so that a shot can be judged by what it aimed at.
    ///
    /// The time is [the client's word](Input::seen_at), and is kept within the second before the last flush. A var that is
    /// not smooth, or a value of more than 256 bytes, reads as with [`get`](World::get).
    pub fn rewind<K: VarKey<Role: IsStored>>(
        &self,
        input: &Input,
        target: impl Target<K::On>,
        key: K,
    ) -> Result<Option<K::Value>, VarError> {
        let changes = self.state.changes();
        self.state.history().rewind((changes.world, changes.spawned), (target.locator(), key), input.seen_at())
    }

    /// Sets a player's budget: the bytes that it may be sent in a second.
    ///
    /// Datagrams keep within it, and leave up to half of it to reliable messages, which it does not limit. While it is
    /// short, entities take turns by their priority.
    pub fn set_bytes_per_second(&mut self, player: Player, bytes_per_second: usize) -> Result<(), LifecycleError> {
        self.peers.get_mut(player).map(|peer| peer.real_time_mut().set_budget(bytes_per_second))
    }

    /// For a transport whose datagrams are smaller than [`ServerConfig::datagram_bytes`]. It counts from the player's next
    /// manifest, so call it before the client's first message is received.
    pub fn set_datagram_bytes(&mut self, player: Player, bytes: usize) -> Result<(), LifecycleError> {
        self.peers.get_mut(player).map(|peer| peer.real_time_mut().set_datagram_bytes(bytes))
    }
}

/// Entities and players.
impl Server {
    /// Adds a player in the lowest free slot, with a UserID that no other has. It is sent nothing until its client speaks.
    pub fn join(&mut self) -> Result<Player, LifecycleError> {
        let (index, user_id) = self.state.free_slot()?;
        self.join_at(index, user_id)
    }

    /// Adds a player whose slot and UserID the game has chosen. The UserID must differ from the slot's last.
    pub fn join_at(&mut self, index: u32, user_id: u32) -> Result<Player, LifecycleError> {
        let player = self.state.join(index, user_id)?;
        self.interest.add(player.entity(), true);
        self.peers.add(player);
        Ok(player)
    }

    /// Removes a player with its connection, and whatever was still queued for it.
    pub fn leave(&mut self, player: Player) -> Result<(), LifecycleError> {
        self.despawn(player.entity())
    }

    /// Adds an entity at a free index above the players'.
    pub fn spawn(&mut self) -> Result<Entity, LifecycleError> {
        self.spawn_at(self.state.free_index()?, None)
    }

    /// As [`spawn`](Self::spawn), with a class that the schema declares.
    pub fn spawn_as(&mut self, class: &str) -> Result<Entity, LifecycleError> {
        self.spawn_at(self.state.free_index()?, Some(class))
    }

    /// Adds an entity with a struct's values, of its first [class](NetVars::CLASSES) if it has any.
    pub fn spawn_from<T: NetVars<On = OnEntity>>(&mut self, values: &T) -> Result<Entity, SpawnError> {
        let entity = self.spawn_at(self.state.free_index()?, T::CLASSES.first().copied())?;
        if let Err(error) = values.write(self, entity) {
            self.despawn(entity)?;
            return Err(error.into());
        }
        Ok(entity)
    }

    /// Adds an entity at an index that the game has chosen: 0, or one above the players'.
    pub fn spawn_at(&mut self, index: u32, class: Option<&str>) -> Result<Entity, LifecycleError> {
        self.state.spawn(index, class).inspect(|&entity| self.interest.add(entity, false))
    }

    /// Removes an entity with its vars, and clears every var of codec `entity` or `player` that refers to it.
    ///
    /// Events on it still arrive, and bring its last values. Without one, sets since the last flush are not sent.
    pub fn despawn(&mut self, entity: Entity) -> Result<(), LifecycleError> {
        self.check_live([entity])?;
        let player = entity.as_player(self.schema().layout());
        player.map_or(Ok(()), |player| self.take_held(player))?;
        self.state.despawn(entity, |state| self.interest.viewers_of(entity.place(), state.world()));
        self.interest.remove(entity, player);
        self.bindings.release(entity.place());
        player.into_iter().for_each(|player| self.peers.remove(player));
        Ok(())
    }

    fn check_live(&self, entities: impl IntoIterator<Item = Entity>) -> Result<(), LifecycleError> {
        entities.into_iter().all(|entity| self.contains(entity)).then_some(()).ok_or(LifecycleError::StaleHandle)
    }
}

/// Values and events.
impl Server {
    /// Sets a var. Clients get its last value at the next flush, if that differs from what they have.
    ///
    /// The value is rounded by the var's codec, here too. A dynamic nil clears the var.
    #[inline]
    pub fn set<K: VarKey<Role: IsStored>>(
        &mut self,
        target: impl Target<K::On>,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Outcome, VarError> {
        self.write(target.locator(), key, Some(value.borrow()))
    }

    /// Unsets a var, so that it reads as its default.
    pub fn clear<K: VarKey<Role: IsStored>>(
        &mut self,
        target: impl Target<K::On>,
        key: K,
    ) -> Result<Outcome, VarError> {
        self.write(target.locator(), key, None)
    }

    /// Edits a list, array, map or table one element at a time, at a cost that hardly depends on its size.
    pub fn edit<K: VarKey<Role: IsStored, Value: Collection>>(
        &mut self,
        target: impl Target<K::On>,
        key: K,
    ) -> Result<Editor<'_, K>, VarError> {
        Editor::new((&mut self.state, &mut self.bindings, &mut self.scratch), target.locator(), key)
    }

    /// As [`World::get`], but the value that waits in a debounce window if there is one. Use it to read, modify and set.
    pub fn latest<K: VarKey<Role: IsStored>>(
        &self,
        target: impl Target<K::On>,
        key: K,
    ) -> Result<Option<K::Value>, VarError> {
        let (place, var) = locate_stored(self, target.locator(), key)?;
        self.decode(key, var, self.state.latest(place, var).or(var.default_bits()))
    }

    /// Queues an event for the next flush, to the var's audience. Nothing is stored or coalesced.
    pub fn emit<K: VarKey<Role: IsEmitted>>(
        &mut self,
        target: impl Target<K::On>,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Outcome, VarError> {
        let mut setter = Setter::new(&mut self.state, &mut self.bindings, &mut self.scratch);
        setter.emit(&self.interest, (target.locator(), key), value.borrow(), None)
    }

    /// As [`emit`](Self::emit), to those of `recipients` that are in the var's audience.
    pub fn emit_to<K: VarKey<Role: IsEmitted>>(
        &mut self,
        recipients: impl IntoIterator<Item = Player>,
        target: impl Target<K::On>,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Outcome, VarError> {
        let mut setter = Setter::new(&mut self.state, &mut self.bindings, &mut self.scratch);
        setter.emit(&self.interest, (target.locator(), key), value.borrow(), Some(&mut recipients.into_iter()))
    }

    #[inline(always)]
    pub(crate) fn write<K: VarKey>(
        &mut self,
        locator: Locator,
        key: K,
        value: Option<&K::Value>,
    ) -> Result<Outcome, VarError> {
        Setter::new(&mut self.state, &mut self.bindings, &mut self.scratch).write(locator, key, value)
    }

    pub(crate) fn is_needless<K: VarKey>(
        &mut self,
        locator: Locator,
        key: K,
        value: Option<&K::Value>,
    ) -> Result<bool, VarError> {
        Setter::new(&mut self.state, &mut self.bindings, &mut self.scratch).is_needless(locator, key, value)
    }
}

/// Answering clients.
impl Server {
    /// Answers a [request](ServerEvent::Request), in any tick after it came. The reply follows the state that was set
    /// before it, and is never dropped for backlog. A client without [`Features::CALLS`](crate::Features::CALLS) gets none.
    pub fn reply<K: VarKey<Role: IsRequest>>(
        &mut self,
        request: &Notice,
        key: K,
        reply: impl Borrow<<K::Role as IsRequest>::Reply>,
    ) -> Result<(), VarError> {
        let ending = replies::encode_reply(self.state.world(), (request, key), reply.borrow(), &mut self.scratch)?;
        replies::end_call(&mut self.peers, request, ending)
    }

    /// Refuses a request, or a command before the next flush. The client gets the reason's first 255 bytes.
    pub fn refuse(&mut self, call: &Notice, reason: impl Into<String>) -> Result<(), VarError> {
        replies::end_call(&mut self.peers, call, Ending::Refused(reason.into()))
    }

    /// Tells a client that its prediction of a var is decided, so that a wrong one ends before its timeout.
    ///
    /// Call it once the action is handled. A var that changes needs no call, nor does a prediction that is tied to one.
    pub fn settle<K: VarKey<Role: IsClientWritable>>(&mut self, player: Player, key: K) -> Result<(), VarError> {
        self.settle_on(player.entity(), key)
    }

    /// As [`settle`](Self::settle), for the owner of an entity.
    pub fn settle_on<K: VarKey<Role: IsClientWritable>>(&mut self, entity: Entity, key: K) -> Result<(), VarError> {
        let (place, var) = self.locate(Locator::Handle(entity), key)?;
        let id = var.id().filter(|_| var.is_predictable());
        let id = id.ok_or_else(|| VarError::wrong_role(var, "it is not predictable"))?;
        let owner = self.state.owner(place).and_then(|owner| self.peers.get_mut(owner).ok());
        if let Some(peer) = owner.filter(|peer| peer.has_world()) {
            peer.claims_mut().decide(entity, id, Ticket::Prediction, None);
        }
        Ok(())
    }
}

/// Who has which entities.
impl Server {
    /// Hides an entity or a player, or makes it public, as each is at first.
    ///
    /// A hidden one exists only for its owner and for those to whom it is shown: by [`set_shown`](Self::set_shown),
    /// through a [group](Self::set_shown_to_group), or by being [near](Self::set_viewpoint). Hide it before the first
    /// flush, and the others never learn of it.
    pub fn set_hidden(&mut self, entity: impl Into<Entity>, hidden: bool) -> Result<(), LifecycleError> {
        let entity = entity.into();
        self.check_live([entity]).map(|()| self.interest.set_hidden(entity, hidden))
    }

    /// Shows a hidden entity to a player, or stops.
    pub fn set_shown(&mut self, player: Player, entity: impl Into<Entity>, shown: bool) -> Result<(), LifecycleError> {
        let entity = entity.into();
        self.check_live([player.entity(), entity]).map(|()| self.interest.set_shown(player, entity, shown))
    }

    /// Shows a hidden entity to whoever is [in a group](Self::set_member), or stops.
    pub fn set_shown_to_group(
        &mut self,
        group: &str,
        entity: impl Into<Entity>,
        shown: bool,
    ) -> Result<(), LifecycleError> {
        let entity = entity.into();
        self.check_live([entity])?;
        self.interest.set_shown_to_group(group, entity, shown)
    }

    /// Puts an entity on the grid, moves it, or takes it off. A hidden one there is shown to the players that it is near.
    pub fn set_position(
        &mut self,
        entity: impl Into<Entity>,
        position: Option<[f32; 2]>,
    ) -> Result<(), LifecycleError> {
        let entity = entity.into();
        self.check_live([entity])?;
        self.interest.set_position(entity, position)
    }

    /// Says where on the grid a player looks from, if anywhere. That need not be its own position.
    pub fn set_viewpoint(&mut self, player: Player, viewpoint: Option<Viewpoint>) -> Result<(), LifecycleError> {
        self.check_live([player.entity()])?;
        self.interest.set_viewpoint(player, viewpoint)
    }

    /// Whether an entity exists for a player. What is near is decided at each flush.
    pub fn exists_for(&self, player: Player, entity: impl Into<Entity>) -> bool {
        let entity = entity.into();
        self.check_live([player.entity(), entity]).is_ok() && self.interest.exists_for(player, entity.place())
    }

    /// Gives an entity to a player, or to nobody. A player is its own for good.
    ///
    /// An owner always has its entity, gets its `send = owner` vars, and can claim and predict on it.
    pub fn set_owner(&mut self, entity: Entity, owner: Option<Player>) -> Result<(), LifecycleError> {
        self.check_live(owner.map(Player::entity).into_iter().chain([entity]))?;
        let last = self.state.set_owner(entity, owner)?;
        last.filter(|_| last != owner).into_iter().for_each(|last| self.interest.set_owned(last, entity, false));
        owner.filter(|_| last != owner).into_iter().for_each(|owner| self.interest.set_owned(owner, entity, true));
        if let Some(peer) = owner.filter(|_| last != owner).and_then(|owner| self.peers.get_mut(owner).ok()) {
            peer.take_ownership(entity.place(), self.state.world().schema());
        }
        Ok(())
    }

    /// The player who owns an entity. When a player leaves, what it owned is nobody's.
    pub fn owner(&self, entity: Entity) -> Option<Player> {
        self.state.owner(entity.place()).filter(|_| self.contains(entity))
    }
}

/// Who gets which vars.
impl Server {
    /// Says whether a player can see an entity, for `pvs` vars. Each can at first.
    ///
    /// When an entity comes into view, the player gets what it missed.
    pub fn set_visible(
        &mut self,
        player: Player,
        entity: impl Into<Entity>,
        visible: bool,
    ) -> Result<(), LifecycleError> {
        self.set_in_range(player, entity.into(), SIGHT, visible)
    }

    /// As [`set_visible`](Self::set_visible), for hearing and `pas` vars.
    pub fn set_audible(
        &mut self,
        player: Player,
        entity: impl Into<Entity>,
        audible: bool,
    ) -> Result<(), LifecycleError> {
        self.set_in_range(player, entity.into(), HEARING, audible)
    }

    fn set_in_range(
        &mut self,
        player: Player,
        entity: Entity,
        sense: Senses,
        is_in: bool,
    ) -> Result<(), LifecycleError> {
        self.check_live([player.entity(), entity]).map(|()| self.interest.set_in_range(player, entity, sense, is_in))
    }

    /// Puts a player into a group or takes it out. The group's vars are delivered or revoked with no more ado.
    pub fn set_member(&mut self, group: &str, player: Player, is_member: bool) -> Result<(), LifecycleError> {
        self.check_live([player.entity()])?;
        self.interest.set_member(group, player, is_member)
    }

    /// Whether a player is in a group.
    pub fn is_member(&self, group: &str, player: Player) -> bool {
        self.contains(player) && self.interest.is_member(group, player)
    }

    /// Decides again who gets a var: those who no longer may lose it at the next flush, and those who now may get it at
    /// the pace of a resync.
    ///
    /// `None` stands for every player, or for every entity. A global ignores `entity`.
    pub fn invalidate(
        &mut self,
        player: Option<Player>,
        entity: Option<Entity>,
        key: impl VarKey,
    ) -> Result<(), VarError> {
        let var = self.state.world().find(key)?;
        if self.check_live(player.map(Player::entity).into_iter().chain(entity)).is_err() {
            return Err(VarError::new(var.name(), VarErrorKind::StaleHandle, "the entity or player is gone"));
        }
        self.interest.invalidate(player, entity.map(Entity::place), var);
        Ok(())
    }
}

/// Connections.
impl Server {
    /// Says whether the transport can take more for this player.
    ///
    /// While it cannot, the server only notes which entities have changed, and afterwards sends their current state.
    /// Leaving messages unpolled has the same effect, past [`ServerConfig::backlog_bytes`].
    pub fn set_backed_up(&mut self, player: Player, backed_up: bool) -> Result<(), LifecycleError> {
        self.peers.get_mut(player).map(|peer| peer.set_transport_full(backed_up))
    }

    /// Ends a connection. Its last messages are the sets and events since the last flush, and then the reason.
    ///
    /// Filtered ones need a flush before the messages are polled, or they are dropped. The player stays until it leaves.
    pub fn close(&mut self, player: Player, goodbye: Goodbye) -> Result<(), LifecycleError> {
        self.take_held(player)?;
        let peer = self.peers.get_mut(player)?;
        if !peer.is_closed() {
            peer.start_farewell(goodbye.clone(), self.state.changes().events.len());
            self.sender.bid_farewell((&mut self.state, &mut self.interest, peer), &self.config, false);
            self.has_farewells = true;
            self.state.report(ServerEvent::Closed(player, goodbye));
        }
        Ok(())
    }

    /// The state and the counters of a player's connection.
    pub fn connection(&self, player: Player) -> Result<ConnectionInfo, LifecycleError> {
        self.peers.get(player).map(|peer| peer.info(&self.config))
    }
}

/// Starting over.
impl Server {
    /// Replaces the schema. Entities, connections and keys stay, and values stay by name, converted if need be.
    ///
    /// Clients get a new manifest at the next flush, unless the change concerns only the server. Commands that cross it
    /// are converted too.
    pub fn reload(&mut self, schema: Schema) -> Result<Vec<DroppedValue>, ReloadError> {
        let parts = (&mut self.state, &mut self.interest, &mut self.peers);
        reload::reload(schema, parts, &mut self.bindings, &mut self.sender)
    }

    /// Changes level. Players and their connections stay; every other entity, every value and every group goes, and
    /// so does the grid. Hidden players stay hidden, and are shown to nobody.
    ///
    /// Clients drop the old world and are bootstrapped into the new, from the next flush. Their claims and commands
    /// from the old world are dropped, even commands that wait in [`poll_event`](Self::poll_event).
    pub fn change_world(&mut self, session: Session) -> Result<(), LifecycleError> {
        if session == self.session() {
            return Err(LifecycleError::SameSession);
        }
        self.state.change_world(session);
        let world = self.state.world();
        self.interest.change_world(world);
        self.bindings.change_world(world.schema());
        self.sender.change_world(world);
        self.peers.iter_mut().for_each(Peer::change_world);
        Ok(())
    }
}

/// Saving.
impl Server {
    /// What a store works through.
    pub fn saving(&mut self) -> Saving<'_> {
        Saving::new(&mut self.state, &mut self.bindings)
    }

    /// For a store, the token of a target that it has [bound](Saving::bind), if that awaits no read.
    pub fn loaded_token(&self, store: u64, target: impl Target<Unchecked>) -> Option<u64> {
        self.bindings.loaded_token(store, self.place(target.locator())?)
    }
}

/// Looking inside.
impl Server {
    /// The bytes that a var's values have taken, over all clients, without ids and headers.
    pub fn bytes_sent(&self, key: impl VarKey) -> Result<u64, VarError> {
        Ok(self.sender.value_bytes_sent(self.find(key)?.slot()))
    }

    /// How many [`ServerEvent`]s were dropped because nobody polled them.
    pub fn unpolled_events_dropped(&self) -> u64 {
        self.state.reports_dropped()
    }

    /// Every debounced var that has been set, quiet ones too: a var that is missing here never got a value.
    pub fn debounce_windows(&self) -> impl Iterator<Item = DebounceWindow> {
        self.state.debounce_windows()
    }

    /// The vars, each connection's queues and the debounce windows, as text for people.
    pub fn dump(&self) -> String {
        let mut text = String::new();
        dump::dump(&mut text, &self.state, &self.peers, &self.sender, &self.config).ok();
        text
    }
}
