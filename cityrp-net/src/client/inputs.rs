//! A client's inputs, from when it makes them until it hears that they were applied.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::borrow::Borrow;
use core::time::Duration;

use cityrp_wire::frame::{self, INPUT_HEAD_BITS, InputFrame, MOST_INPUTS};
use cityrp_wire::{BitStr, Bits};

use super::Client;
use crate::marker::IsInput;
use crate::world::{decode, refuse_clash};
use crate::{Features, VarError, VarErrorKind, VarKey};

/// Beyond so many, the oldest are given up.
const MOST_UNAPPLIED: usize = 256;
/// While the game makes no new input, the old ones are sent again this often.
const REPEAT: Duration = Duration::from_millis(50);
/// One that datagrams have not got across in this time goes reliably.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug)]
struct Unapplied {
    number: u64,
    seen_at: Option<Duration>,
    value: Option<Bits>,
    /// The first flush after it was made.
    sent: Option<Duration>,
}

impl Unapplied {
    fn frame(&self) -> InputFrame<BitStr<'_>> {
        let seen_micros = self.seen_at.map_or(0, |time| time.as_micros() as u64);
        InputFrame { number: self.number, seen_micros, value: self.value.as_ref().map(Bits::as_bit_str) }
    }
}

#[derive(Debug, Default)]
pub(super) struct Inputs {
    unapplied: VecDeque<Unapplied>,
    last_number: u64,
    applied: u64,
    /// Up to this one they have gone reliably.
    reliable: u64,
    /// When they last went by datagram, and up to which.
    last_datagram: (Duration, u64),
    round_trip: Option<Duration>,
}

impl Inputs {
    /// The server drops those of an earlier manifest.
    pub(super) fn start_over(&mut self) {
        self.unapplied.clear();
    }

    pub(super) fn round_trip(&self) -> Option<Duration> {
        self.round_trip
    }

    pub(super) fn take_applied(&mut self, number: u64, now: Duration) {
        self.applied = self.applied.max(number.min(self.last_number));
        let applied = self.unapplied.partition_point(|input| input.number <= number);
        if let Some(sent) = self.unapplied.drain(..applied).next_back().and_then(|input| input.sent) {
            let sample = now.saturating_sub(sent);
            self.round_trip = Some(self.round_trip.map_or(sample, |last| last - last / 8 + sample / 8));
        }
    }

    /// Those that have not gone reliably.
    fn unsure(&self) -> impl DoubleEndedIterator<Item = &Unapplied> {
        self.unapplied.range(self.unapplied.partition_point(|input| input.number <= self.reliable)..)
    }

    /// The time by which a flush has one to send.
    pub(super) fn next_due(&self, now: Duration, has_lane: bool) -> Option<Duration> {
        let (last_time, last_number) = self.last_datagram;
        let newest = self.unsure().next_back()?;
        Some(if has_lane && newest.number == last_number { last_time.saturating_add(REPEAT) } else { now })
    }

    pub(super) fn is_due_datagram(&self, now: Duration) -> bool {
        self.next_due(now, true).is_some_and(|due| due <= now)
    }

    /// The newest that fit.
    pub(super) fn for_datagram(&mut self, now: Duration, mut most_bits: usize) -> Vec<InputFrame<BitStr<'_>>> {
        self.last_datagram = (now, self.last_number);
        let fitting = self.unsure().rev().take(MOST_INPUTS).map_while(|input| {
            let frame = input.frame();
            most_bits = most_bits.checked_sub(INPUT_HEAD_BITS + frame.value.map_or(0, BitStr::len))?;
            Some(frame)
        });
        let mut frames: Vec<_> = fitting.collect();
        frames.reverse();
        frames
    }

    /// Those that are to go reliably in this flush.
    fn for_messages(&mut self, now: Duration, has_lane: bool) -> Vec<InputFrame<BitStr<'_>>> {
        self.unapplied
            .iter_mut()
            .rev()
            .take_while(|input| input.sent.is_none())
            .for_each(|input| input.sent = Some(now));
        let is_overdue = |input: &Unapplied| input.sent.is_some_and(|sent| now.saturating_sub(sent) >= PATIENCE);
        let first = self.unapplied.partition_point(|input| input.number <= self.reliable);
        // While an earlier one is overdue, datagrams are not getting through, and new ones need not wait their turn.
        if has_lane && !self.unapplied.front().is_some_and(is_overdue) {
            return Vec::new();
        }
        self.reliable = self.last_number;
        self.unapplied.range(first..).map(Unapplied::frame).collect()
    }
}

impl Client {
    /// Queues what the player does in this tick, and returns its number. The next flush sends it.
    ///
    /// The server [hands each over](crate::Server::poll_input) at most once, in order. This fails until the manifest has
    /// arrived, and without [`Features::TICKS`].
    pub fn send_input<K: VarKey<Role: IsInput>>(
        &mut self,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<u64, VarError> {
        if !self.is_ready() || !self.features().contains(Features::TICKS) {
            let cause = "an input needs the feature `ticks`, and a connection whose manifest has arrived";
            return Err(VarError::new(&key.label(), VarErrorKind::NoTicks, cause));
        }
        let var = self.world.find(key)?;
        refuse_clash::<K>(var)?;
        if !var.is_input() {
            return Err(VarError::wrong_role(var, "the server does not take it as its input"));
        }
        let value = self.world.encode(key, var, Some(value.borrow()), &mut self.scratch)?.0.map(Bits::from);
        let (seen_at, inputs) = (self.sample_time(self.now), &mut self.inputs);
        if inputs.unapplied.len() == MOST_UNAPPLIED {
            inputs.unapplied.pop_front();
        }
        inputs.last_number += 1;
        inputs.unapplied.push_back(Unapplied { number: inputs.last_number, seen_at, value, sent: None });
        Ok(inputs.last_number)
    }

    /// The number of the last input that has gone into what this client has of its player and its own entities, or 0.
    pub fn last_applied_input(&self) -> u64 {
        self.inputs.applied
    }

    /// The inputs after the [last applied](Self::last_applied_input), in order, as the server will read them.
    ///
    /// To predict, start from the server's values and apply each of these as the server does.
    pub fn unapplied_inputs<K: VarKey<Role: IsInput>>(&self, key: K) -> impl Iterator<Item = K::Value> {
        let var = self.world.find(key).ok().filter(|var| var.is_input());
        self.inputs.unapplied.iter().filter_map(move |input| {
            // A type that takes no bits travels as nil.
            decode(key, var?, Some(input.value.as_ref().map(Bits::as_bit_str).unwrap_or_default()), |_| None).ok()?
        })
    }

    pub(super) fn send_inputs(&mut self) {
        if !self.inputs.unapplied.is_empty() {
            for inputs in self.inputs.for_messages(self.now, self.datagrams.has_lane()).chunks(MOST_INPUTS) {
                self.outbox.push(frame::inputs_message(inputs));
            }
        }
    }
}
