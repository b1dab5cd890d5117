//! Sets of places, 64 to a word, so that what happens to many entities costs each client little.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;

/// Some of the 64 places from `64 * at`. A list of them ascends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Word {
    pub(crate) at: u32,
    pub(crate) bits: u64,
}

impl Word {
    #[inline(always)]
    pub(crate) fn of(place: Place) -> Self {
        Self { at: place.0 / 64, bits: 1 << (place.0 % 64) }
    }

    /// Those of its places that are also in `bits`.
    #[inline(always)]
    pub(crate) fn and(self, bits: u64) -> Self {
        Self { bits: self.bits & bits, ..self }
    }

    #[inline(always)]
    pub(crate) fn places(self) -> impl Iterator<Item = Place> {
        let Self { at, mut bits } = self;
        core::iter::from_fn(move || {
            let place = (bits != 0).then(|| Place(64 * at + bits.trailing_zeros()))?;
            bits &= bits - 1;
            Some(place)
        })
    }

    /// Appends it to a list, unless it is empty.
    #[inline(always)]
    pub(crate) fn add_to(self, words: &mut Vec<Self>) {
        if self.bits != 0 {
            words.push(self);
        }
    }
}

/// Whether a list that ascends has a place.
pub(crate) fn has_place(words: &[Word], place: Place) -> bool {
    let Word { at, bits } = Word::of(place);
    words.binary_search_by_key(&at, |word| word.at).is_ok_and(|found| words[found].bits & bits != 0)
}

pub(crate) fn places_of(words: &[Word]) -> impl Iterator<Item = Place> {
    words.iter().flat_map(|word| word.places())
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PlaceSet {
    words: Vec<u64>,
    /// How many of them are not zero.
    used: usize,
}

impl PlaceSet {
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.used == 0
    }

    pub(crate) fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.words.capacity() * size_of::<u64>()
    }

    #[inline(always)]
    pub(crate) fn bits(&self, at: u32) -> u64 {
        self.words.get(at as usize).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub(crate) fn contains(&self, place: Place) -> bool {
        self.bits(place.0 / 64) >> (place.0 % 64) & 1 == 1
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, Word { at, bits }: Word) {
        if bits == 0 {
            return;
        }
        if self.words.len() <= at as usize {
            self.grow(at);
        }
        let word = &mut self.words[at as usize];
        self.used += usize::from(*word == 0);
        *word |= bits;
    }

    #[cold]
    fn grow(&mut self, at: u32) {
        self.words.resize((at as usize + 1).next_multiple_of(8), 0);
    }

    #[inline(always)]
    pub(crate) fn subtract(&mut self, Word { at, bits }: Word) {
        if let Some(word) = self.words.get_mut(at as usize).filter(|word| **word & bits != 0) {
            *word &= !bits;
            self.used -= usize::from(*word == 0);
        }
    }

    #[inline(always)]
    pub(crate) fn insert(&mut self, place: Place) {
        self.add(Word::of(place));
    }

    #[inline(always)]
    pub(crate) fn remove(&mut self, place: Place) {
        self.subtract(Word::of(place));
    }

    /// Returns whether that changed the set.
    #[inline]
    pub(crate) fn set(&mut self, place: Place, is_in: bool) -> bool {
        let changes = self.contains(place) != is_in;
        if is_in {
            self.insert(place)
        } else {
            self.remove(place)
        }
        changes
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.words.clear();
        self.used = 0;
    }

    /// The words that are not empty.
    #[inline]
    pub(crate) fn words(&self) -> impl Iterator<Item = Word> {
        let words = if self.is_empty() { &[][..] } else { &self.words };
        (0..).zip(words).filter(|(_, bits)| **bits != 0).map(|(at, &bits)| Word { at, bits })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Place> {
        self.words().flat_map(Word::places)
    }

    /// The first place from `start` on, or else the first of all.
    #[inline(always)]
    pub(crate) fn next_around(&self, start: Place) -> Option<Place> {
        let at = start.0 / 64;
        match self.bits(at) & u64::MAX << (start.0 % 64) {
            0 if self.is_empty() => None,
            0 => self.first_from(at as usize + 1).or_else(|| self.first_from(0)),
            ahead => Some(Place(64 * at + ahead.trailing_zeros())),
        }
    }

    fn first_from(&self, first_word: usize) -> Option<Place> {
        let (at, word) = self.words.iter().enumerate().skip(first_word).find(|(_, word)| **word != 0)?;
        Some(Place(64 * at as u32 + word.trailing_zeros()))
    }
}

impl Extend<Word> for PlaceSet {
    fn extend<I: IntoIterator<Item = Word>>(&mut self, words: I) {
        words.into_iter().for_each(|word| self.add(word));
    }
}

impl FromIterator<Place> for PlaceSet {
    fn from_iter<I: IntoIterator<Item = Place>>(places: I) -> Self {
        let mut set = Self::default();
        set.extend(places.into_iter().map(Word::of));
        set
    }
}
