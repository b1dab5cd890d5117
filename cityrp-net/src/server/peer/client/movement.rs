//! What ties a connection's view and outbox to its lane.

use alloc::boxed::Box;
use core::time::Duration;

use cityrp_manifest::__private::Header;
use cityrp_wire::Bytes;
use cityrp_wire::frame::datagram::Receipt;
use cityrp_wire::frame::{Format, Place};

use super::Peer;
use crate::places::Word;
use crate::server::config::ServerConfig;
use crate::server::peer::handshake::Phase;
use crate::server::peer::inputs::Input;
use crate::server::peer::lane::{Lane, Room};
use crate::server::peer::real_time::RealTime;
use crate::server::state::is_for_owner;
use crate::{DatagramError, Features, Schema};

impl Peer {
    #[inline(always)]
    pub(in crate::server) fn real_time(&self) -> Option<&RealTime> {
        self.real_time.as_deref()
    }

    /// It is made when it is first needed.
    pub(in crate::server) fn real_time_mut(&mut self) -> &mut RealTime {
        self.real_time.get_or_insert_with(Box::default)
    }

    #[inline(always)]
    pub(in crate::server) fn lane(&self) -> Option<&Lane> {
        self.real_time.as_ref()?.lane()
    }

    #[inline(always)]
    pub(in crate::server) fn lane_mut(&mut self) -> Option<&mut Lane> {
        self.real_time.as_mut()?.lane_mut()
    }

    /// Whether it has been sent the present manifest, and will take that. It may be backed up.
    #[inline(always)]
    pub(in crate::server) fn is_open(&self) -> bool {
        self.handshake.phase() == Phase::Open && !self.handshake.is_in_doubt()
    }

    pub(in crate::server) fn has_sent_in_flush(&self) -> bool {
        self.unstamped.is_some()
    }

    /// Follows a manifest with a new lane, if the client and the schema have a use for one.
    pub(in crate::server) fn open_lane(&mut self, header: &Header, format: &Format, config: &ServerConfig) {
        let is_useful = || format.input.is_some() || format.vars.iter().any(|var| var.rides_datagrams);
        if !self.handshake.features().contains(Features::DATAGRAMS) || !is_useful() {
            return;
        }
        let is_compact = self.handshake.features().contains(Features::COMPACT);
        let real_time = self.real_time.get_or_insert_with(Box::default);
        self.outbox.push(real_time.open_lane((header, is_compact), &self.outbox, config).write(format).into_bytes());
        for word in self.view.lacking_state().into_iter().flat_map(|places| places.words()) {
            real_time.lane_mut().into_iter().for_each(|lane| lane.hold(word));
        }
    }

    /// No baseline outlives its manifest, so whatever is unacknowledged goes reliably.
    pub(super) fn close_lane(&mut self) {
        if let Some(real_time) = &mut self.real_time {
            real_time.end_manifest().for_each(|word| self.view.mark_stale(word));
        }
    }

    /// Has the whole state of some entities sent reliably. No datagram speaks of them until then.
    pub(in crate::server) fn send_reliably(&mut self, word: Word) {
        self.view.mark_stale(word);
        self.lane_mut().into_iter().for_each(|lane| lane.hold(word));
    }

    /// A new owner lacks the values that datagrams would build on, or has old ones.
    pub(in crate::server) fn take_ownership(&mut self, place: Place, schema: &Schema) {
        if self.lane().is_some() && schema.vars().iter().any(|var| var.rides_datagrams() && is_for_owner(var)) {
            self.send_reliably(Word::of(place));
        }
    }

    /// A reliable message has some of the unreliable vars of these entities, or with `is_whole` all.
    #[inline(always)]
    pub(in crate::server) fn record_rewrite(&mut self, word: Word, is_whole: bool) {
        if let Some(lane) = self.lane_mut() {
            // The client passes over the datagrams that are on their way, and now holds values of different ages.
            let mixed = lane.record_rewrite(word, is_whole);
            self.send_reliably(mixed);
        }
    }

    #[inline(always)]
    pub(in crate::server) fn pass_time(&mut self, elapsed: Duration, config: &ServerConfig) {
        if let Some(real_time) = &mut self.real_time {
            real_time.pass(elapsed, config);
        }
    }

    /// A lane's budget and timers move on in every flush. If they stood still in quiet ones, its datagrams would show in
    /// which flushes a secret changed.
    #[inline(always)]
    pub(super) fn has_movement_work(&self) -> bool {
        self.real_time().is_some_and(|it| it.has_news() || it.lane().is_some())
    }

    /// The time by which a flush has something to do about movement.
    pub(in crate::server) fn next_movement(&self, now: Duration, config: &ServerConfig) -> Option<Duration> {
        let real_time = self.real_time().filter(|_| self.is_open())?;
        let has_news = real_time.has_news() && !self.is_backed_up(config);
        if has_news { Some(now) } else { real_time.lane()?.next_due(now) }
    }

    /// What its datagrams may take in this flush, now that its reliable messages are queued.
    pub(in crate::server) fn make_room(&mut self, now: Duration, config: &ServerConfig) -> Option<Room> {
        let is_open = self.is_open();
        self.real_time.as_mut().filter(|_| is_open)?.make_room(now, (&self.outbox, self.view.book_version()), config)
    }

    pub(in crate::server) fn poll_input(&mut self) -> Option<Input> {
        self.real_time.as_mut()?.inputs_mut().poll()
    }

    pub(in crate::server) fn poll_datagram(&mut self) -> Option<Bytes> {
        self.real_time.as_mut()?.poll_datagram()
    }

    pub(in crate::server) fn hear_ack(
        &mut self,
        ack: (u64, Option<Receipt>),
        now: Duration,
    ) -> Result<(), DatagramError> {
        self.real_time.as_mut().ok_or(DatagramError::Foreign)?.hear(ack, &self.outbox, now)
    }
}
