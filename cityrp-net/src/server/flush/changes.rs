//! A client's live changes: up to three Batches, in the order of their urgency, with its patches before the last.

use super::round::{Plan, Round};
use crate::Features;
use crate::places::{Word, places_of};
use crate::server::encode::Entities;
use crate::server::peer::Peer;
use crate::server::plan::{Holdings, revocations};

/// More removals than this go in a Batch of their own, which clients can share whatever else they are owed.
const FEW_REMOVALS: usize = 256;

impl Round<'_> {
    #[inline(always)]
    pub(super) fn send_changes(&mut self, peer: &mut Peer) {
        let mut packing = self.sorted.form().has(Features::COMPACT).then(|| self.take_packing(peer)).flatten();
        if !peer.is_current() {
            return self.mark_changes(peer);
        }
        self.plan_changes(peer);
        let Plan { revoked, entities, public, personal, patched, .. } = &mut *self.plan;
        let (has_public, has_personal) = (!public.is_empty(), !personal.edits().is_empty());
        let has_later = has_personal || !patched.is_empty();
        if !peer.view().suspects().is_empty() {
            if !revoked.is_empty() {
                self.encoding.revocations(revoked, !entities.is_empty() || has_public || has_later, |message| {
                    peer.send(message)
                });
            }
            peer.view_mut().record_revocations(revoked);
            let world = self.access.state().world();
            let riding = revoked.iter().filter(|&&(slot, _)| world.var(slot).rides_datagrams());
            riding.for_each(|&(_, word)| peer.record_rewrite(word, false));
        }
        if !entities.removals.is_empty() {
            peer.record_removals(entities.removals.as_slice().into());
            if places_of(&entities.removals).nth(FEW_REMOVALS).is_some() {
                let removals = Entities {
                    removals: core::mem::take(&mut entities.removals),
                    out_of_view: entities.out_of_view.take(),
                    ..Entities::default()
                };
                let is_continued = !entities.is_empty() || has_public || has_later;
                self.encoding.entities(&removals, is_continued, |message| peer.send(message));
            }
        }
        if let Some(packing) = &mut packing {
            self.send_packed(peer, packing, has_later);
        } else if !entities.is_empty() || has_public {
            let viewer = self.access.interest().viewer(peer.player());
            self.encoding.public((entities, public, viewer), has_later, |message| peer.send(message));
        }
        let patched = &self.plan.patched;
        if !patched.is_empty() {
            self.encoding.patches((self.access.state().patches(), patched), has_personal, |message| peer.send(message));
        }
        if has_personal {
            let is_sent = packing.as_mut().is_some_and(|packing| self.send_aside(peer, packing));
            let personal = &self.plan.personal;
            if !is_sent {
                self.encoding.personal(personal.edits(), |message| peer.send(message));
            }
            for edit in personal.edits().iter().filter(|edit| self.access.interest().rule(edit.slot).is_secret()) {
                peer.view_mut().record_secret(edit.place, edit.slot, !edit.is_clear());
            }
        }
        packing.into_iter().for_each(|packing| peer.view_mut().put_packing(packing));
        self.record_misses(peer);
    }

    #[inline(always)]
    fn plan_changes(&mut self, peer: &mut Peer) {
        let (player, Plan { shift, revoked, entities, .. }) = (peer.player(), &mut *self.plan);
        revoked.clear();
        if !peer.view().suspects().is_empty() {
            revocations(&mut self.access, player, peer.view(), revoked);
        }
        entities.removals.clear();
        entities.out_of_view = None;
        if !peer.view().gone().is_empty() {
            entities.removals.extend(peer.view().gone().words());
            entities.out_of_view = peer.has_calls().then(|| peer.view().out_of_view().words().collect());
        }
        entities.creations.clear();
        for word in &shift.spawned {
            // An early event may have brought one already. The rest count as known from here, as their values follow.
            let created = word.and(!peer.view().known().bits(word.at));
            created.add_to(&mut entities.creations);
            peer.view_mut().record_creations(created);
            peer.record_rewrite(*word, true);
        }
        self.plan_edits(peer);
    }

    #[inline(always)]
    fn plan_edits(&mut self, peer: &Peer) {
        let (player, view) = (peer.player(), peer.view());
        self.plan.public.plan(
            (self.sorted, self.access.state().changes()),
            view,
            self.access.interest().viewer(player),
        );
        self.plan.personal.plan(self.sorted, &mut self.access, player, view);
        let Plan { patched, personal, ahead, revoked, .. } = &mut *self.plan;
        let holdings = Holdings { view, is_current: peer.is_current(), ahead, revoked };
        patched.plan(self.sorted, &mut self.access, (player, holdings), personal);
    }

    /// A client that is behind is sent nothing. It gets the current state of what has changed when it catches up.
    #[inline(never)]
    fn mark_changes(&mut self, peer: &mut Peer) {
        self.plan_edits(peer);
        let view = peer.view_mut();
        self.plan.public.for_each_word(self.sorted, |word| view.mark_stale(word));
        for edit in self.plan.personal.edits() {
            view.mark_stale(Word::of(edit.place));
            view.suspect(edit.place, edit.slot);
        }
        self.record_misses(peer);
    }

    #[inline(always)]
    fn record_misses(&mut self, peer: &mut Peer) {
        let view = peer.view_mut();
        if let Some((whole, missed)) = self.plan.patched.outcome() {
            whole.iter().for_each(|edit| view.record_catching_up(edit.place, edit.slot));
            missed.for_each(|word| view.record_misses(word));
        }
        self.plan.public.missed().for_each(|word| view.record_misses(word));
        self.plan.personal.omitted().iter().for_each(|edit| view.record_misses(Word::of(edit.place)));
    }
}
