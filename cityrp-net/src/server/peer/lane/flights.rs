//! The latest datagrams that were sent, what became of each, and the round trip that they show.

use alloc::collections::VecDeque;
use core::time::Duration;

use cityrp_wire::frame::StampClock;
use cityrp_wire::frame::datagram::{MOST_IN_A_FLUSH, Receipt, WINDOW};

use super::congestion::Congestion;

/// So many are remembered. No more can be on their way at once.
pub(super) const MOST_FLIGHTS: usize = u128::BITS as usize;
/// Until the round trip is known.
const FIRST_TIMEOUT: Duration = Duration::from_millis(500);
const MOST_TIMEOUT: Duration = Duration::from_secs(2);
/// A client acknowledges in its next frame.
const ACK_DELAY: Duration = Duration::from_millis(40);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Flying,
    /// It can still turn out to have arrived.
    Lost,
    Arrived,
}

/// What a later datagram's header can be relative to, once this one has arrived.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Anchor {
    pub(super) clock: StampClock,
    pub(super) messages: u64,
    pub(super) round_trip_millis: Option<u64>,
}

#[derive(Debug)]
struct Flight {
    flush: u64,
    sent: Duration,
    anchor: Anchor,
    fate: Fate,
}

#[derive(Debug, Default)]
pub(super) struct Flights {
    /// The last has the sequence before the next.
    flights: VecDeque<Flight>,
    /// So many of the first are known not to be flying, and need no further look.
    landed: usize,
    first_sequence: u64,
    next_sequence: u64,
    /// Bit `n` says that the one `n` before the last has arrived.
    arrived: u128,
    /// Smoothed, and by how much it varies.
    round_trip: Option<(Duration, Duration)>,
    /// For how long datagrams have been sent with no answer. Time in which none was sent does not count.
    silence: Duration,
    lost: u64,
}

impl Flights {
    pub(super) fn starting_at(sequence: u64) -> Self {
        Self { first_sequence: sequence, next_sequence: sequence, ..Self::default() }
    }

    pub(super) fn next_sequence(&self) -> u64 {
        self.next_sequence
    }

    pub(super) fn round_trip(&self) -> Option<Duration> {
        self.round_trip.map(|(smoothed, _)| smoothed)
    }

    pub(super) fn silence(&self) -> Duration {
        self.silence
    }

    pub(super) fn lost(&self) -> u64 {
        self.lost
    }

    fn timeout(&self) -> Duration {
        self.round_trip.map_or(FIRST_TIMEOUT, |(smoothed, spread)| smoothed + 4 * spread + ACK_DELAY).min(MOST_TIMEOUT)
    }

    /// When the answer to the last is overdue.
    pub(super) fn last_timeout(&self) -> Duration {
        self.flights.back().map_or(Duration::ZERO, |last| last.sent.saturating_add(self.timeout()))
    }

    pub(super) fn next_timeout(&self) -> Option<Duration> {
        self.flights.get(self.landed).map(|it| it.sent.saturating_add(self.timeout()))
    }

    fn count_landed(&mut self) {
        self.landed += self.flights.range(self.landed..).take_while(|it| it.fate != Fate::Flying).count();
    }

    fn position(&self, sequence: u64) -> Option<usize> {
        let back = self.next_sequence.checked_sub(sequence).filter(|&back| back != 0)?;
        self.flights.len().checked_sub(back.try_into().ok()?)
    }

    /// How many may be sent in this flush.
    pub(super) fn room(&self) -> usize {
        (MOST_FLIGHTS - (self.flights.len() - self.landed)).min(MOST_IN_A_FLUSH)
    }

    /// The newest that has arrived, with how far it is behind `sequence`, if that is near enough.
    pub(super) fn anchor_for(&self, sequence: u64) -> Option<(u64, Anchor)> {
        let newest = self.next_sequence.checked_sub(1 + u64::from(self.arrived.trailing_zeros()))?;
        let flight = &self.flights[self.position(newest)?];
        (sequence - newest < WINDOW).then_some((sequence - newest, flight.anchor))
    }

    /// Bit `n` says that the one `n` before `sequence` has arrived.
    #[inline(always)]
    pub(super) fn arrived_up_to(&self, sequence: u64) -> u128 {
        let shift = u32::try_from(self.next_sequence - 1 - sequence).ok();
        shift.and_then(|shift| self.arrived.checked_shr(shift)).unwrap_or(0)
    }

    #[inline(always)]
    pub(super) fn flush_of(&self, sequence: u64) -> Option<u64> {
        self.position(sequence).map(|at| self.flights[at].flush)
    }

    #[inline(always)]
    pub(super) fn is_flying(&self, sequence: u64) -> bool {
        self.position(sequence).is_some_and(|at| self.flights[at].fate == Fate::Flying)
    }

    pub(super) fn record(&mut self, flush: u64, sent: Duration, anchor: Anchor) {
        let since_last = self.flights.back().map_or(Duration::ZERO, |last| sent.saturating_sub(last.sent));
        // A small budget sends seldom, and a short timeout alone would take minutes to add up.
        self.silence += since_last.min(self.timeout().max(FIRST_TIMEOUT));
        if self.flights.len() == MOST_FLIGHTS {
            self.flights.pop_front();
            self.landed = self.landed.saturating_sub(1);
        }
        self.flights.push_back(Flight { flush, sent, anchor, fate: Fate::Flying });
        (self.next_sequence, self.arrived) = (self.next_sequence + 1, self.arrived << 1);
    }

    /// Whether all that a receipt names was sent.
    pub(super) fn has_sent(&self, Receipt { newest, window, .. }: Receipt) -> bool {
        let oldest = newest.checked_sub(window.checked_ilog2().unwrap_or(0).into());
        window & 1 == 1 && newest < self.next_sequence && oldest.is_some_and(|oldest| oldest >= self.first_sequence)
    }

    /// Takes a receipt that [`has_sent`](Self::has_sent) has passed. Returns whether it told anything new.
    pub(super) fn hear(&mut self, receipt: Receipt, now: Duration, congestion: &mut Congestion) -> bool {
        let Some(newest) = self.position(receipt.newest) else { return false };
        let shift = self.flights.len() - 1 - newest;
        let news = u128::from(receipt.window) << shift & !self.arrived;
        if news == 0 {
            return false;
        }
        if news >> shift & 1 == 1 {
            let sample = now.saturating_sub(self.flights[newest].sent);
            self.measure(sample.saturating_sub(Duration::from_micros(receipt.held_micros)), now, congestion);
        }
        (self.arrived, self.silence) = (self.arrived | news, Duration::ZERO);
        let newest_flush = self.flights[newest].flush;
        let concerned = (self.flights.len() - self.landed).max(news.ilog2() as usize + 1);
        for (back, flight) in self.flights.iter_mut().rev().take(concerned).enumerate() {
            // A client drops what is of an earlier flush than it has applied.
            let fate = match flight.fate {
                _ if news >> back & 1 == 1 => Fate::Arrived,
                Fate::Flying if flight.flush < newest_flush => Fate::Lost,
                _ => continue,
            };
            if core::mem::replace(&mut flight.fate, fate) == Fate::Flying {
                congestion.record_fate(fate == Fate::Lost);
                self.lost += u64::from(fate == Fate::Lost);
            }
        }
        self.count_landed();
        true
    }

    /// Gives up on those that are overdue. Returns whether there were any.
    pub(super) fn expire(&mut self, now: Duration, congestion: &mut Congestion) -> bool {
        let (timeout, lost_before) = (self.timeout(), self.lost);
        let overdue =
            self.flights.range_mut(self.landed..).take_while(|flight| flight.sent.saturating_add(timeout) <= now);
        for flight in overdue.filter(|flight| flight.fate == Fate::Flying) {
            flight.fate = Fate::Lost;
            congestion.record_fate(true);
            self.lost += 1;
        }
        self.count_landed();
        self.lost != lost_before
    }

    fn measure(&mut self, sample: Duration, now: Duration, congestion: &mut Congestion) {
        let sample = sample.min(8 * MOST_TIMEOUT);
        let (smoothed, spread) = self.round_trip.unwrap_or((sample, sample / 2));
        let smoothed = (7 * smoothed + sample) / 8;
        self.round_trip = Some((smoothed, (3 * spread + smoothed.abs_diff(sample)) / 4));
        congestion.record_round_trip(sample, now);
    }
}
