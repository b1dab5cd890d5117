//! A client's share of the changes that are decided one by one, and the secrets that it has lost.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use super::sorted::{Edit, Sorted};
use crate::Player;
use crate::places::Word;
use crate::server::host::About;
use crate::server::interest::Access;
use crate::server::peer::View;
use crate::world::referent;

#[derive(Debug, Default)]
pub(in crate::server) struct Personal {
    /// By place and then slot.
    edits: Vec<Edit>,
    /// Those that the host spares it.
    omitted: Vec<Edit>,
}

impl Personal {
    /// A secret that the client may not know and does not hold leaves no trace here.
    #[inline(always)]
    pub(in crate::server) fn plan(&mut self, sorted: &Sorted, access: &mut Access<'_>, player: Player, view: &View) {
        self.edits.clear();
        self.omitted.clear();
        if sorted.has_personal() {
            self.plan_each(sorted, access, player, view);
        }
    }

    fn plan_each(&mut self, sorted: &Sorted, access: &mut Access<'_>, player: Player, view: &View) {
        // One that needs senses has gone out with the public edits, unless the owner lacks them.
        let viewer = access.interest().viewer(player);
        let owned =
            sorted.owned_by(player).filter(|edit| edit.senses == 0 || edit.senses & viewer.lacking(edit.place) != 0);
        let (known, changes) = (
            owned.chain(sorted.asked().iter().copied()).filter(|edit| view.knows(edit.place)),
            access.state().changes(),
        );
        for edit in known.filter_map(|edit| edit.as_seen(changes, view)) {
            let about = About::Live(edit.place);
            if !access.interest().rule(edit.slot).is_secret() {
                if access.omits(player, edit.slot, about) { &mut self.omitted } else { &mut self.edits }.push(edit);
            } else if !edit.is_clear() && access.may_know(player, edit.slot, about) {
                self.edits.push(edit);
            } else if view.holds(edit.place, edit.slot) {
                self.edits.push(Edit { bits: 0, ..edit });
            }
        }
        self.edits.sort_by_key(|edit| (edit.place, edit.slot));
    }

    /// Takes in edits that were decided elsewhere.
    pub(super) fn add(&mut self, edits: &[Edit], omitted: &[Edit]) {
        self.omitted.extend(omitted);
        if !edits.is_empty() {
            self.edits.extend(edits);
            self.edits.sort_by_key(|edit| (edit.place, edit.slot));
        }
    }

    #[inline(always)]
    pub(in crate::server) fn edits(&self) -> &[Edit] {
        &self.edits
    }

    #[inline(always)]
    pub(in crate::server) fn omitted(&self) -> &[Edit] {
        &self.omitted
    }
}

/// Lists, by slot, the suspects that the client has to give up.
pub(in crate::server) fn revocations(
    access: &mut Access<'_>,
    player: Player,
    view: &View,
    revoked: &mut Vec<(u16, Word)>,
) {
    for (slot, suspects) in view.suspects().iter() {
        let (world, set) = (access.state().world(), access.interest().secret_places(slot));
        let is_veiled = |&place: &Place| {
            let to = world.store().value(place, slot).and_then(|bits| referent(world.var(slot), bits));
            to.is_some_and(|to| !view.is_shown(to))
        };
        for word in suspects.words() {
            let mut valued = word.and(set.map_or(0, |places| places.bits(word.at)));
            if world.var(slot).is_reference() {
                valued.places().filter(is_veiled).for_each(|place| valued.bits &= !Word::of(place).bits);
            }
            let kept = access.known_among(player, slot, valued);
            revoked.extend(Some((slot, word.and(!kept))).filter(|(_, word)| word.bits != 0));
        }
    }
}
