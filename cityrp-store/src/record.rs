//! Records, and the values in them.

use std::fmt;
use std::sync::Arc;

use cityrp_net::wire::{BitReader, BitStr, Bits, limits};
use cityrp_net::{CodecChange, Descriptor, Layout, Schema, Session, Value, Var, VarKey};

use crate::{StoreError, StoreErrorKind};

const LONGEST_PART: usize = 1024;

/// The name of a record: a namespace, such as `account`, and a key in it. Each is any text of up to 1,024 bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordId(Arc<(String, String)>);

impl RecordId {
    /// The record called `key` in `namespace`.
    pub fn new(namespace: impl Into<String>, key: impl Into<String>) -> Self {
        Self(Arc::new((namespace.into(), key.into())))
    }

    /// The kind of thing that the record is of.
    pub fn namespace(&self) -> &str {
        &self.0.0
    }

    /// Which of them it is.
    pub fn key(&self) -> &str {
        &self.0.1
    }

    pub(crate) fn check(&self) -> Result<(), StoreError> {
        if self.namespace().len().max(self.key().len()) > LONGEST_PART {
            let message = format!("a record's namespace and key can each have {LONGEST_PART} bytes at most");
            return Err(StoreError::new(StoreErrorKind::Misuse, message));
        }
        Ok(())
    }
}

/// In quotes and escaped, since keys often come from players.
impl fmt::Display for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}/{:?}", self.namespace(), self.key())
    }
}

/// A record as the file has it.
#[derive(Clone, Debug)]
pub struct SavedRecord {
    pub(crate) id: RecordId,
    pub(crate) session: Session,
    /// Sorted by name.
    pub(crate) values: Vec<SavedValue>,
    pub(crate) set_aside: Vec<SavedValue>,
}

impl SavedRecord {
    /// Its name.
    pub fn id(&self) -> &RecordId {
        &self.id
    }

    /// The world in which it was last bound.
    pub fn session(&self) -> Session {
        self.session
    }

    /// Its values by name, those of vars that the schema no longer has included.
    pub fn values(&self) -> &[SavedValue] {
        &self.values
    }

    /// The values that did not fit and have since made way for others, oldest first. They are never loaded.
    pub fn set_aside(&self) -> &[SavedValue] {
        &self.set_aside
    }

    /// What a var would read as if the record were loaded, or `None` if the saved value does not fit it.
    pub fn get<K: VarKey>(&self, schema: &Schema, key: K) -> Option<K::Value> {
        let var = schema.var(key)?;
        let bits = self.find(var.name()).map(|saved| saved.fit(var)).transpose().ok()?;
        key.read(var, bits.as_ref().map(Bits::as_bit_str).or(var.default_bits())?, |_| None).ok()?
    }

    pub(crate) fn find(&self, name: &str) -> Option<&SavedValue> {
        self.values.binary_search_by(|saved| saved.name.as_str().cmp(name)).ok().map(|at| &self.values[at])
    }
}

/// One var's value, with the codec that it was saved in.
#[derive(Clone, Debug)]
pub struct SavedValue {
    name: String,
    codec: Arc<Descriptor>,
    bits: Bits,
}

impl SavedValue {
    /// `None` unless `bytes` are exactly one value of `codec`.
    pub(crate) fn parse(name: &str, codec: Arc<Descriptor>, bytes: &[u8]) -> Option<Self> {
        let mut reader = BitReader::new(Some(bytes).filter(|bytes| bytes.len() <= limits::VALUE_BYTES)?);
        if codec.is_nil_at(reader) {
            return None;
        }
        codec.skip(&mut reader).ok()?;
        Some(Self { name: name.into(), bits: BitStr::new(bytes, reader.position())?.into(), codec })
    }

    /// The var's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The codec that the var had.
    pub fn codec(&self) -> &Descriptor {
        &self.codec
    }

    /// The value.
    pub fn value(&self) -> Value {
        self.codec.decode(&mut self.bits.as_bit_str().reader(Layout::DEFAULT)).unwrap_or_default()
    }

    /// The value in the codec that `var` has now, unless that would alter it.
    pub(crate) fn fit(&self, var: &Var) -> Result<Bits, String> {
        let (old, new) = (self.codec(), var.codec());
        let bits = match CodecChange::between(old, new) {
            CodecChange::Same => self.bits.clone(),
            CodecChange::Clash => return Err(format!("it was saved as {old}, and {new} needs a migration")),
            change => {
                let value = self.value();
                let is_exact = |bits: &Bits| var.decode(bits.as_bit_str()).as_ref() == Some(&value);
                let converted = var.encode(&value).ok().flatten();
                (converted.filter(|bits| change == CodecChange::Widening || is_exact(bits)))
                    .ok_or_else(|| format!("it was saved as {old}, and does not fit {new}"))?
            }
        };
        // Only values that carry tags can hide a reference, whose width is not the same in every layout.
        let mut reader = bits.as_bit_str().reader(var.layout());
        if new.skip(&mut reader).is_err() || reader.remaining() != 0 || !var.keys_can_read(bits.as_bit_str()) {
            return Err("it is not a value of the var's type".into());
        }
        if !var.passes_validators(bits.as_bit_str()) {
            return Err("the validator refuses it".into());
        }
        Ok(bits)
    }
}
