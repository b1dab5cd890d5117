//! What a client keeps for the feature `calls`: its numbering, what is unanswered, and what it owns.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::time::Duration;

use cityrp_wire::frame::{self, Features, Format, Place};
use cityrp_wire::{BitStr, Bytes};

use super::writes::Writes;
use crate::places::PlaceSet;
use crate::{Entity, Var};

/// As many as a server keeps.
const MOST_REQUESTS: usize = 1024;

#[derive(Debug)]
pub(super) struct Open {
    pub(super) var: Var,
    pub(super) entity: Option<Entity>,
    /// Set at the first flush after it was made.
    deadline: Option<Duration>,
}

#[derive(Debug, Default)]
pub(super) struct OpenCalls {
    /// It never starts again, so a late answer cannot meet a newer call.
    last_number: u64,
    /// Since the last manifest.
    removals: u64,
    commands: BTreeMap<u64, Open>,
    requests: BTreeMap<u64, Open>,
    owned: PlaceSet,
}

impl OpenCalls {
    /// The message of a claim, a command or a request, in whichever form the connection takes, and its number.
    pub(super) fn write(
        &mut self,
        writes: &mut Writes,
        format: &Format,
        target: Option<Place>,
        id: u16,
        value: Option<BitStr<'_>>,
    ) -> (u64, Bytes) {
        if !format.features.contains(Features::CALLS) {
            let sequence = writes.next_sequence();
            return (sequence.into(), frame::client_set(format, sequence, id, value));
        }
        self.last_number += 1;
        let call = frame::Call { number: self.last_number, removals: self.removals, target, id, value };
        (call.number, call.write(format))
    }

    pub(super) fn has_room_for_request(&self) -> bool {
        self.requests.len() < MOST_REQUESTS
    }

    pub(super) fn open(&mut self, number: u64, var: &Var, entity: Option<Entity>) {
        let calls = if var.is_request() { &mut self.requests } else { &mut self.commands };
        calls.insert(number, Open { var: var.clone(), entity, deadline: None });
    }

    pub(super) fn is_open(&self, number: u64) -> bool {
        self.commands.contains_key(&number) || self.requests.contains_key(&number)
    }

    pub(super) fn end_request(&mut self, number: u64) -> Option<Open> {
        self.requests.remove(&number)
    }

    pub(super) fn end_command(&mut self, number: u64) -> Option<Open> {
        self.commands.remove(&number)
    }

    pub(super) fn end_commands_up_to(&mut self, number: u64) {
        while let Some(oldest) = self.commands.first_entry().filter(|oldest| *oldest.key() <= number) {
            oldest.remove();
        }
    }

    /// Ends them all, and gives the requests.
    pub(super) fn end_all(&mut self) -> BTreeMap<u64, Open> {
        self.commands.clear();
        core::mem::take(&mut self.requests)
    }

    /// Starts the timeouts of new calls, and ends those that have run out. Gives the requests, if any call has.
    pub(super) fn expire(&mut self, now: Duration, timeout: Duration) -> Option<Vec<(u64, Open)>> {
        let (mut has_expired, mut requests) = (false, Vec::new());
        for calls in [&mut self.commands, &mut self.requests] {
            let new = calls.values_mut().rev().take_while(|open| open.deadline.is_none());
            new.for_each(|open| open.deadline = Some(now.saturating_add(timeout)));
            while let Some(oldest) = calls.first_entry().filter(|oldest| oldest.get().deadline <= Some(now)) {
                has_expired = true;
                requests.extend(Some(oldest.remove_entry()).filter(|(_, open)| open.var.is_request()));
            }
        }
        has_expired.then_some(requests)
    }

    pub(super) fn next_timeout(&self, now: Duration) -> Option<Duration> {
        let ends = [&self.commands, &self.requests]
            .into_iter()
            .flat_map(|calls| [calls.first_key_value(), calls.last_key_value()]);
        ends.flatten().map(|(_, open)| open.deadline.unwrap_or(now)).min()
    }

    pub(super) fn owns(&self, place: Place) -> bool {
        self.owned.contains(place)
    }

    /// Returns whether that is news.
    pub(super) fn set_owned(&mut self, place: Place, is_owned: bool) -> bool {
        self.owned.set(place, is_owned)
    }

    #[inline]
    pub(super) fn count_removal(&mut self, place: Place) {
        self.removals += 1;
        self.owned.remove(place);
    }

    pub(super) fn take_manifest(&mut self, is_reload: bool) {
        self.removals = 0;
        if !is_reload {
            self.owned.clear();
        }
    }
}
