//! Who may know what: groups, range, existence and the host's filters. Nothing else answers that.

mod doubts;
mod groups;
mod rules;
mod viewer;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use self::doubts::Doubts;
use self::groups::Groups;
use self::rules::Rules;
pub(super) use self::rules::{HEARING, Rule, SIGHT, Senses};
pub(super) use self::viewer::Viewer;
use super::host::{About, Host, Query};
use super::state::{ChangeSet, State};
use crate::places::{PlaceSet, Word};
use crate::world::Remap;
use crate::{Entity, LifecycleError, Player, Scope, Var, World};

#[derive(Debug, Default)]
pub(super) struct Interest {
    rules: Rules,
    groups: Groups,
    /// The globals, and the entities that exist for everyone.
    public: PlaceSet,
    /// By player index, up to the highest that has joined.
    viewers: Vec<Viewer>,
    /// Places that have lost their entity, which the viewers have yet to forget. They do that for many at once.
    unforgotten: PlaceSet,
    /// The players whose viewers have news for the next flush.
    stirred: PlaceSet,
    /// Places that may exist for others than at the last flush.
    shifted: PlaceSet,
    /// The same as a list, for this flush.
    shifted_words: Vec<Word>,
    doubts: Doubts,
    /// For each secret var, the places where it may have a value.
    secrets: BTreeMap<u16, PlaceSet>,
}

/// What the game says.
impl Interest {
    pub(super) fn new(world: &World) -> Self {
        let mut interest = Self::default();
        interest.rules = Rules::new(world.schema(), &mut interest.groups);
        interest.public.insert(Place::GLOBALS);
        interest
    }

    pub(super) fn add(&mut self, entity: Entity, is_player: bool) {
        if self.unforgotten.contains(entity.place()) {
            self.forget_departed();
        }
        if is_player && self.viewers.len() <= entity.index() as usize {
            self.viewers.resize_with(entity.index() as usize + 1, Viewer::default);
        }
        self.public.insert(entity.place());
        self.shifted.insert(entity.place());
    }

    pub(super) fn remove(&mut self, entity: Entity, player: Option<Player>) {
        self.public.remove(entity.place());
        self.unforgotten.insert(entity.place());
        self.shifted.insert(entity.place());
        if let Some(player) = player {
            self.viewers[player.index() as usize] = Viewer::default();
            self.groups.remove_everywhere(player);
        }
    }

    pub(super) fn set_in_range(&mut self, player: Player, entity: Entity, sense: Senses, is_in_range: bool) {
        if self.viewers[player.index() as usize].set_in_range(entity.place(), sense, is_in_range) {
            self.stirred.insert(player.place());
        }
    }

    pub(super) fn set_member(&mut self, name: &str, player: Player, is_member: bool) -> Result<(), LifecycleError> {
        let is_in_use = |&group: &usize| self.rules.slots_with(Rule::Group(group)).next().is_some();
        let group =
            self.groups.find(name).filter(is_in_use).ok_or_else(|| LifecycleError::UnknownGroup(name.into()))?;
        if self.groups.set_member(group, player, is_member) {
            self.rules.slots_with(Rule::Group(group)).for_each(|slot| self.doubts.add(Some(player), None, slot));
        }
        Ok(())
    }

    pub(super) fn is_member(&self, name: &str, player: Player) -> bool {
        self.groups.find(name).is_some_and(|group| self.groups.has_member(group, player))
    }

    /// `None` is every viewer, or every entity.
    pub(super) fn invalidate(&mut self, viewer: Option<Player>, place: Option<Place>, var: &Var) {
        if let Some(id) = var.id() {
            self.doubts.add(viewer, place.filter(|_| var.scope() != Scope::Global), id);
        }
    }

    pub(super) fn reload(&mut self, remap: &Remap, world: &World) {
        self.rules = Rules::new(world.schema(), &mut self.groups);
        self.doubts.remap(remap);
        self.secrets.clear();
        for (place, row) in world.store().rows() {
            for slot in row.slots().filter(|&slot| self.rules.of(slot).is_secret()) {
                self.secrets.entry(slot).or_default().insert(place);
            }
        }
    }

    /// Only the players are left.
    pub(super) fn change_world(&mut self, world: &World) {
        self.groups.empty_all();
        self.viewers.fill_with(Viewer::default);
        self.public = world.store().rows().map(|(place, _)| place).collect();
        (self.unforgotten, self.shifted, self.doubts, self.secrets) = Default::default();
    }

    fn forget_departed(&mut self) {
        for word in self.unforgotten.words() {
            self.viewers.iter_mut().for_each(|viewer| viewer.forget(word));
        }
        self.unforgotten.clear();
    }
}

/// Its part in a flush.
impl Interest {
    /// Whether a flush has something to do for it.
    #[inline(always)]
    pub(super) fn has_news(&self) -> bool {
        !(self.doubts.is_empty() && self.stirred.is_empty() && self.shifted.is_empty())
    }

    pub(super) fn has_doubts(&self) -> bool {
        !self.doubts.is_empty()
    }

    /// Brings existence up to date. It can be called again before the flush.
    pub(super) fn update_existence(&mut self) {
        self.forget_departed();
        self.shifted_words.clear();
        self.shifted_words.extend(self.shifted.words());
    }

    /// Notes where secrets are, and doubts the filters that read what has changed.
    pub(super) fn update_secrets(&mut self, changes: ChangeSet<'_>) {
        for word in changes.vacated.words() {
            self.secrets.values_mut().for_each(|places| places.subtract(word));
        }
        for cell in changes.cells.iter().filter(|cell| self.rules.of(cell.slot).is_secret()) {
            self.secrets.entry(cell.slot).or_default().set(cell.place, !cell.is_clear());
        }
        for cell in changes.cells.iter().take_while(|_| self.rules.has_readers()) {
            let viewer = cell.place.index().and_then(|index| changes.world.player(index));
            for &filter in self.rules.readers(cell.slot) {
                self.doubts.add(None, Some(cell.place).filter(|&place| place != Place::GLOBALS), filter);
                viewer.into_iter().for_each(|viewer| self.doubts.add(Some(viewer), None, filter));
            }
        }
    }

    pub(super) fn end_tick(&mut self) {
        for index in self.stirred.iter().filter_map(Place::index) {
            self.viewers[index as usize].end_tick();
        }
        self.stirred.clear();
        self.shifted.clear();
        self.doubts.clear();
    }

    #[inline(always)]
    pub(super) fn rule(&self, slot: u16) -> Rule {
        self.rules.of(slot)
    }

    #[inline(always)]
    pub(super) fn viewer(&self, player: Player) -> &Viewer {
        &self.viewers[player.index() as usize]
    }

    /// The places that may have come to exist, or ceased to, for a player since the last flush.
    #[inline(always)]
    pub(super) fn shifted(&self, _player: Player) -> impl Iterator<Item = Word> {
        self.shifted_words.iter().copied()
    }

    /// The vars that a player may have gained or lost since the last flush, each with where. `None` is anywhere.
    #[inline(always)]
    pub(super) fn doubts(&self, player: Player) -> Option<impl Iterator<Item = (u16, Option<&PlaceSet>)>> {
        (!self.doubts.is_empty()).then(|| self.doubts.of(player))
    }

    /// The places where a secret var may have a value.
    pub(super) fn secret_places(&self, slot: u16) -> Option<&PlaceSet> {
        self.secrets.get(&slot)
    }
}

/// Its answers.
impl Interest {
    /// Whether everyone who has an entity may know this var of it, just as it is.
    #[inline(always)]
    pub(super) fn is_same_for_all(&self, slot: u16) -> bool {
        self.rules.is_same_for_all(slot)
    }

    /// Of the places in one word, those that exist for a player.
    #[inline(always)]
    pub(super) fn existing(&self, _player: Player, at: u32) -> u64 {
        self.public.bits(at)
    }

    #[inline(always)]
    pub(super) fn exists_for(&self, player: Player, place: Place) -> bool {
        let Word { at, bits } = Word::of(place);
        self.existing(player, at) & bits != 0
    }

    /// The players for whom the entity at `place` exists.
    pub(super) fn viewers_of(&self, place: Place, world: &World) -> PlaceSet {
        let players = (1..self.viewers.len() as u32).filter_map(|index| world.player(index));
        players.filter(|&player| self.exists_for(player, place)).map(Player::place).collect()
    }

    /// Settles now what is forgotten when an entity goes: who is in range of an event, and who owns its entity.
    ///
    /// `None` is whoever the var's audience allows at the flush.
    pub(super) fn narrow(
        &self,
        state: &State,
        place: Place,
        slot: u16,
        named: Option<&mut dyn Iterator<Item = Player>>,
    ) -> Option<Vec<Player>> {
        let world = state.world();
        let admits = |&player: &Player| match self.rule(slot) {
            Rule::Public(senses) => world.contains(player) && self.viewer(player).lacking(place) & senses == 0,
            Rule::Owner => state.owner(place) == Some(player),
            _ => true,
        };
        match (named, self.rule(slot)) {
            (Some(named), _) => Some(named.filter(admits).collect()),
            (None, Rule::Owner) => Some(state.owner(place).into_iter().collect()),
            (None, Rule::Public(SIGHT | HEARING)) => {
                Some((1..self.viewers.len() as u32).filter_map(|index| world.player(index)).filter(admits).collect())
            }
            (None, _) => None,
        }
    }
}

/// Interest together with the host, for as long as that is lent.
pub(super) struct Access<'a> {
    interest: &'a Interest,
    state: &'a State,
    host: &'a mut dyn Host,
}

impl<'a> Access<'a> {
    pub(super) fn new(interest: &'a Interest, state: &'a State, host: &'a mut dyn Host) -> Self {
        Self { interest, state, host }
    }

    #[inline(always)]
    pub(super) fn interest(&self) -> &'a Interest {
        self.interest
    }

    #[inline(always)]
    pub(super) fn state(&self) -> &'a State {
        self.state
    }

    /// Whether a player may know a value on an entity that exists for it. Range and omission only save bandwidth, and
    /// are no part of this.
    #[inline(always)]
    pub(super) fn may_know(&mut self, player: Player, slot: u16, about: About<'_>) -> bool {
        let world = self.state.world();
        match (self.interest.rule(slot), about) {
            (Rule::Public(_) | Rule::Omit, _) => true,
            (Rule::Filter, _) => self.host.may_see(&Query::new(world, player, world.var(slot), about)),
            (Rule::Group(group), _) => self.interest.groups.has_member(group, player),
            (Rule::Owner, _) => self.owner(about) == Some(player),
            (Rule::Nobody, _) => false,
        }
    }

    /// Of some live places that have a value, those where a player may know it.
    pub(super) fn known_among(&mut self, player: Player, slot: u16, word: Word) -> u64 {
        let (world, mut known) = (self.state.world(), 0);
        match self.interest.rule(slot) {
            // It is the same for them all.
            Rule::Group(group) if self.interest.groups.has_member(group, player) => known = word.bits,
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
    pub(super) fn omits(&mut self, player: Player, slot: u16, about: About<'_>) -> bool {
        let (world, var) = (self.state.world(), self.state.world().var(slot));
        // The owner of a claim is never spared its outcome, or it would fall back to an old value once that is settled.
        self.interest.rule(slot) == Rule::Omit
            && !(var.is_client_owned() && self.owner(about) == Some(player))
            && self.host.omits(&Query::new(world, player, var, about))
    }

    /// Whether a player may know of an entity, which may have gone since the last flush.
    pub(super) fn may_know_of(&self, player: Player, entity: Entity) -> bool {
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
