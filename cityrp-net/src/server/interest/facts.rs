//! What the game has said about who gets what, and the answers that need no host.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use super::doubts::Doubts;
use super::grid::{Grid, Viewpoint};
use super::groups::Groups;
use super::rules::{HEARING, Rule, Rules, SIGHT, Senses};
use super::viewer::Viewer;
use crate::places::{PlaceSet, Word};
use crate::server::state::{ChangeSet, State};
use crate::world::Remap;
use crate::{Entity, LifecycleError, Player, Scope, Var, World};

#[derive(Debug, Default)]
pub(in crate::server) struct Interest {
    rules: Rules,
    groups: Groups,
    grid: Grid,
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
    pub(in crate::server) fn new(world: &World) -> Self {
        let mut interest = Self::default();
        interest.rules = Rules::new(world.schema(), &mut interest.groups);
        interest.public.insert(Place::GLOBALS);
        interest
    }

    pub(in crate::server) fn add(&mut self, entity: Entity, is_player: bool) {
        if self.unforgotten.contains(entity.place()) {
            self.forget_departed();
        }
        if is_player && self.viewers.len() <= entity.index() as usize {
            self.viewers.resize_with(entity.index() as usize + 1, Viewer::default);
        }
        if is_player {
            self.viewers[entity.index() as usize].own_player(entity.place());
        }
        self.public.insert(entity.place());
        self.shifted.insert(entity.place());
    }

    pub(in crate::server) fn remove(&mut self, entity: Entity, player: Option<Player>) {
        self.public.remove(entity.place());
        self.grid.remove(entity.place());
        self.unforgotten.insert(entity.place());
        self.shifted.insert(entity.place());
        if let Some(player) = player {
            self.viewers[player.index() as usize] = Viewer::default();
            self.groups.remove_everywhere(player);
            self.grid.remove_viewer(player.index());
        }
    }

    pub(in crate::server) fn set_in_range(&mut self, player: Player, entity: Entity, sense: Senses, is_in_range: bool) {
        if self.viewers[player.index() as usize].set_in_range(entity.place(), sense, is_in_range) {
            self.stirred.insert(player.place());
        }
    }

    pub(in crate::server) fn set_member(
        &mut self,
        name: &str,
        player: Player,
        is_member: bool,
    ) -> Result<(), LifecycleError> {
        let group = self.group(name)?;
        if self.groups.set_member(group, player, is_member) {
            self.rules.slots_with(Rule::Group(group)).for_each(|slot| self.doubts.add(Some(player), None, slot));
            self.viewers[player.index() as usize].set_group(group, is_member, self.groups.shown(group));
            self.stirred.insert(player.place());
        }
        Ok(())
    }

    pub(in crate::server) fn set_hidden(&mut self, entity: Entity, is_hidden: bool) {
        if self.public.set(entity.place(), !is_hidden) {
            self.shifted.insert(entity.place());
        }
    }

    pub(in crate::server) fn set_shown(&mut self, player: Player, entity: Entity, is_shown: bool) {
        self.stir(player).set_shown(entity.place(), is_shown);
    }

    pub(in crate::server) fn set_shown_to_group(
        &mut self,
        name: &str,
        entity: Entity,
        is_shown: bool,
    ) -> Result<(), LifecycleError> {
        if self.groups.set_shown(self.group(name)?, entity.place(), is_shown) {
            self.shifted.insert(entity.place());
        }
        Ok(())
    }

    pub(in crate::server) fn set_position(
        &mut self,
        entity: Entity,
        position: Option<[f32; 2]>,
    ) -> Result<(), LifecycleError> {
        self.grid.set_position(entity.place(), position)
    }

    pub(in crate::server) fn set_viewpoint(
        &mut self,
        player: Player,
        viewpoint: Option<Viewpoint>,
    ) -> Result<(), LifecycleError> {
        self.grid.set_viewpoint(player.index(), viewpoint)
    }

    /// Follows a change of owner, for one of the two players.
    pub(in crate::server) fn set_owned(&mut self, player: Player, entity: Entity, is_owned: bool) {
        self.stir(player).set_owned(entity.place(), is_owned);
        self.rules.slots_with(Rule::Owner).for_each(|slot| self.doubts.add(Some(player), Some(entity.place()), slot));
    }

    fn group(&self, name: &str) -> Result<usize, LifecycleError> {
        let group = self.groups.find(name).filter(|&group| self.rules.has_group(group));
        group.ok_or_else(|| LifecycleError::UnknownGroup(name.into()))
    }

    fn stir(&mut self, player: Player) -> &mut Viewer {
        self.stirred.insert(player.place());
        &mut self.viewers[player.index() as usize]
    }

    pub(in crate::server) fn is_member(&self, name: &str, player: Player) -> bool {
        self.groups.find(name).is_some_and(|group| self.groups.has_member(group, player))
    }

    /// `None` is every viewer, or every entity.
    pub(in crate::server) fn invalidate(&mut self, viewer: Option<Player>, place: Option<Place>, var: &Var) {
        if let Some(id) = var.id() {
            self.doubts.add(viewer, place.filter(|_| var.scope() != Scope::Global), id);
        }
    }

    pub(in crate::server) fn reload(&mut self, remap: &Remap, world: &World) {
        self.rules = Rules::new(world.schema(), &mut self.groups);
        self.doubts.remap(remap);
        for (old, filter) in remap.pairs().filter_map(|(old, new)| Some((old, new?))) {
            if old.reads() != filter.reads() || filter.reads().iter().any(|name| remap.alters(name, world.schema())) {
                self.invalidate(None, None, filter);
            }
        }
        self.secrets.clear();
        for (place, row) in world.store().rows() {
            for slot in row.slots().filter(|&slot| self.rules.of(slot).is_secret()) {
                self.secrets.entry(slot).or_default().insert(place);
            }
        }
    }

    /// Only the players are left.
    pub(in crate::server) fn change_world(&mut self, world: &World) {
        self.groups.empty_all();
        self.viewers.fill_with(Viewer::default);
        for player in world.players() {
            self.stir(player).set_owned(player.place(), true);
        }
        // A hidden player stays hidden.
        self.public =
            world.store().rows().map(|(place, _)| place).filter(|&place| self.public.contains(place)).collect();
        (self.grid, self.unforgotten, self.shifted, self.doubts, self.secrets) = Default::default();
    }

    fn forget_departed(&mut self) {
        for word in self.unforgotten.words() {
            self.viewers.iter_mut().for_each(|viewer| viewer.forget(word));
            self.groups.forget(word);
        }
        self.unforgotten.clear();
    }
}

/// Its part in a flush.
impl Interest {
    /// Whether a flush has something to do for it.
    #[inline(always)]
    pub(in crate::server) fn has_news(&self) -> bool {
        !(self.doubts.is_empty() && self.stirred.is_empty() && self.shifted.is_empty()) || self.grid.has_news()
    }

    pub(in crate::server) fn has_doubts(&self) -> bool {
        !self.doubts.is_empty()
    }

    /// Brings existence up to date. It can be called again before the flush.
    pub(in crate::server) fn update_existence(&mut self) {
        self.forget_departed();
        self.shifted_words.clear();
        self.shifted_words.extend(self.shifted.words());
    }

    /// Only a flush does this, as what is near depends on what was at the last.
    pub(in crate::server) fn update_grid(&mut self) {
        if self.grid.has_news() {
            self.grid.update(&mut self.viewers, |index| self.stirred.insert(Place::entity(index)));
        }
    }

    /// Notes where secrets are, and doubts the filters that read what has changed.
    pub(in crate::server) fn update_secrets(&mut self, changes: ChangeSet<'_>) {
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

    pub(in crate::server) fn end_tick(&mut self) {
        for index in self.stirred.iter().filter_map(Place::index) {
            self.viewers[index as usize].end_tick();
        }
        self.stirred.clear();
        self.shifted.clear();
        self.doubts.clear();
    }

    #[inline(always)]
    pub(in crate::server) fn rule(&self, slot: u16) -> Rule {
        self.rules.of(slot)
    }

    #[inline(always)]
    pub(in crate::server) fn viewer(&self, player: Player) -> &Viewer {
        &self.viewers[player.index() as usize]
    }

    /// The places that may have come to exist, or ceased to, for a player since the last flush.
    #[inline(always)]
    pub(in crate::server) fn shifted(&self, player: Player) -> impl Iterator<Item = Word> {
        // Those that have changed hands come once, and in order.
        let own = self.viewer(player).shifted().iter().map(|word| word.and(!self.shifted.bits(word.at)));
        self.shifted_words.iter().copied().chain(own)
    }

    /// The vars that a player may have gained or lost since the last flush, each with where. `None` is anywhere.
    #[inline(always)]
    pub(in crate::server) fn doubts(&self, player: Player) -> Option<impl Iterator<Item = (u16, Option<&PlaceSet>)>> {
        (!self.doubts.is_empty()).then(|| self.doubts.of(player))
    }

    /// The places where a secret var may have a value.
    pub(in crate::server) fn secret_places(&self, slot: u16) -> Option<&PlaceSet> {
        self.secrets.get(&slot)
    }
}

/// Its answers.
impl Interest {
    /// Whether everyone who has an entity may know this var of it, just as it is.
    #[inline(always)]
    pub(in crate::server) fn is_same_for_all(&self, slot: u16) -> bool {
        self.rules.is_same_for_all(slot)
    }

    /// Of the places in one word, those that exist for a player.
    #[inline(always)]
    pub(in crate::server) fn existing(&self, player: Player, at: u32) -> u64 {
        let viewer = self.viewer(player);
        viewer.granted(at) | self.common(viewer, at)
    }

    #[inline(always)]
    pub(super) fn is_in_group(&self, group: usize, player: Player) -> bool {
        self.groups.has_member(group, player)
    }

    #[inline(always)]
    fn common(&self, viewer: &Viewer, at: u32) -> u64 {
        viewer.groups().iter().fold(self.public.bits(at), |bits, &group| bits | self.groups.shown(group).bits(at))
    }

    #[inline(always)]
    pub(in crate::server) fn is_public(&self, place: Place) -> bool {
        self.public.contains(place)
    }

    /// Of the places in one word, those that exist for everyone.
    #[inline(always)]
    pub(in crate::server) fn public(&self, at: u32) -> u64 {
        self.public.bits(at)
    }

    #[inline(always)]
    pub(in crate::server) fn exists_for(&self, player: Player, place: Place) -> bool {
        let Word { at, bits } = Word::of(place);
        self.existing(player, at) & bits != 0
    }

    /// The players for whom the entity at `place` would exist after a flush now.
    pub(in crate::server) fn viewers_of(&self, place: Place, world: &World) -> PlaceSet {
        let players = (1..self.viewers.len() as u32).filter_map(|index| world.player(index));
        let Word { at, bits } = Word::of(place);
        let exists_for = |&player: &Player| {
            let viewer = self.viewer(player);
            (viewer.granted_wherever(at) | self.common(viewer, at)) & bits != 0
                || self.grid.is_near(player.index(), place, viewer.near().contains(place))
        };
        players.filter(exists_for).map(Player::place).collect()
    }

    /// Settles now what is forgotten when an entity goes: who is in range of an event, and who owns its entity.
    ///
    /// `None` is whoever the var's audience allows at the flush.
    pub(in crate::server) fn narrow(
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

    /// The square of how far a place is from where a player looks, in radii, if both are on the grid.
    pub(super) fn squared_distance(&self, player: Player, place: Place) -> Option<f64> {
        self.grid.squared_distance(player.index(), place)
    }
}
