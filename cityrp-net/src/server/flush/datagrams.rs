//! A client's datagrams: what it is owed, by urgency if its budget is short.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;
use cityrp_wire::frame::compact::{Codebook, Grounds};
use cityrp_wire::frame::datagram;

use super::packing::{Candidate, pack};
use super::round::{Freight, Round};
use crate::Tick;
use crate::places::Word;
use crate::server::encode::{Coder, Encoding, Made, Wanted};
use crate::server::peer::{Lane, Ledger, Peer, Room};
use crate::server::state::is_for_owner;

/// Weights differ by no more than its square, so that every change arrives in bounded time.
const MOST_WEIGHT: f32 = 1024.0;
/// A player feels its own lag most.
const OWN_WEIGHT: f32 = 16.0;
/// The most that a datagram takes besides its entries.
const MOST_FRAME_BYTES: usize = 96;

impl Round<'_> {
    /// Follows all the reliable messages of a flush.
    #[inline(never)]
    pub(super) fn send_datagrams(&mut self, peer: &mut Peer, tick: Tick) {
        let Some(room) = peer.make_room(tick.time(), self.config) else { return };
        let applied = peer.real_time().map(|it| it.inputs().applied()).filter(|&input| input != 0);
        self.gather(peer, room, applied.is_some());
        if !self.pack(peer, (tick, applied), room) {
            self.rank(peer);
            self.pack(peer, (tick, applied), room);
        }
        for at in 0..self.freight.loads.len() {
            self.send_load(peer, (tick, applied), self.freight.loads[at].candidates.clone());
        }
        let can_probe = self.freight.candidates.is_empty() && room.datagrams != 0 && room.bytes >= MOST_FRAME_BYTES;
        if can_probe && peer.lane().is_some_and(|lane| lane.needs_probe(tick.time())) {
            self.send_load(peer, (tick, None), 0..0);
        }
        peer.lane_mut().into_iter().for_each(Lane::end_flush);
    }

    /// Lists the candidates: the client's own first, and the rest by place.
    fn gather(&mut self, peer: &mut Peer, room: Room, has_applied: bool) {
        let mut places = core::mem::take(&mut self.freight.places);
        places.clear();
        peer.lane().into_iter().for_each(|lane| lane.list_due(&mut places));
        self.freight.entries.preload(&places);
        self.freight.candidates.clear();
        self.freight.own.clear();
        if has_applied {
            self.gather_own(peer, room, &places);
        }
        let viewer = self.access.interest().viewer(peer.player());
        for place in places.iter().flat_map(|word| word.places()) {
            let is_own = || self.freight.own.binary_search_by_key(&place, |made| made.entry.place()).is_ok();
            if viewer.owned().contains(place) && is_own() {
                continue;
            }
            let Some(made) = self.make(peer, place, room) else { continue };
            let Some(tracks) = peer.lane_mut().map(Lane::tracks_mut) else { continue };
            if made.leading.is_some() || tracks.get(place).is_some_and(|track| track.may_seem_moving()) {
                self.freight.candidates.push(Candidate { made, urgency: 0.0, leads_own: false });
            } else {
                tracks.excuse(place);
            }
        }
        self.freight.places = places;
    }

    /// The last input goes with the player and with all else that the client owns and may lack, as far as that fits.
    fn gather_own(&mut self, peer: &mut Peer, room: Room, due: &[Word]) {
        let (player, owned) = (peer.player().place(), self.access.interest().viewer(peer.player()).owned());
        if due.iter().all(|word| word.bits & owned.bits(word.at) == 0) {
            return;
        }
        let Some(lane) = peer.lane_mut() else { return };
        lane.owe_unchanged(Word::of(player), self.access.state().tick().number());
        let others: Vec<Place> =
            owned.words().flat_map(|word| lane.sendable_among(word).places()).filter(|&it| it != player).collect();
        let is_sendable = lane.sendable_among(Word::of(player)).bits != 0;
        let Some(first) = is_sendable.then(|| self.make(peer, player, room)).flatten() else { return };
        let mut bits = first.entry.bits_beside(None);
        self.freight.own.push(first);
        for place in others {
            let Some(made) = self.make(peer, place, room) else { continue };
            bits += made.entry.bits_beside(None);
            if bits > most_entry_bits(room) {
                break;
            }
            self.freight.own.push(made);
        }
        self.freight.own.sort_unstable_by_key(|made| made.entry.place());
        self.freight.candidates.push(Candidate { made: first, urgency: 0.0, leads_own: true });
    }

    /// The entry of a tracked entity. If no datagram can hold it, the entity goes reliably instead.
    #[inline(always)]
    fn make(&mut self, peer: &mut Peer, place: Place, room: Room) -> Option<Made> {
        let (tracks, owned) = (peer.lane()?.tracks(), self.access.interest().viewer(peer.player()).owned());
        let (base, is_owner, is_fresh) = (tracks.get(place)?.base(), owned.contains(place), tracks.is_fresh(place));
        let wanted = Wanted { place, base, is_owner, is_fresh };
        let most_bytes = self.config.datagram_bytes.max(room.datagram_bytes);
        let made = self.freight.entries.get(self.access.state(), wanted, most_bytes);
        let made = match made.zip(packing(&self.encoding, peer)) {
            Some((made, (coder, ledger))) => {
                // Where it has been spared a reliable value, it may lack what the history has.
                let is_exact = peer.view().lagging(Word::of(place).at, true) & Word::of(place).bits == 0;
                let footing = ledger.footing(place, base).filter(|_| is_exact);
                Some(self.freight.entries.coded(self.access.state(), made, footing, coder))
            }
            None => made,
        };
        let made = made.filter(|made| made.entry.bits_beside(None) <= most_entry_bits(room));
        if made.is_none() {
            peer.send_reliably(Word::of(place));
        }
        made
    }

    fn pack(&mut self, peer: &Peer, (tick, applied): (Tick, Option<u64>), room: Room) -> bool {
        let Freight { entries, candidates, own, loads, .. } = &mut *self.freight;
        let (Some(lane), format) = (peer.lane(), self.access.state().world().schema().format()) else { return true };
        let grounds = grounds(&self.encoding, peer);
        let mut own_bits = own.iter().map(|made| made.entry.bits_beside(None)).sum();
        if !own.is_empty() {
            let header = (lane.header(tick, 0), grounds);
            own_bits += entries.frame_bits(format, header, applied) - entries.frame_bits(format, header, None);
        }
        pack(
            (candidates, own_bits),
            room,
            |ahead| entries.frame_bits(format, (lane.header(tick, ahead), grounds), None),
            loads,
        )
    }

    /// Each entity's urgency adds up for as long as it waits.
    #[inline(never)]
    fn rank(&mut self, peer: &mut Peer) {
        let player = peer.player();
        let Some(tracks) = peer.lane_mut().map(Lane::tracks_mut) else { return };
        for Candidate { made, urgency, leads_own } in &mut self.freight.candidates {
            let place = made.entry.place();
            let weight = self.access.priority(player, place, made.leading) * if *leads_own { OWN_WEIGHT } else { 1.0 };
            let weight = if weight.is_nan() { 1.0 } else { weight.clamp(1.0 / MOST_WEIGHT, MOST_WEIGHT) };
            *urgency = tracks.press(place, weight);
        }
        self.freight.candidates.sort_by(|a, b| b.urgency.total_cmp(&a.urgency));
    }

    fn send_load(&mut self, peer: &mut Peer, (tick, applied): (Tick, Option<u64>), load: core::ops::Range<usize>) {
        let Freight { entries, candidates, own, lists: [own_list, list], .. } = &mut *self.freight;
        let (Some(lane), world) = (peer.lane(), self.access.state().world()) else { return };
        let load = &mut candidates[load];
        load.sort_unstable_by_key(|candidate| candidate.made.entry.place());
        let own = if load.iter().any(|candidate| candidate.leads_own) { &own[..] } else { &[] };
        let others = || load.iter().filter(|candidate| !candidate.leads_own).map(|candidate| candidate.made);
        own_list.clear();
        own_list.extend(own.iter().map(|made| made.entry));
        list.clear();
        list.extend(others().map(|made| made.entry));
        let applied = applied.filter(|_| !own.is_empty()).map(|input| (input, &own_list[..]));
        let datagram = datagram::State { header: lane.header(tick, 0), applied, entries: list };
        let (datagram, saved_bytes) = entries.write(world.schema().format(), datagram, grounds(&self.encoding, peer));
        peer.view_mut().record_saving(saved_bytes);

        let (sent, owned) =
            (|| own.iter().copied().chain(others()), self.access.interest().viewer(peer.player()).owned());
        for made in sent() {
            let (place, slots) = (made.entry.place(), entries.record_sent(made));
            if owned.contains(place) {
                // Even after a clear, which can be lost.
                let secrets = slots.filter(|&slot| is_for_owner(world.var(slot)));
                secrets.for_each(|slot| peer.view_mut().record_secret(place, slot, true));
            }
        }
        peer.real_time_mut().send(tick, datagram, sent().map(|made| (made.entry.place(), made.is_moving)));
    }
}

/// What a client's entries are coded by, if they can be.
#[inline(always)]
fn packing<'e, 'p>(encoding: &'e Encoding<'_>, peer: &'p Peer) -> Option<(Coder<'e>, &'p Ledger)> {
    let ((shapes, book), lane) = (encoding.codes()?, peer.lane()?);
    let book = if lane.book_version() == Some(book.version()) { book } else { Codebook::empty() };
    Some((Coder { shapes, book }, lane.ledger().filter(|_| peer.handshake().can_build_on_past())?))
}

fn grounds<'e>(encoding: &'e Encoding<'_>, peer: &Peer) -> Option<Grounds<'e>> {
    packing(encoding, peer).map(|(coder, ledger)| Grounds { basis: ledger.basis(), book: coder.book })
}

fn most_entry_bits(room: Room) -> usize {
    8 * (room.datagram_bytes - MOST_FRAME_BYTES)
}
