//! Checking what the game sets and emits, on its way into the state.

use cityrp_wire::frame::Place;

use super::interest::Interest;
use super::persist::Bindings;
use super::state::{Emission, State};
use crate::handle::Locator;
use crate::world::Writer;
use crate::{Outcome, Player, Var, VarError, VarKey, World};

/// The way in for values. Every set and every accepted claim goes through here.
pub(super) struct Setter<'a> {
    state: &'a mut State,
    bindings: &'a mut Bindings,
    scratch: &'a mut Writer,
}

impl<'a> Setter<'a> {
    #[inline(always)]
    pub(super) fn new(state: &'a mut State, bindings: &'a mut Bindings, scratch: &'a mut Writer) -> Self {
        Self { state, bindings, scratch }
    }

    pub(super) fn state(&self) -> &State {
        self.state
    }

    #[inline(always)]
    pub(super) fn write<K: VarKey>(
        &mut self,
        locator: Locator,
        key: K,
        value: Option<&K::Value>,
    ) -> Result<Outcome, VarError> {
        let world = self.state.world();
        let (place, var) = locate_stored(world, locator, key)?;
        world.check_class(place, var)?;
        let (bits, truncated) = world.encode(key, var, value, self.scratch)?;
        if var.is_persistent() {
            self.bindings.admit(self.state, place, var, bits)?;
        }
        Ok(Outcome { truncated, ..self.state.set(place, var.slot(), bits) })
    }

    /// Checks a set, and tells whether it only repeats the default of an unset var that is not saved.
    pub(super) fn is_needless<K: VarKey>(
        &mut self,
        locator: Locator,
        key: K,
        value: Option<&K::Value>,
    ) -> Result<bool, VarError> {
        let world = self.state.world();
        let (place, var) = locate_stored(world, locator, key)?;
        world.check_class(place, var)?;
        let (bits, _) = world.encode(key, var, value, self.scratch)?;
        if var.is_persistent() {
            return self.bindings.check(place, var, bits).map(|_| false);
        }
        let is_unset = world.store().value(place, var.slot()).is_none();
        Ok(is_unset && !self.state.is_waiting(place, var.slot()) && bits == var.default_bits())
    }

    /// With no recipients, the event is for its var's whole audience.
    pub(super) fn emit<K: VarKey>(
        &mut self,
        interest: &Interest,
        (locator, key): (Locator, K),
        value: &K::Value,
        recipients: Option<&mut dyn Iterator<Item = Player>>,
    ) -> Result<Outcome, VarError> {
        let world = self.state.world();
        let (place, var) = world.locate(locator, key)?;
        if !var.is_no_sync() || var.is_client_owned() {
            return Err(VarError::wrong_role(var, "only an event can be emitted"));
        }
        world.check_class(place, var)?;
        let (bits, truncated) = world.encode(key, var, Some(value), self.scratch)?;
        let Some(row) = world.store().row(place) else { return Ok(Outcome::default()) };
        let (slot, value) = (var.slot(), world.capture(var, bits));
        let event = Emission { entity: row.entity(place), subject: row.creation(place), slot, value };
        let recipients = interest.narrow(self.state, place, slot, recipients);
        self.state.emit(event, recipients.map(IntoIterator::into_iter));
        Ok(Outcome { truncated, ..Outcome::default() })
    }
}

#[inline(always)]
pub(super) fn locate_stored<K: VarKey>(world: &World, locator: Locator, key: K) -> Result<(Place, &Var), VarError> {
    match world.locate(locator, key)? {
        (_, var) if var.is_no_sync() => Err(VarError::wrong_role(var, "an event is emitted, not set")),
        located => Ok(located),
    }
}
