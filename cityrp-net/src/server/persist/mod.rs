//! The server's half of saving, and the seam through which a store works.

mod bindings;

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use cityrp_wire::Bits;
use cityrp_wire::frame::Place;

use self::bindings::holds_reference;
pub(super) use self::bindings::{Bindings, may_hold_reference};
use super::state::State;
use crate::marker::Unchecked;
use crate::{Entity, LifecycleError, Target, Var};

/// What a store works through. Games use `cityrp-store`; this is for those who write a store of their own.
///
/// A store knows each binding of a target to a record by a *token*, a number of its own choosing. A target of `None` is
/// the globals. The store [attaches](Self::attach) itself once and [binds](Self::bind) targets, and then each tick:
///
/// 1. saves what [`take_sets`](Self::take_sets) gives, all or nothing;
/// 2. forgets the tokens of [`take_released`](Self::take_released);
/// 3. reads the records of [`take_wanted`](Self::take_wanted), and gives each to [`finish_load`](Self::finish_load).
#[derive(Debug)]
pub struct Saving<'s> {
    state: &'s mut State,
    bindings: &'s mut Bindings,
}

fn place_of(target: Option<Entity>) -> Place {
    target.map_or(Place::GLOBALS, Entity::place)
}

impl<'s> Saving<'s> {
    pub(super) fn new(state: &'s mut State, bindings: &'s mut Bindings) -> Self {
        Self { state, bindings }
    }

    /// Makes the store with this id the server's, and forgets the bindings of any earlier one.
    ///
    /// From now on a player's saved vars cannot be set until it is bound and loaded, or bound to nothing.
    pub fn attach(&mut self, store: u64) {
        *self.bindings = Bindings::of_store(store);
    }

    /// The id of the store that was attached last.
    pub fn store(&self) -> Option<u64> {
        self.bindings.store()
    }

    /// A target in the form that the other calls take, if it exists.
    pub fn resolve(&self, target: impl Target<Unchecked>) -> Result<Option<Entity>, LifecycleError> {
        let world = self.state.world();
        world.place(target.locator()).map(|place| world.store().entity(place)).ok_or(LifecycleError::StaleHandle)
    }

    /// Whether the target is still bound under this token.
    pub fn is_bound(&self, target: Option<Entity>, token: u64) -> bool {
        self.bindings.token(place_of(target)) == Some(token)
    }

    /// Binds a target, or with no token lets it go unsaved. The values of its last record are cleared.
    ///
    /// Its record is then wanted, and its saved vars cannot be set until that has loaded. A stale handle is passed over.
    pub fn bind(&mut self, target: Option<Entity>, token: Option<u64>) {
        let Ok(place) = self.resolve(target).map(place_of) else { return };
        if self.bindings.release(place) {
            self.saved_vars(place).iter().for_each(|var| self.state.overwrite(place, var.slot(), None));
        }
        self.bindings.bind(place, token);
    }

    /// Has every bound record's value of a saved var read again, as after a migration.
    pub fn read_again(&mut self, name: &str) {
        if let Some(var) = self.state.world().schema().var(name).filter(|var| var.is_persistent()) {
            self.bindings.read_again(var, false);
        }
    }

    /// The tokens whose records are to be read, since the last call.
    pub fn take_wanted(&mut self) -> BTreeSet<u64> {
        self.bindings.take_wanted()
    }

    /// Whether a record has become wanted again, so that a read which began earlier will not do.
    pub fn is_wanted(&self, token: u64) -> bool {
        self.bindings.is_wanted(token)
    }

    /// The last set of each saved var since the last call, in the order of the tokens. `None` is a clear.
    pub fn take_sets(&mut self) -> impl Iterator<Item = (u64, Var, Option<Bits>)> + use<> {
        self.bindings.take_sets()
    }

    /// The tokens whose bindings have ended since the last call. Take their last sets first.
    pub fn take_released(&mut self) -> Vec<u64> {
        self.bindings.take_released()
    }

    /// Ends a load, and returns whether it was of the whole record.
    ///
    /// `saved` is asked about each var that awaits it. It gives `None` if the record lacks the var, `Some(None)` if its
    /// value cannot be used, and otherwise what [`Var::restore`] makes of it. A new record starts with the live values.
    pub fn finish_load(
        &mut self,
        target: Option<Entity>,
        is_new: bool,
        mut saved: impl FnMut(&Var) -> Option<Option<Bits>>,
    ) -> bool {
        let Ok(place) = self.resolve(target).map(place_of) else { return false };
        let Some(binding) = self.bindings.end_load(place) else { return false };
        for var in self.saved_vars(place).iter().filter(|var| binding.is_awaiting(var)) {
            let live = self.state.latest(place, var).filter(|_| binding.keeps_live_value(var, is_new));
            match (saved(var), live.filter(|&bits| !holds_reference(var, bits)).map(Bits::from)) {
                (None, Some(live)) => self.bindings.log(binding.token(), var, Some(live)),
                (value, _) => self.state.overwrite(place, var.slot(), value.flatten().as_ref().map(Bits::as_bit_str)),
            }
        }
        binding.awaits_all()
    }

    fn saved_vars(&self, place: Place) -> Vec<Var> {
        let is_saved_here = |var: &&Var| var.is_persistent() && var.scope().admits(place, var.layout());
        self.state.world().schema().vars().iter().filter(is_saved_here).cloned().collect()
    }
}
