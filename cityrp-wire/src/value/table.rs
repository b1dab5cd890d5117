//! Keys and values, sorted by key.

use alloc::vec::Vec;

use crate::Value;

/// Keys with their values, in the order of the keys. Collect one from pairs; of two with one key, the later stays.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Table(Vec<(Value, Value)>);

impl Table {
    /// `None` if a key is repeated.
    pub(crate) fn from_distinct(pairs: Vec<(Value, Value)>) -> Option<Self> {
        let count = pairs.len();
        Some(Self::from_iter(pairs)).filter(|table| table.len() == count)
    }

    /// The value under `key`.
    pub fn get(&self, key: &Value) -> Option<&Value> {
        self.0.binary_search_by(|(known, _)| known.cmp(key)).ok().map(|at| &self.0[at].1)
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The keys with their values, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Value, &Value)> + Clone {
        self.0.iter().map(|(key, value)| (key, value))
    }

    /// Whether the keys are 1, 2, 3 and so on, and there is at least one.
    pub fn is_sequence(&self) -> bool {
        !self.is_empty() && self.0.iter().zip(1..).all(|((key, _), position)| key.as_int() == Some(position))
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Table {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut pairs: Vec<(Value, Value)> = pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        pairs.reverse();
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        pairs.dedup_by(|a, b| a.0 == b.0);
        Self(pairs)
    }
}
