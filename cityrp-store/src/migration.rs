//! Declared changes to what is saved.

use std::fmt;

use cityrp_net::wire::{BitWriter, Bits, limits};
use cityrp_net::{Descriptor, Value};

use crate::{Misfit, RecordId, SavedValue};

/// A change to one var in every record. A database remembers the names of those it has had, so each runs once.
pub struct Migration {
    pub(crate) name: String,
    pub(crate) var: String,
    step: Step,
}

enum Step {
    Rename(String),
    Convert(Conversion),
}

struct Conversion {
    codec: Descriptor,
    convert: Box<dyn Fn(Value) -> Option<Value> + Send + Sync>,
}

/// What a migration does with one value.
pub(crate) enum Outcome<'m> {
    Move(&'m str),
    Put(&'m Descriptor, Bits),
    Clear,
    SetAside(Misfit),
}

impl Migration {
    /// Moves the values of the var `from` to the var `to`. Where a record has both, the one of `from` is set aside.
    pub fn rename(name: impl Into<String>, from: impl Into<String>, to: impl Into<String>) -> Self {
        Self { name: name.into(), var: from.into(), step: Step::Rename(to.into()) }
    }

    /// Passes each value of `var` through `convert`, and saves the result in `codec`. Nil clears the var.
    ///
    /// If `convert` gives `None`, or something that `codec` does not hold, the old value is set aside.
    pub fn convert(
        name: impl Into<String>,
        var: impl Into<String>,
        codec: Descriptor,
        convert: impl Fn(Value) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        let step = Step::Convert(Conversion { codec, convert: Box::new(convert) });
        Self { name: name.into(), var: var.into(), step }
    }

    /// The vars whose values it changes.
    pub(crate) fn vars(&self) -> impl Iterator<Item = &str> {
        self.new_name().into_iter().chain([self.var.as_str()])
    }

    pub(crate) fn new_name(&self) -> Option<&str> {
        if let Step::Rename(to) = &self.step { Some(to) } else { None }
    }

    /// `old` is `None` if it is damaged. `is_name_taken` if the record has a value under the new name.
    pub(crate) fn apply(&self, record: RecordId, old: Option<&SavedValue>, is_name_taken: bool) -> Outcome<'_> {
        let cause = match (&self.step, old) {
            (Step::Rename(to), _) if is_name_taken => format!("the record has {to:?} too"),
            (Step::Rename(to), _) => return Outcome::Move(to),
            (Step::Convert(_), None) => "the value is damaged".into(),
            (Step::Convert(conversion), Some(old)) => match conversion.apply(old.value()) {
                Ok(new) => return new.map_or(Outcome::Clear, |bits| Outcome::Put(&conversion.codec, bits)),
                Err(cause) => cause,
            },
        };
        let (value, cause) =
            (old.map(SavedValue::value).unwrap_or_default(), format!("migration {:?}: {cause}", self.name));
        Outcome::SetAside(Misfit { record, var: self.var.clone(), value, cause })
    }

    pub(crate) fn mistake(&self) -> Option<String> {
        match &self.step {
            Step::Rename(to) => (*to == self.var).then(|| "it renames a var to itself".into()),
            Step::Convert(Conversion { codec, .. }) => match codec.check() {
                Err(error) => Some(format!("codec {codec}: {error}")),
                Ok(()) => (codec.contains(&|part| matches!(part, Descriptor::Entity | Descriptor::Player)))
                    .then(|| "an entity or player cannot be saved".into()),
            },
        }
    }
}

impl Conversion {
    /// `Ok(None)` is a clear.
    fn apply(&self, old: Value) -> Result<Option<Bits>, String> {
        let new = (self.convert)(old).ok_or("it has no new value for this one")?;
        if new.is_nil() {
            return Ok(None);
        }
        let mut writer = BitWriter::growing();
        self.codec.encode(&new, &mut writer).map_err(|error| format!("{error} for {}", self.codec))?;
        if writer.as_bytes().len() > limits::VALUE_BYTES || writer.has_truncated() {
            return Err("the new value is too large".into());
        }
        Ok(Some(writer.as_bit_str().into()))
    }
}

impl fmt::Debug for Migration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Migration({:?})", self.name)
    }
}
