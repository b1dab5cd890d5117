//! What a connection has only in a game with movement: its lane, its inputs, and the teleports that it is due.

use alloc::collections::VecDeque;
use core::time::Duration;

use cityrp_manifest::__private::Header;
use cityrp_wire::Bytes;
use cityrp_wire::frame::datagram::{MOST_IN_A_FLUSH, Receipt};
use cityrp_wire::frame::{Live, Place};

use super::inputs::Inputs;
use super::lane::{Lane, Opening, Room};
use super::outbox::Outbox;
use crate::places::{PlaceSet, Word};
use crate::server::config::ServerConfig;
use crate::{DatagramError, Tick};

/// Older ones than these are out of date.
const MOST_UNPOLLED: usize = 2 * MOST_IN_A_FLUSH;

/// The state and the counters of one connection's datagrams and inputs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RealTimeInfo {
    /// Whether unreliable vars go by datagram. They go reliably if the client takes no datagrams, or is answering none.
    pub uses_datagrams: bool,
    /// The time to the client and back. It is `None` until a datagram has been acknowledged.
    pub round_trip: Option<Duration>,
    /// What the client may be sent now: its budget, or less while loss or delay is high.
    pub bytes_per_second: usize,
    /// Bytes of all the datagrams made for it.
    pub bytes_sent: u64,
    /// The number of those datagrams.
    pub datagrams_sent: u64,
    /// Those that were not acknowledged in time.
    pub datagrams_lost: u64,
    /// Those from it that were bad or foreign.
    pub datagrams_dropped: u64,
    /// Its inputs that failed their checks, or came faster than time passed.
    pub inputs_dropped: u64,
    /// Its inputs that have come and were not yet polled. A game can leave one or two, to even out their arrival.
    pub inputs_waiting: usize,
}

#[derive(Debug, Default)]
pub(in crate::server) struct RealTime {
    lane: Option<Lane>,
    /// Tags count up from it, so that no two lanes of a connection are mistaken for each other.
    first_tag: Option<u16>,
    budget: Option<usize>,
    datagram_bytes: Option<usize>,
    inputs: Inputs,
    teleports: PlaceSet,
    unpolled: VecDeque<Bytes>,
    counts: RealTimeInfo,
}

/// Differs from one connection to the next, and depends on nothing that its client is not told anyway.
fn first_tag(Header { session, clock, own_index, own_user_id, .. }: &Header) -> u16 {
    let parts =
        [session.process(), session.world(), clock.as_micros() as u64, (*own_user_id).into(), (*own_index).into()];
    (parts.into_iter().fold(0, |hash: u64, part| (hash.rotate_left(29) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15))
        >> 48) as u16
}

impl RealTime {
    #[inline(always)]
    pub(in crate::server) fn lane(&self) -> Option<&Lane> {
        self.lane.as_ref()
    }

    #[inline(always)]
    pub(in crate::server) fn lane_mut(&mut self) -> Option<&mut Lane> {
        self.lane.as_mut()
    }

    pub(in crate::server) fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    pub(in crate::server) fn inputs_mut(&mut self) -> &mut Inputs {
        &mut self.inputs
    }

    pub(in crate::server) fn teleports_mut(&mut self) -> &mut PlaceSet {
        &mut self.teleports
    }

    pub(in crate::server) fn set_budget(&mut self, bytes_per_second: usize) {
        self.budget = Some(bytes_per_second);
    }

    pub(in crate::server) fn set_datagram_bytes(&mut self, bytes: usize) {
        self.datagram_bytes = Some(bytes);
    }

    fn budget(&self, config: &ServerConfig) -> usize {
        self.budget.unwrap_or(config.bytes_per_second).max(ServerConfig::LEAST_BYTES_PER_SECOND)
    }

    pub(super) fn info(&self, config: &ServerConfig) -> RealTimeInfo {
        let (lane, budget) = (self.lane(), self.budget(config));
        RealTimeInfo {
            uses_datagrams: lane.is_some_and(|lane| !lane.is_down()),
            round_trip: lane.and_then(Lane::round_trip),
            bytes_per_second: lane.map_or(budget, |lane| lane.rate(budget)),
            datagrams_lost: self.counts.datagrams_lost + lane.map_or(0, Lane::lost),
            inputs_dropped: self.inputs.dropped(),
            inputs_waiting: self.inputs.waiting(),
            ..self.counts
        }
    }

    /// Starts a lane for the manifest that has just been queued. Returns the message that must come next.
    pub(super) fn open_lane(
        &mut self,
        (header, is_compact): (&Header, bool),
        outbox: &Outbox,
        config: &ServerConfig,
    ) -> Live {
        let tag = self.first_tag.get_or_insert_with(|| first_tag(header)).wrapping_add(header.number);
        let datagram_bytes =
            self.datagram_bytes.map_or(config.datagram_bytes, |bytes| bytes.min(config.datagram_bytes));
        let datagram_bytes = datagram_bytes.clamp(ServerConfig::LEAST_DATAGRAM_BYTES, u16::MAX.into());
        self.lane = Some(Lane::new(Opening {
            tag,
            first_sequence: config.first_count + self.counts.datagrams_sent,
            datagram_bytes,
            reliable: (outbox.total_messages() + 1, outbox.total_bytes()),
            now: header.clock,
            is_compact,
        }));
        Live::Lane { tag, datagram_bytes: datagram_bytes as u16 }
    }

    /// Ends all that belongs to a manifest. Returns the places on which the client may lack something.
    pub(super) fn end_manifest(&mut self) -> impl Iterator<Item = Word> + use<> {
        self.inputs.start_over();
        self.unpolled.clear();
        self.teleports.clear();
        let lane = self.lane.take();
        self.counts.datagrams_lost += lane.as_ref().map_or(0, Lane::lost);
        lane.into_iter().flat_map(|lane| lane.outstanding(true))
    }

    /// These no longer exist for the client.
    pub(in crate::server) fn forget(&mut self, word: Word) {
        self.teleports.subtract(word);
        self.lane.iter_mut().for_each(|lane| lane.forget(word));
    }

    pub(super) fn pass(&mut self, elapsed: Duration, config: &ServerConfig) {
        self.inputs.pass(elapsed, config);
    }

    /// Whether it is due a reliable message, or an entry for the last input.
    #[inline]
    pub(super) fn has_news(&self) -> bool {
        self.inputs.has_news() || !self.teleports.is_empty()
    }

    pub(super) fn make_room(
        &mut self,
        now: Duration,
        (outbox, book_version): (&Outbox, u32),
        config: &ServerConfig,
    ) -> Option<Room> {
        let budget = self.budget(config);
        Some(self.lane.as_mut()?.make_room(now, budget, (outbox.total_messages(), outbox.total_bytes()), book_version))
    }

    /// Queues a datagram that has these entities, each with whether it was moving.
    pub(in crate::server) fn send(
        &mut self,
        tick: Tick,
        datagram: Bytes,
        entries: impl Iterator<Item = (Place, bool)>,
    ) {
        let Some(lane) = &mut self.lane else { return };
        lane.record_sent(tick, datagram.len(), entries);
        self.counts.datagrams_sent += 1;
        self.counts.bytes_sent += datagram.len() as u64;
        if self.unpolled.len() == MOST_UNPOLLED {
            self.unpolled.pop_front();
        }
        self.unpolled.push_back(datagram);
    }

    pub(super) fn poll_datagram(&mut self) -> Option<Bytes> {
        self.unpolled.pop_front()
    }

    pub(super) fn hear(
        &mut self,
        ack: (u64, Option<Receipt>),
        outbox: &Outbox,
        now: Duration,
    ) -> Result<(), DatagramError> {
        self.lane.as_mut().ok_or(DatagramError::Foreign)?.hear(ack, outbox.polled_messages(), now)
    }

    pub(in crate::server) fn count_dropped(&mut self) {
        self.counts.datagrams_dropped += 1;
    }
}
