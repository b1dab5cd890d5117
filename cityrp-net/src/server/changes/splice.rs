//! Batches for clients that differ only in what they know and have in range. Each entity's sets are encoded once.

use alloc::vec::Vec;
use core::ops::Range;

use cityrp_wire::frame::{Entry, Format, Out, Place, SetGroup};

use super::Changed;
use crate::server::view::{KNOWN, MISSED, UNHEARD, UNSEEN, View};

/// The flags that decide what a client gets of a place. They are the lowest, so they index a table.
const STANDING: u8 = KNOWN | UNSEEN | UNHEARD;
const STANDINGS: usize = STANDING as usize + 1;
const NO_GROUP: u32 = u32::MAX;

/// A place that has sets, and by standing what becomes of them. Sight is too random for branches.
struct Choices {
    place: Place,
    groups: [u32; STANDINGS],
    /// [`MISSED`] if some are held back.
    missed: [u8; STANDINGS],
}

/// What a group holds, and how many clients were sent it.
struct Tally {
    entries: Range<usize>,
    recipients: u64,
}

/// A flush's common changes, ready to be spliced.
#[derive(Default)]
pub(super) struct Splicer<'a> {
    /// They are rare, so each client's are listed afresh.
    pub(super) clears: Vec<Changed<'a>>,
    places: Vec<Choices>,
    groups: Vec<SetGroup>,
    tallies: Vec<Tally>,
    entries: Vec<Entry<'a>>,
    /// The groups of the client at hand.
    chosen: Vec<u32>,
}

impl<'a> Splicer<'a> {
    pub(super) fn new(format: &Format, common: &[Changed<'a>], scratch: &mut Out) -> Self {
        let mut splicer = Self::default();
        splicer.clears.extend(common.iter().filter(|change| change.entry.value.is_empty()));
        for changes in common.chunk_by(|a, b| a.entry.place == b.entry.place) {
            let sets = changes.iter().filter(|change| !change.entry.value.is_empty());
            let senses = sets.clone().fold(0, |senses, change| senses | change.sense);
            let (mut groups, mut missed) = ([NO_GROUP; STANDINGS], [0; STANDINGS]);
            for lacking in [0, UNSEEN, UNHEARD, UNSEEN | UNHEARD] {
                let (standing, alike) = (usize::from(KNOWN | lacking), usize::from(KNOWN | lacking & senses));
                missed[standing] = if lacking & senses == 0 { 0 } else { MISSED };
                groups[standing] = match alike == standing {
                    true => splicer.encode(format, sets.clone().filter(|change| change.sense & lacking == 0), scratch),
                    false => groups[alike],
                };
            }
            splicer.places.push(Choices { place: changes[0].entry.place, groups, missed });
        }
        splicer
    }

    fn encode<'c>(&mut self, format: &Format, sets: impl Iterator<Item = &'c Changed<'a>>, scratch: &mut Out) -> u32
    where
        'a: 'c,
    {
        let start = self.entries.len();
        self.entries.extend(sets.map(|change| change.entry));
        let Some(group) = SetGroup::new(format, &self.entries[start..], scratch) else { return NO_GROUP };
        self.groups.push(group);
        self.tallies.push(Tally { entries: start..self.entries.len(), recipients: 0 });
        self.groups.len() as u32 - 1
    }

    /// The groups that a client is owed. What is held back is noted in its view.
    pub(super) fn choose(&mut self, view: &mut View) -> impl Iterator<Item = &SetGroup> + Clone {
        self.chosen.resize(self.places.len(), NO_GROUP);
        let (all_flags, chosen, mut count) = (view.flags_mut(), &mut self.chosen[..], 0);
        for Choices { place, groups, missed } in &self.places {
            let Some(flags) = all_flags.get_mut(place.0 as usize) else { break };
            let standing = usize::from(*flags & STANDING);
            let group = groups[standing];
            *flags |= missed[standing];
            chosen[count] = group;
            count += usize::from(group != NO_GROUP);
        }
        self.chosen.truncate(count);
        self.chosen.iter().map(|&group| &self.groups[group as usize])
    }

    /// Notes that the last choice was sent.
    pub(super) fn count_chosen(&mut self) {
        self.chosen.iter().for_each(|&group| self.tallies[group as usize].recipients += 1);
    }

    /// The entries of each group, with the number of clients that got them.
    pub(super) fn sent(&self) -> impl Iterator<Item = (&[Entry<'a>], u64)> {
        self.tallies.iter().map(|tally| (&self.entries[tally.entries.clone()], tally.recipients))
    }
}
