//! A client's inputs: each handed over once, in order, and no faster than time passes.

use alloc::collections::VecDeque;
use core::time::Duration;

use crate::server::config::ServerConfig;
use crate::{Notice, Value, VarKey};

/// The time for so many can be saved up while they are held up: about a second, which outlasts two resends.
const MOST_SAVED: usize = 64;
/// So many may wait although their time has not come. More would be lag that never ends.
const MOST_EARLY: usize = 4;

/// What a player did in one tick of its client. It is a claim, never a fact.
#[derive(Clone, Debug)]
pub struct Input {
    number: u64,
    seen_at: Option<Duration>,
    notice: Notice,
}

impl Input {
    pub(in crate::server) fn new(number: u64, seen_at: Option<Duration>, notice: Notice) -> Self {
        Self { number, seen_at, notice }
    }

    /// Its value, if `key` is that of the schema's input.
    pub fn get<K: VarKey>(&self, key: K) -> Option<K::Value> {
        self.notice.get(key)
    }

    /// Its value.
    pub fn value(&self) -> Value {
        self.notice.value()
    }

    /// As [`Client::send_input`](crate::Client::send_input) gave it. A gap shows inputs that were lost or too early.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The time on the server's clock that the client says it was showing, if it was sampling any var.
    pub fn seen_at(&self) -> Option<Duration> {
        self.seen_at
    }
}

#[derive(Debug, Default)]
pub(in crate::server) struct Inputs {
    /// Each with its number. One that failed its checks is passed over, so that the client stops waiting for it.
    queue: VecDeque<(u64, Option<Input>)>,
    /// The highest number that has arrived.
    arrived: u64,
    applied: u64,
    /// As of the last flush.
    reported: u64,
    /// The last that a reliable message has told of.
    told: u64,
    /// How many may be handed over.
    credit: f64,
    dropped: u64,
}

impl Inputs {
    /// Those of another manifest mean nothing now. Time that was saved or spent stays so.
    pub(super) fn start_over(&mut self) {
        *self = Self { credit: self.credit, dropped: self.dropped, ..Self::default() };
    }

    pub(in crate::server) fn is_new(&self, number: u64) -> bool {
        number > self.arrived
    }

    pub(in crate::server) fn add(&mut self, number: u64, input: Option<Input>) {
        self.dropped += u64::from(input.is_none());
        self.arrived = number;
        self.queue.push_back((number, input));
        self.keep_newest(MOST_SAVED + MOST_EARLY);
    }

    /// Credits one flush.
    pub(super) fn pass(&mut self, elapsed: Duration, config: &ServerConfig) {
        let earned = config.inputs_per_second.map_or(1.0, |rate| f64::from(rate) * elapsed.as_secs_f64());
        self.credit = (self.credit + earned).min(MOST_SAVED as f64);
        self.keep_newest(self.credit as usize + MOST_EARLY);
    }

    fn keep_newest(&mut self, count: usize) {
        let excess = self.queue.len().saturating_sub(count);
        self.dropped += self.queue.drain(..excess).filter(|(_, input)| input.is_some()).count() as u64;
    }

    pub(in crate::server) fn poll(&mut self) -> Option<Input> {
        // Adding up fractions must not cost a client its input.
        while self.credit >= 1.0 - 1e-6 {
            let input;
            (self.applied, input) = self.queue.pop_front()?;
            if input.is_some() {
                self.credit -= 1.0;
                return input;
            }
        }
        None
    }

    /// The last that was handed over, or 0.
    pub(in crate::server) fn applied(&self) -> u64 {
        self.applied
    }

    pub(super) fn waiting(&self) -> usize {
        self.queue.len()
    }

    pub(super) fn dropped(&self) -> u64 {
        self.dropped
    }

    pub(in crate::server) fn has_news(&self) -> bool {
        self.applied != self.reported
    }

    /// Returns whether any was handed over since the last call.
    pub(in crate::server) fn report(&mut self) -> bool {
        core::mem::replace(&mut self.reported, self.applied) != self.applied
    }

    /// The last that was handed over, unless a reliable message has told of it.
    pub(in crate::server) fn tell(&mut self) -> Option<u64> {
        self.reported = self.applied;
        (core::mem::replace(&mut self.told, self.applied) != self.applied).then_some(self.applied)
    }
}
