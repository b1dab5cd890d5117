//! Messages from clients, the handshake, and the inbound budget.

use core::time::Duration;

use cityrp_manifest::__private::Header;
use cityrp_wire::Bits;
use cityrp_wire::frame::{self, Kind, Place, ToServer};

use super::connection::{Connection, Phase};
use super::view::KNOWN;
use crate::{Goodbye, PeerError, Player, Server, ServerConfig, ServerEvent, World};

const BURST_SECONDS: f64 = 2.0;

/// Two token buckets, kept as what has been spent so that a new one is full.
#[derive(Debug, Default)]
pub(super) struct Budget {
    messages: f64,
    bytes: f64,
}

impl Budget {
    #[inline]
    pub(super) fn refill(&mut self, elapsed: Duration, config: &ServerConfig) {
        if self.messages > 0.0 || self.bytes > 0.0 {
            let refill = |spent: f64, rate: u32| (spent - f64::from(rate) * elapsed.as_secs_f64()).max(0.0);
            self.messages = refill(self.messages, config.inbound_messages_per_second);
            self.bytes = refill(self.bytes, config.inbound_bytes_per_second);
        }
    }

    fn spend(&mut self, bytes: usize, config: &ServerConfig) -> Result<(), PeerError> {
        (self.messages, self.bytes) = (self.messages + 1.0, self.bytes + bytes as f64);
        let within = |spent: f64, rate: u32| spent <= f64::from(rate) * BURST_SECONDS;
        let is_within = within(self.messages, config.inbound_messages_per_second)
            && within(self.bytes, config.inbound_bytes_per_second);
        if is_within { Ok(()) } else { Err(PeerError::Flood) }
    }
}

impl Server {
    /// Takes one message from a player's client.
    ///
    /// After an error the connection is over: a Goodbye is queued, and [`ServerEvent::Closed`] is reported.
    pub fn receive(&mut self, player: Player, message: &[u8]) -> Result<(), PeerError> {
        self.take_message(player, message).inspect_err(|error| {
            self.close(player, Goodbye::because_of(error)).ok();
        })
    }

    fn take_message(&mut self, player: Player, message: &[u8]) -> Result<(), PeerError> {
        let link = self
            .connections
            .get_mut(player)
            .ok()
            .filter(|link| link.phase != Phase::Closed)
            .ok_or(PeerError::Closed)?;
        link.bytes_received += message.len() as u64;
        // These may be under the ids of an earlier manifest, which is no fault of the client's.
        if !link.is_confirmed && matches!(Kind::of(message), Some(Kind::ClientSet | Kind::ResyncRequest)) {
            return Ok(());
        }
        link.budget.spend(message.len(), &self.config)?;
        let world = &self.ledger.world;
        let read = ToServer::read(world.schema.format(), message, None);
        match read.map_err(|error| PeerError::malformed(error, &world.schema))? {
            ToServer::Sync(_) if link.phase == Phase::Silent => {
                link.send_manifest(world, &self.manifest_body, self.now, &self.config);
                self.ledger.events.push(ServerEvent::Ready(player));
            }
            ToServer::Sync(sync) => {
                link.is_confirmed |= link.phase == Phase::Open && sync.manifest == link.manifest_number
            }
            ToServer::ResyncRequest(indexes) => {
                let live = indexes.into_iter().map(Place::entity).filter(|&place| world.store.row(place).is_some());
                live.for_each(|place| link.view.mark_stale(place));
            }
            ToServer::ClientSet { sequence, id, value } => {
                let reader = value.map(|span| span.reader(message, world.schema.layout()));
                let value = reader.and_then(|mut reader| world.var(id).codec().decode(&mut reader).ok());
                self.take_client_set(player, id, sequence, value.unwrap_or_default());
            }
            ToServer::Goodbye(goodbye) => {
                link.close();
                self.ledger.events.push(ServerEvent::Closed(player, Goodbye::received(goodbye)));
            }
        }
        Ok(())
    }
}

impl Connection {
    pub(super) fn send_manifest(&mut self, world: &World, body: &Bits, clock: Duration, config: &ServerConfig) {
        let header = Header {
            number: self.manifest_number,
            session: world.session,
            clock,
            own_index: self.player.index(),
            own_user_id: world.user_id(self.player).unwrap_or_default(),
        };
        let manifest = world.schema.write_manifest(header, body.as_bit_str());
        frame::manifest_parts(&manifest, config.split_bytes, |message| self.outbox.push(message));
        self.phase = Phase::Open;
        if core::mem::take(&mut self.needs_bootstrap) {
            self.is_bootstrapping = true;
            // The manifest itself tells of these two.
            [Place::GLOBALS, self.player.place()].into_iter().for_each(|place| self.view.set_flags(place, KNOWN, true));
            world.store.rows().for_each(|(place, _)| self.view.mark_stale(place));
        }
    }
}
