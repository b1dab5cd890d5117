//! The tracks of all places, as a client has them that has been sent everything.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;
use cityrp_wire::frame::compact::{Shapes, Steps};

use crate::places::Word;
use crate::server::interest::{HEARING, SIGHT};
use crate::server::peer::Warmth;
use crate::server::plan::{Edit, Sorted};
use crate::server::state::{ChangeSet, Changed, Earlier};

/// A group is warm only if the two before it came within so many flushes. So after as many, a client that has joined or
/// caught up gets the same groups as the others, and shares their message.
const RECENT_FLUSHES: u64 = 32;

#[derive(Debug, Default)]
struct Track {
    steps: Vec<Steps>,
    /// It is of the same vars as the one before.
    repeats: bool,
    /// For its last two groups, the flush until which each is recent.
    recent_until: [u64; 2],
}

/// What one flush has done to 64 places.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moved {
    /// A var that is no reference is set.
    pub(super) edited: u64,
    /// They have a new track, and of that some vars need a sense.
    pub(super) tracked: u64,
    by_sight: u64,
    by_hearing: u64,
    /// Those of them that may be warm.
    pub(super) recent: u64,
}

impl Moved {
    /// Moves on the warmth of someone who had the last values of the `exact` places. Returns those that are warm.
    #[inline(always)]
    pub(super) fn warm_for(&self, warmth: &mut Warmth, exact: Word, (unseen, unheard): (u64, u64)) -> u64 {
        let followed = exact.and(self.tracked & !(self.by_sight & unseen | self.by_hearing & unheard));
        // Outdated values can give it a track where the server has none.
        let lost = self.tracked & !followed.bits | self.edited & !exact.bits;
        warmth.advance(followed, lost) & self.recent
    }
}

#[derive(Debug, Default)]
pub(super) struct Motion {
    /// By place.
    tracks: Vec<Track>,
    /// By word, and the words of it that are not empty.
    moved: Vec<Moved>,
    words: Vec<u32>,
    spare: Vec<Steps>,
}

impl Motion {
    pub(super) fn advance(&mut self, shapes: &Shapes, (sorted, changes): (&Sorted, ChangeSet<'_>), flush: u64) {
        self.words.drain(..).for_each(|at| self.moved[at as usize] = Moved::default());
        for place in changes.vacated.iter() {
            self.tracks.get_mut(place.0 as usize).map(core::mem::take);
        }
        let Some(last) = sorted.public().last() else { return };
        self.tracks.resize_with(self.tracks.len().max(last.place.0 as usize + 1), Track::default);
        self.moved.resize(self.tracks.len().div_ceil(64), Moved::default());
        let mut cells = changes.cells.iter();
        for run in sorted.public().chunk_by(|a, b| a.place == b.place) {
            self.follow(shapes, (run, &mut cells, changes), flush);
        }
    }

    #[inline(always)]
    fn follow<'c>(
        &mut self,
        shapes: &Shapes,
        (run, cells, changes): (&[Edit], &mut impl Iterator<Item = &'c Changed>, ChangeSet<'_>),
        flush: u64,
    ) {
        let (place, world) = (run[0].place, changes.world);
        let (Word { at, bits }, track) = (Word::of(place), &mut self.tracks[place.0 as usize]);
        let Some(row) = world.store().row(place) else { return };
        let (mut earlier, mut senses, mut is_edited, mut is_in_doubt) = (&track.steps[..], 0, false, false);
        self.spare.clear();
        for &Edit { slot, senses: needed, .. } in run.iter().filter(|edit| !edit.is_clear()) {
            if !shapes.has_scalars(slot) {
                is_edited |= !world.var(slot).is_reference();
                continue;
            }
            is_edited = true;
            let cell = cells.find(|cell| (cell.place, cell.slot) == (place, slot));
            match cell.map(|cell| changes.earlier(cell)).zip(row.get(slot)) {
                Some((Earlier::Value(old), new)) => {
                    if shapes.follow(slot, (old, new.reader(old.layout())), &mut earlier, &mut self.spare) {
                        senses |= needed;
                    }
                }
                Some((Earlier::Unset, _)) => {}
                _ => is_in_doubt = true,
            }
        }
        let moved = &mut self.moved[at as usize];
        if is_edited && self.words.last() != Some(&at) {
            self.words.push(at);
        }
        let only_if = |condition: bool| if condition { bits } else { 0 };
        moved.edited |= only_if(is_edited);
        if !self.spare.is_empty() {
            moved.tracked |= bits;
            moved.by_sight |= only_if(senses & SIGHT != 0);
            moved.by_hearing |= only_if(senses & HEARING != 0);
            moved.recent |= only_if(flush <= track.recent_until[1]);
            track.repeats = Steps::repeat(&self.spare, &track.steps);
            track.recent_until = [flush + RECENT_FLUSHES, track.recent_until[0]];
            track.steps.clone_from(&self.spare);
        }
        if is_in_doubt {
            track.recent_until = [0; 2];
        }
    }

    /// The words in which this flush has set anything but references.
    pub(super) fn words(&self) -> impl Iterator<Item = (u32, &Moved)> + Clone {
        self.words.iter().map(|&at| (at, &self.moved[at as usize]))
    }

    #[inline(always)]
    pub(super) fn word(&self, at: u32) -> Moved {
        self.moved.get(at as usize).copied().unwrap_or_default()
    }

    /// The track of a place that has a new one, and whether it is of the same vars as the last.
    #[inline(always)]
    pub(super) fn track(&self, place: Place) -> (&[Steps], bool) {
        let track = &self.tracks[place.0 as usize];
        (&track.steps, track.repeats)
    }
}
