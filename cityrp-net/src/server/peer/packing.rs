//! What a client with `compact` has to read differences by.

use crate::places::{PlaceSet, Word};

/// Where someone's tracks are the same as the server's. That takes two groups in a row, each on exact values.
#[derive(Debug, Default)]
pub(in crate::server) struct Warmth {
    after_one: PlaceSet,
    after_two: PlaceSet,
}

impl Warmth {
    /// Takes in a flush: places whose group was `followed`, and places whose track has been `lost`.
    ///
    /// Returns those of the first that were warm for it.
    #[inline(always)]
    pub(in crate::server) fn advance(&mut self, followed: Word, lost: u64) -> u64 {
        let warm = followed.bits & self.after_two.bits(followed.at);
        if warm != followed.bits {
            self.after_two.add(followed.and(self.after_one.bits(followed.at)));
            self.after_one.add(followed);
        }
        if lost != 0 {
            self.forget(Word { bits: lost, ..followed });
        }
        warm
    }

    #[inline]
    pub(in crate::server) fn forget(&mut self, word: Word) {
        self.after_one.subtract(word);
        self.after_two.subtract(word);
    }

    pub(in crate::server) fn clear(&mut self) {
        self.after_one.clear();
        self.after_two.clear();
    }
}

#[derive(Debug, Default)]
pub(in crate::server) struct Packing {
    warmth: Warmth,
    book_version: u32,
    /// What differences have spared it, less its codebooks. Those are paid from here, so it never gets more than without.
    saved_bytes: u64,
}

impl Packing {
    #[inline(always)]
    pub(in crate::server) fn warmth_mut(&mut self) -> &mut Warmth {
        &mut self.warmth
    }

    #[inline(always)]
    pub(in crate::server) fn book_version(&self) -> u32 {
        self.book_version
    }

    #[inline(always)]
    pub(in crate::server) fn record_saving(&mut self, bytes: u64) {
        self.saved_bytes += bytes;
    }

    /// Returns whether it has saved enough for a codebook of this size, and if so takes it that it is sent.
    pub(in crate::server) fn buy_book(&mut self, version: u32, bytes: u64) -> bool {
        let left = self.saved_bytes.checked_sub(bytes);
        left.map(|left| (self.book_version, self.saved_bytes) = (version, left)).is_some()
    }

    /// A manifest makes the client drop its tracks and its codebook.
    pub(super) fn start_over(&mut self) {
        *self = Self { saved_bytes: self.saved_bytes, ..Self::default() };
    }
}
