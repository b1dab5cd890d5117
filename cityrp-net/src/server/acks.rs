//! Datagrams from clients, and inputs by either lane.

use core::time::Duration;

use cityrp_wire::frame::datagram::{self, Ack};
use cityrp_wire::frame::{InputFrame, Span};

use super::peer::{Input, Peer};
use crate::world::Writer;
use crate::{DatagramError, Notice, World};

/// Takes a datagram whole, or not at all.
pub(super) fn receive_datagram(
    peer: &mut Peer,
    (world, scratch): (&World, &mut Writer),
    bytes: &[u8],
    now: Duration,
) -> Result<(), DatagramError> {
    if peer.is_closed() || peer.lane().is_none_or(|lane| Some(lane.tag()) != datagram::tag_of(bytes)) {
        return Err(DatagramError::Foreign);
    }
    let read = Ack::read(world.schema().format(), bytes, None);
    let Ack { messages, receipt, inputs, .. } = read.map_err(|error| DatagramError::Malformed(error.error))?;
    peer.hear_ack((messages, receipt), now)?;
    take_inputs(peer, (world, scratch), bytes, &inputs);
    Ok(())
}

/// `frames` were read from `message`, under the present manifest.
pub(super) fn take_inputs(
    peer: &mut Peer,
    (world, scratch): (&World, &mut Writer),
    message: &[u8],
    frames: &[InputFrame<Span>],
) {
    let Some(var) = world.schema().input() else { return };
    let (entity, inputs) = (peer.player().entity(), peer.real_time_mut().inputs_mut());
    for &InputFrame { number, seen_micros, value } in frames {
        if !inputs.is_new(number) {
            continue;
        }
        let value = value.and_then(|span| var.codec().decode(&mut span.reader(message, var.layout())).ok());
        let checked = world.encode(var, var, Some(&value.unwrap_or_default()), scratch).ok().map(|(bits, _)| bits);
        let checked = checked.filter(|bits| bits.is_none_or(|bits| var.keys_can_read(bits)));
        let seen_at = (seen_micros != 0).then(|| Duration::from_micros(seen_micros));
        let input = |bits| Input::new(number, seen_at, Notice::new(var, Some(entity), world.capture(var, bits)));
        inputs.add(number, checked.map(input));
    }
}
