//! What a host is asked about a new client, and how it answers.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use cityrp_net::{Announcement, Features, Goodbye, GoodbyeReason, Player};

/// Stands for one connection's wait to be admitted. No other has the same, whatever its adapter, address or id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(u64);

/// A client that has announced itself, and has no player yet. `Peer` is its address or its id.
#[derive(Clone, Debug)]
pub struct Applicant<Peer> {
    peer: Peer,
    ticket: Ticket,
    announcement: Announcement,
}

/// The host's answer to an [`Applicant`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Admission {
    /// It gets this player, which the host has just added.
    Admit(Player),
    /// It gets this Goodbye, and nothing else.
    TurnAway(Goodbye),
    /// It waits, with no slot and no byte, until the host gives its [`Ticket`] to the adapter's `admit` or `turn_away`.
    Later,
}

impl Ticket {
    /// Later ones are greater.
    pub(crate) fn issue() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl<Peer: Copy> Applicant<Peer> {
    pub(crate) fn new(peer: Peer, ticket: Ticket, announcement: Announcement) -> Self {
        Self { peer, ticket, announcement }
    }

    /// Its address, or its id over renet.
    pub fn peer(&self) -> Peer {
        self.peer
    }

    /// What to keep, in order to answer [later](Admission::Later).
    pub fn ticket(&self) -> Ticket {
        self.ticket
    }

    /// What it presents: at most 4,096 bytes, and empty if it presents nothing.
    pub fn credentials(&self) -> &[u8] {
        self.announcement.credentials()
    }

    /// The optional parts of the format that it offers.
    pub fn features(&self) -> Features {
        self.announcement.features()
    }
}

impl From<Result<Player, Goodbye>> for Admission {
    fn from(joined: Result<Player, Goodbye>) -> Self {
        joined.map_or_else(Self::TurnAway, Self::Admit)
    }
}

pub(crate) fn not_waiting() -> Goodbye {
    Goodbye::new(GoodbyeReason::Other, "the client is no longer waiting to be admitted")
}

pub(crate) fn too_many_waiting() -> Goodbye {
    Goodbye::new(GoodbyeReason::Timeout, "too many clients are waiting to be admitted")
}

/// Who must go for `most` to be left, in order of age: always the oldest from the source that has the most waiting.
pub(crate) fn crowded_out<Source: Ord>(waiting: impl Iterator<Item = (Ticket, Source)>, most: usize) -> Vec<Ticket> {
    let mut waiting: Vec<_> = waiting.collect();
    if waiting.len() <= most {
        return Vec::new();
    }
    waiting.sort_unstable_by_key(|(ticket, _)| *ticket);
    let (excess, mut counts) = (waiting.len() - most, BTreeMap::new());
    let with_newer_from_source = |(ticket, source)| {
        let newer = counts.entry(source).and_modify(|count| *count += 1).or_insert(0_usize);
        (std::cmp::Reverse(*newer), ticket)
    };
    let mut ranked: Vec<_> = waiting.into_iter().rev().map(with_newer_from_source).collect();
    ranked.sort_unstable();
    let mut tickets: Vec<_> = ranked.into_iter().take(excess).map(|(_, ticket)| ticket).collect();
    tickets.sort_unstable();
    tickets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowd_from_one_source_pushes_out_only_its_own() {
        let gone = |sources: &str, most| -> Vec<u64> {
            crowded_out((0..).map(Ticket).zip(sources.chars()), most).iter().map(|ticket| ticket.0).collect()
        };
        assert_eq!(gone("abbbbc", 3), [1, 2, 3]);
        assert_eq!(gone("abbbbc", 2), [0, 1, 2, 3]);
        assert_eq!(gone("abcd", 2), [0, 1]);
        assert_eq!(gone("aaaa", 4), []);
    }
}
