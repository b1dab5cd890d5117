//! What a client is told of what it wrote. Each word follows the state that it speaks of.

use alloc::vec::Vec;

use cityrp_wire::frame::{Answer, Place, Settled};
use cityrp_wire::{BitStr, Bits};

use super::round::Round;
use crate::server::peer::{Ending, Peer, Ticket};
use crate::world::Payload;
use crate::{Entity, Var};

impl Round<'_> {
    /// A verdict takes the client's cover away, so it waits for its debounce and follows the state under it.
    #[inline(never)]
    pub(super) fn send_verdicts(&mut self, peer: &mut Peer) {
        let (state, own) = (self.access.state(), peer.player().entity());
        let ready: Vec<(Entity, u16)> = peer.claims().ready(state).collect();
        for (entity, id) in ready {
            let Some((ticket, refusal)) = peer.claims_mut().take_verdict(entity, id) else { continue };
            let is_there = state.world().contains(entity) && peer.view().knows(entity.place());
            if is_there {
                self.bring_up_to_date(peer, entity.place());
            }
            let format = state.world().schema().format();
            peer.send(match (ticket, refusal) {
                (Ticket::Sequence(sequence), refusal) => Settled { id, sequence, refusal }.write(format),
                (Ticket::Call(call), None) => Answer::Accepted { call }.write(format),
                (Ticket::Call(call), Some(reason)) => Answer::Refused { call, reason }.write(format),
                (Ticket::Prediction, _) if entity == own => Settled { id, sequence: 0, refusal: None }.write(format),
                (Ticket::Prediction, _) if is_there && peer.has_calls() => {
                    Answer::Settled { target: Some(entity.place()), id }.write(format)
                }
                (Ticket::Prediction, _) => continue,
            });
        }
    }

    /// What only a client with `calls` is told.
    #[inline(never)]
    pub(super) fn send_answers(&mut self, peer: &mut Peer) {
        let format = self.access.state().world().schema().format();
        if peer.view().is_ownership_due() {
            self.send_ownership(peer);
        }
        if let events @ 1.. = peer.take_untold_drops() {
            peer.send(Answer::Dropped { events }.write(format));
        }
        while let Some((call, ending)) = peer.next_answer() {
            let message = match ending {
                Ending::Handled => Answer::Handled { call }.write(format),
                Ending::Refused(reason) => Answer::Refused { call, reason }.write(format),
                Ending::Replied(var, value) => match self.reply(peer, &var, value) {
                    Some((id, value)) => {
                        Answer::Replied { call, id, value: value.as_ref().map(Bits::as_bit_str) }.write(format)
                    }
                    None => Answer::<BitStr<'_>>::Refused { call, reason: "the reply was lost to a reload".into() }
                        .write(format),
                },
            };
            peer.send(message);
        }
    }

    fn send_ownership(&mut self, peer: &mut Peer) {
        let (owned, view) = (self.access.interest().viewer(peer.player()).owned(), peer.view());
        let gained = owned.words().flat_map(|word| word.and(!view.owned().bits(word.at)).places());
        let gained = gained.filter(|&place| place != peer.player().place());
        let lost = view.owned().words().flat_map(|word| word.and(!owned.bits(word.at)).places());
        // One that it has yet to get waits for its turn.
        let (due, waiting): (Vec<Place>, Vec<Place>) = gained.chain(lost).partition(|&place| view.knows(place));
        for &place in &due {
            self.bring_up_to_date(peer, place);
            let answer = Answer::Ownership { place, is_owned: owned.contains(place) };
            peer.send(answer.write(self.access.state().world().schema().format()));
        }
        peer.view_mut()
            .record_ownership(due.into_iter().map(|place| (place, owned.contains(place))), waiting.is_empty());
    }

    /// A reply under the present schema, which a reload may have changed since it was made.
    fn reply(&mut self, peer: &mut Peer, made_as: &Var, value: Option<Payload>) -> Option<(u16, Option<Bits>)> {
        let world = self.access.state().world();
        let var = world.schema().var(made_as).filter(|var| var.is_no_sync() && !var.is_client_owned())?;
        let named = value.as_ref().and_then(|value| value.entity(made_as));
        let is_blanked = named.is_some_and(|named| !world.contains(named) || !peer.view().is_shown(named.place()));
        if let Some(named) = named.filter(|named| !is_blanked && !peer.view().knows(named.place())) {
            self.introduce(peer, named.place());
        }
        let bits = match value.filter(|_| !is_blanked) {
            Some(value) if var.codec() != made_as.codec() => {
                var.encode(&made_as.decode(value.bits.as_bit_str())?).ok()?
            }
            value => value.map(|value| value.bits),
        };
        var.scope().admits(peer.player().place(), var.layout()).then_some((var.id()?, bits))
    }
}
