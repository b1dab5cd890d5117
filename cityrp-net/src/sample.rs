//! A smooth var's value at some moment. A client's sampling and a server's rewind both end here, so that they agree.

use cityrp_wire::BitStr;

use crate::{Value, Var, VarError, VarKey, World};

/// A var that changes again within so many seconds never came to rest: it is only set less often than the server flushes.
pub(crate) const LONGEST_STRIDE: f64 = 0.125;

/// When a var set off for the value that it had at `arrival`.
///
/// It had its last value from `changed` on, and is known to have had it still at `rested`.
pub(crate) fn departure(changed: f64, rested: f64, arrival: f64) -> f64 {
    if arrival - changed <= LONGEST_STRIDE { changed } else { rested }
}

pub(crate) enum Sample<'a> {
    /// Exactly a value that the var has had. `None` is unset.
    Held(Option<BitStr<'a>>),
    Blended(Value),
}

impl<'a> Sample<'a> {
    /// On the way from one value to the next, each with its time. The two times may be the same, for a jump.
    pub(crate) fn between(
        var: &Var,
        (departure, from): (f64, Option<BitStr<'a>>),
        (arrival, to): (f64, Option<BitStr<'a>>),
        time: f64,
    ) -> Self {
        match time {
            _ if time >= arrival => Self::Held(to),
            _ if time <= departure => Self::Held(from),
            _ => Self::mix(var, from, to, (time - departure) / (arrival - departure)),
        }
    }

    /// `share` of the way from `base` to `other`, or beyond `base` if that is negative.
    pub(crate) fn mix(var: &Var, base: Option<BitStr<'a>>, other: Option<BitStr<'a>>, share: f64) -> Self {
        let [from, to] = [base, other].map(|bits| Self::Held(bits).into_value(var));
        if from.is_nil() || from == to { Self::Held(base) } else { Self::Blended(var.blend(&from, &to, share)) }
    }

    pub(crate) fn into_value(self, var: &Var) -> Value {
        match self {
            Self::Held(bits) => bits.or(var.default_bits()).and_then(|bits| var.decode(bits)).unwrap_or_default(),
            Self::Blended(value) => value,
        }
    }

    /// As the key's type. `latest` reads the var as it is now, for a type that can hold no such blend.
    pub(crate) fn read<K: VarKey>(
        self,
        (world, key, var): (&World, K, &Var),
        latest: impl FnOnce() -> Result<Option<K::Value>, VarError>,
    ) -> Result<Option<K::Value>, VarError> {
        match self {
            Self::Held(bits) => world.decode(key, var, bits.or(var.default_bits())),
            Self::Blended(Value::Nil) => Ok(None),
            // Under `auto`, only the key knows that the numbers are whole.
            Self::Blended(value) => match key.convert(value).or_else(|value| key.convert(rounded(&value))) {
                Ok(value) => Ok(Some(value)),
                Err(_) => latest(),
            },
        }
    }
}

fn rounded(value: &Value) -> Value {
    match value {
        Value::Float(number) => Value::Int((number + 0.5f64.copysign(*number)) as i128),
        Value::List(items) => Value::List(items.iter().map(rounded).collect()),
        Value::Table(table) => Value::Table(table.iter().map(|(key, item)| (key.clone(), rounded(item))).collect()),
        other => other.clone(),
    }
}
