//! Taking a Patch message. All its new values are made before any of them is stored.

use alloc::vec::Vec;

use cityrp_wire::frame::{FrameError, Item, Place};
use cityrp_wire::{BitStr, BitWriter, Bits, DecodeError, Fault, limits, patch};

use super::Client;
use crate::PeerError;

/// A group's place, and its UserID if it has one.
type Subject = (Place, Option<u32>);

impl Client {
    pub(super) fn take_patches(&mut self, message: &[u8], items: &[Item]) -> Result<(), PeerError> {
        let values = self.patched_values(message, items).map_err(|error| PeerError::malformed(error, self.schema()))?;
        for ((place, user_id), slot, value) in values {
            match self.admits(place, user_id) {
                true => self.confirm(place, slot, Some(value.as_bit_str())),
                false => self.replace_pending(place, slot, value),
            }
        }
        Ok(())
    }

    fn patched_values(&self, message: &[u8], items: &[Item]) -> Result<Vec<(Subject, u16, Bits)>, FrameError> {
        let mut new = BitWriter::growing().with_layout(self.schema().layout());
        let (mut values, mut subject, mut old_bytes) = (Vec::new(), Subject::default(), 0);
        for &item in items {
            if let Item::Group { place, user_id, .. } = item {
                subject = (place, user_id);
            }
            let Item::Entry { id, value: Some(span) } = item else { continue };
            let of_var = |error| FrameError { error, var: Some(id) };
            let refusal = |fault| of_var(DecodeError::new(fault, span.start as usize));
            let Some(old) = self.last_from_server(subject, id) else {
                if self.has_missed_messages || self.may_lose_values(subject.0) {
                    continue;
                }
                return Err(refusal(Fault::NoBase));
            };
            old_bytes += old.as_bytes().len();
            if old_bytes > limits::PATCHED_BYTES {
                return Err(refusal(Fault::TooLong));
            }
            patch::apply(self.var(id).codec(), old, (message, span), &mut new).map_err(of_var)?;
            values.push((subject, id, new.as_bit_str().into()));
        }
        Ok(values)
    }

    /// The value that the server last sent, wherever that is kept.
    fn last_from_server(&self, (place, user_id): Subject, slot: u16) -> Option<BitStr<'_>> {
        match self.is_here(place, user_id) {
            true => self.covers.confirmed(place, slot).unwrap_or_else(|| self.store().value(place, slot)),
            false => self.pending.value(place, slot).filter(|_| self.pending.is_for(place, user_id)),
        }
    }
}
