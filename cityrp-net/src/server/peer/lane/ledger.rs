//! Under `compact`: which entries a client has applied, since those are what its differences are from.
//!
//! A client drops a datagram once it has one of a later flush. So a receipt settles for good what became of those before.

use alloc::collections::VecDeque;

use cityrp_wire::frame::Place;
use cityrp_wire::frame::compact::MOST_UNSETTLED;
use cityrp_wire::frame::datagram::{MOST_IN_A_FLUSH, Receipt, WINDOW};

use crate::place_map::PlaceMap;
use crate::places::Word;

/// The flushes of the last three entries that a client has applied for a place, the latest first.
///
/// It has just the first if the others are 0. That can also be a flush as of which reliable messages left the place.
pub(in crate::server) type Footing = [u64; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Applied,
    Dropped,
    Unknown,
}

/// What is known of one place since it was last rewritten.
#[derive(Debug)]
struct Account {
    /// The datagrams before this one were of the place as it was before that.
    first_sequence: u64,
    /// All 0 while it is in doubt.
    footing: Footing,
    has_entry: bool,
}

#[derive(Debug, Default)]
pub(in crate::server) struct Ledger {
    /// The sequence of the first that is not settled.
    basis: u64,
    /// From there on, each datagram's flush and how many entries it has, and the places of all those.
    unsettled: VecDeque<(u64, usize)>,
    places: VecDeque<Place>,
    accounts: PlaceMap<Account>,
    /// The version of the client's codebook, and how many reliable messages it has that by.
    book: (u32, u64),
}

impl Ledger {
    pub(super) fn starting_at(sequence: u64) -> Self {
        Self { basis: sequence, ..Self::default() }
    }

    pub(in crate::server) fn basis(&self) -> u64 {
        self.basis
    }

    /// `base` is the flush as of which the client has a place for which it has been sent no entry.
    #[inline(always)]
    pub(in crate::server) fn footing(&self, place: Place, base: u64) -> Option<Footing> {
        match self.accounts.get(place).map_or([base, 0, 0], |account| account.footing) {
            [0, ..] => None,
            [first, _, 0] => Some([first, 0, 0]),
            footing => Some(footing),
        }
    }

    /// Makes room for the datagrams of a flush. The reliable messages so far leave the client this version of the codebook.
    pub(super) fn start_flush(&mut self, version: u32, messages: u64) {
        while (self.unsettled.len() + MOST_IN_A_FLUSH) as u64 > MOST_UNSETTLED {
            self.settle_first(Fate::Unknown);
        }
        if !self.unsettled.is_empty() {
            self.accounts.preload();
        }
        if version != self.book.0 {
            self.book = (version, messages);
        }
    }

    /// The version of the client's codebook, if it has acknowledged enough messages for that.
    pub(super) fn book_version(&self, acknowledged: u64) -> Option<u32> {
        (acknowledged >= self.book.1).then_some(self.book.0)
    }

    pub(super) fn open_datagram(&mut self, flush: u64) {
        self.unsettled.push_back((flush, 0));
    }

    /// The datagram that was opened last has an entry for this place. `base` is as for [`footing`](Self::footing).
    #[inline(always)]
    pub(super) fn record_entry(&mut self, place: Place, sequence: u64, base: impl FnOnce() -> u64) {
        let open = || Account { first_sequence: sequence, footing: [base(), 0, 0], has_entry: false };
        self.accounts.get_or_insert_with(place, open);
        self.places.push_back(place);
        self.unsettled.back_mut().into_iter().for_each(|(_, entries)| *entries += 1);
    }

    /// They are gone, or a reliable message has rewritten them.
    #[inline]
    pub(super) fn forget(&mut self, word: Word) {
        word.and(self.accounts.bits(word.at)).places().for_each(|place| _ = self.accounts.remove(place));
    }

    pub(super) fn hear(&mut self, Receipt { newest, window, .. }: Receipt) {
        let position = newest.checked_sub(self.basis).and_then(|position| usize::try_from(position).ok());
        let Some(&(newest_flush, _)) = position.and_then(|position| self.unsettled.get(position)) else { return };
        self.accounts.preload();
        while let Some((back, &(flush, _))) = newest.checked_sub(self.basis).zip(self.unsettled.front()) {
            self.settle_first(match back {
                WINDOW.. => Fate::Unknown,
                _ if window >> back & 1 == 1 => Fate::Applied,
                _ if flush < newest_flush => Fate::Dropped,
                _ => return,
            });
        }
    }

    fn settle_first(&mut self, fate: Fate) {
        let Some((flush, entries)) = self.unsettled.pop_front() else { return };
        for place in self.places.drain(..entries).filter(|_| fate != Fate::Dropped) {
            let Some(account) = self.accounts.get_mut(place).filter(|it| it.first_sequence <= self.basis) else {
                continue;
            };
            account.footing = match (fate, account.footing) {
                (Fate::Applied, [first, second, _]) if account.has_entry => [flush, first, second],
                (Fate::Applied, _) => [flush, 0, 0],
                _ => [0; 3],
            };
            account.has_entry = true;
        }
        self.basis += 1;
    }
}
