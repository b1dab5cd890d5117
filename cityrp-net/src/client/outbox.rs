//! The messages that wait for the transport.

use alloc::collections::VecDeque;
use core::fmt;

use cityrp_wire::Bytes;

use crate::Var;

/// Each with its var, if it is a command that no answer will account for.
#[derive(Default)]
pub(super) struct Outbox(VecDeque<(Bytes, Option<Var>)>);

impl Outbox {
    pub(super) fn push(&mut self, message: Bytes) {
        self.0.push_back((message, None));
    }

    pub(super) fn push_command(&mut self, message: Bytes, var: Var) {
        self.0.push_back((message, Some(var)));
    }

    pub(super) fn pop(&mut self) -> Option<Bytes> {
        self.0.pop_front().map(|(message, _)| message)
    }

    pub(super) fn into_commands(self) -> impl Iterator<Item = Var> {
        self.0.into_iter().filter_map(|(_, var)| var)
    }
}

/// An announcement holds the credentials.
impl fmt::Debug for Outbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Outbox({} messages)", self.0.len())
    }
}
