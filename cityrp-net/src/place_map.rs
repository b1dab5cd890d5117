//! A value for each of some places, found in constant time and stored without gaps.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use crate::places::Word;

/// The values of 64 places, in their order.
#[derive(Debug)]
struct Page<T> {
    bits: u64,
    values: Vec<T>,
}

impl<T> Page<T> {
    /// Where the value of a place is, or would be.
    #[inline(always)]
    fn position(&self, place: Place) -> Result<usize, usize> {
        let bit = Word::of(place).bits;
        let position = (self.bits & (bit - 1)).count_ones() as usize;
        if self.bits & bit != 0 { Ok(position) } else { Err(position) }
    }
}

#[derive(Debug)]
pub(crate) struct PlaceMap<T>(Vec<Page<T>>);

impl<T> Default for PlaceMap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> PlaceMap<T> {
    /// Of the places in one word, those that have a value.
    #[inline(always)]
    pub(crate) fn bits(&self, at: u32) -> u64 {
        self.0.get(at as usize).map_or(0, |page| page.bits)
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = Word> {
        (0..).zip(&self.0).map(|(at, page)| Word { at, bits: page.bits }).filter(|word| word.bits != 0)
    }

    #[inline(always)]
    pub(crate) fn get(&self, place: Place) -> Option<&T> {
        let page = self.0.get(place.0 as usize / 64)?;
        page.values.get(page.position(place).ok()?)
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self, place: Place) -> Option<&mut T> {
        let page = self.0.get_mut(place.0 as usize / 64)?;
        let position = page.position(place).ok()?;
        page.values.get_mut(position)
    }

    #[inline]
    pub(crate) fn get_or_insert_with(&mut self, place: Place, make: impl FnOnce() -> T) -> &mut T {
        let Word { at, bits } = Word::of(place);
        self.0.resize_with(self.0.len().max(at as usize + 1), || Page { bits: 0, values: Vec::new() });
        let page = &mut self.0[at as usize];
        let position = page.position(place).unwrap_or_else(|position| {
            page.values.insert(position, make());
            page.bits |= bits;
            position
        });
        &mut page.values[position]
    }

    pub(crate) fn remove(&mut self, place: Place) -> Option<T> {
        let page = self.0.get_mut(place.0 as usize / 64)?;
        let value = page.values.remove(page.position(place).ok()?);
        page.bits &= !Word::of(place).bits;
        if page.values.capacity() > 4 * page.values.len() {
            page.values.shrink_to(2 * page.values.len());
        }
        Some(value)
    }
}
