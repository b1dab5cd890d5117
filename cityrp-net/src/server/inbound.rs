//! Messages from clients: the handshake, requests for state, claims and commands.

use alloc::string::String;
use alloc::sync::Arc;
use core::time::Duration;

use cityrp_wire::frame::{Kind, Place, Settled, ToServer};

use super::config::ServerConfig;
use super::events::ServerEvent;
use super::host::{About, Host, Query, Verdict};
use super::interest::Interest;
use super::peer::{Claim, Edition, Heard, Peer};
use super::sets::Setter;
use super::state::State;
use crate::handle::Locator;
use crate::places::Word;
use crate::world::{Payload, Writer, names_any};
use crate::{Descriptor, Goodbye, Notice, PeerError, Player, Value, Var};

const CHANGED_HANDS: &str = "it names an entity or player that has gone, or whose index has just changed hands";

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
        if !peer.budget().is_idle() {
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
        if dialect.is_none() && matches!(Kind::of(message), Some(Kind::ClientSet | Kind::ResyncRequest)) {
            return Ok(Taken::Done);
        }
        let schema = &dialect.as_ref().unwrap_or(self.edition).schema;
        match ToServer::read(schema.format(), message, None).map_err(|error| PeerError::malformed(error, schema))? {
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
                let var = &schema.vars()[usize::from(id)];
                let value = value.and_then(|span| var.codec().decode(&mut span.reader(message, schema.layout())).ok());
                let (var, value) = (var.clone(), value.unwrap_or_default());
                let is_doubtful = self.may_name_another(peer, &var, &value);
                if is_doubtful && !knows_the_time {
                    return Ok(Taken::NeedsTheTime);
                }
                let checked =
                    if is_doubtful { Err(CHANGED_HANDS.into()) } else { self.check(peer.player(), &var, &value) };
                match var.is_no_sync() {
                    true => self.take_command(peer, &var, checked),
                    // Under an older manifest, the client is about to send it again.
                    false if peer.handshake().is_confirmed() => {
                        peer.claims_mut().add(id, Claim { sequence, value: checked })
                    }
                    false => {}
                }
            }
            ToServer::Goodbye(goodbye) => {
                peer.close();
                self.state.report(ServerEvent::Closed(peer.player(), Goodbye::received(goodbye)));
            }
        }
        Ok(Taken::Done)
    }

    /// Whether the client may mean an earlier occupant by any index in a value, however deep.
    fn may_name_another(&self, peer: &Peer, var: &Var, value: &Value) -> bool {
        let is_doubtful =
            |index| peer.may_mean_another(Place::entity(index), self.state.is_vacated(Place::entity(index)));
        var.codec().contains(&|codec| matches!(codec, Descriptor::Entity | Descriptor::Player))
            && names_any(value, &is_doubtful)
    }

    /// The value in the server's own var of that name. It is encoded afresh, so that clients only get canonical bits.
    fn check(&mut self, player: Player, sent_as: &Var, value: &Value) -> Result<Option<Payload>, String> {
        let world = self.state.world();
        let is_alike = |var: &&Var| var.is_client_owned() && var.is_no_sync() == sent_as.is_no_sync();
        let var = world.schema().var(sent_as).filter(is_alike).ok_or("the server no longer takes it")?;
        let (bits, _) =
            world.encode(var, var, Some(value), self.scratch).map_err(|error| String::from(error.cause()))?;
        let payload = world.capture(var, bits);
        let named = payload.as_ref().and_then(|payload| payload.entity(var));
        match bits {
            Some(bits) if !var.keys_can_read(bits) => Err("the value is not of the var's type".into()),
            _ if named.is_some_and(|named| !self.interest.exists_for(player, named.place())) => {
                Err(CHANGED_HANDS.into())
            }
            _ => Ok(payload),
        }
    }

    fn take_command(&mut self, peer: &mut Peer, sent_as: &Var, checked: Result<Option<Payload>, String>) {
        match (self.state.world().schema().var(sent_as), checked) {
            (Some(var), Ok(value)) => {
                self.state.report(ServerEvent::Command(Notice::new(var, Some(peer.player().entity()), value)))
            }
            _ => peer.count_refused_command(),
        }
    }
}

/// Has the host decide a client's claims, and sets those that it lets through.
#[inline(never)]
pub(super) fn judge_claims(peer: &mut Peer, setter: &mut Setter<'_>, host: &mut dyn Host) {
    for (id, Claim { sequence, value }) in peer.claims_mut().take_unjudged() {
        let var = setter.state().world().var(id).clone();
        let refusal = value.and_then(|value| judge(peer.player(), &var, value, setter, host)).err();
        peer.claims_mut().decide(Settled { id, sequence, refusal });
    }
}

fn judge(
    player: Player,
    var: &Var,
    claimed: Option<Payload>,
    setter: &mut Setter<'_>,
    host: &mut dyn Host,
) -> Result<(), String> {
    let world = setter.state().world();
    let claimed = claimed.filter(|claimed| world.current(var, Some(claimed)).is_some());
    let value =
        match host.judge(&Query::new(world, player, var, About::Passing(Some(player.entity()), claimed.as_ref()))) {
            Verdict::Accept => claimed.and_then(|claimed| var.decode(claimed.bits.as_bit_str())),
            Verdict::Rewrite(value) => Some(value),
            Verdict::Refuse(reason) => return Err(reason),
        };
    setter.write(Locator::Handle(player.entity()), var, value.as_ref()).map(drop).map_err(|error| error.cause().into())
}
