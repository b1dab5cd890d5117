//! A client's share of the changes that have a patch. It gets the patch if it holds the last value, or else the new one.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use super::personal::Personal;
use super::public::{Owed, Public};
use super::sorted::{Edit, Sorted};
use crate::Player;
use crate::places::Word;
use crate::server::interest::{Access, Interest, Rule};
use crate::server::peer::View;

/// What a client holds when its changes arrive.
#[derive(Clone, Copy)]
pub(in crate::server) struct Holdings<'a> {
    pub(in crate::server) view: &'a View,
    /// It is sent changes in this flush, rather than marked for them.
    pub(in crate::server) is_current: bool,
    /// The places whose new state has gone ahead with an event, in order.
    pub(in crate::server) ahead: &'a [Place],
    /// By slot, the secrets that this flush takes from it first.
    pub(in crate::server) revoked: &'a [(u16, Word)],
}

impl Holdings<'_> {
    /// Whether it has what a var held at the last flush.
    pub(in crate::server) fn has_last(&self, interest: &Interest, Edit { place, slot, .. }: Edit) -> bool {
        let Self { view, is_current, ahead, revoked } = *self;
        let Word { at, bits } = Word::of(place);
        let is_revoked = |&(lost, word): &(u16, Word)| (lost, word.at) == (slot, at) && word.bits & bits != 0;
        let is_kept_up = match interest.rule(slot) {
            Rule::Public(0) => true,
            Rule::Public(_) | Rule::Omit => !view.may_have_missed(place, slot),
            _ => view.holds(place, slot) && !revoked.iter().any(is_revoked),
        };
        is_current && is_kept_up && !view.lacks_state(place) && ahead.binary_search(&place).is_err()
    }

    /// Of the places in one word, those where that is so of every public var that it is in range of.
    ///
    /// What it was spared while out of range has made the place stale by the time it is back.
    #[inline(always)]
    pub(in crate::server) fn exact(&self, at: u32) -> u64 {
        let ahead = self.ahead.iter().map(|&place| Word::of(place)).filter(|word| word.at == at);
        ahead.fold(self.view.known().bits(at) & !self.view.lagging(at, false), |bits, word| bits & !word.bits)
    }

    /// Whether that is surely so of every public var on these places. `is_ranged` says that some need a sense.
    fn has_all_on(&self, word: Word, is_ranged: bool) -> bool {
        self.is_current && self.ahead.is_empty() && word.bits & self.view.lagging(word.at, is_ranged) == 0
    }
}

#[derive(Debug, Default)]
pub(in crate::server) struct Patched {
    is_planned: bool,
    public: Public,
    personal: Personal,
    /// It gets every public patch, as most clients do, so they are not listed.
    is_everything: bool,
    shared: Vec<Edit>,
    own: Vec<Edit>,
    whole: Vec<Edit>,
}

impl Patched {
    /// What it must get whole, or is spared by the host, is added to `rest`.
    #[inline(always)]
    pub(in crate::server) fn plan(
        &mut self,
        sorted: &Sorted,
        access: &mut Access<'_>,
        client: (Player, Holdings<'_>),
        rest: &mut Personal,
    ) {
        self.is_planned = false;
        if let Some(patched) = sorted.patched() {
            self.plan_some(patched, access, client, rest);
        }
    }

    #[inline(never)]
    fn plan_some(
        &mut self,
        sorted: &Sorted,
        access: &mut Access<'_>,
        (player, holdings): (Player, Holdings<'_>),
        rest: &mut Personal,
    ) {
        let (interest, view) = (access.interest(), holdings.view);
        let viewer = interest.viewer(player);
        self.public.plan((sorted, access.state().changes()), view, viewer);
        self.personal.plan(sorted, access, player, view);
        self.is_planned = true;
        self.is_everything = self.public.is_everything()
            && sorted.summaries().iter().all(|summary| holdings.has_all_on(summary.edited(), sorted.is_ranged()));

        let Self { shared, own, whole, .. } = self;
        [&mut *shared, own, whole].into_iter().for_each(Vec::clear);
        let mut add = |patches: &mut Vec<Edit>, edit: Edit| {
            if !edit.is_clear() && holdings.has_last(interest, edit) { patches } else { &mut *whole }.push(edit);
        };
        match self.public.is_everything() {
            true if self.is_everything => {}
            true => sorted.public().iter().for_each(|&edit| add(shared, edit)),
            false => self.public.for_each_group(sorted, viewer, |owed| match owed {
                Owed::Shared(pick) => pick.edits(sorted).for_each(|edit| add(shared, edit)),
                Owed::Own(edits) => edits.iter().for_each(|&edit| add(shared, edit)),
            }),
        }
        self.personal.edits().iter().for_each(|&edit| add(own, edit));
        rest.add(whole, self.personal.omitted());
        self.is_everything &= !sorted.public().is_empty();
    }

    /// Whether it gets no patch.
    #[inline(always)]
    pub(in crate::server) fn is_empty(&self) -> bool {
        !self.is_planned || (!self.is_everything && self.shared.is_empty() && self.own.is_empty())
    }

    /// Its public patches, or `None` if that is all of them.
    pub(in crate::server) fn shared(&self) -> Option<&[Edit]> {
        (!self.is_everything).then_some(&self.shared)
    }

    /// The patches that were decided for it alone.
    pub(in crate::server) fn own(&self) -> &[Edit] {
        &self.own
    }

    /// The edits that it gets whole, and the places of which it is spared any public one.
    #[inline(always)]
    pub(in crate::server) fn outcome(&self) -> Option<(&[Edit], impl Iterator<Item = Word>)> {
        self.is_planned.then(|| (&self.whole[..], self.public.missed()))
    }
}
