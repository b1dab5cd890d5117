//! What a code is for.

use alloc::vec::Vec;
use core::fmt;

use super::scalars::MOST_SCALARS;
use super::steps::CONTEXTS;

/// The most codes in a codebook.
pub(super) const MOST_SITES: usize = 4096;
const COLUMNS: usize = MOST_SCALARS * CONTEXTS;
/// Each carrier has one for heads, and two for sets.
const LIST_SITES: u8 = 3;

/// What a list of groups travels in. Each has codes of its own for heads and sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    /// Packed messages.
    Messages,
    /// Packed datagrams.
    Datagrams,
}

/// The use of one code: for heads, for sets of vars, or for one scalar of one var in one context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    /// 0, or a var's id plus one.
    row: u32,
    column: u8,
}

impl Site {
    #[inline(always)]
    pub(super) const fn of_heads(carrier: Carrier) -> Self {
        Self { row: 0, column: LIST_SITES * carrier as u8 }
    }

    #[inline(always)]
    pub(super) const fn of_sets(carrier: Carrier, is_warm: bool) -> Self {
        Self { row: 0, column: Self::of_heads(carrier).column + if is_warm { 1 } else { 2 } }
    }

    pub(super) fn is_for_heads(self) -> bool {
        self.row == 0 && self.column.is_multiple_of(LIST_SITES)
    }

    /// Whether it is for sets that can be those of a track.
    #[inline(always)]
    pub(super) fn has_same_vars(self) -> bool {
        self == Self::of_sets(Carrier::Messages, true)
    }

    #[inline(always)]
    pub(super) fn of_scalar(id: u16, scalar: usize, context: usize) -> Self {
        Self { row: u32::from(id) + 1, column: (scalar * CONTEXTS + context) as u8 }
    }

    /// The site of this number on the wire.
    pub fn numbered(number: u32) -> Self {
        Self { row: number / COLUMNS as u32, column: (number % COLUMNS as u32) as u8 }
    }

    pub(super) fn number(self) -> u32 {
        self.row * COLUMNS as u32 + u32::from(self.column)
    }

    /// The var, if it is for a scalar.
    pub fn var(self) -> Option<u32> {
        self.row.checked_sub(1)
    }

    /// Which of its var's scalars it is for.
    pub(super) fn scalar(self) -> usize {
        usize::from(self.column) / CONTEXTS
    }

    /// Whether it is for a scalar whose last step is known.
    pub(super) fn has_past(self) -> bool {
        usize::from(self.column) % CONTEXTS != 0
    }
}

/// All but the var.
impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: [&str; 6] = [
            "heads",
            "warm sets",
            "cold sets",
            "heads in datagrams",
            "warm sets in datagrams",
            "cold sets in datagrams",
        ];
        match (self.row, usize::from(self.column)) {
            (0, column) => f.write_str(NAMES.get(column).unwrap_or(&"nothing")),
            (_, column) => write!(f, "scalar {}, context {}", column / CONTEXTS, column % CONTEXTS),
        }
    }
}

/// A map from at most [`MOST_SITES`] sites.
#[derive(Clone, Debug)]
pub(super) struct Sites<T> {
    /// By row and column, a position in `entries`, or one beyond them.
    positions: Vec<Vec<u16>>,
    entries: Vec<(Site, T)>,
}

impl<T> Sites<T> {
    pub(super) const fn new() -> Self {
        Self { positions: Vec::new(), entries: Vec::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    fn position(&self, site: Site) -> usize {
        let row = self.positions.get(site.row as usize);
        row.and_then(|row| row.get(usize::from(site.column))).map_or(usize::MAX, |&at| at.into())
    }

    #[inline(always)]
    pub(super) fn get(&self, site: Site) -> Option<&T> {
        self.entries.get(self.position(site)).map(|(_, entry)| entry)
    }

    /// `None` if it is new and there is no room.
    #[inline(always)]
    pub(super) fn get_or_add(&mut self, site: Site, make: impl FnOnce() -> T) -> Option<&mut T> {
        if self.get(site).is_none() && self.len() < MOST_SITES {
            self.add(site, make());
        }
        let at = self.position(site);
        self.entries.get_mut(at).map(|(_, entry)| entry)
    }

    #[cold]
    fn add(&mut self, site: Site, entry: T) {
        self.positions.resize_with(self.positions.len().max(site.row as usize + 1), Vec::new);
        let (row, column) = (&mut self.positions[site.row as usize], usize::from(site.column));
        row.resize(row.len().max(column + 1), u16::MAX);
        row[column] = self.entries.len() as u16;
        self.entries.push((site, entry));
    }

    /// In the order in which they came.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Site, &T)> {
        self.entries.iter().map(|(site, entry)| (*site, entry))
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (Site, &mut T)> {
        self.entries.iter_mut().map(|(site, entry)| (*site, entry))
    }
}

impl<T> Default for Sites<T> {
    fn default() -> Self {
        Self::new()
    }
}
