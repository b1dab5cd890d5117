//! Named sets of players.

use alloc::string::String;
use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use crate::Player;
use crate::places::{PlaceSet, Word};

#[derive(Debug)]
struct Group {
    name: String,
    members: PlaceSet,
    /// The hidden entities that exist for its members.
    shown: PlaceSet,
}

/// A group keeps its number and its members through reloads, even one that does not mention it.
#[derive(Debug, Default)]
pub(super) struct Groups(Vec<Group>);

impl Groups {
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|group| group.name == name)
    }

    pub(super) fn declare(&mut self, name: &str) -> usize {
        self.find(name).unwrap_or_else(|| {
            self.0.push(Group { name: name.into(), members: PlaceSet::default(), shown: PlaceSet::default() });
            self.0.len() - 1
        })
    }

    #[inline(always)]
    pub(super) fn has_member(&self, group: usize, player: Player) -> bool {
        self.0[group].members.contains(player.place())
    }

    /// Returns whether that changed anything.
    pub(super) fn set_member(&mut self, group: usize, player: Player, is_member: bool) -> bool {
        self.0[group].members.set(player.place(), is_member)
    }

    #[inline(always)]
    pub(super) fn shown(&self, group: usize) -> &PlaceSet {
        &self.0[group].shown
    }

    /// Returns whether that changed anything.
    pub(super) fn set_shown(&mut self, group: usize, place: Place, is_shown: bool) -> bool {
        self.0[group].shown.set(place, is_shown)
    }

    /// Forgets entities that have gone.
    pub(super) fn forget(&mut self, word: Word) {
        self.0.iter_mut().for_each(|group| group.shown.subtract(word));
    }

    pub(super) fn remove_everywhere(&mut self, player: Player) {
        self.0.iter_mut().for_each(|group| group.members.remove(player.place()));
    }

    pub(super) fn empty_all(&mut self) {
        self.0.iter_mut().for_each(|group| (group.members, group.shown) = Default::default());
    }
}
