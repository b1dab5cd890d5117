//! What a flush does about movement before it makes any datagram.

use alloc::vec::Vec;

use cityrp_wire::frame::Live;

use super::round::Round;
use crate::Tick;
use crate::places::Word;
use crate::server::peer::Peer;
use crate::server::plan::Move;

impl Round<'_> {
    /// Notes what the client is owed. It precedes the reliable messages, which may settle some of that.
    #[inline(never)]
    pub(super) fn take_moves(&mut self, peer: &mut Peer) {
        let (player, state) = (peer.player(), self.access.state());
        for &word in &self.plan.shift.lost {
            peer.real_time_mut().forget(word);
        }
        for word in state.history().teleported().words() {
            let known = word.and(peer.view().known().bits(word.at) & !state.changes().spawned.bits(word.at));
            peer.real_time_mut().teleports_mut().add(known);
        }
        self.freight.last_words.clear();
        self.freight.moves.plan(&mut self.access, player, peer.view(), &mut self.freight.share);
        let is_own_due = peer.lane().is_some() && peer.real_time_mut().inputs_mut().report();
        self.freight.share.extend(is_own_due.then_some(Move::Owed(Word::of(player.place()))));

        let (flush, is_open) = (state.tick().number(), peer.is_open());
        let Some(lane) = peer.lane_mut().filter(|_| is_open) else {
            let moved = self.freight.share.iter().map(|&(Move::Owed(word) | Move::Spared(word))| word);
            return moved.for_each(|word| peer.send_reliably(word));
        };
        lane.start_flush(state.now());
        for &moved in &self.freight.share {
            match moved {
                Move::Owed(word) => lane.owe(word, flush),
                Move::Spared(word) => lane.spare(word, flush),
            }
        }
        self.access.interest().viewer(player).returned().words().for_each(|word| lane.owe_spared(word));
        let (is_down, is_closing) = (lane.is_down(), peer.last_events().is_some());
        if is_down || is_closing {
            let outstanding = peer.lane().map(|lane| lane.outstanding(false)).unwrap_or_default();
            outstanding.iter().for_each(|&word| peer.send_reliably(word));
            self.freight.last_words = outstanding;
        }
    }

    /// Follows the reliable state of a flush.
    #[inline(never)]
    pub(super) fn send_live(&mut self, peer: &mut Peer, tick: Option<Tick>) {
        let (state, own) = (self.access.state(), peer.player().place());
        // An event brings its entity's state even to a client that is backed up.
        let has_state = peer.is_current() || (peer.is_open() && peer.has_sent_in_flush());
        if !has_state {
            return;
        }
        let last_words = core::mem::take(&mut self.freight.last_words);
        if peer.last_events().is_some() {
            last_words.into_iter().flat_map(Word::places).for_each(|place| self.bring_up_to_date(peer, place));
        }
        let (Some(tick), format) = (tick, state.world().schema().format()) else { return };
        let teleports: Vec<_> = core::mem::take(peer.real_time_mut().teleports_mut()).iter().collect();
        for place in teleports {
            if let Some(jump) = state.history().last_teleport(place) {
                let micros_ago = (tick.time() - jump.time()).as_micros() as u64;
                peer.send(Live::Teleport { place, micros_ago }.write(format));
            }
        }
        let is_told_reliably = peer.lane().is_none_or(|lane| lane.is_rewritten(own)) && !peer.view().lacks_state(own);
        if is_told_reliably && let Some(input) = peer.real_time_mut().inputs_mut().tell() {
            peer.send(Live::Applied { input }.write(format));
        }
    }
}
