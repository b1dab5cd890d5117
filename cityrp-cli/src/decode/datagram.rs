//! A datagram of a capture, and what became of it.

use std::borrow::Cow;

use cityrp_net::harness::Delivery;
use cityrp_net::wire::frame::compact::Inspection;
use cityrp_net::wire::frame::datagram::ReadState;
use cityrp_net::wire::frame::{Item, Note};
use cityrp_net::{Client, DatagramError, Tick};

use crate::capture::Record;

pub(super) enum Fate {
    Applied(Tick),
    Dropped(DatagramError),
    Lost,
}

pub(super) struct Datagram<'a> {
    pub(super) len: usize,
    /// Its bytes, and after them the values that its differences lead to.
    pub(super) values: Cow<'a, [u8]>,
    pub(super) fate: Fate,
    /// `None` if it is not a State of the client's lane, or is packed and builds on what the client lacks.
    pub(super) state: Option<ReadState>,
    /// Empty if there is no `state`.
    pub(super) items: Vec<Item>,
    /// All that could be read, if they were asked for.
    pub(super) notes: Vec<Note>,
}

impl<'a> Datagram<'a> {
    /// Reads it, and hands it to the client if it arrived.
    pub(super) fn take(client: &mut Client, record: Record<'a>, wants_notes: bool) -> Self {
        let (bytes, mut notes) = (record.bytes, Vec::new());
        let Inspection { body, mut items, values } = client.inspect_datagram(bytes, wants_notes.then_some(&mut notes));
        let fate = match record.delivery {
            Delivery::Lost => Fate::Lost,
            _ => match client.receive_datagram(bytes, record.time.unwrap_or_default()) {
                Ok(()) => Fate::Applied(client.datagram_tick().unwrap_or_default()),
                Err(error) => Fate::Dropped(error),
            },
        };
        if body.is_err() {
            items.clear();
        }
        Self { len: bytes.len(), values, fate, state: body.ok(), items, notes }
    }
}

/// Its name in the specification.
pub fn drop_name(error: &DatagramError) -> &'static str {
    match error {
        DatagramError::Malformed(error) => error.fault().name(),
        DatagramError::Stale => "stale",
        DatagramError::Duplicate => "duplicate",
        DatagramError::NeverSent => "never_sent",
        _ => "foreign",
    }
}
