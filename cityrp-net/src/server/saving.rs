//! The server's half of saving: which targets are bound, which of their vars may be set, and what has been set.
//!
//! A binding is known here only by a token that `cityrp-store` chose.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use cityrp_wire::frame::Place;
use cityrp_wire::{BitStr, Bits};

use super::ledger::Ledger;
use crate::marker::Unchecked;
use crate::world::Remap;
use crate::{Descriptor, Entity, LifecycleError, Schema, Server, Target, Value, Var, VarError, VarErrorKind};

#[derive(Debug, Default)]
pub(super) struct Bindings {
    store: Option<u64>,
    /// A player that is missing here has yet to be bound. Any other target that is missing is not saved.
    links: BTreeMap<Place, Option<Link>>,
    /// By token and name, so that it outlives a despawn, a reload and a change of world.
    sets: BTreeMap<(u64, u64), (Var, Option<Bits>)>,
    released: Vec<u64>,
    /// Tokens whose record must be read. A read that began earlier will not do.
    wanted: BTreeSet<u64>,
}

#[derive(Debug)]
struct Link {
    token: u64,
    awaits_all: bool,
    /// Single vars that await a read, by name, each with whether its live value stands if the record has none.
    awaits: BTreeMap<u64, bool>,
}

impl Link {
    fn is_awaiting(&self, var: &Var) -> bool {
        self.awaits_all || self.awaits.contains_key(&var.name_hash())
    }
}

impl Bindings {
    /// Whether a saved var may be set to `value`. Returns the token to log it under, if it is bound.
    pub(super) fn check(&self, place: Place, var: &Var, value: Option<BitStr<'_>>) -> Result<Option<u64>, VarError> {
        if value.is_some_and(|bits| holds_reference(var, bits)) {
            let cause = "an entity or player cannot be saved: save an id of your own";
            return Err(VarError::new(var.name(), VarErrorKind::Unsavable, cause));
        }
        let refuse = |cause| Err(VarError::new(var.name(), VarErrorKind::NotLoaded, cause));
        match self.links.get(&place) {
            Some(Some(link)) if link.is_awaiting(var) => refuse("it is saved, and its record has not loaded"),
            Some(Some(link)) => Ok(Some(link.token)),
            None if self.store.is_some() && place.is_player(var.layout()) => {
                refuse("it is saved, and the player is not bound to a record yet")
            }
            _ => Ok(None),
        }
    }

    /// Logs a set when it is asked for, not when a debounce lets it through, so that related sets are saved together.
    #[inline(never)]
    pub(super) fn admit(
        &mut self,
        ledger: &Ledger,
        place: Place,
        var: &Var,
        value: Option<BitStr<'_>>,
    ) -> Result<(), VarError> {
        if let Some(token) = self.check(place, var, value)?
            && latest(ledger, place, var) != value
        {
            self.sets.insert((token, var.name_hash()), (var.clone(), value.map(Bits::from)));
        }
        Ok(())
    }

    /// Returns whether the place was bound.
    pub(super) fn release(&mut self, place: Place) -> bool {
        let Some(Some(Link { token, .. })) = self.links.remove(&place) else { return false };
        self.wanted.remove(&token);
        self.released.push(token);
        true
    }

    /// A new world has no values, so the records of those who stay are read again.
    pub(super) fn change_world(&mut self, schema: &Schema) {
        let goes = |place: &Place| *place != Place::GLOBALS && !place.is_player(schema.layout());
        let gone: Vec<Place> = self.links.keys().copied().filter(goes).collect();
        gone.into_iter().for_each(|place| _ = self.release(place));
        for link in self.links.values_mut().flatten() {
            link.awaits_all = true;
            self.wanted.insert(link.token);
        }
    }

    /// A var that is newly saved, or has another codec or scope, may have a value in the record that is not here.
    pub(super) fn remap(&mut self, remap: &Remap, schema: &Schema) {
        let saved_before: BTreeMap<u64, &Var> =
            remap.pairs().filter(|(old, _)| old.is_persistent()).map(|(old, _)| (old.name_hash(), old)).collect();
        for var in schema.vars().iter().filter(|var| var.is_persistent()) {
            match saved_before.get(&var.name_hash()) {
                Some(old) if old.codec() == var.codec() && old.scope() == var.scope() => {}
                old => self.read_again(var, old.is_none()),
            }
        }
    }

    fn read_again(&mut self, var: &Var, live_value_stands: bool) {
        for (&place, link) in &mut self.links {
            if let Some(link) = link.as_mut().filter(|_| var.scope().admits(place, var.layout())) {
                *link.awaits.entry(var.name_hash()).or_insert(true) &= live_value_stands;
                self.wanted.insert(link.token);
            }
        }
    }
}

fn latest<'l>(ledger: &'l Ledger, place: Place, var: &Var) -> Option<BitStr<'l>> {
    match ledger.debouncer.pending(place, var.slot()) {
        Some(pending) => ledger.world.current(var, pending),
        None => ledger.world.store.row(place)?.get(var.slot()),
    }
}

/// Seal has refused the codecs that name a reference, which leaves those whose values carry a tag.
fn holds_reference(var: &Var, bits: BitStr<'_>) -> bool {
    fn holds(value: &Value) -> bool {
        match value {
            Value::Entity(_) | Value::Player(_) => true,
            Value::List(items) => items.iter().any(holds),
            Value::Table(table) => table.iter().any(|(key, item)| holds(key) || holds(item)),
            _ => false,
        }
    }
    var.codec().contains(&|codec| matches!(codec, Descriptor::Auto | Descriptor::Table))
        && var.decode(bits).is_some_and(|value| holds(&value))
}

fn place_of(target: Option<Entity>) -> Place {
    target.map_or(Place::GLOBALS, Entity::place)
}

/// What `cityrp-store` works through. A target of `None` is the globals.
#[derive(Debug)]
pub struct Saving<'s>(&'s mut Server);

impl Server {
    #[doc(hidden)]
    pub fn saving(&mut self) -> Saving<'_> {
        Saving(self)
    }

    /// The token of a target that `store` has bound, if it awaits nothing.
    #[doc(hidden)]
    pub fn loaded_token(&self, store: u64, target: impl Target<Unchecked>) -> Option<u64> {
        let link = self.bindings.links.get(&self.place(target.locator())?)?.as_ref()?;
        (self.bindings.store == Some(store) && !link.awaits_all && link.awaits.is_empty()).then_some(link.token)
    }
}

impl Saving<'_> {
    /// Forgets the bindings of any earlier store.
    pub fn attach(&mut self, store: u64) {
        self.0.bindings = Bindings { store: Some(store), ..Bindings::default() };
    }

    pub fn store(&self) -> Option<u64> {
        self.0.bindings.store
    }

    pub fn resolve(&self, target: impl Target<Unchecked>) -> Result<Option<Entity>, LifecycleError> {
        let place = self.0.place(target.locator()).ok_or(LifecycleError::StaleHandle)?;
        Ok(place.index().and_then(|index| self.0.entity(index)))
    }

    /// Whether the binding still holds.
    pub fn is_bound(&self, target: Option<Entity>, token: u64) -> bool {
        matches!(self.0.bindings.links.get(&place_of(target)), Some(Some(link)) if link.token == token)
    }

    /// Binds a live target, or with no token lets it go unsaved. The values of its last record leave with that.
    pub fn bind(&mut self, target: Option<Entity>, token: Option<u64>) {
        let place = place_of(target);
        if self.0.bindings.release(place) {
            self.saved_vars(place).iter().for_each(|var| self.put(place, var, None));
        }
        let link = token.map(|token| Link { token, awaits_all: true, awaits: BTreeMap::new() });
        self.0.bindings.links.insert(place, link);
        self.0.bindings.wanted.extend(token);
    }

    /// Has every bound record's value of a var read again.
    pub fn read_again(&mut self, name: &str) {
        if let Some(var) = self.0.ledger.world.schema.var(name).filter(|var| var.is_persistent()) {
            self.0.bindings.read_again(var, false);
        }
    }

    /// The tokens whose records are to be read.
    pub fn take_wanted(&mut self) -> BTreeSet<u64> {
        core::mem::take(&mut self.0.bindings.wanted)
    }

    pub fn is_wanted(&self, token: u64) -> bool {
        self.0.bindings.wanted.contains(&token)
    }

    /// The last set of each var, in the order of the tokens. `None` is a clear.
    pub fn take_sets(&mut self) -> impl Iterator<Item = (u64, Var, Option<Bits>)> + use<> {
        core::mem::take(&mut self.0.bindings.sets).into_iter().map(|((token, _), (var, value))| (token, var, value))
    }

    /// The tokens whose bindings have ended.
    pub fn take_released(&mut self) -> Vec<u64> {
        core::mem::take(&mut self.0.bindings.released)
    }

    /// Ends a load, and returns whether it was of the whole record.
    ///
    /// `saved` is asked about each var that awaits it. It gives `None` if the record lacks the var, and `Some(None)` if
    /// its value cannot be used. A new record starts with the live values.
    pub fn finish_load(
        &mut self,
        target: Option<Entity>,
        is_new: bool,
        mut saved: impl FnMut(&Var) -> Option<Option<Bits>>,
    ) -> bool {
        let place = place_of(target);
        let Some(Some(link)) = self.0.bindings.links.get_mut(&place) else { return false };
        let token = link.token;
        let link = core::mem::replace(link, Link { token, awaits_all: false, awaits: BTreeMap::new() });
        self.0.bindings.wanted.remove(&token);
        for var in self.saved_vars(place).into_iter().filter(|var| link.is_awaiting(var)) {
            let live_value_stands = if link.awaits_all { is_new } else { link.awaits[&var.name_hash()] };
            let live = latest(&self.0.ledger, place, &var).filter(|_| live_value_stands);
            match (saved(&var), live.filter(|&bits| !holds_reference(&var, bits)).map(Bits::from)) {
                (None, Some(live)) => drop(self.0.bindings.sets.insert((token, var.name_hash()), (var, Some(live)))),
                (value, _) => self.put(place, &var, value.flatten().as_ref().map(Bits::as_bit_str)),
            }
        }
        link.awaits_all
    }

    fn saved_vars(&self, place: Place) -> Vec<Var> {
        let is_saved_here = |var: &&Var| var.is_persistent() && var.scope().admits(place, var.layout());
        self.0.schema().vars().iter().filter(is_saved_here).cloned().collect()
    }

    fn put(&mut self, place: Place, var: &Var, value: Option<BitStr<'_>>) {
        self.0.ledger.debouncer.cancel(place, var.slot());
        self.0.ledger.apply(place, var.slot(), value);
    }
}
