//! A client's side of the unreliable lane.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::time::Duration;

use cityrp_wire::Bytes;
use cityrp_wire::frame::compact::{Inspection, PackedState, Unpacked, packed_tag};
use cityrp_wire::frame::datagram::{self, ACK_HEAD_BITS, Ack, ReadState};
use cityrp_wire::frame::{FrameError, Item, Live, Note};

use super::lane::Lane;
use super::{Client, Phase};
use crate::handle::Locator;
use crate::world::Row;
use crate::{DatagramError, Features, Goodbye, Tick};

/// What a client has for datagrams. Only the lane belongs to one manifest.
#[derive(Debug, Default)]
pub(super) struct Datagrams {
    transport_has_them: bool,
    lane: Option<Box<Lane>>,
    /// A newer one says all that an older one does.
    unpolled: Option<Bytes>,
    dropped: u64,
    round_trip: Option<Duration>,
}

impl Datagrams {
    /// What to offer of the features that a program wants.
    pub(super) fn offer(&self, wanted: Features) -> Features {
        match wanted.contains(Features::DATAGRAMS) && self.transport_has_them {
            true => wanted | Features::TICKS,
            false => wanted.without(Features::DATAGRAMS),
        }
    }

    #[inline]
    pub(super) fn has_lane(&self) -> bool {
        self.lane.is_some()
    }

    #[inline]
    pub(super) fn points_bytes(&self) -> usize {
        self.lane.as_ref().map_or(0, |lane| lane.points().heap_bytes())
    }

    fn undo_basis(&mut self) {
        self.lane.iter_mut().for_each(|lane| lane.points_mut().undo());
    }

    pub(super) fn record_codebook(&mut self) {
        self.lane.iter_mut().for_each(|lane| lane.record_codebook());
    }

    pub(super) fn is_ack_due(&self) -> bool {
        self.lane.as_ref().is_some_and(|lane| lane.is_ack_due())
    }
}

impl Client {
    /// Says whether the transport carries datagrams. The adapters of `cityrp-transport` do this themselves.
    ///
    /// Only then is [`Features::DATAGRAMS`] offered. Once the announcement has been polled, it counts from the next
    /// [`reconnect`](Self::reconnect).
    pub fn set_has_datagrams(&mut self, has_datagrams: bool) {
        self.datagrams.transport_has_them = has_datagrams;
        if self.phase == Phase::Announced && self.outbox.pop().is_some() {
            self.announce_self();
        }
    }

    /// Takes one datagram from the server. `now` is on the clock that [`flush`](Self::flush) is given.
    ///
    /// One that is refused changes nothing, and is counted. The connection goes on, so the error is only for a log.
    pub fn receive_datagram(&mut self, datagram: &[u8], now: Duration) -> Result<(), DatagramError> {
        let mut items = core::mem::take(&mut self.items);
        let mut room = self.unpacking.as_mut().map(|unpacking| unpacking.lend_room()).unwrap_or_default();
        let result = self.take_datagram((datagram, now), &mut items, &mut room);
        if let Some(unpacking) = &mut self.unpacking {
            unpacking.finish_datagram(room);
        }
        self.items = items;
        if result.is_err() {
            self.datagrams.undo_basis();
            self.datagrams.dropped += 1;
        }
        result
    }

    /// The next datagram for the server. Send it at once, or not at all.
    pub fn poll_datagram(&mut self) -> Option<Bytes> {
        self.datagrams.unpolled.take()
    }

    /// How many datagrams were bad, stale, duplicate or foreign.
    pub fn datagrams_dropped(&self) -> u64 {
        self.datagrams.dropped
    }

    /// The time to the server and back, as datagrams show it, or else the time from an input until it is applied.
    pub fn round_trip(&self) -> Option<Duration> {
        self.datagrams.round_trip.or(self.inputs.round_trip())
    }

    /// The flush of the last datagram that was applied under this manifest.
    #[doc(hidden)]
    pub fn datagram_tick(&self) -> Option<Tick> {
        self.datagrams.lane.as_ref()?.flush()
    }

    /// Reads a datagram as [`receive_datagram`](Self::receive_datagram) would, and changes nothing.
    ///
    /// One that is plain can be read even if it would be dropped. `notes` gets each field that was read.
    #[doc(hidden)]
    pub fn inspect_datagram<'a>(
        &mut self,
        bytes: &'a [u8],
        notes: Option<&mut Vec<Note>>,
    ) -> Inspection<'a, Result<ReadState, DatagramError>> {
        let (mut items, mut unpacked) = (Vec::new(), Unpacked::default());
        let body = self.read_datagram(bytes, (&mut items, &mut unpacked), notes).map(|(state, _)| state);
        self.datagrams.undo_basis();
        let values = if unpacked.values().is_empty() { bytes.into() } else { unpacked.values().to_vec().into() };
        Inspection { body, items, values }
    }

    /// Gives its basis too, if it is packed, and leaves the points on trial at that.
    fn read_datagram(
        &mut self,
        bytes: &[u8],
        (items, unpacked): (&mut Vec<Item>, &mut Unpacked),
        notes: Option<&mut Vec<Note>>,
    ) -> Result<(ReadState, Option<u64>), DatagramError> {
        let (lane, tag) =
            self.datagrams.lane.as_deref_mut().zip(datagram::tag_of(bytes)).ok_or(DatagramError::Foreign)?;
        let (format, malformed) =
            (self.world.schema().format(), |error: FrameError| DatagramError::Malformed(error.error));
        if tag == lane.tag() {
            return Ok((ReadState::read(format, bytes, items, notes).map_err(malformed)?, None));
        }
        let unpacking =
            self.unpacking.as_deref().filter(|_| tag == packed_tag(lane.tag())).ok_or(DatagramError::Foreign)?;
        let packed = PackedState::open(format, bytes, notes).map_err(DatagramError::Malformed)?;
        let (admitted, basis) = (lane.admit_packed(&packed)?, packed.basis);
        lane.points_mut().try_basis(basis);
        let read = packed.read(
            (format, unpacking.unpacker(), lane.points()),
            (admitted.tick().number(), |place| lane.standing(admitted, place)),
            unpacking.held(&self.world, &self.covers),
            (items, unpacked),
        );
        Ok((read.map_err(malformed)?, Some(basis)))
    }

    fn take_datagram(
        &mut self,
        (bytes, now): (&[u8], Duration),
        items: &mut Vec<Item>,
        unpacked: &mut Unpacked,
    ) -> Result<(), DatagramError> {
        let (ReadState { header, applied, motions }, basis) = self.read_datagram(bytes, (items, unpacked), None)?;
        let lane = self.datagrams.lane.as_mut().ok_or(DatagramError::Foreign)?;
        let (admitted, values) = (lane.admit(header)?, if basis.is_some() { unpacked.values() } else { bytes });

        let (mut motions, mut moved, mut is_current) = (motions.into_iter(), Vec::new(), true);
        items.retain(|item| {
            if let Item::Group { place, .. } = *item {
                is_current = lane.speaks_for(admitted, place);
                moved.extend(motions.next().filter(|_| is_current).map(|motion| (place, motion)));
            }
            is_current
        });
        let own = self.world.place(Locator::Me).unwrap_or_default();
        let applied = applied.filter(|_| lane.speaks_for(admitted, own));
        lane.record_applied(admitted, now);
        if let Some(unpacking) = &mut self.unpacking {
            let (format, point) =
                (self.world.schema().format(), (header.sequence, admitted.tick().number(), basis.unwrap_or(0)));
            let held = unpacking.held(&self.world, &self.covers);
            lane.points_mut().record((format, unpacking.unpacker()), point, (values, items), held);
            unpacking.take_datagram(values, items);
        }
        self.datagrams.round_trip = header.round_trip_millis.map(Duration::from_millis).or(self.datagrams.round_trip);

        moved.iter().filter_map(|&(place, _)| self.world.store().row(place)).for_each(Row::preload);
        self.world.departed().close();
        if let Err(error) = self.apply(values, items).and_then(|()| self.check_size()) {
            self.abort(Goodbye::because_of(&error));
        }
        applied.into_iter().for_each(|input| self.inputs.take_applied(input, now));
        self.smoothing.iter_mut().for_each(|it| it.take_datagram(&self.world, (admitted.tick(), now), &moved));
        Ok(())
    }

    /// Counts a reliable message that was read, for the server to hear of.
    #[inline]
    pub(super) fn record_message(&mut self, items: &[Item]) {
        if let Some(lane) = &mut self.datagrams.lane {
            lane.record_message(self.world.schema().format(), items);
        }
    }

    /// Drops all that belongs to a manifest.
    pub(super) fn close_lane(&mut self) {
        (self.datagrams.lane, self.datagrams.unpolled) = (None, None);
        self.inputs.start_over();
    }

    pub(super) fn take_live(&mut self, live: Live) {
        match live {
            Live::Lane { tag, datagram_bytes } => {
                self.datagrams.lane = Some(Box::new(Lane::new(tag, datagram_bytes.into())));
            }
            Live::Teleport { place, micros_ago } => {
                let age = Duration::from_micros(micros_ago);
                self.smoothing.iter_mut().for_each(|smoothing| smoothing.take_teleport(&self.world, place, age));
            }
            Live::Applied { input } => self.inputs.take_applied(input, self.now),
        }
    }

    /// Acknowledges what has come, with the inputs that the server may lack.
    pub(super) fn send_ack(&mut self) {
        let Some(lane) = &mut self.datagrams.lane else { return };
        if lane.is_ack_due() || self.inputs.is_due_datagram(self.now) {
            let (messages, receipt) = lane.acknowledge(self.now);
            let most_bits = (8 * lane.datagram_bytes()).saturating_sub(ACK_HEAD_BITS);
            let inputs = self.inputs.for_datagram(self.now, most_bits);
            self.datagrams.unpolled = Some(Ack { tag: lane.tag(), messages, receipt, inputs: &inputs[..] }.write());
        }
    }
}
