//! Setting and clearing vars.

use core::borrow::Borrow;

use cityrp_wire::frame::Place;

use crate::handle::Locator;
use crate::marker::IsStored;
use crate::{Outcome, Server, Target, Var, VarError, VarKey, World};

impl Server {
    /// Sets a var. Clients get its last value at the next flush, if that differs from what they have.
    ///
    /// The value is rounded by the var's codec, here too. A dynamic nil clears the var.
    #[inline]
    pub fn set<K: VarKey<Role: IsStored>>(
        &mut self,
        target: impl Target<K::On>,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Outcome, VarError> {
        self.write(target.locator(), key, Some(value.borrow()))
    }

    /// Unsets a var, so that it reads as its default.
    pub fn clear<K: VarKey<Role: IsStored>>(
        &mut self,
        target: impl Target<K::On>,
        key: K,
    ) -> Result<Outcome, VarError> {
        self.write(target.locator(), key, None)
    }

    /// As [`World::get`], but the value that waits in a debounce window if there is one. Use it to read, modify and set.
    pub fn latest<K: VarKey<Role: IsStored>>(
        &self,
        target: impl Target<K::On>,
        key: K,
    ) -> Result<Option<K::Value>, VarError> {
        let (place, var) = locate_stored(self, target.locator(), key)?;
        match self.ledger.debouncer.pending(place, var.slot()) {
            Some(pending) => self.decode(key, var, self.current(var, pending).or(var.default_bits())),
            None => self.read(target.locator(), key),
        }
    }

    /// Every set and every accepted claim goes through here.
    #[inline(always)]
    pub(crate) fn write<K: VarKey>(
        &mut self,
        locator: Locator,
        key: K,
        value: Option<&K::Value>,
    ) -> Result<Outcome, VarError> {
        let world = &self.ledger.world;
        let (place, var) = locate_stored(world, locator, key)?;
        let (bits, truncated) = world.encode(key, var, value, &mut self.scratch)?;
        if var.is_persistent() {
            self.bindings.admit(&self.ledger, place, var, bits)?;
        }
        let slot = var.slot();
        let outcome = match var.debounce() {
            None => Outcome { changed: self.ledger.apply(place, slot, bits), ..Outcome::default() },
            Some(_) => self.ledger.debounce(place, slot, bits),
        };
        Ok(Outcome { truncated, ..outcome })
    }

    /// Checks a set, and tells whether it only repeats the default of an unset var that is not saved.
    pub(crate) fn is_needless<K: VarKey>(
        &mut self,
        locator: Locator,
        key: K,
        value: Option<&K::Value>,
    ) -> Result<bool, VarError> {
        let world = &self.ledger.world;
        let (place, var) = locate_stored(world, locator, key)?;
        let (bits, _) = world.encode(key, var, value, &mut self.scratch)?;
        if var.is_persistent() {
            return self.bindings.check(place, var, bits).map(|_| false);
        }
        let is_unset = world.store.row(place).is_some_and(|row| row.get(var.slot()).is_none());
        let is_waiting = self.ledger.debouncer.pending(place, var.slot()).is_some();
        Ok(is_unset && !is_waiting && bits == var.default_bits())
    }
}

#[inline(always)]
fn locate_stored<K: VarKey>(world: &World, locator: Locator, key: K) -> Result<(Place, &Var), VarError> {
    match world.locate(locator, key)? {
        (_, var) if var.is_no_sync() => Err(VarError::wrong_role(var, "an event is emitted, not set")),
        located => Ok(located),
    }
}
