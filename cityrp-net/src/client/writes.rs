//! What a client writes: claims and predictions, which cover its confirmed values for a while, and commands.

use alloc::string::String;
use alloc::vec::Vec;
use core::borrow::Borrow;

use cityrp_wire::Bits;
use cityrp_wire::frame::{Place, Settled};

use super::Client;
use super::calls::check_reference;
use super::covers::{Cover, Standing};
use crate::handle::Locator;
use crate::marker::{IsClientWritable, IsCommand};
use crate::world::{Payload, Remap, refuse_clash};
use crate::{Features, Outcome, Scope, Target, Value, Var, VarError, VarErrorKind, VarKey};

/// The most sets and commands that wait for the manifest.
const MOST_HELD: usize = 1024;
const NOT_WRITABLE: &str = "the server does not let clients set it";
const CONNECTION_OVER: &str = "the connection is over";

#[derive(Debug)]
struct Held {
    name: String,
    value: Value,
    is_command: bool,
}

#[derive(Debug, Default)]
pub(super) struct Writes {
    /// Commands, and sets of vars that this client did not declare, from before the manifest.
    held: Vec<Held>,
    last_sequence: u16,
}

impl Writes {
    /// Zero stands for a prediction.
    pub(super) fn next_sequence(&mut self) -> u16 {
        self.last_sequence = self.last_sequence.checked_add(1).unwrap_or(1);
        self.last_sequence
    }

    fn hold(&mut self, name: String, value: Value, is_command: bool) -> Result<Outcome, VarError> {
        self.held.retain(|held| is_command || held.is_command || held.name != name);
        if self.held.len() == MOST_HELD {
            return Err(VarError::new(&name, VarErrorKind::TooManyHeld, "too much is waiting for the manifest"));
        }
        self.held.push(Held { name, value, is_command });
        Ok(Outcome { deferred: true, ..Outcome::default() })
    }
}

impl Client {
    /// Sets a var of this client's own player. It reads as the new value at once, until the server decides.
    ///
    /// A `client_owned` var is claimed at the next flush, or once the manifest has arrived. A `predictable` var sends
    /// nothing: the guess ends when the var changes on the server, when the server settles it, or when it times out.
    pub fn set<K: VarKey<Role: IsClientWritable>>(
        &mut self,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Outcome, VarError> {
        self.write(Locator::Me, key, Some(value.borrow()))
    }

    /// As [`set`](Self::set), on an entity that this client [owns](Self::owns).
    pub fn set_on<K: VarKey<Role: IsClientWritable>>(
        &mut self,
        target: impl Target<K::On>,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Outcome, VarError> {
        self.write(target.locator(), key, Some(value.borrow()))
    }

    /// As [`set`](Self::set), to no value.
    pub fn clear<K: VarKey<Role: IsClientWritable>>(&mut self, key: K) -> Result<Outcome, VarError> {
        self.write(Locator::Me, key, None)
    }

    /// Queues a command for the server. Each is sent, in order; before the manifest they wait.
    ///
    /// A command belongs to its connection. If that is over first, it is reported as
    /// [`Refused`](super::ClientEvent::Refused).
    pub fn command<K: VarKey<Role: IsCommand>>(
        &mut self,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Outcome, VarError> {
        let (value, is_ready) = (value.borrow(), self.is_ready());
        if let Some(value) = K::as_dynamic(value).filter(|_| !is_ready) {
            return self.hold_command(key.label(), value.clone());
        }
        let var = self.world.find(key)?;
        refuse_clash::<K>(var)?;
        let id = var.id().filter(|_| var.is_no_sync() && var.is_client_owned() && !var.is_request() && !var.is_input());
        let id = id.ok_or_else(|| VarError::wrong_role(var, "the server does not take it as a command"))?;
        let (bits, truncated) = self.world.encode(key, var, Some(value), &mut self.scratch)?;
        if !is_ready {
            let value = bits.and_then(|bits| var.decode(bits)).unwrap_or_default();
            return self.hold_command(var.name().into(), value);
        }
        check_reference(&self.world, var, bits)?;
        let value = bits.map(Bits::from);
        self.send_command(self.own_place(), id, value);
        Ok(Outcome { truncated, ..Outcome::default() })
    }

    fn hold_command(&mut self, name: String, value: Value) -> Result<Outcome, VarError> {
        if self.is_closed() {
            self.report_refusal(name, CONNECTION_OVER);
            return Ok(Outcome::default());
        }
        self.writes.hold(name, value, true)
    }

    pub(super) fn drop_outbox(&mut self) {
        let unsent = core::mem::take(&mut self.outbox).into_commands();
        unsent.for_each(|var| self.report_refusal(var.name(), CONNECTION_OVER));
    }

    /// The next connection may be to another server, where they would mean something else.
    pub(super) fn drop_held_commands(&mut self) {
        let commands: Vec<Held> = self.writes.held.extract_if(.., |held| held.is_command).collect();
        commands.into_iter().for_each(|held| self.report_refusal(held.name, CONNECTION_OVER));
    }

    /// Whether a var of this client's own player shows a claim or a prediction that the server has yet to decide.
    pub fn is_unsettled(&self, key: impl VarKey) -> bool {
        self.find(key).is_ok_and(|var| self.covers.contains(self.own_place(), var.slot()))
    }

    pub(crate) fn write<K: VarKey>(
        &mut self,
        locator: Locator,
        key: K,
        value: Option<&K::Value>,
    ) -> Result<Outcome, VarError> {
        self.cover(locator, key, value, None)
    }

    /// `call` is the one that a prediction is tied to.
    pub(super) fn cover<K: VarKey>(
        &mut self,
        locator: Locator,
        key: K,
        value: Option<&K::Value>,
        call: Option<u64>,
    ) -> Result<Outcome, VarError> {
        let is_ready = self.is_ready();
        let var = match self.world.find(key) {
            Err(_) if K::IS_DYNAMIC && !is_ready => {
                let value = value.and_then(K::as_dynamic).cloned().unwrap_or_default();
                return self.writes.hold(key.label(), value, false);
            }
            found => found?,
        };
        refuse_clash::<K>(var)?;
        let is_own = |&place: &Place| {
            place == self.own_place() || (self.calls.owns(place) && var.scope().admits(place, var.layout()))
        };
        let Some(place) = self.world.place(locator).filter(|_| !matches!(locator, Locator::Globals)).filter(is_own)
        else {
            let cause = match self.features().contains(Features::CALLS) {
                true => "a client can only set its own player's, or that of an entity which it owns",
                false => "a client can only set its own player's, unless it has the feature `calls`",
            };
            return Err(VarError::new(var.name(), VarErrorKind::WrongScope, cause));
        };
        if !is_writable(var) || (call.is_some() && var.is_client_owned()) {
            return Err(VarError::wrong_role(var, NOT_WRITABLE));
        }
        let (bits, truncated) = self.world.encode(key, var, value, &mut self.scratch)?;
        let (slot, payload) = (var.slot(), self.world.capture(var, bits));
        let changed = self.world.store().value(place, slot) != bits;
        // Before the bootstrap has ended, an unset var may only seem to have the value already.
        if changed || call.is_some() || (!self.is_bootstrapped() && !self.covers.contains(place, slot)) {
            let untied = if var.is_client_owned() { Standing::Unsent } else { Standing::Predicted { until: None } };
            let standing = call.map_or(untied, |call| Standing::Tied { call });
            self.covers.lay((place, slot), self.world.store().value(place, slot), payload.clone(), standing);
            self.show(place, slot, self.world.current(self.world.var(slot), payload.as_ref()), true);
            self.tidy();
        }
        Ok(Outcome { changed, deferred: !is_ready, truncated })
    }

    pub(super) fn send_claims(&mut self) {
        let own = self.own_place();
        self.covers.send_claims(|place, slot, value| {
            let (value, target) = (self.world.current(self.world.var(slot), value), (place != own).then_some(place));
            let (number, message) =
                self.calls.write(&mut self.writes, self.world.schema().format(), target, slot, value);
            self.outbox.push(message);
            number
        });
    }

    /// The verdict on an older claim changes nothing, so the owner never flickers back.
    pub(super) fn settle(&mut self, Settled { id, sequence, refusal }: Settled) {
        let is_decided = match self.covers.standing(self.own_place(), id) {
            Some(Standing::Predicted { .. }) => sequence == 0,
            standing => standing == Some(Standing::Claimed { number: sequence.into() }),
        };
        if is_decided {
            self.uncover(self.own_place(), id);
            if let Some(reason) = refusal {
                self.report_refusal(String::from(self.var(id).name()), reason);
            }
        }
    }

    pub(super) fn expire_predictions(&mut self) {
        let expired = self.covers.expired(self.now, self.config.prediction_timeout);
        expired.into_iter().for_each(|(place, slot)| self.uncover(place, slot));
    }

    pub(super) fn uncover(&mut self, place: Place, slot: u16) {
        if let Some(Cover { confirmed, .. }) = self.covers.lift(place, slot) {
            self.show(place, slot, confirmed.as_ref().map(Bits::as_bit_str), false);
        }
    }

    /// A cover that is a reference means one entity, and is nil while its index does not.
    pub(super) fn show_covers_that_refer_to(&mut self, place: Place) {
        let world = &self.world;
        let refers = |slot, value: &Payload| value.entity(world.var(slot)).is_some_and(|to| to.place() == place);
        let covers = self.covers.iter().filter(|(_, slot, cover)| cover.value.iter().any(|value| refers(*slot, value)));
        let current = |slot, cover: &Cover| world.current(world.var(slot), cover.value.as_ref()).map(Bits::from);
        let shown: Vec<_> = covers.map(|(holder, slot, cover)| (holder, slot, current(slot, cover))).collect();
        for (holder, slot, value) in shown {
            self.show(holder, slot, value.as_ref().map(Bits::as_bit_str), true);
        }
    }

    /// Takes every cover off, and reports nothing.
    pub(super) fn lift_covers(&mut self) -> Lifted {
        let covers = self.covers.lift_all();
        for ((place, slot), cover) in &covers {
            self.world.put(*place, *slot, cover.confirmed.as_ref().map(Bits::as_bit_str), |_| {});
            self.untidy.push(*place);
        }
        self.tidy();
        let own = self.own_place();
        covers.into_iter().map(|((place, slot), cover)| ((place != own).then_some(place), slot, cover)).collect()
    }

    /// Puts lifted covers back under the vars' new ids, and reports nothing. Claims will be sent again.
    ///
    /// Returns the claims that no longer fit, and why.
    pub(super) fn restore_covers(&mut self, covers: Lifted, remap: Option<&Remap>) -> Vec<VarError> {
        let mut refused = Vec::new();
        for (place, slot, Cover { value, standing, .. }) in covers {
            let place = place.unwrap_or(self.own_place());
            let converted = match remap.map(|remap| remap.payload(place, slot, value.as_ref())) {
                None => Ok((slot, value)),
                Some(Ok((var, value))) if is_writable(var) && var.is_client_owned() == standing.is_claim() => {
                    Ok((var.slot(), value))
                }
                Some(Ok((var, _))) => Err(VarError::wrong_role(var, NOT_WRITABLE)),
                Some(Err(error)) => Err(error),
            };
            match converted {
                Ok((slot, value)) => {
                    let shown = self.world.current(self.world.var(slot), value.as_ref()).map(Bits::from);
                    let standing = if standing.is_claim() { Standing::Unsent } else { standing };
                    self.covers.lay((place, slot), self.world.store().value(place, slot), value, standing);
                    self.world.put(place, slot, shown.as_ref().map(Bits::as_bit_str), |_| {});
                    self.untidy.push(place);
                }
                Err(error) => refused.extend(standing.is_claim().then_some(error)),
            }
        }
        refused
    }

    /// Makes the sets and commands that have waited for the manifest.
    pub(super) fn release_held(&mut self) {
        for Held { name, value, is_command } in core::mem::take(&mut self.writes.held) {
            if let Err(error) = if is_command { self.command(&name, value) } else { self.set(&name, value) } {
                self.report_refusal(name, error.cause());
            }
        }
    }
}

/// Covers that are off. No place is the client's own player, wherever that is by now.
pub(super) type Lifted = Vec<(Option<Place>, u16, Cover)>;

fn is_writable(var: &Var) -> bool {
    // No server of ours marks a global so, but a manifest can.
    let is_marked = (var.is_client_owned() || var.is_predictable()) && var.scope() != Scope::Global;
    var.id().is_some() && !var.is_no_sync() && is_marked
}
