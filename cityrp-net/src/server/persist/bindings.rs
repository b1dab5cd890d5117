//! Which targets are bound to records, which of their vars may be set, and what has been set.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use cityrp_wire::frame::Place;
use cityrp_wire::{BitStr, Bits};

use crate::server::state::State;
use crate::world::{Remap, names_any};
use crate::{Descriptor, Schema, Var, VarError, VarErrorKind};

#[derive(Debug, Default)]
pub(in crate::server) struct Bindings {
    store: Option<u64>,
    /// A player that is missing here has yet to be bound. Any other target that is missing is not saved.
    bound: BTreeMap<Place, Option<Binding>>,
    /// By token and name, so that it outlives a despawn, a reload and a change of world.
    sets: BTreeMap<(u64, u64), (Var, Option<Bits>)>,
    released: Vec<u64>,
    /// Tokens whose record must be read. A read that began earlier will not do.
    wanted: BTreeSet<u64>,
}

#[derive(Debug)]
pub(super) struct Binding {
    token: u64,
    awaits_all: bool,
    /// Single vars that await a read, by name, each with whether its live value stands if the record has none.
    awaits: BTreeMap<u64, bool>,
}

impl Binding {
    pub(super) fn token(&self) -> u64 {
        self.token
    }

    pub(super) fn awaits_all(&self) -> bool {
        self.awaits_all
    }

    pub(super) fn is_awaiting(&self, var: &Var) -> bool {
        self.awaits_all || self.awaits.contains_key(&var.name_hash())
    }

    /// Whether a var keeps its live value if the record has none.
    pub(super) fn keeps_live_value(&self, var: &Var, is_new_record: bool) -> bool {
        if self.awaits_all { is_new_record } else { self.awaits.get(&var.name_hash()) == Some(&true) }
    }
}

impl Bindings {
    /// Whether a saved var may be set to `value`. Returns the token to log it under, if it is bound.
    pub(in crate::server) fn check(
        &self,
        place: Place,
        var: &Var,
        value: Option<BitStr<'_>>,
    ) -> Result<Option<u64>, VarError> {
        if value.is_some_and(|bits| holds_reference(var, bits)) {
            let cause = "an entity or player cannot be saved: save an id of your own";
            return Err(VarError::new(var.name(), VarErrorKind::Unsavable, cause));
        }
        let refuse = |cause| Err(VarError::new(var.name(), VarErrorKind::NotLoaded, cause));
        match self.bound.get(&place) {
            Some(Some(binding)) if binding.is_awaiting(var) => refuse("it is saved, and its record has not loaded"),
            Some(Some(binding)) => Ok(Some(binding.token)),
            None if self.store.is_some() && place.is_player(var.layout()) => {
                refuse("it is saved, and the player is not bound to a record yet")
            }
            _ => Ok(None),
        }
    }

    /// Logs a set when it is asked for, not when a debounce lets it through, so that related sets are saved together.
    #[inline(never)]
    pub(in crate::server) fn admit(
        &mut self,
        state: &State,
        place: Place,
        var: &Var,
        value: Option<BitStr<'_>>,
    ) -> Result<(), VarError> {
        if let Some(token) = self.check(place, var, value)?
            && state.latest(place, var) != value
        {
            self.log(token, var, value.map(Bits::from));
        }
        Ok(())
    }

    /// Logs a value that has been edited in the store, after a [`check`](Self::check).
    pub(in crate::server) fn log_stored(&mut self, state: &State, place: Place, var: &Var) {
        if let Some(token) = self.token(place) {
            self.log(token, var, state.latest(place, var).map(Bits::from));
        }
    }

    /// Returns whether the place was bound.
    pub(in crate::server) fn release(&mut self, place: Place) -> bool {
        let Some(Some(Binding { token, .. })) = self.bound.remove(&place) else { return false };
        self.wanted.remove(&token);
        self.released.push(token);
        true
    }

    /// A new world has no values, so the records of those who stay are read again.
    pub(in crate::server) fn change_world(&mut self, schema: &Schema) {
        let goes = |place: &Place| *place != Place::GLOBALS && !place.is_player(schema.layout());
        let gone: Vec<Place> = self.bound.keys().copied().filter(goes).collect();
        gone.into_iter().for_each(|place| _ = self.release(place));
        for binding in self.bound.values_mut().flatten() {
            binding.awaits_all = true;
            self.wanted.insert(binding.token);
        }
    }

    /// A var that is newly saved, or has another codec or scope, may have a value in the record that is not here.
    pub(in crate::server) fn remap(&mut self, remap: &Remap, schema: &Schema) {
        let saved_before: BTreeMap<u64, &Var> =
            remap.pairs().filter(|(old, _)| old.is_persistent()).map(|(old, _)| (old.name_hash(), old)).collect();
        for var in schema.vars().iter().filter(|var| var.is_persistent()) {
            match saved_before.get(&var.name_hash()) {
                Some(old) if old.codec() == var.codec() && old.scope() == var.scope() => {}
                old => self.read_again(var, old.is_none()),
            }
        }
    }

    pub(super) fn read_again(&mut self, var: &Var, live_value_stands: bool) {
        for (&place, binding) in &mut self.bound {
            if let Some(binding) = binding.as_mut().filter(|_| var.scope().admits(place, var.layout())) {
                *binding.awaits.entry(var.name_hash()).or_insert(true) &= live_value_stands;
                self.wanted.insert(binding.token);
            }
        }
    }
}

/// What the seam does with them.
impl Bindings {
    pub(super) fn of_store(store: u64) -> Self {
        Self { store: Some(store), ..Self::default() }
    }

    pub(super) fn store(&self) -> Option<u64> {
        self.store
    }

    pub(super) fn token(&self, place: Place) -> Option<u64> {
        Some(self.bound.get(&place)?.as_ref()?.token)
    }

    /// The token of a place that `store` has bound, if it awaits nothing.
    pub(in crate::server) fn loaded_token(&self, store: u64, place: Place) -> Option<u64> {
        let binding = self.bound.get(&place)?.as_ref()?;
        (self.store == Some(store) && !binding.awaits_all && binding.awaits.is_empty()).then_some(binding.token)
    }

    pub(super) fn bind(&mut self, place: Place, token: Option<u64>) {
        self.bound.insert(place, token.map(|token| Binding { token, awaits_all: true, awaits: BTreeMap::new() }));
        self.wanted.extend(token);
    }

    /// Has a bound place await nothing more, and returns its binding as it was.
    pub(super) fn end_load(&mut self, place: Place) -> Option<Binding> {
        let binding = self.bound.get_mut(&place)?.as_mut()?;
        let token = binding.token;
        self.wanted.remove(&token);
        Some(core::mem::replace(binding, Binding { token, awaits_all: false, awaits: BTreeMap::new() }))
    }

    pub(super) fn log(&mut self, token: u64, var: &Var, value: Option<Bits>) {
        self.sets.insert((token, var.name_hash()), (var.clone(), value));
    }

    pub(super) fn is_wanted(&self, token: u64) -> bool {
        self.wanted.contains(&token)
    }

    pub(super) fn take_wanted(&mut self) -> BTreeSet<u64> {
        core::mem::take(&mut self.wanted)
    }

    pub(super) fn take_sets(&mut self) -> impl Iterator<Item = (u64, Var, Option<Bits>)> + use<> {
        core::mem::take(&mut self.sets).into_iter().map(|((token, _), (var, value))| (token, var, value))
    }

    pub(super) fn take_released(&mut self) -> Vec<u64> {
        core::mem::take(&mut self.released)
    }
}

/// Seal has refused the codecs that name a reference, which leaves those whose values carry a tag.
pub(in crate::server) fn may_hold_reference(var: &Var) -> bool {
    var.codec().contains(&|codec| matches!(codec, Descriptor::Auto | Descriptor::Table))
}

pub(super) fn holds_reference(var: &Var, bits: BitStr<'_>) -> bool {
    may_hold_reference(var) && var.decode(bits).is_some_and(|value| names_any(&value, &|_| true))
}
