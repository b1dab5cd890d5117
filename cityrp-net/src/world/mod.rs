//! The state that a server or a client holds, and reading it.

mod departed;
mod edit;
mod observe;
mod payload;
mod remap;
mod row;
mod store;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use cityrp_wire::frame::Place;
use cityrp_wire::{BitStr, wrap_user_id};

use self::departed::Departed;
pub(crate) use self::departed::Remains;
pub(crate) use self::observe::Snapshot;
pub(crate) use self::payload::{Payload, Writer, check_value, names_any};
pub(crate) use self::remap::Remap;
pub(crate) use self::row::{Cell, Row, heap_bytes};
pub(crate) use self::store::{Store, referent};
use crate::handle::Locator;
use crate::marker::{IsStored, OnEntity, Unchecked};
use crate::{Entity, NetVars, Player, Schema, Scope, Session, Target, Value, Var, VarError, VarErrorKind, VarKey};

/// Entities and their vars, as one side knows them. [`Server`](crate::Server) and [`Client`](crate::Client) deref to it.
///
/// A server reads what its clients read: values as their codec has rounded them.
///
/// An entity that has gone can still be read while its last events are handled: by a filter during the server's flush,
/// and on a client from `poll_event` until the next `receive` or `flush`.
#[derive(Debug)]
pub struct World {
    schema: Schema,
    store: Store,
    departed: Departed,
    session: Session,
    /// What the target `Me` stands for, if anything. While there is no such player, its vars lie among the globals.
    me: Option<Place>,
}

impl World {
    /// The vars. On a client they are its own declarations until the manifest arrives, and then the server's too.
    #[inline]
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Which load of which server this is. On a client it is the default until the manifest arrives.
    pub fn session(&self) -> Session {
        self.session
    }

    /// The value of a var, or its default. A reference to an entity that this side does not know is `None`.
    #[inline]
    pub fn get<K: VarKey<Role: IsStored>>(
        &self,
        target: impl Target<K::On>,
        key: K,
    ) -> Result<Option<K::Value>, VarError> {
        self.read(target.locator(), key)
    }

    /// As [`get`](Self::get), with `fallback` for no value and for any error.
    #[inline]
    pub fn get_or<K: VarKey<Role: IsStored>>(
        &self,
        target: impl Target<K::On>,
        key: K,
        fallback: K::Value,
    ) -> K::Value {
        self.get(target, key).ok().flatten().unwrap_or(fallback)
    }

    /// Whether a var has a value of its own, rather than its default.
    pub fn is_set<K: VarKey<Role: IsStored>>(&self, target: impl Target<K::On>, key: K) -> Result<bool, VarError> {
        let var = self.find_readable(key)?;
        Ok(self.row_for(target.locator(), var)?.get(var.slot()).is_some())
    }

    /// The vars that are set on a target, by id, with references as bare indexes. A stale handle has none.
    pub fn values(&self, target: impl Target<Unchecked>) -> impl Iterator<Item = (&Var, Value)> {
        self.encoded_values(target).filter_map(|(var, bits)| Some((var, var.decode(bits)?)))
    }

    /// As [`values`](Self::values), for a tool that prints them without building them.
    #[doc(hidden)]
    pub fn encoded_values(&self, target: impl Target<Unchecked>) -> impl Iterator<Item = (&Var, BitStr<'_>)> {
        let locator = target.locator();
        let values = self.readable_row(locator).into_iter().flat_map(|(_, row)| row.values());
        values
            .map(|(slot, bits)| (self.var(slot), bits))
            .filter(move |(var, _)| (var.scope() == Scope::Global) == matches!(locator, Locator::Globals))
    }

    /// The entity at `index`, which may be a player.
    pub fn entity(&self, index: u32) -> Option<Entity> {
        self.store.entity(Place::entity(index))
    }

    /// The player at `index`.
    pub fn player(&self, index: u32) -> Option<Player> {
        self.entity(index)?.as_player(self.schema.layout())
    }

    /// Every entity, players included, by index.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.store.rows().filter_map(|(place, row)| row.entity(place))
    }

    /// The entities of a class, by index. It takes no look at the others.
    pub fn entities_of_class<'w>(&'w self, class: &str) -> impl Iterator<Item = Entity> + use<'w> {
        let positions: Vec<usize> =
            (0..).zip(self.schema.classes()).filter(|(_, name)| *name == class).map(|(at, _)| at).collect();
        positions.into_iter().flat_map(|at| self.store.places_of_class(at)).filter_map(|place| self.store.entity(place))
    }

    /// The entities of a struct's [classes](NetVars::CLASSES), class by class.
    pub fn entities_of<T: NetVars<On = OnEntity>>(&self) -> impl Iterator<Item = Entity> + use<'_, T> {
        const { assert!(!T::CLASSES.is_empty(), "a struct's entities go by class: add `#[netvars(class = \"…\")]`") };
        T::CLASSES.iter().flat_map(|class| self.entities_of_class(class))
    }

    /// Every player, by index.
    pub fn players(&self) -> impl Iterator<Item = Player> {
        (1..=self.schema.layout().max_players()).filter_map(|index| self.player(index))
    }

    /// Whether the entity still exists.
    pub fn contains(&self, entity: impl Into<Entity>) -> bool {
        self.store.is_live(entity.into())
    }

    /// Whether the entity's vars can be read: it exists, or has gone and its last events are being handled.
    pub fn is_readable(&self, entity: impl Into<Entity>) -> bool {
        self.readable_row(Locator::Handle(entity.into())).is_some()
    }

    /// A player's UserID, as the wire carries it. It tells apart the players that pass through one slot.
    pub fn user_id(&self, player: Player) -> Option<u32> {
        let (_, row) = self.readable_row(Locator::Handle(player.0))?;
        Some(wrap_user_id(row.user_id(), self.schema.layout()))
    }

    /// The class that an entity was spawned with.
    pub fn class(&self, entity: Entity) -> Option<&str> {
        let (_, row) = self.readable_row(Locator::Handle(entity))?;
        self.schema.classes().get(usize::from(row.class().checked_sub(1)?)).map(String::as_str)
    }

    #[inline(always)]
    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    pub(crate) fn remains(&self, entity: Entity) -> Option<&Remains> {
        self.departed.get(entity)
    }

    #[inline(always)]
    pub(crate) fn var(&self, slot: u16) -> &Var {
        &self.schema.vars()[usize::from(slot)]
    }

    #[inline(always)]
    pub(crate) fn place(&self, locator: Locator) -> Option<Place> {
        match locator {
            Locator::Globals => Some(Place::GLOBALS),
            Locator::Me => self.me,
            Locator::Handle(entity) => self.store.is_live(entity).then(|| entity.place()),
        }
    }

    #[inline(always)]
    pub(crate) fn find<K: VarKey>(&self, key: K) -> Result<&Var, VarError> {
        key.find(&self.schema).ok_or_else(|| VarError::unknown(&key.label()))
    }

    /// The place and the var, if the var can be there.
    #[inline(always)]
    pub(crate) fn locate<K: VarKey>(&self, locator: Locator, key: K) -> Result<(Place, &Var), VarError> {
        let var = self.find(key)?;
        match self.place(locator) {
            Some(place) if var.scope().admits(place, self.schema.layout()) => Ok((place, var)),
            place => Err(misplaced(var, place)),
        }
    }

    /// Refuses a var that is only for other classes than that of what is at `place`.
    #[inline(always)]
    pub(crate) fn check_class(&self, place: Place, var: &Var) -> Result<(), VarError> {
        if var.classes().is_empty() { Ok(()) } else { self.check_listed_class(place, var) }
    }

    #[inline(never)]
    fn check_listed_class(&self, place: Place, var: &Var) -> Result<(), VarError> {
        match self.store.entity(place).and_then(|entity| self.class(entity)) {
            Some(class) if var.classes().iter().any(|allowed| allowed == class) => Ok(()),
            class => {
                let actual = class.map_or("an entity with no class".into(), |class| format!("a {class:?}"));
                let cause = format!("it is only for the classes {:?}, so it cannot be on {actual}", var.classes());
                Err(VarError::new(var.name(), VarErrorKind::WrongClass, cause))
            }
        }
    }

    #[inline(always)]
    fn find_readable<K: VarKey>(&self, key: K) -> Result<&Var, VarError> {
        let var = self.find(key)?;
        refuse_clash::<K>(var)?;
        if var.is_no_sync() {
            Err(VarError::wrong_role(var, "an event or command has no value to read"))
        } else {
            Ok(var)
        }
    }

    #[inline(always)]
    fn readable_row(&self, locator: Locator) -> Option<(Place, &Row)> {
        match (self.place(locator), locator) {
            (Some(place), _) => Some((place, self.store.row(place)?)),
            (None, Locator::Handle(entity)) => Some((entity.place(), self.departed.readable(entity)?.row())),
            (None, _) => None,
        }
    }

    #[inline(always)]
    fn row_for(&self, locator: Locator, var: &Var) -> Result<&Row, VarError> {
        match self.readable_row(locator) {
            Some((place, row)) if var.scope().admits(place, self.schema.layout()) => Ok(row),
            Some((Place::GLOBALS, row)) if matches!(locator, Locator::Me) => Ok(row),
            found => Err(misplaced(var, found.map(|(place, _)| place))),
        }
    }

    #[inline(always)]
    pub(crate) fn read<K: VarKey>(&self, locator: Locator, key: K) -> Result<Option<K::Value>, VarError> {
        let var = self.find_readable(key)?;
        let bits = self.row_for(locator, var)?.get(var.slot()).or(var.default_bits());
        decode(key, var, bits, |place| match locator {
            Locator::Handle(holder) if !self.store.is_live(holder) => {
                Some(self.departed.get(holder)?.referent(place)?.generation)
            }
            _ => self.resolve(place),
        })
    }

    /// Reads bits that are not in the store, or no longer.
    pub(crate) fn decode<K: VarKey>(
        &self,
        key: K,
        var: &Var,
        bits: Option<BitStr<'_>>,
    ) -> Result<Option<K::Value>, VarError> {
        decode(key, var, bits, |place| self.resolve(place))
    }

    pub(crate) fn resolves(&self, place: Place) -> bool {
        self.resolve(place).is_some()
    }

    /// The generation of the entity that a reference to `place` means.
    #[inline]
    fn resolve(&self, place: Place) -> Option<u32> {
        self.store.row(place).filter(|row| row.is_referable()).map(Row::generation)
    }
}

/// `resolve` gives the generation that a reference means.
#[inline(always)]
pub(crate) fn decode<K: VarKey>(
    key: K,
    var: &Var,
    bits: Option<BitStr<'_>>,
    resolve: impl Fn(Place) -> Option<u32>,
) -> Result<Option<K::Value>, VarError> {
    let Some(bits) = bits else { return Ok(None) };
    key.read(var, bits, |index| resolve(Place::entity(index))).map_err(|error| VarError::unreadable(var, error))
}

/// A dynamic key takes the server's word for the type, so it has nothing to clash with.
#[inline(always)]
pub(crate) fn refuse_clash<K: VarKey>(var: &Var) -> Result<(), VarError> {
    match var.clash() {
        Some(clash) if !K::IS_DYNAMIC => Err(VarError::new(var.name(), VarErrorKind::Clash, clash.to_string())),
        _ => Ok(()),
    }
}

#[cold]
fn misplaced(var: &Var, place: Option<Place>) -> VarError {
    let Some(place) = place else {
        return VarError::new(
            var.name(),
            VarErrorKind::StaleHandle,
            "the entity or player is gone, or the handle is another side's",
        );
    };
    let target = place.index().map_or("the globals".into(), |index| format!("entity {index}"));
    VarError::new(
        var.name(),
        VarErrorKind::WrongScope,
        format!("its scope is {}, so it cannot be on {target}", var.scope().name()),
    )
}
