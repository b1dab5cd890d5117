//! The life of one player's connection. Every message for it is queued here.

mod movement;

use alloc::boxed::Box;
use alloc::sync::Arc;
use core::time::Duration;

use cityrp_manifest::__private::Header;
use cityrp_wire::Bytes;
use cityrp_wire::frame::{Message, Place, Stamp, StampClock, Sync};

use super::answers::{Answers, Ending};
use super::budget::Budget;
use super::claims::Claims;
use super::handshake::{Edition, Handshake, Heard, Phase};
use super::outbox::{Outbox, weight};
use super::real_time::{RealTime, RealTimeInfo};
use super::removals::Removals;
use super::stillness::Stillness;
use super::view::View;
use crate::places::Word;
use crate::server::config::ServerConfig;
use crate::server::state::State;
use crate::{Features, Goodbye, Player, Tick, World};

/// How far a client with `calls` can lag before all its references are refused.
const CALLS_MEMORY: Duration = Duration::from_secs(30);

/// The state and the counters of one connection.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConnectionInfo {
    /// The client has announced itself, and the connection has not ended.
    pub is_ready: bool,
    /// The client has said that it holds the latest manifest.
    pub is_confirmed: bool,
    /// The client has been sent every entity of this world.
    pub is_bootstrapped: bool,
    /// The transport or the queue is full, so the client gets no state for now.
    pub is_backed_up: bool,
    /// The connection has ended.
    pub is_closed: bool,
    /// The optional parts of the format that are in use.
    pub features: Features,
    /// Bytes that wait to be polled.
    pub queued_bytes: usize,
    /// Entities whose whole state is due.
    pub queued_entities: usize,
    /// Single vars that are due, after an invalidation.
    pub queued_vars: usize,
    /// Bytes of all the messages made for it.
    pub bytes_sent: u64,
    /// The number of those messages.
    pub messages_sent: u64,
    /// Bytes of all the messages from it.
    pub bytes_received: u64,
    /// Events that it missed by being backed up.
    pub events_dropped: u64,
    /// Its commands and requests that failed their checks.
    pub commands_refused: u64,
    /// Its datagrams and inputs. The counts above are of the reliable lane alone.
    pub real_time: RealTimeInfo,
}

/// The server has closed the connection, and has yet to send what came before that.
#[derive(Debug)]
struct Farewell {
    goodbye: Goodbye,
    /// How many of this tick's events came before.
    events: u32,
}

#[derive(Debug)]
pub(in crate::server) struct Peer {
    player: Player,
    handshake: Handshake,
    /// The next manifest starts a world.
    needs_bootstrap: bool,
    /// How many messages were queued before the opening manifest.
    opening_position: u64,
    farewell: Option<Farewell>,
    outbox: Outbox,
    stamps: StampClock,
    /// The newest message, if it is of this flush and can take its stamp.
    unstamped: Option<Message>,
    stillness: Stillness,
    real_time: Option<Box<RealTime>>,
    transport_is_full: bool,
    /// It has been since removals were last queued.
    has_been_full: bool,
    /// Decided once for each flush: it gets marks instead of messages.
    is_behind: bool,
    /// The messages and bytes that events have cost since it fell behind.
    events_behind: (usize, usize),
    view: View,
    removals: Removals,
    budget: Budget,
    claims: Claims,
    answers: Answers,
    events_dropped: u64,
    /// Those of them that the client has been told of, or never will be.
    drops_told: u64,
    commands_refused: u64,
    bytes_received: u64,
}

/// Its parts.
impl Peer {
    pub(super) fn new(player: Player) -> Self {
        Self {
            player,
            handshake: Handshake::default(),
            needs_bootstrap: true,
            opening_position: 0,
            farewell: None,
            outbox: Outbox::default(),
            stamps: StampClock::default(),
            unstamped: None,
            stillness: Stillness::default(),
            real_time: None,
            transport_is_full: false,
            has_been_full: false,
            is_behind: false,
            events_behind: (0, 0),
            view: View::default(),
            removals: Removals::default(),
            budget: Budget::default(),
            claims: Claims::default(),
            answers: Answers::default(),
            events_dropped: 0,
            drops_told: 0,
            commands_refused: 0,
            bytes_received: 0,
        }
    }

    #[inline(always)]
    pub(in crate::server) fn player(&self) -> Player {
        self.player
    }

    #[inline(always)]
    pub(in crate::server) fn handshake(&self) -> &Handshake {
        &self.handshake
    }

    #[inline(always)]
    pub(in crate::server) fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    #[inline(always)]
    pub(in crate::server) fn view(&self) -> &View {
        &self.view
    }

    #[inline(always)]
    pub(in crate::server) fn view_mut(&mut self) -> &mut View {
        &mut self.view
    }

    #[inline(always)]
    pub(in crate::server) fn budget(&self) -> &Budget {
        &self.budget
    }

    pub(in crate::server) fn budget_mut(&mut self) -> &mut Budget {
        &mut self.budget
    }

    #[inline(always)]
    pub(in crate::server) fn claims(&self) -> &Claims {
        &self.claims
    }

    pub(in crate::server) fn claims_mut(&mut self) -> &mut Claims {
        &mut self.claims
    }

    #[inline(always)]
    pub(in crate::server) fn answers(&self) -> &Answers {
        &self.answers
    }

    pub(in crate::server) fn answers_mut(&mut self) -> &mut Answers {
        &mut self.answers
    }

    /// The next answer whose state has gone before it.
    pub(in crate::server) fn next_answer(&mut self) -> Option<(u64, Ending)> {
        self.answers.next_ready(self.view.lacking_state())
    }

    #[inline(always)]
    pub(in crate::server) fn has_calls(&self) -> bool {
        self.handshake.features().contains(Features::CALLS)
    }

    /// Whether it is due anything that only `calls` can tell it.
    #[inline(always)]
    pub(in crate::server) fn is_due_answers(&self) -> bool {
        self.has_calls()
            && (self.answers.has_any() || self.view.is_ownership_due() || self.drops_told != self.events_dropped)
    }

    /// How many events it has missed since it was last told.
    pub(in crate::server) fn take_untold_drops(&mut self) -> u64 {
        self.events_dropped - core::mem::replace(&mut self.drops_told, self.events_dropped)
    }

    /// An event that the client may not have been allowed, so it must not hear of it.
    pub(in crate::server) fn count_unasked_event(&mut self) {
        (self.events_dropped, self.drops_told) = (self.events_dropped + 1, self.drops_told + 1);
    }

    pub(in crate::server) fn info(&self, config: &ServerConfig) -> ConnectionInfo {
        ConnectionInfo {
            is_ready: self.is_ready() && !self.is_closed(),
            is_confirmed: self.handshake.is_confirmed(),
            is_bootstrapped: !self.needs_bootstrap && !self.view.is_bootstrapping(),
            is_backed_up: self.is_backed_up(config),
            is_closed: self.is_closed(),
            features: self.handshake.features(),
            queued_bytes: self.outbox.queued_bytes(),
            queued_entities: self.view.queued_entities(),
            queued_vars: self.view.queued_vars(),
            bytes_sent: self.outbox.total_bytes(),
            messages_sent: self.outbox.total_messages(),
            bytes_received: self.bytes_received,
            events_dropped: self.events_dropped,
            commands_refused: self.commands_refused,
            real_time: self.real_time().map(|it| it.info(config)).unwrap_or_default(),
        }
    }

    pub(in crate::server) fn count_received(&mut self, bytes: usize) {
        self.bytes_received += bytes as u64;
    }

    pub(in crate::server) fn count_refused_command(&mut self) {
        self.commands_refused += 1;
    }

    fn count_dropped_event(&mut self) {
        self.events_dropped += 1;
    }
}

/// Opening and closing.
impl Peer {
    /// Whether the client has announced itself, and its Goodbye is not queued.
    #[inline(always)]
    pub(in crate::server) fn is_ready(&self) -> bool {
        matches!(self.handshake.phase(), Phase::Open | Phase::Outdated)
    }

    /// Whether the client has a copy of this world for the server to keep up.
    #[inline(always)]
    pub(in crate::server) fn has_world(&self) -> bool {
        self.is_ready() && !self.needs_bootstrap
    }

    pub(in crate::server) fn is_closed(&self) -> bool {
        self.handshake.phase() == Phase::Closed || self.farewell.is_some()
    }

    pub(in crate::server) fn hear_sync(&mut self, sync: Sync, allowed: Features, world: &World) -> Heard {
        let heard = self.handshake.hear(sync, allowed, self.outbox.polled_messages() <= self.opening_position);
        match heard {
            Heard::Restart => {
                (self.needs_bootstrap, self.claims, self.drops_told) = (true, Claims::default(), self.events_dropped);
                self.answers.start_over();
            }
            Heard::LateRestart if !self.needs_bootstrap => self.view.start_bootstrap(self.player, world),
            // A reload makes a client drop the values that wait for its engine.
            Heard::Repetition => self.view.mark_all_stale(),
            _ => {}
        }
        if self.handshake.phase() == Phase::Outdated {
            self.close_lane();
        }
        heard
    }

    /// Has the next flush send a new manifest. The client then sends its claims again.
    pub(in crate::server) fn outdate(&mut self) {
        self.handshake.outdate();
        self.close_lane();
        self.claims = Claims::default();
    }

    pub(in crate::server) fn change_world(&mut self) {
        self.outdate();
        self.answers.start_over();
        (self.view, self.removals, self.needs_bootstrap) = (View::default(), Removals::default(), true);
    }

    /// Notes that a manifest is about to be sent, and gives its part that is for this client alone.
    pub(in crate::server) fn start_manifest(
        &mut self,
        edition: &Arc<Edition>,
        world: &World,
        clock: Duration,
    ) -> Header {
        let (number, is_opening) = self.handshake.send(edition, self.removals.count());
        if is_opening {
            self.opening_position = self.outbox.total_messages();
        }
        if core::mem::take(&mut self.needs_bootstrap) {
            self.view.start_bootstrap(self.player, world);
        }
        self.stamps = StampClock::starting_at(clock);
        self.stillness = Stillness::for_client(&edition.schema, self.handshake.features());
        let (own_index, own_user_id) = (self.player.index(), world.user_id(self.player).unwrap_or_default());
        Header { number, session: edition.session, clock, own_index, own_user_id }
    }

    /// Closes the connection, but leaves its Goodbye until [`finish_farewell`](Self::finish_farewell).
    pub(in crate::server) fn start_farewell(&mut self, goodbye: Goodbye, events: u32) {
        self.farewell = Some(Farewell { goodbye, events });
    }

    /// If a farewell has started, how many of this tick's events came before it.
    #[inline(always)]
    pub(in crate::server) fn last_events(&self) -> Option<u32> {
        self.farewell.as_ref().map(|farewell| farewell.events)
    }

    pub(in crate::server) fn finish_farewell(&mut self) {
        if let Some(Farewell { goodbye, .. }) = self.farewell.take() {
            self.send_control(goodbye.to_message());
            self.close();
        }
    }

    /// Its claims are still judged: it made them before the end.
    pub(in crate::server) fn close(&mut self) {
        self.handshake.close();
        self.close_lane();
        self.answers.start_over();
        (self.view, self.removals, self.budget) = Default::default();
    }
}

/// Sending.
impl Peer {
    pub(in crate::server) fn set_transport_full(&mut self, is_full: bool) {
        self.transport_is_full = is_full;
        self.has_been_full |= is_full;
    }

    #[inline(always)]
    pub(in crate::server) fn is_backed_up(&self, config: &ServerConfig) -> bool {
        self.transport_is_full
            || weight(self.outbox.queued_messages(), self.outbox.queued_bytes()) > config.backlog_bytes
    }

    /// Decides whether what follows may send it state.
    #[inline(always)]
    pub(in crate::server) fn start_flush(&mut self, config: &ServerConfig) {
        self.is_behind = self.is_backed_up(config);
        if !self.is_behind {
            self.events_behind = (0, 0);
        }
    }

    #[inline(always)]
    pub(in crate::server) fn is_due_manifest(&self) -> bool {
        self.handshake.phase() == Phase::Outdated && !self.is_behind
    }

    /// Whether this flush may send it state.
    #[inline(always)]
    pub(in crate::server) fn is_current(&self) -> bool {
        self.is_open() && !self.is_behind
    }

    /// Whether a flush may have something for it, even if nothing has changed.
    #[inline(always)]
    pub(in crate::server) fn has_work(&self) -> bool {
        self.view.has_work()
            || self.claims.has_verdicts()
            || self.is_due_answers()
            || self.farewell.is_some()
            || self.stillness == Stillness::Untold
            || self.has_movement_work()
    }

    /// Whether a flush would do something for it now.
    pub(in crate::server) fn is_waiting_for_flush(&self, state: &State, config: &ServerConfig) -> bool {
        let has_verdict = self.claims.ready(state).next().is_some() || self.is_due_answers();
        let is_owed = match self.handshake.phase() {
            Phase::Outdated => true,
            Phase::Open => {
                !self.handshake.is_in_doubt()
                    && (self.view.has_work() || has_verdict || self.stillness == Stillness::Untold)
            }
            Phase::Silent | Phase::Closed => false,
        };
        (is_owed && !self.is_backed_up(config)) || self.claims.has_unjudged() || self.budget.is_holding()
    }

    /// Runs `send` unless the client has had its share of events while it is behind, and counts it either way.
    #[inline]
    pub(in crate::server) fn send_event(&mut self, config: &ServerConfig, send: impl FnOnce(&mut Self)) {
        let (messages, bytes) = self.events_behind;
        if self.handshake.phase() != Phase::Open
            || (self.is_behind && weight(messages, bytes) >= config.backlog_event_bytes)
        {
            return self.count_dropped_event();
        }
        let (messages_before, bytes_before) = (self.outbox.queued_messages(), self.outbox.queued_bytes());
        send(self);
        if self.is_behind {
            self.events_behind.0 += self.outbox.queued_messages() - messages_before;
            self.events_behind.1 += self.outbox.queued_bytes() - bytes_before;
        }
    }

    /// Queues a message of a flush.
    #[inline(always)]
    pub(in crate::server) fn send(&mut self, message: Message) {
        if self.handshake.features().contains(Features::TICKS) {
            self.unstamped = Some(message.clone());
        }
        self.outbox.push(message.into_bytes());
    }

    /// Queues a part of a manifest, or a Goodbye.
    pub(in crate::server) fn send_control(&mut self, message: Bytes) {
        self.unstamped = None;
        self.outbox.push(message);
    }

    /// At the end of a flush, whether it is due an empty message, whose stamp says that nothing has changed.
    #[inline(always)]
    pub(in crate::server) fn take_stillness(&mut self) -> bool {
        let has_sent = self.unstamped.is_some();
        (has_sent || self.is_current()) && self.stillness.end_flush(has_sent)
    }

    /// The last message of this flush with the stamp that is to end it, if the client wants one.
    #[inline(always)]
    pub(in crate::server) fn take_unstamped(&mut self, tick: Tick) -> Option<(Message, Stamp)> {
        let (message, stamp) = (self.unstamped.take()?, self.stamps.stamp(tick));
        self.stamps.advance(stamp);
        Some((message, stamp))
    }

    pub(in crate::server) fn replace_last(&mut self, stamped: Message) {
        self.unstamped = None;
        self.outbox.extend_last(stamped.into_bytes());
    }

    #[inline(always)]
    pub(in crate::server) fn poll_message(&mut self) -> Option<Bytes> {
        self.outbox.pop()
    }
}

/// What the client means by an index.
impl Peer {
    pub(in crate::server) fn record_removals(&mut self, places: Arc<[Word]>) {
        places.iter().for_each(|&word| self.view.record_removals(word));
        self.removals.record(places);
        self.has_been_full = self.transport_is_full;
    }

    /// `last` is the time of the flush before this one.
    #[inline(always)]
    pub(in crate::server) fn age_removals(&mut self, last: Duration, now: Duration, config: &ServerConfig) {
        if !self.removals.is_empty() {
            let polled = if self.transport_is_full { 0 } else { self.outbox.polled_messages() };
            let promptly = if self.has_been_full { now } else { last };
            self.removals.mark_sent((polled, self.outbox.total_messages()), promptly, now);
            self.removals
                .expire(now, config.reference_grace.max(if self.has_calls() { CALLS_MEMORY } else { Duration::ZERO }));
        }
    }

    /// Whether it may have had an earlier occupant at `place` when it had `read` so many removals since its manifest.
    ///
    /// `is_vacated` says that one has gone in this tick.
    pub(in crate::server) fn may_mean_another(&self, place: Place, read: Option<u64>, is_vacated: bool) -> bool {
        let read = read.map(|read| read.saturating_add(self.handshake.removals_before_dialect()));
        (is_vacated && self.view.is_shown(place))
            || self.view.gone().contains(place)
            || self.removals.may_be_unread(place, read)
    }
}
