//! The feature `calls`: commands that are aimed, requests, and predictions that are tied to either.

use alloc::string::String;
use core::borrow::Borrow;

use cityrp_wire::frame::{self, Place, Span};
use cityrp_wire::{BitStr, Bits};

use super::apply::extract;
use super::covers::Standing;
use super::open_calls::Open;
use super::{Answer, Call, CallError, Client, ClientEvent};
use crate::handle::Locator;
use crate::marker::{IsClientWritable, IsCommand, IsRequest};
use crate::world::{Payload, referent, refuse_clash};
use crate::{Entity, Features, Outcome, Scope, Target, Var, VarError, VarErrorKind, VarKey, World};

/// Under the external lifecycle the engine can show another player in a slot than the server would take its index for.
fn check_in_step(world: &World, var: &Var, place: Option<Place>) -> Result<(), VarError> {
    match place.is_none_or(|place| world.resolves(place)) {
        true => Ok(()),
        false => {
            Err(VarError::new(var.name(), VarErrorKind::DeadReference, "the server has another player in that slot"))
        }
    }
}

pub(super) fn check_reference(world: &World, var: &Var, value: Option<BitStr<'_>>) -> Result<(), VarError> {
    check_in_step(world, var, value.and_then(|bits| referent(var, bits)))
}

impl Client {
    /// Sends a command that is aimed at `target`. An entity's var can be aimed at any entity, and a player's only at
    /// [`Me`](crate::Me).
    ///
    /// If the server refuses it, that is reported as [`Refused`](ClientEvent::Refused). It needs [`Features::CALLS`], and
    /// does not wait for the manifest.
    pub fn call<K: VarKey<Role: IsCommand>>(
        &mut self,
        target: impl Target<K::On>,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Call, VarError> {
        self.aim(target.locator(), key, value.borrow(), false)
    }

    /// As [`call`](Self::call), for a request. It ends in exactly one [`Answered`](ClientEvent::Answered), which follows
    /// the state that it has caused.
    pub fn request<K: VarKey<Role: IsRequest>>(
        &mut self,
        target: impl Target<K::On>,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Call, VarError> {
        self.aim(target.locator(), key, value.borrow(), true)
    }

    /// Guesses what a call will do to a `predictable` var of something that this client owns.
    ///
    /// The guess stands, whatever else arrives, until the server has handled the call or that has ended otherwise.
    pub fn predict<K: VarKey<Role: IsClientWritable>>(
        &mut self,
        call: Call,
        target: impl Target<K::On>,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Outcome, VarError> {
        if !self.calls.is_open(call.0) {
            return Err(VarError::new(self.find(key)?.name(), VarErrorKind::Ended, "the call is over"));
        }
        self.cover(target.locator(), key, Some(value.borrow()), Some(call.0))
    }

    /// Whether this client's player is the entity, or its owner. For an entity that needs [`Features::CALLS`].
    pub fn owns(&self, entity: impl Into<Entity>) -> bool {
        let entity = entity.into();
        self.contains(entity) && (entity.place() == self.own_place() || self.calls.owns(entity.place()))
    }

    fn aim<K: VarKey>(
        &mut self,
        locator: Locator,
        key: K,
        value: &K::Value,
        is_request: bool,
    ) -> Result<Call, VarError> {
        let refuse = |kind, cause| Err(VarError::new(self.find(key)?.name(), kind, cause));
        if !self.is_ready() {
            return refuse(VarErrorKind::NoCalls, "the manifest has not arrived, or the connection is over");
        }
        if !self.features().contains(Features::CALLS) {
            return refuse(VarErrorKind::NoCalls, "it needs the feature `calls`, which both ends must allow");
        }
        let (place, var) = self.world.locate(locator, key)?;
        refuse_clash::<K>(var)?;
        let Some(id) = var
            .id()
            .filter(|_| var.is_no_sync() && var.is_client_owned() && var.is_request() == is_request && !var.is_input())
        else {
            let cause = if is_request {
                "the server does not take it as a request"
            } else {
                "the server does not take it as a command"
            };
            return refuse(VarErrorKind::WrongRole, cause);
        };
        if matches!(var.scope(), Scope::Player | Scope::LocalPlayer) && place != self.own_place() {
            return refuse(VarErrorKind::WrongScope, "a player's command is always on its sender");
        }
        if is_request && !self.calls.has_room_for_request() {
            return refuse(VarErrorKind::TooManyHeld, "too many requests are waiting for their answers");
        }
        let (bits, _) = self.world.encode(key, var, Some(value), &mut self.scratch)?;
        check_reference(&self.world, var, bits)?;
        check_in_step(&self.world, var, Some(place))?;
        let value = bits.map(Bits::from);
        Ok(self.send_command(place, id, value))
    }

    pub(super) fn send_command(&mut self, place: Place, id: u16, value: Option<Bits>) -> Call {
        let (target, value) = ((place != self.own_place()).then_some(place), value.as_ref().map(Bits::as_bit_str));
        let (number, message) = self.calls.write(&mut self.writes, self.world.schema().format(), target, id, value);
        if self.features().contains(Features::CALLS) {
            self.outbox.push(message);
            self.calls.open(number, self.world.var(id), self.world.store().entity(place));
        } else {
            self.outbox.push_command(message, self.world.var(id).clone());
        }
        Call(number)
    }

    /// An answer to a call that is not open comes too late, and changes nothing.
    pub(super) fn take_answer(&mut self, answer: frame::Answer<Span>, message: &[u8]) {
        match answer {
            frame::Answer::Handled { call } => {
                self.calls.end_commands_up_to(call);
                self.end_tied_predictions();
            }
            frame::Answer::Accepted { call } => self.end_claim(call, None),
            frame::Answer::Refused { call, reason } => {
                match (self.calls.end_command(call), self.calls.end_request(call)) {
                    (Some(command), _) => {
                        self.end_tied_predictions();
                        self.report_refusal(command.var.name(), reason);
                    }
                    (_, Some(request)) => self.end_requests([(call, request)], Err(CallError::Refused(reason))),
                    _ => self.end_claim(call, Some(reason)),
                }
            }
            frame::Answer::Replied { call, id, value } => {
                let var = self.world.var(id);
                let reply = (var.clone(), self.world.capture(var, extract(message, value, &mut self.scratch)));
                let request = self.calls.end_request(call).map(|request| (call, request));
                self.end_requests(request, Ok(reply));
            }
            frame::Answer::Settled { target, id } => {
                let place = target.unwrap_or(self.own_place());
                if matches!(self.covers.standing(place, id), Some(Standing::Predicted { .. })) {
                    self.uncover(place, id);
                }
            }
            frame::Answer::Ownership { place, is_owned } => {
                if let Some(index) = place.index().filter(|_| self.calls.set_owned(place, is_owned)) {
                    self.report(ClientEvent::Ownership { index, is_owned });
                }
            }
            frame::Answer::Dropped { events } => self.report(ClientEvent::EventsDropped(events)),
        }
    }

    pub(super) fn expire_calls(&mut self) {
        if let Some(requests) = self.calls.expire(self.now, self.config.call_timeout) {
            self.end_requests(requests, Err(CallError::TimedOut));
        }
    }

    pub(super) fn lose_calls(&mut self) {
        let requests = self.calls.end_all();
        self.end_requests(requests, Err(CallError::Lost));
    }

    fn end_requests(
        &mut self,
        requests: impl IntoIterator<Item = (u64, Open)>,
        end: Result<(Var, Option<Payload>), CallError>,
    ) {
        self.end_tied_predictions();
        for (number, Open { var, entity, .. }) in requests {
            self.report(ClientEvent::Answered(Answer::new(Call(number), var, entity, end.clone())));
        }
    }

    fn end_tied_predictions(&mut self) {
        let is_over = |standing| matches!(standing, Standing::Tied { call } if !self.calls.is_open(call));
        self.covers.cells_where(is_over).into_iter().for_each(|(place, slot)| self.uncover(place, slot));
    }

    fn end_claim(&mut self, number: u64, refusal: Option<String>) {
        for (place, slot) in self.covers.cells_where(|standing| standing == Standing::Claimed { number }) {
            self.uncover(place, slot);
            refusal.iter().for_each(|reason| self.report_refusal(String::from(self.var(slot).name()), reason));
        }
    }
}
