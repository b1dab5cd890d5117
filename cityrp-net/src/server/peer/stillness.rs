//! Telling a client that what it gets reliably has stopped moving.
//!
//! To a client that smooths, silence after a change means that the next is late. So the first flush that has nothing for
//! it still sends a stamp. That follows from the client's own messages alone, and so betrays nothing.

use crate::{Features, Schema, Var};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Stillness {
    /// No smooth var comes to this client on the reliable lane.
    #[default]
    Unwanted,
    Told,
    /// The last flush sent it something.
    Untold,
}

impl Stillness {
    pub(super) fn for_client(schema: &Schema, features: Features) -> Self {
        let is_reliable = |var: &Var| !(var.rides_datagrams() && features.contains(Features::DATAGRAMS));
        let is_wanted = |var: &Var| var.id().is_some() && var.smooth().is_some() && is_reliable(var);
        if features.contains(Features::TICKS) && schema.vars().iter().any(is_wanted) {
            Self::Told
        } else {
            Self::Unwanted
        }
    }

    /// Returns whether the flush is to send a message just for its stamp.
    #[inline(always)]
    pub(super) fn end_flush(&mut self, has_sent: bool) -> bool {
        let next = if has_sent { Self::Untold } else { Self::Told };
        *self != Self::Unwanted && core::mem::replace(self, next) == Self::Untold && !has_sent
    }
}
