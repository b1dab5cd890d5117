//! The cases of enums as dynamic values, and those that an enum does not know.

use alloc::string::String;

use super::fuse::Packer;
use crate::{Descriptor, EncodeError, Sink, Table, Value};

/// The case of a variant's value, and what it carries. An enum's member is a case that carries nothing.
pub fn case_of(value: &Value) -> Option<(&str, &Value)> {
    match value {
        Value::Table(case) if case.len() == 1 => {
            case.iter().find_map(|(name, payload)| Some((name.as_str()?, payload)))
        }
        _ => Some((value.as_str()?, &Value::Nil)),
    }
}

/// The value of a case. One that carries nothing is its name, which an enum and a variant both take.
pub fn case_value(name: &str, payload: Value) -> Value {
    if payload.is_nil() { name.into() } else { Table::from_iter([(name, payload)]).into() }
}

/// What the `other` variant of an enum holds.
#[diagnostic::on_unimplemented(
    message = "an `other` variant cannot hold a `{Self}`",
    note = "use a `String` to keep a member's name, or a `Value` to keep a number or a case with data as well"
)]
pub trait UnknownCase: Sized {
    /// `None` if the type cannot hold all of the case.
    fn keep(case: &Value) -> Option<Self>;

    /// The case that was kept.
    fn case(&self) -> Value;

    /// The enum's own codec has bits only for a case that it does know.
    #[cold]
    fn pack<S: Sink>(&self, codec: &Descriptor, packer: &mut Packer<'_, S>) -> Result<(), EncodeError> {
        codec.encode(&self.case(), packer.writer()?)
    }
}

impl UnknownCase for String {
    fn keep(case: &Value) -> Option<Self> {
        case_of(case).filter(|(_, payload)| payload.is_nil()).map(|(name, _)| name.into())
    }

    fn case(&self) -> Value {
        self.as_str().into()
    }
}

impl UnknownCase for Value {
    fn keep(case: &Value) -> Option<Self> {
        Some(case_of(case).map_or_else(|| case.clone(), |(name, payload)| case_value(name, payload.clone())))
    }

    fn case(&self) -> Value {
        self.clone()
    }
}
