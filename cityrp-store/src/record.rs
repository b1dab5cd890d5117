//! Records, and the values in them.

use std::fmt;
use std::sync::Arc;

use cityrp_net::wire::{BitReader, BitStr, BitWriter, Bits, limits};
use cityrp_net::{Descriptor, Layout, RestoreError, Restored, Schema, Session, Value, Var, VarKey};

use crate::error::Failure;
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

/// A record as the database has it.
#[derive(Clone, Debug)]
pub struct SavedRecord {
    pub(crate) id: RecordId,
    pub(crate) session: Session,
    /// Sorted by name.
    pub(crate) values: Vec<SavedValue>,
    pub(crate) set_aside: Vec<SavedValue>,
}

impl SavedRecord {
    /// A record to [`import`](crate::import). No two of `values` may have one name.
    pub fn new(
        id: RecordId,
        session: Session,
        mut values: Vec<SavedValue>,
        set_aside: Vec<SavedValue>,
    ) -> Result<Self, StoreError> {
        id.check()?;
        values.sort_by(|a, b| a.name.cmp(&b.name));
        match values.windows(2).find(|pair| pair[0].name == pair[1].name) {
            Some(pair) => Err(StoreError::new(StoreErrorKind::Misuse, format!("var {:?} comes twice", pair[0].name))),
            None => Ok(Self { id, session, values, set_aside }),
        }
    }

    /// Each row has a name, and the value unless that is damaged. `values` are sorted.
    pub(crate) fn from_rows(
        id: RecordId,
        session: Session,
        values: Vec<(String, Option<SavedValue>)>,
        set_aside: Vec<(String, Option<SavedValue>)>,
    ) -> Result<Self, Failure> {
        let damaged = |name| Failure(StoreErrorKind::Damaged, format!("the value of {name:?} is damaged"));
        let values =
            values.into_iter().map(|(name, value)| value.ok_or_else(|| damaged(name))).collect::<Result<_, _>>()?;
        // A migration sets damaged values aside too, and they must not stand in the way of a load.
        Ok(Self { id, session, values, set_aside: set_aside.into_iter().filter_map(|(_, value)| value).collect() })
    }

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

    /// The values that did not fit, or not whole, and have since made way for others, oldest first. They are never loaded.
    pub fn set_aside(&self) -> &[SavedValue] {
        &self.set_aside
    }

    /// What a var would read as if the record were loaded, or `None` if the saved value does not fit it.
    pub fn get<K: VarKey>(&self, schema: &Schema, key: K) -> Option<K::Value> {
        let var = schema.var(key)?;
        let restored = self.find(var.name()).map(|saved| saved.restore(var)).transpose().ok()?;
        schema.read(key, restored.as_ref().map(|restored| restored.bits.as_bit_str()))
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
    /// A value from what [`as_bytes`](Self::as_bytes) gives. They must be one value of `codec`, and not nil.
    pub fn from_bytes(name: &str, codec: Descriptor, bytes: &[u8]) -> Result<Self, StoreError> {
        let refuse = |cause| StoreError::new(StoreErrorKind::Misuse, cause);
        if name.len() > limits::NAME_BYTES {
            return Err(refuse(format!("a var's name can have {} bytes at most", limits::NAME_BYTES)));
        }
        codec.check().map_err(|error| refuse(format!("codec {codec}: {error}")))?;
        let value = Self::parse(name, Arc::new(codec), bytes);
        value.ok_or_else(|| refuse("the value is nil, too large, or not one of its codec".into()))
    }

    /// The value in the bits of wire format 1, padded to whole bytes.
    pub fn as_bytes(&self) -> &[u8] {
        self.bits.as_bit_str().as_bytes()
    }

    /// `None` unless `bytes` are exactly one value of `codec`.
    pub(crate) fn parse(name: &str, codec: Arc<Descriptor>, bytes: &[u8]) -> Option<Self> {
        let mut reader = BitReader::new(Some(bytes).filter(|bytes| bytes.len() <= limits::VALUE_BYTES)?);
        codec.skip(&mut reader).ok()?;
        let bits = BitStr::new(bytes, reader.position()).filter(|&bits| !is_nil(&codec, bits))?;
        Some(Self { name: name.into(), bits: bits.into(), codec })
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

    pub(crate) fn restore(&self, var: &Var) -> Result<Restored, RestoreError> {
        var.restore(&self.codec, self.bits.as_bit_str())
    }
}

/// Nil is saved by removing the value. No codec needs more than a byte for it.
fn is_nil(codec: &Descriptor, bits: BitStr<'_>) -> bool {
    let mut byte = [0];
    let mut nil = BitWriter::new(&mut byte);
    codec.encode(&Value::Nil, &mut nil).is_ok() && nil.as_bit_str() == bits
}
