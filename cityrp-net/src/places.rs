//! Sets of places, 64 to a word, so that what happens to many entities costs each client little.

use alloc::vec::Vec;
use core::ops::Deref;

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
    used: u32,
    /// Those before it are zero. With `used`, it lets a search pass over most of a set that has few places.
    first: u32,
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
        if *word == 0 {
            self.first = if self.used == 0 { at } else { self.first.min(at) };
            self.used += 1;
        }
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
            self.used -= u32::from(*word == 0);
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
        self.words_from(0).take(self.used as usize)
    }

    #[inline]
    fn words_from(&self, at: u32) -> impl Iterator<Item = Word> {
        let at = at.max(self.first);
        let words = self.words.get(at as usize..).unwrap_or_default();
        (at..).zip(words).filter(|(_, bits)| **bits != 0).map(|(at, &bits)| Word { at, bits })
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
            0 => self.first_from(at + 1).or_else(|| self.first_from(0)),
            ahead => Some(Place(64 * at + ahead.trailing_zeros())),
        }
    }

    fn first_from(&self, at: u32) -> Option<Place> {
        self.words_from(at).next()?.places().next()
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

/// A set of fewer words than this is read as quickly as a list.
const LEAST_LISTED_SPAN: usize = 64;
/// Bounds the time that a change to a list takes.
const MOST_LISTED_WORDS: usize = 512;

/// A set that can also keep a list of its words, so that going through a few places does not read the span of all.
#[derive(Debug, Default)]
pub(crate) struct ListedSet {
    set: PlaceSet,
    /// All the words that are not empty, or none.
    list: Vec<Word>,
}

impl ListedSet {
    #[inline(always)]
    pub(crate) fn list(&self) -> Option<&[Word]> {
        (!self.list.is_empty()).then_some(&self.list)
    }

    /// Starts a list if that would be short. It lasts until it is twice too long, so that it does not come and go.
    #[inline]
    pub(crate) fn list_if_sparse(&mut self) {
        if self.list.is_empty()
            && self.set.words.len() >= LEAST_LISTED_SPAN
            && 2 * self.set.used as usize <= self.longest_list()
        {
            self.list.extend(self.set.words());
        }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, word: Word) {
        self.set.add(word);
        if !self.list.is_empty() {
            self.relist(word.at);
        }
    }

    #[inline(always)]
    pub(crate) fn subtract(&mut self, word: Word) {
        self.set.subtract(word);
        if !self.list.is_empty() {
            self.relist(word.at);
        }
    }

    fn longest_list(&self) -> usize {
        (self.set.words.len() * 2 / 3).min(MOST_LISTED_WORDS)
    }

    fn relist(&mut self, at: u32) {
        match (self.list.binary_search_by_key(&at, |word| word.at), self.set.bits(at)) {
            (Ok(found), 0) => _ = self.list.remove(found),
            (Ok(found), bits) => self.list[found].bits = bits,
            (Err(_), 0) => {}
            (Err(_), _) if self.list.len() >= self.longest_list() => self.list = Vec::new(),
            (Err(gap), bits) => self.list.insert(gap, Word { at, bits }),
        }
    }
}

impl Deref for ListedSet {
    type Target = PlaceSet;

    #[inline(always)]
    fn deref(&self) -> &PlaceSet {
        &self.set
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_set_and_its_list_follow_a_model_as_it_fills_and_empties() {
        let (mut set, mut model, mut random) = (ListedSet::default(), BTreeSet::new(), fastrand::Rng::with_seed(1));
        let mut listings = Vec::new();
        for step in 0..1600 {
            let place = Place(random.u32(..8000));
            let next = model.range(place..).chain(&model).next().copied();
            assert_eq!(set.next_around(place), next);
            if (step % 800 < 400) == (random.u8(..8) != 0) {
                set.add(Word::of(place));
                model.insert(place);
            } else {
                set.subtract(Word::of(next.unwrap_or(place)));
                model.remove(&next.unwrap_or(place));
            }
            set.list_if_sparse();
            assert!(set.iter().eq(model.iter().copied()));
            assert!(set.list().is_none_or(|list| list.iter().copied().eq(set.words())));
            listings.push(set.list().is_some());
        }
        assert_eq!([20, 400, 820, 1200].map(|step| listings[step]), [true, false, true, false]);
    }
}
