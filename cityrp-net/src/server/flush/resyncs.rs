//! Turning marks into Resync messages: at a pace, or at once where an event or a verdict needs them.

use cityrp_wire::frame::{GroupMode, Place};

use super::round::Round;
use crate::places::Word;
use crate::server::encode::Entities;
use crate::server::peer::{Peer, Queue};

impl Round<'_> {
    /// Sends what the budgets allow. Returns whether that ended the client's bootstrap.
    ///
    /// The budgets count only bytes that are sent, so they betray no secret.
    #[inline(never)]
    pub(super) fn send_paced(&mut self, peer: &mut Peer) -> bool {
        if self.pace.resync_bytes == 0 {
            self.pace.first_unserved.get_or_insert(peer.player());
            return false;
        }
        let before = peer.outbox().queued_bytes();
        let limit = before.saturating_add(self.pace.resync_bytes.min(self.config.resync_bytes_per_player.max(1)));
        let is_spent =
            |round: &Self, peer: &Peer| peer.outbox().queued_bytes() + round.encoding.gathered_bytes() >= limit;
        for queue in peer.view().queues() {
            let mut places = if queue == Queue::Grants { self.pace.grant_places } else { usize::MAX };
            while places != 0
                && !is_spent(self, peer)
                && let Some(place) = peer.view_mut().next_in(queue)
            {
                match queue {
                    Queue::Absent | Queue::Stale => self.add_whole(peer, place),
                    Queue::Grants | Queue::Marks => self.add_marked(peer, queue, place),
                }
                places -= 1;
            }
        }
        if is_spent(self, peer) {
            peer.view_mut().pass_turn();
        }
        let ends_bootstrap = peer.view_mut().end_bootstrap();
        self.encoding.finish_resync(ends_bootstrap, |message| peer.send(message));
        self.pace.resync_bytes = self.pace.resync_bytes.saturating_sub(peer.outbox().queued_bytes() - before);
        ends_bootstrap
    }

    /// Sends the state of a live entity now, outside the budgets.
    pub(super) fn introduce(&mut self, peer: &mut Peer, place: Place) {
        self.send_due_removal(peer, place);
        self.add_whole(peer, place);
        self.encoding.finish_resync(false, |message| peer.send(message));
    }

    pub(super) fn send_due_removal(&mut self, peer: &mut Peer, place: Place) {
        if peer.view().gone().contains(place) {
            let word = Word::of(place);
            let out_of_view = peer.has_calls().then(|| [word.and(peer.view().out_of_view().bits(word.at))].into());
            let entities = Entities { removals: [word].into(), out_of_view, ..Entities::default() };
            self.encoding.entities(&entities, false, |message| peer.send(message));
            peer.record_removals(entities.removals.into());
        }
    }

    /// Sends what is due of one entity now, outside the budgets.
    pub(super) fn bring_up_to_date(&mut self, peer: &mut Peer, place: Place) {
        if peer.view().lacks_state(place) {
            return self.introduce(peer, place);
        }
        [Queue::Grants, Queue::Marks].into_iter().for_each(|queue| self.add_marked(peer, queue, place));
        self.encoding.finish_resync(false, |message| peer.send(message));
    }

    #[inline(always)]
    fn add_whole(&mut self, peer: &mut Peer, place: Place) {
        let Some(row) = self.access.state().world().store().row(place) else { return };
        peer.record_rewrite(Word::of(place), true);
        let mode = if peer.view().knows(place) { GroupMode::Complete } else { GroupMode::Creation };
        let subject = (row.creation(place), mode);
        if self.encoding.public_row(self.access.interest(), subject, row, |message| peer.send(message)) {
            return peer.view_mut().record_whole(place, &[]);
        }
        let mode = self.group.plan_whole(&mut self.access, (peer.player(), peer.view()), (place, row));
        self.encoding.group((row.creation(place), mode), self.group.entries(), |message| peer.send(message));
        peer.view_mut().record_whole(place, self.group.secrets());
        if self.group.is_lacking() {
            peer.view_mut().mark_stale(Word::of(place));
        }
    }

    fn add_marked(&mut self, peer: &mut Peer, queue: Queue, place: Place) {
        let Some(row) = self.access.state().world().store().row(place) else { return };
        self.group.plan_marked(&mut self.access, (peer.player(), peer.view()), queue, (place, row));
        if !self.group.entries().is_empty() {
            let subject = (row.creation(place), GroupMode::Partial);
            self.encoding.group(subject, self.group.entries(), |message| peer.send(message));
        }
        if self.group.entries().iter().any(|&(slot, _)| self.access.state().world().var(slot).rides_datagrams()) {
            peer.record_rewrite(Word::of(place), false);
        }
        peer.view_mut().record_marked(queue, place, self.group.entries());
    }
}
