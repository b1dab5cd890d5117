//! Bringing a saved value back, under a schema that may have changed since.

use alloc::format;
use alloc::string::String;

use cityrp_wire::{BitStr, Bits, Descriptor, Layout, Value};

use crate::reshape::reshape;
use crate::{CodecChange, Schema, Var, VarKey};

/// What [`Var::restore`] made of a saved value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Restored {
    /// The value in the codec that the var has now.
    pub bits: Bits,
    /// Whether a struct in it has gained or lost a field. A store should then keep the saved value too.
    pub is_reshaped: bool,
}

/// Why a saved value cannot be given to a var.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RestoreError(String);

impl Var {
    /// For a store: makes a value that was saved as `codec` fit to load into this var, unless that would alter it.
    /// The var's Rust types and validators must accept it too.
    ///
    /// A struct, at any depth, drops the fields that it no longer has. A field that it gains takes its value from the
    /// var's default, or else is its codec's [zero](Descriptor::zero).
    ///
    /// `codec` must have passed [`Descriptor::check`].
    pub fn restore(&self, codec: &Descriptor, saved: BitStr<'_>) -> Result<Restored, RestoreError> {
        let (bits, is_reshaped) = match self.convert(codec, saved) {
            Ok(bits) => (bits, false),
            Err(cause) => (self.reshape(codec, saved).ok_or(RestoreError(cause))?, true),
        };
        // Only values that carry tags can hide a reference, whose width is not the same in every layout.
        let mut reader = bits.as_bit_str().reader(self.layout());
        let is_one_value =
            !self.codec().is_nil_at(reader) && self.codec().skip(&mut reader).is_ok() && reader.remaining() == 0;
        if !is_one_value || !self.keys_can_read(bits.as_bit_str()) {
            return Err(RestoreError("it is not a value of the var's type".into()));
        }
        if !self.passes_validators(bits.as_bit_str()) {
            return Err(RestoreError("the validator refuses it".into()));
        }
        Ok(Restored { bits, is_reshaped })
    }

    fn convert(&self, old: &Descriptor, saved: BitStr<'_>) -> Result<Bits, String> {
        let new = self.codec();
        match CodecChange::between(old, new) {
            CodecChange::Same => Ok(saved.into()),
            CodecChange::Clash => Err(format!("it was saved as {old}, and {new} needs a migration")),
            change => {
                let value = old.decode(&mut saved.reader(Layout::DEFAULT)).unwrap_or_default();
                let converted = self.encode(&value).ok().flatten();
                (converted.filter(|bits| change == CodecChange::Widening || self.reads_as(bits, &value)))
                    .ok_or_else(|| format!("it was saved as {old}, and does not fit {new}"))
            }
        }
    }

    fn reshape(&self, old: &Descriptor, saved: BitStr<'_>) -> Option<Bits> {
        let value = old.decode(&mut saved.reader(Layout::DEFAULT)).ok()?;
        let has_struct = old.contains(&|codec| matches!(codec, Descriptor::Struct(_)));
        let reshaped = has_struct.then(|| reshape(&value, old, self.codec(), self.default().as_ref()))??;
        self.encode(&reshaped).ok()?.filter(|bits| self.reads_as(bits, &reshaped))
    }

    fn reads_as(&self, bits: &Bits, value: &Value) -> bool {
        self.decode(bits.as_bit_str()).as_ref() == Some(value)
    }
}

impl Schema {
    /// For a store: what `key` would read if its var held `bits`, or with none if it were unset. References read as
    /// `None`, since there is no world to look them up in.
    pub fn read<K: VarKey>(&self, key: K, bits: Option<BitStr<'_>>) -> Option<K::Value> {
        let var = self.var(key)?;
        key.read(var, bits.or(var.default_bits())?, |_| None).ok()?
    }
}
