//! A client's claims, until they are judged and settled.

use alloc::collections::BTreeMap;
use alloc::string::String;

use cityrp_wire::frame::Settled;

use crate::world::Payload;

#[derive(Debug)]
pub(in crate::server) struct Claim {
    pub(in crate::server) sequence: u16,
    /// The value, or why it cannot be taken.
    pub(in crate::server) value: Result<Option<Payload>, String>,
}

/// Only the latest claim and the latest verdict for each var are kept, so a client cannot pile them up.
#[derive(Debug, Default)]
pub(in crate::server) struct Claims {
    unjudged: BTreeMap<u16, Claim>,
    verdicts: BTreeMap<u16, Settled>,
}

impl Claims {
    #[inline(always)]
    pub(in crate::server) fn has_unjudged(&self) -> bool {
        !self.unjudged.is_empty()
    }

    pub(in crate::server) fn add(&mut self, id: u16, claim: Claim) {
        self.unjudged.insert(id, claim);
    }

    pub(in crate::server) fn take_unjudged(&mut self) -> BTreeMap<u16, Claim> {
        core::mem::take(&mut self.unjudged)
    }

    pub(in crate::server) fn decide(&mut self, verdict: Settled) {
        self.verdicts.insert(verdict.id, verdict);
    }

    /// The vars that have a verdict.
    #[inline(always)]
    pub(in crate::server) fn decided(&self) -> impl Iterator<Item = u16> {
        self.verdicts.keys().copied()
    }

    #[inline(always)]
    pub(in crate::server) fn has_verdicts(&self) -> bool {
        !self.verdicts.is_empty()
    }

    pub(in crate::server) fn take_verdict(&mut self, id: u16) -> Option<Settled> {
        self.verdicts.remove(&id)
    }
}
