//! A client's commands and requests, from their arrival until it is told what became of them.

use alloc::collections::{BTreeSet, VecDeque};
use alloc::string::String;

use crate::Var;
use crate::event::Origin;
use crate::places::{PlaceSet, Word};
use crate::world::Payload;

/// Past this many unanswered requests the oldest is forgotten. Its client has given up on it, or soon will.
const MOST_OPEN: usize = 1024;
/// With more than this waiting to be sent, a client's calls are a flood: it is not reading their answers.
const MOST_WAITING_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(in crate::server) enum Ending {
    /// It and every earlier command have been handled.
    Handled,
    Refused(String),
    /// With the var that describes the reply.
    Replied(Var, Option<Payload>),
}

impl Ending {
    fn bytes(&self) -> usize {
        size_of::<(u64, Self)>()
            + match self {
                Self::Handled => 0,
                Self::Refused(reason) => reason.len(),
                Self::Replied(_, value) => Payload::heap_bytes(value.as_ref()),
            }
    }
}

#[derive(Debug, Default)]
pub(in crate::server) struct Answers {
    epoch: u32,
    open_requests: BTreeSet<u64>,
    /// The last command that the game has polled, and the last whose handling has been queued.
    polled: u64,
    handled: u64,
    /// Those between the two that the game has refused.
    refused: BTreeSet<u64>,
    waiting: VecDeque<(u64, Ending)>,
    waiting_bytes: usize,
    /// So many of the oldest wait only for the state of these places, which was due when they were made.
    fenced: usize,
    fence: PlaceSet,
}

impl Answers {
    pub(in crate::server) fn epoch(&self) -> u32 {
        self.epoch
    }

    #[inline(always)]
    pub(in crate::server) fn has_any(&self) -> bool {
        !self.waiting.is_empty() || self.polled != self.handled
    }

    pub(in crate::server) fn is_overflowing(&self) -> bool {
        self.waiting_bytes > MOST_WAITING_BYTES
    }

    /// Forgets everything, as the client has.
    pub(super) fn start_over(&mut self) {
        *self = Self { epoch: self.epoch.wrapping_add(1), ..Self::default() };
    }

    pub(in crate::server) fn open_request(&mut self, call: u64) {
        if self.open_requests.len() == MOST_OPEN {
            self.open_requests.pop_first();
        }
        self.open_requests.insert(call);
    }

    /// The game has taken a command, so what it does until the next flush is that command's outcome.
    pub(in crate::server) fn note_polled(&mut self, origin: Origin) {
        self.polled = self.polled.max(origin.call.filter(|_| origin.epoch == self.epoch).unwrap_or(0));
    }

    /// Ends a call that the game was given. Returns whether that could still be done.
    pub(in crate::server) fn end(&mut self, origin: Origin, is_request: bool, ending: Ending) -> bool {
        let Some(call) = origin.call else { return true };
        let is_open = origin.epoch == self.epoch
            && if is_request {
                self.open_requests.remove(&call)
            } else {
                call > self.handled && self.refused.insert(call)
            };
        if is_open {
            self.push(call, ending);
        }
        is_open
    }

    /// Ends a call that the game will never see.
    pub(in crate::server) fn refuse(&mut self, call: u64, reason: String) {
        self.open_requests.remove(&call);
        self.push(call, Ending::Refused(reason));
    }

    /// At a flush, the commands that were polled count as handled.
    pub(in crate::server) fn close_tick(&mut self) {
        self.refused.clear();
        if core::mem::replace(&mut self.handled, self.polled) == self.polled {
            return;
        }
        let is_unfenced = self.waiting.len() > self.fenced;
        match self.waiting.back_mut() {
            Some((call, Ending::Handled)) if is_unfenced => *call = self.polled,
            _ => self.push(self.polled, Ending::Handled),
        }
    }

    /// The next that can be sent. `lacking` gives the places whose state the client is due.
    pub(in crate::server) fn next_ready(&mut self, lacking: [&PlaceSet; 2]) -> Option<(u64, Ending)> {
        if self.fenced == 0 {
            self.fenced = self.waiting.len();
            self.fence.clear();
            self.fence.extend(lacking.into_iter().flat_map(PlaceSet::words));
        } else if !self.fence.is_empty() {
            let sent = |word: Word| word.and(!lacking[0].bits(word.at) & !lacking[1].bits(word.at));
            self.fence.clone().words().for_each(|word| self.fence.subtract(sent(word)));
        }
        let (call, ending) = self.fence.is_empty().then(|| self.waiting.pop_front())??;
        (self.fenced, self.waiting_bytes) = (self.fenced - 1, self.waiting_bytes - ending.bytes());
        Some((call, ending))
    }

    fn push(&mut self, call: u64, ending: Ending) {
        self.waiting_bytes += ending.bytes();
        self.waiting.push_back((call, ending));
    }
}
