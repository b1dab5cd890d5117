//! One client's datagrams under one manifest: what it is owed, what is on its way, and how much it may be sent.

mod allowance;
mod congestion;
mod fences;
mod flights;
mod ledger;
mod tracks;

use alloc::vec::Vec;
use core::time::Duration;

use cityrp_wire::frame::Place;
use cityrp_wire::frame::datagram::{Header, Receipt};

use self::allowance::{Allowance, Terms};
use self::congestion::Congestion;
use self::fences::Fences;
use self::flights::{Anchor, Flights};
pub(in crate::server) use self::ledger::{Footing, Ledger};
pub(in crate::server) use self::tracks::Tracks;
use crate::places::Word;
use crate::{DatagramError, Tick};

/// After so long with no answer, state goes reliably until a datagram gets through again.
const MOST_SILENCE: Duration = Duration::from_secs(3);
/// How soon to try again when the budget has run out.
const PAUSE: Duration = Duration::from_millis(10);

/// What a lane starts from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Opening {
    pub(super) tag: u16,
    pub(super) first_sequence: u64,
    pub(super) datagram_bytes: usize,
    /// How many messages and bytes the connection had had by then.
    pub(super) reliable: (u64, u64),
    pub(super) now: Duration,
    pub(super) is_compact: bool,
}

/// What one flush may send.
#[derive(Clone, Copy, Debug)]
pub(in crate::server) struct Room {
    pub(in crate::server) bytes: usize,
    pub(in crate::server) datagrams: usize,
    pub(in crate::server) datagram_bytes: usize,
}

#[derive(Debug)]
pub(in crate::server) struct Lane {
    opening: Opening,
    tracks: Tracks,
    fences: Fences,
    flights: Flights,
    /// Only under `compact`.
    ledger: Option<Ledger>,
    congestion: Congestion,
    allowance: Allowance,
    /// The reliable messages since the opening that the client has acknowledged.
    acknowledged: u64,
    /// The reliable bytes that the budget has been told of.
    reliable_bytes: u64,
    /// A receipt has come that the tracks have yet to be told of.
    has_news: bool,
}

/// What it is owed.
impl Lane {
    pub(super) fn new(opening: Opening) -> Self {
        Self {
            opening,
            tracks: Tracks::default(),
            fences: Fences::default(),
            flights: Flights::starting_at(opening.first_sequence),
            ledger: opening.is_compact.then(|| Ledger::starting_at(opening.first_sequence)),
            congestion: Congestion::default(),
            allowance: Allowance::new(opening.now, opening.datagram_bytes),
            acknowledged: 0,
            reliable_bytes: opening.reliable.1,
            has_news: false,
        }
    }

    #[inline(always)]
    pub(in crate::server) fn tracks(&self) -> &Tracks {
        &self.tracks
    }

    #[inline(always)]
    pub(in crate::server) fn tracks_mut(&mut self) -> &mut Tracks {
        &mut self.tracks
    }

    #[inline(always)]
    pub(in crate::server) fn ledger(&self) -> Option<&Ledger> {
        self.ledger.as_ref()
    }

    /// That of the client's codebook, unless some of it is still on its way.
    #[inline(always)]
    pub(in crate::server) fn book_version(&self) -> Option<u32> {
        self.ledger.as_ref()?.book_version(self.acknowledged)
    }

    pub(in crate::server) fn tag(&self) -> u16 {
        self.opening.tag
    }

    pub(super) fn round_trip(&self) -> Option<Duration> {
        self.flights.round_trip()
    }

    pub(super) fn rate(&self, budget: usize) -> usize {
        self.congestion.rate(budget as f64) as usize
    }

    pub(super) fn lost(&self) -> u64 {
        self.flights.lost()
    }

    /// Whether datagrams seem not to get through, as behind a firewall.
    #[inline]
    pub(in crate::server) fn is_down(&self) -> bool {
        self.flights.silence() > MOST_SILENCE
    }

    /// Brings the tracks up to what has been heard, and to what is overdue.
    pub(in crate::server) fn start_flush(&mut self, now: Duration) {
        if self.flights.expire(now, &mut self.congestion) | core::mem::take(&mut self.has_news) {
            self.tracks.settle(&self.flights);
        }
    }

    #[inline]
    pub(in crate::server) fn owe(&mut self, word: Word, flush: u64) {
        self.tracks.owe(word, flush);
    }

    /// Has entities sent although they have not changed.
    pub(in crate::server) fn owe_unchanged(&mut self, word: Word, flush: u64) {
        self.tracks.owe_unchanged(word, flush);
    }

    pub(in crate::server) fn spare(&mut self, word: Word, flush: u64) {
        self.tracks.spare(word, flush);
    }

    pub(in crate::server) fn owe_spared(&mut self, word: Word) {
        self.tracks.owe_spared(word);
    }

    pub(super) fn forget(&mut self, word: Word) {
        self.ledger.iter_mut().for_each(|ledger| ledger.forget(word));
        self.tracks.forget(word);
    }

    pub(super) fn hold(&mut self, word: Word) {
        self.tracks.hold(word);
    }

    /// All on which the client may lack something, with or without what it is only being spared.
    pub(in crate::server) fn outstanding(&self, with_spared: bool) -> Vec<Word> {
        let (owed, flying) = (self.tracks.owed(), self.tracks.flying());
        let due = |word: Word| if with_spared { word } else { word.and(owed.bits(word.at) | flying.bits(word.at)) };
        self.tracks.tracked().map(due).collect()
    }

    /// Of some places, those that a datagram may speak of and on which the client may lack something.
    pub(in crate::server) fn sendable_among(&self, word: Word) -> Word {
        self.unfenced(self.tracks.tracked_among(word))
    }

    /// Lists those that are due an entry, and may have one. Some of the words can be empty.
    #[inline]
    pub(in crate::server) fn list_due(&self, words: &mut Vec<Word>) {
        words.extend(self.tracks.owed().words());
        words.iter_mut().for_each(|word| *word = self.unfenced(*word));
    }

    #[inline]
    pub(in crate::server) fn has_due(&self) -> bool {
        self.tracks.owed().words().any(|word| self.unfenced(word).bits != 0)
    }

    #[inline(always)]
    fn unfenced(&self, word: Word) -> Word {
        word.and(!self.fences.bits(word.at))
    }

    /// A reliable message of this flush has some of their unreliable vars. Returns those that lack others.
    #[inline]
    pub(super) fn record_rewrite(&mut self, word: Word, is_whole: bool) -> Word {
        self.fences.raise(word);
        self.ledger.iter_mut().for_each(|ledger| ledger.forget(word));
        if is_whole {
            self.tracks.forget(word);
        }
        self.tracks.tracked_among(word)
    }

    pub(in crate::server) fn is_rewritten(&self, place: Place) -> bool {
        self.fences.is_rising(place)
    }

    pub(super) fn next_due(&self, now: Duration) -> Option<Duration> {
        let settling = if self.has_news { Some(now) } else { self.flights.next_timeout() };
        let sending = match self.has_due() {
            true => Some(now.saturating_add(PAUSE)),
            false => (!self.tracks.owed().is_empty()).then(|| self.flights.last_timeout().max(now)),
        };
        settling.filter(|_| !self.tracks.flying().is_empty()).into_iter().chain(sending).min()
    }
}

/// Sending and hearing.
impl Lane {
    /// The reliable messages of this flush are queued, and these are the connection's totals.
    pub(super) fn make_room(
        &mut self,
        now: Duration,
        budget: usize,
        (messages, bytes): (u64, u64),
        book_version: u32,
    ) -> Room {
        self.ledger.iter_mut().for_each(|ledger| ledger.start_flush(book_version, messages - self.opening.reliable.0));
        self.fences.close(messages - self.opening.reliable.0);
        self.congestion.adjust(now, self.flights.round_trip(), budget as f64);
        let datagram_bytes = self.opening.datagram_bytes;
        let terms = Terms { rate: self.congestion.rate(budget as f64), budget, datagram_bytes };
        let reliable_bytes = (bytes - core::mem::replace(&mut self.reliable_bytes, bytes)) as usize;
        Room { bytes: self.allowance.open(now, terms, reliable_bytes), datagrams: self.flights.room(), datagram_bytes }
    }

    /// Whether to send a datagram even if it is empty, since only its answer can end a wait.
    pub(in crate::server) fn needs_probe(&self, now: Duration) -> bool {
        let is_missed = self.is_down() && self.tracks.has_fresh();
        (is_missed || !self.tracks.owed().is_empty()) && now >= self.flights.last_timeout()
    }

    /// That of the datagram which follows `ahead` others in this flush.
    pub(in crate::server) fn header(&self, tick: Tick, ahead: usize) -> Header {
        self.describe(tick, self.flights.next_sequence() + ahead as u64).0
    }

    fn describe(&self, tick: Tick, sequence: u64) -> (Header, Anchor) {
        let (back, mut anchor) = self.flights.anchor_for(sequence).unwrap_or_default();
        let is_news = |&millis: &u64| anchor.round_trip_millis.is_none_or(|told| told.abs_diff(millis) > told / 8 + 1);
        let header = Header {
            tag: self.opening.tag,
            sequence,
            anchor: back,
            stamp: anchor.clock.stamp(tick),
            messages: self.acknowledged - anchor.messages,
            round_trip_millis: self.round_trip().map(|time| time.as_millis() as u64).filter(is_news),
        };
        anchor.clock.advance(header.stamp);
        let round_trip_millis = header.round_trip_millis.or(anchor.round_trip_millis);
        (header, Anchor { messages: self.acknowledged, round_trip_millis, ..anchor })
    }

    /// The next datagram has gone, with these entities and whether each was moving.
    pub(super) fn record_sent(&mut self, tick: Tick, bytes: usize, entries: impl Iterator<Item = (Place, bool)>) {
        let sequence = self.flights.next_sequence();
        self.flights.record(tick.number(), tick.time(), self.describe(tick, sequence).1);
        self.ledger.iter_mut().for_each(|ledger| ledger.open_datagram(tick.number()));
        for (place, is_moving) in entries {
            if let Some(ledger) = &mut self.ledger {
                ledger.record_entry(place, sequence, || self.tracks.get(place).map_or(0, |track| track.base()));
            }
            self.tracks.record_sent(place, sequence, is_moving);
        }
        self.allowance.spend(bytes);
        self.congestion.record_sent(bytes);
    }

    pub(in crate::server) fn end_flush(&mut self) {
        self.tracks.end_flush();
    }

    /// `sent_messages` is how many the connection has handed to its transport.
    pub(super) fn hear(
        &mut self,
        (messages, receipt): (u64, Option<Receipt>),
        sent_messages: u64,
        now: Duration,
    ) -> Result<(), DatagramError> {
        let was_sent = messages <= sent_messages.saturating_sub(self.opening.reliable.0);
        if !was_sent || receipt.is_some_and(|receipt| !self.flights.has_sent(receipt)) {
            return Err(DatagramError::NeverSent);
        }
        self.acknowledged = self.acknowledged.max(messages);
        self.fences.lift(self.acknowledged);
        self.ledger.as_mut().zip(receipt).into_iter().for_each(|(ledger, receipt)| ledger.hear(receipt));
        self.has_news |= receipt.is_some_and(|receipt| self.flights.hear(receipt, now, &mut self.congestion));
        Ok(())
    }
}
