//! A client's live changes under `compact`.

use alloc::boxed::Box;

use super::round::{Plan, Round};
use crate::server::peer::{Packing, Peer};
use crate::server::plan::Holdings;

impl Round<'_> {
    /// What the client has to read differences by, unless it can be sent none now and so loses its tracks.
    #[inline(never)]
    pub(super) fn take_packing(&mut self, peer: &mut Peer) -> Option<Box<Packing>> {
        let mut packing = peer.view_mut().take_packing();
        if self.encoding.is_packing() && peer.is_current() && peer.handshake().can_build_on_past() {
            return Some(packing);
        }
        packing.warmth_mut().clear();
        peer.view_mut().put_packing(packing);
        None
    }

    /// Takes the place of the Batch of removals, creations and public edits.
    #[inline(never)]
    pub(super) fn send_packed(&mut self, peer: &mut Peer, packing: &mut Packing, is_continued: bool) {
        let Plan { entities, public, ahead, revoked, .. } = &*self.plan;
        let viewer = self.access.interest().viewer(peer.player());
        let holdings = Holdings { view: peer.view(), is_current: true, ahead, revoked };
        self.encoding.plan_packed((public, viewer), holdings, packing);
        if !public.is_empty() {
            self.encoding.packed((entities, public, viewer), packing, |message| peer.send(message));
        } else if !entities.is_empty() {
            self.encoding.entities(entities, is_continued, |message| peer.send(message));
        }
        if peer.lane().is_some_and(|lane| lane.has_due()) {
            self.encoding.offer_book(packing, |message| peer.send(message));
        }
    }

    /// Sends the edits that were decided for this client, unless a Batch would be no longer. Returns whether it did.
    #[inline(never)]
    pub(super) fn send_aside(&mut self, peer: &mut Peer, packing: &mut Packing) -> bool {
        let (Plan { personal, ahead, revoked, .. }, interest) = (&*self.plan, self.access.interest());
        let holdings = Holdings { view: peer.view(), is_current: true, ahead, revoked };
        let has_last = |edit| holdings.has_last(interest, edit);
        let aside = self.encoding.aside(self.access.state().changes(), personal.edits(), has_last);
        let Some((messages, saved_bytes)) = aside else { return false };
        messages.iter().cloned().for_each(|message| peer.send(message));
        packing.record_saving(saved_bytes);
        true
    }
}
