//! Values on their way into the store or out of it.

use alloc::format;
use alloc::vec::Vec;

use cityrp_wire::{BitStr, BitWriter, Bits, EncodeError, limits};

use super::row::heap_bytes;
use super::{World, referent};
use crate::{Entity, Value, Var, VarError, VarErrorKind, VarKey};

pub(crate) type Writer = BitWriter<Vec<u8>>;

/// A value that is kept outside the store, where a removal cannot clear it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Payload {
    pub(crate) bits: Bits,
    /// For a reference, the generation that it meant when it was captured.
    pub(crate) referent: Option<u32>,
}

impl Payload {
    /// The bits and the referent. A default is never copied, or a cheap clear could cost a large one each time.
    pub(crate) fn or_default<'a>(payload: Option<&'a Self>, var: &'a Var) -> Option<(BitStr<'a>, Option<u32>)> {
        payload
            .map(|payload| (payload.bits.as_bit_str(), payload.referent))
            .or(var.default_bits().map(|bits| (bits, None)))
    }

    pub(crate) fn heap_bytes(payload: Option<&Self>) -> usize {
        payload.map_or(0, |payload| heap_bytes(payload.bits.as_bit_str()))
    }

    /// The entity that it meant, if it is a reference.
    pub(crate) fn entity(&self, var: &Var) -> Option<Entity> {
        Some(Entity { index: referent(var, self.bits.as_bit_str())?.index()?, generation: self.referent? })
    }
}

/// Whether `test` holds for the index of any entity or player in a value, however deep.
pub(crate) fn names_any(value: &Value, test: &impl Fn(u32) -> bool) -> bool {
    match value {
        Value::Entity(index) | Value::Player(index) => test(*index),
        Value::List(items) => items.iter().any(|item| names_any(item, test)),
        Value::Table(table) => table.iter().any(|(key, item)| names_any(key, test) || names_any(item, test)),
        _ => false,
    }
}

/// Asks the var's validators.
#[inline(always)]
pub(crate) fn check_value(var: &Var, bits: BitStr<'_>) -> Result<(), VarError> {
    match var.passes_validators(bits) {
        true => Ok(()),
        false => Err(VarError::new(var.name(), VarErrorKind::Invalid, "the validator refused the value")),
    }
}

impl World {
    pub(crate) fn capture(&self, var: &Var, bits: Option<BitStr<'_>>) -> Option<Payload> {
        bits.map(|bits| Payload {
            bits: bits.into(),
            referent: referent(var, bits).and_then(|place| self.resolve(place)),
        })
    }

    /// The payload's bits, unless they refer to an entity that has gone since.
    pub(crate) fn current<'p>(&self, var: &Var, payload: Option<&'p Payload>) -> Option<BitStr<'p>> {
        let Payload { bits, referent: generation } = payload?;
        let is_gone = referent(var, bits.as_bit_str())
            .is_some_and(|place| generation.is_none() || self.resolve(place) != *generation);
        (!is_gone).then(|| bits.as_bit_str())
    }

    /// Encodes a value into `scratch` and checks it. `None` is a clear. Also tells whether text was cut.
    #[inline(always)]
    pub(crate) fn encode<'s, K: VarKey>(
        &self,
        key: K,
        var: &Var,
        value: Option<&K::Value>,
        scratch: &'s mut Writer,
    ) -> Result<(Option<BitStr<'s>>, bool), VarError> {
        scratch.clear();
        let Some(value) = value else { return Ok((None, false)) };
        let generation = key.write(var, value, scratch).map_err(|error| VarError::does_not_fit(var, error))?;
        let bits = scratch.as_bit_str();
        if bits.is_empty() || var.codec().is_nil_at(bits.reader(var.layout())) {
            return Ok((None, false));
        }
        if bits.len() > 8 * limits::VALUE_BYTES {
            return Err(VarError::does_not_fit(var, EncodeError::TooLarge));
        }
        if let Some(place) = referent(var, bits)
            && self.store.row(place).is_none_or(|live| generation.is_some_and(|meant| meant != live.generation()))
        {
            let cause = format!("there is no such entity at index {}", place.0 - 1);
            return Err(VarError::new(var.name(), VarErrorKind::DeadReference, cause));
        }
        check_value(var, bits)?;
        Ok((Some(bits), scratch.has_truncated()))
    }
}
