//! The state that a server or a client holds, and reading it.

mod remap;
mod store;

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use cityrp_wire::frame::Place;
use cityrp_wire::{BitStr, BitWriter, Bits, EncodeError, limits, wrap_user_id};

pub(crate) use self::remap::Remap;
pub(crate) use self::store::{Row, Store, referent};
use crate::handle::Locator;
use crate::marker::{IsStored, Unchecked};
use crate::{Change, Entity, Player, Schema, Session, Target, Value, Var, VarError, VarErrorKind, VarKey};

pub(crate) type Writer = BitWriter<Vec<u8>>;

/// A value that is kept outside the store, where a removal cannot clear it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Payload {
    pub(crate) bits: Bits,
    /// For a reference, the generation that it meant when it was captured.
    pub(crate) referent: Option<u32>,
}

impl Payload {
    /// The bits and the referent. A default is never copied, or a cheap clear could cost a large one each time.
    pub(crate) fn or_default<'a>(payload: Option<&'a Self>, var: &'a Var) -> Option<(BitStr<'a>, Option<u32>)> {
        payload
            .map(|payload| (payload.bits.as_bit_str(), payload.referent))
            .or(var.default_bits().map(|bits| (bits, None)))
    }

    pub(crate) fn weight(payload: Option<&Self>) -> usize {
        payload.map_or(0, |payload| payload.bits.as_bit_str().len() / 8)
    }
}

/// Entities and their vars, as one side knows them. [`Server`](crate::Server) and [`Client`](crate::Client) deref to it.
///
/// A server reads what its clients read: values as their codec has rounded them.
#[derive(Debug)]
pub struct World {
    pub(crate) schema: Schema,
    pub(crate) store: Store,
    pub(crate) session: Session,
    /// A client's own player.
    pub(crate) own: Option<Player>,
    /// A client's claims and predictions, by slot. They cover the confirmed values of its own player.
    pub(crate) overlay: BTreeMap<u16, Option<Payload>>,
    /// Under the external lifecycle, who is in each player's slot as of the last message.
    pub(crate) streamed_users: Option<BTreeMap<Place, u32>>,
}

impl World {
    pub(crate) fn new(schema: Schema, session: Session, first_generation: u32) -> Self {
        let store = Store::new(first_generation);
        Self { schema, store, session, own: None, overlay: BTreeMap::new(), streamed_users: None }
    }

    /// The vars. On a client they are its own declarations until the manifest arrives, and then the server's too.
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
        let (place, var) = self.locate_for_reading(target.locator(), key)?;
        Ok(self.shown(place, var).is_some())
    }

    /// The vars that are set on a target, by id, with references as bare indexes. A stale handle has none.
    pub fn values(&self, target: impl Target<Unchecked>) -> impl Iterator<Item = (&Var, Value)> {
        let place = self.place(target.locator());
        let mut slots: Vec<u16> = place
            .and_then(|place| self.store.row(place))
            .into_iter()
            .flat_map(Row::values)
            .map(|(slot, _)| slot)
            .collect();
        if place.is_some() && self.is_own(place) {
            slots.extend(self.overlay.keys());
            slots.sort_unstable();
            slots.dedup();
        }
        slots
            .into_iter()
            .map(|slot| self.var(slot))
            .filter_map(move |var| Some((var, var.decode(self.shown(place, var)?)?)))
    }

    /// The entity at `index`, which may be a player.
    pub fn entity(&self, index: u32) -> Option<Entity> {
        self.store.generation(Place::entity(index)).map(|generation| Entity { index, generation })
    }

    /// The player at `index`.
    pub fn player(&self, index: u32) -> Option<Player> {
        self.entity(index).filter(|_| self.schema.layout().is_player(index)).map(Player)
    }

    /// Every entity, players included, by index.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.store.rows().filter_map(|(place, row)| row.entity(place))
    }

    /// Every player, by index.
    pub fn players(&self) -> impl Iterator<Item = Player> {
        (1..=self.schema.layout().max_players()).filter_map(|index| self.player(index))
    }

    /// Whether the entity still exists.
    pub fn contains(&self, entity: impl Into<Entity>) -> bool {
        self.store.is_live(entity.into())
    }

    /// A player's UserID, as the wire carries it. It tells apart the players that pass through one slot.
    pub fn user_id(&self, player: Player) -> Option<u32> {
        self.live_row(player.0).map(|row| wrap_user_id(row.user_id, self.schema.layout()))
    }

    /// The class that an entity was spawned with.
    pub fn class(&self, entity: Entity) -> Option<&str> {
        self.schema.classes().get(usize::from(self.live_row(entity)?.class.checked_sub(1)?)).map(String::as_str)
    }

    fn live_row(&self, entity: Entity) -> Option<&Row> {
        self.store.row(entity.place()).filter(|row| row.generation == entity.generation)
    }

    #[inline(always)]
    pub(crate) fn var(&self, slot: u16) -> &Var {
        &self.schema.vars()[usize::from(slot)]
    }

    #[inline(always)]
    pub(crate) fn place(&self, locator: Locator) -> Option<Place> {
        match locator {
            Locator::Globals => Some(Place::GLOBALS),
            Locator::Me => self.own.map(Player::place),
            Locator::Handle(entity) => self.store.is_live(entity).then(|| entity.place()),
        }
    }

    /// `None` is a client's own player before the manifest.
    #[inline(always)]
    pub(crate) fn is_own(&self, place: Option<Place>) -> bool {
        place == self.own.map(Player::place)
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

    #[inline(always)]
    fn locate_for_reading<K: VarKey>(&self, locator: Locator, key: K) -> Result<(Option<Place>, &Var), VarError> {
        let var = self.find(key)?;
        refuse_clash::<K>(var)?;
        if var.is_no_sync() {
            return Err(VarError::wrong_role(var, "an event or command has no value to read"));
        }
        if matches!(locator, Locator::Me) && self.own.is_none() && self.is_client() {
            return Ok((None, var));
        }
        self.locate(locator, key).map(|(place, var)| (Some(place), var))
    }

    fn is_client(&self) -> bool {
        self.store.next_generation.is_multiple_of(2)
    }

    #[inline(always)]
    pub(crate) fn read<K: VarKey>(&self, locator: Locator, key: K) -> Result<Option<K::Value>, VarError> {
        let (place, var) = self.locate_for_reading(locator, key)?;
        self.decode(key, var, self.shown(place, var).or(var.default_bits()))
    }

    #[inline(always)]
    pub(crate) fn decode<K: VarKey>(
        &self,
        key: K,
        var: &Var,
        bits: Option<BitStr<'_>>,
    ) -> Result<Option<K::Value>, VarError> {
        let Some(bits) = bits else { return Ok(None) };
        key.read(var, bits, |index| self.resolve(Place::entity(index)))
            .map_err(|error| VarError::unreadable(var, error))
    }

    /// The value that a var shows, defaults aside.
    #[inline(always)]
    pub(crate) fn shown(&self, place: Option<Place>, var: &Var) -> Option<BitStr<'_>> {
        if !self.overlay.is_empty()
            && self.is_own(place)
            && let Some(covering) = self.overlay.get(&var.slot())
        {
            return self.current(var, covering.as_ref());
        }
        self.store.row(place?)?.get(var.slot())
    }

    /// The generation of the entity that a reference to `place` means.
    fn resolve(&self, place: Place) -> Option<u32> {
        let (row, layout) = (self.store.row(place)?, self.schema.layout());
        // An engine's snapshot can put the next player in a slot while the messages still speak of the last.
        let out_of_step = |users: &BTreeMap<Place, u32>| users.get(&place) != Some(&wrap_user_id(row.user_id, layout));
        (!place.is_player(layout) || !self.streamed_users.as_ref().is_some_and(out_of_step)).then_some(row.generation)
    }

    pub(crate) fn capture(&self, var: &Var, bits: Option<BitStr<'_>>) -> Option<Payload> {
        bits.map(|bits| Payload {
            bits: bits.into(),
            referent: referent(var, bits).and_then(|place| self.resolve(place)),
        })
    }

    /// The payload's bits, unless they refer to an entity that has gone since.
    pub(crate) fn current<'p>(&self, var: &Var, payload: Option<&'p Payload>) -> Option<BitStr<'p>> {
        let Payload { bits, referent: generation } = payload?;
        let is_gone = referent(var, bits.as_bit_str())
            .is_some_and(|place| generation.is_none() || self.resolve(place) != *generation);
        (!is_gone).then(|| bits.as_bit_str())
    }

    /// Runs `mutate`, and returns the change in what the var reads as, if there is one.
    pub(crate) fn observe(
        &mut self,
        place: Option<Place>,
        slot: u16,
        mutate: impl FnOnce(&mut Self),
    ) -> Option<Change> {
        let reading = |world: &Self| world.capture(world.var(slot), world.shown(place, world.var(slot)));
        let old = reading(self);
        mutate(self);
        let (new, var) = (reading(self), self.var(slot));
        let entity = place.and_then(|place| self.store.row(place)?.entity(place));
        let differs = Payload::or_default(new.as_ref(), var) != Payload::or_default(old.as_ref(), var);
        differs.then(|| Change { var: var.clone(), entity, new, old, predicted: false })
    }

    /// Encodes a value into `scratch` and checks it. `None` is a clear.
    #[inline(always)]
    pub(crate) fn encode<'s, K: VarKey>(
        &self,
        key: K,
        var: &Var,
        value: Option<&K::Value>,
        scratch: &'s mut Writer,
    ) -> Result<(Option<BitStr<'s>>, bool), VarError> {
        scratch.clear();
        let Some(value) = value else { return Ok((None, false)) };
        let generation = key.write(var, value, scratch).map_err(|error| VarError::does_not_fit(var, error))?;
        let bits = scratch.as_bit_str();
        if bits.is_empty() || var.codec().is_nil_at(bits.reader(var.layout())) {
            return Ok((None, false));
        }
        if bits.len() > 8 * limits::VALUE_BYTES {
            return Err(VarError::does_not_fit(var, EncodeError::TooLarge));
        }
        if let Some(place) = referent(var, bits)
            && self.store.generation(place).is_none_or(|live| generation.is_some_and(|meant| meant != live))
        {
            let cause = format!("there is no such entity at index {}", place.0 - 1);
            return Err(VarError::new(var.name(), VarErrorKind::DeadReference, cause));
        }
        if !var.passes_validators(bits) {
            return Err(VarError::new(var.name(), VarErrorKind::Invalid, "the validator refused the value"));
        }
        Ok((Some(bits), scratch.has_truncated()))
    }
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
