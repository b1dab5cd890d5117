//! Taking Packed messages, whose differences are from the values that the server last sent.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use cityrp_wire::frame::compact::{Inspection, Unpacked, Unpacker};
use cityrp_wire::frame::{FrameError, Item, Kind, Note, Place, ToClient};
use cityrp_wire::{BitStr, BitWriter, Bits, DecodeError, Fault};

use super::Client;
use super::apply::extract;
use super::covers::Covers;
use crate::world::{Remap, heap_bytes};
use crate::{Features, PeerError, Schema, World};

/// About what an entry of [`Bases`] takes besides a long value, with its share of the tree.
const BASE_BYTES: usize = 56;
/// The room of a larger message than this is not kept.
const MOST_KEPT_BYTES: usize = 1 << 20;

/// The values that have scalars, as the messages alone leave them. An engine can drop those of the world at any time.
#[derive(Debug, Default)]
struct Bases {
    values: BTreeMap<(Place, u16), Bits>,
    bytes: usize,
}

impl Bases {
    fn put(&mut self, cell: (Place, u16), value: Option<BitStr<'_>>) {
        let weight = |bits: BitStr<'_>| BASE_BYTES + heap_bytes(bits);
        let old = match value {
            Some(value) => self.values.insert(cell, value.into()),
            None => self.values.remove(&cell),
        };
        self.bytes = self.bytes + value.map_or(0, weight) - old.map_or(0, |old| weight(old.as_bit_str()));
    }

    fn clear(&mut self, place: Place) {
        while let Some((&cell, _)) = self.values.range((place, 0)..=(place, u16::MAX)).next() {
            self.put(cell, None);
        }
    }

    /// The spans of `items` are of `values`.
    fn take_steps(&mut self, unpacker: &Unpacker, values: &[u8], items: &[Item]) {
        let (mut current, mut scratch) = (Place::GLOBALS, BitWriter::growing());
        for &item in items {
            match item {
                Item::Remove(place) | Item::Hide(place) => self.clear(place),
                Item::Create(creation) => self.clear(creation.place),
                Item::Group { place, complete, .. } => {
                    current = place;
                    if complete {
                        self.clear(place);
                    }
                }
                Item::Entry { id, value } if unpacker.has_scalars(id) => {
                    self.put((current, id), extract(values, value, &mut scratch));
                }
                _ => {}
            }
        }
    }

    fn remap(self, remap: &Remap) -> Self {
        let mut kept = Self::default();
        for ((place, slot), bits) in self.values {
            if let Ok((var, bits)) = remap.convert(place, slot, Some(&bits)) {
                kept.put((place, var.slot()), bits.as_ref().map(Bits::as_bit_str));
            }
        }
        kept
    }
}

#[derive(Debug)]
pub(super) struct Unpacking {
    unpacker: Unpacker,
    /// Only where there is an engine. Elsewhere the world has them.
    bases: Option<Bases>,
    unpacked: Unpacked,
}

impl Unpacking {
    /// What a manifest leaves of `last`, which is `None` if it starts a world.
    pub(super) fn for_manifest(
        last: Option<Box<Self>>,
        (schema, remap): (&Schema, &Remap),
        has_engine: bool,
    ) -> Option<Box<Self>> {
        let format = Some(schema.format()).filter(|format| format.features.contains(Features::COMPACT))?;
        let bases = has_engine.then(|| last.and_then(|last| last.bases).unwrap_or_default().remap(remap));
        Some(Box::new(Self { unpacker: Unpacker::new(format), bases, unpacked: Unpacked::default() }))
    }

    pub(super) fn unpacker(&self) -> &Unpacker {
        &self.unpacker
    }

    /// Gives the values that differences are from.
    #[inline(always)]
    pub(super) fn held<'a>(
        &'a self,
        world: &'a World,
        covers: &'a Covers,
    ) -> impl Fn(Place, u16) -> Option<BitStr<'a>> {
        move |place, slot| match &self.bases {
            Some(bases) => bases.values.get(&(place, slot)).map(Bits::as_bit_str),
            None if covers.is_empty() => world.store().value(place, slot),
            None => covers.confirmed(place, slot).unwrap_or_else(|| world.store().value(place, slot)),
        }
    }

    /// Room to read a datagram in, until [`finish_datagram`](Self::finish_datagram).
    pub(super) fn lend_room(&mut self) -> Unpacked {
        core::mem::take(&mut self.unpacked)
    }

    /// Follows the steps of any message that has been applied.
    #[inline]
    pub(super) fn finish_message(&mut self, message: &[u8], items: &[Item]) {
        let values = if Kind::of(message) == Some(Kind::Packed) { self.unpacked.values() } else { message };
        if let Some(bases) = self.bases.as_mut().filter(|_| Kind::of(message) != Some(Kind::Patch)) {
            bases.take_steps(&self.unpacker, values, items);
        }
        if self.unpacked.heap_bytes() > MOST_KEPT_BYTES {
            self.unpacked = Unpacked::default();
        }
    }

    /// Follows the steps of a datagram that has been applied. Their spans are of `values`.
    pub(super) fn take_datagram(&mut self, values: &[u8], items: &[Item]) {
        self.bases.iter_mut().for_each(|bases| bases.take_steps(&self.unpacker, values, items));
    }

    pub(super) fn finish_datagram(&mut self, room: Unpacked) {
        self.unpacked = if room.heap_bytes() > MOST_KEPT_BYTES { Unpacked::default() } else { room };
    }

    /// About how much memory it takes.
    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        self.unpacker.heap_bytes() + self.bases.as_ref().map_or(0, |bases| bases.bytes)
    }

    #[inline]
    pub(super) fn forget(&mut self, place: Place) {
        self.unpacker.forget(place);
    }
}

impl Client {
    /// Whether its state, with all that it keeps to read differences by, is within the limit.
    #[inline]
    pub(super) fn check_size(&self) -> Result<(), PeerError> {
        let kept =
            self.unpacking.as_ref().map_or(0, |unpacking| unpacking.heap_bytes() + self.datagrams.points_bytes());
        if self.world.store().bytes() + kept > self.config.state_bytes { Err(PeerError::StateTooLarge) } else { Ok(()) }
    }

    #[inline(always)]
    pub(super) fn can_unpack(&self, message: &[u8]) -> bool {
        self.unpacking.is_some() && Kind::of(message) == Some(Kind::Packed)
    }

    /// Reads a message as [`receive`](Self::receive) would, and changes nothing. `notes` gets each field that was read.
    #[doc(hidden)]
    pub fn inspect<'a>(&self, message: &'a [u8], notes: Option<&mut Vec<Note>>) -> Inspection<'a> {
        let (mut items, mut unpacked) = (Vec::new(), Unpacked::default());
        let body = match self.unpacking.as_deref().filter(|_| self.can_unpack(message)) {
            Some(unpacking) => self.unpack(unpacking, message, (&mut items, &mut unpacked), notes),
            None => ToClient::read(self.schema().format(), message, &mut items, notes),
        };
        let values = if unpacked.values().is_empty() { message.into() } else { unpacked.values().to_vec().into() };
        Inspection { body, items, values }
    }

    fn unpack(
        &self,
        unpacking: &Unpacking,
        message: &[u8],
        out: (&mut Vec<Item>, &mut Unpacked),
        notes: Option<&mut Vec<Note>>,
    ) -> Result<ToClient<'static>, FrameError> {
        let (unpacker, message) = (&unpacking.unpacker, (self.schema().format(), message));
        match unpacking.bases.is_none() && self.covers.is_empty() {
            // The usual case has a reader of its own, with the lookup inlined.
            true => unpacker.read(
                message,
                #[inline(always)]
                |place, slot| self.store().value(place, slot),
                out,
                notes,
            ),
            false => unpacker.read(message, unpacking.held(&self.world, &self.covers), out, notes),
        }
    }

    /// Leaves what it has read for [`take_packed`](Self::take_packed).
    #[inline(never)]
    pub(super) fn read_packed(
        &mut self,
        message: &[u8],
        items: &mut Vec<Item>,
    ) -> Result<ToClient<'static>, FrameError> {
        let Some(mut unpacking) = self.unpacking.take() else {
            return Err(DecodeError::new(Fault::UnknownKind, 0).into());
        };
        let mut unpacked = core::mem::take(&mut unpacking.unpacked);
        let read = self.unpack(&unpacking, message, (items, &mut unpacked), None);
        unpacking.unpacked = unpacked;
        self.unpacking = Some(unpacking);
        read
    }

    #[inline(never)]
    pub(super) fn take_packed(&mut self, items: &Vec<Item>) -> Result<(), PeerError> {
        let mut unpacked = self.unpacking.as_mut().map(|it| core::mem::take(&mut it.unpacked)).unwrap_or_default();
        self.apply(unpacked.values(), items)?;
        if let Some(unpacking) = &mut self.unpacking {
            unpacking.unpacker.take(&mut unpacked);
            unpacking.unpacked = unpacked;
        }
        Ok(())
    }
}
