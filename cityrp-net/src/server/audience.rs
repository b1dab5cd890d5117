//! Who may see what: the host's answers, groups, range and invalidation.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Deref;

use bitvec::vec::BitVec;
use cityrp_wire::BitStr;
use cityrp_wire::frame::Place;

use super::connection::Connection;
use super::view::{MISSED, UNHEARD, UNSEEN};
use crate::{Audience, Entity, LifecycleError, Player, Server, Value, Var, VarError, VarKey, World};

/// The game's answers, lent to [`Server::flush`]. Keep them cheap and free of side effects.
///
/// `()` gives the default answers, and a closure `|query: &Query| bool` answers [`may_see`](Self::may_see).
pub trait Host {
    /// Whether the player may have this value of a `filter` var. By default nobody may.
    ///
    /// This is the one authority, for live changes, joins and resyncs alike. It is asked again only when the value
    /// changes, so call [`Server::invalidate`] when anything else changes the answer.
    fn may_see(&mut self, _query: &Query<'_>) -> bool {
        false
    }

    /// Whether to spare the player this change of an `omit` var. By default nobody is spared.
    fn omits(&mut self, _query: &Query<'_>) -> bool {
        false
    }

    /// Decides a claim that has passed its var's codec and validator. By default it is accepted.
    fn judge(&mut self, _claim: &Query<'_>) -> Verdict {
        Verdict::Accept
    }
}

impl Host for () {}

impl<F: FnMut(&Query<'_>) -> bool> Host for F {
    fn may_see(&mut self, query: &Query<'_>) -> bool {
        self(query)
    }
}

/// What becomes of a claim.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// It is set.
    Accept,
    /// This is set instead.
    Rewrite(Value),
    /// Nothing is set, and the client is told this reason.
    Refuse(String),
}

/// A question to the [`Host`] about one player and one value. It derefs to the [`World`], for reading other vars.
#[derive(Debug)]
pub struct Query<'a> {
    pub(super) world: &'a World,
    pub(super) player: Player,
    pub(super) entity: Option<Entity>,
    pub(super) var: &'a Var,
    pub(super) value: Option<BitStr<'a>>,
}

impl Query<'_> {
    /// The player who would get the value, or who claims it.
    pub fn viewer(&self) -> Player {
        self.player
    }

    /// The entity that the var is on, or `None` for a global.
    pub fn subject(&self) -> Option<Entity> {
        self.entity
    }

    /// The entity that the var is on, if that is a player.
    pub fn subject_player(&self) -> Option<Player> {
        self.entity.filter(|entity| self.var.layout().is_player(entity.index)).map(Player)
    }

    /// The var.
    pub fn var(&self) -> &Var {
        self.var
    }

    /// Whether this is about the var of `key`.
    pub fn is(&self, key: impl VarKey) -> bool {
        key.name_hash() == self.var.name_hash()
    }

    /// The value, if this is about the var of `key` and it is not nil. For a dynamic one, pass [`var`](Self::var).
    pub fn value<K: VarKey>(&self, key: K) -> Option<K::Value> {
        self.is(key).then(|| self.world.decode(key, self.var, self.value).ok())??
    }
}

impl Deref for Query<'_> {
    type Target = World;

    fn deref(&self) -> &World {
        self.world
    }
}

/// The members of each group, by player index.
#[derive(Debug, Default)]
pub(super) struct Groups(BTreeMap<String, BitVec>);

impl Groups {
    pub(super) fn contains(&self, group: &str, player: Player) -> bool {
        self.0.get(group).and_then(|members| members.get(player.index() as usize)).is_some_and(|member| *member)
    }

    pub(super) fn remove_everywhere(&mut self, index: u32) {
        self.0.values_mut().for_each(|members| members.set(index as usize, false));
    }
}

impl Server {
    /// Says whether a player can see an entity, for `pvs` vars. Each can at first.
    ///
    /// When an entity comes into view, the player gets what it missed.
    pub fn set_visible(
        &mut self,
        player: Player,
        entity: impl Into<Entity>,
        visible: bool,
    ) -> Result<(), LifecycleError> {
        self.set_in_range(player, entity.into(), UNSEEN, visible)
    }

    /// As [`set_visible`](Self::set_visible), for hearing and `pas` vars.
    pub fn set_audible(
        &mut self,
        player: Player,
        entity: impl Into<Entity>,
        audible: bool,
    ) -> Result<(), LifecycleError> {
        self.set_in_range(player, entity.into(), UNHEARD, audible)
    }

    fn set_in_range(
        &mut self,
        player: Player,
        entity: Entity,
        sense: u8,
        in_range: bool,
    ) -> Result<(), LifecycleError> {
        if !self.contains(entity) {
            return Err(LifecycleError::StaleHandle);
        }
        let (view, place) = (&mut self.connections.get_mut(player)?.view, entity.place());
        if in_range && view.flags(place) & (sense | MISSED) == sense | MISSED {
            view.set_flags(place, MISSED, false);
            view.mark_stale(place);
        }
        view.set_flags(place, sense, !in_range);
        Ok(())
    }

    /// Puts a player into a group or takes it out. The group's vars are delivered or revoked with no more ado.
    pub fn set_member(&mut self, group: &str, player: Player, is_member: bool) -> Result<(), LifecycleError> {
        let world = &self.ledger.world;
        let of_group = |var: &&Var| matches!(var.audience(), Audience::Group(name) if name == group);
        let vars: Vec<&Var> = world.schema.vars().iter().filter(of_group).collect();
        let link = self.connections.get_mut(player)?;
        if vars.is_empty() {
            return Err(LifecycleError::UnknownGroup(group.into()));
        }
        let nobody = || BitVec::repeat(false, world.schema.layout().max_players() as usize + 1);
        if self.groups.0.entry(group.into()).or_insert_with(nobody).replace(player.index() as usize, is_member)
            != is_member
        {
            for (place, _) in world.store.rows() {
                vars.iter().for_each(|var| mark(link, world, place, var));
            }
        }
        Ok(())
    }

    /// Whether a player is in a group.
    pub fn is_member(&self, group: &str, player: Player) -> bool {
        self.contains(player) && self.groups.contains(group, player)
    }

    /// Decides again who gets a var, at the next flush: those who now may get it, and those who no longer may lose it.
    ///
    /// `None` stands for every player, or for every entity, which scans the world. A global ignores `entity`.
    pub fn invalidate(
        &mut self,
        player: Option<Player>,
        entity: Option<Entity>,
        key: impl VarKey,
    ) -> Result<(), VarError> {
        let world = &self.ledger.world;
        let var = world.find(key)?;
        if [player.map(Player::entity), entity].into_iter().flatten().any(|handle| !world.contains(handle)) {
            return Err(VarError::new(var.name(), crate::VarErrorKind::StaleHandle, "the entity or player is gone"));
        }
        let places: Vec<Place> = match entity {
            _ if var.scope() == crate::Scope::Global => [Place::GLOBALS].into(),
            Some(entity) => [entity.place()].into(),
            None => world.store.rows().map(|(place, _)| place).collect(),
        };
        for link in self.connections.iter_mut().filter(|link| player.is_none_or(|player| player == link.player)) {
            places.iter().for_each(|&place| mark(link, world, place, var));
        }
        Ok(())
    }
}

fn mark(link: &mut Connection, world: &World, place: Place, var: &Var) {
    let Some(id) = var.id().filter(|_| !var.is_no_sync() && var.scope().admits(place, var.layout())) else { return };
    // A cell that was cleared since the last flush counts: if it is set back, no change will reach anyone.
    let has_cell = || world.store.row(place).is_some_and(|row| row.find(id).is_ok());
    // An unset var that is not secret may have been cleared while this client was spared the change.
    if link.view.knows(place) && (!var.audience().is_secret() || has_cell()) {
        link.view.marks.insert((place, id));
    }
}
