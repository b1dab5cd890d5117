//! Taking a manifest: the first, a reloaded one, or that of a new world.

use alloc::collections::BTreeMap;
use alloc::string::ToString;
use alloc::vec::Vec;

use cityrp_wire::frame::credentials::Credentials;
use cityrp_wire::frame::{self, Creation, Place, StampClock, VERSION};
use cityrp_wire::{BitWriter, DecodeError, Fault, limits, wrap_user_id};

use super::smoothing::Smoothing;
use super::unpacking::Unpacking;
use super::{Client, ClientEvent, Phase};
use crate::{Entity, Goodbye, GoodbyeReason, Lifecycle, PeerError, Player, Schema, Session};

/// How a world relates to the last that this client was in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Continuity {
    /// There was none.
    First,
    /// The client has reconnected to the same load of the world.
    SameWorld,
    /// The same server process has changed level.
    NewWorld,
    /// The server has restarted, or is another.
    Restart,
}

impl Continuity {
    fn between(last: Option<Session>, next: Session) -> Self {
        match last {
            None => Self::First,
            Some(last) if last == next => Self::SameWorld,
            Some(last) if last.process() == next.process() => Self::NewWorld,
            Some(_) => Self::Restart,
        }
    }
}

impl Client {
    /// Starts over on a new connection: drops the world, and queues a new announcement.
    ///
    /// The next [`ClientEvent::Ready`] tells how the world relates to this one.
    pub fn reconnect(&mut self) {
        self.drop_outbox();
        self.manifest_bytes = Vec::new();
        self.drop_held_commands();
        self.lose_calls();
        let (before, mut covers) = (self.snapshot(), self.lift_covers());
        covers.retain(|(place, ..)| place.is_none());
        self.drop_world(|_| true);
        self.restore_covers(covers, None);
        self.report_changes_since(before);
        self.tidy();
        self.calls.take_manifest(false);
        self.phase = Phase::Announced;
        self.close_lane();
        self.announce_self();
    }

    pub(super) fn announce_self(&mut self) {
        self.offered = self.datagrams.offer(self.config.features.unwrap_or_else(|| self.local.needed_features()));
        self.send_sync(0);
    }

    /// Replaces the [credentials](crate::ClientConfig::credentials), from the next [`reconnect`](Self::reconnect) on.
    pub fn set_credentials(&mut self, credentials: impl AsRef<[u8]>) {
        self.config.credentials = Credentials::new(credentials.as_ref());
    }

    fn send_sync(&mut self, manifest: u16) {
        let sync = frame::Sync { version: VERSION, features: self.offered.bits(), manifest };
        match self.config.credentials.present(sync) {
            Ok(message) => self.outbox.push(message),
            Err(too_long) => self.abort(Goodbye::new(GoodbyeReason::Other, too_long.to_string())),
        }
    }

    pub(super) fn take_manifest_part(&mut self, part: &[u8], last: bool) -> Result<(), PeerError> {
        let malformed = |error| PeerError::Malformed { error, var: None };
        if self.manifest_bytes.len() + part.len() > limits::MANIFEST_BYTES {
            return Err(malformed(DecodeError::new(Fault::TooLong, 8 * limits::MANIFEST_BYTES)));
        }
        self.manifest_bytes.extend_from_slice(part);
        if !last {
            return Ok(());
        }
        let (header, schema) =
            Schema::read_manifest_for(self.offered, &core::mem::take(&mut self.manifest_bytes), None)
                .map_err(malformed)?;
        let continuity = Continuity::between(self.last_session, header.session);
        let is_reload = self.is_ready() && continuity == Continuity::SameWorld;
        let fixed = |schema: &Schema| (schema.layout(), schema.lifecycle());
        if is_reload
            && (fixed(&schema) != fixed(self.schema()) || self.me().map(Player::index) != Some(header.own_index))
        {
            return Err(malformed(DecodeError::new(Fault::BadManifest, 0)));
        }

        if self.phase == Phase::Announced {
            self.has_missed_messages = header.number != 1;
        }
        if !is_reload {
            self.lose_calls();
        }
        self.calls.take_manifest(is_reload);
        self.close_lane();
        let (before, mut covers) = (self.snapshot(), self.lift_covers());
        if !is_reload {
            let is_same_world = matches!(continuity, Continuity::First | Continuity::SameWorld);
            covers.retain(|(place, ..)| place.is_none() && is_same_world);
            // An engine's snapshots may be in the new world already, so its entities stay.
            let is_external = schema.lifecycle() == Lifecycle::External && !self.config.without_engine;
            self.drop_world(|entity| !is_external || !schema.layout().is_entity(entity.index));
            self.streamed_users = is_external.then(BTreeMap::new);
        }
        self.scratch = BitWriter::growing().with_layout(schema.layout());
        let remap = self.world.remap(schema.bind(&self.local), |_, _, _, _| {});
        // The server resends all that was waiting, and all that was asked for.
        (self.pending, self.requests) = Default::default();
        self.world.set_session(header.session);
        (self.last_session, self.server_clock) = (Some(header.session), header.clock);
        self.stamps = StampClock::starting_at(header.clock);
        self.smoothing = Smoothing::for_manifest(self.smoothing.take(), self.world.schema(), self.config.state_bytes);
        let last = self.unpacking.take().filter(|_| is_reload);
        self.unpacking = Unpacking::for_manifest(last, (self.world.schema(), &remap), self.streamed_users.is_some());
        self.send_sync(header.number);
        if is_reload {
            self.report(ClientEvent::SchemaChanged);
        } else {
            self.phase = Phase::Bootstrapping;
            self.report(ClientEvent::Ready(continuity));
            self.adopt_own_player(Place::entity(header.own_index), header.own_user_id);
        }
        let refused = self.restore_covers(covers, Some(&remap));
        self.report_changes_since(before);
        refused.into_iter().for_each(|error| self.report_refusal(error.var(), error.cause()));
        self.release_held();
        Ok(())
    }

    fn drop_world(&mut self, is_dropped: impl Fn(&Entity) -> bool) {
        self.world.set_me(Place::GLOBALS);
        let dropped: Vec<Entity> = self.entities().filter(is_dropped).collect();
        for entity in dropped {
            let remains = self.world.vacate(entity.place());
            self.report_departure(entity, remains);
        }
        self.world.clear_values();
        (self.pending, self.requests, self.last_tick, self.smoothing) = Default::default();
    }

    fn adopt_own_player(&mut self, place: Place, user_id: u32) {
        let layout = self.schema().layout();
        if self.store().row(place).is_none_or(|row| wrap_user_id(row.user_id(), layout) != user_id) {
            self.occupy(Creation { place, user_id, class: 0 });
        }
        self.world.set_me(place);
        self.stream_user(place, Some(user_id));
        let places: Vec<Place> = self.entities().map(Entity::place).filter(|&other| other != place).collect();
        self.world.set_referable(place, true);
        places.into_iter().for_each(|place| self.world.set_referable(place, self.is_in_step(place)));
    }
}
