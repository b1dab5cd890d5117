//! The one answer to "may this player know that?"

use cityrp_wire::frame::Place;

use super::facts::Interest;
use super::rules::Rule;
use crate::places::Word;
use crate::server::host::{About, Host, Query};
use crate::server::state::State;
use crate::{Entity, Player};

/// Something at the edge of a player's view, or beyond it, is so many times less urgent than what is next to it.
const EDGE_DISCOUNT: f32 = 8.0;

/// Interest together with the host, for as long as that is lent.
pub(in crate::server) struct Access<'a> {
    interest: &'a Interest,
    state: &'a State,
    host: &'a mut dyn Host,
}

impl<'a> Access<'a> {
    pub(in crate::server) fn new(interest: &'a Interest, state: &'a State, host: &'a mut dyn Host) -> Self {
        Self { interest, state, host }
    }

    #[inline(always)]
    pub(in crate::server) fn interest(&self) -> &'a Interest {
        self.interest
    }

    #[inline(always)]
    pub(in crate::server) fn state(&self) -> &'a State {
        self.state
    }

    /// Whether a player may know a value on an entity that exists for it. Range and omission only save bandwidth, and
    /// are no part of this.
    #[inline(always)]
    pub(in crate::server) fn may_know(&mut self, player: Player, slot: u16, about: About<'_>) -> bool {
        let world = self.state.world();
        match (self.interest.rule(slot), about) {
            (Rule::Public(_) | Rule::Omit, _) => true,
            (Rule::Filter, _) => self.host.may_see(&Query::new(world, player, world.var(slot), about)),
            (Rule::Group(group), _) => self.interest.is_in_group(group, player),
            (Rule::Owner, _) => self.owner(about) == Some(player),
            (Rule::Nobody, _) => false,
        }
    }

    /// Of some live places that have a value, those where a player may know it.
    pub(in crate::server) fn known_among(&mut self, player: Player, slot: u16, word: Word) -> u64 {
        let (world, mut known) = (self.state.world(), 0);
        match self.interest.rule(slot) {
            // It is the same for them all.
            Rule::Group(group) if self.interest.is_in_group(group, player) => known = word.bits,
            Rule::Group(_) => {}
            Rule::Filter => {
                let mut query = Query::new(world, player, world.var(slot), About::Live(Place::GLOBALS));
                for place in word.places() {
                    query.move_to(place);
                    known |= u64::from(self.host.may_see(&query)) << (place.0 % 64);
                }
            }
            _ => {
                let places = word.places().filter(|&place| self.may_know(player, slot, About::Live(place)));
                places.for_each(|place| known |= Word::of(place).bits);
            }
        }
        known
    }

    /// Whether the host spares a player a change that it may know.
    pub(in crate::server) fn omits(&mut self, player: Player, slot: u16, about: About<'_>) -> bool {
        let (world, var) = (self.state.world(), self.state.world().var(slot));
        // The owner of a claim is never spared its outcome, or it would fall back to an old value once that is settled.
        self.interest.rule(slot) == Rule::Omit
            && !(var.is_client_owned() && self.owner(about) == Some(player))
            && self.host.omits(&Query::new(world, player, var, about))
    }

    /// How fast the changes of an entity become urgent for a player. `slot` has the highest priority among them.
    pub(in crate::server) fn priority(&mut self, player: Player, place: Place, slot: Option<u16>) -> f32 {
        let world = self.state.world();
        let of_var = slot.map_or(1.0, |slot| {
            world.var(slot).priority()
                * self.host.priority(&Query::new(world, player, world.var(slot), About::Live(place)))
        });
        let remoteness = self.interest.squared_distance(player, place).map_or(0.0, |radii| radii.min(1.0) as f32);
        of_var / (1.0 + (EDGE_DISCOUNT - 1.0) * remoteness)
    }

    /// Whether a player may know of an entity, which may have gone since the last flush.
    pub(in crate::server) fn may_know_of(&self, player: Player, entity: Entity) -> bool {
        match self.state.changes().events.grave(entity) {
            // A newcomer may even have its slot.
            Some(grave) => {
                player.entity().is_older_than(grave.later_generation) && grave.viewers.contains(player.place())
            }
            None => self.state.world().contains(entity) && self.interest.exists_for(player, entity.place()),
        }
    }

    fn owner(&self, about: About<'_>) -> Option<Player> {
        let subject = about.subject(self.state.world())?;
        match self.state.changes().events.grave(subject) {
            Some(grave) => grave.owner,
            None => self.state.owner(subject.place()),
        }
    }
}
