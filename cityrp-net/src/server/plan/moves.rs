//! A tick's changes to the vars that go by datagram, and a client's share of them.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use crate::Player;
use crate::places::Word;
use crate::server::host::About;
use crate::server::interest::{Access, HEARING, Interest, Rule, SIGHT};
use crate::server::peer::View;
use crate::server::state::{ChangeSet, Changed, State};

/// Whether a change goes by datagram. Those of a new entity are its creation, which is reliable.
#[inline(always)]
pub(super) fn is_move(cell: &Changed, changes: ChangeSet<'_>) -> bool {
    changes.world.var(cell.slot).rides_datagrams() && !changes.spawned.contains(cell.place)
}

#[derive(Debug, Default)]
pub(in crate::server) struct Moves {
    /// By word, the places that have one for everyone, for those in sight, and for those in hearing.
    public: Vec<(u32, [u64; 3])>,
    /// Those that the host can spare a client.
    omittable: Vec<(Place, u16)>,
    /// By owner.
    owned: Vec<(Player, Place)>,
}

/// Some places that have changed, and whether a client is to be told now.
#[derive(Clone, Copy, Debug)]
pub(in crate::server) enum Move {
    Owed(Word),
    Spared(Word),
}

impl Moves {
    pub(in crate::server) fn clear(&mut self) {
        self.public.clear();
        self.omittable.clear();
        self.owned.clear();
    }

    pub(in crate::server) fn sort(&mut self, state: &State, interest: &Interest) {
        let changes = state.changes();
        for &Changed { place, slot, .. } in changes.cells.iter().filter(|cell| is_move(cell, changes)) {
            match interest.rule(slot) {
                Rule::Public(senses) => {
                    let Word { at, bits } = Word::of(place);
                    if self.public.last().is_none_or(|last| last.0 != at) {
                        self.public.push((at, [0; 3]));
                    }
                    let kind = [SIGHT, HEARING].iter().position(|&sense| sense == senses).map_or(0, |at| at + 1);
                    self.public.last_mut().into_iter().for_each(|(_, kinds)| kinds[kind] |= bits);
                }
                Rule::Omit => self.omittable.push((place, slot)),
                _ => self.owned.extend(state.owner(place).map(|owner| (owner, place))),
            }
        }
        self.owned.sort_by_key(|&(owner, _)| owner);
    }

    /// The places that have one for whoever is in range.
    pub(in crate::server) fn public(&self) -> impl Iterator<Item = Word> + Clone {
        self.public
            .iter()
            .map(|&(at, [for_all, by_sight, by_hearing])| Word { at, bits: for_all | by_sight | by_hearing })
    }

    pub(in crate::server) fn is_empty(&self) -> bool {
        self.public.is_empty() && self.omittable.is_empty() && self.owned.is_empty()
    }

    pub(in crate::server) fn plan(&self, access: &mut Access<'_>, player: Player, view: &View, share: &mut Vec<Move>) {
        let viewer = access.interest().viewer(player);
        share.clear();
        for &(at, [for_all, by_sight, by_hearing]) in &self.public {
            let known = Word { at, bits: view.known().bits(at) & (for_all | by_sight | by_hearing) };
            if known.bits != 0 {
                let (unseen, unheard) = viewer.out_of_range(at);
                let owed = for_all | by_sight & !unseen | by_hearing & !unheard;
                share.extend([Move::Owed(known.and(owed)), Move::Spared(known.and(!owed))]);
            }
        }
        for &(place, slot) in self.omittable.iter().filter(|(place, _)| view.knows(*place)) {
            let word = Word::of(place);
            share.push(if access.omits(player, slot, About::Live(place)) {
                Move::Spared(word)
            } else {
                Move::Owed(word)
            });
        }
        let from = &self.owned[self.owned.partition_point(|&(owner, _)| owner < player)..];
        let owned = from.iter().take_while(|&&(owner, _)| owner == player).filter(|(_, place)| view.knows(*place));
        share.extend(owned.map(|&(_, place)| Move::Owed(Word::of(place))));
    }
}
