//! Messages from clients: the handshake, requests for state, claims and commands.

use alloc::string::String;
use alloc::sync::Arc;
use core::time::Duration;

use cityrp_wire::frame::{Call, Kind, Place, Span, ToServer};

use super::acks::take_inputs;
use super::config::ServerConfig;
use super::events::ServerEvent;
use super::host::{About, Host, Query, Verdict};
use super::interest::Interest;
use super::peer::{Claim, Edition, Heard, Peer, Ticket};
use super::sets::Setter;
use super::state::State;
use crate::event::Origin;
use crate::handle::Locator;
use crate::places::Word;
use crate::world::{Payload, Writer, names_any};
use crate::{Descriptor, Entity, Goodbye, Notice, PeerError, Player, Schema, Scope, Value, Var, VarError};

/// One wording for what never was, what is hidden and what has gone, so that a refusal tells a client nothing.
const NOT_THERE: &str = "it names an entity or player that is not there, or whose index has just changed hands";
const NOT_OWNED: &str = "the entity is not this player's";

/// What taking a client's message needs.
pub(super) struct Inbound<'a> {
    pub(super) state: &'a mut State,
    pub(super) interest: &'a Interest,
    pub(super) edition: &'a Arc<Edition>,
    pub(super) config: &'a ServerConfig,
    pub(super) scratch: &'a mut Writer,
}

/// What has become of a message.
#[derive(PartialEq)]
enum Taken {
    Done,
    /// It has announced a client, which is due its manifest.
    Announcement,
    /// Whether it is in time depends on the clock, which only a flush knows.
    NeedsTheTime,
}

/// A claim, a command or a request, as the client sent it.
struct Write<'a> {
    /// Under the manifest that the client had.
    var: &'a Var,
    value: Value,
    ticket: Ticket,
    /// `None` is its own player.
    target: Option<Place>,
    /// How many removals it had read since that manifest, if it says.
    removals: Option<u64>,
}

impl<'a> Write<'a> {
    fn read(schema: &'a Schema, message: &[u8], (id, value): (u16, Option<Span>), ticket: Ticket) -> Self {
        let var = &schema.vars()[usize::from(id)];
        let value = value.and_then(|span| var.codec().decode(&mut span.reader(message, schema.layout())).ok());
        Self { var, value: value.unwrap_or_default(), ticket, target: None, removals: None }
    }
}

impl Inbound<'_> {
    /// Returns whether the client has just announced itself. After an error the connection is over.
    pub(super) fn receive(&mut self, peer: &mut Peer, message: &[u8]) -> Result<bool, PeerError> {
        if peer.is_closed() {
            return Err(PeerError::Closed);
        }
        peer.count_received(message.len());
        let taken = match peer.budget_mut().spend(message, self.config) {
            Ok(true) => self.take(peer, message, false),
            Ok(false) => Ok(Taken::Done),
            Err(error) => Err(error),
        };
        if taken == Ok(Taken::NeedsTheTime) {
            peer.budget_mut().hold(message);
        }
        taken.map(|taken| taken == Taken::Announcement).inspect_err(|error| self.reject(peer, error))
    }

    /// At the start of a flush, credits the time that has passed and takes what was held for it.
    #[inline(always)]
    pub(super) fn catch_up(&mut self, peer: &mut Peer, elapsed: Duration) {
        peer.age_removals(self.state.now() - elapsed, self.state.now(), self.config);
        peer.pass_time(elapsed, self.config);
        if !peer.budget().is_idle(elapsed) {
            match peer.budget_mut().refill(elapsed) {
                Ok(()) => self.take_held(peer),
                Err(error) => self.reject(peer, &error),
            }
        }
    }

    pub(super) fn take_held(&mut self, peer: &mut Peer) {
        for message in peer.budget_mut().take_held().iter() {
            if !peer.is_closed()
                && let Err(error) = self.take(peer, message, true)
            {
                self.reject(peer, &error);
            }
        }
    }

    fn reject(&mut self, peer: &mut Peer, error: &PeerError) {
        if !peer.is_closed() {
            let goodbye = Goodbye::because_of(error);
            peer.send_control(goodbye.to_message());
            peer.close();
            peer.claims_mut().take_unjudged();
            self.state.report(ServerEvent::Closed(peer.player(), goodbye));
        }
    }

    fn take(&mut self, peer: &mut Peer, message: &[u8], knows_the_time: bool) -> Result<Taken, PeerError> {
        // Its messages are under the manifest that it last echoed, which may not be the latest. That is no fault.
        let dialect = peer.handshake().dialect().filter(|dialect| dialect.session == self.edition.session).cloned();
        if dialect.is_none()
            && matches!(Kind::of(message), Some(Kind::ClientSet | Kind::ResyncRequest | Kind::Call | Kind::Live))
        {
            return Ok(Taken::Done);
        }
        let schema = &dialect.as_ref().unwrap_or(self.edition).schema;
        let read = ToServer::read_with(peer.handshake().features(), schema.format(), message, None);
        match read.map_err(|error| PeerError::malformed(error, schema))? {
            ToServer::Sync(sync) => {
                let heard = peer.hear_sync(sync, self.config.features, self.state.world());
                if matches!(heard, Heard::Announcement | Heard::Restart | Heard::LateRestart) {
                    self.state.report(ServerEvent::Ready(peer.player()));
                }
                return Ok(if heard == Heard::Announcement { Taken::Announcement } else { Taken::Done });
            }
            ToServer::ResyncRequest(indexes) => {
                indexes.into_iter().for_each(|index| peer.view_mut().mark_stale(Word::of(Place::entity(index))));
            }
            ToServer::ClientSet { sequence, id, value } => {
                let write = Write::read(schema, message, (id, value), Ticket::Sequence(sequence));
                if !knows_the_time && self.may_name_another(peer, &write) {
                    return Ok(Taken::NeedsTheTime);
                }
                self.take_write(peer, &write);
            }
            ToServer::Call(_) if peer.answers().is_overflowing() => return Err(PeerError::Flood),
            ToServer::Call(Call { number, removals, target, id, value }) => {
                let write = Write::read(schema, message, (id, value), Ticket::Call(number));
                self.take_write(peer, &Write { target, removals: Some(removals), ..write });
            }
            ToServer::Inputs(inputs) if peer.handshake().is_confirmed() => {
                take_inputs(peer, (self.state.world(), self.scratch), message, &inputs);
            }
            // The client gives them up when it gets the new manifest.
            ToServer::Inputs(_) => {}
            ToServer::Goodbye(goodbye) => {
                peer.close();
                self.state.report(ServerEvent::Closed(peer.player(), Goodbye::received(goodbye)));
            }
        }
        Ok(Taken::Done)
    }

    fn take_write(&mut self, peer: &mut Peer, write: &Write<'_>) {
        let (player, var) = (peer.player(), write.var);
        let call = if let Ticket::Call(call) = write.ticket { Some(call) } else { None };
        // Under an older manifest, the client is about to send a claim again.
        if !var.is_no_sync() && !peer.handshake().is_confirmed() {
            return;
        }
        let entity = self.target(peer, write);
        let checked = entity.clone().and_then(|entity| self.check(peer, write, entity));
        match (entity, checked, self.state.world().schema().var(var)) {
            (Ok(entity), value, _) if !var.is_no_sync() => {
                peer.claims_mut().add(entity, var.slot(), Claim { ticket: write.ticket, value })
            }
            (Ok(entity), Ok(value), Some(var)) => {
                let origin = Origin { sender: player, epoch: peer.answers().epoch(), call };
                let notice = Notice::new(var, Some(entity), value).sent_by(origin);
                call.filter(|_| var.is_request()).into_iter().for_each(|call| peer.answers_mut().open_request(call));
                self.state.report(if var.is_request() {
                    ServerEvent::Request(notice)
                } else {
                    ServerEvent::Command(notice)
                });
            }
            (_, checked, _) => {
                if var.is_no_sync() {
                    peer.count_refused_command();
                }
                call.zip(checked.err()).into_iter().for_each(|(call, reason)| peer.answers_mut().refuse(call, reason));
            }
        }
    }

    /// The entity that a write is on, if the client may make it there.
    fn target(&self, peer: &Peer, write: &Write<'_>) -> Result<Entity, String> {
        let player = peer.player();
        let Some(place) = write.target.filter(|&place| place != player.place()) else { return Ok(player.entity()) };
        let is_there = self.interest.exists_for(player, place) && !self.is_doubtful(peer, write, place);
        let entity = self.state.world().store().entity(place).filter(|_| is_there).ok_or(NOT_THERE)?;
        let var = self.state.world().schema().var(write.var).unwrap_or(write.var);
        let is_allowed = match var.scope() {
            Scope::Player | Scope::LocalPlayer => false,
            _ => var.is_no_sync() || self.state.owner(place) == Some(player),
        };
        if is_allowed { Ok(entity) } else { Err(NOT_OWNED.into()) }
    }

    /// Whether the client may mean an earlier occupant by an index.
    fn is_doubtful(&self, peer: &Peer, write: &Write<'_>, place: Place) -> bool {
        peer.may_mean_another(place, write.removals, self.state.is_vacated(place))
    }

    /// The same for any index in the value, however deep.
    fn may_name_another(&self, peer: &Peer, write: &Write<'_>) -> bool {
        write.var.codec().contains(&|codec| matches!(codec, Descriptor::Entity | Descriptor::Player))
            && names_any(&write.value, &|index| self.is_doubtful(peer, write, Place::entity(index)))
    }

    /// The value in the server's own var of that name. It is encoded afresh, so that clients only get canonical bits.
    fn check(&mut self, peer: &Peer, write: &Write<'_>, entity: Entity) -> Result<Option<Payload>, String> {
        let role = |var: &Var| (var.is_client_owned(), var.is_no_sync(), var.is_request(), var.is_reference());
        let world = self.state.world();
        let var = world
            .schema()
            .var(write.var)
            .filter(|var| role(var) == role(write.var))
            .ok_or("the server no longer takes it")?;
        if var.is_input() {
            return Err("it is the input, which is not sent as a command".into());
        }
        let is_absent = |index| !self.interest.exists_for(peer.player(), Place::entity(index));
        if self.may_name_another(peer, write) || (var.is_reference() && names_any(&write.value, &is_absent)) {
            return Err(NOT_THERE.into());
        }
        let cause = |error: VarError| String::from(error.cause());
        world
            .locate(Locator::Handle(entity), var)
            .and_then(|(place, var)| world.check_class(place, var))
            .map_err(cause)?;
        match world.encode(var, var, Some(&write.value), self.scratch).map_err(cause)? {
            (Some(bits), _) if !var.keys_can_read(bits) => Err("the value is not of the var's type".into()),
            (bits, _) => Ok(world.capture(var, bits)),
        }
    }
}

/// Has the host decide a client's claims, and sets those that it lets through.
#[inline(never)]
pub(super) fn judge_claims(peer: &mut Peer, setter: &mut Setter<'_>, host: &mut dyn Host) {
    for ((entity, id), Claim { ticket, value }) in peer.claims_mut().take_unjudged() {
        let var = setter.state().world().var(id).clone();
        let refusal = value.and_then(|value| judge((peer.player(), entity), &var, value, setter, host)).err();
        peer.claims_mut().decide(entity, id, ticket, refusal);
    }
}

fn judge(
    (player, entity): (Player, Entity),
    var: &Var,
    claimed: Option<Payload>,
    setter: &mut Setter<'_>,
    host: &mut dyn Host,
) -> Result<(), String> {
    let world = setter.state().world();
    // It may have been handed over since the claim arrived.
    if !world.contains(entity) || setter.state().owner(entity.place()) != Some(player) {
        return Err(NOT_OWNED.into());
    }
    let claimed = claimed.filter(|claimed| world.current(var, Some(claimed)).is_some());
    let value = match host.judge(&Query::new(world, player, var, About::Passing(Some(entity), claimed.as_ref()))) {
        Verdict::Accept => claimed.and_then(|claimed| var.decode(claimed.bits.as_bit_str())),
        Verdict::Rewrite(value) => Some(value),
        Verdict::Refuse(reason) => return Err(reason),
    };
    setter.write(Locator::Handle(entity), var, value.as_ref()).map(drop).map_err(|error| error.cause().into())
}
